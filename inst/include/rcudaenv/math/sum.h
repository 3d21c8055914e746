// Sums whose error does not grow with the number of terms.
#pragma once

#include <rcudaenv/core/bits.h>

namespace rcudaenv {

// Adds x to `high`, and what that rounded away to `low` (Knuth's two-sum, as in Sum2 of Ogita, Rump
// and Oishi, 2005).
RCUDAENV_INLINE void add_finite(double& high, double& low, double x) {
  const double sum = high + x;
  const double added = sum - high;
  low += (high - (sum - added)) + (x - added);
  high = sum;
}

// For any x. `high` alone is the plain sum, so it treats Inf, NaN and NA as R does.
RCUDAENV_INLINE void add_compensated(double& high, double& low, double x) {
  const double before = high;
  add_finite(high, low, x);
  high = keep_na(high, before, x);
}

// A sum as good as one kept in twice the precision of a double. `Sum{}` is zero.
struct alignas(16) Sum {
  double high;
  double low;

  RCUDAENV_INLINE void add(double x) { add_compensated(high, low, x); }

  RCUDAENV_INLINE void add(Sum other) {
    add(other.high);
    low += other.low;
  }

  RCUDAENV_INLINE double value() const { return is_finite(low) ? high + low : high; }
};

}  // namespace rcudaenv
