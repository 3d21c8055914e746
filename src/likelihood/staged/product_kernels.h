// The kernels for products with a tall matrix. A GPU and a CPU each have their own bodies for the
// large ones, in products_gpu.h and products_cpu.h.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/core/lanes.h>

#include "likelihood/staged/tile.h"

namespace rcudaenv {

// A block computes a square of a product with this side.
constexpr int product_side = 64;
constexpr int product_threads = 128;

struct FillOnes {
  double* column;

  RCUDAENV_INLINE void operator()(i64 row) const { column[row] = 1; }
};

// Computes the predictors that have one design, for every task: X B.
struct Predict : BlockDefaults {
  static constexpr int max_threads = product_threads;
  static constexpr int blocks_per_multiprocessor = 3;
  static constexpr int max_rows = 256;

  struct Output {
    int coefficients;  // the position of its first
    ColumnId column;
  };

  Tile tile;
  const ColumnId* design;
  int width;
  const double* coefficients;
  const Output* outputs;
  int output_count;
  int block_rows;  // on a CPU, `max_rows`
  bool is_exact;   // NA must stay apart from NaN

  RCUDAENV_INLINE void operator()(ThreadBlock block) const;
};

// The same for so few outputs that a GPU only has to read the design. A thread takes a row.
struct PredictFew : BlockDefaults {
  static constexpr int max_threads = product_threads;
  static constexpr int blocks_per_multiprocessor = 6;
  static constexpr int max_outputs = 2;

  Predict work;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    constexpr int batch = 16;  // loads that are in flight together
    RCUDAENV_SHARED const double* sources[max_threads];
    RCUDAENV_SHARED double factors[max_threads][max_outputs];
    const i64 last_row = work.tile.end - work.tile.first - 1;
    const auto output = [&](int k) RCUDAENV_LAMBDA {
      return work.outputs[lesser(k, work.output_count - 1)];
    };

    Registers<double> sums[max_outputs] = {};
    for (int first = 0; first < work.width; first += max_threads) {
      const int depth = lesser(work.width - first, +max_threads);
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const int j = first + lesser(thread, depth - 1);
        sources[thread] = work.tile.column(work.design[j]);
        for (int k = 0; k < max_outputs; ++k)
          factors[thread][k] = work.coefficients[output(k).coefficients + j];
      });
      block.sync();
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const i64 row = lesser(block.index * max_threads + thread, last_row);
        for (int j = 0; j < depth; j += batch) {
          double x[batch];
          RCUDAENV_UNROLL
          for (int i = 0; i < batch; ++i) x[i] = read_only(sources[j + i] + row);
          RCUDAENV_UNROLL
          for (int i = 0; i < batch * max_outputs; ++i) {
            double& sum = sums[i % max_outputs][thread];
            const double more =
                fused(x[i / max_outputs], factors[j + i / max_outputs][i % max_outputs], sum);
            sum = j + i / max_outputs < depth ? more : sum;
          }
        }
      });
      block.sync();
    }
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const i64 row = block.index * max_threads + thread;
      for (int k = 0; k < max_outputs && row <= last_row; ++k)
        work.tile.own(output(k).column)[row] = sums[k][thread];
    });
  }
};

// The operands of a cross product. A left one is two columns multiplied together.
//
// The sum for a pair goes to the total of their places. Where the product is symmetric, only its
// upper triangle is kept, packed by columns: a left operand then has the `rank` of its row, and a
// right one that of its column.
struct LeftOperand {
  ColumnId first;
  ColumnId second;
  int place;
  int rank = -1;
};

struct RightOperand {
  ColumnId column;
  int place;
  int rank = -1;
};

struct Operands {
  const LeftOperand* left;
  const RightOperand* right;
  int lefts;
  int rights;
};

// The first left and right operands of a square.
struct Square {
  int left;
  int right;
};

enum class LeftKind {
  single,  // each `second` is ones
  pair,
  exact_pair,  // zero times anything is zero
};

