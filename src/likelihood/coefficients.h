// Which parameters multiply which columns, so that a fit can name them.
#pragma once

#include "compiler/ir/ir.h"

namespace rcudaenv {

// All count from 0.
struct Coefficient {
  int parameter;
  int column;
  int element;  // of the column's row. If -1, a loop pairs them, from `parameter` on
};

std::vector<Coefficient> find_coefficients(compiler::Term value);

}  // namespace rcudaenv
