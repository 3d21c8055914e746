// Builds a model matrix of plain numeric columns, with all threads copying.
#include <algorithm>

#include "bindings/array_object.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

// A matrix of these vectors of doubles, after a column of ones if `assign` has one more element.
// It gets its attributes here, since R would copy it to set them.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_matrix(Rcpp::List columns, int rows, SEXP dimnames, SEXP assign) {
  return guarded([&] {
    const int width = Rf_length(assign);
    Rcpp::RObject out = allocate_vector(REALSXP, i64{rows} * width);
    auto* to = static_cast<double*>(numbers_of(out));
    if (width > columns.size()) to = std::fill_n(to, rows, 1.0);
    for (SEXP column : columns) {
      borrow(column)->download(to, rows);
      to += rows;
    }
    out.attr("dim") = Rcpp::IntegerVector::create(rows, width);
    out.attr("dimnames") = dimnames;
    out.attr("assign") = assign;
    return out;
  });
}
