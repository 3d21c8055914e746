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
  const std::vector<size_t>& moving = contacts_.moving;
  const size_t n = moving.size();
  gradient_.resize(n);
  information_.resize(n * n);
  for (size_t i = 0; i < n; ++i) {
    const double* row = &at.information[moving[i] * scale_.size()];
    gradient_[i] = at.gradient[moving[i]] / scale_[moving[i]];
    for (size_t j = 0; j <= i; ++j) {
      information_[i * n + j] = information_[j * n + i] =
          row[moving[j]] / scale_[moving[i]] / scale_[moving[j]];
    }
  }

  normals_.clear();
  const auto reduced = [&](const Vector& x, int power) {
    Vector y;
    for (const size_t i : moving) y.push_back(x[i] * std::pow(scale_[i], power));
    return y;
  };
  for (const size_t k : contacts_.edges) hold(reduced(region.edges[k].normal, -1));
  if (!across.empty()) hold(reduced(across, 1));
  if (normals_.empty()) return;
  project(gradient_.data());
  for (size_t i = 0; i < n; ++i) project(&information_[i * n]);
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j < i; ++j) std::swap(information_[i * n + j], information_[j * n + i]);
  }
  for (size_t i = 0; i < n; ++i) {
    project(&information_[i * n]);
    for (const Vector& normal : normals_) {
      for (size_t j = 0; j < n; ++j) information_[i * n + j] += normal[i] * normal[j];
    }
  }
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
  const size_t n = gradient_.size();
  const auto invert = [&] {
    factor_.invert();
    variances_.assign(scale_.size(), NAN);
    solution_.assign(n, 0);
    for (size_t k = 0; k < n; ++k) {
      for (size_t i = 0; i < n; ++i) solution_[i] += factor_.axis(k, i) * factor_.axis(k, i);
    }
    inflation_ = 0;
    for (size_t i = 0; i < n; ++i) {
      const size_t own = contacts_.moving[i];
      inflation_ += solution_[i] * std::abs(information_[i * n + i]);
      variances_[own] = solution_[i] / scale_[own] / scale_[own];
    }
    return inflation_ < 1 / Cholesky::least_pivot;
  };
  if (!factor_.factor(information_, n, 0) || !invert()) {
    factor_.factor_pivoted(information_, n);
    invert();
  }
  shape_ = factor_.rank() == n              ? Shape::peak
           : factor_.negative_mix().empty() ? Shape::ridge
                                            : Shape::saddle;
}

void Quadratic::spread(const Vector& reduced, Vector& step) const {
  step.assign(scale_.size(), 0);
  for (size_t i = 0; i < reduced.size(); ++i)
    step[contacts_.moving[i]] = reduced[i] / scale_[contacts_.moving[i]];
}

Vector Quadratic::axis(size_t k) const {
  Vector reduced(gradient_.size());
  for (size_t i = 0; i < reduced.size(); ++i) reduced[i] = factor_.axis(k, i);
  project(reduced.data());
  Vector whole;
  spread(reduced, whole);
  return whole;
}

// The derivative in the other directions counts as if their curvature were 1.
double Quadratic::firm_gain() const {
  double gain = 0;
  for (size_t k = 0; k < gradient_.size(); ++k) {
    double derivative = 0;
    for (size_t i = 0; i < gradient_.size(); ++i) derivative += factor_.axis(k, i) * gradient_[i];
    if (k >= factor_.rank()) derivative /= length_of(axis(k));
    gain += derivative * derivative / 2;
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
  Cholesky damped(factor_.may_use_lapack());
  for (damping = std::max(damping / 1000, 1e-15); damping < 1e200;) {
    if (!damped.factor(information_, gradient_.size(), damping)) {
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
void Quadratic::turn_upwards(const Cholesky& damped, double length) {
  const Vector open = open_directions().front();
  Vector z;
  for (const size_t i : contacts_.moving) z.push_back(open[i] * scale_[i]);
  for (int k = 0; k < 3; ++k) {
    damped.solve(z);
    z = times(1 / std::sqrt(dot(z, z)), z);
  }
  project(z.data());
  if (bilinear(information_, z, z) < 0)
    solution_ = plus(solution_, std::copysign(length, dot(z, gradient_)), z);
}

Vector Quadratic::variances(const Vector& basis) const {
  const size_t p = scale_.size();
  const size_t n = gradient_.size();
  Vector units(p);  // the variances if nothing were correlated
  for (size_t i = 0; i < n; ++i) {
    const size_t own = contacts_.moving[i];
    const double curvature = std::abs(information_[i * n + i]);
    units[own] = 1 / (curvature < 1e-200 ? 1 : curvature) / scale_[own] / scale_[own];
  }
  Vector squared_basis = basis;
  for (double& x : squared_basis) x *= x;
  const Vector own_units = to_basis(squared_basis, units);

  Vector sums(p);
  for (size_t k = 0; k < n; ++k) {
    const Vector direction = axis(k);
    double squares = 0;
    for (const size_t i : contacts_.moving) squares += direction[i] * direction[i] / units[i];
    const Vector parts = to_basis(basis, direction);
    for (size_t i = 0; i < p; ++i) {
      const double square = parts[i] * parts[i];
      if (k < factor_.rank()) {
        sums[i] += square;
      } else if (square > 1e-9 * squares * own_units[i]) {
        sums[i] = INFINITY;
      }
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
  Vector inverse = factor_.inverse();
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

Vector Quadratic::covariance_column(size_t i) const {
  Vector reduced;
  for (const size_t j : contacts_.moving) reduced.push_back(i == j ? 1 / scale_[i] : 0);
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
  const Vector& mix = factor_.negative_mix();
  std::vector<Vector> directions;
  Vector upwards(scale_.size());
  Vector together(scale_.size());
  for (size_t k = 0; factor_.rank() + k < gradient_.size(); ++k) {
    const Vector direction = axis(factor_.rank() + k);
    if (!mix.empty()) upwards = plus(upwards, mix[k], direction);
    together = plus(together, 1 / length_of(direction), direction);
    if (k < most_alone) directions.push_back(direction);
  }
  if (directions.size() > 1) directions.insert(directions.begin(), together);
  if (directions.size() > 1 && !mix.empty()) directions.insert(directions.begin(), upwards);
  return directions;
}

}  // namespace rcudaenv::inference
