# The Poisson, binomial and hypergeometric distributions.

is_quick_count <- function(x, limit) x == floor(x) & x >= 0 & x <= limit

is_possible_count <- function(x) x >= 0 && is_nearly_whole(x)

# The largest count at or below `q`, allowing for rounding as R does.
count_below <- function(q) floor(q + 1e-7)

lib_dpois <- function(x, lambda, log = FALSE) {
  density_at(quick_dpois, exact_dpois, log, x, lambda)
}

lib_ppois <- function(q, lambda, lower.tail = TRUE, log.p = FALSE) {
  is_high <- function(q, lambda) count_below(q) + 1 > lambda
  cdf_at(exact_ppois, is_high, lower.tail, log.p, q, lambda)
}

quick_dpois <- function(x, lambda) {
  x <- stop_gradient(x)
  constant <- provided(is_quick_count(x, 5000), shifted_lgamma(x + 1))
  multiply_add(x, log(lambda), -lambda) - constant
}

exact_dpois <- function(x, lambda) {
  count <- round_even(x)
  if (lambda < 0) {
    NaN
  } else if (!is_possible_count(x) || lambda == Inf) {
    -Inf
  } else if (count == 0) {
    -lambda
  } else if (lambda == 0) {
    -Inf
  } else {
    outlined(log_gamma_kernel, lambda, count) - log(count)
  }
}

exact_ppois <- function(q, lambda, lower, log_p) {
  if (lambda < 0) {
    NaN
  } else if (q < 0 || q == Inf || lambda == Inf) {
    all_or_nothing(q == Inf, lower, log_p)
  } else {
    outlined(incomplete_gamma, lambda, count_below(q) + 1, !lower, log_p)
  }
}

lib_dbinom <- function(x, size, prob, log = FALSE) {
  density_at(quick_dbinom, exact_dbinom, log, x, size, prob)
}

lib_pbinom <- function(q, size, prob, lower.tail = TRUE, log.p = FALSE) {
  is_high <- function(q, size, prob) count_below(q) + 1 > size * prob
  cdf_at(exact_pbinom, is_high, lower.tail, log.p, q, size, prob)
}

quick_dbinom <- function(x, size, prob) {
  if (is_constant(size)) {
    if (isTRUE(size == 1)) {
      return(quick_bernoulli(x, prob))
    }
  }
  x <- stop_gradient(x)
  size <- stop_gradient(size)
  failures <- size - x
  constant <- provided(
    is_quick_count(size, 1e4) & is_quick_count(x, size),
    log(size + 1) + shifted_lbeta(x + 1, failures + 1)
  )
  # An outcome that didn't happen may have probability 0.
  p <- if (isTRUE(x == 0 & prob >= 0)) 1 else prob
  q <- if (isTRUE(failures == 0 & prob <= 1)) 1 else 1 - prob
  x * log(p) + failures * log(q) - constant
}

quick_bernoulli <- function(x, prob) {
  chance <- if (isTRUE(x == 1)) prob else 1 - prob
  log(provided((x == 1 | x == 0) & chance <= 1, chance))
}

is_valid_binomial <- function(size, prob) {
  (is_possible_count(size) | size == Inf) & prob >= 0 & prob <= 1
}

exact_dbinom <- function(x, size, prob) {
  if (!is_valid_binomial(size, prob)) {
    return(NaN)
  }
  count <- round_even(x)
  size <- round_even(size)
  if (!is_possible_count(x) || count > size) {
    -Inf
  } else if (size == 0 || size == Inf) {
    if (count == 0 && (size == 0 || prob == 0)) 0 else -Inf
  } else if (prob == 0 && count > 0 || prob == 1 && count < size) {
    -Inf
  } else if (count == 0) {
    size * libm_log1p(-prob)
  } else if (count == size) {
    size * log(prob)
  } else {
    outlined(log_beta_kernel, prob, count, size - count) +
      log(1 / count + 1 / (size - count))
  }
}

exact_pbinom <- function(q, size, prob, lower, log_p) {
  if (!is_valid_binomial(size, prob) || size == Inf) {
    return(NaN)
  }
  count <- count_below(q)
  size <- round_even(size)
  if (q < 0 || count >= size) {
    all_or_nothing(q >= 0, lower, log_p)
  } else {
    incomplete_beta(prob, 1 - prob, count + 1, size - count, !lower, log_p)
  }
}

lib_dhyper <- function(x, m, n, k, log = FALSE) {
  value <- elementwise(
    function(...) unless_missing(exact_dhyper, ...), x, m, n, k
  )
  stop_gradient(if (log) value else exp(value))
}

lib_phyper <- function(q, m, n, k, lower.tail = TRUE, log.p = FALSE) {
  is_high <- function(q, m, n, k) (count_below(q) + 1) * (m + n) > k * m
  stop_gradient(cdf_at(exact_phyper, is_high, lower.tail, log.p, q, m, n, k))
}

is_valid_urn <- function(m, n, k) {
  is_possible_count(m) && is_possible_count(n) && is_possible_count(k) &&
    round_even(k) <= round_even(m) + round_even(n)
}

# Two binomial counts with any one chance, given their total.
exact_dhyper <- function(x, m, n, k) {
  if (!is_valid_urn(m, n, k)) {
    return(NaN)
  }
  prob <- if (k == 0) 0 else min(k / (m + n), 1)
  outlined(exact_dbinom, x, m, prob) + outlined(exact_dbinom, k - x, n, prob) -
    outlined(exact_dbinom, k, m + n, prob)
}

# It sums the tail away from the mean. The upper tail of one colour is the lower
# tail of the other.
exact_phyper <- function(q, m, n, k, lower, log_p) {
  x <- count_below(q)
  own <- round_even(m)
  other <- round_even(n)
  k <- round_even(k)
  if (!is_valid_urn(own, other, k)) {
    return(NaN)
  }
  if (x < max(0, k - other) || x >= min(k, own)) {
    return(all_or_nothing(x >= min(k, own), lower, log_p))
  }
  is_turned <- x * (own + other) > k * own
  if (is_turned) {
    x <- k - x - 1
    own <- other
    other <- round_even(m)
  }
  first <- outlined(exact_dhyper, x, own, other, k)
  term <- 1
  rest <- 0
  while (term > 1e-17 * rest) {
    term <- term * (x / (own - x + 1)) * ((other - k + x) / (k - x + 1))
    rest <- rest + term
    x <- x - 1
  }
  from_log_tail(first + libm_log1p(rest), is_turned != lower, log_p)
}
