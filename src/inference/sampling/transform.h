// The map from a chain's position, which is free to be any vector, to the model's parameters.
// R/mcmc-space.R has its inverse.
#pragma once

#include "inference/sampling/crew.h"

namespace rcudaenv::inference {

// A parameter on its own. Either bound may be infinite.
struct Bounded {
  int place;
  double lower;
  double upper;

  // Each kind sets its parameters in `x` from the position `u`, and gives the log-Jacobian.
  RCUDAENV_INLINE double constrain(double u, double* x) const {
    if (is_finite(lower) && is_finite(upper)) {
      const double odds = RCUDAENV_LIBM(exp)(-magnitude(u));
      const double inside = (upper - lower) * (odds / (1 + odds));
      x[place] = u < 0 ? lower + inside : upper - inside;
      return RCUDAENV_LIBM(log)(inside / (1 + odds));
    }
    if (!is_finite(lower) && !is_finite(upper)) return (x[place] = u) * 0;
    const double inside = RCUDAENV_LIBM(exp)(u);
    x[place] = is_finite(lower) ? lower + inside : upper - inside;
    return u + inside * 0;  // which is NaN after an overflow
  }

  // The derivative in `u` of the log-Jacobian plus a function with the gradient `g` in `x`.
  RCUDAENV_INLINE double pull(double u, const double* g) const {
    if (is_finite(lower) && is_finite(upper)) {
      const double odds = RCUDAENV_LIBM(exp)(-magnitude(u));
      const double outwards = (odds - 1) / (1 + odds);
      return g[place] * (upper - lower) * odds / ((1 + odds) * (1 + odds)) +
             (u < 0 ? -outwards : outwards);
    }
    if (!is_finite(lower) && !is_finite(upper)) return g[place];
    return (is_finite(lower) ? g[place] : -g[place]) * RCUDAENV_LIBM(exp)(u) + 1;
  }
};

// Parameters that a constraint ties together. They are `size` numbers, `stride` apart, or a square
// matrix with that side. Their positions start at `first`.
struct Tie {
  enum class Kind { simplex, ordered, positive_ordered, correlation };

  Kind kind;
  int first;
  int place;
  int stride;
  int size;

  // `roots` is shaped like the parameters, and keeps a correlation's Cholesky factor for pull().
  RCUDAENV_INLINE double constrain(const double* u, double* x, double* roots) const {
    if (kind == Kind::simplex) return break_stick(u + first, x + place);
    if (kind == Kind::correlation) return correlate(u + first, x + place, roots + place);
    return cumulate(u + first, x + place);
  }

  RCUDAENV_INLINE void pull(const double* u, const double* x, const double* roots, const double* g,
                            double* out) const {
    if (kind == Kind::simplex) return pull_stick(u + first, x + place, g + place, out + first);
    if (kind == Kind::correlation)
      return pull_correlation(u + first, roots + place, g + place, out + first);
    double later = 0;
    for (int k = size - 1; k >= 0; --k) {
      later += g[place + k * stride];
      out[first + k] = is_plain(k) ? later : later * RCUDAENV_LIBM(exp)(u[first + k]) + 1;
    }
  }

 private:
  RCUDAENV_INLINE bool is_plain(int k) const { return k == 0 && kind == Kind::ordered; }

  RCUDAENV_INLINE double cumulate(const double* u, double* x) const {
    double sum = 0;
    double log_jacobian = 0;
    for (int k = 0, at = 0; k < size; ++k, at += stride) {
      x[at] = sum += is_plain(k) ? u[k] : RCUDAENV_LIBM(exp)(u[k]);
      log_jacobian += is_plain(k) ? 0 : u[k];
    }
    return log_jacobian + sum * 0;
  }

  static RCUDAENV_INLINE double logistic(double u) { return 1 / (1 + RCUDAENV_LIBM(exp)(-u)); }

