// Puts a row function in the skeleton that runs it, which makes the source of a module.
#pragma once

#include "compiler/codegen/emit_row.h"

namespace rcudaenv::compiler {

// What one launch of a reduction can take.
enum class Tasking {
  one,
  several,   // parameter sets, for the same rows and weights
  separate,  // each with its own rows and resample too
};

// The module has the kernel `reduce`, and `collect` if there are accumulators or scatters.
std::string reduction_source(const RowFunction& row, int columns, Tasking tasking);

struct MapSource {
  std::string code;  // has the kernel `map`
  int gpu_rows_per_thread;
};

// The row's first outputs are its `results`.
MapSource map_source(const RowFunction& row, const std::vector<ColumnSource>& columns, int results);

}  // namespace rcudaenv::compiler
