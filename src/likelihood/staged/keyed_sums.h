// The staged sums that have a key, such as the derivatives in `alpha[g]`.
#pragma once

#include "likelihood/staged/layout.h"
#include "likelihood/staged/segments.h"

namespace rcudaenv {

// Each pair of keys has a list of the rows, so with many keys those take far more than the data.
struct TooManyKeys {
  double bytes;
};

class KeyedSums {
 public:
  // Finds the pattern from the `keys`, and gives its sums their places in the layout. If it
  // `is_frugal`, it may throw TooManyKeys.
  KeyedSums(Device& device, Memory memory, const std::vector<KeyValues>& keys, Tiling tiling,
            StageLayout& layout, bool is_frugal);

  // How many numbers of working memory a task needs.
  i64 spares() const;

  // Adds the tile's rows to `results`, which are [task][place].
  void add(const StageLayout& layout, const Tile& tile, bool is_whole_tile, int tasks,
           double* results) const;

 private:
  // The sums that have the same keys.
  struct Family {
    Segments segments;
    Buffer summands;
    int summand_count;
  };

  Device* device_;
  std::vector<Family> families_;
};

}  // namespace rcudaenv
