// R's rules for the operands of arithmetic, which are cuda_arrays or R's vectors of numbers.
#include <algorithm>

#include "bindings/array_object.h"

using namespace rcudaenv;
using namespace rcudaenv::bindings;
using Rcpp::Named;

namespace {

using Outlines = std::vector<Outline>;

Outlines outlines_of(SEXP operands) {
  Outlines all;
  for (R_xlen_t i = 0; i < Rf_xlength(operands); ++i) all.emplace_back(VECTOR_ELT(operands, i));
  return all;
}

std::string text_of(SEXP x) { return CHAR(Rf_asChar(x)); }
std::string format_dim(SEXP dim) { return text_of(call_package("format_dim", dim)); }

SEXP common_device(SEXP operands) {
  SEXP found = R_NilValue;
  for (R_xlen_t i = 0; i < Rf_xlength(operands); ++i) {
    if (!is_array_object(VECTOR_ELT(operands, i))) continue;
    SEXP device = Outline(VECTOR_ELT(operands, i)).device;
    if (found != R_NilValue && Rf_asChar(found) != Rf_asChar(device)) {
      throw Error(ErrorKind::argument,
                  "The arrays are on different devices: \"" + text_of(found) + "\" and \"" +
                      text_of(device) + "\".",
                  "Move one with `cuda_array(x, device = )`.");
    }
    found = device;
  }
  return found;
}

// Floats stay floats, unless they meet doubles. One number from R isn't enough.
bool is_float32(const Outlines& operands) {
  const auto is_float = [](const Outline& x) { return x.type == ElementType::float32; };
  const auto has_doubles = [](const Outline& x) {
    return x.type == ElementType::float64 && (x.device != R_NilValue || x.length > 1);
  };
  return std::any_of(operands.begin(), operands.end(), is_float) &&
         std::none_of(operands.begin(), operands.end(), has_doubles);
}

i64 recycled_length(const Outlines& operands) {
  i64 length = 0;
  for (const Outline& x : operands) {
    if (x.length == 0) return 0;
    length = std::max(length, x.length);
  }
  return length;
}

bool are_same_dim(SEXP x, SEXP y) {
  return std::equal(INTEGER(x), INTEGER(x) + Rf_xlength(x), INTEGER(y), INTEGER(y) + Rf_xlength(y));
}

// The first operand with dimensions, if the result has them.
const Outline* leading_array(const Outlines& operands, i64 length) {
  const Outline* first = nullptr;
  for (const Outline& x : operands) {
    if (x.dim == R_NilValue) continue;
    if (first == nullptr) first = &x;
    if (are_same_dim(first->dim, x.dim)) continue;
    throw Error(ErrorKind::argument, "These are non-conformable arrays: " + format_dim(first->dim) +
                                         " and " + format_dim(x.dim) + ".");
  }
  if (first == nullptr || first->length == length) return first;
  if (length == 0 || first->length == 1) return nullptr;
  throw Error(ErrorKind::argument,
              "The dims " + format_dim(first->dim) + " do not match the length of an operand, " +
                  format_dim(Rcpp::RObject(Rf_ScalarReal(static_cast<double>(length)))) + ".");
}

Rcpp::List recycled_shape(const Outlines& operands, i64 length) {
  const Outline* array = leading_array(operands, length);
  for (const Outline& x : operands) {
    if (array != nullptr && x.dimnames != R_NilValue)
      return Rcpp::List::create(Named("dim") = array->dim, Named("dimnames") = x.dimnames);
    if (array == nullptr && x.names != R_NilValue && x.length == length)
      return Rcpp::List::create(Named("names") = x.names);
  }
  return array != nullptr ? Rcpp::List::create(Named("dim") = array->dim) : Rcpp::List();
}

}  // namespace

// The device of the operands that are arrays, or NULL if none is. The others may be anything.
// [[Rcpp::export(rng = false)]]
SEXP cpp_common_device(SEXP operands) {
  return guarded([&] { return common_device(operands); });
}

// Whether `x` is a rising range like `3:1e9`, which R keeps as its ends. Testing each element would
// take a hundred times as long as a GPU takes to copy it.
// [[Rcpp::export(rng = false)]]
bool cpp_is_range(SEXP x) {
  const R_xlen_t last = Rf_xlength(x) - 1;
  if (ALTREP(x) == 0 || last < 0 || DATAPTR_OR_NULL(x) != nullptr) return false;
  if (TYPEOF(x) == INTSXP) {
    return INTEGER_IS_SORTED(x) == SORTED_INCR && INTEGER_NO_NA(x) != 0 &&
           i64{INTEGER_ELT(x, last)} - INTEGER_ELT(x, 0) == last;
  }
  return TYPEOF(x) == REALSXP && REAL_IS_SORTED(x) == SORTED_INCR && REAL_NO_NA(x) != 0 &&
         REAL_ELT(x, last) - REAL_ELT(x, 0) == static_cast<double>(last);
}

// The type of a result that isn't whole.
// [[Rcpp::export(rng = false)]]
std::string cpp_real_type(SEXP operands) {
  return guarded([&] { return is_float32(outlines_of(operands)) ? "float" : "double"; });
}

// The result's `device`, `real_type`, `length` and `shape`, and a `key` that is the same wherever
// the device and types are.
// [[Rcpp::export(rng = false)]]
Rcpp::List cpp_combine(SEXP operands) {
  return guarded([&] {
    const Outlines all = outlines_of(operands);
    SEXP device = common_device(operands);
    const i64 length = recycled_length(all);
    const Rcpp::List shape = recycled_shape(all, length);
    const auto is_cut = [&](const Outline& x) { return length > 0 && length % x.length != 0; };
    if (std::any_of(all.begin(), all.end(), is_cut)) {
      call_package("warn_recycling",
                   "longer object length is not a multiple of shorter object length");
    }

    const std::string real_type = is_float32(all) ? "float" : "double";
    std::string key = real_type + (device != R_NilValue ? text_of(device) : "");
    for (const Outline& x : all) key += name_of(x.type);
    return Rcpp::List::create(Named("device") = device, Named("real_type") = real_type,
                              Named("length") = static_cast<double>(length), Named("shape") = shape,
                              Named("key") = key);
  });
}
