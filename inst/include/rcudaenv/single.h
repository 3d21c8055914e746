// The operations of the compiler's IR in float32. A Single has as many lanes as a Real.
#pragma once

#include "operations.h"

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

#define RCUDAENV_SINGLE(name, libm)                                                      \
  RCUDAENV_INLINE Single name(Single x) {                                                \
    return each_lane(x, [](float y) RCUDAENV_LAMBDA { return RCUDAENV_LIBM(libm)(y); }); \
  }
#define RCUDAENV_UNARY(name) RCUDAENV_SINGLE(libm_##name, name##f)

RCUDAENV_SINGLE(magnitude, fabsf)
RCUDAENV_UNARY(floor)
RCUDAENV_UNARY(ceil)
RCUDAENV_UNARY(trunc)
RCUDAENV_UNARY(rint)
RCUDAENV_UNARY(sqrt)
RCUDAENV_UNARY(exp)
RCUDAENV_UNARY(expm1)
RCUDAENV_UNARY(log)
RCUDAENV_UNARY(log1p)
RCUDAENV_UNARY(log2)
RCUDAENV_UNARY(log10)
RCUDAENV_UNARY(sin)
RCUDAENV_UNARY(cos)
RCUDAENV_UNARY(tan)
RCUDAENV_UNARY(asin)
RCUDAENV_UNARY(acos)
RCUDAENV_UNARY(atan)
RCUDAENV_UNARY(sinh)
RCUDAENV_UNARY(cosh)
RCUDAENV_UNARY(tanh)
RCUDAENV_UNARY(asinh)
RCUDAENV_UNARY(acosh)
RCUDAENV_UNARY(atanh)

#undef RCUDAENV_UNARY
#undef RCUDAENV_SINGLE

}  // namespace rcudaenv
