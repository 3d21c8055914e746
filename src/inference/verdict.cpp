// When a search ends, and what it has found.
//
// Near a proper maximum Newton's steps shrink quadratically, and the variances settle. Where the
// objective only creeps up to a limit, as with separation, each step is as long as the last, and
// the variances of the parameters concerned keep growing, by a factor of e for a logit. Any other
// level place may be a saddle, a plateau, a ridge or rounding error, which derivatives can't tell
// apart. There the search looks around.
#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/ascent.h"

namespace rcudaenv::inference {
namespace {

constexpr int telling_steps = 3;
constexpr int max_shifts = 3;
constexpr int max_level_steps = 12;
constexpr int max_crawling_steps = 100;

// Beyond this sum of variance inflation factors, a saddle may look like a peak through rounding.
constexpr double much_inflation = 1e8;

bool has_grown(double variance, double before) { return variance > 1.2 * before; }

bool has_changed(double variance, double before) {
  return has_grown(variance, before) || has_grown(before, variance);
}

// A standard error as a fraction of its parameter, which is taken to be at least 1.
double vagueness(double variance, double x) {
  return std::isnan(variance) ? 0 : std::sqrt(variance) / std::max(std::abs(x), 1.0);
}

// Whether a parameter has more of an edge's normal than rounding gives it.
bool has_part(const Vector& normal, const Vector& scale, size_t i) {
  double most = 0;
  for (size_t j = 0; j < normal.size(); ++j) most = std::max(most, std::abs(normal[j]) / scale[j]);
  return std::abs(normal[i]) / scale[i] > 1e-8 * most;
}

}  // namespace

void Ascent::compare_models() {
  const size_t p = scale_.size();
  const bool is_first = last_.variances.empty();
  if (!settings_->basis.empty())
    last_.in_basis = std::exchange(in_basis_, model_.variances(settings_->basis));
  if (model_.shape() == Shape::peak) {
    never_determined_.clear();
  } else if (is_first || !never_determined_.empty()) {
    never_determined_.resize(p, true);
    for (size_t i = 0; i < p; ++i)
      never_determined_[i] = never_determined_[i] && std::isinf(users_variances()[i]);
  }
  if (is_first) return;

  bool grows = false;
  is_steady_ = true;
  for (size_t i = 0; i < p; ++i) {
    grows = grows || has_grown(model_.variances()[i], last_.variances[i]);
    is_steady_ = is_steady_ && !has_changed(model_.variances()[i], last_.variances[i]);
  }
  const bool was_newton = move_ != Move::other;
  const bool is_restless = !is_steady_ && model_.gain() > last_.gain / 100;
  const bool drifts = was_newton && is_restless && grows && model_.gain() < last_.gain &&
                      here_.curvature(model_.step(), step_) > 0.8 * here_.curvature(step_, step_);
  has_stalled_ = last_.gain <= level() && model_.gain() >= last_.gain / 4;
  restless_steps_ = is_restless ? restless_steps_ + 1 : 0;
  // Noise can spoil the last steps of a drift.
  const bool is_fading = is_restless && is_noisy() && model_.gain() < unit() / 1000;
  drifting_steps_ = drifts || is_fading ? drifting_steps_ + drifts : 0;
  const bool crawls =
      model_.shape() == Shape::ridge && model_.firm_gain() < std::min(model_.gain(), unit()) / 100;
  crawling_steps_ = crawls ? crawling_steps_ + 1 : 0;
  level_steps_ = model_.gain() <= level() ? level_steps_ + 1 : 0;
}

// Whether the gradient is no larger than rounding the parameters could make it.
bool Ascent::is_exact() const {
  const std::vector<size_t>& moving = model_.contacts().moving;
  const Symmetric& information = here_.information;
  const auto is_within = [&](size_t i, double size) {
    return std::abs(here_.gradient[i]) <= 2e-15 * size;
  };
  const auto term = [&](double element, size_t j) { return std::abs(element * here_.x[j]); };
  const size_t last = scale_.size() - 1;
  if (!moving.empty() && moving.back() == last) {  // Its row is stored whole, and usually decides.
    double size = 0;
    information.each_in_row(last,
                            [&](size_t j, size_t e) { size += term(information.values[e], j); });
    if (!is_within(last, size)) return false;
  }
  const Vector sizes = information.row_sums(term);
  return std::all_of(moving.begin(), moving.end(),
                     [&](size_t i) { return is_within(i, sizes[i]); });
}

bool Ascent::has_settled() const {
  const double enough = settings_->epsilon * std::min(1.0, std::abs(here_.value));
  return (is_steady_ && (model_.gain() <= enough || has_stalled_)) || is_exact();
}

size_t Ascent::vaguest() const {
  size_t most = 0;
  const auto of = [&](size_t i) { return vagueness(model_.variances()[i], here_.x[i]); };
  for (size_t i = 1; i < scale_.size(); ++i) most = of(i) > of(most) ? i : most;
  return most;
}

// Whether the steps themselves have shown enough, so that an ordinary fit takes no further
// evaluation. A derivative of exactly zero may be what is left when large terms cancel.
bool Ascent::is_plain_peak() const {
  const size_t i = vaguest();
  const double variance = model_.variances()[i];
  return (is_steady_ || iterations() == 0) && !is_noisy() && model_.inflation() < much_inflation &&
         vagueness(variance, here_.x[i]) < 20 && !(here_.gradient[i] == 0 && variance > 1);
}

// False if the search should take another step.
bool Ascent::judge() {
  if (model_.contacts().moving.empty()) {
    confirm_edges(0);
    return true;
  }
  if (model_.gain() < settings_->rough && model_.shape() != Shape::saddle) {
    conclude(Finding::converged);
    return true;
  }
  if (drifting_steps_ >= telling_steps && !may_be_saddle() &&
      model_.gain() <= std::max(level(), std::min(1000 * noise_, 0.01))) {
    conclude(Finding::separation);
    return true;
  }
  if (crawling_steps_ > max_crawling_steps) {
    conclude(Finding::singular);
    return true;
  }
  if (!(model_.gain() <= level()) && !is_exact()) return false;

  const bool is_over = has_settled() || level_steps_ > max_level_steps;
  const bool is_restless = restless_steps_ >= telling_steps && level_steps_ % 4 == 3;
  if (!is_over && !is_restless && model_.shape() != Shape::saddle) return false;
  probes_ = {};
  probes_.is_last = is_over || model_.shape() == Shape::saddle;
  if (model_.shape() != Shape::peak || !has_settled()) {
    look_around();
    return true;
  }
  if (is_plain_peak() || settings_->unconfirmed > 0) {
    confirm_edges(0);
  } else {
    confirm(0);
  }
  return true;
}

void Ascent::give_up() {
  if (!(model_.firm_gain() <= level())) return conclude(Finding::unfinished);
  probes_ = {};
  probes_.is_last = true;
  if (model_.shape() == Shape::peak) return confirm(0);
  look_around();
}

// A curvature is real if the values fall as it says, on both sides, by clearly more than their
// noise. Side 0 measures that.
void Ascent::confirm(int side) {
  const size_t i = vaguest();
  if (std::isnan(model_.variances()[i])) return confirm_edges(0);
  const Vector step =
      times(std::sqrt(10 * level() / model_.variances()[i]), model_.covariance_column(i));
  if (side == 0) {
    probes_.is_peak = probes_.is_quadratic = true;
    return measure_noise_here(step, [this] { confirm(1); });
  }
  ask_at(here_.x, times(side, step), [this, side] {
    set_trial();
    const double expected = -here_.predicted_rise(step_);
    const double fall = here_.value - trial_.value;
    if (expected > level()) {  // or a bound is in the way
      const bool falls = trial_.is_usable && fall > expected / 3 &&
                         disagreement() < std::max(fall / 4, settings_->unconfirmed);
      probes_.is_peak = probes_.is_peak && falls;
      probes_.is_quadratic = probes_.is_quadratic && falls && fall < 3 * expected;
    }
    if (side > 0) return confirm(-1);
    if (probes_.is_quadratic) return confirm_edges(0);
    look_around();
  });
}

// The parameters whose variances are infinite, still changing, or so large that their level range
// is a hundredth of their size. Failing those, the vaguest.
std::vector<bool> Ascent::doubtful(const Vector& x, const Vector& now, const Vector& before) const {
  std::vector<bool> flags(x.size());
  double most = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    const double fraction = vagueness(now[i], x[i]);
    flags[i] = fraction * std::sqrt(std::min(level(), 1e-5)) > 0.01 ||
               (!before.empty() && has_changed(now[i], before[i]) && std::isfinite(before[i]));
    most = std::max(most, fraction);
  }
  if (std::find(flags.begin(), flags.end(), true) != flags.end()) return flags;
  for (size_t i = 0; i < x.size(); ++i) flags[i] = !(vagueness(now[i], x[i]) < most / 3);
  return flags;
}

