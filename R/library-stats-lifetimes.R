# The exponential, Weibull, gamma and chi-squared distributions.

# A tail, from the cumulative hazard.
quick_from_hazard <- function(hazard, lower, log_p) {
  if (!lower) {
    if (log_p) -hazard else exp(-hazard)
  } else if (!log_p) {
    -quick_expm1(-hazard)
  } else if (isTRUE(hazard < 2)) {
    log(-quick_expm1(-hazard))
  } else {
    quick_log1p(-exp(-hazard))
  }
}

from_hazard <- function(hazard, log_hazard, lower, log_p) {
  if (lower && log_p && isTRUE(hazard < 1e-20 & log_hazard > -Inf)) {
    log_hazard - 0.5 * hazard
  } else {
    from_log_tail(-hazard, !lower, log_p)
  }
}

lib_dexp <- function(x, rate = 1, log = FALSE) {
  density_at(quick_dexp, exact_dexp, log, x, rate)
}

lib_pexp <- function(q, rate = 1, lower.tail = TRUE, log.p = FALSE) {
  is_high <- function(q, rate) rate * q > 1
  cdf_at(exact_pexp, is_high, lower.tail, log.p, q, rate, quick = quick_pexp)
}

quick_dexp <- function(x, rate) provided(x >= 0, log(rate) - rate * x)

exact_dexp <- function(x, rate) {
  if (rate < 0 || rate == Inf) {
    NaN
  } else if (x < 0 || rate * x == Inf && rate > 0) {
    -Inf
  } else {
    log(rate) - rate * x
  }
}

quick_pexp <- function(q, rate, lower, log_p) {
  quick_from_hazard(provided(q >= 0 & rate >= 0, rate * q), lower, log_p)
}

exact_pexp <- function(q, rate, lower, log_p) {
  if (rate < 0) {
    NaN
  } else if (q < 0 || q == 0 && rate == Inf) {
    from_empty_tail(lower, log_p)
  } else {
    from_hazard(rate * q, log(rate) + log(q), lower, log_p)
  }
}

lib_dweibull <- function(x, shape, scale = 1, log = FALSE) {
  density_at(quick_dweibull, exact_dweibull, log, x, shape, scale)
}

lib_pweibull <- function(q, shape, scale = 1, lower.tail = TRUE,
                         log.p = FALSE) {
  is_high <- function(q, shape, scale) q > scale
  cdf_at(
    exact_pweibull, is_high, lower.tail, log.p, q, shape, scale,
    quick = quick_pweibull
  )
}

# log(x / scale). In a regression log(scale) is free, so the logarithms are
# apart, as long as the shape doesn't magnify their rounding too far.
quick_weibull_log_ratio <- function(x, shape, scale) {
  log_scale <- log(scale)
  provided(shape > 0 & shape * (1 + abs(log_scale)) < 2000, log(x) - log_scale)
}

quick_dweibull <- function(x, shape, scale) {
  log_z <- quick_weibull_log_ratio(x, shape, scale)
  (shape - 1) * log_z - exp(shape * log_z) + (log(shape) - log(scale))
}

quick_pweibull <- function(q, shape, scale, lower, log_p) {
  if (isTRUE(q <= 0 & shape > 0 & scale > 0)) {
    return(from_empty_tail(lower, log_p))
  }
  log_z <- quick_weibull_log_ratio(q, shape, scale)
  quick_from_hazard(exp(shape * log_z), lower, log_p)
}

weibull_hazard <- function(x, shape, scale) {
  z <- x / scale
  if (isTRUE(z > 1e-100 & z < 1e100)) {
    libm_pow(z, shape)
  } else {
    exp(shape * log_ratio(x, scale))
  }
}

exact_dweibull <- function(x, shape, scale) {
  if (shape <= 0 || scale <= 0) {
    return(NaN)
  }
  if (x <= 0 || x == Inf || scale == Inf && shape == 1) {
    return(log_density_at_edge(x, shape, scale))
  }
  hazard <- weibull_hazard(x, shape, scale)
  if (isTRUE(hazard == Inf & shape < Inf)) {
    -Inf
  } else {
    (shape - 1) * log_ratio(x, scale) - hazard + log_ratio(shape, scale)
  }
}

