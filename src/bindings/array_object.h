// Makes and reads cuda_array objects, and lets R's own vectors stand in for them. This is in C++
// because R code would take longer than a GPU takes over a small kernel.
#pragma once

#include <optional>

#include "bindings/bindings.h"
#include "compiler/frontend/source.h"

namespace rcudaenv::bindings {

ElementType type_named(const std::string& name);
const char* name_of(ElementType type);
SEXPTYPE r_type(ElementType type);

// The name of the type in which a compiled function's result is stored.
inline std::string type_of_result(compiler::Kind kind) {
  if (kind == compiler::Kind::real) return "double";
  return kind == compiler::Kind::integer ? "integer" : "logical";
}

bool is_array_object(SEXP x);

// Null if the data are gone, as after readRDS(). `x` is a cuda_array or its pointer.
Array* address_in(SEXP x);

// `shape` is a list of the attributes that an array keeps. `kept` lives as long as the array.
Rcpp::RObject make_array_object(Array array, SEXP shape, SEXP kept = R_NilValue);

// What can be known of a cuda_array, or of an R vector of numbers, without its data.
struct Outline {
  explicit Outline(SEXP x);

  ElementType type = ElementType::float64;
  i64 length;
  SEXP device = R_NilValue;  // the name of a cuda_array's device
  SEXP dim;
  SEXP dimnames;
  SEXP names;
};

// A cuda_array or an R vector, readable on a device while this lives.
class HeldOperand {
 public:
  HeldOperand(SEXP x, Device& device);

  Operand operand;

 private:
  std::optional<Array> copy_;
};

// Where to write a result: a cuda_array or, on the CPU, an R vector that nothing else has seen.
Destination destination_in(SEXP x);

// A CPU array over the memory of the R vector `x`. A capture gets a copy, for its graph to keep.
Array borrow(SEXP x);

// What must live as long as that array. An ALTREP wrapper lends the memory of the vector that it
// wraps, and drops that for a copy when anything asks it for a writable pointer.
Rcpp::RObject owners_of(SEXP x);

}  // namespace rcudaenv::bindings
