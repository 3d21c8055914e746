// Stops a generated loop of unknown length, on an interrupt or once a `while` loop is endless.
#pragma once

#include <rcudaenv/core/cancellation.h>
#include <rcudaenv/core/column.h>
#include <rcudaenv/core/lanes.h>

namespace rcudaenv {

// Flags in memory that both the host and the device can read and write.
struct alignas(16) Signals {
  volatile int cancelled;
  volatile i64 endless_row;  // from 1, or 0 while no loop has run past its limit
};

// A loop consults this before each step. Each thread has its own copy.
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
    // The signals are across the bus, where thousands of threads would queue to read them. So when
    // one thread finds them clear, the others skip their checks for 20 ms.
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

  // The same, for a loop that all threads of a warp must leave at the same step.
  RCUDAENV_INLINE bool allows_all(int cost) {
#ifdef __CUDACC__
    return __all_sync(0xffffffffU, allows(cost));
#else
    return allows(cost);
#endif
  }

  // Called after a `while` loop. A lane whose condition still holds has run past the step limit.
  RCUDAENV_INLINE void report(Mask goes_on, const Strip<lanes>& strip) {
    if (!any_lane(goes_on) || stopped) return;
    for (int lane = lanes - 1; lane >= 0; --lane) {
      if (lane_of(goes_on, lane)) signals->endless_row = strip.row(lane) + 1;
    }
    stopped = true;
  }
};

}  // namespace rcudaenv
