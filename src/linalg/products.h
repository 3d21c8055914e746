// Three kernels for c = a b, each a step up from the last. vignette("matmul") explains them.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/core/lanes.h>

namespace rcudaenv {

RCUDAENV_INLINE float fused(float x, float y, float z) {
#if defined(__CUDACC__) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return RCUDAENV_LIBM(fmaf)(x, y, z);
#else
  return x * y + z;
#endif
}

// Matrices stored by columns. One launch adds up the terms from `first` to `end` of each element.
template <class T>
struct Multiplication {
  const T* a;  // rows x depth
  const T* b;  // depth x columns
  T* c;
  i64 rows;
  i64 columns;
  i64 depth;
  i64 first;
  i64 end;

  RCUDAENV_INLINE void put(i64 row, i64 column, T sum) const {
    T& element = c[column * rows + row];
    element = first == 0 ? sum : element + sum;
  }

  // It reads two numbers from global memory for each multiplication.
  RCUDAENV_INLINE void compute_element(i64 row, i64 column) const {
    T sum = 0;
    for (i64 k = first; k < end; ++k) sum = fused(a[k * rows + row], b[column * depth + k], sum);
    put(row, column, sum);
  }
};

// One block, with a thread for each element.
template <class T>
struct BlockProduct : BlockDefaults {
  static constexpr int max_threads = 1024;

  Multiplication<T> x;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    block.each([&](int thread)
                   RCUDAENV_LAMBDA { x.compute_element(thread % x.rows, thread / x.rows); });
  }
};

// A grid of blocks of 16 x 16 threads, each with one element.
template <class T>
struct GridProduct : BlockDefaults {
  static constexpr int side = 16;

  Multiplication<T> x;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    const Corner corner = corner_of(block, x.rows, side);
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const i64 row = corner.top + thread % side;
      const i64 column = corner.left + thread / side;
      if (row < x.rows && column < x.columns) x.compute_element(row, column);
    });
  }
};

// A block computes 128 x 128 elements from thin tiles of a and b in shared memory, so each number
// from global memory serves 128 multiplications. A thread computes 8 x 8 of them in registers, so
// each number from shared memory serves 8.
template <class T>
struct TiledProduct : BlockDefaults {
  static constexpr int side = 128;
  static constexpr int blocks_per_multiprocessor = sizeof(T) == 4 ? 2 : 1;

  Multiplication<T> x;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    const Corner corner = corner_of(block, x.rows, side);
    RCUDAENV_SHARED Tiles tiles;
    Registers<Sums> sums;
    Registers<Fetched> fetched;
    block.each([&](int thread) RCUDAENV_LAMBDA {
      sums[thread] = {};
      fetched[thread] = fetch(thread, corner, x.first);
    });

    for (i64 k = x.first; k < x.end; k += thickness) {
      block.each([&](int thread) RCUDAENV_LAMBDA { put_tiles(thread, fetched[thread], tiles); });
      block.sync();
      // The next tiles are on their way while these are multiplied.
      block.each([&](int thread) RCUDAENV_LAMBDA {
        fetched[thread] = fetch(thread, corner, k + thickness);
        multiply(thread, tiles, sums[thread]);
      });
      block.sync();
    }
    block.each([&](int thread) RCUDAENV_LAMBDA { store(thread, corner, sums[thread]); });
  }

 private:
  static constexpr int thickness = 8;
  static constexpr int own = 8;  // a thread's rows, and its columns
  static constexpr int loads = side * thickness / max_threads;

  // The padding spreads a warp's writes to `b` over all banks.
  struct alignas(16) Tiles {
    T a[thickness][side];
    T b[thickness][side + 4];
  };

  struct Fetched {
    T a[loads];
    T b[loads];
  };

  struct Sums {
    T at[own][own];  // [column][row]
  };

  // A thread's rows, or columns, are two runs of four. So it reads a run in one instruction, and a
  // warp's runs lie side by side.
  RCUDAENV_INLINE static int place(int position, int i) {
    return i / 4 * (side / 2) + position * 4 + i % 4;
  }

  // Neighbouring threads read neighbouring addresses. Beyond a matrix's edge, a tile has zeros.
  RCUDAENV_INLINE Fetched fetch(int thread, Corner corner, i64 start) const {
    Fetched next;
    RCUDAENV_UNROLL
    for (int i = 0; i < loads; ++i) {
      const i64 row = corner.top + (thread % 32 + 32 * i);
      const i64 k_of_a = start + thread / 32;
      next.a[i] = row < x.rows && k_of_a < x.end ? x.a[k_of_a * x.rows + row] : 0;
      const i64 column = corner.left + (thread / thickness + 32 * i);
      const i64 k_of_b = start + thread % thickness;
      next.b[i] = column < x.columns && k_of_b < x.end ? x.b[column * x.depth + k_of_b] : 0;
    }
    return next;
  }

  RCUDAENV_INLINE static void put_tiles(int thread, const Fetched& fetched, Tiles& tiles) {
    RCUDAENV_UNROLL
    for (int i = 0; i < loads; ++i) {
      tiles.a[thread / 32][thread % 32 + 32 * i] = fetched.a[i];
      tiles.b[thread % thickness][thread / thickness + 32 * i] = fetched.b[i];
    }
  }

  RCUDAENV_INLINE static void multiply(int thread, const Tiles& tiles, Sums& sums) {
    RCUDAENV_UNROLL_BY_8
    for (int k = 0; k < thickness; ++k) {
      T a[own];
      RCUDAENV_UNROLL
      for (int i = 0; i < own; ++i) a[i] = tiles.a[k][place(thread % 16, i)];
      RCUDAENV_UNROLL
      for (int j = 0; j < own; ++j) {
        const T b = tiles.b[k][place(thread / 16, j)];
        RCUDAENV_EACH_LANE
        for (int i = 0; i < own; ++i) sums.at[j][i] = fused(a[i], b, sums.at[j][i]);
      }
    }
  }

  RCUDAENV_INLINE void store(int thread, Corner corner, const Sums& sums) const {
    RCUDAENV_UNROLL
    for (int j = 0; j < own; ++j) {
      RCUDAENV_UNROLL
      for (int i = 0; i < own; ++i) {
        const i64 row = corner.top + place(thread % 16, i);
        const i64 column = corner.left + place(thread / 16, j);
        if (row < x.rows && column < x.columns) x.put(row, column, sums.at[j][i]);
      }
    }
  }
};

}  // namespace rcudaenv
