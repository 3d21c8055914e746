// Edges beyond which the objective isn't defined, though it doesn't fall towards them.
//
// A trust region shrinks to nothing against one. So the search finds the plane that touches it, and
// takes that as a constraint. Two kinds have a plane that can be known: where a row's probability
// reaches 1, as in a log-binomial model, and where a single parameter reaches a limit.
#include <algorithm>
#include <cmath>

#include "inference/ascent.h"

namespace rcudaenv::inference {
namespace {

// How closely an edge is located, as a fraction of a parameter's size plus its unit of length.
constexpr double precision = 1e-13;

bool is_undefined(double value) { return std::isnan(value) || value == -HUGE_VAL; }

}  // namespace

// Bisects between trial_ and outside_, for as long as the objective rises.
void Ascent::approach_edge() {
  const Vector gap = plus(outside_, -1, trial_.x);
  bool is_close = true;
  for (size_t i = 0; i < gap.size(); ++i) {
    const double size = std::abs(trial_.x[i]) + 1 / scale_[i];
    is_close = is_close && std::abs(gap[i]) <= precision * size;
  }
  if (is_close) {
    // An objective that is still climbing has a pole there.
    if (!(dot(trial_.gradient, gap) < 1e-5)) return leave_edge();
    return find_failing_row(0, rows_);
  }
  ask_of_rows(plus(trial_.x, 0.5, gap), 0, rows_, [this] {
    if (is_undefined(seen_.value)) {
      outside_ = seen_.x;
    } else if (seen_.is_usable && seen_.value >= trial_.value - level() &&
               dot(seen_.gradient, step_) > 0) {
      std::swap(trial_, seen_);
    } else {
      return leave_edge();
    }
    approach_edge();
  });
}

void Ascent::find_failing_row(i64 first, i64 end) {
  if (end - first <= 1) return find_normal(first);
  const i64 middle = first + (end - first) / 2;
  ask_of_rows(outside_, first, middle, [this, first, middle, end] {
    if (is_undefined(seen_.value)) return find_failing_row(first, middle);
    find_failing_row(middle, end);
  });
}

// Where the row's log-probability is 0, the edge is a contour of it, and the normal is its score.
// If that vanishes there, as under a square-root link, the row's curvature gives the direction. A
// row with neither has only been rounded to 0.
void Ascent::find_normal(i64 row) {
  ask_of_rows(trial_.x, row, row + 1, [this, row] {
    if (!seen_.is_usable) return leave_edge();
    if (std::abs(seen_.value) > 1e-5)
      return find_failing_parameter(row, 0, 1, Vector(scale_.size()));
    const double size = std::min(1.0, std::sqrt(std::abs(here_.value)));
    const Vector across = times(size / model_.length_of(step_), step_);
    const double derivative = dot(seen_.gradient, across);
    const double curvature = seen_.curvature(across, across);
    const bool is_level = std::abs(derivative) < 1e-6 * std::abs(curvature);
    const Vector normal = is_level ? seen_.information.times(across) : seen_.gradient;
    const double part = dot(normal, across);
    if (!std::isnormal(part)) return leave_edge();
    add_edge(times(1 / part, normal), row, std::abs(derivative) + std::abs(curvature) < 1e-11);
  });
}

// Moves each parameter both ways from just outside. Only one may bring the row back.
void Ascent::find_failing_parameter(i64 row, size_t i, int side, Vector normal) {
  const auto found = std::count_if(normal.begin(), normal.end(), [](double x) { return x != 0; });
  if (found > 1 || (i == normal.size() && found == 0)) return leave_edge();
  if (i == normal.size()) return add_edge(std::move(normal), row, false);
  Vector x = outside_;
  if (region_.is_free(i)) x[i] += side * 1e-6 * (std::abs(x[i]) + 1 / scale_[i]);
  ask_of_rows(x, row, row + 1, [this, row, i, side, normal = std::move(normal)]() mutable {
    if (!is_undefined(seen_.value)) normal[i] = -side;
    find_failing_parameter(row, side > 0 ? i : i + 1, -side, std::move(normal));
  });
}

void Ascent::add_edge(Vector normal, i64 row, bool is_rounding) {
  double thickness = 0;
  for (size_t i = 0; i < normal.size(); ++i)
    thickness += precision * std::abs(normal[i]) * (std::abs(trial_.x[i]) + 1 / scale_[i]);
  const double limit = dot(normal, trial_.x);
  region_.edges.push_back({std::move(normal), limit, thickness, row, is_rounding});
  radius_ = reach();
  blocked_ = 0;
  move_ = Move::other;
  step_ = plus(trial_.x, -1, here_.x);
  arrive();
}

// There is no edge to follow, but the way towards it may have gained something.
void Ascent::leave_edge() {
  blocked_ = -8;
  const double rise = trial_.value - here_.value;
  if (!(rise > level())) return refuse();
  step_ = plus(trial_.x, -1, here_.x);
  if (disagreement() > rise / 4) return refuse();
  move_ = Move::other;
  arrive();
}

// An edge that curves leaves its plane behind, so each one that holds the maximum must still be
// there.
void Ascent::confirm_edges(size_t contact) {
  const std::vector<size_t>& held = model_.contacts().edges;
  if (contact == held.size()) return conclude(Finding::converged);
  const size_t k = held[contact];
  const Edge& edge = region_.edges[k];
  const double distance = edge.room(here_.x) + 1e4 * edge.margin(here_.x);
  const Vector beyond = plus(here_.x, distance / dot(edge.normal, edge.normal), edge.normal);
  ask_of_rows(beyond, edge.row, edge.row + 1, [this, contact, k] {
    if (is_undefined(seen_.value))
      return region_.edges[k].is_rounding ? stop_at_rounding() : confirm_edges(contact + 1);
    region_.edges.erase(region_.edges.begin() + static_cast<std::ptrdiff_t>(k));
    move_ = Move::other;
    radius_ = reach();
    refit();
  });
}

// As where `0 * log(1 - p)` becomes NaN, the objective would go on rising. Under complete
// separation it shrinks towards zero at least about as fast as all the parameters grow.
void Ascent::stop_at_rounding() {
  region_.edges.clear();
  last_.variances = model_.variances();
  model_.fit(here_, region_, scale_);
  compare_models();
  const bool vanishes = here_.value < 0 && dot(here_.gradient, here_.x) > -here_.value / 2;
  conclude(vanishes ? Finding::separation : Finding::unfinished);
}

}  // namespace rcudaenv::inference
