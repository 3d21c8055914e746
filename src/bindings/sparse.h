// R's sparse matrices, which R/search-sparse.R describes, as those of src/inference.
#pragma once

#include "bindings/bindings.h"
#include "inference/symmetric.h"

namespace rcudaenv::bindings {

template <class T>
Rcpp::RObject as_integers(const std::vector<T>& numbers) {
  Rcpp::RObject out = allocate_vector(INTSXP, static_cast<i64>(numbers.size()));
  std::transform(numbers.begin(), numbers.end(), INTEGER(out),
                 [](T x) { return static_cast<int>(x); });
  return out;
}

// Reads matrices that are sparse or dense. It checks a pattern only when R gives another.
class SymmetricReader {
 public:
  inference::Symmetric read(SEXP x, std::size_t size);

 private:
  Rcpp::RObject starts_;
  Rcpp::RObject items_;
  std::shared_ptr<const inference::Pattern> pattern_;
};

Rcpp::RObject describe_symmetric(const inference::Symmetric& x);

}  // namespace rcudaenv::bindings
