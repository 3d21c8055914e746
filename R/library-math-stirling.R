# Stirling's series (DLMF 5.11.1), and ratios of gamma functions built on it.

# From here up, the series is exact to rounding.
stirling_threshold <- 10

stirling_coefficients <- c(
  1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360, 1 / 156
)

# lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2, given 1 / x. The error is
# below 1e-15 from x = 8.
stirling_series <- function(inverse) {
  inverse * polynomial(inverse * inverse, stirling_coefficients)
}

# The same, given any x > 0.
stirling_error <- function(x) {
  if (x < stirling_threshold) {
    libm_lgamma(x + 1) - (x + 0.5) * log(x) + x - log_sqrt_2pi
  } else {
    stirling_series(1 / x)
  }
}

# stirling_error(x + a) - stirling_error(x) for large x, as a divided
# difference, which keeps its digits however small `a` is.
stirling_difference <- function(x, a) {
  u <- 1 / x
  v <- 1 / (x + a)
  value <- 0
  divided <- 0
  coefficients <- rev(stirling_coefficients)
  n <- length(coefficients)
  for (i in 1:n) {
    divided <- divided * (u * u) + value
    value <- value * (v * v) + coefficients[i]
  }
  -a * u * v * (value + u * (u + v) * divided)
}

# lgamma(x + a) - lgamma(x) - a log(x), for large x and a up to about x.
log_rising_excess <- function(x, a) {
  ratio <- a / x
  x * log1p_excess(ratio) + (a - 0.5) * libm_log1p(ratio) +
    stirling_difference(x, a)
}

# lgamma(x + a) - lgamma(x), with full relative accuracy for tiny a.
log_rising <- function(x, a) {
  total <- 0
  while (isTRUE(x > 0 & x < stirling_threshold)) {
    total <- total - libm_log1p(a / x)
    x <- x + 1
  }
  total + a * log(x) + log_rising_excess(x, a)
}

# The quick forms have no branch: they always move the argument up by 8, with
# gamma(x) = gamma(x + 8) / rising_eight(x).

# x (x + 1) ... (x + 7)
rising_eight <- function(x) {
  u <- x * (x + 7)
  (u * (u + 6)) * ((u + 10) * (u + 12))
}

# lgamma(x), for x > 0.
shifted_lgamma <- function(x) {
  y <- x + 8
  multiply_add(x + 7.5, log(y) - 1, log_sqrt_2pi - 0.5) -
    log(rising_eight(x)) + stirling_series(reciprocal(y))
}

# lgamma(x) - x log(x) + x, with an error of about x times rounding.
shifted_lgamma_excess <- function(x) {
  y <- x + 8
  x * quick_log1p(8 * reciprocal(x)) + 7.5 * log(y) - log(rising_eight(x)) +
    stirling_series(reciprocal(y)) + (log_sqrt_2pi - 8)
}

# lbeta(a, b), with an error of about a + b times rounding.
shifted_lbeta <- function(a, b) {
  n <- a + b
  inverse <- reciprocal(n + 8)
  shifts <- rising_eight(a) * rising_eight(b) * reciprocal(rising_eight(n))
  series <- stirling_series(reciprocal(a + 8)) +
    stirling_series(reciprocal(b + 8)) - stirling_series(inverse)
  (a + 7.5) * log((a + 8) * inverse) + (b + 7.5) * log((b + 8) * inverse) +
    (7.5 * log(n + 8) - log(shifts) + series + (log_sqrt_2pi - 8))
}
