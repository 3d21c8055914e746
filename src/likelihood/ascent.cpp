#include "likelihood/ascent.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace rcudaenv {
namespace {

using std::size_t;
using Vector = Ascent::Vector;

// Beyond this, a variance in units of its information comes from rounding.
constexpr double most_inflation = 1e12;

constexpr int max_refusals = 40;

double dot(const Vector& x, const Vector& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

}  // namespace

Ascent::Ascent(const SearchSettings& settings, const double* start, i64 size)
    : settings_(&settings),
      size_(static_cast<double>(size)),
      x_(start, start + settings.lower.size()),
      value_(NAN),
      scale_(x_.size()),
      trial_(x_),
      step_(x_.size()) {
  newton_.variances.assign(x_.size(), NAN);
}

void Ascent::take(double value, const double* gradient, const double* hessian) {
  ++evaluations_;
  const bool is_usable = std::isfinite(value) && has_finite_slopes(gradient, hessian);
  const bool is_first = gradient_.empty();
  if (is_first && !is_usable) return start_again(value);

  if (is_first || accepts(is_usable ? value : NAN, gradient)) {
    const Newton before = move_ == Move::damped || move_ == Move::escape ? Newton() : newton_;
    iterations_ += is_first ? 0 : 1;
    move_to_trial(value, gradient, hessian);
    if (is_first) radius_ = std::sqrt(std::max(size_, std::abs(value)));
    find_newton();
    judge(before);
  } else if (++refusals_ > max_refusals) {
    outcome_ = move_ == Move::escape ? Outcome::singular : Outcome::unfinished;
  }
  if (outcome_ == Outcome::searching && iterations_ >= settings_->max_iterations)
    outcome_ = Outcome::unfinished;
  if (outcome_ == Outcome::searching) propose();
}

bool Ascent::has_finite_slopes(const double* gradient, const double* hessian) const {
  const size_t p = x_.size();
  for (size_t i = 0; i < p; ++i) {
    if (!is_free(i)) continue;
    if (!std::isfinite(gradient[i])) return false;
    for (size_t j = 0; j <= i; ++j) {
      if (is_free(j) && !std::isfinite(hessian[i * p + j])) return false;
    }
  }
  return true;
}

// A start such as zero can be the one place that has no derivatives.
void Ascent::start_again(double value) {
  if (!std::isfinite(value) || evaluations_ > 1) {
    outcome_ = Outcome::impossible;
    return;
  }
  Vector nudge = x_;
  for (double& x : nudge) x = 1e-6 * std::max(std::abs(x), 1e-3);
  try_step(nudge, Move::damped);
}

// It also sets the radius, by how far the quadratic model held.
bool Ascent::accepts(double value, const double* gradient) {
  const double promise = promise_of(step_);
  double rise = value - value_;
  if (move_ == Move::escape) return rise > 1e-13 * (1 + std::abs(value_));
  if (promise < settings_->unconfirmed && rise > -settings_->unconfirmed) {
    if (move_ != Move::damped && is_negligible(newton_.gain)) return true;
    rise = 0;
    for (size_t i = 0; i < x_.size(); ++i)
      rise += is_free(i) ? (gradient_[i] + gradient[i]) * step_[i] / 2 : 0;
  }

  const double length = length_of(step_);
  is_bold_ = rise > 0.7 * promise && rise < 1.5 * promise;
  if (move_ == Move::bold) return is_bold_;
  if (rise > 0.7 * promise) {
    radius_ = std::max(radius_, 3 * length);
  } else if (!(rise > 0.25 * promise)) {
    radius_ = (length > 0 ? std::min(length, radius_) : radius_) / 4;
  }
  return promise > 0 && rise > 1e-4 * promise;
}

// A scale shrinks only slowly, or the radius would mean nothing at a point of inflection.
void Ascent::move_to_trial(double value, const double* gradient, const double* hessian) {
  const size_t p = x_.size();
  x_ = trial_;
  value_ = value;
  refusals_ = 0;
  gradient_.assign(p, 0);
  information_.assign(p * p, 0);
  moving_.clear();
  const double root_size = std::sqrt(std::max(size_, std::abs(value)));
  for (size_t i = 0; i < p; ++i) {
    if (!is_free(i)) continue;
    gradient_[i] = gradient[i];
    for (size_t j = 0; j < p; ++j) information_[i * p + j] = is_free(j) ? -hessian[i * p + j] : 0;
    scale_[i] = std::max({std::sqrt(std::abs(information_[i * p + i])),
                          std::abs(gradient[i]) / root_size, scale_[i] / 2});
    if (scale_[i] < 1e-150) scale_[i] = 1;

    const int outwards = (x_[i] >= settings_->upper[i]) - (x_[i] <= settings_->lower[i]);
    const bool is_peak = gradient[i] == 0 && information_[i * p + i] >= 0;
    if (outwards == 0 || (outwards * gradient[i] <= 0 && !is_peak)) moving_.push_back(i);
  }
}

void Ascent::reduce() {
  reduced_.clear();
  for (const size_t i : moving_) {
    for (const size_t j : moving_)
      reduced_.push_back(information_[i * x_.size() + j] / scale_[i] / scale_[j]);
  }
}

Vector Ascent::solved() const {
  Vector slopes;
  slopes.reserve(moving_.size());
  for (const size_t i : moving_) slopes.push_back(gradient_[i] / scale_[i]);
  return unscaled(cholesky_.solve(std::move(slopes)));
}

Vector Ascent::unscaled(const Vector& reduced) const {
  Vector step(x_.size());
  for (size_t k = 0; k < moving_.size(); ++k) step[moving_[k]] = reduced[k] / scale_[moving_[k]];
  return step;
}

double Ascent::length_of(const Vector& step) const {
  double squares = 0;
  for (size_t i = 0; i < step.size(); ++i) squares += std::pow(step[i] * scale_[i], 2);
  return std::sqrt(squares);
}

double Ascent::curvature(const Vector& x, const Vector& y) const {
  double sum = 0;
  for (size_t i = 0; i < x.size(); ++i)
    sum += x[i] * std::inner_product(y.begin(), y.end(), &information_[i * x.size()], 0.0);
  return sum;
}

double Ascent::promise_of(const Vector& step) const {
  return dot(gradient_, step) - curvature(step, step) / 2;
}

bool Ascent::is_negligible(double gain) const {
  return gain <= std::min(1e-10 * (1 + std::abs(value_)), 1e-5);
}

// A parameter that the step would push through its bound is held there too.
void Ascent::find_newton() {
  newton_ = {false, {}, Vector(x_.size(), NAN), 0};
  for (size_t count = moving_.size() + 1; moving_.size() < count;) {
    count = moving_.size();
    reduce();
    if (!cholesky_.factor(reduced_, count, 0)) return;
    newton_.step = solved();
    const auto leaves = [&](size_t i) {
      return newton_.step[i] > 0 ? x_[i] >= settings_->upper[i]
                                 : newton_.step[i] < 0 && x_[i] <= settings_->lower[i];
    };
    moving_.erase(std::remove_if(moving_.begin(), moving_.end(), leaves), moving_.end());
  }

  const Vector inverse = cholesky_.diagonal_of_inverse();
  double inflation = 0;
  for (size_t k = 0; k < inverse.size(); ++k)
    inflation += inverse[k] * reduced_[k * inverse.size() + k];
  if (!(inflation < most_inflation)) return;
  for (size_t k = 0; k < inverse.size(); ++k)
    newton_.variances[moving_[k]] = inverse[k] / std::pow(scale_[moving_[k]], 2);
  newton_.exists = true;
  newton_.gain = dot(gradient_, newton_.step) / 2;
}

// At a maximum, Newton's steps shrink and the variances settle. Under separation they keep their
// length, and some variances keep growing.
void Ascent::judge(const Newton& before) {
  if (!newton_.exists || !before.exists || !is_negligible(newton_.gain)) {
    restless_steps_ = 0;
    return;
  }
  bool grows = false;
  bool shrinks = false;
  for (size_t i = 0; i < x_.size(); ++i) {
    grows = grows || newton_.variances[i] > 1.2 * before.variances[i];
    shrinks = shrinks || 1.2 * newton_.variances[i] < before.variances[i];
  }
  if (grows || shrinks) {
    const bool drifts =
        grows && curvature(newton_.step, before.step) > 0.8 * curvature(before.step, before.step);
    if (++restless_steps_ > (drifts ? 2 : 12))
      outcome_ = drifts ? Outcome::separation : Outcome::singular;
    return;
  }
  const bool has_stalled = is_negligible(before.gain) && newton_.gain >= before.gain / 4;
  if (newton_.gain > settings_->epsilon && !has_stalled) return;
  try_step(newton_.step, Move::newton);
  x_ = trial_;
  value_ += newton_.gain;
  outcome_ = Outcome::converged;
}

void Ascent::propose() {
  if (newton_.exists) {
    const bool is_last = is_negligible(newton_.gain) && refusals_ == 0;
    if (is_last || length_of(newton_.step) <= radius_) return try_step(newton_.step, Move::newton);
    if (is_bold_) return try_step(newton_.step, Move::bold);
  }
  if (refusals_ > 0 && move_ == Move::escape) return escape();
  try_step(damped_step(), Move::damped);
  const bool is_level = is_negligible(promise_of(step_)) && promise_of(step_) >= 0;
  if (!newton_.exists && is_level && refusals_ == 0) escape();
}

// The least damping, within a factor of 3, that keeps the step within the radius.
Vector Ascent::damped_step() {
  for (damping_ = std::max(damping_ / 729, 1e-13); damping_ < 1e200; damping_ *= 3) {
    if (!cholesky_.factor(reduced_, moving_.size(), damping_)) continue;
    Vector step = solved();
    if (length_of(step) <= radius_) return step;
  }
  return Vector(x_.size());
}

// From a saddle, one way and then the other, in ever shorter steps. Any other level place without
// a Newton's step is a ridge.
void Ascent::escape() {
  if (cholesky_.factor(reduced_, moving_.size(), 1e-8)) {
    outcome_ = Outcome::singular;
    return;
  }
  Vector step = unscaled(cholesky_.direction_of_failure());
  const double factor =
      std::pow(-0.5, refusals_) / std::copysign(length_of(step), dot(step, gradient_));
  for (double& x : step) x *= factor;
  try_step(step, Move::escape);
}

void Ascent::try_step(const Vector& step, Move move) {
  move_ = move;
  for (size_t i = 0; i < x_.size(); ++i) {
    trial_[i] = std::clamp(x_[i] + step[i], settings_->lower[i], settings_->upper[i]);
    step_[i] = trial_[i] - x_[i];
  }
}

}  // namespace rcudaenv
