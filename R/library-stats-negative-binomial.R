# The geometric distribution, and the negative binomial in both its forms.

lib_dgeom <- function(x, prob, log = FALSE) {
  density_at(quick_dgeom, exact_dgeom, log, x, prob)
}

lib_pgeom <- function(q, prob, lower.tail = TRUE, log.p = FALSE) {
  is_high <- function(q, prob) (count_below(q) + 2) * prob > 1
  cdf_at(exact_pgeom, is_high, lower.tail, log.p, q, prob)
}

quick_dgeom <- function(x, prob) {
  provided(
    is_quick_count(x, 1e5) & prob > 0,
    log(prob) + stop_gradient(x) * log(1 - prob)
  )
}

exact_dgeom <- function(x, prob) {
  count <- round_even(x)
  if (prob <= 0 || prob > 1) {
    NaN
  } else if (!is_possible_count(x) || count > 0 && prob == 1) {
    -Inf
  } else {
    log(prob) + (if (count == 0) 0 else count * libm_log1p(-prob))
  }
}

exact_pgeom <- function(q, prob, lower, log_p) {
  trials <- count_below(q) + 1
  if (prob <= 0 || prob > 1) {
    NaN
  } else if (q < 0 || q == Inf) {
    all_or_nothing(q > 0, lower, log_p)
  } else if (prob == 1) {
    from_tail(power_of_zero(1 - prob, trials), !lower, log_p)
  } else {
    from_log_tail(trials * libm_log1p(-prob), !lower, log_p)
  }
}

lib_dnbinom <- function(x, size, prob, mu, log = FALSE) {
  if (missing(prob) == missing(mu)) refuse("Give one of `prob` and `mu`.")
  if (missing(mu)) {
    return(density_at(quick_dnbinom, exact_dnbinom, log, x, size, prob))
  }
  value <- density_at(quick_dnbinom_mu, exact_dnbinom_mu, TRUE, x, size, mu)
  value <- quick_or_exact(
    value, value + elementwise(dnbinom_limit_derivatives, x, size, mu)
  )
  if (log) value else exp(value)
}

# The terms in d = 1 / size of the log density are
# sum(log(1 + d * 0:(x - 1))) - (x + 1 / d) * log(1 + d * mu).
dnbinom_limit_derivatives <- function(x, size, mu) {
  x <- stop_gradient(x)
  second <- mu * mu * (x / 2 - mu / 3) - (x - 1) * x * (2 * x - 1) / 12
  derivatives_at_limit(size, ((x - mu)^2 - x) / 2, second)
}

lib_pnbinom <- function(q, size, prob, mu, lower.tail = TRUE, log.p = FALSE) {
  if (missing(prob) == missing(mu)) refuse("Give one of `prob` and `mu`.")
  if (missing(mu)) {
    is_high <- function(q, size, prob) (count_below(q) + 1 + size) * prob > size
    cdf_at(exact_pnbinom, is_high, lower.tail, log.p, q, size, prob)
  } else {
    is_past_mean <- function(q, size, mu) count_below(q) + 1 > mu
    mu <- mu + elementwise(nan_derivatives_at_limit, size)
    cdf_at(exact_pnbinom_mu, is_past_mean, lower.tail, log.p, q, size, mu)
  }
}

quick_dnbinom <- function(x, size, prob) {
  quick_dnbinom_mu(x, size, size * ((1 - prob) * reciprocal(prob)))
}

# The textbook formula, with shifted_lgamma() written out for x + size and
# x + 1. That leaves three logarithms beside log(mu), one of them of the data
# alone, and cancels the terms in size log(size) on paper.
quick_dnbinom_mu <- function(x, size, mu) {
  x <- stop_gradient(x)
  n <- x + size
  top <- n + 8
  bottom <- x + 9
  log_bottom <- log(bottom)
  of_size <- provided(
    size >= 1e-4 & size <= 1e4,
    1 - shifted_lgamma_excess(size)
  )
  of_x <- provided(
    is_quick_count(x, 1e4),
    multiply_add(8.5, log_bottom, stirling_series(reciprocal(bottom)))
  )
  # The square root of top * shifts^2 holds top^7.5.
  cube <- top * top * top
  shifts <- (cube * cube * top) * rising_eight(x + 1) *
    reciprocal(rising_eight(n))
  small <- multiply_add(
    0.5, log(top * shifts * shifts), stirling_series(reciprocal(top))
  )
  large <- multiply_add(
    n, log(top * reciprocal(provided(mu < 1e15, size + mu))),
    x * (log(mu) - log_bottom)
  )
  large + (small - of_x + of_size)
}

exact_dnbinom <- function(x, size, prob) {
  count <- round_even(x)
  if (prob <= 0 || prob > 1 || size < 0) {
    NaN
  } else if (!is_possible_count(x)) {
    -Inf
  } else if (size == Inf) {
    if (count == 0 && prob == 1) 0 else -Inf
  } else if (count == 0) {
    size * log(prob)
  } else if (size == 0 || prob == 1) {
    -Inf
  } else {
    outlined(log_beta_kernel, prob, size, count) - log(count)
  }
}

exact_dnbinom_mu <- function(x, size, mu) {
  count <- round_even(x)
  if (mu < 0 || size < 0) {
    NaN
  } else if (size == Inf) {
    outlined(exact_dpois, x, mu)
  } else if (!is_possible_count(x)) {
    -Inf
  } else if (size == 0) {
    if (count == 0) 0 else -Inf
  } else if (mu == Inf || mu == 0 && count > 0) {
    -Inf
  } else if (count == 0) {
    -scaled_log1p(mu, size)
  } else {
    saddle_point_dnbinom(count, size, mu)
  }
}

# The binomial form of Loader (2000), in terms whose derivatives in `size` all
# vanish as fast as their sum does in the Poisson limit.
saddle_point_dnbinom <- function(x, size, mu) {
  n <- size + x
  growth <- (x - mu) / (size + mu)
  gap <- (x - mu) * fraction_of_sum(size, mu)
  if (abs(growth) < 0.5) {
    mean <- mu * (1 + growth)
    of_size <- size * log1p_excess(growth)
  } else {
    mean <- n * fraction_of_sum(mu, size)
    of_size <- size * log_ratio(n, size + mu) - gap
  }
  spread <- if (x < size) libm_log1p(x / size) else log_ratio(n, size)
  errors <- outlined(stirling_error, n) - outlined(stirling_error, size) -
    outlined(stirling_error, x)
  of_size - half_deviance(x, mean, gap) + errors - 0.5 * (spread + log(x)) -
    log_sqrt_2pi
}

exact_pnbinom <- function(q, size, prob, lower, log_p) {
  if (prob <= 0 || prob > 1 || size < 0 || size == Inf) {
    NaN
  } else {
    nbinom_tail(q, size, prob, 1 - prob, lower, log_p)
  }
}

exact_pnbinom_mu <- function(q, size, mu, lower, log_p) {
  if (mu < 0 || mu == Inf || size < 0) {
    NaN
  } else if (size == Inf) {
    outlined(exact_ppois, q, mu, lower, log_p)
  } else {
    success <- fraction_of_sum(size, mu)
    nbinom_tail(q, size, success, fraction_of_sum(mu, size), lower, log_p)
  }
}

nbinom_tail <- function(q, size, success, failure, lower, log_p) {
  if (q < 0 || q == Inf || size == 0) {
    all_or_nothing(q >= 0, lower, log_p)
  } else {
    incomplete_beta(success, failure, size, count_below(q) + 1, lower, log_p)
  }
}
