// The product in which a large dense factorisation spends its time. R's reference BLAS would take
// ten times as long on one thread, and can use no others.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/core/lanes.h>

namespace rcudaenv::inference {

// A matrix, by the distances between its rows and between its columns.
struct Strided {
  const double* data;
  i64 down;
  i64 across;
};

// Adds `factor` times a b to c, which is stored by rows. The order of each sum is fixed.
struct AddProduct : BlockDefaults {
  static constexpr int block_rows = 96;
  static constexpr int block_columns = 48;

  double factor;
  Strided a;  // rows x depth
  Strided b;  // depth x columns
  double* c;
  i64 c_down;
  i64 rows;
  i64 columns;
  i64 depth;
  bool wants_lower = false;  // whatever is above c's diagonal may be left out
  bool is_a_upper = false;   // these two let it skip zeros
  bool is_b_lower = false;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    const i64 blocks_down = divide_up(rows, block_rows);
    const i64 top = block.index % blocks_down * block_rows;
    const i64 first = block.index / blocks_down * block_columns;
    const i64 bottom = lesser(top + block_rows, rows);
    const i64 end = lesser(first + block_columns, wants_lower ? lesser(bottom, columns) : columns);
    i64 start = is_b_lower ? first : 0;
    if (is_a_upper && top > start) start = top;

    Real panel[thickness][vectors];
    for (i64 k = start; k < depth; k += thickness) {
      const int steps = static_cast<int>(lesser<i64>(thickness, depth - k));
      for (i64 left = first; left < end; left += width) {
        const int used = static_cast<int>(lesser<i64>(width, end - left));
        pack(k, steps, left, used, panel);
        for (i64 row = top; row < bottom; row += height) add_tile(row, left, used, k, steps, panel);
      }
    }
  }

 private:
  // A tile of sums fills most of the registers, and a panel of b stays in the first cache.
  static constexpr int height = lanes == 8 ? 8 : 4;
  static constexpr int vectors = 3;
  static constexpr int width = vectors * lanes;
  static constexpr int thickness = 128;
  using Panel = Real[thickness][vectors];

  RCUDAENV_INLINE void pack(i64 k, int steps, i64 left, int used, Panel& panel) const {
    for (int step = 0; step < steps; ++step) {
      const double* from = b.data + (k + step) * b.down + left * b.across;
      RCUDAENV_UNROLL
      for (int v = 0; v < vectors; ++v) {
        panel[step][v] = from_lanes([&](int lane) RCUDAENV_LAMBDA {
          return from[lesser(v * lanes + lane, used - 1) * b.across];
        });
      }
    }
  }

  // Beyond an edge it repeats the last row or column, and stores nothing.
  RCUDAENV_INLINE void add_tile(i64 top, i64 left, int used, i64 k, int steps,
                                const Panel& panel) const {
    const double* from[height];
    RCUDAENV_UNROLL
    for (int i = 0; i < height; ++i)
      from[i] = a.data + lesser(top + i, rows - 1) * a.down + k * a.across;
    Real sums[height][vectors] = {};
    for (int step = 0; step < steps; ++step) {
      RCUDAENV_UNROLL
      for (int i = 0; i < height; ++i) {
        const Real x = spread(from[i][step * a.across]);
        RCUDAENV_UNROLL
        for (int v = 0; v < vectors; ++v) sums[i][v] = fused(x, panel[step][v], sums[i][v]);
      }
    }
    double tile[height][width];
    RCUDAENV_UNROLL
    for (int i = 0; i < height; ++i) {
      RCUDAENV_UNROLL
      for (int v = 0; v < vectors; ++v) {
        RCUDAENV_UNROLL
        for (int lane = 0; lane < lanes; ++lane)
          tile[i][v * lanes + lane] = lane_of(sums[i][v], lane);
      }
    }
    for (int i = 0; i < lesser<i64>(height, rows - top); ++i) {
      double* to = c + (top + i) * c_down + left;
      for (int j = 0; j < used; ++j) to[j] += factor * tile[i][j];
    }
  }
};

// Runs it on all the host's threads. Only the main thread may call this.
void add_product(const AddProduct& product);

}  // namespace rcudaenv::inference
