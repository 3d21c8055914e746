// Products with a tall matrix on a GPU's float64 tensor cores.
//
// A block's four warps compute a square of the result. They bring both operands to shared memory a
// chunk at a time, with neighbouring threads reading neighbouring rows. The warps take alternate
// fragments of the square, so that a narrow product still uses more than one tensor core.
#pragma once

#include <rcudaenv/core/lanes.h>

#include "likelihood/staged/product_kernels.h"

namespace rcudaenv {
namespace tensor {

constexpr int chunk = 32;                                      // of the dimension that is summed
constexpr int loads = product_side * chunk / product_threads;  // by each thread, of one operand

// With these strides, the threads that read a fragment use different banks.
constexpr int padded_chunk = chunk + 4;
constexpr int padded_side = product_side + 4;

// d += a b, for a 16 x 4 fragment times a 4 x 8 one, as PTX's mma.m16n8k4 divides them in a warp.
RCUDAENV_INLINE void multiply_fragments([[maybe_unused]] double (&d)[4],
                                        [[maybe_unused]] const double (&a)[2],
                                        [[maybe_unused]] double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
      "{%0, %1, %2, %3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a[0]), "d"(a[1]), "d"(b));
#elif __CUDA_ARCH__ >= 800
  RCUDAENV_UNROLL
  for (int half = 0; half < 2; ++half) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(d[2 * half]), "+d"(d[2 * half + 1])
                 : "d"(a[half]), "d"(b));
  }
#endif
}

#if __CUDA_ARCH__ >= 800
constexpr bool has_tensor_cores = true;
#else
constexpr bool has_tensor_cores = false;
#endif

// A chunk of both operands in shared memory, and the part of the square that is wanted.
template <int RowStride, int DepthStride>
struct Chunks {
  const double* left;
  const double* right;
  int rows;
  int columns;

  RCUDAENV_INLINE double a(int row, int k) const { return left[row * RowStride + k * DepthStride]; }
  RCUDAENV_INLINE double b(int column, int k) const { return right[column * padded_chunk + k]; }
};

// One thread's elements of the square.
struct Sums {
  double at[2][4][4];

  static RCUDAENV_INLINE int top(int thread, int i) { return (2 * i + thread / 32 % 2) * 16; }
  static RCUDAENV_INLINE int edge(int thread, int j) { return (2 * j + thread / 64) * 8; }

  // Calls f(row, column, sum).
  template <class F>
  RCUDAENV_INLINE void for_each(int thread, const F& f) {
    RCUDAENV_UNROLL
    for (int i = 0; i < 2; ++i) {
      RCUDAENV_UNROLL
      for (int j = 0; j < 4; ++j) {
        RCUDAENV_UNROLL
        for (int e = 0; e < 4; ++e) {
          f(top(thread, i) + thread % 32 / 4 + e / 2 * 8, edge(thread, j) + thread % 4 * 2 + e % 2,
            at[i][j][e]);
        }
      }
    }
  }

  template <class Operands>
  RCUDAENV_INLINE void add_by_tensor_cores(int thread, const Operands& in) {
    const int line = thread % 32 / 4;
    if (top(thread, 0) >= in.rows || edge(thread, 0) >= in.columns) return;
    RCUDAENV_UNROLL_BY_2
    for (int step = 0; step < chunk; step += 4) {
      const int k = step + thread % 4;
      double a[2][2];
      RCUDAENV_UNROLL
      for (int i = 0; i < 4; ++i) a[i / 2][i % 2] = in.a(top(thread, i / 2) + i % 2 * 8 + line, k);
      RCUDAENV_UNROLL
      for (int j = 0; j < 4; ++j) {
        if (edge(thread, j) >= in.columns) break;
        const double b = in.b(edge(thread, j) + line, k);
        multiply_fragments(at[0][j], a[0], b);
        if (top(thread, 1) < in.rows) multiply_fragments(at[1][j], a[1], b);
      }
    }
  }

  // add(a, b, sum) returns the new sum.
  template <class Operands, class Add>
  RCUDAENV_INLINE void add_singly(int thread, const Operands& in, const Add& add) {
    RCUDAENV_NO_UNROLL
    for (int k = 0; k < chunk; ++k) {
      for_each(thread, [&](int row, int column, double& sum) RCUDAENV_LAMBDA {
        if (row < in.rows && column < in.columns) sum = add(in.a(row, k), in.b(column, k), sum);
      });
    }
  }
};

RCUDAENV_INLINE double element_of(const double* column, i64 row) {
#ifdef __CUDACC__
  return column != nullptr ? __ldg(column + row) : 1;
#else
  return column != nullptr ? column[row] : 1;
#endif
}

}  // namespace tensor

