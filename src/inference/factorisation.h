// Factors a symmetric matrix, whether it is dense or sparse, and gives what follows from that.
//
// A sparse matrix has the head of its Elimination factored as LDL', and what that leaves of its
// tail as a dense matrix. A dense matrix is all tail.
//
// A direction is *open* if the matrix has no clearly positive curvature in it. The *inverse* leaves
// those directions out, so it is a generalised inverse of a semi-definite matrix.
#pragma once

#include "inference/cholesky.h"
#include "inference/symmetric.h"

namespace rcudaenv {
class Device;
}

namespace rcudaenv::inference {

class DeviceTail;

// A sparse matrix's tail goes to the `device`, if there is one and the tail has so many rows.
struct TailPlacement {
  Device* device = nullptr;
  size_t least_rows = 0;
};

class Factorisation {
 public:
  explicit Factorisation(bool is_on_main_thread) : tail_(is_on_main_thread) {}

  bool is_on_main_thread() const { return tail_.may_use_threads(); }

  // A factor whose tail is on a device takes no `shift`, and doesn't offer invert().
  void place_tail(TailPlacement placement) { placement_ = placement; }

  // Of `matrix` plus `shift` times the identity. False unless that is positive definite.
  bool factor(const Symmetric& matrix, double shift);

  // These two need factor() to have succeeded. The second is for a sparse matrix, and gives the
  // inverse on its pattern.
  double log_determinant() const;
  void select_inverse(Vector& selected);

  // Factors any matrix, and computes its inverse on the factor's pattern. A pivot below `least`
  // times its diagonal element makes an open direction.
  void invert(const Symmetric& matrix, double least = Cholesky::least_pivot);

  size_t open_count() const { return open_.size() + tail_.size() - tail_.rank(); }

  // Solves with the matrix, but with its curvature in open directions made positive.
  void solve(Vector& x) const;

  // The rest need invert().
  const Vector& inverse_diagonal() const { return variances_; }

  // The sum of the variance inflation factors.
  double inflation() const { return inflation_; }

  // An element that the pattern of a sparse matrix has.
  double inverse_at(size_t i, size_t j) const;

  Vector times_inverse(Vector x) const;

  // One of the vectors that span the open directions.
  Vector open_axis(size_t k) const;

  // All of those. Where a sparse matrix has many, it gives a few sums of them all instead, whose
  // weights are as good as random.
  std::vector<Vector> open_axes() const;

  // A direction in which the curvature is clearly negative. Empty if there is none.
  Vector negative_direction() const;
  bool has_negative_direction() const {
    return steepest_.curvature < 0 || !tail_.negative_mix().empty();
  }

  // The whole factor of a dense matrix.
  const Cholesky& dense() const { return tail_; }

 private:
  const Elimination& plan() const {
    return pattern_->elimination(placement_.device != nullptr ? TailCost::cheap
                                                              : TailCost::ordinary);
  }
  double& pivot(size_t j) { return numbers_[plan().below.items.size() + j]; }
  double pivot(size_t j) const { return numbers_[plan().below.items.size() + j]; }
  double inverse_pivot(size_t j) const { return is_open_[j] != 0 ? 0 : 1 / pivot(j); }

  void factor_pivoted(const Symmetric& matrix, double least);
  void eliminate_head(const Symmetric& matrix, double shift, double least);
  Vector form_tail(const Symmetric& matrix, double shift, Vector square) const;
  void subtract_earlier(size_t j, double* row, size_t first_place) const;
  void finish_column(size_t j, double least, Vector& dense);
  void subtract_wide(double* square) const;
  template <class F>
  void each_wide_panel(bool is_scaled, const F& f) const;
  void invert_factor(const Symmetric& matrix);
  void invert_wide();
  void invert_head();
  void invert_column(size_t j);

  // factorisation_solve.cpp. Only the main thread `may_share` the work.
  Vector forward(const Vector& x, bool may_share = false) const;
  Vector backward(Vector placed, bool may_share = false) const;
  Vector open_mix(const Vector& weights) const;

  std::shared_ptr<const Pattern> pattern_;
  Cholesky tail_;
  TailPlacement placement_;
  std::shared_ptr<DeviceTail> device_tail_;  // in place of `tail_`, or null
  Vector numbers_;                           // the head's L and D, by their slots
  Vector inverse_;                           // in the same slots
  Vector tail_inverse_;
  Vector variances_;
  double inflation_ = 0;
  Vector diagonal_;  // of the matrix, by place

  // An open column of the head has zeros below its pivot, which is made positive.
  std::vector<char> is_open_;
  std::vector<size_t> open_;

  // An open column's curvature is least when so much of a `partner` is added to its axis.
  struct Descent {
    double curvature = 0;
    size_t column = 0;
    size_t partner = 0;
    double amount = 0;
  };
  std::vector<Descent> descents_;
  Descent steepest_;
};

}  // namespace rcudaenv::inference
