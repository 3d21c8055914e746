# The regularised incomplete gamma and beta functions, for finite positive
# shapes. Each has three regions:
#
# * Near 0, a power series. Its logarithm keeps its relative accuracy for a
#   tiny shape, so that the other tail does too.
# * Within 3 standard deviations of the mean, for large shapes, quadrature.
#   There a continued fraction would take longer as the shapes grow.
# * Elsewhere, a continued fraction for the tail away from the mean, written in
#   the gap between the mean and the argument, so that nothing cancels.

quadrature_shape <- 500

# log(x^a exp(-x) / gamma(a)), in the saddle-point form of Loader (2000).
log_gamma_kernel <- function(x, a) {
  if (a < stirling_threshold) {
    a * log(x) - x - libm_lgamma(a)
  } else {
    0.5 * log(a) - log_sqrt_2pi - stirling_series(1 / a) -
      half_deviance(a, x, a - x)
  }
}

# log(x^a (1 - x)^b / beta(a, b)), likewise.
log_beta_kernel <- function(x, a, b) {
  if (a < stirling_threshold || b < stirling_threshold) {
    return(a * log(x) + b * libm_log1p(-x) - outlined(exact_lbeta, a, b))
  }
  n <- a + b
  gap <- beta_gap(x, a, b)
  series <- stirling_series(1 / n) - stirling_series(1 / a) -
    stirling_series(1 / b)
  0.5 * log(a * fraction_of_sum(b, a)) - log_sqrt_2pi + series -
    half_deviance(a, n * x, gap) - half_deviance(b, n * (1 - x), -gap)
}

# How far x is below the mean, times a + b.
beta_gap <- function(x, a, b) {
  if (x <= 0.5) multiply_add(-x, a + b, a) else multiply_add(1 - x, a + b, -b)
}

# The answer from a lower tail of x^a exp(rest).
from_power_tail <- function(x, a, rest, lower, log_p) {
  if (x == 0) {
    tail <- if (a <= 2 && rest < 700) power_of_zero(x, a) * exp(rest) else 0
    from_tail(tail, lower, log_p)
  } else if (abs(a - 1) < 0.25 && !(lower && log_p)) {
    # At a = 1, the second derivative of exp(a log(x)) would be all rounding.
    from_tail(x * exp((a - 1) * log(x) + rest), lower, log_p)
  } else {
    from_log_tail(a * log(x) + rest, lower, log_p)
  }
}

lgamma1p <- function(a) {
  if (a < 0.1) outlined(log_rising, 1, a) else libm_lgamma(1 + a)
}

# For finite x >= 0.
incomplete_gamma <- function(x, a, lower, log_p) {
  if (x <= 2) {
    # DLMF 8.7.1
    series <- integrated_series(function(n) -x / n, a)
    rest <- libm_log1p(a * series) - lgamma1p(a)
    return(from_power_tail(x, a, rest, lower, log_p))
  }
  gap <- a - x
  if (a > quadrature_shape && abs(gap) < 3 * sqrt(a)) {
    exponent <- function(s) (a - 1) * log1p_excess(s) + (gap - 1) * s
    width <- (if (gap > 0) -1 else 1) / sqrt(a)
    log_factor <- log(bell_integral(exponent, width))
  } else {
    log_factor <- -log(gamma_fraction(x, a, gap))
  }
  log_tail <- outlined(log_gamma_kernel, x, a) + log_factor
  from_log_tail(log_tail, if (gap > 0) lower else !lower, log_p)
}

