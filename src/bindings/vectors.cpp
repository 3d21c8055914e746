// Allocates R's vectors, and presents them to the runtime.
#include <cstddef>
#include <cstring>

#include "bindings/bindings.h"

namespace rcudaenv::bindings {
namespace {

void read_region(SEXP x, i64 first, i64 count, void* to) {
  if (TYPEOF(x) == REALSXP) {
    REAL_GET_REGION(x, first, count, static_cast<double*>(to));
  } else if (TYPEOF(x) == INTSXP) {
    INTEGER_GET_REGION(x, first, count, static_cast<int*>(to));
  } else {
    LOGICAL_GET_REGION(x, first, count, static_cast<int*>(to));
  }
}

}  // namespace

Rcpp::RObject allocate_vector(SEXPTYPE type, i64 length) {
  check_host_memory(static_cast<double>(length) * (type == INTSXP || type == LGLSXP ? 4 : 8));
  return Rcpp::unwindProtect([=] { return Rf_allocVector(type, length); });
}

void* numbers_of(SEXP x) { return TYPEOF(x) == REALSXP ? static_cast<void*>(REAL(x)) : INTEGER(x); }

SEXP field(SEXP list, const char* name) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (R_xlen_t i = 0; i < Rf_xlength(names); ++i) {
    if (std::strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(list, i);
  }
  return R_NilValue;
}

ElementType element_type(SEXP x) {
  switch (TYPEOF(x)) {
    case REALSXP:
      return ElementType::float64;
    case INTSXP:
      return ElementType::int32;
    case LGLSXP:
      return ElementType::logical;
    default:
      throw Error(ErrorKind::argument, "Only numbers and logicals can go to a device.");
  }
}

HostVector host_vector(SEXP x) {
  const ElementType type = element_type(x);
  if (const auto* data = static_cast<const std::byte*>(DATAPTR_OR_NULL(x))) {
    return {type, Rf_xlength(x), [=](i64 first, i64) { return data + bytes_of(type, first); }};
  }

  // An ALTREP vector such as `1:n`, which asking for its address would expand in full.
  return {type, Rf_xlength(x),
          [=, window = std::vector<std::byte>()](i64 first, i64 count) mutable {
            window.resize(bytes_of(type, count));
            unwinding([&] { read_region(x, first, count, window.data()); });
            return window.data();
          }};
}

}  // namespace rcudaenv::bindings
