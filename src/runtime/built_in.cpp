#include "runtime/built_in.h"

#include <algorithm>

#include "runtime/parallel.h"

namespace rcudaenv {

// A GPU's launches don't hold R up, so there only the size of a grid matters.
void launch_in_slices(Device& device, Kernel kernel, LaunchShape shape, const void* body,
                      std::size_t body_bytes, double cost) {
  constexpr i64 largest_grid = (i64{1} << 31) - 1;
  const i64 slice = device.is_gpu()
                        ? largest_grid
                        : thread_count() * (1 + static_cast<i64>(device.per_slice(cost)));
  for (i64 first = 0; first < shape.blocks; first += slice) {
    if (first > 0) host::check_interrupt();
    const Slice part{first, shape.threads};
    const void* const arguments[] = {body, &part};
    const std::size_t sizes[] = {body_bytes, sizeof part};
    const LaunchShape launched{std::min(slice, shape.blocks - first), shape.threads};
    device.launch(kernel, launched.grid(), {arguments, sizes, 2});
  }
}

}  // namespace rcudaenv
