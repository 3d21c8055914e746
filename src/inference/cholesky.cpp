#include "inference/cholesky.h"

#include <algorithm>
#include <cmath>

#include "runtime/cpu/algebra.h"
#include "support/host.h"

namespace rcudaenv::inference {
namespace {

// Large matrices are worked on in strips of this width, which skips most of a triangle's zeros.
constexpr size_t strip = 64;

Matrix as_matrix(Vector& elements, size_t rows, size_t columns) {
  return {elements.data(), ElementType::float64, static_cast<int>(rows), static_cast<int>(columns)};
}

}  // namespace

// To LAPACK, a lower triangle stored by rows is an upper one.
bool Cholesky::factor(const Vector& matrix, size_t n, double shift) {
  lower_ = matrix;
  n_ = rank_ = n;
  places_.clear();
  negative_mix_.clear();
  for (size_t i = 0; i < n; ++i) {
    at(i, i) += shift;
    std::fill_n(&at(i, i) + 1, n - i - 1, 0);
  }
  if (uses_lapack()) return cpu::algebra().factor_cholesky(as_matrix(lower_, n, n)) == 0;
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      double rest = at(i, j);
      for (size_t k = 0; k < j; ++k) rest -= at(i, k) * at(j, k);
      if (j == i && !(rest > 0)) return false;
      at(i, j) = j == i ? std::sqrt(rest) : rest / at(j, j);
    }
  }
  return true;
}

// Higham (2002), chapter 10, on the matrix scaled to a unit diagonal.
void Cholesky::factor_pivoted(const Vector& matrix, size_t n) {
  n_ = n;
  lower_.assign(n * n, 0);
  std::vector<size_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  Vector units(n);
  for (size_t i = 0; i < n; ++i) units[i] = std::sqrt(std::abs(matrix[i * n + i]));
  std::replace_if(
      units.begin(), units.end(), [](double x) { return x < 1e-100; }, 1);
  const auto remainder = [&](size_t i, size_t j) {
    return matrix[order[i] * n + order[j]] / units[order[i]] / units[order[j]] -
           std::inner_product(&at(i, 0), &at(i, 0) + rank_, &at(j, 0), 0.0);
  };

  rank_ = 0;
  Vector pivots(n);
  for (size_t i = 0; i < n; ++i) pivots[i] = remainder(i, i);
  for (; rank_ < n; ++rank_) {
    const size_t k = rank_;
    if (uses_lapack() && k % strip == 0) host::check_interrupt();
    const auto best =
        static_cast<size_t>(std::max_element(&pivots[k], pivots.data() + n) - &pivots[0]);
    if (!(pivots[best] > least_pivot)) break;
    std::swap(order[k], order[best]);
    std::swap(pivots[k], pivots[best]);
    if (best != k) std::swap_ranges(&at(k, 0), &at(k, k), &at(best, 0));
    at(k, k) = std::sqrt(pivots[k]);
    for (size_t i = k + 1; i < n; ++i) {
      at(i, k) = remainder(i, k) / at(k, k);
      pivots[i] -= at(i, k) * at(i, k);
    }
  }

  Vector rest;
  for (size_t i = rank_; i < n; ++i) {
    if (uses_lapack() && i % strip == 0) host::check_interrupt();
    for (size_t j = rank_; j < n; ++j) rest.push_back(remainder(i, j));
    at(i, i) = std::sqrt(std::max(std::abs(pivots[i]), least_pivot));
  }
  find_negative_mix(rest);
  places_.resize(n);
  for (size_t i = 0; i < n; ++i) {
    places_[order[i]] = i;
    for (size_t j = 0; j <= i; ++j) at(i, j) *= units[order[i]];
  }
}

