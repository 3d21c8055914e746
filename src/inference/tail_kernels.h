// The kernels that form a factor's tail on a device, and read its inverse (device_tail.h).
#pragma once

#include <rcudaenv/core/block.h>

namespace rcudaenv::inference {

// The elements of the head's factor, by column. Those of a column that are in the tail come last.
struct HeadColumns {
  const double* numbers;  // and then the pivots
  const int* rows;        // counted from the start of the tail, so negative in the head
  const int* columns;     // [element]
  const int* firsts;      // [column]: its first element in the tail
  const int* ends;        // [column]
  int elements;
};

// A block takes the head's contributions from one row of the tail's lower triangle. It takes the
// columns in turn, so the order of each sum is fixed.
struct SubtractHead : BlockDefaults {
  static constexpr int max_threads = 64;
  static constexpr int blocks_per_multiprocessor = 16;

  HeadColumns head;
  const int* starts;    // [row], and then the end of the last
  const int* elements;  // those of each row
  double* square;
  int side;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    struct Update {
      int first;
      int last;
      double factor;
    };
    RCUDAENV_SHARED Update updates[max_threads];
    const i64 i = side - 1 - block.index;  // The last rows have the most to do.
    double* row = square + i * side;
    for (int next = starts[i], end = starts[i + 1]; next < end; next += block.threads) {
      const int count = lesser(block.threads, end - next);
      block.each([&](int thread) RCUDAENV_LAMBDA {
        if (thread >= count) return;
        const int e = elements[next + thread];
        const int j = head.columns[e];
        updates[thread] = {head.firsts[j], e, head.numbers[e] * head.numbers[head.elements + j]};
      });
      block.sync();
      for (int k = 0; k < count; ++k) {
        block.each([&](int thread) RCUDAENV_LAMBDA {
          const Update update = updates[k];
          for (int e = update.first + thread; e <= update.last; e += block.threads)
            row[head.rows[e]] -= update.factor * head.numbers[e];
        });
        block.sync();
      }
    }
  }
};

// For each element of the head, minus the tail's inverse times the part of its column in the tail.
struct MultiplyHead {
  HeadColumns head;
  const double* inverse;
  int side;
  double* out;

  RCUDAENV_INLINE void operator()(i64 e) const {
    double sum = 0;
    if (head.rows[e] >= 0) {
      const double* row = inverse + i64{head.rows[e]} * side;
      for (int f = head.firsts[head.columns[e]], end = head.ends[head.columns[e]]; f < end; ++f)
        sum -= row[head.rows[f]] * head.numbers[f];
    }
    out[e] = sum;
  }
};

// Copies between a list and some places of a square, in either direction.
struct MoveElements {
  double* square;
  const i64* places;
  double* list;
  bool fills_square;

  RCUDAENV_INLINE void operator()(i64 i) const {
    if (fills_square) {
      square[places[i]] = list[i];
    } else {
      list[i] = square[places[i]];
    }
  }
};

}  // namespace rcudaenv::inference
