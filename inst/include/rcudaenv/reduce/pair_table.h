// A sparse symmetric matrix of weights, in which a row function looks up pairs of parameters.
#pragma once

#include <rcudaenv/core/config.h>

namespace rcudaenv {

// The lower triangle by rows, with its whole diagonal.
struct PairTable {
  const int* starts;   // [row], and then the end of the last
  const int* columns;  // rising within a row
  const double* values;

  // Zero for a pair that isn't stored.
  RCUDAENV_INLINE double at(int i, int j) const {
    const int row = i < j ? j : i;
    const int column = i < j ? i : j;
    const int end = starts[row + 1];
    if (column == row) return values[end - 1];
    int place = starts[row];
    if (end - place > row) return values[place + column];
    for (int left = end - place; left > 1; left -= left / 2)
      place += columns[place + left / 2] <= column ? left / 2 : 0;
    return columns[place] == column ? values[place] : 0;
  }
};

}  // namespace rcudaenv
