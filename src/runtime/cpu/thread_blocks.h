// Runs a kernel that is written for one thread, with CUDA's blocks and barriers.
#pragma once

#include "runtime/jit/kernel.h"

namespace rcudaenv::cpu {

// As on an H100, so that what works there can be tried here.
constexpr std::size_t max_shared_bytes = std::size_t{227} << 10;

// Blocks are shared among the host's threads. After a fault or an interrupt, it leaves out the
// blocks that are yet to start.
void run_threads(ThreadKernel kernel, const Grid& grid, const void* const* arguments,
                 Mailbox mailbox);

// interrupts::should_stop(), for a kernel of any kind.
bool should_stop();

}  // namespace rcudaenv::cpu
