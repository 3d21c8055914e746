// Moves elements between arrays: copies, subscripts and transposition, and the kernels for them.
// All convert to the destination's type as R does.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/core/operand.h>

namespace rcudaenv {

class Array;

// The elements that one subscript selects along one dimension.
struct Axis {
  Column positions;  // from 1. With no data they are first, first + step, ...
  i64 first;
  i64 step;
  i64 count;
  i64 extent;

  // From 0, or negative for a position that is NA or out of range.
  RCUDAENV_INLINE i64 operator[](i64 i) const {
    const double x =
        positions.data == nullptr ? static_cast<double>(first + i * step) : positions[i];
    return x >= 1 && x < static_cast<double>(extent + 1) ? static_cast<i64>(x) - 1 : -1;
  }
};

struct Selection {
  static constexpr int max_axes = 16;

  int rank;
  Axis axes[max_axes];

  // Where the selection's element i is in the array, or negative if nowhere.
  RCUDAENV_INLINE i64 operator[](i64 i) const {
    i64 place = 0;
    i64 stride = 1;
    for (int k = 0; k < rank; ++k) {
      const Axis& axis = axes[k];
      const i64 rest = k + 1 < rank ? i / axis.count : 0;
      const i64 along = axis[i - rest * axis.count];
      if (along < 0) return along;
      place += along * stride;
      stride *= axis.extent;
      i = rest;
    }
    return place;
  }
};

void fill_zero(Array& to);

// The arrays have the same length.
void copy(const Array& from, Array& to);

// `to` has an element for each that is selected, which is NA for a position out of range.
void gather(const Array& from, const Selection& selection, Array& to);

// Recycles `from` over the selected elements, and skips positions that are out of range.
void scatter(Operand from, const Selection& selection, Array& to);

void transpose(const Array& from, i64 rows, i64 columns, Array& to);

struct Gather {
  Column from;
  Selection selection;
  Destination to;

  RCUDAENV_INLINE void operator()(i64 i) const {
    const i64 place = selection[i];
    to.put(i, place >= 0 ? from[place] : na_real());
  }
};

// If an element is selected twice, both values for it must be equal.
struct Scatter {
  Operand from;
  Selection selection;
  Destination to;

  RCUDAENV_INLINE void operator()(i64 i) const {
    const i64 place = selection[i];
    if (place >= 0) to.put(place, from[i]);
  }
};

// A tile passes through shared memory, so that both its reads and its writes run along columns.
struct Transpose : BlockDefaults {
  static constexpr int side = 32;

  Column from;
  Destination to;
  i64 rows;
  i64 columns;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    const Corner corner = corner_of(block, rows, side);
    const i64 top = corner.top;
    const i64 left = corner.left;
    RCUDAENV_SHARED double tile[side][side + 1];  // padded, so that a column is in 32 banks
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const int i = thread % side;
      for (int j = thread / side; j < side; j += max_threads / side) {
        if (top + i < rows && left + j < columns) tile[j][i] = from[(left + j) * rows + top + i];
      }
    });
    block.sync();
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const int j = thread % side;
      for (int i = thread / side; i < side; i += max_threads / side) {
        if (top + i < rows && left + j < columns)
          to.put((top + i) * columns + left + j, tile[j][i]);
      }
    });
  }
};

}  // namespace rcudaenv
