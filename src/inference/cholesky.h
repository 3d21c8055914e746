// Factors symmetric matrices as LL'. Small ones don't go to LAPACK, since a thread may solve
// thousands: the calls would cost more than the work, and R's LAPACK may be called only from the
// main thread.
#pragma once

#include "inference/point.h"

namespace rcudaenv::inference {

class Cholesky {
 public:
  // Below this fraction of its diagonal element, a pivot is rounding error.
  static constexpr double least_pivot = 1e-12;

  explicit Cholesky(bool may_use_lapack) : may_use_lapack_(may_use_lapack) {}

  // Of the n x n `matrix` plus `shift` times the identity. False unless that is positive definite.
  bool factor(const Vector& matrix, size_t n, double shift);

  // Of any symmetric matrix, with the largest pivot first. The pivots beyond rank() are replaced by
  // their sizes, or least_pivot if that is more.
  void factor_pivoted(const Vector& matrix, size_t n);

  bool may_use_lapack() const { return may_use_lapack_; }
  size_t rank() const { return rank_; }
  void solve(Vector& x) const;

  // Makes the n axes, which are the rows of L's inverse. Their outer products add up to the inverse
  // of LL', and those beyond rank() span the directions that have no positive curvature.
  void invert();
  double axis(size_t k, size_t i) const { return inverse_[k * n_ + place_of(i)]; }

  // The sum of the outer products of the first rank() axes.
  Vector inverse() const;

  // A combination of the axes beyond rank(), by their coefficients, in which the matrix is clearly
  // negative. Empty if there is none.
  const Vector& negative_mix() const { return negative_mix_; }

 private:
  double& at(size_t row, size_t column) { return lower_[row * n_ + column]; }
  double at(size_t row, size_t column) const { return lower_[row * n_ + column]; }
  size_t place_of(size_t i) const { return places_.empty() ? i : places_[i]; }
  bool uses_lapack() const { return may_use_lapack_ && n_ > 64; }
  void find_negative_mix(const Vector& rest);
  void invert_by_strips();
  void multiply_by_strips(Vector& lower) const;

  bool may_use_lapack_;
  size_t n_ = 0;
  size_t rank_ = 0;
  Vector lower_;
  Vector inverse_;
  std::vector<size_t> places_;  // of the matrix's rows among L's, or empty if they are in order
  Vector negative_mix_;
};

}  // namespace rcudaenv::inference
