#pragma once

#include "compiler/codegen/emit.h"
#include "compiler/frontend/lower.h"

namespace rcudaenv::compiler {

// All that a kernel's source depends on: not the data, nor how many rows they have.
struct Signature {
  const Closure* function;
  std::vector<RowArgument> arguments;
  std::vector<ColumnSource> columns;
  int parameters;
  int largest_group = 0;  // 0 without groups. It matters only to the size of a small matrix

  // For a comment in the code.
  std::string input_name(int input) const;
};

}  // namespace rcudaenv::compiler
