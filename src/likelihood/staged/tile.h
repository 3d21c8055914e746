// The rows that the stages of a sum are working on (compiler/ir/staging.h), as their kernels see
// them.
#pragma once

#include <rcudaenv/core/config.h>

namespace rcudaenv {

// The tile's own columns count from 0, and the data's down from -1.
using ColumnId = int;
constexpr ColumnId ones_column = 0;
constexpr ColumnId data_column(int number) { return ~number; }

struct Tile {
  static constexpr int padding = 72;  // rows past the last that a kernel may write to

  const double* const* data;  // [number]: where row 0 of that column would be
  double* values;             // [column][row - start]
  i64 stride;
  i64 start;

  // The rows to work on, which may be only some of the tile's.
  i64 first;
  i64 end;

  RCUDAENV_INLINE double* own(ColumnId id) const { return values + (id * stride + first - start); }

  // The column from row `first` on.
  RCUDAENV_INLINE const double* column(ColumnId id) const {
    return id >= 0 ? own(id) : data[~id] + first;
  }
};

// For memory that the kernel doesn't write to.
RCUDAENV_INLINE double read_only(const double* x) {
#ifdef __CUDACC__
  return __ldg(x);
#else
  return *x;
#endif
}

// The exact kernel's product, in which zero times anything is zero.
RCUDAENV_INLINE double product_or_zero(double x, double y) { return x == 0 || y == 0 ? 0 : x * y; }

}  // namespace rcudaenv
