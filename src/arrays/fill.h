// Fills an array: from another, or at random. All convert to the array's type as R does.
#pragma once

#include "arrays/moves.h"
#include "runtime/memory/array.h"

namespace rcudaenv {

void fill_zero(Array& to);

// Of the same length.
void copy(const Array& from, Array& to);

// `to` has an element for each that is selected, which is NA for a position out of range.
void gather(const Array& from, const Selection& selection, Array& to);

// Recycles `from` over the selected elements, and passes over positions that are out of range.
void scatter(Operand from, const Selection& selection, Array& to);

void transpose(const Array& from, i64 rows, i64 columns, Array& to);

struct Distribution {
  bool is_normal;  // or else uniform
  double location;
  double scale;
};

void draw(Distribution distribution, u64 key, Array& to);

}  // namespace rcudaenv
