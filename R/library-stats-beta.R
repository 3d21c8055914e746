# The beta distribution, Student's t, and F.

lib_dbeta <- function(x, shape1, shape2, ncp = 0, log = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  density_at(quick_dbeta, exact_dbeta, log, x, shape1, shape2)
}

lib_pbeta <- function(q, shape1, shape2, ncp = 0, lower.tail = TRUE,
                      log.p = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  is_high <- function(q, a, b) q * (a + b) > a
  cdf_at(exact_pbeta, is_high, lower.tail, log.p, q, shape1, shape2)
}

quick_dbeta <- function(x, a, b) {
  provided(
    a > 1e-50 & b > 1e-50 & a + b <= 5000,
    (a - 1) * log(x) + (b - 1) * log(1 - x) - shifted_lbeta(a, b)
  )
}

# A shape of 0 or Inf puts all the mass at one point, unless both are 0, which
# splits it between the ends.
is_degenerate_beta <- function(a, b) a == 0 | b == 0 | a == Inf | b == Inf

degenerate_beta_point <- function(a, b) {
  if (a == b) 0.5 else if (a < b) 0 else 1
}

exact_dbeta <- function(x, a, b) {
  if (a < 0 || b < 0) {
    NaN
  } else if (a == 0 && b == 0) {
    log_spike(x == 0 | x == 1)
  } else if (is_degenerate_beta(a, b)) {
    log_spike(x == degenerate_beta_point(a, b))
  } else if (x <= 0) {
    log_dbeta_at_edge(x, a, b)
  } else if (x >= 1) {
    log_dbeta_at_edge(1 - x, b, a)
  } else if (min(a, b) < stirling_threshold) {
    (a - 1) * log(x) + (b - 1) * libm_log1p(-x) - outlined(exact_lbeta, a, b)
  } else {
    outlined(log_beta_kernel, x, a, b) - log(x) - libm_log1p(-x)
  }
}

log_dbeta_at_edge <- function(x, a, b) {
  if (x == 0 && a == 1) {
    log(b) + (b - 1) * libm_log1p(-x)
  } else {
    log_spike(x == 0 & a < 1)
  }
}

exact_pbeta <- function(q, a, b, lower, log_p) {
  if (a < 0 || b < 0) {
    NaN
  } else if (q < 0 || q > 1) {
    all_or_nothing(q > 1, lower, log_p)
  } else if (!is_degenerate_beta(a, b)) {
    incomplete_beta(q, 1 - q, a, b, lower, log_p)
  } else if (q == 0 || q == 1) {
    all_or_nothing(q == 1, lower, log_p)
  } else if (a == 0 && b == 0) {
    from_tail(0.5, lower, log_p)
  } else {
    all_or_nothing(q >= degenerate_beta_point(a, b), lower, log_p)
  }
}

lib_dt <- function(x, df, ncp, log = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  value <- density_at(quick_dt, exact_dt, TRUE, x, df)
  value <- quick_or_exact(
    value, value + elementwise(dt_limit_derivatives, x, df)
  )
  if (log) value else exp(value)
}

dt_limit_derivatives <- function(x, df) {
  u <- x * x
  derivatives_at_limit(df, (u * (u - 2) - 1) / 4, u * u * (1 / 4 - u / 6))
}

lib_pt <- function(q, df, ncp, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  q <- q + elementwise(nan_derivatives_at_limit, df)
  cdf_at(exact_pt, function(q, df) q > 0, lower.tail, log.p, q, df)
}

quick_dt <- function(x, df) {
  spread <- multiply_add(x * reciprocal(df), x, 1)
  peak <- provided(df <= 1e4, -0.5 * log(df) - shifted_lbeta(0.5 * df, 0.5))
  provided(spread < 1e100, multiply_add(-0.5 * (df + 1), log(spread), peak))
}

exact_dt <- function(x, df) {
  if (df <= 0) {
    return(NaN)
  }
  if (is.infinite(x)) {
    return(-Inf)
  }
  if (df == Inf) {
    return(-0.5 * x * x - log_sqrt_2pi)
  }
  half <- 0.5 * df
  if (half < stirling_threshold) {
    peak <- libm_lgamma(half + 0.5) - libm_lgamma(half) - 0.5 * log(half)
  } else {
    peak <- log_rising_excess(half, 0.5)
  }
  spread <- log1p_square(x, df)
  scaled <- if (x * x < df) scaled_log1p(x * x, df) else df * spread
  peak - log_sqrt_2pi - 0.5 * (scaled + spread)
}

