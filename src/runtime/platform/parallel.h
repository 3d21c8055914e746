// The host's threads. OpenMP would hang in a forked child, so this is a pool of our own.
#pragma once

#include <rcudaenv/core/config.h>

#include <cstddef>
#include <functional>

namespace rcudaenv {

int thread_count();

// Cuts [0, n) into ranges of at least `grain`, and calls body(begin, end) for each, on this thread
// and the pool's. The body must not call the host or parallel_for(). If it throws, so does this,
// once all threads have stopped.
void parallel_for(i64 n, i64 grain, const std::function<void(i64 begin, i64 end)>& body);

// memcpy(), at more than the bandwidth of one core.
void parallel_copy(void* to, const void* from, std::size_t bytes);

// Has the system back fresh memory with pages, whose contents it doesn't keep. That takes several
// times as long as copying into them.
void parallel_fault_in(void* data, std::size_t bytes);

}  // namespace rcudaenv
