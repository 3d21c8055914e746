#include "likelihood/routines.h"

#include <cmath>
#include <deque>
#include <map>

#include "inference/factorisation.h"
#include "runtime/cpu/algebra.h"
#include "support/containers.h"

namespace rcudaenv {
namespace {

using compiler::Numbers;
using compiler::Routine;
using inference::Vector;
using Arguments = std::vector<Numbers>;

int whole(Numbers x) { return static_cast<int>(*x.data); }
int side_of(Numbers square) { return static_cast<int>(std::lround(std::sqrt(square.length))); }

Matrix matrix_at(const double* data, int rows, int columns) {
  return {const_cast<double*>(data), ElementType::float64, rows, columns};
}

Matrix identity_at(double* data, int n) {
  std::fill_n(data, i64{n} * n, 0);
  for (i64 i = 0; i < n; ++i) data[i * (n + 1)] = 1;
  return matrix_at(data, n, n);
}

// (a, b, the rows of a, the rows of b, whether a is transposed, whether b is)
void multiply(const Arguments& x, double* out) {
  const auto factor = [&](std::size_t i) {
    const int rows = whole(x[i + 2]);
    return Factor{matrix_at(x[i].data, rows, x[i].length / rows), whole(x[i + 4]) != 0};
  };
  const int rows = x[0].length / factor(0).columns();
  cpu::algebra().multiply(factor(0), factor(1), matrix_at(out, rows, factor(1).columns()));
}

// The upper factor, or zeros unless the matrix is positive definite.
void find_root(const Arguments& x, double* out) {
  const int n = side_of(x[0]);
  std::copy_n(x[0].data, x[0].length, out);
  const bool fails = cpu::algebra().factor_cholesky(matrix_at(out, n, n)) != 0;
  for (i64 j = 0; j < n; ++j) std::fill(out + j * n + (fails ? 0 : j + 1), out + (j + 1) * n, 0);
}

// (the matrix, whether its upper triangle is meant)
void invert_triangle(const Arguments& x, double* out) {
  const int n = side_of(x[0]);
  cpu::algebra().solve_triangular({matrix_at(x[0].data, n, n), false}, whole(x[1]) != 0,
                                  identity_at(out, n));
}

struct LuFactors {
  explicit LuFactors(Numbers square)
      : n(side_of(square)),
        numbers(square.data, square.data + square.length),
        pivots(2 * static_cast<std::size_t>(n)),
        is_singular(cpu::algebra().factor_lu(matrix(), pivots.data()) != 0) {}

  Matrix matrix() const { return matrix_at(numbers.data(), n, n); }
  double diagonal(i64 i) const { return item(numbers, i * (n + 1)); }

  int n;
  Vector numbers;
  std::vector<int> pivots;  // LAPACK's, from 1
  bool is_singular;
};

// NaN if the matrix is singular.
void invert(const Arguments& x, double* out) {
  LuFactors lu(x[0]);
  if (lu.is_singular) return std::fill(out, out + x[0].length, NAN);
  cpu::algebra().solve_lu({lu.matrix(), false}, lu.pivots.data(), identity_at(out, lu.n));
}

// The logarithm of the determinant's absolute value, and its sign.
void find_determinant(const Arguments& x, double* out) {
  const LuFactors lu(x[0]);
  out[0] = 0;
  out[1] = 1;
  for (int i = 0; i < lu.n; ++i) {
    out[0] += std::log(std::abs(lu.diagonal(i)));
    if ((lu.diagonal(i) < 0) != (item(lu.pivots, i) != i + 1)) out[1] = -out[1];
  }
}

// (the values of a lower part, their rows, their columns), from 1. It gives the log-determinant,
// or the inverse on that pattern. They are NaN unless the matrix is positive definite.
Routine on_sparse(bool gives_inverse) {
  // Holding the last pattern keeps its order of elimination.
  return [=, last = inference::Symmetric()](const Arguments& x, double* out) mutable {
    inference::Sparse lower;
    for (int e = 0; e < x[0].length; ++e) {
      lower.add(static_cast<std::size_t>(x[2].data[e]) - 1, x[0].data[e]);
      if (x[1].data[e] == x[2].data[e]) lower.end_row();
    }
    last = inference::Symmetric::from_lower(std::move(lower));
    inference::Factorisation factor(true);
    if (!factor.factor(last, 0))
      return std::fill(out, out + (gives_inverse ? x[0].length : 1), NAN);
    if (!gives_inverse) return static_cast<void>(*out = factor.log_determinant());
    Vector inverse;
    factor.select_inverse(inverse);
    std::copy(inverse.begin(), inverse.end(), out);
  };
}

// A search for the random effects' mode factors the same few matrices again and again.
Routine remembering(const Routine& routine, int length) {
  constexpr std::size_t most = 3;
  using Call = std::pair<Vector, Vector>;  // the arguments, and the result
  return [=, calls = std::deque<Call>()](const Arguments& x, double* out) mutable {
    Vector all;
    for (const auto [data, count] : x) all.insert(all.end(), data, data + count);
    for (const auto& [arguments, result] : calls) {
      if (arguments == all) return static_cast<void>(std::copy_n(result.begin(), length, out));
    }
    routine(x, out);
    if (calls.size() == most) calls.pop_front();
    calls.emplace_back(std::move(all), Vector(out, out + length));
  };
}

}  // namespace

Routine make_routine(const std::string& name, int length) {
  if (name == "product") return multiply;
  const std::map<std::string, Routine> factorisations = {{"root", find_root},
                                                         {"triangle_inverse", invert_triangle},
                                                         {"inverse", invert},
                                                         {"determinant", find_determinant},
                                                         {"sparse_determinant", on_sparse(false)},
                                                         {"sparse_inverse", on_sparse(true)}};
  return remembering(factorisations.at(name), length);
}

}  // namespace rcudaenv
