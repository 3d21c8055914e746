// A sum that many threads add to, with the same bits whatever their order.
#pragma once

#include <rcudaenv/core/bits.h>

namespace rcudaenv {

// A fixed-point number that spans every double (Kulisch, 2013), in digits with room for 2^35
// carries. Integer addition is associative, so atomics do no harm. Zeroed memory holds 0.
struct ExactSum {
  static constexpr int digit_bits = 28;
  static constexpr int digit_count = 77;
  static constexpr int least_power = -1074;
  static constexpr u64 digit_mask = (u64{1} << digit_bits) - 1;

  i64 digits[digit_count];
  double rest;  // the sum of the infinities and NaNs

  RCUDAENV_INLINE void add(double x) {
    if (x == 0) return;
    if (!is_finite(x)) return add_to_rest(x);
    constexpr u64 leading_one = u64{1} << mantissa_bits;
    const auto exponent = static_cast<int>((to_bits(x) & exponent_mask) >> mantissa_bits);
    const u64 mantissa = (to_bits(x) & (leading_one - 1)) | (exponent > 0 ? leading_one : 0);
    const int shift = exponent > 0 ? exponent - 1 : 0;

    const u64 upper = mantissa >> (digit_bits - shift % digit_bits);
    const u64 parts[3] = {(mantissa << shift % digit_bits) & digit_mask, upper & digit_mask,
                          upper >> digit_bits};
    for (int i = 0; i < 3; ++i) {
      add_atomically(digits[shift / digit_bits + i], x < 0 ? -parts[i] : parts[i]);
    }
  }

  RCUDAENV_INLINE double value() const {
    // With digits of either sign and at most half the base, no two cancel.
    double sum = 0;
    i64 carry = 0;
    for (int i = 0; i < digit_count; ++i) {
      const i64 total = digits[i] + carry;
      if (total == 0 && carry == 0) continue;
      carry = (total + (i64{1} << (digit_bits - 1))) >> digit_bits;
      const auto digit = static_cast<double>(total - carry * (i64{1} << digit_bits));
      const double part = RCUDAENV_LIBM(ldexp)(digit, least_power + i * digit_bits);
      sum = is_finite(part) ? sum + part : part;
    }
    return sum + rest;
  }

 private:
#ifdef __CUDACC__
  static RCUDAENV_INLINE void add_atomically(i64& digit, u64 x) {
    atomicAdd(reinterpret_cast<u64*>(&digit), x);
  }

  RCUDAENV_INLINE void add_to_rest(double x) { atomicAdd(&rest, x); }
#else
  static RCUDAENV_INLINE void add_atomically(i64& digit, u64 x) {
    __atomic_fetch_add(&digit, static_cast<i64>(x), __ATOMIC_RELAXED);
  }

  RCUDAENV_INLINE void add_to_rest(double x) {
    double seen = 0;
    double sum = x;
    while (
        !__atomic_compare_exchange(&rest, &seen, &sum, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
      sum = seen + x;
    }
  }
#endif
};

}  // namespace rcudaenv
