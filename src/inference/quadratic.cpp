#include "inference/quadratic.h"

#include <algorithm>
#include <cmath>

namespace rcudaenv::inference {

Vector to_basis(const Vector& basis, const Vector& x) {
  const auto k = static_cast<size_t>(std::lround(std::sqrt(basis.size())));
  Vector y = x;
  for (size_t first = 0; k > 0 && first + k <= x.size(); first += k) {
    std::fill_n(&y[first], k, 0);
    for (size_t j = 0; j < k; ++j) {
      for (size_t i = 0; i < k && x[first + j] != 0; ++i)
        y[first + i] += basis[j * k + i] * x[first + j];
    }
  }
  return y;
}

void Quadratic::fit(const Point& at, const Region& region, const Vector& scale,
                    const Vector& across) {
  scale_ = scale;
  region.find_contacts(at, scale, contacts_);
  do {
    reduce(at, region, across);
    factor();
    solution_ = gradient_;
    factor_.solve(solution_);
    project(solution_.data());
    spread(solution_, step_);
  } while (shape_ != Shape::saddle && region.add_contacts(at.x, step_, contacts_));
  gain_ = dot(gradient_, solution_) / 2;
  if (shape_ != Shape::peak || !normals_.empty()) variances_ = variances({});
}

// A closed direction gets a derivative of 0 and a curvature of 1, so that no step has a part in it.
void Quadratic::reduce(const Point& at, const Region& region, const Vector& across) {
  const bool is_sparse = at.information.is_sparse();
  rows_ = contacts_.moving;
  if (is_sparse) {
    rows_.resize(scale_.size());
    std::iota(rows_.begin(), rows_.end(), 0);
  }
  weights_.assign(rows_.size(), 0);
  for (size_t k = 0; k < contacts_.moving.size(); ++k) {
    const size_t i = contacts_.moving[k];
    weights_[is_sparse ? i : k] = 1 / scale_[i];
  }
  const auto reduce_into = [&](const Vector& x, Vector& y) {
    y.resize(rows_.size());
    for (size_t i = 0; i < y.size(); ++i) y[i] = x[rows_[i]] * weights_[i];
  };
  reduce_into(at.gradient, gradient_);

  normals_.clear();
  Vector normal;
  if (!across.empty()) {
    reduce_into(across, normal);
    for (size_t i = 0; i < normal.size(); ++i) normal[i] *= scale_[rows_[i]] * scale_[rows_[i]];
    if (is_sparse) {  // A dense normal would fill the pattern.
      const auto is_less = [](double x, double y) { return std::abs(x) < std::abs(y); };
      const auto i = std::max_element(normal.begin(), normal.end(), is_less) - normal.begin();
      weights_[i] = gradient_[i] = 0;
      normal.clear();
    }
  }
  for (const size_t k : contacts_.edges) {
    Vector of_edge;
    reduce_into(region.edges[k].normal, of_edge);
    hold(std::move(of_edge));
  }
  if (!normal.empty()) hold(std::move(normal));

  reduce_information(at.information);
  if (normals_.empty()) return;
  project(gradient_.data());
  return is_sparse ? close_sparse() : close_dense();
}

void Quadratic::reduce_information(const Symmetric& whole) {
  const size_t n = information_.size = rows_.size();
  information_.pattern = whole.pattern;
  Vector& values = information_.values;
  values.resize(whole.is_sparse() ? whole.values.size() : n * n);
  information_.each_row([&](size_t i) {
    if (whole.is_sparse()) {
      whole.each_in_row(
          i, [&](size_t j, size_t e) { values[e] = whole.values[e] * weights_[i] * weights_[j]; });
      if (weights_[i] == 0) values[whole.place_of_diagonal(i)] = 1;
      return;
    }
    const double* row = &whole.values[rows_[i] * whole.size];
    for (size_t j = 0; j <= i; ++j)
      values[i * n + j] = values[j * n + i] = row[rows_[j]] * weights_[i] * weights_[j];
  });
}

void Quadratic::close_dense() {
  const size_t n = rows_.size();
  Vector& values = information_.values;
  for (size_t i = 0; i < n; ++i) project(&values[i * n]);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < i; ++j) std::swap(values[i * n + j], values[j * n + i]);
  }
  for (size_t i = 0; i < n; ++i) {
    project(&values[i * n]);
    for (const Vector& normal : normals_) {
      for (size_t j = 0; j < n; ++j) values[i * n + j] += normal[i] * normal[j];
    }
  }
}

