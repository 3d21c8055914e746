// Work on a data set's columns that would be slow in R: counting labels, and building a model
// matrix.
#include <algorithm>

#include "bindings/array_object.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;

// The `sizes` that tabulate() gives, and whether the codes are `sorted`. NULL unless each is from 1
// to their number. This takes one pass, where R would make five.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_count_codes(const Rcpp::IntegerVector& codes) {
  return guarded([&]() -> Rcpp::RObject {
    const int* const end = codes.end();
    std::vector<int> sizes;
    bool is_sorted = true;
    for (const int* run = codes.begin(); run != end;) {
      const int code = *run;
      if (code < 1 || code > codes.size()) return R_NilValue;
      const int* next = std::find_if(run, end, [=](int other) { return other != code; });
      const auto count = static_cast<std::size_t>(code);
      is_sorted = is_sorted && count > sizes.size();
      if (count > sizes.size()) sizes.resize(count);
      sizes[count - 1] += static_cast<int>(next - run);
      run = next;
    }
    return Rcpp::List::create(Rcpp::Named("sizes") = sizes, Rcpp::Named("sorted") = is_sorted);
  });
}

// A matrix of these vectors of doubles, after a column of ones if `assign` has one more element.
// All threads copy. It gets its attributes here, since R would copy it to set them.
// [[Rcpp::export(rng = false)]]
Rcpp::RObject cpp_model_matrix(Rcpp::List columns, int rows, SEXP dimnames, SEXP assign) {
  return guarded([&] {
    const int width = Rf_length(assign);
    Rcpp::RObject out = allocate_vector(REALSXP, i64{rows} * width);
    auto* to = static_cast<double*>(numbers_of(out));
    if (width > columns.size()) to = std::fill_n(to, rows, 1.0);
    for (SEXP column : columns) {
      borrow(column).download(to, rows);
      to += rows;
    }
    out.attr("dim") = Rcpp::IntegerVector::create(rows, width);
    out.attr("dimnames") = dimnames;
    out.attr("assign") = assign;
    return out;
  });
}
