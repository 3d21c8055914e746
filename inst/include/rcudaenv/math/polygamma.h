// The derivatives of lgamma(), which neither C nor CUDA has.
#pragma once

#include <rcudaenv/core/bits.h>

namespace rcudaenv {
namespace detail {

// B(2k) / (2k)!, from k = 1.
RCUDAENV_TABLE double bernoulli_ratios[8] = {1.0 / 12,          -1.0 / 720,
                                             1.0 / 30240,       -1.0 / 1209600,
                                             1.0 / 47900160,    -691.0 / 1307674368000,
                                             1.0 / 74724249600, -3617.0 / 10670622842880000.0};

RCUDAENV_INLINE double whole_power(double x, int n) {
  double power = 1;
  for (int i = 0; i < n; ++i) power *= x;
  return power;
}

// By the recurrence, up to where the asymptotic series serves (DLMF 5.15.5 and 5.15.8).
RCUDAENV_INLINE double polygamma_of_positive(int n, double x) {
  double factorial = 1;
  for (int i = 2; i <= n; ++i) factorial *= i;
  double skipped = 0;
  while (x < 14 + 2 * n) {
    skipped += whole_power(1 / x, n + 1);
    x += 1;
  }

  const double inverse = 1 / x;
  double series = skipped + 0.5 * whole_power(inverse, n + 1);
  double term = (n + 1) * whole_power(inverse, n + 2);
  for (int k = 1; k <= 8; ++k) {
    series += bernoulli_ratios[k - 1] * term;
    term *= (2 * k + n) * (2 * k + n + 1) * inverse * inverse;
  }
  if (n == 0) return RCUDAENV_LIBM(log)(x) - series;
  return (n % 2 == 1 ? factorial : -factorial) * (whole_power(inverse, n) / n + series);
}

// The derivative of order n <= 4 of cot(), as a polynomial in cot().
RCUDAENV_INLINE double cotangent_derivative(int n, double c) {
  if (n == 0) return c;
  const double derivative = -(1 + c * c);
  if (n == 1) return derivative;
  if (n == 2) return -2 * c * derivative;
  return n == 3 ? (2 + 6 * c * c) * derivative : -8 * c * (2 + 3 * c * c) * derivative;
}

}  // namespace detail

// psigamma(x, n), for n from 0 to 4.
RCUDAENV_INLINE double polygamma(int n, double x) {
  if (is_nan(x)) return x;
  if (x > 0) return detail::polygamma_of_positive(n, x);

  // The reflection formula (DLMF 5.15.6).
  constexpr double pi = 3.141592653589793;
  const double offset = x - RCUDAENV_LIBM(rint)(x);
  if (offset == 0) return n % 2 == 1 ? infinity() : not_a_number();
  const double cotangent = magnitude(offset) == 0.5 ? 0 : 1 / RCUDAENV_LIBM(tan)(pi * offset);
  return (n % 2 == 0 ? 1 : -1) * detail::polygamma_of_positive(n, 1 - x) -
         detail::whole_power(pi, n + 1) * detail::cotangent_derivative(n, cotangent);
}

}  // namespace rcudaenv