// An edge's normal is the score of one row, so it has few elements, and adds little to the pattern.
void Quadratic::close_sparse() {
  Sparse normals;
  normals.width = rows_.size();
  for (const Vector& normal : normals_) {
    for (size_t i = 0; i < normal.size(); ++i) {
      if (normal[i] != 0) normals.add(i, normal[i]);
    }
    normals.end_row();
  }
  const Sparse columns = transposed(normals);
  const Sparse projection = plus(identity(rows_.size()), -1, product(columns, normals));
  information_ = Symmetric::from_lower(plus(congruence(information_.lower_part(), projection), 1,
                                            product(columns, normals, Part::lower)));
}

void Quadratic::hold(Vector normal) {
  const double before = dot(normal, normal);
  project(normal.data());
  project(normal.data());  // once leaves the rounding of what it took away
  const double after = dot(normal, normal);
  if (after > 1e-20 * before) normals_.push_back(times(1 / std::sqrt(after), normal));
}

void Quadratic::project(double* reduced) const {
  for (const Vector& normal : normals_) {
    const double part = std::inner_product(normal.begin(), normal.end(), reduced, 0.0);
    for (size_t i = 0; i < normal.size(); ++i) reduced[i] -= part * normal[i];
  }
}

void Quadratic::factor() {
  factor_.invert(information_);
  variances_.assign(scale_.size(), NAN);
  for (size_t i = 0; i < rows_.size(); ++i) {
    if (weights_[i] != 0)
      variances_[rows_[i]] = factor_.inverse_diagonal()[i] * weights_[i] * weights_[i];
  }
  shape_ = factor_.open_count() == 0          ? Shape::peak
           : factor_.has_negative_direction() ? Shape::saddle
                                              : Shape::ridge;
}

void Quadratic::spread(const Vector& reduced, Vector& step) const {
  step.assign(scale_.size(), 0);
  for (size_t i = 0; i < reduced.size(); ++i) step[rows_[i]] = reduced[i] * weights_[i];
}

Vector Quadratic::in_parameters(Vector reduced) const {
  project(reduced.data());
  Vector whole;
  spread(reduced, whole);
  return whole;
}

// The derivative in the other directions counts as if their curvature were 1.
double Quadratic::firm_gain() const {
  double gain = dot(gradient_, factor_.times_inverse(gradient_)) / 2;
  const std::vector<Vector> axes = factor_.open_axes();
  for (const Vector& axis : axes) {
    const double derivative = dot(axis, gradient_) / length_of(in_parameters(axis));
    const double share =
        static_cast<double>(factor_.open_count()) / static_cast<double>(axes.size());
    gain += share * derivative * derivative / 2;
  }
  return gain;
}

double Quadratic::length_of(const Vector& step) const {
  double squares = 0;
  for (size_t i = 0; i < step.size(); ++i) squares += std::pow(step[i] * scale_[i], 2);
  return std::sqrt(squares);
}

// The damping rises by Newton's method on the reciprocal of the length (Moré and Sorensen, 1983).
Vector Quadratic::step_within(double radius, double& damping) {
  Vector step(scale_.size());
  Vector twice;
  Factorisation damped(factor_.is_on_main_thread());
  for (damping = std::max(damping / 1000, 1e-15); damping < 1e200;) {
    if (!damped.factor(information_, damping)) {
      damping *= 3;
      continue;
    }
    solution_ = gradient_;
    damped.solve(solution_);
    project(solution_.data());
    const double squares = dot(solution_, solution_);
    if (std::sqrt(squares) <= 1.2 * radius) {
      if (shape_ == Shape::saddle && std::sqrt(squares) < radius / 2)
        turn_upwards(damped, radius / 2);
      spread(solution_, step);
      break;
    }
    twice = solution_;
    damped.solve(twice);
    const double rise = (std::sqrt(squares) / radius - 1) * squares / dot(solution_, twice);
    damping += std::isfinite(rise) ? std::max(rise, damping / 100) : 100 * damping;
  }
  return step;
}

// The gradient may have no component in the direction that curves upwards most, as under a
// symmetry. Inverse iteration finds that direction.
void Quadratic::turn_upwards(const Factorisation& damped, double length) {
  const Vector open = open_directions().front();
  Vector z;
  for (const size_t i : rows_) z.push_back(open[i] * scale_[i]);
  for (int k = 0; k < 3; ++k) {
    damped.solve(z);
    z = times(1 / std::sqrt(dot(z, z)), z);
  }
  project(z.data());
  if (information_.bilinear(z, z) < 0)
    solution_ = plus(solution_, std::copysign(length, dot(z, gradient_)), z);
}

