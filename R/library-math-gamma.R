# The gamma and beta functions, and binomial coefficients.

is_gamma_pole <- function(x) isTRUE(x <= 0 & x == floor(x))

lib_gamma <- function(x) elementwise(function(x) outlined(exact_gamma, x), x)

lib_factorial <- function(x) lib_gamma(x + 1)

exact_gamma <- function(x) {
  if (is.na(x)) {
    return(x)
  }
  if (is_gamma_pole(x)) {
    return(NaN)
  }
  value <- libm_gamma(x)
  if (x != floor(x) || x > 23) {
    return(value)
  }
  # Factorials up to 22! are doubles, which C's function may miss.
  product <- 1
  factor <- 2
  while (factor < x) {
    product <- product * factor
    factor <- factor + 1
  }
  with_derivatives(product, value)
}

lib_lgamma <- function(x) {
  elementwise(function(x) quick_or_exact(quick_lgamma(x), libm_lgamma(x)), x)
}

lib_lfactorial <- function(x) lib_lgamma(x + 1)

quick_lgamma <- function(x) {
  value <- shifted_lgamma(provided(x > 0, x))
  value - stop_gradient(if (isTRUE(x == 1 | x == 2)) value else 0)
}

lib_digamma <- function(x) {
  elementwise(function(x) if (is_gamma_pole(x)) NaN else polygamma(0, x), x)
}

lib_trigamma <- function(x) {
  elementwise(function(x) if (is_gamma_pole(x)) Inf else polygamma(1, x), x)
}

lib_lbeta <- function(a, b) {
  elementwise(function(a, b) outlined(exact_lbeta, a, b), a, b)
}

lib_beta <- function(a, b) exp(lib_lbeta(a, b))

# The large terms of Stirling's formula cancel on paper, as in DiDonato and
# Morris (1992), ACM Transactions on Mathematical Software 18, 360.
exact_lbeta <- function(a, b) {
  if (is.na(a) || is.na(b)) {
    return(a + b)
  }
  small <- if (a < b) a else b
  large <- if (a < b) b else a
  if (small <= 0) {
    if (small == 0) Inf else NaN
  } else if (large == Inf) {
    -Inf
  } else if (large < stirling_threshold) {
    libm_lgamma(small) + (libm_lgamma(large) - libm_lgamma(a + b))
  } else if (small < stirling_threshold) {
    libm_lgamma(small) - small * log(large) - log_rising_excess(large, small)
  } else {
    (small - 0.5) * log_ratio(small, a + b) - scaled_log1p(small, large) -
      0.5 * log(large) + log_sqrt_2pi +
      (stirling_series(1 / small) - stirling_difference(large, small))
  }
}

lib_lchoose <- function(n, k) {
  elementwise(function(n, k) outlined(exact_lchoose, n, round_even(k)), n, k)
}

lib_choose <- function(n, k) {
  elementwise(function(n, k) outlined(exact_choose, n, round_even(k)), n, k)
}

# Both take a whole k and, for n < 0, use
# choose(n, k) = (-1)^k choose(k - n - 1, k).

exact_lchoose <- function(n, k) {
  if (is.na(n) || is.na(k)) {
    return(n + k)
  }
  if (k <= 1) {
    return(if (k < 0) -Inf else if (k == 0) 0 else log(abs(n)))
  }
  n <- snap_to_whole(if (n < 0) k - n - 1 else n)
  if (n - k > -1) {
    value <- -libm_log1p(n) - outlined(exact_lbeta, n - k + 1, k + 1)
    if (n == k) with_derivatives(0, value) else value
  } else if (n == floor(n)) {
    -Inf
  } else {
    # By the reflection formula, DLMF 5.5.3.
    sine <- outlined(turned_sine, n, 0)
    outlined(exact_lbeta, n + 1, k - n) + log(abs(sine) / pi)
  }
}

exact_choose <- function(n, k) {
  if (is.na(n) || is.na(k)) {
    return(n + k)
  }
  if (k < 30) {
    value <- if (k < 0) 0 else choose_by_product(n, k)
  } else if (n < 0) {
    value <- alternating_sign(k) * outlined(choose_many, k - n - 1, k)
  } else {
    value <- outlined(choose_many, n, k)
  }
  if (is_nearly_whole(n)) with_derivatives(round_even(value), value) else value
}

snap_to_whole <- function(x) {
  if (is_nearly_whole(x)) with_derivatives(round_even(x), x) else x
}

choose_by_product <- function(n, k) {
  value <- 1
  i <- 1
  while (i <= k && i < 30) {
    value <- value * (n - (i - 1)) / i
    i <- i + 1
  }
  value
}

choose_many <- function(n, k) {
  if (is.na(n) || is.infinite(n)) {
    return(NaN)
  }
  n <- snap_to_whole(n)
  if (n - k <= -1) {
    sine <- -alternating_sign(k) * outlined(turned_sine, n, 0)
    return(exp(outlined(exact_lbeta, n + 1, k - n)) * sine / pi)
  }
  value <- exp(outlined(exact_lchoose, n, k))
  if (n == floor(n) && n - k < 30) {
    with_derivatives(choose_by_product(stop_gradient(n), n - k), value)
  } else {
    value
  }
}