// Sums the product of each left operand and each right one over the rows: L'R. The rows are divided
// into parts, so that a small product can occupy the device, and each part adds to its own sums.
template <LeftKind Kind>
struct CrossMultiply : BlockDefaults {
  static constexpr int max_threads = product_threads;
  static constexpr int blocks_per_multiprocessor = Kind == LeftKind::single ? 3 : 2;

  Tile tile;
  Operands operands;
  const Square* squares;
  int square_count;
  i64 part_rows;
  double* partials;  // [part][left][right]

  RCUDAENV_INLINE void operator()(ThreadBlock block) const;
};

// The same for one left operand that is a single column, so that a GPU only has to read the right
// ones. A block takes a few of them, and a thread some rows.
struct CrossMultiplyOne : BlockDefaults {
  static constexpr int max_threads = product_threads;
  static constexpr int blocks_per_multiprocessor = 6;
  static constexpr int width = 8;  // so that registers can hold all of a step's loads at once

  Tile tile;
  Operands operands;
  i64 part_rows;
  double* partials;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    RCUDAENV_SHARED const double* sources[width];
    RCUDAENV_SHARED double shares[width][max_threads + 1];
    const i64 across = divide_up(operands.rights, width);
    const i64 part = block.index / across;
    const int first = static_cast<int>(block.index % across) * width;
    const i64 end = lesser((part + 1) * part_rows, tile.end - tile.first);
    block.each([&](int thread) RCUDAENV_LAMBDA {
      if (thread >= width) return;
      sources[thread] =
          tile.column(operands.right[lesser(first + thread, operands.rights - 1)].column);
    });
    block.sync();
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const double* left = tile.column(operands.left[0].first);
      double sums[width] = {};
      for (i64 row = part * part_rows + thread; row < end; row += max_threads) {
        double x[width];
        RCUDAENV_UNROLL
        for (int j = 0; j < width; ++j) x[j] = read_only(sources[j] + row);
        const double weight = read_only(left + row);
        RCUDAENV_UNROLL
        for (int j = 0; j < width; ++j) sums[j] = fused(x[j], weight, sums[j]);
      }
      RCUDAENV_UNROLL
      for (int j = 0; j < width; ++j) shares[j][thread] = sums[j];
    });
    block.sync();
    block.each([&](int thread) RCUDAENV_LAMBDA {
      if (thread >= lesser(+width, operands.rights - first)) return;
      double sum = 0;
      RCUDAENV_UNROLL_BY_8
      for (int k = 0; k < max_threads; ++k) sum += shares[thread][k];
      partials[part * operands.rights + first + thread] += sum;
    });
  }
};

// Adds up the parts of a cross product, in order. A GPU's threads share a sum, since there may be
// hundreds of parts and only a few sums.
struct AddParts : BlockDefaults {
  static constexpr int per_block = 32;

  Operands operands;
  const double* partials;
  int parts;
  double* results;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    RCUDAENV_SHARED double shares[max_threads / per_block][per_block];
    const int sharers = block.threads / per_block;
    const i64 count = i64{operands.lefts} * operands.rights;
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const i64 i = block.index * per_block + thread % per_block;
      double sum = 0;
      RCUDAENV_UNROLL_BY_8
      for (int part = thread / per_block; part < (i < count ? parts : 0); part += sharers)
        sum += partials[part * count + i];
      shares[thread / per_block][thread % per_block] = sum;
    });
    block.sync();
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const i64 i = block.index * per_block + thread;
      if (thread >= per_block || i >= count) return;
      const LeftOperand left = operands.left[i / operands.rights];
      const RightOperand right = operands.right[i % operands.rights];
      if (left.rank > right.rank) return;
      double sum = shares[0][thread];
      for (int k = 1; k < sharers; ++k) sum += shares[k][thread];
      results[left.place + (left.rank < 0 ? right.place : right.rank * (right.rank + 1) / 2)] = sum;
    });
  }
};

}  // namespace rcudaenv
