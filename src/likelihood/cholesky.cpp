#include "likelihood/cholesky.h"

#include <cmath>

namespace rcudaenv {

using std::size_t;

bool Cholesky::factor(const std::vector<double>& matrix, size_t n, double shift) {
  lower_ = matrix;
  n_ = n;
  for (finished_ = 0; finished_ < n; ++finished_) {
    const size_t i = finished_;
    at(i, i) += shift;
    for (size_t j = 0; j <= i; ++j) {
      double rest = at(i, j);
      for (size_t k = 0; k < j; ++k) rest -= at(i, k) * at(j, k);
      if (j == i && !(rest > 0)) return false;
      at(i, j) = j == i ? std::sqrt(rest) : rest / at(j, j);
    }
  }
  return true;
}

void Cholesky::solve_transposed(std::vector<double>& x) const {
  for (size_t i = finished_; i-- > 0;) {
    x[i] /= at(i, i);
    for (size_t k = 0; k < i; ++k) x[k] -= at(i, k) * x[i];
  }
}

std::vector<double> Cholesky::solve(std::vector<double> x) const {
  for (size_t i = 0; i < n_; ++i) {
    for (size_t k = 0; k < i; ++k) x[i] -= at(i, k) * x[k];
    x[i] /= at(i, i);
  }
  solve_transposed(x);
  return x;
}

// The squared lengths of the columns of the factor's inverse.
std::vector<double> Cholesky::diagonal_of_inverse() const {
  std::vector<double> diagonal(n_);
  std::vector<double> column(n_);
  for (size_t j = 0; j < n_; ++j) {
    for (size_t i = j; i < n_; ++i) {
      double rest = i == j ? 1 : 0;
      for (size_t k = j; k < i; ++k) rest -= at(i, k) * column[k];
      column[i] = rest / at(i, i);
      diagonal[j] += column[i] * column[i];
    }
  }
  return diagonal;
}

// As in Gill, Murray and Wright (1981): z'Az is the pivot that failed.
std::vector<double> Cholesky::direction_of_failure() const {
  std::vector<double> z(n_);
  for (size_t k = 0; k < finished_; ++k) z[k] = -at(finished_, k);
  solve_transposed(z);
  z[finished_] = 1;
  return z;
}

}  // namespace rcudaenv
