// The numbers of generated code. A Real holds one value for each row of a strip: a vector register
// on a CPU, and a single double on a GPU, whose threads are the lanes. A user's kernel has one lane
// on both.
#pragma once

#include <rcudaenv/core/bits.h>

namespace rcudaenv {

RCUDAENV_INLINE double fused(double x, double y, double z) {
#if defined(__CUDACC__) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return RCUDAENV_LIBM(fma)(x, y, z);
#else
  return x * y + z;
#endif
}

#if defined(__CUDACC__) || defined(RCUDAENV_ONE_LANE)

constexpr int lanes = 1;
using Real = double;
using Mask = bool;

RCUDAENV_INLINE Mask mask(bool x) { return x; }
RCUDAENV_INLINE Mask negation(Mask x) { return !x; }
RCUDAENV_INLINE bool any_lane(Mask x) { return x; }
RCUDAENV_INLINE double lane_of(Real x, int /*lane*/) { return x; }
RCUDAENV_INLINE bool lane_of(Mask x, int /*lane*/) { return x; }

// The Real whose lanes are f(0), f(1), ...
template <class F>
RCUDAENV_INLINE Real from_lanes(const F& f) {
  return f(0);
}

#else

#if defined(__AVX512F__)
constexpr int lanes = 8;
#elif defined(__AVX2__)
constexpr int lanes = 4;
#else
constexpr int lanes = 2;
#endif

using Real = double __attribute__((vector_size(8 * lanes)));
using RealBits = u64 __attribute__((vector_size(8 * lanes)));
using Mask = decltype(Real{} < 0);

RCUDAENV_INLINE RealBits to_bits(Real x) { return bit_cast<RealBits>(x); }
RCUDAENV_INLINE Real from_bits(RealBits x) { return bit_cast<Real>(x); }

RCUDAENV_INLINE Mask mask(bool x) { return Mask{} - (x ? 1 : 0); }
RCUDAENV_INLINE Mask negation(Mask x) { return ~x; }
RCUDAENV_INLINE double lane_of(Real x, int lane) { return x[lane]; }
RCUDAENV_INLINE bool lane_of(Mask x, int lane) { return x[lane] != 0; }
RCUDAENV_INLINE Mask is_nan(Real x) { return x != x; }  // NOLINT(misc-redundant-expression)
RCUDAENV_INLINE Real magnitude(Real x) { return from_bits(to_bits(x) & (~u64{0} >> 1)); }

RCUDAENV_INLINE bool any_lane(Mask x) {
#if defined(__AVX512DQ__)
  return __builtin_ia32_cvtq2mask512(bit_cast<i64 __attribute__((vector_size(64)))>(x)) != 0;
#elif defined(__AVX2__) && !defined(__AVX512F__)
  return __builtin_ia32_movmskpd256(bit_cast<Real>(x)) != 0;
#else
  i64 all = 0;
  for (int lane = 0; lane < lanes; ++lane) all |= x[lane];
  return all != 0;
#endif
}

// Assigning lane by lane would go through memory, which is slow to compile.
template <class F>
RCUDAENV_INLINE Real from_lanes(const F& f) {
#if defined(__AVX512F__)
  return Real{f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)};
#elif defined(__AVX2__)
  return Real{f(0), f(1), f(2), f(3)};
#else
  return Real{f(0), f(1)};
#endif
}

RCUDAENV_INLINE Real fused(Real x, Real y, Real z) {
#if defined(__AVX512F__)
  return __builtin_ia32_vfmaddpd512_mask(x, y, z, 0xff, 4);  // all lanes, the current rounding
#elif defined(__AVX2__) && defined(__FMA__)
  return __builtin_ia32_vfmaddpd256(x, y, z);
#else
  return x * y + z;
#endif
}

#endif

// x in every lane of a T, which is a double or a Real. Subtracting zero keeps the sign of a zero.
template <class T = Real, class X>
RCUDAENV_INLINE T spread(X x) {
  return x - T{};
}

// x * y + z, rounded once where the hardware can. Kernels are compiled with contraction off, so
// this is the only place that fuses.
template <class X, class Y, class Z>
RCUDAENV_INLINE auto multiply_add(X x, Y y, Z z) {
  using T = decltype(x * y + z);
  return fused(spread<T>(x), spread<T>(y), spread<T>(z));
}

}  // namespace rcudaenv
