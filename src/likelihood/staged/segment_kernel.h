// The kernel that adds up a tile's columns by key (segments.h).
#pragma once

#include <rcudaenv/core/block.h>

#include "likelihood/staged/tile.h"

namespace rcudaenv {

// A thread adds up one run of one column, for one task. Neighbouring blocks take the same column,
// so that it stays in the cache while its rows are gathered.
struct SumRuns : BlockDefaults {
  static constexpr int blocks_per_multiprocessor = 4;

  // What is summed is the product of two columns.
  struct Summand {
    ColumnId values;  // for the first task, and the first step
    ColumnId factor;
    int place;  // of its first sum among a task's results
  };

  Tile tile;
  bool is_whole_tile;
  int tile_slots;  // of a task
  const Summand* summands;
  int summand_count;

  const int* starts;   // [run], and then the end of the last
  const int* targets;  // [run]: a sum to add to, or the complement of a spare to set
  int runs;
  const int* items;  // places in the tile from a summand's first. Null if the runs are of spares

  double* spares;  // [task][summand][spare]
  int spare_count;
  double* results;
  int task_results;
  bool is_exact;

  // A CPU reads a column in order several times as fast as it gathers it.
  RCUDAENV_INLINE void bring_to_cache([[maybe_unused]] const double* column) const {
#ifndef __CUDACC__
    for (i64 row = 0; row < tile.end - tile.first; row += 8) __builtin_prefetch(column + row, 0, 2);
#endif
  }

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    const i64 blocks = divide_up(runs, block.threads);
    const i64 line = block.index / blocks;
    const i64 task = line / summand_count;
    const Summand summand = summands[line - task * summand_count];
    double* own_spares = spares + line * spare_count;
    double* sums = results + task * task_results + summand.place;
    const double* values = tile.values + (task * tile_slots + summand.values) * tile.stride;
    const double* factor = summand.factor != ones_column ? tile.column(summand.factor) : nullptr;
    const auto first_run = static_cast<int>(block.index - line * blocks) * block.threads;
    if (items != nullptr) bring_to_cache(values + (tile.first - tile.start));
    if (items != nullptr && factor != nullptr) bring_to_cache(factor);

    const auto add_up = [&](const auto& addend) RCUDAENV_LAMBDA {
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const int run = first_run + thread;
        if (run >= runs) return;
        double sum = 0;
        RCUDAENV_UNROLL_BY_8
        for (int i = starts[run], end = starts[run + 1]; i < end; ++i) sum += addend(i);
        const int target = targets[run];
        if (target >= 0) {
          sums[target] += sum;
        } else {
          own_spares[~target] = sum;
        }
      });
    };
    if (items == nullptr) {
      add_up([&](int i) RCUDAENV_LAMBDA { return own_spares[i]; });
    } else if (is_whole_tile && factor == nullptr) {
      add_up([&](int i) RCUDAENV_LAMBDA { return values[items[i]]; });
    } else {
      const auto stride = static_cast<int>(tile.stride);
      add_up([&](int i) RCUDAENV_LAMBDA {
        const int at = items[i];
        const i64 row = (at < stride ? at : at % stride) + tile.start - tile.first;
        if (row < 0 || row >= tile.end - tile.first) return 0.0;
        if (factor == nullptr) return values[at];
        return is_exact ? product_or_zero(values[at], factor[row]) : values[at] * factor[row];
      });
    }
  }
};

}  // namespace rcudaenv
