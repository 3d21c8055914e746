// How a running kernel learns that the user wants it to end.
#pragma once

#include <rcudaenv/core/config.h>

namespace rcudaenv {

#ifndef __CUDACC__
namespace detail {

// `ask` touches none of a kernel's memory, and `const` says so, which lets a loop keep its values
// in registers. The compiler can't see through `anew`, so it makes every call all the same.
RCUDAENV_OUTLINE __attribute__((const)) bool call_aside(bool (*ask)(), int anew) {
  return ask() || anew != 0;
}

}  // namespace detail
#endif

// A GPU reads a flag that the host sets. On a CPU the host's main thread is itself at work in the
// kernel, so asking is also what lets it attend to the user.
struct Cancellation {
  const volatile int* flag;  // on a CPU, of Ctrl-C alone
  bool (*ask)();

  // Whether a loop should ask again, with a `budget` that has gone down by 1 for each operation
  // since it last did. A GPU's question crosses the bus.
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
