// How a likelihood's value uses its parameters, before any pass has run.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv::compiler {

// A parameter that multiplies a column, which lets a fit name it. All three count from 0.
struct Coefficient {
  int parameter;
  int column;
  int element;  // within the column's row, or -1 if a loop pairs each with the next parameter
};

std::vector<Coefficient> find_coefficients(Term value);

// Whether the kernel would grow only a little if each row did the hoisted work itself.
bool has_little_to_hoist(Term value);

}  // namespace rcudaenv::compiler
