// A function's derivatives as a list of sums, each into one slot of a flat array.
#pragma once

#include "compiler/autodiff/differentiate.h"

namespace rcudaenv {

// With n inputs, slot i is the slope in input i. Slot n + i n + j is element (i, j) of a matrix
// that gives the Hessian when added to its transpose, which lets most pairs be computed once.
// The last n slots add to that matrix's diagonal, which keeps a lookup's own slots together.
std::vector<compiler::Share> derivative_sums(compiler::Term y, int inputs, int order,
                                             bool is_exact);

constexpr i64 derivative_slots(i64 inputs, int order) {
  return order == 0 ? 0 : (order == 1 ? inputs : inputs * (inputs + 2));
}

}  // namespace rcudaenv
