// What the host tells one launch of the map skeleton (map.h).
#pragma once

#include "operand.h"
#include "watch.h"

namespace rcudaenv {

constexpr int map_block_threads = 256;
constexpr int max_map_arrays = 64;  // in, and again out. With them a launch has under 4 kB

// What went wrong in a launch. It starts as zeros.
struct MapFaults {
  // The site of a failure, and the high and low words of its detail. Above each is the complement
  // of its row within the launch, so the first row that fails leaves the maximum in all three.
  u64 failure[3];
  u64 overflowed;
};

struct MapPlan {
  static constexpr int max_inline_given = 64;

  i64 first_row;
  i64 end_row;  // under 2^32 beyond the first
  int rows_per_block;
  Watch watch;
  MapFaults* faults;    // null if there can be none
  const double* given;  // null if they are in `inline_given`
  double inline_given[max_inline_given];
};

}  // namespace rcudaenv
