// Sums by key. The rows are sorted once by the inputs that their data look up, so that each sum is
// a segment of a list. Its order is then fixed, and no two threads add to one place.
#pragma once

#include <array>

#include "likelihood/staged/segment_kernel.h"
#include "runtime/device/device.h"

namespace rcudaenv {

// The input that a key chooses, at each step of each row.
struct KeyValues {
  int first_input;
  int last_input;
  int steps;
  std::vector<int> inputs;  // [step][row]
};

// How rows are divided into tiles, the first of which starts at row 0.
struct Tiling {
  i64 rows;  // of a tile

  i64 stride() const { return (rows + 7) / 8 * 8 + Tile::padding; }
};

class Segments {
 public:
  // There is a sum for each pair of inputs that the keys choose together. They may be one key. Only
  // the main thread may say that it `polls` for an interrupt.
  Segments(const KeyValues& first, const KeyValues& second, Tiling tiling, bool polls);

  // The inputs of each sum, until upload() has been called.
  const std::vector<std::array<int, 2>>& inputs() const { return inputs_; }

  // How many numbers of working memory a summand needs, for each task.
  int spares() const { return spares_; }

  void upload(Device& device, Memory memory);

  // Runs `kernel`, once the members that describe the runs have been filled in for its tile.
  void add(Device& device, SumRuns kernel, int tasks) const;

 private:
  // A segment is cut into runs, so that one thread never has much to do. If there are several, each
  // sets a spare, and a second round adds those up. These are positions in `lists_`.
  struct Round {
    i64 items;  // or -1 for the second
    i64 starts;
    i64 targets;
    int runs;
    int length;
  };

  void add_rounds(i64 first_item, const int* sums, int count);
  Round add_round(i64 first_item, const std::vector<int>& starts, const std::vector<int>& targets);

  Tiling tiling_;
  std::vector<std::array<int, 2>> inputs_;
  std::vector<std::array<Round, 2>> rounds_;  // by tile
  int spares_ = 0;
  std::vector<int> lists_;
  Buffer lists_on_device_;
};

}  // namespace rcudaenv
