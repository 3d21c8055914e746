// What the bindings of a Model share.
#pragma once

#include "bindings/source_reader.h"
#include "likelihood/model.h"

namespace rcudaenv::bindings {

inline Model& model_at(SEXP pointer) {
  if (R_ExternalPtrAddr(pointer) == nullptr) {
    throw Error(
        ErrorKind::array,
        "This <cuda_loglik> has no data: device memory isn't saved to a file or sent to another "
        "process.",
        "Call `cuda_loglik()` again in this process. Its kernels will load from the cache.");
  }
  return *static_cast<Model*>(R_ExternalPtrAddr(pointer));
}

// `arguments` are as cpp_model() takes them. Their columns are added to `data`.
compiler::Signature read_signature(SEXP reader, SEXP fn, SEXP arguments, Data& data);

// For calls that compile or run a model. `pointer` protects what abort_row() needs to know of the
// data.
template <class Body>
auto with_model(SEXP pointer, const Body& body) {
  return compiling([&] {
    try {
      return body();
    } catch (const RowFailure& failure) {
      call_package("abort_row", Rcpp::String(failure.site.message, CE_UTF8),
                   quoted(failure.site.origin), failure.detail,
                   static_cast<double>(failure.row + 1), static_cast<double>(failure.set + 1),
                   pointer != R_NilValue ? R_ExternalPtrProtected(pointer) : R_NilValue,
                   failure.is_mistake());
      throw;
    }
  });
}

// A list of the values of `n` parameter sets, and their derivatives up to `order`.
inline Rcpp::RObject allocate_results(i64 n, i64 parameters, int order) {
  Rcpp::RObject out = allocate_vector(VECSXP, order + 1);
  for (i64 k = 0, size = n; k <= order; ++k, size *= parameters)
    SET_VECTOR_ELT(out, k, allocate_vector(REALSXP, size));
  return out;
}

inline Model::Results results_in(SEXP list) {
  const int order = Rf_length(list) - 1;
  const auto part = [&](int k) { return k <= order ? REAL(VECTOR_ELT(list, k)) : nullptr; };
  return {order, part(0), part(1), part(2)};
}

inline const Array* array_or_null(SEXP x) { return x != R_NilValue ? &array_at(x) : nullptr; }

}  // namespace rcudaenv::bindings
