// Sparse matrices in compressed rows. Only the main thread may call these functions.
#pragma once

#include "inference/vector.h"

namespace rcudaenv::inference {

// A sorted list of numbers for each row, one after another.
struct Lists {
  std::vector<size_t> starts{0};
  std::vector<unsigned> items;

  size_t size() const { return starts.size() - 1; }
  size_t begin(size_t row) const { return starts[row]; }
  size_t end(size_t row) const { return starts[row + 1]; }
  size_t length(size_t row) const { return end(row) - begin(row); }
  void end_row() { starts.push_back(items.size()); }

  // Where `item` is among all the items. The row must have it.
  size_t find(size_t row, size_t item) const {
    const unsigned* all = items.data();
    return static_cast<size_t>(std::lower_bound(all + begin(row), all + end(row), item) - all);
  }
};

// The lists hold the columns of the values. No function drops a zero, so the pattern of a result
// follows from those of the arguments.
struct Sparse : Lists {
  size_t width = 0;
  Vector values;

  void add(size_t column, double value) {
    items.push_back(static_cast<unsigned>(column));
    values.push_back(value);
  }
};

Sparse identity(size_t n);
Sparse transposed(const Sparse& a);

// a + factor * b
Sparse plus(const Sparse& a, double factor, const Sparse& b);

// A `lower` part is the lower triangle, with its whole diagonal.
enum class Part { whole, lower };
Sparse product(const Sparse& a, const Sparse& b, Part part = Part::whole);

// The lower part of t'at, for the symmetric matrix a of which this is the `lower` part.
Sparse congruence(const Sparse& lower, const Sparse& t);

}  // namespace rcudaenv::inference
