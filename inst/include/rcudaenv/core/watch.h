// How a generated loop of unknown length is stopped.
#pragma once

#include <rcudaenv/core/cancellation.h>
#include <rcudaenv/core/column.h>
#include <rcudaenv/core/lanes.h>

namespace rcudaenv {

// In memory that the host and the device share.
struct alignas(16) Signals {
  volatile int cancelled;
  volatile i64 endless_row;  // from 1, or 0 while no loop has run past its limit
};

// Each thread has its own.
struct Watch {
  Signals* signals;
  Cancellation cancellation;
  int budget;
  bool stopped;

  // Whether to take another step, of about `cost` operations.
  RCUDAENV_INLINE bool allows(int cost) {
    budget -= cost;
    if (!Cancellation::is_due(budget)) return !stopped;
    budget = 0;
#ifdef __CUDACC__
    // The signals are across the bus, where thousands of threads would queue to read them. So one's
    // all-clear serves the rest for 20 ms.
    static volatile u64 clear_until;
    u64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    constexpr u64 period = 20000000;
    if (clear_until - nanoseconds <= period) return !stopped;
    stopped = is_signalled();
    if (!stopped) clear_until = nanoseconds + period;
#else
    stopped = stopped || is_signalled();
#endif
    return !stopped;
  }

  RCUDAENV_INLINE bool is_signalled() const {
    return cancellation.is_requested() || signals->endless_row != 0;
  }

  // For a loop that a warp must leave together.
  RCUDAENV_INLINE bool allows_all(int cost) {
#ifdef __CUDACC__
    return __all_sync(0xffffffffU, allows(cost));
#else
    return allows(cost);
#endif
  }

  // After a `while` loop: a lane that still goes on has run past the limit.
  RCUDAENV_INLINE void report(Mask goes_on, const Strip<lanes>& strip) {
    if (!any_lane(goes_on) || stopped) return;
    for (int lane = lanes - 1; lane >= 0; --lane) {
      if (lane_of(goes_on, lane)) signals->endless_row = strip.row(lane) + 1;
    }
    stopped = true;
  }
};

}  // namespace rcudaenv
