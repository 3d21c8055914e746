// A call of the BLAS or LAPACK can't be interrupted. So a long one is halved until its parts are
// short, by the recursive algorithms of Gustavson (1997) and Toledo (1997).
#include "runtime/cpu/algebra.h"

#include <algorithm>
#include <utility>

#include "runtime/platform/library.h"
#include "support/armadillo.h"
#include "support/host.h"

namespace rcudaenv::cpu {
namespace {

// Part of a matrix, or of its transpose.
struct View {
  double* data;
  int stride;  // between the stored columns
  int rows;
  int columns;
  bool is_transposed = false;

  View t() const { return {data, stride, columns, rows, !is_transposed}; }
  char form() const { return is_transposed ? 'T' : 'N'; }

  View top(int count) const { return {data, stride, count, columns, is_transposed}; }
  View below(int count) const {
    return {data + i64{count} * (is_transposed ? stride : 1), stride, rows - count, columns,
            is_transposed};
  }
  View left(int count) const { return t().top(count).t(); }
  View right_of(int count) const { return t().below(count).t(); }

  // Of a square.
  View first_corner(int count) const { return top(count).left(count); }
  View corner_after(int count) const { return below(count).right_of(count); }
};

View view(Matrix x, bool is_transposed = false) {
  const View stored{static_cast<double*>(x.data), x.rows, x.rows, x.columns};
  return is_transposed ? stored.t() : stored;
}

// c = alpha a b + beta c, in one call.
void call_product(double alpha, View a, View b, double beta, View c) {
  if (c.rows == 1 && !c.is_transposed) return call_product(alpha, b.t(), a.t(), beta, c.t());
  const char a_form = a.form();
  const char b_form = b.form();
  if (c.columns > 1) {
    return arma::blas::gemm(&a_form, &b_form, &c.rows, &c.columns, &a.columns, &alpha, a.data,
                            &a.stride, b.data, &b.stride, &beta, c.data, &c.stride);
  }
  const View stored = a.is_transposed ? a.t() : a;
  const int b_step = b.is_transposed ? b.stride : 1;
  const int c_step = c.is_transposed ? c.stride : 1;
  arma::blas::gemv(&a_form, &stored.rows, &stored.columns, &alpha, a.data, &a.stride, b.data,
                   &b_step, &beta, c.data, &c_step);
}

// R's reference BLAS does 1e9 to 3e9 multiply-adds a second, and an optimised one over 1e10 on one
// core. An optimised one is recognised by a function that only it exports.
bool is_blas_optimised() {
  const auto* product = reinterpret_cast<const void*>(&arma::arma_fortran(arma_dgemm));
  const platform::Library blas(platform::library_holding(product));
  const auto marks = {"openblas_get_config", "MKL_Get_Version", "bli_info_get_version_str",
                      "flexiblas_get_version", "ATL_buildinfo"};
  return blas && std::any_of(marks.begin(), marks.end(),
                             [&](const char* name) { return blas.symbol(name) != nullptr; });
}

// Whether to make one call for `fraction` of the work of an m x n x k product, because it takes
// under half a second. If so, it first checks for an interrupt. How the work is split decides the
// rounding, so the limit is one of two fixed sizes, and doesn't follow the clock.
bool is_one_call(int m, int n, int k, double fraction = 1) {
  constexpr double margin = 4;  // a thin product waits for memory
  constexpr double with_any_blas = 0x1p27;
  const double cost = fraction * (m + margin) * (n + margin) * (k + margin);
  if (cost > with_any_blas) {
    static const bool is_optimised = is_blas_optimised();
    if (!is_optimised || cost > 1e10) return false;
  }
  if (cost > with_any_blas / 64) host::check_interrupt();
  return true;
}

// Optimised kernels take whole tiles.
int half_of(int extent) { return extent < 256 ? extent / 2 : (extent + 64) / 128 * 64; }

// c = alpha a b + beta c.
void add_product(double alpha, View a, View b, double beta, View c) {
  if (is_one_call(c.rows, c.columns, a.columns)) return call_product(alpha, a, b, beta, c);
  const int longest = std::max({c.rows, c.columns, a.columns});
  const int half = half_of(longest);
  if (longest == c.columns) {
    add_product(alpha, a, b.left(half), beta, c.left(half));
    add_product(alpha, a, b.right_of(half), beta, c.right_of(half));
  } else if (longest == c.rows) {
    add_product(alpha, a.top(half), b, beta, c.top(half));
    add_product(alpha, a.below(half), b, beta, c.below(half));
  } else {
    add_product(alpha, a.left(half), b.top(half), beta, c);
    add_product(alpha, a.right_of(half), b.below(half), 1, c);
  }
}

// Subtracts a'a from the upper triangle of c.
void subtract_square(View a, View c) {
  if (is_one_call(c.rows, c.rows, a.rows, 0.5)) {
    const double alpha = -1;
    const double beta = 1;
    return arma::blas::syrk("U", "T", &c.rows, &a.rows, &alpha, a.data, &a.stride, &beta, c.data,
                            &c.stride);
  }
  const int half = half_of(std::max(a.rows, a.columns));
  if (a.rows > a.columns) {
    subtract_square(a.top(half), c);
    return subtract_square(a.below(half), c);
  }
  subtract_square(a.left(half), c.first_corner(half));
  add_product(-1, a.left(half).t(), a.right_of(half), 1, c.top(half).right_of(half));
  subtract_square(a.right_of(half), c.corner_after(half));
}

// Which triangle of a View, after any transposing. A unit diagonal is taken to be ones.
struct Triangle {
  bool is_upper;
  bool is_unit = false;
};

// Replaces b with the solution of a x = b.
void solve(View a, Triangle triangle, View b) {
  if (is_one_call(b.rows, b.rows, b.columns, 0.5)) {
    char side = triangle.is_upper != a.is_transposed ? 'U' : 'L';
    char form = a.form();
    char diagonal = triangle.is_unit ? 'U' : 'N';
    int info = 0;
    return arma::lapack::trtrs(&side, &form, &diagonal, &b.rows, &b.columns, a.data, &a.stride,
                               b.data, &b.stride, &info);
  }
  const int half = half_of(std::max(b.rows, b.columns));
  if (b.columns > b.rows) {
    solve(a, triangle, b.left(half));
    solve(a, triangle, b.right_of(half));
  } else if (triangle.is_upper) {
    solve(a.corner_after(half), triangle, b.below(half));
    add_product(-1, a.top(half).right_of(half), b.below(half), 1, b.top(half));
    solve(a.first_corner(half), triangle, b.top(half));
  } else {
    solve(a.first_corner(half), triangle, b.top(half));
    add_product(-1, a.below(half).left(half), b.top(half), 1, b.below(half));
    solve(a.corner_after(half), triangle, b.below(half));
  }
}

// This and factor_lu() return as Algebra's do.
int factor_cholesky(View a) {
  if (is_one_call(a.rows, a.rows, a.rows, 1.0 / 6)) {
    char side = 'U';
    int info = 0;
    arma::lapack::potrf(&side, &a.rows, a.data, &a.stride, &info);
    return info;
  }
  const int half = half_of(a.rows);
  if (const int failed = factor_cholesky(a.first_corner(half)); failed != 0) return failed;
  const View beside = a.top(half).right_of(half);
  solve(a.first_corner(half).t(), {false}, beside);
  subtract_square(beside, a.corner_after(half));
  const int failed = factor_cholesky(a.corner_after(half));
  return failed != 0 ? half + failed : 0;
}

// Swaps each of the first `count` rows with its pivot, which counts from 1. Or it undoes that.
void swap_rows(View a, const int* pivots, int count, bool undoes = false) {
  const int columns_per_check = 1 + (1 << 22) / count;
  for (int j = 0; j < a.columns; ++j) {
    if ((j + 1) % columns_per_check == 0) host::check_interrupt();
    double* column = a.right_of(j).data;
    for (int step = 0; step < count; ++step) {
      const int i = undoes ? count - 1 - step : step;
      std::swap(column[i], column[pivots[i] - 1]);
    }
  }
}

// `a` has at least as many rows as columns.
int factor_lu(View a, int* pivots) {
  const double fraction = 0.5 - a.columns / (6.0 * a.rows);
  if (a.columns == 1 || is_one_call(a.rows, a.columns, a.columns, fraction)) {
    int info = 0;
    arma::lapack::getrf(&a.rows, &a.columns, a.data, &a.stride, pivots, &info);
    return info;
  }
  const int half = half_of(a.columns);
  if (const int failed = factor_lu(a.left(half), pivots); failed != 0) return failed;
  const View beside = a.top(half).right_of(half);
  const View under = a.below(half).left(half);
  swap_rows(a.right_of(half), pivots, half);
  solve(a.first_corner(half), {false, true}, beside);
  add_product(-1, under, beside, 1, a.corner_after(half));
  if (const int failed = factor_lu(a.corner_after(half), pivots + half); failed != 0) {
    return half + failed;
  }
  swap_rows(under, pivots + half, a.columns - half);
  for (int i = half; i < a.columns; ++i) pivots[i] += half;
  return 0;
}

class CpuAlgebra final : public Algebra {
 public:
  void multiply(Factor a, Factor b, Matrix product) override {
    add_product(1, view(a.stored, a.is_transposed), view(b.stored, b.is_transposed), 0,
                view(product));
  }

  int factor_lu(Matrix a, void* pivots) override {
    return cpu::factor_lu(view(a), static_cast<int*>(pivots));
  }

  int factor_cholesky(Matrix upper) override { return cpu::factor_cholesky(view(upper)); }

  // The unit triangle is the lower one, and so the upper one of the transpose.
  void solve_lu(Factor lu, void* pivots, Matrix b) override {
    const View factors = view(lu.stored, lu.is_transposed);
    if (!lu.is_transposed) swap_rows(view(b), static_cast<int*>(pivots), b.rows);
    solve(factors, {false, !lu.is_transposed}, view(b));
    solve(factors, {true, lu.is_transposed}, view(b));
    if (lu.is_transposed) swap_rows(view(b), static_cast<int*>(pivots), b.rows, true);
  }

  void solve_triangular(Factor triangle, bool is_upper, Matrix b) override {
    solve(view(triangle.stored, triangle.is_transposed).first_corner(b.rows),
          {is_upper != triangle.is_transposed}, view(b));
  }
};

}  // namespace

Algebra& algebra() {
  static CpuAlgebra instance;
  return instance;
}

}  // namespace rcudaenv::cpu
