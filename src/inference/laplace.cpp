#include "inference/laplace.h"

#include "inference/ascent.h"
#include "support/containers.h"

namespace rcudaenv::inference {
namespace {

// The log-determinant is linear in the mode's error, whose square is twice the gain that is left.
constexpr double negligible_gain = 1e-20;

bool are_same(const Symmetric& a, const Symmetric& b) {
  return a.pattern == b.pattern && a.values == b.values;
}

}  // namespace

Laplace::Laplace(JointDensity& density, Vector start, TailPlacement placement)
    : density_(&density) {
  factor_.place_tail(placement);
  restart(std::move(start));
}

void Laplace::restart(Vector start) {
  last_mode_ = start_ = std::move(start);
  is_at_mode_ = is_quadratic_ = false;
  is_concave_ = true;
  factored_ = {};
}

Laplace::Failure Laplace::move_to(const Vector& parameters) {
  if (is_at_mode_ && std::equal(parameters.begin(), parameters.end(), here_.x.begin() + effects()))
    return Failure::none;
  is_at_mode_ = false;
  Failure failure = find_mode(last_mode_, parameters);
  if (last_mode_ != start_ && failure != Failure::none) {
    failure = find_mode(start_, parameters);
  } else if (last_mode_ != start_ && may_have_changed_mode_) {
    const Vector found = mode();
    const double height = here_.value;
    if (find_mode(start_, parameters) != Failure::none || here_.value < height)
      failure = find_mode(found, parameters);
  }
  is_at_mode_ = failure == Failure::none;
  if (is_at_mode_) last_mode_ = mode();
  return failure;
}

Laplace::Failure Laplace::find_mode(const Vector& from, const Vector& parameters) {
  here_.x = from;
  append(here_.x, parameters);
  density_->look(here_);
  if (!std::isfinite(here_.value)) return Failure::undefined;
  const double before = here_.value;
  if (!follow()) {
    is_concave_ = false;
    if (!search() || !follow()) return Failure::no_mode;
  }
  may_have_changed_mode_ = !is_concave_ && here_.value > before + 1;
  return Failure::none;
}

// Newton's steps, for as long as the density is concave. Near the last mode, its factor serves too.
bool Laplace::follow() {
  constexpr int most_steps = 100;
  constexpr double small_gain = 1e-8;
  double last_gain = INFINITY;
  bool wants_factor = is_quadratic_;
  bool was_exact = false;
  for (int steps = 0; here_.is_usable && steps < most_steps; ++steps) {
    host::check_interrupt();
    const bool is_exact = wants_factor || !is_nearly_factored();
    if (is_exact && !factor_here()) return false;
    Vector step = here_.gradient;
    factor_.solve(step);
    const double gain = dot(step, here_.gradient) / 2;
    const bool is_rounding = was_exact && gain < small_gain && gain > last_gain / 4;
    if (gain <= negligible_gain || is_rounding) return factor_here();
    if (!advance(step)) return false;
    is_quadratic_ = are_same(here_.information, trial_.information);
    wants_factor = is_quadratic_ || gain > last_gain / 1000;
    was_exact = is_exact;
    last_gain = gain;
  }
  return false;
}

// Takes as much of the step as doesn't lower the density. `trial_` then holds the point before.
bool Laplace::advance(const Vector& step) {
  const double rounding = 1e-10 * (1 + std::abs(here_.value));
  trial_.x = here_.x;
  for (int quarterings = 0; quarterings < 12; ++quarterings) {
    const double fraction = std::ldexp(1, -2 * quarterings);
    for (size_t i = 0; i < step.size(); ++i) trial_.x[i] = here_.x[i] + fraction * step[i];
    density_->look(trial_);
    if (!trial_.is_usable || trial_.value < here_.value - rounding) continue;
    std::swap(here_, trial_);
    return true;
  }
  return false;
}

// The general search, for a density that isn't concave here.
bool Laplace::search() {
  const size_t q = start_.size();
  const SearchSettings settings{
      Vector(q, -HUGE_VAL), Vector(q, HUGE_VAL), {}, 200, 1e-10, 0, 1, true, 1e-6};
  Ascent ascent(settings, here_.x.data(), 1);
  const auto look_at = [&](const Vector& effects) {
    std::copy(effects.begin(), effects.end(), here_.x.begin());
    density_->look(here_);
  };
  while (!ascent.has_ended()) {
    host::check_interrupt();
    look_at(ascent.request().x);
    Symmetric hessian =
        std::isnan(here_.value) ? Symmetric::from_lower(identity(q)) : here_.information;
    hessian.values = times(-1, std::move(hessian.values));
    ascent.take(here_.value, here_.gradient.data(), std::move(hessian));
  }
  if (ascent.result().outcome != Finding::converged) return false;
  look_at(ascent.result().parameters);
  return true;
}

bool Laplace::factor_here() {
  if (are_same(here_.information, factored_)) return true;
  factored_.pattern = nullptr;
  has_covariance_ = false;
  if (!factor_.factor(here_.information, 0)) return false;
  factored_ = here_.information;
  return true;
}

bool Laplace::is_nearly_factored() const {
  constexpr double most_change = 0.02;
  if (here_.information.pattern != factored_.pattern) return false;
  for (size_t i = 0; i < factored_.size; ++i) {
    if (!(std::abs(here_.information.diagonal(i) / factored_.diagonal(i) - 1) < most_change))
      return false;
  }
  return true;
}

double Laplace::value() const {
  constexpr double log_2pi = 1.8378770664093454836;
  return here_.value + (static_cast<double>(effects()) * log_2pi - factor_.log_determinant()) / 2;
}

const Symmetric& Laplace::covariance() {
  if (!has_covariance_) {
    covariance_.size = factored_.size;
    covariance_.pattern = factored_.pattern;
    factor_.select_inverse(covariance_.values);
    density_->set_weights(covariance_);
    has_covariance_ = true;
  }
  return covariance_;
}

Vector Laplace::gradient() {
  covariance();
  Vector inputs = here_.x;
  inputs.resize(inputs.size() + start_.size());
  Vector whole = density_->lagrangian_gradient(inputs);

  // In a Gaussian model F_u is zero, and v with it.
  const Vector pull(whole.begin(), whole.begin() + effects());
  Vector multipliers = pull;
  factor_.solve(multipliers);
  if (!(dot(pull, multipliers) <= 2 * negligible_gain)) {
    std::copy(multipliers.begin(), multipliers.end(), inputs.end() - effects());
    whole = density_->lagrangian_gradient(inputs);
  }
  return {whole.begin() + effects(), whole.end()};
}

}  // namespace rcudaenv::inference
