// The host's side of loops that heed a Watch (watch.h in inst/include).
#pragma once

#include <rcudaenv/core/watch.h>

#include "runtime/device/device.h"

namespace rcudaenv {

// The Signals take the end of Scratch::shared, and leave this much.
inline std::size_t free_shared_bytes(Device& device) {
  return device.scratch().shared_bytes - sizeof(Signals);
}

// A `while` loop has run past its limit.
struct EndlessRow {
  i64 row;
};

// What a watched row function starts with.
Watch make_watch(Device& device);

// Launches and waits. An interrupt is passed on to the kernel, whose loops then end early.
void run_watched(Device& device, Kernel kernel, const Grid& grid, const void* const* arguments);

}  // namespace rcudaenv
