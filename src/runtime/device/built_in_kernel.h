// What a built-in kernel and its launch agree on. It is the same however the package is configured.
#pragma once

#include <rcudaenv/core/block.h>

#include "runtime/jit/kernel.h"
#include "runtime/jit/target.h"

namespace rcudaenv {

// A *_kernels.cpp defines it, with RCUDAENV_BUILT_IN(Body) from built_in_entry.h.
template <class Body, Target Value>
Kernel built_in(TargetTag<Value> target);

// The part of a grid that one launch runs.
struct Slice {
  i64 first_block;
  int threads;
};

// A kernel that calls `function(i)` for each i below `count`.
template <class Function>
struct ForEach : BlockDefaults {
  static constexpr int per_thread = 4;
  static constexpr int per_block = max_threads * per_thread;

  Function function;
  i64 count;

  RCUDAENV_INLINE void operator()(ThreadBlock block) const {
    for (int turn = 0; turn < per_thread; ++turn) {
      block.each([&](int thread) RCUDAENV_LAMBDA {
        const i64 i = (block.index * per_thread + turn) * max_threads + thread;
        if (i < count) function(i);
      });
    }
  }
};

}  // namespace rcudaenv
