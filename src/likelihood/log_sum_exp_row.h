// The row function of cudaLog(): log(sum(exp(a + b * t))).
#pragma once

#include <rcudaenv/core/column.h>
#include <rcudaenv/math/elementary.h>
#include <rcudaenv/reduce/plan.h>

namespace rcudaenv {

struct alignas(16) Term {
  double a;
  double b;

  RCUDAENV_INLINE double at(double t) const { return multiply_add(b, t, a); }
};

// A view of one parameter set: a header of two numbers, and then a and b term by term.
struct Terms {
  static constexpr int count_at = 0;
  static constexpr int reach_at = 1;

  // The sum of 100,000 exponentials of this size is within the range of log_in_range().
  static constexpr double moderate = 690;

  // Summing in runs holds the rounding error of 100,000 terms to that of a few hundred.
  static constexpr int run_length = 256;

  const double* parameters;

  static RCUDAENV_INLINE int offset_of(int k) { return 2 + 2 * k; }

  RCUDAENV_INLINE int count() const { return static_cast<int>(parameters[count_at]); }

  // The most additions, and so roundings, that one term goes through in sum().
  RCUDAENV_INLINE int additions() const {
    return lesser(count(), +run_length) + count() / run_length;
  }

  // Every term is moderate while |t| is below this. It is NaN if one can be NaN at a finite t.
  RCUDAENV_INLINE double reach() const { return parameters[reach_at]; }

  // One 16-byte load on a GPU.
  RCUDAENV_INLINE Term operator[](int k) const {
    return reinterpret_cast<const Term*>(parameters + offset_of(0))[k];
  }

  // Sums over the terms in each lane. add(term, lane, sum) returns `sum` plus one contribution.
  template <int Width, class Add>
  RCUDAENV_INLINE void sum(double (&total)[Width], const Add& add) const {
    RCUDAENV_EACH_LANE
    for (int lane = 0; lane < Width; ++lane) total[lane] = 0;
    for (int begin = 0; begin < count(); begin += run_length) {
      const int end = lesser(begin + run_length, count());
      double run[Width] = {};
      for (int k = begin; k < end; ++k) {
        const Term term = (*this)[k];
        RCUDAENV_EACH_LANE
        for (int lane = 0; lane < Width; ++lane) run[lane] = add(term, lane, run[lane]);
      }
      RCUDAENV_EACH_LANE
      for (int lane = 0; lane < Width; ++lane) total[lane] += run[lane];
    }
  }
};

struct LogSumExpRow : RowDefaults {
  static constexpr int outputs = 1;

  Column t;

  template <int Width>
  RCUDAENV_INLINE void operator()(const double* parameters, const Strip<Width>& strip,
                                  double (&out)[outputs][Width]) const {
    const Terms terms{parameters};
    double ts[Width];
    t.load(strip, ts);
    if (!as_written(terms, strip, ts, out[0])) from_peak(terms, ts, out[0]);
  }

 private:
  // The formula itself, at half the cost of from_peak(). Returns whether it is accurate here.
  template <int Width>
  static RCUDAENV_INLINE bool as_written(Terms terms, const Strip<Width>& strip,
                                         const double (&ts)[Width], double (&out)[Width]) {
    LaneInteger beyond = 0;
    for (int lane = 0; lane < Width; ++lane)
      beyond |= magnitude(ts[lane]) < terms.reach() ? 0U : 1U;
    if (beyond != 0) return false;

    terms.sum(out, [&](Term term, int lane, double sum) RCUDAENV_LAMBDA {
      const Product<double> power = exp_in_range(term.at(ts[lane]));
      return multiply_add(power.scale, power.mantissa, sum);
    });
    RCUDAENV_EACH_LANE
    for (int lane = 0; lane < Width; ++lane) out[lane] = log_in_range(out[lane]);

    // Each rounding in a row's sum can move its logarithm by 2^-53. Together they must stay
    // within 2^-44 of the strip's rows, which fails only if those are near zero.
    double size = 0;
    for (int lane = 0; lane < Width; ++lane) size += strip.is_real(lane) ? magnitude(out[lane]) : 0;
    return size > Width * 0x1p-9 * (terms.additions() + 4);
  }

  // peak + log1p(sum(exp(other terms - peak))). Taking out the largest term rules out overflow,
  // and log1p() keeps the digits of the others where they are tiny beside it.
  template <int Width>
  static RCUDAENV_INLINE void from_peak(Terms terms, const double (&ts)[Width],
                                        double (&out)[Width]) {
    double peak[Width];
    double rest[Width] = {};
    find_peak(terms, ts, peak);
    if (terms.count() > 1) {
      sum_others(terms, ts, peak, rest);
      RCUDAENV_EACH_LANE
      for (int lane = 0; lane < Width; ++lane) rest[lane] = log1p_in_range(rest[lane]);
    }
    RCUDAENV_EACH_LANE
    for (int lane = 0; lane < Width; ++lane) out[lane] = peak[lane] + rest[lane];

    // That is right unless a term is NaN or the peak infinite. A t that isn't finite shows there.
    LaneInteger irregular = is_nan(terms.reach()) ? 1 : 0;
    for (int lane = 0; lane < Width; ++lane) irregular |= is_finite(peak[lane]) ? 0U : 1U;
    if (irregular == 0) return;

    RCUDAENV_UNROLL
    for (int lane = 0; lane < Width; ++lane) {
      out[lane] = unless_nan(is_finite(peak[lane]) ? out[lane] : peak[lane], terms, ts[lane]);
    }
  }

  // The largest term that is not NaN.
  template <int Width>
  static RCUDAENV_INLINE void find_peak(Terms terms, const double (&ts)[Width],
                                        double (&peak)[Width]) {
    RCUDAENV_EACH_LANE
    for (int lane = 0; lane < Width; ++lane) peak[lane] = -infinity();
    for (int k = 0; k < terms.count(); ++k) {
      const Term term = terms[k];
      RCUDAENV_EACH_LANE
      for (int lane = 0; lane < Width; ++lane) {
        const double x = term.at(ts[lane]);
        peak[lane] = x > peak[lane] ? x : peak[lane];
      }
    }
  }

  // The sum of exp(term - peak) over all terms but one that is the peak.
  template <int Width>
  static RCUDAENV_INLINE void sum_others(Terms terms, const double (&ts)[Width],
                                         const double (&peak)[Width], double (&others)[Width]) {
    LaneInteger below_peak[Width] = {};
    terms.sum(others, [&](Term term, int lane, double sum) RCUDAENV_LAMBDA {
      const double gap = term.at(ts[lane]) - peak[lane];
      const Product<double> power = exp_in_range(gap);
      const double more = multiply_add(power.scale, power.mantissa, sum);
      below_peak[lane] += sign_bit(gap);
      return is_negative_above(gap, least_exp_argument) ? more : sum;
    });

    // Each term that ties with the peak adds exp(0).
    const auto all_but_one = static_cast<LaneInteger>(terms.count() - 1);
    RCUDAENV_EACH_LANE
    for (int lane = 0; lane < Width; ++lane) {
      others[lane] += small_to_double(all_but_one - below_peak[lane]);
    }
  }

  // `value`, or NaN if a term is, or NA if an input is.
  static RCUDAENV_INLINE double unless_nan(double value, Terms terms, double t) {
    for (int k = 0; k < terms.count(); ++k) {
      const Term term = terms[k];
      if (is_na(t) || is_na(term.a) || is_na(term.b)) return na_real();
      const double x = term.at(t);
      if (is_nan(x)) value = x;
    }
    return value;
  }
};

}  // namespace rcudaenv
