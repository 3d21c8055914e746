// The operations of the compiler's IR in float32. A Single has as many lanes as a Real.
#pragma once

#include <rcudaenv/math/operations.h>

namespace rcudaenv {

#if defined(__CUDACC__) || defined(RCUDAENV_ONE_LANE)
using Single = float;

RCUDAENV_INLINE Single narrow(Real x) { return static_cast<float>(x); }
RCUDAENV_INLINE Real widen(Single x) { return x; }

template <class F>
RCUDAENV_INLINE Single each_lane(Single x, const F& f) {
  return f(x);
}
#else
using Single = float __attribute__((vector_size(4 * lanes)));

RCUDAENV_INLINE Single narrow(Real x) { return __builtin_convertvector(x, Single); }
RCUDAENV_INLINE Real widen(Single x) { return __builtin_convertvector(x, Real); }

template <class F>
RCUDAENV_INLINE Single each_lane(Single x, const F& f) {
  RCUDAENV_UNROLL
  for (int lane = 0; lane < lanes; ++lane) x[lane] = f(x[lane]);
  return x;
}
#endif

RCUDAENV_INLINE Single magnitude(Single x) {
  return each_lane(x, [](float y) RCUDAENV_LAMBDA { return RCUDAENV_LIBM(fabsf)(y); });
}

}  // namespace rcudaenv
