// The host's side of loops that consult a Watch (rcudaenv/core/watch.h).
#pragma once

#include <rcudaenv/core/watch.h>

#include "runtime/device/device.h"

namespace rcudaenv {

// The Signals are at the end of Scratch::mapped. This is the room that they leave before them.
inline std::size_t free_mapped_bytes(Device& device) {
  return device.scratch().mapped_bytes - sizeof(Signals);
}

// A `while` loop has run past its limit.
struct EndlessRow {
  i64 row;
};

// The Watch that each thread of a kernel starts with.
Watch make_watch(Device& device);

// Launches and waits. An interrupt is passed on to the kernel, whose loops then end early.
void run_watched(Device& device, Kernel kernel, const Grid& grid, const void* const* arguments);

}  // namespace rcudaenv
