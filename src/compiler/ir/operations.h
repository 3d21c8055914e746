// The operations of the IR. Everything else that R code can call is built from these, mostly by the
// library in R/library-*.R.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rcudaenv::compiler {

class Term;
struct Node;

// The comments list operands in brackets. `owner` and `position` are members of the Node.
// clang-format off
enum class Op {
  // Structure
  constant,
  input,     // a parameter, or a hoisted value
  seed,      // the adjoint of the hoisted value `position`, which the rows have added up
  column,    // (index): an element of this row of the column `owner`. (index, row) in a group
  size,      // the number of rows in the group
  lookup,    // (index): an element of the table `owner`
  pick,      // (index, choices...): the choice at that index
  counter,   // the counter of the loop `owner`, from 0
  variable,  // a value that the loop `owner` carries, or an argument of the function `owner`
  last,      // (free values...): a variable of the loop `owner`, after its last step
  total,     // (free values...): a result of the loop `owner`, summed over its steps
  call,      // (arguments...): a result of the function `owner`
  routine,   // (arguments...): what the host's routine `owner` gives. It is a function's whole body
  pair_weight,  // (input, input): an element of the PairTable

  // Local arrays. `add` and `select` take them too.
  element,  // (array, index)
  replace,  // (array, index, value): the array with that element changed
  one_hot,  // (index, value): `owner` zeros, but for that element
  entry,    // (index, value): the same, but its other elements are never read

  // In thread programs only. The first operand of an effect is the mask of where it happens.
  argument,      // the kernel's parameter `owner`
  place,         // the member `owner` of the thread's Place, along the axis `position`
  shared_bytes,  // the dynamic shared memory that the launch gave
  uniform,       // (ticket, attempt): a random number, in an environment's phase
  load,          // (mask, index): reads the array `owner`
  store, atomic_add, atomic_min, atomic_max,  // (mask, index, value): write to the array `owner`
  barrier,       // (mask): fails at the site `owner` unless all of the block's threads come
  check,         // (mask, detail, detail): fails at the site `owner`
  reserve,       // (mask, count): the first of that many new tickets for random numbers
  print,         // (mask, values...): prints with the format `owner`

  // Masks
  less, at_most, equal, is_nan, is_na, both, either, negation, select,
  logical,   // (is true, is missing): 1, 0 or NA

  // Indices
  to_index,  // (x): x without its fraction. `number` is the most that it can be where it is used
  to_real, quotient, remainder,
  clamp,     // (x, last): x limited to the range from 0 to last, and 0 for NaN
  cell,      // (row, column, rows): a position in a matrix, which can be taken apart again

  // Between reals and singles
  narrow, widen,
  to_double,  // its operand, with the Width `wide`

  // Arithmetic
  add, subtract, multiply, divide, negate, multiply_add, magnitude,
  chain,     // a product in which zero times anything is zero, for the chain rule
  bit_and, bit_shift,
  stop_gradient,
  quick,     // its operand, marked as one that may be NaN where the exact formula is not
  quick_exp, quick_log, quick_reciprocal,

  // The C library's functions
  floor, ceil, trunc, rint, sqrt, exp, expm1, log, log1p, log2, log10, pow, fmod,
  sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
  erfc, lgamma, tgamma, psigamma,
};
// clang-format on

struct Operation {
  Op op;
  const char* name;  // in the text form

  // A letter for the type of each operand, then '>', and then a letter for the result.
  //   m  mask      i  index               r  real      s  single
  //   v  array
  //   a  any       w  index or real       f  real or single, as the last operand is
  //   n  for an operand, the type of the result; for the result, that of the last operand
  // A '*' after the last operand allows any number of it.
  std::string_view signature;

  std::string code;  // a function of the headers in inst/include, or an infix operator in spaces
  int cost;          // in multiply-adds, roughly

  // Computes it on the host, with 1 and 0 for masks. Null for the structural operations.
  double (*evaluate)(const double* args) = nullptr;

  // The partial derivative of `y` in its operand `i`. Null if it is zero, or needs a special rule.
  Term (*partial)(Term y, std::size_t i) = nullptr;

  bool commutes = false;  // in its first two operands

  // A factor that `partial` leaves out, and that multiplies the adjoint first. For 1 / x, the
  // partial -1 / x^2 as one number would underflow long before its product with an adjoint does.
  Term (*first_factor)(Term y) = nullptr;
};

const Operation& operation_of(Op op);

inline bool is_on_arrays(Op op) { return op >= Op::element && op <= Op::entry; }
inline bool has_effect(Op op) { return op >= Op::load && op <= Op::print; }
inline bool touches_array(Op op) { return op >= Op::load && op <= Op::atomic_max; }
inline bool is_maths(Op op) { return op >= Op::quick_exp; }  // it needs math/functions.h
inline bool gives_whole(Op op) { return op >= Op::floor && op <= Op::rint; }

// Whether the headers in inst/include have a float32 version of it.
bool works_on_singles(Op op);

// Whether a derivative of the operand `i` can reach the node.
bool is_differentiable_in(const Node& node, std::size_t i);

}  // namespace rcudaenv::compiler