exact_pt <- function(q, df, lower, log_p) {
  if (df <= 0) {
    return(NaN)
  }
  if (is.infinite(q)) {
    return(all_or_nothing(q > 0, lower, log_p))
  }
  if (df == Inf || df > 1e4 && q * q < 0.01 * df) {
    z <- if (df == Inf) q else normalise_t(q, df)
    return(outlined(exact_pnorm, z, 0, 1, lower, log_p))
  }
  if (q * q < 0.01 * min(1, df)) {
    return(from_tail(central_pt(q, df), lower, log_p))
  }
  log_tail <- log_t_upper_tail(abs(q), df)
  from_log_tail(log_tail, if (q < 0) lower else !lower, log_p)
}

# The normal deviate with the same tails: Hill (1970), "Algorithm 395: Student's
# t-distribution", Communications of the ACM 13, 617. Unlike the incomplete beta
# function, it keeps the digits of the derivative in a huge `df`.
normalise_t <- function(q, df) {
  u <- q * q / df
  log1p_over_u <- (1 + atanh_excess(u / (2 + u))) / (1 + 0.5 * u)
  w <- q * sqrt((1 - 0.5 / df) * log1p_over_u)
  y <- w * w
  inverse <- 1 / (df - 0.5)
  v <- y * inverse
  first <- (v + 3 * inverse) * inverse / 48
  second <- ((4 * v + 33 * inverse) * v * v +
    (240 * v + 855 * inverse) * inverse * inverse) * inverse / 23040
  w * (1 + first - second)
}

# The density's binomial series, integrated from 0, where the incomplete beta
# function of q^2 has no derivative.
central_pt <- function(q, df) {
  u <- q * q / df
  series <- integrated_series(function(n) -u * (0.5 * df + (n - 0.5)) / n, 0.5)
  0.5 + q * exp(outlined(exact_dt, 0, df)) * (1 + 0.5 * series)
}

log_t_upper_tail <- function(q, df) {
  if (q > 1e10 * sqrt(df)) {
    # The first term of the series, which can't overflow.
    -0.5 * df * log1p_square(q, df) -
      outlined(log_scaled_beta, 0.5 * df, 0.5) - log(2)
  } else {
    u <- (q / sqrt(df))^2
    incomplete_beta(1 / (1 + u), u / (1 + u), 0.5 * df, 0.5, TRUE, TRUE) -
      log(2)
  }
}

lib_df <- function(x, df1, df2, ncp, log = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  density_at(quick_df, exact_df, log, x, df1, df2)
}

# If x has an F distribution, m x / (m x + n) has a beta distribution.
quick_df <- function(x, m, n) {
  total <- m * x + n
  provided(
    m * x < 100 * n,
    quick_dbeta(m * x / total, m / 2, n / 2) + log(m * n) - 2 * log(total)
  )
}

exact_df <- function(x, m, n) {
  if (m <= 0 || n <= 0) {
    NaN
  } else if (x <= 0 || x == Inf) {
    if (x == 0 && m == 2) 0 else log_spike(x == 0 & m < 2)
  } else if (m == Inf && n == Inf) {
    log_spike(x == 1)
  } else if (n == Inf) {
    outlined(exact_dgamma, x, m / 2, 2 / m)
  } else if (m == Inf) {
    outlined(exact_dgamma, 1 / x, n / 2, 2 / n) - 2 * log(x)
  } else {
    total <- m * x + n
    jacobian <- log(m / total) + log(n / total)
    if (m * x < n) { # The smaller fraction has more digits.
      outlined(exact_dbeta, m * x / total, m / 2, n / 2) + jacobian
    } else {
      outlined(exact_dbeta, n / total, n / 2, m / 2) + jacobian
    }
  }
}

lib_pf <- function(q, df1, df2, ncp, lower.tail = TRUE, log.p = FALSE) {
  if (!missing(ncp)) refuse_ncp()
  cdf_at(exact_pf, function(q, m, n) q > 1, lower.tail, log.p, q, df1, df2)
}

exact_pf <- function(q, m, n, lower, log_p) {
  if (m <= 0 || n <= 0) {
    NaN
  } else if (q <= 0 || q == Inf) {
    all_or_nothing(q > 0, lower, log_p)
  } else if (m == Inf && n == Inf) {
    if (q == 1) {
      from_tail(0.5, lower, log_p)
    } else {
      all_or_nothing(q > 1, lower, log_p)
    }
  } else if (n == Inf) {
    outlined(exact_pgamma, q, m / 2, 2 / m, lower, log_p)
  } else if (m == Inf) {
    outlined(exact_pgamma, 1 / q, n / 2, 2 / n, !lower, log_p)
  } else {
    total <- m * q + n
    incomplete_beta(m * q / total, n / total, m / 2, n / 2, lower, log_p)
  }
}
