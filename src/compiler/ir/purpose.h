// Says which of a likelihood's kernels is wanted. The front end and the passes both read it.
#pragma once

#include <tuple>

namespace rcudaenv::compiler {

// The longest vector that the first attempt at a program unrolls (unrolling.h).
constexpr int most_unrolled = 32;

// Which formulas a function is lowered with.
enum class Precision {
  quick,    // short formulas, which give NaN where they would be wrong
  exact,    // R's answer everywhere, and better where R overflows or underflows
  literal,  // exact, but overflowing and underflowing as R does
};

// What one launch of a reduction can take.
enum class Tasking {
  one,
  several,   // parameter sets, for the same rows and weights
  separate,  // each with its own rows and resample too
};

// What a row function may leave to other kernels (staging.h).
enum class Staging { none, keys, keys_and_predictors };

// What a likelihood's derivatives are for. Laplace's method takes the last two.
enum class Role {
  whole,        // those of the value, in all the parameters
  conditional,  // those in the random effects alone
  adjoint,      // the gradient of laplace_lagrangian(), whose multipliers follow the parameters
};

struct Purpose {
  int order;       // of the derivatives
  bool is_by_row;  // each row's results, unweighted, rather than their sums
  Precision precision;
  bool is_for_gpu;
  Tasking tasking;

  // The parameters are followed by a direction, and the value is the derivative along that.
  bool is_directional = false;

  // Without hoisting, each row repeats the work on the parameters, and the host has none.
  bool hoists = true;

  Staging staging = Staging::keys_and_predictors;

  // Whether a launch will have enough tasks for their coefficients to be worth treating as a
  // matrix.
  bool has_many_sets = false;

  Role role = Role::whole;

  // The host interprets it, as one row. It has no kernel, and nothing is hoisted or staged.
  bool is_interpreted = false;

  // Whether zero times NaN must be zero, in weights and derivatives.
  bool is_exact() const { return precision != Precision::quick; }

  auto key() const {
    return std::tuple(order, is_by_row, precision, is_for_gpu, tasking, is_directional, hoists,
                      staging, has_many_sets, role);
  }
};

}  // namespace rcudaenv::compiler
