// R's sparse matrices, which R/search-sparse.R describes, as those of src/inference.
#pragma once

#include "bindings/bindings.h"
#include "inference/symmetric.h"

namespace rcudaenv::bindings {

// `x` is sparse, or is a matrix of so many rows.
inference::Symmetric read_symmetric(SEXP x, std::size_t size);

Rcpp::RObject describe_symmetric(const inference::Symmetric& x);

}  // namespace rcudaenv::bindings
