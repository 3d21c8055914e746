// Elementary functions without branches or library calls, so that a loop over lanes vectorises and
// every lane gets the same bits. Each takes only a stated range, which is what makes it cheap.
#pragma once

#include <rcudaenv/core/lanes.h>

namespace rcudaenv {

// c0 + c1 x + c2 x^2 + ..., by Horner's rule. Here and below, T is a double or a Real.
template <class T, class... Higher>
RCUDAENV_INLINE T polynomial([[maybe_unused]] T x, double c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return spread<T>(c0);
  } else {
    return multiply_add(polynomial(x, higher...), x, c0);
  }
}

// 1 / x to an ulp, for normal x and 1 / x. A GPU's division has a branch for the other cases, and
// this gives NaN or zero there.
template <class T>
RCUDAENV_INLINE T reciprocal_in_range(T x) {
#ifdef __CUDACC__
  double rough;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
  const double error = fma(-x, rough, 1.0);
  return fma(fma(error, error, error), rough, rough);
#else
  return 1.0 / x;
#endif
}

// log(2) in two parts. The first ends in 21 zero bits, so its small multiples are exact.
constexpr double ln2_high = 0x1.62e42feep-1;
constexpr double ln2_low = 0x1.a39ef35793c76p-33;

// Below this, exp() nears the subnormal numbers.
constexpr double least_exp_argument = -708;

// The value scale * mantissa, left apart so that a sum can take it in with one multiply-add.
template <class T>
struct Product {
  T scale;
  T mantissa;
};

namespace detail {

// x = steps * log(2) / Steps + remainder (Cody and Waite, 1980).
template <class T>
struct Reduced {
  decltype(to_bits(T{})) steps;  // modulo 2^51, with Lift doublings added
  T remainder;
};

template <int Steps, int Lift, class T>
RCUDAENV_INLINE Reduced<T> reduce_by_ln2(T x) {
  constexpr double rounder = 0x1.8p52 + Steps * Lift;  // leaves the nearest integer in the low bits
  const T shifted = multiply_add(x, Steps * 1.4426950408889634, rounder);
  const T steps = shifted - rounder;
  const T rough = multiply_add(steps, -ln2_high / Steps, x);
  return {to_bits(shifted), multiply_add(steps, -ln2_low / Steps, rough)};
}

// 2^(j / 16).
RCUDAENV_TABLE double sixteenth_powers_of_two[16] = {1.0,
                                                     1.0442737824274138,
                                                     1.0905077326652577,
                                                     1.1387886347566916,
                                                     1.189207115002721,
                                                     1.241857812073484,
                                                     1.2968395546510096,
                                                     1.3542555469368927,
                                                     1.4142135623730951,
                                                     1.4768261459394993,
                                                     1.5422108254079407,
                                                     1.6104903319492543,
                                                     1.681792830507429,
                                                     1.7562521603732995,
                                                     1.8340080864093424,
                                                     1.9152065613971474};

#ifdef __CUDACC__
// A block's copy has a bank for each word, so it serves a whole warp at once. Entry j has j << 16
// taken from its high word, so that adding all of `steps` there needs no mask.
RCUDAENV_INLINE int2* shared_powers() {
  __shared__ int2 powers[16];
  return powers;
}

RCUDAENV_INLINE double power_of_two(unsigned sixteenths) {
  const int2 words = shared_powers()[sixteenths % 16];
  return __hiloint2double(words.y + (sixteenths << 16), words.x);
}
#else
RCUDAENV_INLINE double power_of_two(unsigned sixteenths) {
  const u64 whole = u64{sixteenths / 16} << mantissa_bits;
  return from_bits(to_bits(sixteenth_powers_of_two[sixteenths % 16]) + whole);
}
#endif

// Both polynomials are 1 + r + r^2 q(r), where q interpolates (exp(r) - 1 - r) / r^2 at the
// Chebyshev nodes of the remainder's range. They are off by less than 3e-17.

// After Tang (1989): a look-up saves five of the multiply-adds that limit a GPU.
template <int Lift = 0>
RCUDAENV_INLINE Product<double> exp_by_table(double x) {
  constexpr double one = 1.0 / (u64{1} << Lift);
  const Reduced<double> reduced = reduce_by_ln2<16, Lift>(x);
  return {power_of_two(static_cast<unsigned>(reduced.steps)),
          polynomial(reduced.remainder, one, one, 0.5 * one, 0.1666666666530169 * one,
                     0.04166666666496045 * one, 0.008333449701253456 * one,
                     0.0013889034348599464 * one)};
}

// A CPU's gathers are slow, so it uses no table. Splitting q in two halves the dependency chain.
template <int Lift = 0, class T>
RCUDAENV_INLINE Product<T> exp_by_polynomial(T x) {
  constexpr double one = 1.0 / (u64{1} << Lift);
  const Reduced<T> reduced = reduce_by_ln2<1, Lift>(x);
  const T r = reduced.remainder;
  const T r2 = r * r;
  const T even = polynomial(r2, 0.5000000000000001, 0.041666666666624164, 0.0013888888917196719,
                            2.4801521322368692e-05, 2.7620075879983367e-07);
  const T odd = polynomial(r2, 0.16666666666666669, 0.008333333333330065, 0.00019841269863040545,
                           2.7557268480310024e-06, 2.5100375832561234e-08);
  return {from_bits(to_bits(1.0) + (reduced.steps << mantissa_bits)),
          multiply_add(multiply_add(multiply_add(odd, r, even), r2, r), one, one)};
}

// log(2^power (1 + f)), where 1 + f is within a factor sqrt(2) of 1.
template <class T>
RCUDAENV_INLINE T log_of_parts(T power, T f) {
  // log(1 + f) = 2 atanh(z) = 2z + z * tail, and 2z = f - z f keeps the leading term exact.
  const T z = f * reciprocal_in_range(2.0 + f);
  const T tail = z * z *
                 polynomial(z * z, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15,
                            2.0 / 17, 2.0 / 19, 2.0 / 21);
  return multiply_add(power, ln2_high, multiply_add(z, tail - f, power * ln2_low) + f);
}

// 2^power, the power of two that is nearest to a number by ratio.
template <class T>
struct NearestPower {
  T power;
  T inverse;  // 2^-power
};

template <class T>
RCUDAENV_INLINE NearestPower<T> nearest_power(T x) {
  constexpr double sqrt_half = 0.7071067811865476;
  const auto exponent = (to_bits(x) + (to_bits(1.0) - to_bits(sqrt_half))) >> mantissa_bits;
  return {from_bits(to_bits(0x1p52) | exponent) - (0x1p52 + exponent_bias),
          from_bits((2 * exponent_bias - exponent) << mantissa_bits)};
}

}  // namespace detail

