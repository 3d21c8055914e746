// Groups of neighbouring rows, and the order and the teams in which a kernel takes them.
#pragma once

#include <rcudaenv/reduce_plan.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/teams.h"
#include "runtime/device.h"

namespace rcudaenv {

// Neighbouring places that one launch takes.
struct Band {
  RowRange places;
  TeamShape team;
  double cost;  // for each thread and place
};

// A group's place is its rank by size, so that lanes side by side have like work, and the longest
// work starts first.
class Groups {
 public:
  // With `keeps_order`, a range of places is a range of groups. Tests may fix a GPU's `team`.
  Groups(Device& device, const std::vector<int>& sizes, bool keeps_order,
         std::optional<TeamShape> team);

  i64 data_rows() const { return data_rows_; }
  i64 at(i64 place) const { return compiler::item(order_, place); }
  i64 place_of(i64 group) const;

  void describe(RowMemory& memory) const;

  // For `copies` tasks on each of these places. `threads` can run at once, or 0 on a CPU.
  std::vector<Band> bands(RowRange places, double copies, const compiler::GroupCost& cost,
                          int threads) const;

 private:
  // Places whose sizes are within a factor of two, unless the order is kept.
  struct SizeClass {
    RowRange places;
    double rows;
    int largest;
  };

  std::vector<int> order_;
  std::optional<TeamShape> team_;
  std::vector<SizeClass> classes_;
  i64 data_rows_ = 0;
  Buffer order_on_device_;
  Buffer starts_on_device_;
};

// Equal lengths go by number. That spares std::stable_sort(), which in libstdc++ 12 calls a
// function that clang reports as deprecated.
template <class Number, class Length>
void put_longest_first(std::vector<Number>& numbers, const Length& length) {
  const auto comes_first = [&](Number i, Number j) {
    return std::pair(-length(i), i) < std::pair(-length(j), j);
  };
  if (!std::is_sorted(numbers.begin(), numbers.end(), comes_first))
    std::sort(numbers.begin(), numbers.end(), comes_first);
}

inline i64 length_of(RowRange range) { return range.end - range.first; }

inline RowRange overlap(RowRange x, RowRange y) {
  const i64 first = std::max(x.first, y.first);
  return {first, std::max(first, std::min(x.end, y.end))};
}

}  // namespace rcudaenv
