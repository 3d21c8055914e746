// Products with a tall matrix on a CPU.
//
// A block copies a few hundred rows of its operands to aligned memory that stays in the cache, and
// then works on patches of the result that fit in the vector registers. The lanes of a vector are
// rows, as they are in the data, so nothing is transposed.
#pragma once

#include <rcudaenv/math/operations.h>

#include "likelihood/staged/product_kernels.h"

namespace rcudaenv {
// Each instruction set needs its own copy.
namespace {  // NOLINT(misc-anonymous-namespace-in-header)

constexpr int chunk_rows = Predict::max_rows;
constexpr int patch_long = 4;
constexpr int patch_short = lanes == 8 ? 4 : 2;  // AVX-512 has twice the registers

using Unaligned __attribute__((aligned(8), may_alias)) = Real;

// Some rows of a column. The extra vector puts neighbours in different sets of the cache.
struct Packed {
  Real at[chunk_rows / lanes + 1];

  // Zeros follow the `rows`, up to a whole patch.
  RCUDAENV_INLINE void fill(const double* column, i64 first, int rows) {
    const int whole = rows / lanes;
    for (int v = 0; v < whole; ++v) at[v] = vector_of(column, first + i64{v} * lanes);
    for (int v = whole; v < divide_up(rows, i64{patch_short} * lanes) * patch_short; ++v) {
      at[v] = from_lanes([&](int lane) RCUDAENV_LAMBDA {
        const int row = v * lanes + lane;
        return row >= rows ? 0 : column[first + row];
      });
    }
  }

  RCUDAENV_INLINE void multiply(const double* column, i64 first, int rows, bool is_exact) {
    const auto times = [&](Real x, Real y)
                           RCUDAENV_LAMBDA { return is_exact ? chain(x, y) : x * y; };
    const int whole = rows / lanes;
    for (int v = 0; v < whole; ++v) at[v] = times(at[v], vector_of(column, first + i64{v} * lanes));
    if (rows % lanes == 0) return;
    at[whole] = times(at[whole], from_lanes([&](int lane) RCUDAENV_LAMBDA {
                        return lane < rows % lanes ? column[first + i64{whole} * lanes + lane] : 0;
                      }));
  }

