// What every generated row function uses, whichever skeleton runs it.
#pragma once

#include <rcudaenv/core/column.h>
#include <rcudaenv/math/arrays.h>
#include <rcudaenv/math/functions.h>

namespace rcudaenv {

using Rows = Strip<lanes>;

RCUDAENV_INLINE void put(double (&out)[lanes], Real value) {
  RCUDAENV_UNROLL
  for (int lane = 0; lane < lanes; ++lane) out[lane] = lane_of(value, lane);
}

}  // namespace rcudaenv
