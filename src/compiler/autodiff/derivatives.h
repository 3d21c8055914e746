// A term's gradient and Hessian, as contributions to the slots of a flat array.
#pragma once

#include "compiler/ir/unit.h"

namespace rcudaenv::compiler {

// The derivatives of `y` up to `order`, laid out as `Slot` describes but counted from 0. A
// Differentiator explains `is_exact`.
std::vector<Contribution> derivatives_of(Term y, int inputs, int order, bool is_exact);

constexpr int max_hessian_inputs = 5000;

// Throws TooLarge if there are more.
void check_hessian_inputs(i64 inputs);

}  // namespace rcudaenv::compiler
