# The quantile functions of the distributions of counts. They are steps, so
# their derivatives are 0.

lib_qpois <- function(p, lambda, lower.tail = TRUE, log.p = FALSE) {
  count_quantile_at(exact_qpois, lower.tail, log.p, p, lambda)
}

lib_qbinom <- function(p, size, prob, lower.tail = TRUE, log.p = FALSE) {
  count_quantile_at(exact_qbinom, lower.tail, log.p, p, size, prob)
}

lib_qgeom <- function(p, prob, lower.tail = TRUE, log.p = FALSE) {
  count_quantile_at(exact_qgeom, lower.tail, log.p, p, prob)
}

lib_qnbinom <- function(p, size, prob, mu, lower.tail = TRUE, log.p = FALSE) {
  if (missing(prob) == missing(mu)) refuse("Give one of `prob` and `mu`.")
  if (missing(mu)) {
    count_quantile_at(exact_qnbinom, lower.tail, log.p, p, size, prob)
  } else {
    count_quantile_at(exact_qnbinom_mu, lower.tail, log.p, p, size, mu)
  }
}

lib_qhyper <- function(p, m, n, k, lower.tail = TRUE, log.p = FALSE) {
  count_quantile_at(exact_qhyper, lower.tail, log.p, p, m, n, k)
}

count_quantile_at <- function(exact, lower, log_p, ...) {
  stop_gradient(quantile_at(exact, lower, log_p, ...))
}

exact_qpois <- function(p, lambda, lower, log_p) {
  if (lambda < 0 || lambda == Inf) {
    return(NaN)
  }
  tail <- function(k) exact_ppois(k, lambda, lower, log_p)
  most <- if (lambda == 0) 0 else Inf
  count_quantile(tail, p, lower, log_p, lambda, lambda, 0, most)
}

exact_qbinom <- function(p, size, prob, lower, log_p) {
  size <- round_even(size)
  if (!is_valid_binomial(size, prob) || size == Inf) {
    return(NaN)
  }
  tail <- function(k) exact_pbinom(k, size, prob, lower, log_p)
  mean <- size * prob
  count_quantile(tail, p, lower, log_p, mean, mean * (1 - prob), 0, size)
}

exact_qgeom <- function(p, prob, lower, log_p) {
  if (!is_chance(p, log_p) || prob <= 0 || prob > 1) {
    return(NaN)
  }
  trials <- log_tail_of(p, !lower, log_p) / libm_log1p(-prob)
  if (prob == 1) 0 else max(0, ceiling(trials - 1 - 1e-12))
}

exact_qnbinom <- function(p, size, prob, lower, log_p) {
  if (prob == 0 && size == 0) {
    return(0)
  }
  if (prob <= 0 || prob > 1 || size < 0) {
    return(NaN)
  }
  if (prob == 1 || size == 0) {
    return(0)
  }
  tail <- function(k) exact_pnbinom(k, size, prob, lower, log_p)
  mean <- size * (1 - prob) / prob
  count_quantile(tail, p, lower, log_p, mean, mean / prob, 0, Inf)
}

exact_qnbinom_mu <- function(p, size, mu, lower, log_p) {
  if (size == 0 || mu == 0 && size < Inf) {
    return(0)
  }
  if (mu < 0 || size < 0 || mu == Inf && size == Inf) {
    return(NaN)
  }
  tail <- function(k) exact_pnbinom_mu(k, size, mu, lower, log_p)
  most <- if (mu == 0) 0 else Inf
  count_quantile(tail, p, lower, log_p, mu, mu * (1 + mu / size), 0, most)
}

exact_qhyper <- function(p, m, n, k, lower, log_p) {
  m <- round_even(m)
  n <- round_even(n)
  k <- round_even(k)
  if (!is_valid_urn(m, n, k)) {
    return(NaN)
  }
  tail <- function(x) exact_phyper(x, m, n, k, lower, log_p)
  mean <- k * m / (m + n)
  count_quantile(tail, p, lower, log_p, mean, 0, max(0, k - n), min(k, m))
}

# The first count from `least` to `most` whose `tail()` reaches `p`. The search
# strides away from a normal approximation until it has a bracket, and then
# bisects. The slack makes it the inverse of R's distribution function too,
# whose last digits may differ from ours.
count_quantile <- function(tail, p, lower, log_p, mean, variance, least, most) {
  if (!is_chance(p, log_p)) {
    return(NaN)
  }
  if (is_at_end(p, log_p)) {
    return(end_of_support(p, lower, log_p, least, most))
  }
  slack <- if (log_p) -2e-13 * p else 2e-13 * min(p, 1 - p) + 2^-50 * p
  guess <- outlined(exact_qnorm, p, mean, sqrt(variance), lower, log_p)
  if (!is.finite(guess)) {
    return(if (least == most) least else NaN)
  }
  low <- least - 1
  high <- most
  k <- min(max(floor(guess), least), most - 1)
  stride <- max(1, floor(k * 2^-50))
  while (k > low && k < high) {
    value <- tail(k)
    if (if (lower) value >= p - slack else value <= p + slack) {
      high <- k
      k <- k - stride
    } else {
      low <- k
      k <- k + stride
    }
    stride <- 4 * stride
    if (k <= low || k >= high) k <- floor(low / 2 + high / 2)
  }
  high
}
