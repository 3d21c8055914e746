// A row function inside the reduction skeleton, compiled for one target.
#pragma once

#include <rcudaenv/reduce/reduce.h>

#include "runtime/jit/kernel.h"

namespace rcudaenv {

struct RowKernels {
  Kernel narrow;
  Kernel wide;
  StripWidths widths;
  int outputs;
  int blocks_per_multiprocessor;
};

// Static, because each target has its own copy.
template <class Row>
static RowKernels compile_row_function() {
  constexpr StripWidths widths = on_gpu ? gpu_strips : cpu_strips;
  return {{reinterpret_cast<const void*>(reduce_rows<Row, widths.narrow>)},
          {reinterpret_cast<const void*>(reduce_rows<Row, widths.wide>)},
          widths,
          Row::outputs,
          Row::blocks_per_multiprocessor};
}

}  // namespace rcudaenv
