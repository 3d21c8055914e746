# The quantile functions of the continuous distributions, apart from the normal
# and the logistic.

lib_qlnorm <- function(p, meanlog = 0, sdlog = 1, lower.tail = TRUE,
                       log.p = FALSE) {
  exp(lib_qnorm(p, meanlog, sdlog, lower.tail, log.p))
}

lib_qunif <- function(p, min = 0, max = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at(exact_qunif, lower.tail, log.p, p, min, max)
}

lib_qcauchy <- function(p, location = 0, scale = 1, lower.tail = TRUE,
                        log.p = FALSE) {
  quantile_at(exact_qcauchy, lower.tail, log.p, p, location, scale)
}

lib_qexp <- function(p, rate = 1, lower.tail = TRUE, log.p = FALSE) {
  quantile_at(exact_qexp, lower.tail, log.p, p, rate)
}

lib_qweibull <- function(p, shape, scale = 1, lower.tail = TRUE,
                         log.p = FALSE) {
  quantile_at(exact_qweibull, lower.tail, log.p, p, shape, scale)
}

lib_qgamma <- function(p, shape, rate = 1, scale = 1 / rate, lower.tail = TRUE,
                       log.p = FALSE) {
  if (!missing(rate) && !missing(scale)) {
    refuse("Give `rate` or `scale`, but not both.")
  }
  quantile_at(exact_qgamma, lower.tail, log.p, p, shape, scale)
}

lib_qchisq <- function(p, df, ncp = 0, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  quantile_at(exact_qgamma, lower.tail, log.p, p, 0.5 * df, 2)
}

lib_qbeta <- function(p, shape1, shape2, ncp = 0, lower.tail = TRUE,
                      log.p = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  quantile_at(exact_qbeta, lower.tail, log.p, p, shape1, shape2)
}

lib_qt <- function(p, df, ncp, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  p <- p + elementwise(nan_derivatives_at_limit, df)
  quantile_at(exact_qt, lower.tail, log.p, p, df)
}

lib_qf <- function(p, df1, df2, ncp, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  quantile_at(exact_qf, lower.tail, log.p, p, df1, df2)
}

exact_qunif <- function(p, from, to, lower, log_p) {
  if (!is_chance(p, log_p) || to < from || !is.finite(to - from)) {
    return(NaN)
  }
  share <- if (log_p) {
    from_log_tail(p, lower, FALSE)
  } else {
    from_tail(p, lower, FALSE)
  }
  from + share * (to - from)
}

exact_qcauchy <- function(p, location, scale, lower, log_p) {
  if (scale < 0) {
    NaN
  } else if (scale == 0 && is_chance(p, log_p)) {
    location
  } else {
    scaled_quantile(standard_qcauchy, p, location, scale, lower, log_p)
  }
}

standard_qcauchy <- function(p, log_p) {
  centred <- centred_chance(p, log_p)
  if (abs(centred) < 0.25) {
    return(tan(pi * centred))
  }
  is_low <- centred < 0
  tail <- if (log_p) {
    from_log_tail(p, is_low, FALSE)
  } else {
    from_tail(p, is_low, FALSE)
  }
  scalar_sign(centred) / tan(pi * tail)
}

exact_qexp <- function(p, rate, lower, log_p) {
  if (!is_chance(p, log_p) || rate < 0) {
    return(NaN)
  }
  hazard <- -log_tail_of(p, !lower, log_p)
  if (hazard == 0 && rate == 0) 0 else hazard / rate
}

exact_qweibull <- function(p, shape, scale, lower, log_p) {
  if (!is_chance(p, log_p) || shape <= 0 || scale <= 0) {
    NaN
  } else if (is_at_end(p, log_p)) {
    end_of_support(p, lower, log_p, 0, Inf)
  } else {
    scale * libm_pow(-log_tail_of(p, !lower, log_p), 1 / shape)
  }
}

exact_qgamma <- function(p, shape, scale, lower, log_p) {
  if (!is_chance(p, log_p)) {
    NaN
  } else if (is_at_end(p, log_p)) {
    end_of_support(p, lower, log_p, 0, Inf)
  } else if (shape < 0 || scale <= 0) {
    NaN
  } else if (shape == 0 || shape == Inf) {
    stop_gradient(shape)
  } else {
    scale * exp(by_small_tail(log_gamma_quantile, p, lower, log_p, shape))
  }
}

exact_qbeta <- function(p, a, b, lower, log_p) {
  if (!is_chance(p, log_p) || a < 0 || b < 0) {
    NaN
  } else if (is_at_end(p, log_p)) {
    end_of_support(p, lower, log_p, 0, 1)
  } else if (a == 0 && b == 0) {
    0.5 + 0.5 * scalar_sign(centred_chance(p, log_p)) * (if (lower) 1 else -1)
  } else if (is_degenerate_beta(a, b)) {
    degenerate_beta_point(a, b)
  } else {
    u <- by_small_tail(logit_beta_quantile, p, lower, log_p, a, b)
    odds <- exp(-magnitude(u))
    if (u < 0) odds / (1 + odds) else 1 - odds / (1 + odds)
  }
}

# If x has an F distribution, m x / n is the odds of a beta variate.
exact_qf <- function(p, m, n, lower, log_p) {
  if (!is_chance(p, log_p) || m <= 0 || n <= 0) {
    NaN
  } else if (is_at_end(p, log_p)) {
    end_of_support(p, lower, log_p, 0, Inf)
  } else if (m == Inf && n == Inf) {
    1
  } else if (m == Inf || n == Inf) {
    half <- 0.5 * (if (n == Inf) m else n)
    u <- by_small_tail(log_gamma_quantile, p, lower == (n == Inf), log_p, half)
    if (n == Inf) exp(u) / half else half / exp(u)
  } else {
    u <- by_small_tail(logit_beta_quantile, p, lower, log_p, m / 2, n / 2)
    n / m * exp(u)
  }
}

exact_qt <- function(p, df, lower, log_p) {
  if (df <= 0 && !is_at_end(p, log_p)) {
    return(NaN)
  }
  standard <- function(p, log_p) {
    if (df > 1e20) {
      outlined(standard_qnorm, p, log_p)
    } else {
      standard_qt(p, df, log_p)
    }
  }
  scaled_quantile(standard, p, 0, 1, lower, log_p)
}

# The square of t has an F distribution. Its root has no derivative at the
# median, so there a series takes over.
standard_qt <- function(p, df, log_p) {
  centred <- centred_chance(p, log_p)
  w <- centred * exp(-outlined(exact_dt, 0, df))
  bend <- w * w * (1 + 1 / df)
  if (bend < 1e-6) {
    return(w * (1 + bend / 6 + bend * w * w * (7 + 1 / df) / 120))
  }
  is_central <- abs(centred) < 0.25
  log_tail <- if (is_central) {
    log(2 * abs(centred))
  } else {
    log(2) + log_tail_of(p, centred < 0, log_p)
  }
  u <- outlined(logit_beta_quantile, log_tail, is_central, 0.5, df / 2)
  scalar_sign(centred) * sqrt(df) * exp(0.5 * u)
}

# Calls `invert` with the logarithm of the smaller tail, and whether that is the
# lower one.
by_small_tail <- function(invert, p, lower, log_p, ...) {
  is_given <- is_small_tail(p, log_p)
  outlined(invert, log_tail_of(p, is_given, log_p), is_given == lower, ...)
}
