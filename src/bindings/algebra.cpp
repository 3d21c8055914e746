// Summaries and linear algebra of arrays. R has checked that shapes, types and devices agree.
#include <optional>

#include "arrays/summaries.h"
#include "bindings/array_object.h"
#include "linalg/linalg.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

namespace {

Skip skipping(bool removes_missing) { return removes_missing ? Skip::missing : Skip::none; }

struct PlainMatrix {
  Array* array;
  int rows;
  int columns;
};

// A cuda_array with two dimensions and no dimnames.
std::optional<PlainMatrix> as_plain(SEXP x, bool transposes) {
  if (!is_array_object(x)) return std::nullopt;
  const Outline outline(x);
  if (Rf_length(outline.dim) != 2 || outline.dimnames != R_NilValue) return std::nullopt;
  const int* dim = INTEGER(outline.dim);
  return PlainMatrix{&array_at(x), dim[transposes ? 1 : 0], dim[transposes ? 0 : 1]};
}

bool are_alike(const Array& x, const Array& y) {
  return &x.device() == &y.device() && x.type() == y.type();
}

}  // namespace

// [[Rcpp::export(rng = false)]]
double cpp_array_sum(SEXP x, bool removes_missing, bool takes_mean) {
  return guarded([&] {
    const auto total = summarise<Total>(array_at(x), skipping(removes_missing));
    return takes_mean ? total.mean(array_at(x).length()) : total.value();
  });
}

// [[Rcpp::export(rng = false)]]
double cpp_array_product(SEXP x, bool removes_missing) {
  return guarded(
      [&] { return summarise<WideProduct>(array_at(x), skipping(removes_missing)).value(); });
}

// The least and the most, or Inf and -Inf, and then 0, NaN or NA for what is missing.
// [[Rcpp::export(rng = false)]]
std::vector<double> cpp_array_extent(SEXP x, bool is_of_finite) {
  return guarded([&] {
    const auto extent =
        summarise<Extent>(array_at(x), is_of_finite ? Skip::non_finite : Skip::none);
    return std::vector{extent.least, extent.most, extent.missing};
  });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_sum_lines(SEXP x, double length, bool are_rows, bool removes_missing,
                         bool takes_means, SEXP to) {
  guarded([&] {
    label_call(takes_means ? "means" : "sums");
    Array& out = array_at(to);
    sum_lines(array_at(x), {out.length(), static_cast<i64>(length), are_rows},
              skipping(removes_missing), takes_means, out);
  });
}

// `cumulation` counts from 0.
// [[Rcpp::export(rng = false)]]
void cpp_array_cumulate(SEXP x, int cumulation, SEXP to) {
  guarded([&] {
    label_call("cumulate");
    cumulate(array_at(x), static_cast<Cumulation>(cumulation), array_at(to));
  });
}

// [[Rcpp::export(rng = false)]]
double cpp_array_count_selected(SEXP mask) {
  return guarded(
      [&] { return static_cast<double>(summarise<Count>(array_at(mask), Skip::none).selected); });
}

// [[Rcpp::export(rng = false)]]
void cpp_array_find_selected(SEXP mask, SEXP to) {
  guarded([&] { find_selected(array_at(mask), array_at(to)); });
}

// The product, in `out` unless that is NULL. Returns NULL instead if R has to convert or refuse an
// operand first. `transposed` is 1 for `a`, 2 for `b`, or 0. `method` counts from 0.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_plain_product(SEXP a, SEXP b, int transposed, int method, SEXP out) {
  return guarded([&]() -> Rcpp::RObject {
    const auto x = as_plain(a, transposed == 1);
    const auto y = as_plain(b, transposed == 2);
    const auto chosen = static_cast<ProductMethod>(method);
    if (!x || !y || x->columns != y->rows || !are_alike(*x->array, *y->array) ||
        !can_multiply(*x->array, chosen)) {
      return R_NilValue;
    }

    const ProductShape shape{x->rows, x->columns, y->columns, transposed == 1, transposed == 2};
    check_product(shape, chosen);
    label_call("product");
    if (out == R_NilValue) {
      // The device starts before the R object is made.
      auto product =
          std::make_unique<Array>(x->array->device(), x->array->type(), i64{x->rows} * y->columns);
      multiply(*x->array, *y->array, shape, chosen, *product);
      const std::vector dim{x->rows, y->columns};
      return make_array_object(std::move(product), Rcpp::List::create(Rcpp::Named("dim") = dim));
    }

    const auto z = as_plain(out, false);
    if (!z || z->rows != x->rows || z->columns != y->columns || !are_alike(*z->array, *x->array) ||
        z->array == x->array || z->array == y->array) {
      return R_NilValue;
    }
    multiply(*x->array, *y->array, shape, chosen, *z->array);
    return out;
  });
}

// [[Rcpp::export(rng = false)]]
int cpp_factor_lu(SEXP a, int side, SEXP pivots) {
  return guarded([&] { return factor_lu(array_at(a), side, array_at(pivots)); });
}

// [[Rcpp::export(rng = false)]]
int cpp_factor_cholesky(SEXP a, int side) {
  return guarded([&] { return factor_cholesky(array_at(a), side); });
}

// [[Rcpp::export(rng = false)]]
void cpp_solve_lu(SEXP lu, int side, SEXP pivots, bool transposes, SEXP b) {
  guarded([&] { solve_lu(array_at(lu), side, array_at(pivots), transposes, array_at(b)); });
}

// [[Rcpp::export(rng = false)]]
void cpp_solve_triangular(SEXP triangle, int stored_rows, int side, bool is_upper, bool transposes,
                          SEXP b) {
  guarded([&] {
    solve_triangular(array_at(triangle), {stored_rows, side, is_upper, transposes}, array_at(b));
  });
}
