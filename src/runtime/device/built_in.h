// Launches built-in kernels. They have the form of rcudaenv/core/block.h, and are compiled ahead of
// time for each target.
#pragma once

#include <rcudaenv/core/block.h>

#include "runtime/device/device.h"
#include "runtime/jit/built_targets.h"

namespace rcudaenv {

// A *_kernels.cpp defines it, with RCUDAENV_BUILT_IN(Body) from built_in_entry.h.
template <class Body, Target Value>
Kernel built_in(TargetTag<Value> target);

// The part of a grid that one launch runs.
struct Slice {
  i64 first_block;
  int threads;
};

// The kernel takes `body` and a Slice. `cost` is that of one block, in multiply-adds.
void launch_in_slices(Device& device, Kernel kernel, LaunchShape shape, const void* body,
                      std::size_t body_bytes, double cost);

template <class Body>
void launch(Device& device, const Body& body, LaunchShape shape, double cost) {
  const Kernel kernel =
      with_target(device.info().target, [](auto target) { return built_in<Body>(target); });
  launch_in_slices(device, kernel, shape, &body, sizeof body, cost);
}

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

template <class Function>
void for_each_index(Device& device, i64 count, const Function& function) {
  using Body = ForEach<Function>;
  constexpr double cost_of_element = 200;
  launch(device, Body{{}, function, count}, {divide_up(count, Body::per_block), Body::max_threads},
         cost_of_element * Body::per_block);
}

}  // namespace rcudaenv
