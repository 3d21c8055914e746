// How work on whole arrays reads and writes them. Every type travels as a double, which holds each
// exactly, so one kernel serves all types.
#pragma once

#include <rcudaenv/core/column.h>

namespace rcudaenv {

// A vector that is recycled as in R's arithmetic. A single number can be in `value`, with no data.
struct Operand {
  Column column;
  i64 length;
  double value;

  RCUDAENV_INLINE double operator[](i64 i) const {
    return column.data == nullptr ? value : column[i < length ? i : i % length];
  }
};

// A vector of any element type, written as doubles.
struct Destination {
  void* data;
  ElementType type;

  // Converts as R does. Returns whether x was too large for an integer, and so became NA.
  RCUDAENV_INLINE bool put(i64 i, double x) const {
    if (type == ElementType::float64) {
      static_cast<double*>(data)[i] = x;
    } else if (type == ElementType::float32) {
      static_cast<float*>(data)[i] = static_cast<float>(x);
    } else if (type == ElementType::logical) {
      static_cast<int*>(data)[i] = is_nan(x) ? na_integer : static_cast<int>(x != 0);
    } else {
      static_cast<int*>(data)[i] = to_integer(x);
      return magnitude(x) >= 0x1p31;
    }
    return false;
  }
};

}  // namespace rcudaenv
