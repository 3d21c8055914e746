// Puts a row function in the skeleton that runs it, which makes the source of a module.
#pragma once

#include "compiler/emit.h"

namespace rcudaenv::compiler {

// It has the kernel `reduce`, and `collect` if there are tallies or scatters.
std::string reduction_source(const RowFunction& row, int columns, bool is_single_task);

struct MapSource {
  std::string code;  // has the kernel `map`
  int gpu_rows_per_thread;
};

// The row's first outputs are its `results`.
MapSource map_source(const RowFunction& row, const std::vector<ColumnSource>& columns, int results);

}  // namespace rcudaenv::compiler
