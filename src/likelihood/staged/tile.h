// The rows that the stages of a sum are working on (compiler/ir/staging.h), as their kernels see
// them.
#pragma once

#include <rcudaenv/core/config.h>

namespace rcudaenv {

// A column of the tile counts from 0. The other numbers are these.
using ColumnId = int;
constexpr ColumnId ones_column = -1;
constexpr ColumnId data_column(int number) { return -2 - number; }

struct Tile {
  static constexpr int padding = 40;  // rows past the last that a CPU's kernel may write to

  const double* const* data;  // [number]: where row 0 of that column would be
  double* values;             // [column][row - start]
  i64 stride;
  i64 start;

  // The rows to work on, which may be only some of the tile's.
  i64 first;
  i64 end;

  RCUDAENV_INLINE double* own(ColumnId id) const { return values + (id * stride + first - start); }

  // The column from row `first` on, or null for ones.
  RCUDAENV_INLINE const double* column(ColumnId id) const {
    if (id >= 0) return own(id);
    return id == ones_column ? nullptr : data[-2 - id] + first;
  }
};

// The exact kernel's product, in which zero times anything is zero.
RCUDAENV_INLINE double product_or_zero(double x, double y) { return x == 0 || y == 0 ? 0 : x * y; }

}  // namespace rcudaenv
