// What the host tells a generated row function, ahead of the addresses of its columns.
#pragma once

#include <rcudaenv/core/watch.h>
#include <rcudaenv/math/exact_sum.h>
#include <rcudaenv/reduce/pair_table.h>

namespace rcudaenv {

// How many threads of a GPU share a group's loops over its rows, and over draws or nodes. Both are
// powers of two. Their product is at most a warp, or else a block, in which `rows` is at most a
// warp or is the whole block. With `draws` of 1, a team may span up to `most_team_blocks` blocks.
struct TeamShape {
  int rows;
  int draws;
};

constexpr int most_team_blocks = 128;

// Where a block leaves a number for the rest of its team. The first block's has the counters.
struct ExchangeSlot {
  double offers[2];  // used in alternate rounds, since a quick block may be one round ahead
  unsigned arrivals;
  unsigned round;
};

struct RowMemory {
  i64 rows;               // of each column of a matrix
  const double* weights;  // or null
  Watch watch;
  bool has_signals_by_task;  // so that an endless loop stops only its own task

  // With groups, a row function's "rows" are places in `order`.
  const int* order;         // [place]: a group. Null without groups
  const i64* group_starts;  // [group], and then the end of the last
  TeamShape team;
  ExchangeSlot* exchange_slots;  // [block], zeroed, if a team spans several blocks

  // A resample multiplies each weight by how often it drew that row's unit.
  const int* draws;  // [resample][unit], or null
  const int* units;  // [row], or null if each row is a unit
  i64 unit_count;

  // Sums that are not in registers. All start as zeros.
  double* accumulators;  // [task][copy][slot]
  int accumulator_slots;
  int copies;
  ExactSum* scattered;  // [task][slot]
  int scatter_slots;

  // Numbers that each row has to itself, for the rows from `tile_start`: its results, or its
  // predictors and staged derivatives.
  double* tile;  // [task][slot][row]
  int tile_slots;
  i64 tile_start;
  i64 tile_stride;

  PairTable pairs;  // for the gradient of a Laplace approximation
};

// The accumulators of an outer product are in panels of this many columns, each stored row by row.
constexpr int cpu_panel_width = 8;
constexpr int gpu_panel_width = 32;

}  // namespace rcudaenv
