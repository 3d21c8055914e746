// The quadratic model of an objective about a point, in the directions that its region leaves open.
#pragma once

#include "inference/cholesky.h"
#include "inference/region.h"

namespace rcudaenv::inference {

class Quadratic {
 public:
  // A ridge has directions without curvature, and a saddle has one that curves upwards.
  enum class Shape { peak, ridge, saddle };

  explicit Quadratic(bool may_use_lapack) : factor_(may_use_lapack) {}

  // Lengths are those of the parameters times `scale`. Steps are at right angles to `across`,
  // unless that is empty.
  void fit(const Point& at, const Region& region, const Vector& scale, const Vector& across = {});

  Shape shape() const { return shape_; }
  const Contacts& contacts() const { return contacts_; }

  // Newton's step, with every curvature taken as downward, and the rise that it predicts.
  const Vector& step() const { return step_; }
  double gain() const { return gain_; }

  // The gain in just the directions that curve downwards.
  double firm_gain() const;

  double length_of(const Vector& step) const;

  // The best step of about this length or less. `damping` starts from that of the last one.
  Vector step_within(double radius, double& damping);

  // NaN for a parameter that can't move, and infinite for one that has a part in a direction
  // without curvature.
  const Vector& variances() const { return variances_; }

  // The same for `basis` times each block of the parameters.
  Vector variances(const Vector& basis) const;

  // The sum of the variance inflation factors.
  double inflation() const { return inflation_; }

  // The inverse of the information, without the directions that have no curvature.
  Vector covariance() const;

  // One column of that, which is how the other parameters best follow a change in parameter i.
  Vector covariance_column(size_t i) const;

  // A few directions without downward curvature.
  std::vector<Vector> open_directions() const;

 private:
  void reduce(const Point& at, const Region& region, const Vector& across);
  void hold(Vector normal);
  void project(double* reduced) const;
  void factor();
  void spread(const Vector& reduced, Vector& step) const;
  void turn_upwards(const Cholesky& damped, double length);
  Vector axis(size_t k) const;

  Contacts contacts_;
  Vector scale_;
  Shape shape_ = Shape::peak;
  Vector step_;
  double gain_ = 0;
  Vector variances_;
  double inflation_ = 0;

  // These are in the moving parameters, times their scale.
  Vector gradient_;
  Vector information_;
  std::vector<Vector> normals_;  // orthonormal, to the directions that are closed
  Vector solution_;
  Cholesky factor_;
};

// `basis` is square and stored by columns. It multiplies each whole block of `x` in turn.
Vector to_basis(const Vector& basis, const Vector& x);

}  // namespace rcudaenv::inference