# A Weibull or gamma log density, at or beyond the ends of its support.
log_density_at_edge <- function(x, shape, scale) {
  if (x == 0 && shape == 1) {
    -x / scale - log(scale)
  } else {
    log_spike(x == 0 & shape < 1)
  }
}

exact_pweibull <- function(q, shape, scale, lower, log_p) {
  if (shape <= 0 || scale <= 0) {
    NaN
  } else if (q <= 0) {
    from_empty_tail(lower, log_p)
  } else {
    hazard <- weibull_hazard(q, shape, scale)
    from_hazard(hazard, shape * log_ratio(q, scale), lower, log_p)
  }
}

lib_dgamma <- function(x, shape, rate = 1, scale = 1 / rate, log = FALSE) {
  if (missing(scale)) {
    return(density_at(
      quick_dgamma_rate, exact_dgamma_rate, log, x, shape, rate
    ))
  }
  if (!missing(rate)) refuse("Give `rate` or `scale`, but not both.")
  density_at(quick_dgamma, exact_dgamma, log, x, shape, scale)
}

lib_pgamma <- function(q, shape, rate = 1, scale = 1 / rate, lower.tail = TRUE,
                       log.p = FALSE) {
  if (!missing(rate) && !missing(scale)) {
    refuse("Give `rate` or `scale`, but not both.")
  }
  gamma_cdf(q, shape, scale, lower.tail, log.p)
}

gamma_cdf <- function(q, shape, scale, lower, log_p) {
  cdf_at(
    exact_pgamma, is_above_gamma_mean, lower, log_p, q, shape, scale,
    quick = quick_pgamma
  )
}

is_above_gamma_mean <- function(q, shape, scale) q > shape * scale

quick_dgamma_rate <- function(x, shape, rate) {
  z <- x * rate
  provided(
    shape > 0 & shape <= 1000,
    (shape - 1) * log(z) - z + (log(rate) - shifted_lgamma(shape))
  )
}

quick_dgamma <- function(x, shape, scale) {
  quick_dgamma_rate(x, shape, reciprocal(scale))
}

exact_dgamma_rate <- function(x, shape, rate) {
  outlined(exact_dgamma, x, shape, 1 / rate)
}

exact_dgamma <- function(x, shape, scale) {
  z <- x / scale
  if (shape < 0 || scale <= 0) {
    NaN
  } else if (x <= 0) {
    log_density_at_edge(x, shape, scale)
  } else if (!isTRUE(z < Inf & shape > 0 & shape < Inf & scale < Inf)) {
    -Inf
  } else if (shape < stirling_threshold || z < 1) {
    (shape - 1) * log_ratio(x, scale) - z - libm_lgamma(shape) - log(scale)
  } else {
    outlined(log_gamma_kernel, z, shape) - log(x)
  }
}

# Intervals often start at 0 or end at Inf, so those don't need the exact
# kernel.
quick_pgamma <- function(q, shape, scale, lower, log_p) {
  z <- q / scale
  if (isTRUE(shape >= 0.1 & shape <= 100 & q > 0 & z > 1e-4 & z < 1e100)) {
    moderate_gamma(z, shape, lower, log_p)
  } else {
    unless_missing(exact_pgamma, q, shape, scale, lower, log_p)
  }
}

exact_pgamma <- function(q, shape, scale, lower, log_p) {
  z <- standardise(q, 0, scale)
  if (shape < 0 || scale <= 0 || is.na(z)) {
    NaN
  } else if (z < 0 || z == Inf || shape == 0) {
    all_or_nothing(z > 0, lower, log_p)
  } else if (shape == Inf) {
    from_empty_tail(lower, log_p)
  } else {
    outlined(incomplete_gamma, z, shape, lower, log_p)
  }
}

lib_dchisq <- function(x, df, ncp = 0, log = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  density_at(quick_dgamma, exact_dgamma, log, x, 0.5 * df, 2)
}

lib_pchisq <- function(q, df, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  gamma_cdf(q, 0.5 * df, 2, lower.tail, log.p)
}