# The same for a moderate shape, at a fraction of the cost. The number of terms
# is known beforehand, so both expansions run backwards, with a numerator and a
# denominator and no division. `unit` keeps those from overflowing.
moderate_gamma <- function(x, a, lower, log_p) {
  is_left <- x < a + 2
  top <- bottom <- 1
  if (is_left) {
    # DLMF 8.7.1, as 1 + x / (a + 1) * (1 + x / (a + 2) * (1 + ...)).
    terms <- ceiling(12 + 9 * sqrt(stop_gradient(x)))
    unit <- reciprocal(stop_gradient(a) + terms)
    for (i in seq_len(terms)) {
      bottom <- bottom * multiply_add(terms + 1 - i, unit, a * unit)
      top <- multiply_add(x * unit, top, bottom)
    }
    bottom <- bottom * a
  } else {
    # Legendre's fraction, as in gamma_fraction().
    terms <- ceiling(stop_gradient(6 + 100 * reciprocal(x) + 3.6 * sqrt(a)))
    unit <- reciprocal(stop_gradient(x - a) + terms)
    for (i in seq_len(terms)) {
      n <- (terms + 1 - i) * unit
      before <- top
      top <- bottom
      bottom <- multiply_add(
        multiply_add(2, n, (x - a - 1) * unit), top, n * (a * unit - n) * before
      )
    }
    top <- top * unit
  }
  log_tail <- a * log(x) - x - libm_lgamma(a) + log(top / bottom)
  from_log_tail(log_tail, if (is_left) lower else !lower, log_p)
}

# exp(log_gamma_kernel()) divided by the tail probability. Both continued
# fractions are in section 12.6 of Cuyt and others (2008), "Handbook of
# Continued Fractions for Special Functions". The upper tail's is Legendre's.
gamma_fraction <- function(x, a, gap) {
  # Dividing through by this keeps the terms from overflowing.
  unit <- 1 / stop_gradient(1 + abs(gap))
  top <- function(n) n * unit * ((if (gap > 0) x else a - n) * unit)
  bottom <- function(n) (if (gap > 0) gap + n else 2 * n + 1 - gap) * unit
  (bottom(0) + continued_fraction(top, bottom)) / unit
}

# For 0 <= x <= 1. Only the smaller of x and y = 1 - x need be accurate.
incomplete_beta <- function(x, y, a, b, lower, log_p) {
  swap <- x > y
  outlined(
    left_incomplete_beta,
    if (swap) y else x, if (swap) b else a, if (swap) a else b,
    if (swap) !lower else lower, log_p
  )
}

# For x <= 1/2. The series and the fraction are BPSER's and BFRAC's in DiDonato
# and Morris (1992), ACM Transactions on Mathematical Software 18, 360.
left_incomplete_beta <- function(x, a, b, lower, log_p) {
  if (b * x <= 2) {
    series <- integrated_series(function(n) (n - b) * x / n, a)
    rest <- libm_log1p(a * series) - log_scaled_beta(a, b)
    return(from_power_tail(x, a, rest, lower, log_p))
  }
  y <- 1 - x
  gap <- beta_gap(x, a, b)
  below <- gap > 0
  if (min(a, b) > quadrature_shape && abs(gap) < 3 * sqrt(a * y)) {
    exponent <- function(s) {
      (a - 1) * log1p_excess(y * s) + (b - 1) * log1p_excess(-x * s) +
        (gap + x - y) * s
    }
    width <- (if (below) -1 else 1) / sqrt(a * y)
    log_factor <- log(bell_integral(exponent, width))
  } else {
    log_factor <- -log(beta_fraction(
      if (below) x else y, if (below) y else x,
      if (below) a else b, if (below) b else a, if (below) gap else -gap
    ))
  }
  log_tail <- outlined(log_beta_kernel, x, a, b) + log_factor
  from_log_tail(log_tail, if (below) lower else !lower, log_p)
}

# log(a beta(a, b)), with full relative accuracy for tiny a.
log_scaled_beta <- function(a, b) {
  if (a < 0.1) {
    outlined(log_rising, 1, a) - outlined(log_rising, b, a)
  } else {
    log(a) + outlined(exact_lbeta, a, b)
  }
}

# exp(log_beta_kernel()) divided by the lower tail probability, for gap >= 0.
beta_fraction <- function(x, y, a, b, gap) {
  unit <- 1 / stop_gradient(1 + gap)
  ratio <- function(n) x / (a + (2 * n - 1))
  top <- function(n) {
    (n * unit * ((a + (n - 1)) * ratio(n))) *
      ((b - n) * ratio(n) * (a + b + (n - 1)) * unit)
  }
  last <- function(n) (a + n) / (a + (2 * n + 1)) * (gap + 1 + n * (1 + y))
  bottom <- function(n) (n + n * ((b - n) * ratio(n)) + last(n)) * unit
  last(0) + continued_fraction(top, bottom) / unit
}
