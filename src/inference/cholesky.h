// Factors dense symmetric matrices as LL'. Small ones take plain loops, since any thread may solve
// thousands of them. Large ones are worked on in strips, by products on all threads.
#pragma once

#include "inference/vector.h"

namespace rcudaenv::inference {

// Copies one triangle of a square, by rows, to the other. Only the main thread may call this.
void mirror(double* matrix, size_t n, bool is_from_lower);

class Cholesky {
 public:
  // Below this fraction of its diagonal element, a pivot is rounding error.
  static constexpr double least_pivot = 1e-12;

  // A curvature slighter than this fraction is what a curved ridge looks like from beside it.
  static constexpr double clearly_negative = -1e-6;

  explicit Cholesky(bool may_use_threads) : may_use_threads_(may_use_threads) {}

  // Of the n x n `matrix` plus `shift` times the identity. False unless that is positive definite.
  // Both kinds of factoring read only the lower triangle, which is stored by rows.
  bool factor(Vector matrix, size_t n, double shift);

  // Gives up the factor, so that its memory can hold the next matrix.
  Vector release() { return std::move(lower_); }

  // Of any symmetric matrix, with the largest pivot first, after dividing its rows and columns by
  // `units`. The pivots beyond rank() are replaced by their sizes, or by `least` if that is more.
  void factor_pivoted(Vector matrix, const Vector& units, double least);

  bool may_use_threads() const { return may_use_threads_; }
  size_t size() const { return n_; }
  size_t rank() const { return rank_; }
  double log_determinant() const;
  void solve(Vector& x) const;

  // Makes the n axes, which are the rows of L's inverse. Their outer products add up to the inverse
  // of LL', and those beyond rank() span the directions that have no positive curvature.
  void invert();
  double axis(size_t k, size_t i) const { return inverse_[k * n_ + place_of(i)]; }

  // The sum of the outer products of the first rank() axes, and parts of it.
  Vector inverse(Vector room = {}) const;
  void inverse_diagonal(Vector& sums) const;
  Vector times_inverse(const Vector& x) const;

  // A combination of the axes beyond rank(), by their coefficients, in which the matrix is clearly
  // negative. Empty if there is none.
  const Vector& negative_mix() const { return negative_mix_; }

 private:
  double& at(size_t row, size_t column) { return lower_[row * n_ + column]; }
  double at(size_t row, size_t column) const { return lower_[row * n_ + column]; }
  size_t place_of(size_t i) const { return places_.empty() ? i : places_[i]; }
  bool is_large() const { return may_use_threads_ && n_ > 64; }
  bool factor_corner(size_t first, size_t end);
  void substitute(size_t first, size_t end, double* b, size_t down, size_t across,
                  size_t columns) const;
  void find_negative_mix(const Vector& rest);
  void invert_small();

  bool may_use_threads_;
  size_t n_ = 0;
  size_t rank_ = 0;
  Vector lower_;
  Vector inverse_;
  std::vector<size_t> places_;  // of the matrix's rows among L's, or empty if they are in order
  Vector negative_mix_;
};

}  // namespace rcudaenv::inference
