// The operations of the compiler's IR (src/compiler/operations.cpp), on Reals.
#pragma once

#include "math.h"
#include "polygamma.h"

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

RCUDAENV_INLINE int clamp(int x, int last) { return x < 0 ? 0 : lesser(x, last); }
RCUDAENV_INLINE Real clamp(Real x, Real last) {
  return select(x > 0, select(x < last, x, last), real(0));
}

RCUDAENV_INLINE Real lookup(const double* table, int at) { return real(table[at]); }
RCUDAENV_INLINE Real lookup(const double* table, Real at) {
  return from_lanes([&](int lane)
                        RCUDAENV_LAMBDA { return table[static_cast<int>(lane_of(at, lane))]; });
}

// The quick functions give NaN outside their range, which sends the work to the exact kernel.

// For x up to 670. Results that are subnormal or zero are right.
RCUDAENV_INLINE Real quick_exp(Real x) {
#ifdef __CUDACC__
  // A double's high word, read as a float, is in the same order, and the float units are idle.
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
#define RCUDAENV_BINARY(name)                                         \
  RCUDAENV_OUTLINE Real libm_##name(Real x, Real y) {                 \
    const Real z = from_lanes([&](int lane) RCUDAENV_LAMBDA {         \
      return RCUDAENV_LIBM(name)(lane_of(x, lane), lane_of(y, lane)); \
    });                                                               \
    return select(is_nan(z) & (is_nan(x) | is_nan(y)), x + y, z);     \
  }

RCUDAENV_UNARY(RCUDAENV_INLINE, floor)
RCUDAENV_UNARY(RCUDAENV_INLINE, ceil)
RCUDAENV_UNARY(RCUDAENV_INLINE, trunc)
RCUDAENV_UNARY(RCUDAENV_INLINE, rint)
RCUDAENV_UNARY(RCUDAENV_INLINE, sqrt)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, exp)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, expm1)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, log)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, log1p)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, log2)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, log10)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, sin)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, cos)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, tan)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, asin)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, acos)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, atan)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, sinh)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, cosh)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, tanh)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, asinh)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, acosh)
RCUDAENV_UNARY(RCUDAENV_OUTLINE, atanh)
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
#undef RCUDAENV_BINARY

RCUDAENV_OUTLINE Real psigamma(Real x, Real n) {
  return from_lanes([&](int lane) RCUDAENV_LAMBDA {
    return polygamma(static_cast<int>(lane_of(n, lane)), lane_of(x, lane));
  });
}

// The results of a generated function.
template <int Count>
struct Results {
  Real at[Count];
};

}  // namespace rcudaenv
