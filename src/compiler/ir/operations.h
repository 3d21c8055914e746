// The operations of the IR. All else that R code can call is made of these (R/library-*.R).
#pragma once

#include <cstddef>

namespace rcudaenv::compiler {

class Term;
struct Node;

// clang-format off
enum class Op {
  // Structure. `owner` and `position` are a Node's.
  constant,
  input,     // a parameter, or after staging a value computed from parameters
  seed,      // like an input, but with no slope
  column,    // (index): an element of this row of the column `owner`. (index, row) in a group
  size,      // how many rows the group has
  lookup,    // (index): an element of the table `owner`
  pick,      // (index, choices...)
  counter,   // of the loop `owner`, from 0
  variable,  // of the scope `owner`
  last,      // (free values...): a variable of the loop `owner`, after its last step
  total,     // (free values...): a result of the loop `owner`, summed over its steps
  call,      // (arguments...): a result of the function `owner`

  // Of a user's kernel. The first argument of an effect is the mask of where it happens.
  argument,      // the parameter `owner`
  place,         // the member `owner` of a Place, along the axis `position`
  shared_bytes,  // that the launch gave
  uniform,       // (ticket, attempt): a random number, in an environment's phase
  load,          // (mask, index): of the array `owner`, like the next four
  store, atomic_add, atomic_min, atomic_max,  // (mask, index, value)
  barrier,       // (mask): fails at the site `owner` unless all come
  check,         // (mask, detail, detail): fails at the site `owner`
  reserve,       // (mask, count): the first of that many new tickets
  print,         // (mask, values...): by the format `owner`

  // Masks
  less, at_most, equal, is_nan, is_na, both, either, negation, select,
  logical,   // (is true, is missing): 1, 0 or NA

  // Indices
  to_index,  // (x): without its fraction. Its `number` is the most that it can be where it is used
  to_real, quotient, remainder,
  clamp,     // (x, last): x within 0 to last, and 0 for NaN
  cell,      // (row, column, rows): the position in a matrix, which can be taken apart again

  // Between reals and singles
  narrow, widen,
  to_double,  // its argument, but wide

  // Arithmetic
  add, subtract, multiply, divide, negate, multiply_add, magnitude,
  chain,     // a product in which zero times anything is zero
  bit_and, bit_shift,
  stop_gradient,
  quick,     // its argument, which may be NaN where the exact form is not
  quick_exp, quick_log, quick_reciprocal,

  // The C library's
  floor, ceil, trunc, rint, sqrt, exp, expm1, log, log1p, log2, log10, pow, fmod,
  sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh,
  erfc, lgamma, tgamma, psigamma,
};
// clang-format on

enum class Gives { real, single, mask, same };  // `same`: the type of its last argument

struct Operation {
  Op op;
  const char* code;  // a function of the headers in inst/include, or an infix operator in spaces
  int cost;          // in multiply-adds, roughly

  // Null for the structural operations. Masks are 1 and 0 here.
  double (*evaluate)(const double* args);

  // The slope of `y` in its argument `i`, or null if it has none to pass on by multiplying.
  Term (*slope)(Term y, std::size_t i);

  Gives gives = Gives::real;
  bool commutes = false;

  // A factor that `slope` leaves out, to be applied first. For 1 / x, the slope -1 / x^2 as one
  // number would underflow long before its product with an adjoint does.
  Term (*first_factor)(Term y) = nullptr;
};

const Operation& operation_of(Op op);

inline bool has_effect(Op op) { return op >= Op::load && op <= Op::print; }
inline bool is_maths(Op op) { return op >= Op::quick_exp; }  // in functions.h of inst/include
inline bool gives_whole(Op op) { return op >= Op::floor && op <= Op::rint; }

// Whether the headers have it for a Single.
bool works_on_singles(Op op);

// Whether a slope in argument `i` can reach the node.
bool passes_slope(const Node& node, std::size_t i);

}  // namespace rcudaenv::compiler
