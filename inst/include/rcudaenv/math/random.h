// Random numbers as a function of a key and a counter, with the same bits on every device.
#pragma once

#include <rcudaenv/math/elementary.h>

namespace rcudaenv {

struct Words {
  unsigned at[4];
};

RCUDAENV_INLINE unsigned high_product(unsigned x, unsigned y) {
#ifdef __CUDACC__
  return __umulhi(x, y);
#else
  return static_cast<unsigned>(u64{x} * y >> 32);
#endif
}

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
RCUDAENV_INLINE Words philox(Words counter, u64 key) {
  auto low_key = static_cast<unsigned>(key);
  auto high_key = static_cast<unsigned>(key >> 32);
  RCUDAENV_UNROLL
  for (int round = 0; round < 10; ++round) {
    constexpr unsigned first = 0xd2511f53;
    constexpr unsigned second = 0xcd9e8d57;
    counter = {
        {high_product(second, counter.at[2]) ^ counter.at[1] ^ low_key, second * counter.at[2],
         high_product(first, counter.at[0]) ^ counter.at[3] ^ high_key, first * counter.at[0]}};
    low_key += 0x9e3779b9;
    high_key += 0xbb67ae85;
  }
  return counter;
}

// The middle of one of 2^Bits equal parts of (0, 1), chosen by the leading bits of two words.
template <int Bits = 52>
RCUDAENV_INLINE double uniform_from(unsigned high, unsigned low) {
  constexpr double part = 1.0 / (u64{1} << Bits);
  return (small_to_double((u64{high} << 32 | low) >> (64 - Bits)) + 0.5) * part;
}

// Libraries' log() and sin() differ between devices, and so does the fusing of a multiplication
// with an addition. These use only what IEEE 754 fixes.
namespace detail {

RCUDAENV_INLINE double portable_log(double x) {
  const NearestPower<double> nearest = nearest_power(x);
  const double near_one = x * nearest.inverse;
  const double z = (near_one - 1) / (near_one + 1);
  double series = 0;  // of atanh(z) / z
  RCUDAENV_UNROLL
  for (int odd = 21; odd > 0; odd -= 2) series = series * (z * z) + 1.0 / odd;
  return nearest.power * ln2_high + (nearest.power * ln2_low + 2 * z * series);
}

// For |x| <= pi / 4: cos(x) with `First` 1, and sin(x) / x with 2.
template <int First>
RCUDAENV_INLINE double circular_series(double x) {
  double series = 1;
  RCUDAENV_UNROLL
  for (int k = First + 14; k >= First; k -= 2) series = 1 - series * (x * x) * (1.0 / (k * k + k));
  return series;
}

}  // namespace detail

struct Pair {
  double first;
  double second;
};

// Two standard normals from two uniforms (Box and Muller, 1958).
RCUDAENV_INLINE Pair normals_from(double for_radius, double turns) {
  constexpr double two_pi = 6.283185307179586;
  const double radius = RCUDAENV_LIBM(sqrt)(-2 * detail::portable_log(for_radius));
  const auto quarters = static_cast<int>(RCUDAENV_LIBM(rint)(4 * turns));
  const double angle = two_pi * (turns - 0.25 * quarters);
  const double x = radius * detail::circular_series<1>(angle);
  const double y = radius * (angle * detail::circular_series<2>(angle));
  const Pair turned = quarters % 2 == 0 ? Pair{x, y} : Pair{-y, x};
  return quarters % 4 < 2 ? turned : Pair{-turned.first, -turned.second};
}

}  // namespace rcudaenv
