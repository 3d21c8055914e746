// What the host tells one launch of the map skeleton (map.h).
#pragma once

#include <rcudaenv/core/operand.h>
#include <rcudaenv/core/watch.h>

namespace rcudaenv {

constexpr int map_block_threads = 256;
constexpr int max_map_arrays = 64;  // each way, so that a launch's arguments are under 4 kB

// An element at which the R code would stop with an error.
struct MapFailure {
  i64 element;  // -1 if the parameters alone are to blame
  int site;     // from 1
  double detail;
};

// What went wrong in a launch. It starts as zeros.
struct MapFaults {
  // The low halves hold a failure's site and the two words of its detail. The high halves hold the
  // complement of its row within the launch, so atomic maxima keep the first row that fails.
  u64 failure[3];
  u64 overflowed;

  RCUDAENV_INLINE bool has_failure() const { return failure[0] != 0; }

  RCUDAENV_INLINE MapFailure first_failure(i64 first_row) const {
    constexpr u64 word = 0xffffffff;
    return {first_row + static_cast<i64>(~failure[0] >> 32), static_cast<int>(failure[0] & word),
            from_bits(failure[1] << 32 | (failure[2] & word))};
  }
};

struct MapPlan {
  static constexpr int max_inline_invariants = 64;

  i64 first_row;
  i64 end_row;  // less than 2^32 beyond `first_row`
  int rows_per_block;
  Watch watch;
  MapFaults* faults;         // null if there can be none
  const double* invariants;  // null if they are in `inline_invariants`
  double inline_invariants[max_inline_invariants];
};

}  // namespace rcudaenv
