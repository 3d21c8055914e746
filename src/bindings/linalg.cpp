// Products, factors and solutions. R has checked that shapes, types and devices agree.
#include "linalg/linalg.h"

#include <optional>

#include "bindings/array_object.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

namespace {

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
      Array product(x->array->device(), x->array->type(), i64{x->rows} * y->columns);
      multiply(*x->array, *y->array, shape, chosen, product);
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
    solve_triangular(array_at(triangle), stored_rows, side, is_upper, transposes, array_at(b));
  });
}
