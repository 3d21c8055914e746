// The mathematical functions of the compiler's IR. Parsing this header takes a fifth of NVRTC's
// time for a small kernel, so a kernel that calls none of them doesn't include it.
#pragma once

#include <rcudaenv/math/elementary.h>
#include <rcudaenv/math/polygamma.h>
#include <rcudaenv/math/single.h>

namespace rcudaenv {

// The quick functions give NaN outside their range, which sends the work to the exact kernel.

// For x up to 670. It is also correct where the result is subnormal or zero.
RCUDAENV_INLINE Real quick_exp(Real x) {
#ifdef __CUDACC__
  // High words that are read as floats sort as the doubles do, and the float units are idle.
  const float high = __int_as_float(__double2hiint(x));
  const float least = __int_as_float(__double2hiint(-747));
  const float most = __int_as_float(__double2hiint(670));
  x = __hiloint2double(high < most ? __float_as_int(fmaxf(high, least)) : 0x7ff80000,
                       __double2loint(x));
#else
  x = select(x < 670, select(x < -747, real(-747), x), real(not_a_number()));
#endif
  const Product<Real> power = exp_in_range<56>(x);
  return power.scale * power.mantissa;
}

// From 1e-290, below which x may have lost digits to underflow, to 1e300.
RCUDAENV_INLINE Real quick_log(Real x) {
#ifdef __CUDACC__
  const unsigned least = leading_bits(1e-290);
  const Mask in_range = leading_bits(x) - least < leading_bits(1e300) - least;
#else
  const Mask in_range = (x > 1e-290) & (x < 1e300);
#endif
  return select(in_range, log_in_range(x), real(not_a_number()));
}

// The C library's functions, lane by lane. They return a NaN as it came, so that NA stays NA.
#define RCUDAENV_UNARY(linkage, name)                                                     \
  linkage Real libm_##name(Real x) {                                                      \
    const Real y = from_lanes(                                                            \
        [&](int lane) RCUDAENV_LAMBDA { return RCUDAENV_LIBM(name)(lane_of(x, lane)); }); \
    return select(is_nan(x), x, y);                                                       \
  }
#define RCUDAENV_WITH_SINGLE(linkage, name)                                                 \
  RCUDAENV_UNARY(linkage, name)                                                             \
  RCUDAENV_INLINE Single libm_##name(Single x) {                                            \
    return each_lane(x, [](float y) RCUDAENV_LAMBDA { return RCUDAENV_LIBM(name##f)(y); }); \
  }
#define RCUDAENV_BINARY(name)                                         \
  RCUDAENV_OUTLINE Real libm_##name(Real x, Real y) {                 \
    const Real z = from_lanes([&](int lane) RCUDAENV_LAMBDA {         \
      return RCUDAENV_LIBM(name)(lane_of(x, lane), lane_of(y, lane)); \
    });                                                               \
    return select(is_nan(z) & (is_nan(x) | is_nan(y)), x + y, z);     \
  }

RCUDAENV_WITH_SINGLE(RCUDAENV_INLINE, floor)
RCUDAENV_WITH_SINGLE(RCUDAENV_INLINE, ceil)
RCUDAENV_WITH_SINGLE(RCUDAENV_INLINE, trunc)
RCUDAENV_WITH_SINGLE(RCUDAENV_INLINE, rint)
RCUDAENV_WITH_SINGLE(RCUDAENV_INLINE, sqrt)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, exp)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, expm1)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, log)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, log1p)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, log2)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, log10)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, sin)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, cos)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, tan)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, asin)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, acos)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, atan)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, sinh)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, cosh)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, tanh)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, asinh)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, acosh)
RCUDAENV_WITH_SINGLE(RCUDAENV_OUTLINE, atanh)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, erfc)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, tgamma)
RCUDAENV_BINARY(atan2)
RCUDAENV_BINARY(fmod)
RCUDAENV_BINARY(pow)

#if defined(__CUDACC__) || defined(__clang__) || !defined(__linux__)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, lgamma)
#else
// glibc's lgamma() writes the sign to a global, which threads would fight over.
RCUDAENV_OUTLINE Real libm_lgamma(Real x) {
  int sign = 0;
  return from_lanes([&](int lane)
                        RCUDAENV_LAMBDA { return __builtin_lgamma_r(lane_of(x, lane), &sign); });
}
#endif

#undef RCUDAENV_UNARY
#undef RCUDAENV_WITH_SINGLE
#undef RCUDAENV_BINARY

RCUDAENV_OUTLINE Real psigamma(Real x, Real n) {
  return from_lanes([&](int lane) RCUDAENV_LAMBDA {
    return polygamma(static_cast<int>(lane_of(n, lane)), lane_of(x, lane));
  });
}

}  // namespace rcudaenv
