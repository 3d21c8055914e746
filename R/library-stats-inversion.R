# Inverts the gamma and beta distribution functions. The work is on the scale of
# the variate's logarithm or logit, `u`, where both tails are log-concave and no
# quantile underflows.

# Beyond this on that scale, a tail is the first term of its series.
far_tail <- 600

log_gamma_quantile <- function(log_tail, lower, a) {
  start <- log(a) + skewed_deviate(log_tail, lower, 1 / a, 0)
  invert_tail(log_gamma_at, log_tail, lower, start, a)
}

logit_beta_quantile <- function(log_tail, lower, a, b) {
  start <- log(a) - log(b) + skewed_deviate(log_tail, lower, 1 / a, 1 / b)
  invert_tail(logit_beta_at, log_tail, lower, start, a, b)
}

# Roughly how far the quantile is from the mode, by the first terms of Cornish
# and Fisher's series. The arguments are the inverses of the shapes.
skewed_deviate <- function(log_tail, lower, a, b) {
  z <- (if (lower) -1 else 1) * min(rough_normal_deviate(log_tail), 4)
  if (a + b < 5) z * sqrt(a + b) + (b - a) * (z * z + 2) / 6 else 0
}

# The logarithms of a tail and of the density at `u`, and the latter's first two
# derivatives.
log_gamma_at <- function(u, lower, a) {
  x <- exp(u)
  if (u < -far_tail) {
    first_term <- a * u - lgamma1p(a)
    logs <- c(from_log_tail(first_term, lower, TRUE), first_term + log(a))
  } else {
    logs <- c(
      exact_pgamma(x, a, 1, lower, TRUE), outlined(log_gamma_kernel, x, a)
    )
  }
  c(logs, a - x, -x)
}

logit_beta_at <- function(u, lower, a, b) {
  is_turned <- u > 0
  near <- if (is_turned) b else a
  far <- if (is_turned) a else b
  is_wanted <- is_turned != lower
  odds <- exp(-abs(u))
  x <- odds / (1 + odds)
  if (abs(u) > far_tail) {
    first_term <- -near * abs(u) - outlined(log_scaled_beta, near, far)
    logs <- c(
      from_log_tail(first_term, is_wanted, TRUE), first_term + log(near)
    )
  } else {
    logs <- c(
      incomplete_beta(x, 1 - x, near, far, is_wanted, TRUE),
      outlined(log_beta_kernel, x, near, far)
    )
  }
  score <- beta_gap(x, near, far)
  c(logs, if (is_turned) -score else score, -(a + b) * x * (1 - x))
}

# The `u` at which the log tail that `at()` gives is `target`. The dots are the
# shapes. A search with no derivatives comes close, and the inverse's Taylor
# series there gives the last digits, and the derivatives up to the third.
invert_tail <- function(at, target, lower, start, ...) {
  shapes <- lapply(list(...), stop_gradient)
  u <- stop_gradient(search_tail(
    function(u) do.call(at, c(list(u, lower), shapes)),
    stop_gradient(target), lower, stop_gradient(start)
  ))
  there <- at(u, lower, ...)
  slope <- log_tail_slope(there, lower)
  step <- (target - there[1]) / slope
  # The log tail's second and third derivatives, over its first.
  second <- there[3] - slope
  third <- second * (second - slope) + there[4]
  if (!isTRUE(abs(step * second) < 0.01 & there[1] > extreme_log_tail)) {
    return(if (is.finite(step)) u + step else u)
  }
  u + step * polynomial(step, c(1, -second / 2, second^2 / 2 - third / 6))
}

# Below this, the logarithms of the tail and the density agree in too many
# digits to be subtracted, and so do their slopes to be told apart.
extreme_log_tail <- -1e8

log_tail_slope <- function(there, lower) {
  if (there[1] < extreme_log_tail) {
    there[3]
  } else {
    (if (lower) 1 else -1) * exp(there[2] - there[1])
  }
}

# Newton's method on log(-log(tail)), which is close to linear for tails of all
# kinds. A step that leaves the bracket is replaced by a bisection.
search_tail <- function(at, target, lower, u) {
  low <- -1e300
  high <- 1e300
  steps <- 0
  repeat {
    there <- at(u)
    if ((there[1] < target) == lower) low <- u else high <- u
    step <- there[1] * log(target / there[1]) / log_tail_slope(there, lower)
    is_close <- abs(there[1] - target) < 0.01 || abs(step) < 1e-15 * abs(u)
    steps <- steps + 1
    u <- u + step
    if (is_close) break
    if (!isTRUE(u > low & u < high)) u <- sinh((asinh(low) + asinh(high)) / 2)
    if (steps == 200) break
  }
  u
}
