#include "inference/cholesky.h"

#include <algorithm>
#include <cmath>

#include "inference/product.h"
#include "inference/share_out.h"
#include "inference/substitution.h"
#include "runtime/cpu/device.h"
#include "runtime/device/built_in.h"

namespace rcudaenv::inference {
namespace {

constexpr size_t strip = Substitute::most_rows;

i64 as_signed(size_t x) { return static_cast<i64>(x); }

// Takes a b' from c. Both factors have `depth` columns, and rows that are `down` apart.
AddProduct minus_rows_by_rows(const double* a, const double* b, size_t down, size_t depth,
                              double* c, size_t c_down, size_t rows, size_t columns) {
  return {{},
          -1,
          {a, as_signed(down), 1},
          {b, 1, as_signed(down)},
          c,
          as_signed(c_down),
          as_signed(rows),
          as_signed(columns),
          as_signed(depth),
          true};
}

}  // namespace

// It works in squares that stay in the cache.
void mirror(double* matrix, size_t n, bool is_from_lower) {
  constexpr size_t side = 16;
  const size_t down = is_from_lower ? n : 1;
  const size_t across = is_from_lower ? 1 : n;
  share_out((n + side - 1) / side, static_cast<double>(n * n), [=](size_t band) {
    const size_t end = std::min(band * side + side, n);
    for (size_t j = 0; j < end; ++j) {
      for (size_t i = std::max(band * side, j + 1); i < end; ++i)
        matrix[j * down + i * across] = matrix[i * down + j * across];
    }
  });
}

bool Cholesky::factor(Vector matrix, size_t n, double shift) {
  lower_ = std::move(matrix);
  n_ = rank_ = n;
  places_.clear();
  negative_mix_.clear();
  for (size_t i = 0; i < n; ++i) at(i, i) += shift;
  if (!is_large()) return factor_corner(0, n);
  for (size_t first = 0; first < n; first += strip) {
    const size_t end = std::min(first + strip, n);
    add_product(minus_rows_by_rows(&at(first, 0), &at(first, 0), n, first, &at(first, first), n,
                                   n - first, end - first));
    if (!factor_corner(first, end)) return false;
    if (end < n) substitute(first, end, &at(end, first), 1, n, n - end);
  }
  return true;
}

// The square on the diagonal, once the earlier columns have been taken from it.
bool Cholesky::factor_corner(size_t first, size_t end) {
  for (size_t i = first; i < end; ++i) {
    for (size_t j = first; j <= i; ++j) {
      double rest = at(i, j);
      for (size_t k = first; k < j; ++k) rest -= at(i, k) * at(j, k);
      if (j == i && !(rest > 0)) return false;
      at(i, j) = j == i ? std::sqrt(rest) : rest / at(j, j);
    }
  }
  return true;
}

// Solves with the strip's square on the diagonal, for the `columns` of a matrix with these strides.
void Cholesky::substitute(size_t first, size_t end, double* b, size_t down, size_t across,
                          size_t columns) const {
  const Substitute kernel{
      {}, &lower_[first * (n_ + 1)], as_signed(n_),     static_cast<int>(end - first),
      b,  as_signed(down),           as_signed(across), as_signed(columns)};
  launch(cpu_device(), kernel, {divide_up(kernel.columns, Substitute::block_columns), 1},
         Substitute::block_columns * strip * strip);
}

// Higham (2002), chapter 10. `matrix` holds what is left after the columns before `taken`, and
// `slots` says where each row is in it.
void Cholesky::factor_pivoted(Vector matrix, const Vector& units, double least) {
  const size_t n = n_ = units.size();
  lower_.assign(n * n, 0);
  std::vector<size_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::vector<size_t> slots = order;
  for (size_t i = 0; i < n; ++i) {
    for (size_t j = 0; j <= i; ++j) matrix[i * n + j] = matrix[i * n + j] / units[i] / units[j];
  }
  size_t taken = rank_ = 0;
  const auto left = [&](size_t i, size_t j) {
    return matrix[std::max(slots[i], slots[j]) * n + std::min(slots[i], slots[j])];
  };
  const auto remainder = [&](size_t i, size_t j) {
    return left(i, j) - std::inner_product(&at(i, taken), &at(i, 0) + rank_, &at(j, taken), 0.0);
  };
  Vector next;
  const auto take_strip = [&] {
    const size_t m = n - rank_;
    next.resize(n * n);
    share_out(m, static_cast<double>(m * m), [&](size_t i) {
      for (size_t j = 0; j <= i; ++j) next[i * n + j] = left(rank_ + i, rank_ + j);
    });
    const double* columns = &at(rank_, taken);
    add_product(minus_rows_by_rows(columns, columns, n, rank_ - taken, next.data(), n, m, m));
    matrix.swap(next);
    for (size_t i = 0; i < m; ++i) slots[rank_ + i] = i;
    taken = rank_;
  };

  Vector pivots(n);
  for (size_t i = 0; i < n; ++i) pivots[i] = left(i, i);
  for (; rank_ < n; ++rank_) {
    const size_t k = rank_;
    if (is_large() && k == taken + 2 * strip) take_strip();
    const auto best =
        static_cast<size_t>(std::max_element(&pivots[k], pivots.data() + n) - &pivots[0]);
    if (!(pivots[best] > least)) break;
    std::swap(order[k], order[best]);
    std::swap(slots[k], slots[best]);
    std::swap(pivots[k], pivots[best]);
    if (best != k) std::swap_ranges(&at(k, 0), &at(k, k), &at(best, 0));
    at(k, k) = std::sqrt(pivots[k]);
    for (size_t i = k + 1; i < n; ++i) {
      at(i, k) = remainder(i, k) / at(k, k);
      pivots[i] -= at(i, k) * at(i, k);
    }
  }

  if (is_large() && rank_ < n) take_strip();
  Vector rest;
  for (size_t i = rank_; i < n; ++i) {
    for (size_t j = rank_; j < n; ++j) rest.push_back(remainder(i, j));
    at(i, i) = std::sqrt(std::max(std::abs(pivots[i]), least));
  }
  find_negative_mix(rest);
  places_.resize(n);
  for (size_t i = 0; i < n; ++i) {
    places_[order[i]] = i;
    for (size_t j = 0; j <= i; ++j) at(i, j) *= units[order[i]];
  }
}

// The most negative of the single axes and their pairs.
void Cholesky::find_negative_mix(const Vector& rest) {
  negative_mix_.clear();
  const size_t m = n_ - rank_;
  double least = clearly_negative;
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

double Cholesky::log_determinant() const {
  double sum = 0;
  for (size_t i = 0; i < n_; ++i) sum += 2 * std::log(at(i, i));
  return sum;
}

void Cholesky::solve(Vector& x) const {
  Vector unordered;
  if (!places_.empty()) unordered = x;
  for (size_t i = 0; i < places_.size(); ++i) x[places_[i]] = unordered[i];
  double* y = x.data();
  for (size_t i = 0; i < n_; ++i) {
    const double* row = &lower_[i * n_];
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < i; ++k) sum += row[k] * y[k];
    y[i] = (y[i] - sum) / row[i];
  }
  for (size_t i = n_; i-- > 0;) {
    const double* row = &lower_[i * n_];
    const double own = y[i] /= row[i];
#pragma omp simd
    for (size_t k = 0; k < i; ++k) y[k] -= row[k] * own;
  }
  for (size_t i = 0; i < places_.size(); ++i) unordered[i] = x[places_[i]];
  if (!places_.empty()) x = unordered;
}

void Cholesky::invert() {
  inverse_.assign(n_ * n_, 0);
  for (size_t i = 0; i < n_; ++i) inverse_[i * n_ + i] = 1;
  if (!is_large()) return invert_small();
  const i64 n = as_signed(n_);
  for (size_t first = 0; first < n_; first += strip) {
    const size_t end = std::min(first + strip, n_);
    add_product({{},
                 -1,
                 {&at(first, 0), n, 1},
                 {inverse_.data(), n, 1},
                 &inverse_[first * n_],
                 n,
                 as_signed(end - first),
                 as_signed(first),
                 as_signed(first),
                 false,
                 false,
                 true});
    substitute(first, end, &inverse_[first * n_], n_, 1, end);
  }
}

void Cholesky::invert_small() {
  for (size_t i = 0; i < n_; ++i) {
    double* row = &inverse_[i * n_];
    for (size_t k = 0; k < i; ++k) {
      const double factor = at(i, k);
      for (size_t j = 0; j <= k; ++j) row[j] -= factor * inverse_[k * n_ + j];
    }
    const double reciprocal = 1 / at(i, i);
    for (size_t j = 0; j <= i; ++j) row[j] *= reciprocal;
  }
}

void Cholesky::inverse_diagonal(Vector& sums) const {
  sums.assign(n_, 0);
  for (size_t k = 0; k < rank_; ++k) {
    for (size_t i = 0; i < n_; ++i) sums[i] += axis(k, i) * axis(k, i);
  }
}

Vector Cholesky::times_inverse(const Vector& x) const {
  Vector sums(n_);
  for (size_t k = 0; k < rank_; ++k) {
    double part = 0;
    for (size_t i = 0; i < n_; ++i) part += axis(k, i) * x[i];
    for (size_t i = 0; i < n_; ++i) sums[i] += axis(k, i) * part;
  }
  return sums;
}

Vector Cholesky::inverse(Vector room) const {
  Vector lower = std::move(room);
  lower.assign(n_ * n_, 0);
  if (is_large()) {
    const i64 n = as_signed(n_);
    const double* axes = inverse_.data();
    add_product({{},
                 1,
                 {axes, 1, n},
                 {axes, n, 1},
                 lower.data(),
                 n,
                 n,
                 n,
                 as_signed(rank_),
                 true,
                 true,
                 true});
  } else {
    for (size_t k = 0; k < rank_; ++k) {
      const double* row = &inverse_[k * n_];
      for (size_t i = 0; i <= k; ++i) {
        for (size_t j = 0; j <= i; ++j) lower[i * n_ + j] += row[i] * row[j];
      }
    }
  }
  if (places_.empty() && is_large()) {
    mirror(lower.data(), n_, true);
    return lower;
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
