// The kernels that run a row function inside the reduction skeleton.
#pragma once

#include <rcudaenv/reduce/reduce.h>

#include "runtime/jit/kernel.h"
#include "runtime/jit/target.h"

namespace rcudaenv {

struct RowKernels {
  Kernel narrow;
  Kernel wide;
  StripWidths widths;
  int outputs;
  int blocks_per_multiprocessor;
};

// The kernels of a hand-written row function, which a *_kernels.cpp compiles ahead of time with
// RCUDAENV_BUILT_IN_ROW(Row).
template <class Row, Target Value>
RowKernels built_in_row(TargetTag<Value> target);

#ifdef RCUDAENV_TARGET
template <class Row, Target Value>
RowKernels built_in_row(TargetTag<Value> /*target*/) {
  constexpr StripWidths widths = on_gpu ? gpu_strips : cpu_strips;
  return {{reinterpret_cast<const void*>(reduce_rows<Row, widths.narrow>)},
          {reinterpret_cast<const void*>(reduce_rows<Row, widths.wide>)},
          widths,
          Row::outputs,
          Row::blocks_per_multiprocessor};
}

#define RCUDAENV_BUILT_IN_ROW(Row) \
  template RowKernels built_in_row<Row>(TargetTag<Target::RCUDAENV_TARGET>)
#endif

}  // namespace rcudaenv
