// The operations of the compiler's IR (src/compiler/ir/operations.cpp), on Reals. The mathematical
// functions are in functions.h.
#pragma once

#include <rcudaenv/core/lanes.h>

// Spares g++ the register allocation of a long-lived value in a large kernel. NVRTC gains little.
#ifdef __CUDACC__
#define RCUDAENV_IN_MEMORY
#else
#define RCUDAENV_IN_MEMORY volatile
#endif

namespace rcudaenv {

RCUDAENV_INLINE Real real(double x) { return spread(x); }

template <class T>
RCUDAENV_INLINE T select(Mask condition, T yes, T no) {
  return condition ? yes : no;
}

RCUDAENV_INLINE Real logical(Mask is_true, Mask is_missing) {
  return select(is_missing, real(na_real()), select(is_true, real(1), real(0)));
}

RCUDAENV_INLINE Mask is_na_real(Real x) {
  return (to_bits(x) & (exponent_mask | 0xffffffffULL)) == na_real_bits;
}

// A product in the chain rule, where zero times anything is zero.
RCUDAENV_INLINE Real chain(Real x, Real y) { return select((x == 0) | (y == 0), real(0), x * y); }

RCUDAENV_INLINE Real bit_and(Real x, Real y) {
  return from_lanes([&](int i)
                        RCUDAENV_LAMBDA { return integer_and(lane_of(x, i), lane_of(y, i)); });
}

RCUDAENV_INLINE Real bit_shift(Real x, Real by) {
  return from_lanes([&](int i)
                        RCUDAENV_LAMBDA { return integer_shift(lane_of(x, i), lane_of(by, i)); });
}

// A choice that the compiler can't turn into a minimum or maximum. For sm_90, CUDA 13.0's ptxas
// compiles `max(min(x, n), 0) == n` to the instructions of `max(min(x, n), 0) == x`.
RCUDAENV_INLINE int opaque_select(bool condition, int yes, int no) {
#ifdef __CUDACC__
  int chosen;
  asm("{ .reg .pred p; setp.ne.s32 p, %1, 0; selp.s32 %0, %2, %3, p; }"
      : "=r"(chosen)
      : "r"(int{condition}), "r"(yes), "r"(no));
  return chosen;
#else
  return condition ? yes : no;
#endif
}

RCUDAENV_INLINE int clamp(int x, int last) { return opaque_select(x < 0, 0, lesser(x, last)); }
RCUDAENV_INLINE Real clamp(Real x, Real last) {
  return select(x > 0, select(x < last, x, last), real(0));
}

RCUDAENV_INLINE Real cell(Real row, Real column, Real rows) { return row + column * rows; }

RCUDAENV_INLINE Real lookup(const double* table, int at) { return real(table[at]); }
RCUDAENV_INLINE Real lookup(const double* table, Real at) {
  return from_lanes([&](int lane)
                        RCUDAENV_LAMBDA { return table[static_cast<int>(lane_of(at, lane))]; });
}

// The results of a generated function.
template <int Count>
struct Results {
  Real at[Count];
};

}  // namespace rcudaenv