 private:
  static RCUDAENV_INLINE Real vector_of(const double* column, i64 row) {
    return *reinterpret_cast<const Unaligned*>(column + row);
  }
};

// The sums of neighbouring lanes of x, and then of y.
RCUDAENV_INLINE Real add_neighbours(Real x, Real y) {
  const auto every_other = [&](int first) RCUDAENV_LAMBDA {
    return from_lanes([&](int lane) RCUDAENV_LAMBDA {
      return 2 * lane < lanes ? x[(2 * lane + first) % lanes] : y[(2 * lane + first) % lanes];
    });
  };
  return every_other(0) + every_other(1);
}

// Writes the sums of products over `vectors`, as [left][right].
template <bool IsExact>
RCUDAENV_INLINE void multiply_patch(const Packed* left, const Packed* right, int vectors,
                                    double (&out)[patch_long * patch_short]) {
  constexpr int size = patch_long * patch_short;
  Real sums[size] = {};
  for (int v = 0; v < vectors; ++v) {
    RCUDAENV_UNROLL
    for (int k = 0; k < size; ++k) {
      const Real x = left[k / patch_short].at[v];
      const Real y = right[k % patch_short].at[v];
      sums[k] = IsExact ? sums[k] + chain(x, y) : fused(x, y, sums[k]);
    }
  }
  RCUDAENV_UNROLL
  for (int count = size / 2; count >= size / lanes; count /= 2) {
    RCUDAENV_UNROLL
    for (i64 k = 0; k < count; ++k) sums[k] = add_neighbours(sums[2 * k], sums[2 * k + 1]);
  }
  RCUDAENV_UNROLL
  for (int k = 0; k < size / lanes; ++k)
    *reinterpret_cast<Unaligned*>(out + i64{k} * lanes) = sums[k];
}

}  // namespace

RCUDAENV_INLINE void Predict::operator()(ThreadBlock block) const {
  const i64 across = divide_up(output_count, product_side);
  const auto first_output = static_cast<int>(block.index % across * product_side);
  const int end_output = lesser(first_output + product_side, output_count);
  const i64 first_row = block.index / across * chunk_rows;
  const auto rows = static_cast<int>(lesser<i64>(tile.end - tile.first - first_row, chunk_rows));

  Packed columns[product_side];
  for (int first = 0; first < width; first += product_side) {
    const int depth = lesser(width - first, product_side);
    for (int j = 0; j < depth; ++j)
      columns[j].fill(tile.column(design[first + j]), first_row, rows);

    // A patch past the last output repeats that one.
    for (int output = first_output; output < end_output; output += patch_long) {
      const double* factors[patch_long];
      Unaligned* out[patch_long];
      for (int i = 0; i < patch_long; ++i) {
        const Output own = outputs[lesser(output + i, end_output - 1)];
        factors[i] = coefficients + own.coefficients + first;
        out[i] = reinterpret_cast<Unaligned*>(tile.own(own.column) + first_row);
      }
      for (int v = 0; v * lanes < rows; v += patch_short) {
        constexpr int size = patch_long * patch_short;
        Real sums[size];
        RCUDAENV_UNROLL
        for (int k = 0; k < size; ++k)
          sums[k] = first > 0 ? out[k / patch_short][v + k % patch_short] : real(0);
        for (int j = 0; j < depth; ++j) {
          RCUDAENV_UNROLL
          for (int k = 0; k < size; ++k) {
            sums[k] = multiply_add(columns[j].at[v + k % patch_short], factors[k / patch_short][j],
                                   sums[k]);
          }
        }
        RCUDAENV_UNROLL
        for (int k = 0; k < size; ++k) out[k / patch_short][v + k % patch_short] = sums[k];
      }
    }
  }
}

template <LeftKind Kind>
RCUDAENV_INLINE void CrossMultiply<Kind>::operator()(ThreadBlock block) const {
  constexpr bool is_exact = Kind == LeftKind::exact_pair;
  const Square square = squares[block.index % square_count];
  const i64 part = block.index / square_count;
  const i64 end = lesser((part + 1) * part_rows, tile.end - tile.first);
  const int lefts = lesser(operands.lefts - square.left, product_side);
  const int rights = lesser(operands.rights - square.right, product_side);
  const LeftOperand* left_operands = operands.left + square.left;
  const RightOperand* right_operands = operands.right + square.right;
  double* out = partials + (part * operands.lefts + square.left) * operands.rights + square.right;

  Packed left[patch_long];
  Packed right[product_side];
  for (int j = rights; j % patch_short != 0; ++j) right[j] = {};
  for (i64 first = part * part_rows; first < end; first += chunk_rows) {
    const auto rows = static_cast<int>(lesser<i64>(end - first, chunk_rows));
    const auto vectors = static_cast<int>(divide_up(rows, lanes));
    for (int j = 0; j < rights; ++j)
      right[j].fill(tile.column(right_operands[j].column), first, rows);

    for (int top = 0; top < lefts; top += patch_long) {
      int least_rank = left_operands[top].rank;
      for (int i = 0; i < patch_long; ++i) {
        const LeftOperand operand = left_operands[lesser(top + i, lefts - 1)];
        least_rank = lesser(least_rank, operand.rank);
        left[i].fill(tile.column(operand.first), first, rows);
        if (operand.second != ones_column)
          left[i].multiply(tile.column(operand.second), first, rows, is_exact);
      }
      for (int edge = 0; edge < rights; edge += patch_short) {
        const int columns = lesser(rights - edge, patch_short);
        if (right_operands[edge + columns - 1].rank < least_rank) continue;
        double sums[patch_long * patch_short];
        multiply_patch<is_exact>(left, right + edge, vectors, sums);
        for (int i = 0; i < lesser(lefts - top, patch_long); ++i) {
          for (int j = 0; j < columns; ++j)
            out[i64{top + i} * operands.rights + edge + j] += sums[i * patch_short + j];
        }
      }
    }
  }
}

}  // namespace rcudaenv
