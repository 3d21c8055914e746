// How a search climbs, and how it tells a rise from rounding error.
#include "inference/ascent.h"

#include <cmath>
#include <utility>

namespace rcudaenv::inference {
namespace {

constexpr int max_refusals = 40;

// A search that takes more iterations is following a curved ridge, or started far from the maximum.
constexpr int ordinary_iterations = 12;

}  // namespace

Ascent::Ascent(const SearchSettings& settings, const double* start, i64 rows)
    : settings_(&settings),
      rows_(rows),
      region_(settings.lower, settings.upper),
      request_{Vector(start, start + settings.lower.size()), 0, rows},
      then_([this] { begin(false); }),
      scale_(settings.lower.size()),
      model_(settings.is_alone) {}

void Ascent::ask(Then then) {
  request_.first = 0;
  request_.end = rows_;
  then_ = std::move(then);
}

void Ascent::ask_at(const Vector& from, const Vector& step, Then then) {
  region_.move(from, step, request_.x);
  ask(std::move(then));
}

void Ascent::ask_of_rows(const Vector& x, i64 first, i64 end, Then then) {
  request_ = {x, first, end};
  then_ = std::move(then);
}

void Ascent::take(double value, const double* gradient, const double* hessian) {
  const size_t p = scale_.size();
  Symmetric matrix{p, nullptr, std::move(seen_.information.values)};
  matrix.values.assign(hessian, hessian + p * p);
  take(value, gradient, std::move(matrix));
}

void Ascent::take(double value, const double* gradient, Symmetric hessian) {
  if (!is_looking_inside_) {
    seen_.x = request_.x;
    seen_.value = value;
  }
  seen_.gradient.assign(gradient, gradient + scale_.size());
  Symmetric& information = seen_.information = std::move(hessian);
  information.each_row([&](size_t i) {
    const bool is_free = region_.is_free(i);
    if (!is_free) seen_.gradient[i] = 0;
    information.each_in_row(i, [&](size_t j, size_t e) {
      information.values[e] = is_free && region_.is_free(j) ? -information.values[e] : 0;
    });
  });
  if (is_penalty()) seen_.value = value = -HUGE_VAL;
  seen_.is_usable =
      std::isfinite(value) && are_finite(seen_.gradient) && are_finite(information.values);

  is_looking_inside_ = !is_looking_inside_ && looks_inside();
  if (!is_looking_inside_) std::exchange(then_, nullptr)();
}

// Functions written for optim() return a constant such as -1e10 where they are undefined. It shows
// as a huge fall in the value that the gradient doesn't account for.
bool Ascent::is_penalty() const {
  const double fall = std::min(here_.value, 0.0) - seen_.value;
  if (start_.empty() || !(fall > std::max(1e5, 100 * std::abs(here_.value)))) return false;
  return std::abs(dot(seen_.gradient, plus(seen_.x, -1, here_.x))) < 1e-4 * fall;
}

// A derivative may be infinite on a bound, as that of sqrt() is, so there it is taken just inside.
bool Ascent::looks_inside() {
  if (seen_.is_usable || !std::isfinite(seen_.value)) return false;
  for (size_t i = 0; i < scale_.size(); ++i) {
    double& x = request_.x[i];
    if (region_.is_free(i)) x -= 1e-10 * region_.outwards(i, x) * std::max(std::abs(x), 1e-3);
  }
  return request_.x != seen_.x;
}

// A start such as zero can be the only point without derivatives, so it is nudged once if need be.
void Ascent::begin(bool has_moved) {
  if (seen_.is_usable) {
    std::swap(here_, seen_);
    first_size_ = here_.value == 0 ? INFINITY : std::abs(here_.value);
    start_ = here_.x;
    radius_ = reach();
    return leave_special_case();
  }
  if (std::isfinite(seen_.value) && !has_moved) {
    Vector nudge = seen_.x;
    for (double& x : nudge) x = 1e-6 * std::max(std::abs(x), 1e-3);
    return ask_at(seen_.x, nudge, [this] { begin(true); });
  }
  result_.value = NAN;
  result_.parameters = seen_.x;
  result_.findings.assign(scale_.size(), Finding::impossible);
  result_.variances.assign(scale_.size(), NAN);
}

// A start such as zero may be on a branch of its own, as in `if (shape == 0)`, whose derivatives
// say nothing of that parameter. So the search starts beside it, if they say more there.
void Ascent::leave_special_case() {
  const size_t p = scale_.size();
  Vector nudge;
  Vector curvatures;
  for (size_t i = 0; i < p; ++i) {
    if (!region_.is_free(i) || here_.information.diagonal(i) != 0) continue;
    if (curvatures.empty()) curvatures = here_.total_curvatures();
    if (curvatures[i] != 0) continue;
    nudge.resize(p);
    nudge[i] = (region_.outwards(i, start_[i]) > 0 ? -1e-3 : 1e-3) * (std::abs(start_[i]) + 1);
  }
  if (nudge.empty() || settings_->max_iterations == 0) return refit();
  ask_at(start_, nudge, [this, p] {
    const Vector there = seen_.total_curvatures();
    bool says_more = false;
    for (size_t i = 0; i < p; ++i)
      says_more = says_more || (seen_.x[i] != start_[i] && there[i] != 0);
    if (says_more && seen_.is_usable && seen_.value > here_.value - std::abs(here_.value) / 10)
      std::swap(here_, seen_);
    refit();
  });
}

// The length of a step that changes an average row by about 1, or by its own size if that is more.
// An objective that starts smaller than that, as a sum of squares may, has its own units.
double Ascent::reach() const {
  return std::sqrt(
      std::max(std::min(static_cast<double>(rows_ + 1), first_size_), std::abs(here_.value)));
}

// A rise or fall of this size counts for nothing.
double Ascent::level() const {
  return std::max(std::min(1e-10 * std::max(std::abs(here_.value), unit() / 100), 1e-5),
                  10 * std::max(noise_, 2e-16 * std::abs(here_.value)));
}

// Whether digits are lost to cancellation, beyond those that any sum loses.
bool Ascent::is_noisy() const { return noise_ > 1e-12 * std::max(std::abs(here_.value), unit()); }

void Ascent::arrive() {
  ++result_.iterations;
  std::swap(here_, trial_);
  has_measured_ = false;
  if (move_ != Move::other) blocked_ = 0;
  refit();
}

// Scales the parameters so that no element of the information is above 1. The scales shrink only
// slowly, or the radius would mean nothing at a point of inflection.
void Ascent::rescale() {
  const size_t p = scale_.size();
  const double length = reach();
  for (size_t i = 0; i < p; ++i) {
    scale_[i] = std::max({std::sqrt(std::abs(here_.information.diagonal(i))),
                          std::abs(here_.gradient[i]) / length, scale_[i] / 2});
    if (scale_[i] < 1e-150) scale_[i] = 1;
    here_.information.each_in_row(i, [&](size_t j, size_t e) {
      const double cross = std::abs(here_.information.values[e]);
      if (j >= i || cross <= scale_[i] * scale_[j]) return;
      const double factor = std::sqrt(cross / scale_[i] / scale_[j]);
      scale_[i] *= factor;
      scale_[j] *= factor;
    });
  }
}

void Ascent::refit() {
  rescale();
  last_.gain = model_.gain();
  last_.variances = model_.variances();
  model_.fit(here_, region_, scale_);
  result_.is_concave = result_.is_concave && model_.shape() != Shape::saddle;
  restrain();
  refusals_ = 0;
  compare_models();
  if (!judge()) propose();
}

// Away from a peak, the cheapest way up is often to send a parameter that hardly matters to where
// it no longer matters at all (Transtrum, Machta and Sethna, 2011). So there none changes by more
// than its own size over `caution`. A start of zero says nothing of that size.
void Ascent::restrain() {
  restrained_.reset();
  if (settings_->caution == 0 || model_.shape() == Shape::peak) return;
  Vector scale = scale_;
  for (size_t i = 0; i < scale.size(); ++i) {
    const double size = std::max(std::abs(here_.x[i]), std::abs(start_[i]) / 10);
    if (start_[i] != 0) scale[i] = std::max(scale[i], settings_->caution * radius_ / size);
  }
  if (scale == scale_) return;
  restrained_ = std::make_unique<Quadratic>(settings_->is_alone);
  restrained_->fit(here_, region_, scale);
}

void Ascent::propose() {
  if (iterations() >= settings_->max_iterations) return conclude(Finding::unfinished);
  const bool is_last = model_.gain() <= level() && refusals_ == 0;
  const bool is_near = is_last || guide().length_of(model_.step()) <= radius_;
  move_ = is_near && model_.shape() != Shape::saddle  ? Move::newton
          : is_bold_ && model_.shape() == Shape::peak ? Move::bold
                                                      : Move::other;
  if (move_ == Move::other) {
    region_.move(here_.x, guide().step_within(radius_, damping_), request_.x);
  } else if (!region_.move(here_.x, model_.step(), request_.x) && move_ == Move::newton) {
    move_ = Move::other;
  }
  // Thousands of searches wait at once, and the next to be served can use this memory.
  seen_ = {};
  trial_ = {};
  ask([this] { weigh(); });
}

void Ascent::set_trial() {
  std::swap(trial_, seen_);
  step_.resize(scale_.size());
  std::transform(trial_.x.begin(), trial_.x.end(), here_.x.begin(), step_.begin(), std::minus<>());
}

double Ascent::disagreement() const {
  return std::abs(trial_.value - here_.value - rise_by_derivatives(here_, trial_, step_));
}

void Ascent::weigh() {
  set_trial();
  predicted_ = here_.predicted_rise(step_);
  if (!trial_.is_usable) {
    const int patience = region_.edges.empty() ? 8 : 2;
    if (++blocked_ < patience || std::isfinite(trial_.value)) return refuse();
    outside_ = trial_.x;
    trial_ = here_;
    return approach_edge();
  }
  const bool falls_short = trial_.value - here_.value < 0.7 * predicted_;
  if (falls_short && iterations() >= ordinary_iterations &&
      predicted_ > std::max(level(), settings_->unconfirmed)) {
    return correct(6, 0.1 * predicted_, [this] { assess(); });
  }
  assess();
}

// A straight step leaves a curved ridge. These corrections climb back onto it, at right angles to
// the step, for as long as they are predicted to end at least `worth` above the best point.
void Ascent::correct(int tries, double worth, Then then) {
  if (tries == 0 || scale_.size() < 2) return then();
  Quadratic beside(settings_->is_alone);
  beside.fit(trial_, region_, scale_, step_);
  double damping = 0;
  const Vector correction = beside.step_within(model_.length_of(step_) / 2, damping);
  const double gain = trial_.predicted_rise(correction);
  if (!(gain > std::max(worth / 1e4, level() / 10) &&
        trial_.value + 1.1 * gain > here_.value + worth))
    return then();
  ask_at(trial_.x, correction, [this, tries, worth, then = std::move(then)] {
    if (!seen_.is_usable || !(seen_.value > trial_.value)) return then();
    set_trial();
    correct(tries - 1, worth, then);
  });
}

// Accepts or rejects the trial. If the rise is too small for the values to resolve, the derivatives
// decide. The noise is measured only when values and derivatives disagree over a step that should
// be easy, or over a step towards separation, whose shape is known.
void Ascent::assess() {
  const double rise = trial_.value - here_.value;
  const double blur = std::max(level(), settings_->unconfirmed);
  const double gap = disagreement();
  const bool is_easy =
      predicted_ < std::max(std::min(1.0, std::abs(here_.value)), 1e-6 * unit()) / 100 ||
      refusals_ >= 4;
  if (is_easy && !has_measured_ && gap > blur &&
      gap > predicted_ / (drifting_steps_ > 1 ? 50 : 4)) {
    return measure_noise_here(step_, [this] {
      if (!judge()) assess();
    });
  }
  if (gap < std::min(noise_ / 1000, predicted_ / 30)) noise_ = gap;

  if (predicted_ <= blur && std::abs(rise) <= 2 * blur) {
    if (move_ == Move::newton && model_.gain() <= level()) return arrive();
    return adjust((dot(here_.gradient, step_) + dot(trial_.gradient, step_)) / 2);
  }
  // Far out, cancellation can give any value, and even a smooth one.
  const bool is_windfall = rise > 2 * std::abs(predicted_) && gap > rise / 4;
  if (!(rise > 0) || is_windfall) return refuse();
  const size_t stray = find_stray();
  if ((gap <= rise / 4 || settings_->rough > 0) && stray == scale_.size()) return adjust(rise);
  measure_noise(trial_, times(-1, step_), [this, rise, stray](double noise) {
    const bool is_noisy = noise > std::max(1e-7 * unit(), 1e-14 * std::abs(trial_.value));
    if (stray < scale_.size() && is_noisy) return hold_back(stray);
    if (rise > 30 * noise) return adjust(rise);
    refuse();
  });
}

// While some parameters gain much, one that hardly matters can be carried along to where the
// objective has lost its digits. It shows by a curvature that is slight and changes greatly. This
// gives the number of parameters if there is none.
size_t Ascent::find_stray() const {
  const size_t p = scale_.size();
  size_t stray = p;
  double most = 30;
  for (size_t i = 0; i < p; ++i) {
    const double before = std::abs(here_.information.diagonal(i));
    const double after = std::abs(trial_.information.diagonal(i));
    const double least = std::min(before, after);
    if (least > unit() || std::abs(step_[i]) < std::max(1.0, std::abs(here_.x[i]) / 100)) continue;
    if (!(std::max(before, after) > most * least)) continue;
    most = std::max(before, after) / least;
    stray = i;
  }
  return stray;
}

// Tries again, with that parameter going a quarter as far at most.
void Ascent::hold_back(size_t i) {
  radius_ = std::min(radius_, guide().length_of(step_));
  scale_[i] = std::max(scale_[i], 4 * radius_ / std::abs(step_[i]));
  model_.fit(here_, region_, scale_);
  restrain();
  is_bold_ = false;
  if (++refusals_ > max_refusals) return give_up();
  propose();
}

// Over so small a part of `step`, the objective is a quartic but for its rounding. Moré and Wild
// (2011) use differences of values alone to the same end.
void Ascent::measure_noise(const Point& at, const Vector& step, std::function<void(double)> then) {
  const auto gap = [this, &at] {
    if (!seen_.is_usable) return 0.0;
    return seen_.value - at.value - rise_by_derivatives(at, seen_, plus(seen_.x, -1, at.x));
  };
  ask_at(at.x, times(1e-4, step), [this, &at, step, gap, then = std::move(then)] {
    ask_at(at.x, times(3e-4, step), [this, gap, then, first = gap()] {
      // Derivatives that are only approximate leave a gap in proportion to the step.
      if (settings_->unconfirmed > 0) return then(std::abs(gap() / 3 - first));
      then(std::max(std::abs(first), std::abs(gap())));
    });
  });
}

void Ascent::measure_noise_here(const Vector& step, Then then) {
  measure_noise(here_, step, [this, then = std::move(then)](double noise) {
    noise_ = std::max(noise_, noise);
    has_measured_ = true;
    then();
  });
}

// Sets the radius by how far the quadratic model held, and moves if there was a rise.
void Ascent::adjust(double rise) {
  const bool has_held = rise > 0.7 * predicted_ && rise < 1.5 * predicted_;
  if (!(predicted_ > 0 && rise > 1e-4 * predicted_) || (move_ == Move::bold && !has_held))
    return refuse();
  is_bold_ = has_held;
  if (move_ != Move::bold && rise > 0.7 * predicted_)
    radius_ = std::max(radius_, 2 * model_.length_of(step_));
  if (rise < 0.5 * predicted_)
    radius_ = std::min(guide().length_of(step_), radius_) / (rise < 0.25 * predicted_ ? 4 : 2);
  arrive();
}

// After a fall, the next step is as long as the way to the top of a parabola along this one.
void Ascent::refuse() {
  is_bold_ = false;
  const double length = guide().length_of(step_);
  const double derivative = dot(here_.gradient, step_);
  const double fall = here_.value - trial_.value;
  const double fraction =
      fall > 0 && derivative > fall ? derivative / (derivative + fall) / 2 : 0.25;
  if (move_ != Move::bold) {
    radius_ = (length > 0 ? std::min(length, radius_) : radius_) * fraction;
  } else if (!(fall < 0)) {
    radius_ = std::min(length * fraction, radius_);
  }
  if (++refusals_ > (model_.gain() <= level() ? 3 : max_refusals)) return give_up();
  propose();
}

}  // namespace rcudaenv::inference