// The part of the doubtful parameters' distance from zero that costs next to nothing. It is what a
// weak pull towards it moves them by, and further pulls shed what the first left of the rest.
Vector Ascent::outward_direction() const {
  const size_t p = scale_.size();
  const std::vector<bool> flags = doubtful(here_.x, model_.variances(), last_.variances);
  const double cost = std::max(1e4 * level(), 1e-3 * unit());
  Point pulled = here_;
  Vector stiffness(p);
  for (size_t i = 0; i < p; ++i) {
    if (flags[i] && here_.x[i] != 0) stiffness[i] = cost / here_.x[i] / here_.x[i];
    pulled.information.values[pulled.information.place_of_diagonal(i)] += stiffness[i];
  }
  Vector direction = here_.x;
  Quadratic model(settings_->is_alone);
  for (int pull = 0; pull < 4; ++pull) {
    for (size_t i = 0; i < p; ++i) pulled.gradient[i] = stiffness[i] * direction[i];
    model.fit(pulled, region_, scale_);
    direction = model.step();
  }
  return direction;
}

void Ascent::look_around() {
  if (!has_measured_) {
    return measure_noise_here(times(0.01, here_.x), [this] { look_around(); });
  }
  probes_.outwards = outward_direction();
  probes_.directions = model_.open_directions();
  if (probes_.directions.empty()) probes_.directions = {model_.covariance_column(vaguest())};
  for (Vector& direction : probes_.directions) {
    double excess = model_.length_of(direction) / reach();
    for (size_t i = 0; i < direction.size(); ++i)
      excess = std::max(excess, std::abs(direction[i]) / std::max(std::abs(here_.x[i]), 1.0));
    direction = times(excess > 0 ? 1 / excess : 0, direction);
  }
  look(times(-1, probes_.outwards), true, [this](double fall) {
    if (fall <= 10 * level()) return look_aside(0, 0, 1, false);
    look_back(0, 1, 7);
  });
}

