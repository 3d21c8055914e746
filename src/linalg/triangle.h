// The kernel that fills a square matrix below its diagonal.
#pragma once

#include <rcudaenv/core/operand.h>

namespace rcudaenv {

struct FillLower {
  Destination matrix;
  i64 side;
  bool mirrors;  // the upper triangle, or else it writes zeros

  RCUDAENV_INLINE void operator()(i64 i) const {
    const i64 column = i / side;
    const i64 row = i - column * side;
    const Column values{matrix.data, matrix.type};
    if (row > column) matrix.put(i, mirrors ? values[row * side + column] : 0);
  }
};

}  // namespace rcudaenv
