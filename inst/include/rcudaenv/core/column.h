// Columns of data, and the strips of rows in which a row function reads them.
#pragma once

#include <rcudaenv/core/bits.h>

namespace rcudaenv {

// Logicals are stored as R stores them, in 32-bit integers.
enum class ElementType { float64, float32, int32, logical };

RCUDAENV_INLINE double to_double(double x) { return x; }
RCUDAENV_INLINE double to_double(float x) { return x; }
RCUDAENV_INLINE double to_double(int x) { return x == na_integer ? na_real() : x; }

// The rows that one thread evaluates together, one in each lane: a vector's worth on a CPU, and on
// a GPU enough to share each load of a parameter. Lanes past the end repeat the last row, so a row
// function never tests for the end and no row takes a different path from the others.
template <int Width>
struct Strip {
  i64 first;
  i64 last;  // the last of all the rows, not the last of this strip
  int step;

  RCUDAENV_INLINE i64 row(int lane) const { return lesser(first + i64{lane} * step, last); }
  RCUDAENV_INLINE bool is_real(int lane) const { return first + i64{lane} * step <= last; }
};

// A vector of any element type, read as doubles.
struct Column {
  const void* data;
  ElementType type;

  RCUDAENV_INLINE double operator[](i64 row) const {
    double value[1];
    load(Strip<1>{row, row, 1}, value);
    return value[0];
  }

  template <int Width>
  RCUDAENV_INLINE void load(const Strip<Width>& strip, double (&out)[Width]) const {
    if (type == ElementType::float64) {
      load_as<double>(strip, out);
    } else if (type == ElementType::float32) {
      load_as<float>(strip, out);
    } else {
      load_as<int>(strip, out);
    }
  }

 private:
  template <class T, int Width>
  RCUDAENV_INLINE void load_as(const Strip<Width>& strip, double (&out)[Width]) const {
    RCUDAENV_UNROLL
    for (int lane = 0; lane < Width; ++lane) {
      out[lane] = to_double(static_cast<const T*>(data)[strip.row(lane)]);
    }
  }
};

}  // namespace rcudaenv
