// Products with a tall matrix on a GPU's float64 tensor cores.
//
// A block's four warps compute a square of the result. They bring both operands to shared memory a
// chunk at a time, with neighbouring threads reading neighbouring rows. The warps take alternate
// fragments of the square, so that a narrow product still uses all four tensor cores.
//
// A branch among a thread's loads would make each wait for the last. So an operand that is past an
// edge repeats the last one, and a narrow square gets code of its own.
#pragma once

#include "likelihood/staged/product_kernels.h"

namespace rcudaenv {
namespace tensor {

constexpr int chunk = 32;  // of the dimension that is summed
constexpr int warps = product_threads / 32;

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

// These say that the address is in global memory, so that they hold up no read of shared memory. No
// other thread adds to the same place: the atomic instruction only saves waiting for a load.
#ifdef __CUDACC__
RCUDAENV_INLINE void write_to(double* place, double x) { __stcg(place, x); }
RCUDAENV_INLINE void add_to(double* place, double x) { atomicAdd(place, x); }
#else
RCUDAENV_INLINE void write_to(double* place, double x) { *place = x; }
RCUDAENV_INLINE void add_to(double* place, double x) { *place += x; }
#endif

// The part of a square that is computed.
template <int Rows, int Columns>
struct Shape {
  static constexpr int rows = Rows;
  static constexpr int columns = Columns;
};

// Calls f(shape) for the least that has so many columns.
template <int Rows, class F>
RCUDAENV_INLINE void with_columns(int columns, const F& f) {
  if (columns > 32) return f(Shape<Rows, 64>());
  if (columns > 16) return f(Shape<Rows, 32>());
  f(Shape<Rows, 16>());
}

// One thread's elements of a shape. The left operand's chunk has these strides, and the right's is
// [column][padded_chunk].
template <class Size, int RowStride, int DepthStride>
struct Sums {
  static constexpr int down = Size::rows / 32;  // fragments
  static constexpr int across = Size::columns / 16;

  double at[down][across][4];

  static RCUDAENV_INLINE int row(int thread, int i, int half) {
    return (2 * i + thread / 32 % 2) * 16 + half * 8 + thread % 32 / 4;
  }
  static RCUDAENV_INLINE int edge(int thread, int j) { return (2 * j + thread / 64) * 8; }

  // Calls f(row, column, sum).
  template <class F>
  RCUDAENV_INLINE void for_each(int thread, const F& f) {
    RCUDAENV_UNROLL
    for (int n = 0; n < down * across * 4; ++n) {
      const int i = n / 4 % down;
      const int j = n / 4 / down;
      f(row(thread, i, n / 2 % 2), edge(thread, j) + thread % 4 * 2 + n % 2, at[i][j][n % 4]);
    }
  }

  RCUDAENV_INLINE void add_by_tensor_cores(int thread, const double* left, const double* right) {
    RCUDAENV_UNROLL
    for (int step = 0; step < chunk; step += 4) {
      const int k = step + thread % 4;
      double a[down][2];
      RCUDAENV_UNROLL
      for (int i = 0; i < 2 * down; ++i)
        a[i / 2][i % 2] = left[row(thread, i / 2, i % 2) * RowStride + k * DepthStride];
      RCUDAENV_UNROLL
      for (int j = 0; j < across; ++j) {
        const double b = right[(edge(thread, j) + thread % 32 / 4) * padded_chunk + k];
        RCUDAENV_UNROLL
        for (int i = 0; i < down; ++i) multiply_fragments(at[i][j], a[i], b);
      }
    }
  }

  // add(a, b, sum) returns the new sum.
  template <class Add>
  RCUDAENV_INLINE void add_singly(int thread, const double* left, const double* right,
                                  const Add& add) {
    RCUDAENV_NO_UNROLL
    for (int k = 0; k < chunk; ++k) {
      for_each(thread, [&](int i, int j, double& sum) RCUDAENV_LAMBDA {
        sum = add(left[i * RowStride + k * DepthStride], right[j * padded_chunk + k], sum);
      });
    }
  }

