#include "runtime/watching.h"

#include <new>

#include "runtime/error.h"
#include "runtime/host.h"

namespace rcudaenv {
namespace {

Signals& signals_of(Device& device) {
  return *reinterpret_cast<Signals*>(static_cast<std::byte*>(device.scratch().shared) +
                                     free_shared_bytes(device));
}

}  // namespace

Watch make_watch(Device& device) {
  Signals& signals = signals_of(device);
  return {&signals, device.is_gpu() ? &signals.cancelled : host::interrupt_flag(), 0, false};
}

void run_watched(Device& device, Kernel kernel, LaunchShape shape, const void* const* arguments) {
  device.wait();  // for Ctrl-C to end only this
  Signals& signals = *new (&signals_of(device)) Signals{};
  device.launch(kernel, shape.grid(), {arguments});
  while (!device.queue().is_idle()) signals.cancelled = *host::interrupt_flag();
  if (signals.cancelled != 0 || *host::interrupt_flag() != 0) {
    host::check_interrupt();
    throw Error(ErrorKind::device, "The work was interrupted, and can't be resumed.");
  }
  if (signals.endless_row != 0) throw EndlessRow{signals.endless_row - 1};
}

}  // namespace rcudaenv
