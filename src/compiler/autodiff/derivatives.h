// A term's gradient and Hessian, as a list of addends.
#pragma once

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

// One of the inputs from `first` to `last`.
struct InputChoice {
  Term position;  // a real that is a whole number
  int first = 0;
  int last = 0;

  bool exists() const { return position.exists(); }
  bool varies() const { return exists() && !position.is_constant(); }
  int count() const { return last - first + 1; }
};

// An addend of the gradient or, if it has a `column`, of half the Hessian (see HessianEntry). It is
// added once for each step of `loops`.
struct Derivative {
  Loops loops;
  InputChoice row;
  InputChoice column;
  Term value;
};

InputChoice fixed_input(Ir& ir, int position);
InputChoice looked_up(const Contribution& x);

// The derivatives of `y` up to `order`, in the inputs before `end`. A Differentiator explains
// `is_exact`.
std::vector<Derivative> derivatives_of(Term y, int order, bool is_exact, int end = INT_MAX);

}  // namespace rcudaenv::compiler
