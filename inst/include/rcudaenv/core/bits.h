// Doubles as bit patterns, and R's missing values.
#pragma once

#include <rcudaenv/core/config.h>

namespace rcudaenv {

template <class To, class From>
RCUDAENV_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC__
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

RCUDAENV_INLINE u64 to_bits(double x) { return bit_cast<u64>(x); }
RCUDAENV_INLINE double from_bits(u64 bits) { return bit_cast<double>(bits); }

constexpr int mantissa_bits = 52;
constexpr u64 exponent_bias = 1023;
constexpr u64 exponent_mask = 0x7ffULL << mantissa_bits;

// n < 2^52 as a double. AVX2 has no such conversion, so a cast would keep a loop scalar.
RCUDAENV_INLINE double small_to_double(u64 n) { return from_bits(to_bits(0x1p52) | n) - 0x1p52; }

// The integer that is cheapest beside a double: a GPU's registers hold 32 bits, and a CPU's vectors
// want lanes of one size.
#ifdef __CUDACC__
using LaneInteger = unsigned;
#else
using LaneInteger = u64;
#endif

// As many of the leading bits of x as a LaneInteger holds.
RCUDAENV_INLINE LaneInteger leading_bits(double x) {
  return static_cast<LaneInteger>(to_bits(x) >> (64 - 8 * sizeof(LaneInteger)));
}

RCUDAENV_INLINE LaneInteger sign_bit(double x) {
  return leading_bits(x) >> (8 * sizeof(LaneInteger) - 1);
}

// Whether bound < x <= -0, for a small negative whole number `bound`. It is one comparison of
// integers, which leaves the floating-point units to other work.
RCUDAENV_INLINE bool is_negative_above(double x, double bound) {
  if constexpr (on_gpu) {
    return static_cast<int>(leading_bits(x)) < static_cast<int>(leading_bits(bound));
  } else {
    return bit_cast<i64>(x) < bit_cast<i64>(bound);
  }
}

// R's NA is the least integer, or a NaN whose low word is 1954.
constexpr int na_integer = -2147483647 - 1;
constexpr u64 na_real_bits = exponent_mask | 1954;

RCUDAENV_INLINE double infinity() { return from_bits(exponent_mask); }
RCUDAENV_INLINE double not_a_number() { return from_bits(exponent_mask | u64{1} << 51); }
RCUDAENV_INLINE double na_real() { return from_bits(na_real_bits); }

RCUDAENV_INLINE double magnitude(double x) { return RCUDAENV_LIBM(fabs)(x); }

RCUDAENV_INLINE int to_integer(double x) {
  return magnitude(x) < 0x1p31 ? static_cast<int>(x) : na_integer;
}

// For integers. A shift is to the right if it is negative, and is within 31 places.
RCUDAENV_INLINE double integer_and(double x, double y) { return to_integer(x) & to_integer(y); }
RCUDAENV_INLINE double integer_shift(double x, double by) {
  const auto bits = static_cast<unsigned>(to_integer(x));
  const int places = to_integer(magnitude(by)) & 31;
  return static_cast<int>(by < 0 ? bits >> places : bits << places);
}

RCUDAENV_INLINE bool is_finite(double x) { return (to_bits(x) & exponent_mask) != exponent_mask; }
RCUDAENV_INLINE bool is_nan(double x) { return x != x; }
RCUDAENV_INLINE bool is_na(double x) {
  return (to_bits(x) & (exponent_mask | 0xffffffffULL)) == na_real_bits;
}

// `result`, unless an operand was NA. Of two NaNs, hardware keeps whichever it likes; R's sum()
// keeps the NA.
RCUDAENV_INLINE double keep_na(double result, double x, double y) {
  result = is_na(x) ? x : result;
  return is_na(y) ? y : result;
}

}  // namespace rcudaenv
