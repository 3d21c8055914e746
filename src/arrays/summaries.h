// Sums, products and extremes: of a whole array, by line, or running along it.
#pragma once

#include "arrays/fold.h"
#include "runtime/memory/array.h"

namespace rcudaenv {

// Waits for the answer. `Aggregate` is one of aggregates.h.
template <class Aggregate>
Aggregate summarise(const Array& x, Skip skip);

// `out` has an element for each line.
void sum_lines(const Array& x, Lines lines, Skip skip, bool takes_means, Array& out);

enum class Cumulation { sum, product, least, most };
void cumulate(const Array& x, Cumulation cumulation, Array& out);

// The positions from 1 that a logical subscript selects, and NA for an NA. `out` has the length
// that a Count gives.
void find_selected(const Array& mask, Array& out);

}  // namespace rcudaenv
