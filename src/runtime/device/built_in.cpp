#include "runtime/device/built_in.h"

#include <algorithm>

#include "runtime/platform/interrupts.h"
#include "runtime/platform/parallel.h"

namespace rcudaenv {
namespace {

// A GPU's launches don't hold R up, so there only a watchdog makes their length matter.
i64 blocks_per_slice(const Device& device, double cost) {
  constexpr double largest_grid = 0x1p31 - 1;
  const double blocks = std::min(1 + device.per_slice(cost), largest_grid);
  if (!device.is_gpu()) return thread_count() * static_cast<i64>(blocks);
  const DeviceInfo& info = device.info();
  const double enough_to_occupy = 8.0 * info.multiprocessors;
  return static_cast<i64>(info.has_watchdog ? std::max(blocks, enough_to_occupy) : largest_grid);
}

}  // namespace

void launch_in_slices(Device& device, Kernel kernel, LaunchShape shape, const void* body,
                      std::size_t body_bytes, double cost) {
  interrupts::for_each_slice(shape.blocks, blocks_per_slice(device, cost), [&](i64 first, i64 n) {
    const Slice part{first, shape.threads};
    const void* const arguments[] = {body, &part};
    const std::size_t sizes[] = {body_bytes, sizeof part};
    device.launch(kernel, LaunchShape{n, shape.threads}.grid(), {arguments, sizes, 2});
  });
}

}  // namespace rcudaenv
