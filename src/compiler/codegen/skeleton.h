// Puts a row function in the skeleton that runs it, which makes the source of a module.
#pragma once

#include "compiler/codegen/emit_row.h"
#include "compiler/ir/purpose.h"

namespace rcudaenv::compiler {

// The module has the kernel `reduce`.
std::string reduction_source(const Unit& unit, const RowFunction& row, Tasking tasking);

struct MapSource {
  std::string code;  // has the kernel `map`
  int gpu_rows_per_thread;
};

// The row's first outputs are its `results`.
MapSource map_source(const Unit& unit, const RowFunction& row, int results);

}  // namespace rcudaenv::compiler