#ifdef __CUDACC__
// Every thread of a block calls this before any calls exp_in_range().
RCUDAENV_INLINE void load_tables() {
  if (threadIdx.x < 16) {
    const double power = detail::sixteenth_powers_of_two[threadIdx.x];
    detail::shared_powers()[threadIdx.x] =
        make_int2(__double2loint(power), __double2hiint(power) - (threadIdx.x << 16));
  }
  __syncthreads();
}
#endif

// exp(x) for |x + Lift log(2)| <= 708, to a relative 3e-16. Any other x gives a meaningless value,
// harmlessly. `Lift` moves doublings from the mantissa to the scale.
template <int Lift = 0, class T>
RCUDAENV_INLINE Product<T> exp_in_range(T x) {
  if constexpr (on_gpu) {
    return detail::exp_by_table<Lift>(x);
  } else {
    return detail::exp_by_polynomial<Lift>(x);
  }
}

// log(x) for 2^-1022 <= x <= 2^1022, to a relative 4e-16.
template <class T>
RCUDAENV_INLINE T log_in_range(T x) {
  const detail::NearestPower<T> nearest = detail::nearest_power(x);
  return detail::log_of_parts(nearest.power, multiply_add(x, nearest.inverse, -1.0));
}

// log(1 + x) for 0 <= x < 2^52, to a relative 4e-16.
RCUDAENV_INLINE double log1p_in_range(double x) {
  const detail::NearestPower<double> nearest = detail::nearest_power(1 + x);
  return detail::log_of_parts(nearest.power, multiply_add(x, nearest.inverse, nearest.inverse - 1));
}

}  // namespace rcudaenv