// Without the directions that have no curvature.
Vector Quadratic::firm_variances(const Vector& basis) const {
  Vector sums(scale_.size());
  if (information_.is_sparse()) {
    const Vector& diagonal = factor_.inverse_diagonal();
    for (size_t i = 0; i < sums.size(); ++i) {
      double closed = 0;
      for (const Vector& normal : normals_) closed += normal[i] * normal[i];
      // The difference has only rounding error where the edges pin a parameter.
      if (closed < 1 - 1e-13) sums[i] = (diagonal[i] - closed) * weights_[i] * weights_[i];
    }
    return sums;
  }
  const Cholesky& dense = factor_.dense();
  Vector axis(rows_.size());
  for (size_t k = 0; k < dense.rank(); ++k) {
    for (size_t i = 0; i < axis.size(); ++i) axis[i] = dense.axis(k, i);
    const Vector parts = to_basis(basis, in_parameters(axis));
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += parts[i] * parts[i];
  }
  return sums;
}

Vector Quadratic::variances(const Vector& basis) const {
  const size_t p = scale_.size();
  Vector units(p);  // the variances if nothing were correlated
  for (size_t i = 0; i < rows_.size(); ++i) {
    const double curvature = std::abs(information_.diagonal(i));
    units[rows_[i]] = weights_[i] * weights_[i] / (curvature < 1e-200 ? 1 : curvature);
  }
  Vector squared_basis = basis;
  for (double& x : squared_basis) x *= x;
  const Vector own_units = to_basis(squared_basis, units);

  Vector sums = firm_variances(basis);
  for (const Vector& axis : factor_.open_axes()) {
    const Vector direction = in_parameters(axis);
    double squares = 0;
    for (size_t i = 0; i < p; ++i)
      squares += units[i] > 0 ? std::pow(direction[i], 2) / units[i] : 0;
    const Vector parts = to_basis(basis, direction);
    for (size_t i = 0; i < p; ++i) {
      if (parts[i] * parts[i] > 1e-9 * squares * own_units[i]) sums[i] = INFINITY;
    }
  }
  for (size_t i = 0; i < p; ++i) {
    const bool is_pinned = !normals_.empty() && sums[i] < 1e-20 * own_units[i];
    if (std::isnan(sums[i]) || sums[i] == 0) sums[i] = INFINITY;
    if (own_units[i] == 0 || is_pinned) sums[i] = NAN;
  }
  return sums;
}

Vector Quadratic::covariance() const {
  const std::vector<size_t>& moving = contacts_.moving;
  const size_t p = scale_.size();
  const size_t n = moving.size();
  Vector inverse = factor_.dense().inverse();
  for (size_t i = 0; i < n; ++i) project(&inverse[i * n]);
  Vector whole(p * p);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      whole[moving[i] * p + moving[j]] = whole[moving[j] * p + moving[i]] =
          inverse[i * n + j] / scale_[moving[i]] / scale_[moving[j]];
    }
  }
  return whole;
}

Quadratic::Implied Quadratic::implied_covariance() const {
  Implied implied{information_, {}};
  information_.each_row([&](size_t i) {
    information_.each_in_row(
        i, [&](size_t j, size_t e) { implied.information.values[e] *= scale_[i] * scale_[j]; });
  });
  for (const Vector& normal : normals_) spread(normal, implied.normals.emplace_back());
  return implied;
}

Vector Quadratic::covariance_column(size_t i) const {
  Vector reduced;
  for (const size_t j : rows_) reduced.push_back(i == j ? 1 / scale_[i] : 0);
  project(reduced.data());
  factor_.solve(reduced);
  Vector column;
  spread(reduced, column);
  return column;
}

// Derivatives that all vanish, as those of a * b^2 do at zero, say nothing of what lies beside. So
// the directions are given together, as well as one at a time.
std::vector<Vector> Quadratic::open_directions() const {
  constexpr size_t most_alone = 8;
  std::vector<Vector> directions;
  Vector together(scale_.size());
  for (const Vector& axis : factor_.open_axes()) {
    const Vector direction = in_parameters(axis);
    together = plus(together, 1 / length_of(direction), direction);
    if (directions.size() < most_alone) directions.push_back(direction);
  }
  if (directions.size() > 1) directions.insert(directions.begin(), together);
  if (shape_ == Shape::saddle && (directions.size() > 1 || information_.is_sparse()))
    directions.insert(directions.begin(), in_parameters(factor_.negative_direction()));
  return directions;
}

}  // namespace rcudaenv::inference
