// Launches built-in kernels. They have the form of rcudaenv/core/block.h, and are compiled ahead of
// time for each target.
#pragma once

#include "runtime/device/built_in_kernel.h"
#include "runtime/device/device.h"
#include "runtime/jit/built_targets.h"

namespace rcudaenv {

// The kernel takes `body` and a Slice. `cost` is that of one block, in multiply-adds.
void launch_in_slices(Device& device, Kernel kernel, LaunchShape shape, const void* body,
                      std::size_t body_bytes, double cost);

template <class Body>
void launch(Device& device, const Body& body, LaunchShape shape, double cost) {
  const Kernel kernel =
      with_target(device.info().target, [](auto target) { return built_in<Body>(target); });
  launch_in_slices(device, kernel, shape, &body, sizeof body, cost);
}

template <class Function>
void for_each_index(Device& device, i64 count, const Function& function) {
  using Body = ForEach<Function>;
  constexpr double cost_of_element = 200;
  launch(device, Body{{}, function, count}, {divide_up(count, Body::per_block), Body::max_threads},
         cost_of_element * Body::per_block);
}

}  // namespace rcudaenv
