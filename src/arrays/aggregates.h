// The aggregates that folds and scans compute: sums, products, ranges and counts. Each starts as
// empty(), and add() takes in a number or another aggregate of its kind. The order affects only the
// rounding. add_ordinary() is a quicker add() for numbers that satisfy is_ordinary().
//
// R adds and multiplies in long double. Devices have none, so these get its digits and its range
// in other ways.
#pragma once

#include <rcudaenv/math/sum.h>

namespace rcudaenv {

// NaN if either is, and NA if either is that.
RCUDAENV_INLINE double worse(double x, double y) { return keep_na(x + y, x, y); }

// Finite, and too small for any sum of such numbers to overflow.
RCUDAENV_INLINE bool is_ordinary(double x) { return magnitude(x) < 0x1p960; }

struct Total {
  static constexpr double scale = 0x1p64;

  double high;
  double low;
  double huge;  // the terms that aren't ordinary, divided by `scale`
  double skipped;

  RCUDAENV_INLINE static Total empty() { return {}; }

  RCUDAENV_INLINE void add_ordinary(double x) { add_finite(high, low, x); }

  RCUDAENV_INLINE void add(double x) {
    if (is_ordinary(x)) {
      add_ordinary(x);
    } else {
      huge = worse(huge, x / scale);
    }
  }

  RCUDAENV_INLINE void add(const Total& other) {
    add_finite(high, low, other.high);
    low += other.low;
    if (other.huge != 0) huge = worse(huge, other.huge);
    skipped += other.skipped;
  }

  RCUDAENV_INLINE void skip() { ++skipped; }

  RCUDAENV_INLINE double value() const {
    return huge == 0 ? high + low : (huge + (high + low) / scale) * scale;
  }

  // `length` includes the numbers that were skipped. The mean of equal numbers is that number.
  RCUDAENV_INLINE double mean(i64 length) const {
    const double n = static_cast<double>(length) - skipped;
    if (is_nan(huge)) return huge;
    if (huge != 0) return (huge + (high + low) / scale) / n * scale;
    const double rough = high / n;
    return rough + (RCUDAENV_LIBM(fma)(-rough, n, high) + low) / n;
  }
};

// The number (high + low) 2^exponent.
struct WideProduct {
  double high;
  double low;
  double exponent;

  RCUDAENV_INLINE static WideProduct empty() { return {1, 0, 0}; }

  RCUDAENV_INLINE void add_ordinary(double x) { add(x); }
  RCUDAENV_INLINE void add(double x) { add(WideProduct{x, 0, 0}.balanced()); }

  RCUDAENV_INLINE void add(const WideProduct& other) {
    const double product = keep_na(high * other.high, high, other.high);
    const double lost = RCUDAENV_LIBM(fma)(high, other.high, -product);
    const double rest = lost + (high * other.low + low * other.high);
    *this = WideProduct{product, rest, exponent + other.exponent}.balanced();
  }

  RCUDAENV_INLINE void skip() {}

  RCUDAENV_INLINE double value() const {
    if (high == 0 || !is_finite(high)) return high;
    if (exponent == 0) return high + low;
    const double power = exponent < -4000 ? -4000 : lesser(exponent, 4000.0);
    return RCUDAENV_LIBM(ldexp)(high + low, static_cast<int>(power));
  }

 private:
  // Rescales it so that any two multiply without overflow, and their rounding error is exact.
  RCUDAENV_INLINE WideProduct balanced() const {
    const double size = magnitude(high);
    if (size > 0x1p400) return {high * 0x1p-700, low * 0x1p-700, exponent + 700};
    if (size < 0x1p-400) return {high * 0x1p700, low * 0x1p700, exponent - 700};
    return *this;
  }
};

struct Extent {
  double least;  // of the numbers that aren't missing
  double most;
  double missing;  // 0, NaN or NA

  RCUDAENV_INLINE static Extent empty() { return {infinity(), -infinity(), 0}; }

  RCUDAENV_INLINE void add_ordinary(double x) { add(Extent{x, x, 0}); }
  RCUDAENV_INLINE void add(double x) { add(Extent{x, x, is_nan(x) ? x : 0}); }

  RCUDAENV_INLINE void add(const Extent& other) {
    least = other.least < least ? other.least : least;
    most = other.most > most ? other.most : most;
    if (is_nan(other.missing)) missing = worse(missing, other.missing);
  }

  RCUDAENV_INLINE void skip() {}
};

// Counts the elements that a logical subscript selects, which are those that are true or NA.
struct Count {
  i64 selected;

  RCUDAENV_INLINE static Count empty() { return {}; }
  RCUDAENV_INLINE void add_ordinary(double x) { add(x); }
  RCUDAENV_INLINE void add(double x) { selected += x != 0 ? 1 : 0; }
  RCUDAENV_INLINE void add(const Count& other) { selected += other.selected; }
  RCUDAENV_INLINE void skip() {}
};

}  // namespace rcudaenv
