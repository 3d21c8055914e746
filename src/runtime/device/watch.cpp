#include "runtime/device/watch.h"

#include <new>

#include "runtime/platform/interrupts.h"

namespace rcudaenv {
namespace {

Signals& signals_of(Device& device) {
  return *reinterpret_cast<Signals*>(static_cast<std::byte*>(device.scratch().mapped) +
                                     free_mapped_bytes(device));
}

}  // namespace

Watch make_watch(Device& device) {
  Signals& signals = signals_of(device);
  const Cancellation own{&signals.cancelled, nullptr};
  return {&signals, device.is_gpu() ? own : device.mailbox().cancellation, 0, false};
}

void run_watched(Device& device, Kernel kernel, const Grid& grid, const void* const* arguments) {
  device.wait();  // so that an interrupt cancels only this kernel
  Signals& signals = *new (&signals_of(device)) Signals{};
  device.launch(kernel, grid, {arguments});
  Queue& stream = device.queue();
  interrupts::supervise([&] {
    while (!stream.is_idle()) signals.cancelled = interrupts::should_stop() ? 1 : 0;
  });
  if (signals.endless_row != 0) throw EndlessRow{signals.endless_row - 1};
}

}  // namespace rcudaenv