  RCUDAENV_INLINE void add(int thread, const double* left, const double* right, bool keeps_na) {
    if (has_tensor_cores && !keeps_na) return add_by_tensor_cores(thread, left, right);
    add_singly(thread, left, right,
               [](double x, double y, double sum) RCUDAENV_LAMBDA { return fused(x, y, sum); });
  }
};

// The elements that a thread brings of `Lines` columns, of which each warp takes every fourth.
template <int Lines>
struct Fetched {
  double at[Lines / warps];

  static RCUDAENV_INLINE int line(int thread, int i) { return thread / 32 + i * warps; }

  RCUDAENV_INLINE void load(int thread, const double* const* sources, i64 place) {
    RCUDAENV_UNROLL
    for (int i = 0; i < Lines / warps; ++i) at[i] = read_only(sources[line(thread, i)] + place);
  }

  // Stores element(i), or zeros unless `is_real`.
  template <class F>
  static RCUDAENV_INLINE void store(int thread, double* to, bool is_real, const F& element) {
    RCUDAENV_UNROLL
    for (int i = 0; i < Lines / warps; ++i) {
      const double x = element(i);
      to[line(thread, i) * padded_chunk + thread % 32] = is_real ? x : 0;
    }
  }

  RCUDAENV_INLINE void store(int thread, double* to, bool is_real) const {
    store(thread, to, is_real, [&](int i) RCUDAENV_LAMBDA { return at[i]; });
  }
};

}  // namespace tensor

// A narrow design's coefficients stay in shared memory for all of the block's rows.
RCUDAENV_INLINE void Predict::operator()(ThreadBlock block) const {
  using namespace tensor;
  RCUDAENV_SHARED double left[chunk * padded_side];
  RCUDAENV_SHARED double right[product_side * padded_chunk];
  RCUDAENV_SHARED const double* columns[chunk];
  RCUDAENV_SHARED const double* factors[product_side];
  RCUDAENV_SHARED double* targets[product_side];

  const auto across = static_cast<unsigned>(divide_up(output_count, product_side));
  const auto index = static_cast<unsigned>(block.index);
  const int first_output = static_cast<int>(index % across) * product_side;
  const i64 first_row = i64{index / across} * block_rows;
  const i64 end_row = lesser(first_row + block_rows, tile.end - tile.first);
  block.each([&](int thread) RCUDAENV_LAMBDA {
    if (thread >= product_side) return;
    const Output output = outputs[lesser(first_output + thread, output_count - 1)];
    factors[thread] = coefficients + output.coefficients;
    targets[thread] = tile.own(output.column);
  });

  with_columns<product_side>(output_count - first_output, [&](auto shape) RCUDAENV_LAMBDA {
    using Size = decltype(shape);
    for (i64 top = first_row; top < end_row; top += product_side) {
      Registers<Sums<Size, 1, padded_side>> sums{};
      for (int first = 0; first < width; first += chunk) {
        const int depth = lesser(width - first, chunk);
        const bool is_new = width > chunk || top == first_row;
        block.each([&](int thread) RCUDAENV_LAMBDA {
          if (is_new && thread < chunk)
            columns[thread] = tile.column(design[first + lesser(thread, depth - 1)]);
        });
        block.sync();
        block.each([&](int thread) RCUDAENV_LAMBDA {
          const int own_row = thread % product_side;
          const i64 row = lesser(top + own_row, end_row - 1);
          double x[chunk / 2];
          RCUDAENV_UNROLL
          for (int i = 0; i < chunk / 2; ++i)
            x[i] = read_only(columns[thread / product_side + 2 * i] + row);
          if (is_new) {
            Fetched<Size::columns> fetched;
            fetched.load(thread, factors, first + lesser(thread % chunk, depth - 1));
            fetched.store(thread, right, thread % chunk < depth);
          }
          RCUDAENV_UNROLL
          for (int i = 0; i < chunk / 2; ++i) {
            const int k = thread / product_side + 2 * i;
            left[k * padded_side + own_row] = k < depth ? x[i] : 0;
          }
        });
        block.sync();
        block.each([&](int thread)
                       RCUDAENV_LAMBDA { sums[thread].add(thread, left, right, is_exact); });
      }
      block.each([&](int thread) RCUDAENV_LAMBDA {
        sums[thread].for_each(thread, [&](int row, int column, double sum) RCUDAENV_LAMBDA {
          write_to(targets[column] + top + row, sum);
        });
      });
    }
  });
}

// The next chunk travels to registers while this one is multiplied.
template <LeftKind Kind>
RCUDAENV_INLINE void CrossMultiply<Kind>::operator()(ThreadBlock block) const {
  using namespace tensor;
  RCUDAENV_SHARED double left[product_side * padded_chunk];
  RCUDAENV_SHARED double right[product_side * padded_chunk];
  RCUDAENV_SHARED const double* sources[3][product_side];

  const Square square = squares[block.index % square_count];
  const i64 part = block.index / square_count;
  const i64 end = lesser((part + 1) * part_rows, tile.end - tile.first);
  const int rows = lesser(operands.lefts - square.left, product_side);
  const int columns = lesser(operands.rights - square.right, product_side);
  block.each([&](int thread) RCUDAENV_LAMBDA {
    if (thread >= product_side) return;
    const LeftOperand operand = operands.left[square.left + lesser(thread, rows - 1)];
    sources[0][thread] = tile.column(operand.first);
    sources[1][thread] = tile.column(operand.second);
    sources[2][thread] =
        tile.column(operands.right[square.right + lesser(thread, columns - 1)].column);
  });
  block.sync();

  const auto multiply = [&](auto shape) RCUDAENV_LAMBDA {
    using Size = decltype(shape);
    Registers<Fetched<Size::rows>> firsts;
    Registers<Fetched<Size::rows>> seconds;
    Registers<Fetched<Size::columns>> others;
    const auto fetch = [&](int thread, i64 first) RCUDAENV_LAMBDA {
      const i64 row = lesser(first + thread % chunk, end - 1);
      others[thread].load(thread, sources[2], row);
      firsts[thread].load(thread, sources[0], row);
      if (Kind != LeftKind::single) seconds[thread].load(thread, sources[1], row);
    };

    Registers<Sums<Size, padded_chunk, 1>> sums{};
    block.each([&](int thread) RCUDAENV_LAMBDA { fetch(thread, part * part_rows); });
    for (i64 first = part * part_rows; first < end; first += chunk) {
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const bool is_real = first + thread % chunk < end;
        others[thread].store(thread, right, is_real);
        Fetched<Size::rows>::store(thread, left, is_real, [&](int i) RCUDAENV_LAMBDA {
          const double x = firsts[thread].at[i];
          if (Kind == LeftKind::single) return x;
          const double y = seconds[thread].at[i];
          return Kind == LeftKind::pair ? x * y : product_or_zero(x, y);
        });
      });
      block.sync();
      block.each([&](int thread) RCUDAENV_LAMBDA {
        if (first + chunk < end) fetch(thread, first + chunk);
        if (Kind != LeftKind::exact_pair) return sums[thread].add(thread, left, right, false);
        sums[thread].add_singly(thread, left, right,
                                [](double x, double y, double sum)
                                    RCUDAENV_LAMBDA { return sum + product_or_zero(x, y); });
      });
      block.sync();
    }

    double* out = partials + (part * operands.lefts + square.left) * operands.rights + square.right;
    block.each([&](int thread) RCUDAENV_LAMBDA {
      sums[thread].for_each(thread, [&](int row, int column, double sum) RCUDAENV_LAMBDA {
        if (row < rows && column < columns) add_to(out + i64{row} * operands.rights + column, sum);
      });
    });
  };
  if (rows > product_side / 2) {
    with_columns<product_side>(columns, multiply);
  } else {
    with_columns<product_side / 2>(columns, multiply);
  }
}

}  // namespace rcudaenv