// The most negative of the single axes and their pairs. A curvature slighter than the limit here is
// what a curved ridge looks like from beside it.
void Cholesky::find_negative_mix(const Vector& rest) {
  negative_mix_.clear();
  const size_t m = n_ - rank_;
  double least = -1e-6;
  for (size_t i = 0; i < m; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      const double cross = i == j ? 0 : rest[i * m + j];
      const double curvature = (rest[i * m + i] + rest[j * m + j]) / 2 - std::abs(cross);
      if (!(curvature < least)) continue;
      least = curvature;
      negative_mix_.assign(m, 0);
      negative_mix_[i] = at(rank_ + i, rank_ + i);
      negative_mix_[j] = std::copysign(at(rank_ + j, rank_ + j), -cross);
    }
  }
}

void Cholesky::solve(Vector& x) const {
  Vector unordered;
  if (!places_.empty()) unordered = x;
  for (size_t i = 0; i < places_.size(); ++i) x[places_[i]] = unordered[i];
  for (size_t i = 0; i < n_; ++i) {
    for (size_t k = 0; k < i; ++k) x[i] -= at(i, k) * x[k];
    x[i] /= at(i, i);
  }
  for (size_t i = n_; i-- > 0;) {
    x[i] /= at(i, i);
    for (size_t k = 0; k < i; ++k) x[k] -= at(i, k) * x[i];
  }
  for (size_t i = 0; i < places_.size(); ++i) unordered[i] = x[places_[i]];
  if (!places_.empty()) x = unordered;
}

void Cholesky::invert() {
  inverse_.assign(n_ * n_, 0);
  if (uses_lapack()) return invert_by_strips();
  for (size_t i = 0; i < n_; ++i) {
    double* row = &inverse_[i * n_];
    const double reciprocal = 1 / at(i, i);
    for (size_t k = 0; k < i; ++k) {
      const double factor = at(i, k) * reciprocal;
      for (size_t j = 0; j <= k; ++j) row[j] -= factor * inverse_[k * n_ + j];
    }
    row[i] = reciprocal;
  }
}

void Cholesky::invert_by_strips() {
  for (size_t first = 0; first < n_; first += strip) {
    const size_t end = std::min(first + strip, n_);
    Vector axes(end * (end - first));
    for (size_t k = first; k < end; ++k) axes[(k - first) * end + k] = 1;
    cpu::algebra().solve_triangular({as_matrix(lower_, n_, n_), false}, true,
                                    as_matrix(axes, end, end - first));
    for (size_t k = first; k < end; ++k)
      std::copy_n(&axes[(k - first) * end], end, &inverse_[k * n_]);
  }
}

// Fills the lower triangle of the sum of the axes' outer products.
void Cholesky::multiply_by_strips(Vector& lower) const {
  for (size_t first = 0; first < rank_; first += strip) {
    const size_t end = std::min(first + strip, rank_);
    const size_t width = end - first;
    Vector left;
    Vector right;
    for (size_t k = first; k < rank_; ++k) {
      const double* axis = &inverse_[k * n_];
      left.insert(left.end(), axis, axis + end);
      right.insert(right.end(), axis + first, axis + end);
    }
    Vector rows(end * width);
    cpu::algebra().multiply({as_matrix(left, end, rank_ - first), false},
                            {as_matrix(right, width, rank_ - first), true},
                            as_matrix(rows, end, width));
    for (size_t i = first; i < end; ++i) std::copy_n(&rows[(i - first) * end], end, &lower[i * n_]);
  }
}

Vector Cholesky::inverse() const {
  Vector lower(n_ * n_);
  if (uses_lapack()) {
    multiply_by_strips(lower);
  } else {
    for (size_t k = 0; k < rank_; ++k) {
      const double* row = &inverse_[k * n_];
      for (size_t i = 0; i <= k; ++i) {
        for (size_t j = 0; j <= i; ++j) lower[i * n_ + j] += row[i] * row[j];
      }
    }
  }
  Vector whole(n_ * n_);
  for (size_t i = 0; i < n_; ++i) {
    for (size_t j = 0; j < n_; ++j)
      whole[i * n_ + j] =
          lower[std::max(place_of(i), place_of(j)) * n_ + std::min(place_of(i), place_of(j))];
  }
  return whole;
}

}  // namespace rcudaenv::inference
