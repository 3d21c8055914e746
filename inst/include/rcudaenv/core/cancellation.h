// How a running kernel learns that the user wants it to end.
#pragma once

#include <rcudaenv/core/config.h>

namespace rcudaenv {

#ifndef __CUDACC__
namespace detail {

// `ask` touches none of a kernel's memory. The attribute `const` says so, which lets a loop keep
// its values in registers. `anew` comes from a volatile, so that the compiler can't drop a call.
RCUDAENV_OUTLINE __attribute__((const)) bool call_aside(bool (*ask)(), int anew) {
  return ask() || anew != 0;
}

}  // namespace detail
#endif

// A GPU reads a flag that the host sets. On a CPU, R's main thread is itself running the kernel, so
// the kernel calls `ask`, which also gives R a chance to check its time limits and events.
struct Cancellation {
  const volatile int* flag;  // on a CPU it shows only Ctrl-C
  bool (*ask)();

  // Whether a loop should check again. `budget` is minus the number of operations since the last
  // check. A GPU checks less often, because it reads the flag across the bus.
  static RCUDAENV_INLINE bool is_due(int budget) {
#ifdef __CUDACC__
    return budget <= -(1 << 19);
#else
    return __builtin_expect(static_cast<long>(budget <= -(1 << 16)), 0) != 0;
#endif
  }

  RCUDAENV_INLINE bool is_requested() const {
#ifdef __CUDACC__
    return *flag != 0;
#else
    volatile int anew = 0;
    return detail::call_aside(ask, anew);
#endif
  }
};

}  // namespace rcudaenv
