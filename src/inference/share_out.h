// Loops over items of uneven cost, on all the host's threads.
#pragma once

#include <algorithm>
#include <atomic>

#include "runtime/platform/parallel.h"
#include "support/host.h"

namespace rcudaenv::inference {

// Calls a copy of `body` for each number below `count`. Each thread has its own copy, whose
// captures can thus be its working memory. `work` is about how many multiply-adds there are in all.
// Only the main thread may call this, and the user may interrupt it.
template <class Body>
void share_out(std::size_t count, double work, const Body& body) {
  constexpr double least_for_a_thread = 5e4;
  constexpr double between_interrupts = 1e8;
  const double threads = std::clamp(work / least_for_a_thread, 1.0, 1.0 * thread_count());
  const auto slices = static_cast<std::size_t>(1 + work / threads / between_interrupts);
  const std::size_t batch = 1 + count / slices / static_cast<std::size_t>(256 * threads);
  for (std::size_t slice = 0; slice < slices; ++slice) {
    if (slice > 0) host::check_interrupt();
    // The slices are interleaved, since costly items are often neighbours.
    std::atomic<std::size_t> next{slice * batch};
    parallel_for(static_cast<i64>(threads), 1, [&](i64 /*first*/, i64 /*end*/) {
      Body own = body;
      for (std::size_t first = 0; (first = next.fetch_add(slices * batch)) < count;) {
        for (std::size_t i = first; i < std::min(first + batch, count); ++i) own(i);
      }
    });
  }
}

}  // namespace rcudaenv::inference