// The search goes on from a higher point that is no noisier, and from one as high that is a saddle
// or is on the way back from heavy noise. At any other, `then` gets the fall. The derivatives must
// confirm a rise, unless they can't show it or it is on the way back from a plateau.
void Ascent::look(const Vector& step, bool is_back, std::function<void(double)> then) {
  ask_at(here_.x, step, [this, is_back, then = std::move(then)] {
    set_trial();
    if (!trial_.is_usable) return then(INFINITY);
    const double fall = here_.value - trial_.value;
    const double worth = std::max(3 * level(), 1e-3 * settings_->unconfirmed);
    correct(fall > level() ? 2 : 0, worth, [this, is_back, worth, fall, then] {
      const double rise = trial_.value - here_.value;
      if (rise > worth && (is_back || are_derivatives_blind() || disagreement() <= rise / 4)) {
        return measure_noise(trial_, times(-1, step_), [this, rise, fall, then](double noise) {
          return noise < std::max(level(), 1e-9 * rise) ? jump() : then(fall);
        });
      }
      const bool is_retreat = is_back && noise_ > 1e-4 * unit() && rise > -level();
      if (shifts_ == max_shifts || !(is_retreat || is_at_saddle())) return then(fall);
      ++shifts_;
      jump();
    });
  });
}

// Whether the step changes a parameter that no derivative here shows, as that of a threshold.
bool Ascent::are_derivatives_blind() const {
  const Vector curvatures = here_.total_curvatures();
  for (size_t i = 0; i < step_.size(); ++i) {
    if (step_[i] != 0 && here_.gradient[i] == 0 && curvatures[i] == 0) return !is_noisy();
  }
  return false;
}

// Where two components of a model coincide, one part of their ridge may be a maximum and another
// a saddle, from which they can part.
bool Ascent::is_at_saddle() {
  if (model_.shape() != Shape::ridge) return false;
  if (std::abs(here_.value - trial_.value) > level()) return false;
  Quadratic there(settings_->is_alone);
  there.fit(trial_, region_, scale_);
  return there.shape() == Shape::saddle && there.firm_gain() <= level();
}

void Ascent::jump() {
  if (iterations() >= settings_->max_iterations) return conclude(Finding::unfinished);
  move_ = Move::other;
  radius_ = reach();
  noise_ = 0;
  arrive();
}

// Finds where a plateau ends on the way back to zero, since a maximum may be just before that. The
// parameters run off if it doesn't end on the way out.
void Ascent::look_back(double near, double far, int halvings) {
  if (halvings == 0) {
    return look(times(std::min(4 * far, 1.0), probes_.outwards), false, [this, near](double fall) {
      // Digits are also lost where a parameter nears zero, as in (y^lambda - 1) / lambda.
      const bool is_far = dot(probes_.outwards, probes_.outwards) > 1;
      const bool is_level = fall <= level();
      probes_.runs_off =
          near > 0 && (is_noisy() ? is_far && (is_level || !probes_.is_peak) : is_level);
      if (probes_.runs_off && !may_be_saddle()) return after_looking();
      look_aside(0, 0, 1, false);
    });
  }
  const double middle = (near + far) / 2;
  look(times(-middle, probes_.outwards), true, [this, near, middle, far, halvings](double fall) {
    if (fall > 10 * level()) return look_back(near, middle, halvings - 1);
    look_back(middle, far, halvings - 1);
  });
}

