// Armadillo without Rcpp, for its interface to the BLAS and LAPACK that R was linked with.
#pragma once

#define ARMA_DONT_USE_WRAPPER
#define ARMA_DONT_USE_OPENMP
#define ARMA_USE_BLAS
#define ARMA_USE_LAPACK
#define ARMA_WARN_LEVEL 0

// A package must not refer to the standard streams.
#include <sstream>
#define ARMA_COUT_STREAM rcudaenv::unread_stream()
#define ARMA_CERR_STREAM rcudaenv::unread_stream()

namespace rcudaenv {

inline std::ostream& unread_stream() {
  static std::ostream stream(nullptr);
  return stream;
}

}  // namespace rcudaenv

#include <armadillo>
