// The quadratic model of an objective about a point, in the directions that its region leaves open.
#pragma once

#include "inference/factorisation.h"
#include "inference/region.h"

namespace rcudaenv::inference {

class Quadratic {
 public:
  // A ridge has directions without curvature, and a saddle has one that curves upwards.
  enum class Shape { peak, ridge, saddle };

  explicit Quadratic(bool is_on_main_thread) : factor_(is_on_main_thread) {}

  // Lengths are those of the parameters times `scale`. Steps are at right angles to `across`,
  // unless that is empty. With sparse information, they leave its largest element alone instead.
  void fit(const Point& at, const Region& region, const Vector& scale, const Vector& across = {});

  Shape shape() const { return shape_; }
  const Contacts& contacts() const { return contacts_; }

  // Newton's step, with every curvature taken as downward, and the rise that it predicts.
  const Vector& step() const { return step_; }
  double gain() const { return gain_; }

  // The step and its gain in just the directions that curve downwards.
  Vector firm_step() const { return in_parameters(factor_.times_inverse(gradient_)); }
  double firm_gain() const;

  double length_of(const Vector& step) const;

  // The best step of about this length or less. `damping` starts from that of the last one.
  Vector step_within(double radius, double& damping);

  // NaN for a parameter that can't move, and infinite for one that has a part in a direction
  // without curvature.
  const Vector& variances() const { return variances_; }

  // The same for `basis` times each block of the parameters, whose information must be dense.
  Vector variances(const Vector& basis) const;

  // The sum of the variance inflation factors.
  double inflation() const { return factor_.inflation(); }

  // The inverse of dense information, without the directions that have no curvature.
  Vector covariance() const;

  // For sparse information, the covariance is the inverse of `information` less the outer products
  // of the `normals`, in the parameters that move.
  struct Implied {
    Symmetric information;
    std::vector<Vector> normals;
  };
  Implied implied_covariance() const;

  // One column of that, which is how the other parameters best follow a change in parameter i.
  Vector covariance_column(size_t i) const;

  // A few directions without downward curvature.
  std::vector<Vector> open_directions() const;

 private:
  void reduce(const Point& at, const Region& region, const Vector& across);
  void reduce_information(const Symmetric& whole);
  void close_dense();
  void close_sparse();
  void hold(Vector normal);
  void project(double* reduced) const;
  void factor();
  void spread(const Vector& reduced, Vector& step) const;
  void turn_upwards(const Factorisation& damped, double length);
  Vector in_parameters(Vector reduced) const;
  Vector firm_variances(const Vector& basis) const;

  Contacts contacts_;
  Vector scale_;
  Shape shape_ = Shape::peak;
  Vector step_;
  double gain_ = 0;
  Vector variances_;

  // These are in the `rows_`, times their scale. Those are the moving parameters, or all of them if
  // the information is sparse, so that its pattern stays the same.
  std::vector<size_t> rows_;
  Vector weights_;  // the reciprocal of a row's scale, or 0 if it doesn't move
  Vector gradient_;
  Symmetric information_;
  std::vector<Vector> normals_;  // orthonormal, to the directions that are closed
  Vector solution_;
  Factorisation factor_;
};

// `basis` is square and stored by columns. It multiplies each whole block of `x` in turn.
Vector to_basis(const Vector& basis, const Vector& x);

}  // namespace rcudaenv::inference
