// Small symmetric systems, for a thread that solves thousands. A call of LAPACK would cost more,
// and R's own may not be made from other threads.
#pragma once

#include <vector>

namespace rcudaenv {

class Cholesky {
 public:
  // Of the n x n `matrix` plus `shift` times the identity. False unless that is positive definite.
  bool factor(const std::vector<double>& matrix, std::size_t n, double shift);

  // After factor() succeeds.
  std::vector<double> solve(std::vector<double> x) const;
  std::vector<double> diagonal_of_inverse() const;

  // After it fails: a z for which z'Az isn't positive.
  std::vector<double> direction_of_failure() const;

 private:
  double& at(std::size_t row, std::size_t column) { return lower_[row * n_ + column]; }
  double at(std::size_t row, std::size_t column) const { return lower_[row * n_ + column]; }
  void solve_transposed(std::vector<double>& x) const;

  std::vector<double> lower_;
  std::size_t n_ = 0;
  std::size_t finished_ = 0;  // rows
};

}  // namespace rcudaenv