// Both ways along each direction, in ever shorter steps, until both are level.
void Ascent::look_aside(size_t direction, int rung, int side, bool was_level) {
  constexpr int rungs = 8;
  if (direction == probes_.directions.size()) return after_looking();
  const Vector step = times(side * std::pow(0.25, rung), probes_.directions[direction]);
  look(step, false, [this, direction, rung, side, was_level](double fall) {
    const bool is_level = std::abs(fall) <= level();
    if (side > 0) return look_aside(direction, rung, -1, is_level);
    if ((was_level && is_level) || rung + 1 == rungs) return look_aside(direction + 1, 0, 1, false);
    look_aside(direction, rung + 1, 1, false);
  });
}

void Ascent::after_looking() {
  if (probes_.runs_off) return conclude(Finding::separation);
  if (probes_.is_peak) return confirm_edges(0);
  if (probes_.is_last) return conclude(Finding::singular);
  propose();
}

void Ascent::conclude(Finding outcome) {
  const size_t p = scale_.size();
  const Vector& basis = settings_->basis;
  result_.outcome = outcome;
  result_.parameters = here_.x;
  result_.value = here_.value;
  result_.variances = users_variances();
  result_.findings.assign(p, Finding::converged);
  if (outcome == Finding::converged) {
    region_.move(here_.x, model_.step(), result_.parameters);
    result_.value += model_.gain();
  } else if (outcome == Finding::singular && model_.shape() != Shape::peak &&
             model_.gain() <= level()) {
    region_.move(here_.x, model_.firm_step(), result_.parameters);
  }
  find_bounds();
  if (outcome == Finding::unfinished) find_unfinished();
  if (outcome == Finding::separation || outcome == Finding::singular) {
    const std::vector<bool> flags = doubtful(to_basis(basis, here_.x), users_variances(),
                                             basis.empty() ? last_.variances : last_.in_basis);
    const bool tells_apart = !never_determined_.empty() && never_determined_ != flags;
    for (size_t i = 0; i < p; ++i) {
      const bool is_idle = tells_apart && never_determined_[i];
      if (flags[i]) result_.findings[i] = is_idle ? Finding::singular : outcome;
    }
  }
  for (size_t i = 0; i < p; ++i) {
    double& variance = result_.variances[i];
    if (std::isinf(variance) || result_.findings[i] == Finding::singular) variance = NAN;
  }
}

// A parameter that an edge only ties to others keeps its variance along that edge.
void Ascent::find_bounds() {
  Vector ties;  // not zero for the user's parameters that have a part in an edge
  for (const size_t k : model_.contacts().edges) {
    ties.resize(scale_.size());
    for (size_t i = 0; i < ties.size(); ++i)
      ties[i] += has_part(region_.edges[k].normal, scale_, i);
  }
  ties = to_basis(settings_->basis, ties);
  for (size_t i = 0; i < scale_.size(); ++i) {
    if (!region_.is_free(i)) continue;
    double& variance = result_.variances[i];
    const double room = region_.room(i, result_.parameters[i]);
    if (result_.outcome == Finding::converged && room <= 1e-6 * std::sqrt(variance)) variance = NAN;
    if (std::isnan(variance) || (!ties.empty() && ties[i] != 0))
      result_.findings[i] = Finding::bound;
  }
}

// The parameters that have the furthest to go, in standard errors.
void Ascent::find_unfinished() {
  const Vector& variances = result_.variances;
  Vector distances = to_basis(settings_->basis, model_.step());
  double most = 0;
  for (size_t i = 0; i < distances.size(); ++i) {
    distances[i] = std::abs(distances[i]) / std::sqrt(variances[i]);
    if (distances[i] > most) most = distances[i];
  }
  const bool has_open = std::count(variances.begin(), variances.end(), INFINITY) > 0;
  for (size_t i = 0; i < distances.size(); ++i) {
    const bool is_far = distances[i] > most / 2 || std::isinf(variances[i]);
    if (most > 0 || has_open ? is_far : region_.is_free(i))
      result_.findings[i] = Finding::unfinished;
  }
}

}  // namespace rcudaenv::inference
