# Small numerical tools that the rest of the library shares.

log_sqrt_2pi <- 0.918938533204672741780329736406

# Guards a quick form. Where `condition` fails it gives NaN, so that the exact
# kernel takes over.
provided <- function(condition, value) {
  if (isTRUE(condition)) value else NaN
}

# Calls `exact` on single numbers. If any is NA or NaN, it gives their sum
# instead, which is how R decides between those two.
unless_missing <- function(exact, x, ...) {
  total <- x
  for (y in list(...)) total <- total + y
  if (anyNA(c(x, ...))) total else outlined(exact, x, ...)
}

# `value`, with the derivatives of `smooth`, which equals it up to rounding.
with_derivatives <- function(value, smooth) {
  if (is.finite(smooth)) {
    stop_gradient(value) + (smooth - stop_gradient(smooth))
  } else {
    stop_gradient(value)
  }
}

# `abs(x)`, but with derivative 1 at 0, to go with a branch on `x < 0`.
magnitude <- function(x) {
  if (isTRUE(x < 0)) -x else x
}

# Whether `x` is near enough to a whole number for R to accept it as a count.
is_nearly_whole <- function(x) {
  is.finite(x) && abs(x - round_even(x)) <= whole_tolerance * max(1, abs(x))
}

# R 4.4 made this tolerance smaller.
whole_tolerance <- if (getRversion() >= "4.4") 1e-9 else 1e-7

# (-1)^k, for whole k.
alternating_sign <- function(k) {
  if (isTRUE(floor(0.5 * k) == 0.5 * k)) 1 else -1
}

# x^y at x = 0, for y > 0. Derivatives that would be infinite are 0, so that
# `(x / scale)^shape` has a gradient where the datum `x` is 0.
power_of_zero <- function(x, y) {
  if (y == 1) x else if (y == 2) x * x else 0
}

# Horner's rule. The constant term comes first.
polynomial <- function(x, coefficients) {
  n <- length(coefficients)
  value <- coefficients[n]
  for (i in (n - 1):1) {
    value <- multiply_add(value, x, coefficients[i])
  }
  value
}

atanh_coefficients <- 1 / c(3, 5, 7, 9, 11, 13, 15, 17)

# atanh(r) / r - 1, for |r| < 0.1.
atanh_excess <- function(r) {
  square <- r * r
  square * polynomial(square, atanh_coefficients)
}

# log(1 + x) - x, from log(1 + x) = 2 atanh(x / (2 + x)).
log1p_excess <- function(x) {
  r <- x / (2 + x)
  if (abs(x) < 0.18) r * (2 * atanh_excess(r) - x) else libm_log1p(x) - x
}

# log(x / y), even where the ratio would overflow or underflow.
log_ratio <- function(x, y) {
  ratio <- x / y
  if (isTRUE(ratio > 1e-20 & ratio < 1e20)) log(ratio) else log(x) - log(y)
}

# n log(1 + x / n), whose derivative in n stays accurate as it tends to 0.
scaled_log1p <- function(x, n) {
  if (x < n) x + n * log1p_excess(x / n) else n * log_ratio(n + x, n)
}

# log(1 + x^2 / n), even where the square would overflow.
log1p_square <- function(x, n) {
  if (x * x < n) {
    libm_log1p(x * x / n)
  } else {
    2 * log(abs(x)) - log(n) + libm_log1p(n / x / x)
  }
}

# x / (x + y), with accurate derivatives whichever is the larger.
fraction_of_sum <- function(x, y) {
  if (x < y) x / (x + y) else 1 - y / (x + y)
}

# x log(x / mean) - gap, where gap = x - mean: Loader (2000), "Fast and
# accurate computation of binomial probabilities".
half_deviance <- function(x, mean, gap) {
  r <- 0.5 * gap / (0.5 * x + 0.5 * mean)
  if (isTRUE(abs(r) < 0.1)) {
    r * (gap + x * (2 * atanh_excess(r)))
  } else {
    x * log_ratio(x, mean) - gap
  }
}

# No argument needs more than about 150 terms of any expansion.
max_expansion_terms <- 500

# Each term of a series is the last one times a factor. A factor of 0, as at a
# whole shape, ends the series but not its derivatives. So progress is the
# product of all the factors but the smallest, and that smallest.
track_progress <- function(progress, factor) {
  size <- abs(stop_gradient(factor))
  c(progress[1] * max(size, progress[2]), min(size, progress[2]))
}

is_unfinished <- function(progress, n) {
  isTRUE(progress[1] > 1e-18 & n < max_expansion_terms)
}

# The sum over n >= 1 of factor(1) ... factor(n) / (a + n).
integrated_series <- function(factor, a) {
  total <- 0
  term <- 1
  progress <- c(1, 1)
  n <- 1
  while (is_unfinished(progress, n)) {
    step <- factor(n)
    term <- term * step
    total <- total + term / (a + n)
    progress <- track_progress(progress, step)
    n <- n + 1
  }
  total
}

# top(1) / (bottom(1) + top(2) / (bottom(2) + ...)), by Steed's method: Barnett,
# Feng, Steed and Goldfarb (1974), Computer Physics Communications 8, 377.
continued_fraction <- function(top, bottom) {
  inverse <- 1 / bottom(1)
  term <- top(1) * inverse
  total <- term
  progress <- c(1, 1)
  n <- 2
  while (is_unfinished(progress, n)) {
    carried <- top(n) * inverse
    inverse <- 1 / (bottom(n) + carried)
    step <- -carried * inverse
    term <- term * step
    total <- total + term
    progress <- track_progress(progress, step)
    n <- n + 1
  }
  total
}

# The integral of exp(exponent(s)) from s = 0 in the direction of `width`, where
# the integrand falls from 1 like a normal density of about that width. This is
# the double exponential rule of Takahasi and Mori (1974), Publications of the
# RIMS 9, 721, and takes about 60 points.
bell_integral <- function(exponent, width) {
  width <- stop_gradient(width)
  total <- 0
  height <- 1
  t <- -3.6
  while (isTRUE(height > 1e-19 & t < 3)) {
    decay <- exp(-t)
    s <- width * exp(t - decay)
    height <- exp(exponent(s))
    total <- total + height * (abs(s) * (1 + decay))
    t <- t + 7 / 64
  }
  total * (7 / 64)
}
