// Finishes the sums that a row function keeps in memory.
#pragma once

#include <rcudaenv/core/block.h>
#include <rcudaenv/math/sum.h>
#include <rcudaenv/reduce/row_memory.h>

namespace rcudaenv {

// Writes each task's accumulators, and then its scattered sums. A GPU may have thousands of copies
// of a few accumulators, so if a block has more threads than sums, several share each.
struct Collect : BlockDefaults {
  static constexpr int per_block = 32;

  RowMemory memory;
  double* sums;
  i64 count;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    RCUDAENV_SHARED Sum shares[max_threads / per_block][per_block];
    const int sharers = block.threads / per_block;
    const int slots = memory.accumulator_slots + memory.scatter_slots;
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const i64 i = block.index * per_block + thread % per_block;
      const i64 task = i / slots;
      const i64 slot = i % slots;
      const int copies = i < count && slot < memory.accumulator_slots ? memory.copies : 0;
      Sum sum{};
      RCUDAENV_UNROLL_BY_8
      for (int copy = thread / per_block; copy < copies; copy += sharers)
        sum.add(
            memory.accumulators[(task * memory.copies + copy) * memory.accumulator_slots + slot]);
      shares[thread / per_block][thread % per_block] = sum;
    });
    block.sync();
    block.each([&](int thread) RCUDAENV_LAMBDA {
      const i64 i = block.index * per_block + thread;
      if (thread >= per_block || i >= count) return;
      Sum sum = shares[0][thread];
      for (int k = 1; k < sharers; ++k) sum.add(shares[k][thread]);
      const i64 scattered = i % slots - memory.accumulator_slots;
      sums[i] = scattered < 0
                    ? sum.value()
                    : memory.scattered[i / slots * memory.scatter_slots + scattered].value();
    });
  }
};

}  // namespace rcudaenv