RCUDAENV_INLINE void Predict::operator()(ThreadBlock block) const {
  using namespace tensor;
  RCUDAENV_SHARED double left[chunk][padded_side];
  RCUDAENV_SHARED double right[product_side][padded_chunk];
  RCUDAENV_SHARED const double* sources[chunk];
  RCUDAENV_SHARED Output mine[product_side];

  const auto across = static_cast<unsigned>(divide_up(output_count, product_side));
  const auto index = static_cast<unsigned>(block.index);
  const int first_output = static_cast<int>(index % across) * product_side;
  const i64 first_row = i64{index / across} * product_side;
  const Chunks<1, padded_side> in{
      left[0], right[0],
      static_cast<int>(lesser<i64>(tile.end - tile.first - first_row, product_side)),
      lesser(output_count - first_output, product_side)};

  Registers<Sums> sums{};
  for (int first = 0; first < width; first += chunk) {
    const int depth = lesser(width - first, chunk);
    block.each([&](int thread) RCUDAENV_LAMBDA {
      if (thread < depth) sources[thread] = tile.column(design[first + thread]);
      if (first == 0 && thread < in.columns) mine[thread] = outputs[first_output + thread];
    });
    block.sync();
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const int row = thread % product_side;
      RCUDAENV_UNROLL
      for (int i = 0; i < loads; ++i) {
        const int k = thread / product_side + 2 * i;
        left[k][row] = k < depth && row < in.rows ? element_of(sources[k], first_row + row) : 0;
      }
      const int k = thread % chunk;
      RCUDAENV_UNROLL_BY_4
      for (int column = thread / chunk; column < in.columns; column += product_threads / chunk) {
        right[column][k] =
            k < depth ? element_of(coefficients, mine[column].coefficients + first + k) : 0;
      }
    });
    block.sync();
    block.each([&](int thread) RCUDAENV_LAMBDA {
      if (has_tensor_cores && !is_exact) return sums[thread].add_by_tensor_cores(thread, in);
      sums[thread].add_singly(thread, in, [](double x, double y, double sum) RCUDAENV_LAMBDA {
        return fused(x, y, sum);
      });
    });
  }
  block.each([&](int thread) RCUDAENV_LAMBDA {
    sums[thread].for_each(thread, [&](int row, int column, double sum) RCUDAENV_LAMBDA {
      if (row < in.rows && column < in.columns)
        tile.own(mine[column].column)[first_row + row] = sum;
    });
  });
}

// The next chunk travels to registers while this one is multiplied.
template <bool HasPairs>
RCUDAENV_INLINE void CrossMultiply<HasPairs>::operator()(ThreadBlock block) const {
  using namespace tensor;
  RCUDAENV_SHARED double left[product_side][padded_chunk];
  RCUDAENV_SHARED double right[product_side][padded_chunk];
  RCUDAENV_SHARED const double* sources[3][product_side];

  const Square square = squares[block.index % square_count];
  const i64 part = block.index / square_count;
  const i64 end = lesser((part + 1) * part_rows, tile.end - tile.first);
  const Chunks<padded_chunk, 1> in{left[0], right[0],
                                   lesser(operands.lefts - square.left, product_side),
                                   lesser(operands.rights - square.right, product_side)};
  block.each([&](int thread) RCUDAENV_LAMBDA {
    if (thread >= product_side) return;
    const LeftOperand* operand = operands.left + square.left + thread;
    sources[0][thread] = thread < in.rows ? tile.column(operand->first) : nullptr;
    sources[1][thread] = thread < in.rows ? tile.column(operand->second) : nullptr;
    sources[2][thread] =
        thread < in.columns ? tile.column(operands.right[square.right + thread].column) : nullptr;
  });
  block.sync();

  struct Fetched {
    double at[3][loads];
  };
  Registers<Fetched> fetched;
  const auto line_of = [](int thread, int i) RCUDAENV_LAMBDA {
    return thread / chunk + i * (product_threads / chunk);
  };
  const auto fetch = [&](int thread, i64 first) RCUDAENV_LAMBDA {
    const i64 row = lesser(first + thread % chunk, end - 1);
    RCUDAENV_UNROLL
    for (int k = 0; k < 3; k += HasPairs ? 1 : 2) {
      RCUDAENV_UNROLL
      for (int i = 0; i < loads; ++i)
        fetched[thread].at[k][i] = element_of(sources[k][line_of(thread, i)], row);
    }
  };

  Registers<Sums> sums{};
  block.each([&](int thread) RCUDAENV_LAMBDA { fetch(thread, part * part_rows); });
  for (i64 first = part * part_rows; first < end; first += chunk) {
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const bool is_real = first + thread % chunk < end;
      const auto& at = fetched[thread].at;
      RCUDAENV_UNROLL
      for (int i = 0; i < loads; ++i) {
        double x = at[0][i];
        if (HasPairs) x = is_exact ? product_or_zero(x, at[1][i]) : x * at[1][i];
        left[line_of(thread, i)][thread % chunk] = is_real ? x : 0;
        right[line_of(thread, i)][thread % chunk] = is_real ? at[2][i] : 0;
      }
    });
    block.sync();
    block.each([&](int thread) RCUDAENV_LAMBDA {
      if (first + chunk < end) fetch(thread, first + chunk);
      if (has_tensor_cores && !is_exact) return sums[thread].add_by_tensor_cores(thread, in);
      sums[thread].add_singly(thread, in, [&](double x, double y, double sum) RCUDAENV_LAMBDA {
        return is_exact ? sum + product_or_zero(x, y) : fused(x, y, sum);
      });
    });
    block.sync();
  }

  double* out = partials + (part * operands.lefts + square.left) * operands.rights + square.right;
  block.each([&](int thread) RCUDAENV_LAMBDA {
    sums[thread].for_each(thread, [&](int row, int column, double sum) RCUDAENV_LAMBDA {
      if (row < in.rows && column < in.columns) out[i64{row} * operands.rights + column] += sum;
    });
  });
}

}  // namespace rcudaenv