  // Each element takes a share of what is left. Under a Dirichlet the shares are independent.
  RCUDAENV_INLINE double break_stick(const double* u, double* x) const {
    double left = 1;
    double log_jacobian = 0;
    int at = 0;
    for (int k = 0; k < size - 1; ++k, at += stride) {
      x[at] = left * logistic(u[k]);
      left *= logistic(-u[k]);
      log_jacobian += RCUDAENV_LIBM(log)(x[at]);
    }
    x[at] = left;
    return log_jacobian + RCUDAENV_LIBM(log)(left);
  }

  RCUDAENV_INLINE void pull_stick(const double* u, const double* x, const double* g,
                                  double* out) const {
    int at = (size - 1) * stride;
    double later = x[at] * g[at] + 1;  // the derivatives in the logarithms of the later elements
    for (int k = size - 2; k >= 0; --k) {
      at -= stride;
      const double own = x[at] * g[at] + 1;
      out[k] = logistic(-u[k]) * own - logistic(u[k]) * later;
      later += own;
    }
  }

  // The positions are the inverse hyperbolic tangents of partial correlations, row by row
  // (Lewandowski, Kurowicka and Joe, 2009).
  RCUDAENV_INLINE double correlate(const double* u, double* x, double* root) const {
    double log_jacobian = 0;
    for (int i = 0; i < size; ++i) {
      double left = 1;  // the length of the rest of the root's row
      for (int j = 0; j < i; ++j, ++u) {
        const double shrinkage = 1 / RCUDAENV_LIBM(cosh)(*u);
        root[cell(i, j)] = left * RCUDAENV_LIBM(tanh)(*u);
        left *= shrinkage;
        log_jacobian += (size - j) * RCUDAENV_LIBM(log)(shrinkage);

        double sum = 0;
        for (int k = 0; k <= j; ++k) sum += root[cell(i, k)] * root[cell(j, k)];
        x[cell(i, j)] = x[cell(j, i)] = sum;
      }
      root[cell(i, i)] = left;
      x[cell(i, i)] = 1;
    }
    return log_jacobian;
  }

  RCUDAENV_INLINE void pull_correlation(const double* u, const double* root, const double* g,
                                        double* out) const {
    for (int i = 1; i < size; ++i) {
      double left = root[cell(i, i)];
      double later = 0;  // the derivative in the logarithm of `left`
      for (int j = i; j >= 0; --j) {
        double in_root = 0;
        for (int k = j; k < size; ++k)
          in_root += k != i ? (g[cell(i, k)] + g[cell(k, i)]) * root[cell(k, j)] : 0;
        if (j < i) {
          const int at = i * (i - 1) / 2 + j;
          const double growth = RCUDAENV_LIBM(cosh)(u[at]);
          out[at] = in_root * left / growth - RCUDAENV_LIBM(tanh)(u[at]) * (later + size - j);
          left *= growth;
        }
        later += in_root * root[cell(i, j)];
      }
    }
  }

  RCUDAENV_INLINE int cell(int row, int column) const { return row + column * size; }
};

// A position has an element for each Bounded, and then those of the ties. Any other parameter is
// fixed.
struct Transform {
  const Bounded* bounded;
  int bounded_count;
  const Tie* ties;
  int tie_count;

  // Returns the log-Jacobian, which isn't finite if a parameter overflows.
  RCUDAENV_INLINE double constrain(Crew crew, const double* u, double* x, double* roots) const {
    crew.sync();
    const Totals<1> total = crew.sum<1>(bounded_count + tie_count, [&](int i) RCUDAENV_LAMBDA {
      return Totals<1>{{i < bounded_count ? bounded[i].constrain(u[i], x)
                                          : ties[i - bounded_count].constrain(u, x, roots)}};
    });
    crew.sync();
    return total.at[0];
  }

  // `x` and `roots` are as constrain() left them.
  RCUDAENV_INLINE void pull(Crew crew, const double* u, const double* x, const double* roots,
                            const double* g, double* out) const {
    crew.each(bounded_count, [&](int i) RCUDAENV_LAMBDA { out[i] = bounded[i].pull(u[i], g); });
    crew.each(tie_count, [&](int i) RCUDAENV_LAMBDA { ties[i].pull(u, x, roots, g, out); });
    crew.sync();
  }
};

}  // namespace rcudaenv::inference
