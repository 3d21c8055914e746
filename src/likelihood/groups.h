// Groups of neighbouring rows, and the order and the teams in which a kernel takes them.
#pragma once

#include <rcudaenv/reduce/plan.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/analysis/teams.h"
#include "runtime/device/device.h"

namespace rcudaenv {

// Neighbouring groups that one launch takes, because the same shape of team suits them all.
struct Band {
  RowRange places;
  TeamShape team;
  double cost;  // in multiply-adds, for each thread and group
};

// Rows or groups that are on the device together, and the rows of the columns that hold them.
struct Chunk {
  RowRange places;
  RowRange rows;
};

// How large the teams of a launch can be.
struct Room {
  int threads;  // how many can run at once, or 0 on a CPU
  int team_blocks;
};

// A kernel takes each chunk's groups in order of falling size, so that neighbouring lanes have
// similar work and the longest starts first. A group's position in that order is its place.
class Groups {
 public:
  // A chunk has up to `chunk_rows`, or one group. With `keeps_order`, a range of places is a range
  // of groups. Tests may fix a GPU's `team`.
  Groups(Device& device, const std::vector<int>& sizes, i64 chunk_rows, bool keeps_order,
         std::optional<TeamShape> team);

  i64 data_rows() const { return starts_.back(); }
  i64 at(i64 place) const { return item(order_, place); }
  i64 place_of(i64 group) const;

  void describe(RowMemory& memory) const;

  // The chunks that overlap `places`, cut down to those places and the rows that they span.
  std::vector<Chunk> chunks(RowRange places) const;

  // Divides `places` into bands, for launches in which `copies` tasks take each group.
  std::vector<Band> bands(RowRange places, double copies, const compiler::GroupCost& cost,
                          Room room) const;

 private:
  // Places whose sizes are within a factor of two, unless the order is kept.
  struct SizeClass {
    RowRange places;
    double rows;
    int largest;
  };

  void add_chunk(const Chunk& chunk, const std::vector<int>& sizes, bool keeps_order);

  std::vector<int> order_;
  std::vector<i64> starts_ = {0};  // of each group, and then the end of the last
  std::vector<Chunk> chunks_;
  std::optional<TeamShape> team_;
  std::vector<SizeClass> classes_;
  Buffer order_on_device_;
  Buffer starts_on_device_;
};

// Ties keep the order of their numbers. std::stable_sort() would do that too, but in libstdc++ 12
// it calls a function that clang reports as deprecated.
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
