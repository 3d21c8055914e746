# The normal and lognormal distributions.

lib_dnorm <- function(x, mean = 0, sd = 1, log = FALSE) {
  density_at(quick_dnorm, exact_dnorm, log, x, mean, sd)
}

lib_pnorm <- function(q, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  cdf_at(
    exact_pnorm, is_above_location, lower.tail, log.p, q, mean, sd,
    quick = quick_pnorm
  )
}

lib_qnorm <- function(p, mean = 0, sd = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at(exact_qnorm, lower.tail, log.p, p, mean, sd)
}

# It needs no guard, since log(sd) is NaN for an invalid `sd`.
quick_dnorm <- function(x, mean, sd) {
  z <- (x - mean) * reciprocal(sd)
  multiply_add(-0.5 * z, z, -log_sqrt_2pi - log(sd))
}

exact_dnorm <- function(x, mean, sd) {
  z <- (x - mean) / sd
  if (sd < 0 || sd < Inf && is.na(x - mean)) {
    NaN
  } else if (sd == 0) {
    log_spike(x == mean)
  } else if (sd == Inf || 0.5 * z * z == Inf) {
    -Inf
  } else {
    -0.5 * z * z - log_sqrt_2pi - log(sd)
  }
}

normal_upper_tail <- function(z) 0.5 * erfc(z * 0.707106781186547524400844362)

# The two tails share their one costly step.
quick_pnorm <- function(q, mean, sd, lower, log_p) {
  z <- quick_standardise(q, mean, sd)
  tail <- normal_upper_tail(magnitude(z))
  if (if (lower) isTRUE(z < 0) else !isTRUE(z < 0)) {
    if (log_p) provided(magnitude(z) < 25, log(tail)) else tail
  } else {
    if (log_p) quick_log1p(-tail) else 1 - tail
  }
}

exact_pnorm <- function(q, mean, sd, lower, log_p) {
  z <- (q - mean) / sd
  if (sd < 0 || is.na(q - mean)) {
    return(NaN)
  }
  if (!is.finite(z)) {
    return(all_or_nothing(q >= mean, lower, log_p))
  }
  z <- standardise(q, mean, sd)
  wanted <- if (z < 0) lower else !lower
  z <- magnitude(z)
  if (log_p && wanted) {
    outlined(log_normal_upper_tail, z)
  } else {
    from_tail(if (z < 40) normal_upper_tail(z) else 0, wanted, log_p)
  }
}

log_normal_upper_tail <- function(z) {
  if (z < 6) {
    log(normal_upper_tail(z))
  } else {
    -0.5 * z * z - log_sqrt_2pi - log(z + outlined(normal_hazard_excess, z))
  }
}

# The density over the upper tail, less z. Far out, this is Laplace's continued
# fraction, DLMF 7.9.1.
normal_hazard_excess <- function(z) {
  if (z < 6) {
    exp(-0.5 * z * z - log_sqrt_2pi) / normal_upper_tail(z) - z
  } else {
    continued_fraction(function(n) n, function(n) z)
  }
}

exact_qnorm <- function(p, mean, sd, lower, log_p) {
  scaled_quantile(standard_qnorm, p, mean, sd, lower, log_p)
}

# The Maclaurin series of the inverse error function, DLMF 7.17.2, rescaled.
qnorm_coefficients <- c(
  1, 1 / 6, 7 / 120, 127 / 5040, 4369 / 362880, 34807 / 5702400
)

standard_qnorm <- function(p, log_p) {
  centred <- centred_chance(p, log_p)
  if (abs(centred) < 0.01) {
    w <- sqrt(2 * pi) * centred
    return(w * polynomial(w * w, qnorm_coefficients))
  }
  if (log_p) {
    log_tail <- if (centred < 0) p else log_complement(p)
  } else {
    log_tail <- log(if (centred < 0) p else 1 - p)
  }
  scalar_sign(centred) * invert_normal_tail(log_tail)
}

# Abramowitz and Stegun's 26.2.22, for an upper tail of at most a half.
rough_normal_deviate <- function(log_tail) {
  t <- sqrt(2) * sqrt(-log_tail)
  t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t))
}

# Chebyshev's method. A step is the inverse's Taylor series to second order, so
# the last one alone gives both derivatives.
invert_normal_tail <- function(log_tail) {
  z <- rough_normal_deviate(log_tail)
  for (i in 1:3) {
    z <- stop_gradient(z)
    excess <- outlined(normal_hazard_excess, z)
    step <- (outlined(log_normal_upper_tail, z) - log_tail) / (z + excess)
    z <- z + step * (1 - 0.5 * excess * step)
  }
  z
}

lib_dlnorm <- function(x, meanlog = 0, sdlog = 1, log = FALSE) {
  density_at(quick_dlnorm, exact_dlnorm, log, x, meanlog, sdlog)
}

lib_plnorm <- function(q, meanlog = 0, sdlog = 1, lower.tail = TRUE,
                       log.p = FALSE) {
  is_high <- function(q, meanlog, sdlog) q > 0 && log(q) > meanlog
  cdf_at(
    exact_plnorm, is_high, lower.tail, log.p, q, meanlog, sdlog,
    quick = quick_plnorm
  )
}

quick_dlnorm <- function(x, meanlog, sdlog) {
  quick_dnorm(log(x), meanlog, sdlog) - log(x)
}

exact_dlnorm <- function(x, meanlog, sdlog) {
  if (sdlog < 0 || x == Inf && meanlog == Inf) {
    NaN
  } else if (x <= 0) {
    log_spike(x == 0 & sdlog == 0 & meanlog == -Inf)
  } else {
    outlined(exact_dnorm, log(x), meanlog, sdlog) - log(x)
  }
}

quick_plnorm <- function(q, meanlog, sdlog, lower, log_p) {
  if (isTRUE(q <= 0 & sdlog > 0 & !is.na(meanlog))) {
    from_empty_tail(lower, log_p)
  } else {
    quick_pnorm(log(q), meanlog, sdlog, lower, log_p)
  }
}

exact_plnorm <- function(q, meanlog, sdlog, lower, log_p) {
  if (sdlog < 0) {
    NaN
  } else if (q <= 0) {
    from_empty_tail(lower, log_p)
  } else {
    outlined(exact_pnorm, log(q), meanlog, sdlog, lower, log_p)
  }
}
