// Long calls into a library, which the user can interrupt all the same.
#pragma once

#include <atomic>
#include <functional>

namespace rcudaenv {

// Runs `job` on another thread, waits for it, and throws what it threw. An interrupt sets
// `cancelled` and leaves the job to end by itself, so it must own all that it uses.
void run_in_background(std::function<void(std::atomic<bool>& cancelled)> job);

}  // namespace rcudaenv
