// Forward substitution with a small triangle, for many right sides at once.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/core/lanes.h>

namespace rcudaenv::inference {

// Replaces b by the solution of L x = b. A block takes some of its columns, one in each lane.
struct Substitute : BlockDefaults {
  static constexpr int most_rows = 64;
  static constexpr int block_columns = 32;

  const double* lower;  // by rows
  i64 lower_down;
  int rows;
  double* b;
  i64 down;
  i64 across;
  i64 columns;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    constexpr i64 width = i64{vectors} * lanes;
    const i64 end = lesser((block.index + 1) * block_columns, columns);
    for (i64 left = block.index * block_columns; left < end; left += width)
      solve(b + left * across, static_cast<int>(lesser(width, end - left)));
  }

 private:
  static constexpr int vectors = 4;  // whose sums needn't wait for each other

  RCUDAENV_INLINE void solve(double* corner, int used) const {
    Real solved[most_rows][vectors];
    for (int i = 0; i < rows; ++i) {
      double* row = corner + i * down;
      const double* factors = lower + i * lower_down;
      Real rest[vectors];
      RCUDAENV_UNROLL
      for (int v = 0; v < vectors; ++v) {
        rest[v] = from_lanes([&](int lane) RCUDAENV_LAMBDA {
          return row[lesser(v * lanes + lane, used - 1) * across];
        });
      }
      for (int k = 0; k < i; ++k) {
        RCUDAENV_UNROLL
        for (int v = 0; v < vectors; ++v)
          rest[v] = fused(spread(-factors[k]), solved[k][v], rest[v]);
      }
      RCUDAENV_UNROLL
      for (int v = 0; v < vectors; ++v) solved[i][v] = rest[v] / spread(factors[i]);
      for (int j = 0; j < used; ++j) row[j * across] = lane_of(solved[i][j / lanes], j % lanes);
    }
  }
};

}  // namespace rcudaenv::inference
