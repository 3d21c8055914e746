# Logarithms, expm1(), and trigonometry in half-turns.

lib_log <- function(x, base = exp(1)) {
  if (missing(base)) {
    elementwise(libm_log, x)
  } else {
    elementwise(log_to_base, x, base)
  }
}

# As in R, log(1000, 10) is exactly 3.
log_to_base <- function(x, base) {
  if (is.na(x) || is.na(base)) {
    return(x + base)
  }
  ratio <- libm_log(x) / libm_log(base)
  if (base == 10) {
    with_derivatives(libm_log10(x), ratio)
  } else if (base == 2) {
    with_derivatives(libm_log2(x), ratio)
  } else {
    ratio
  }
}

lib_log2 <- function(x) elementwise(libm_log2, x)

lib_log10 <- function(x) elementwise(libm_log10, x)

lib_log1p <- function(x) {
  elementwise(function(x) quick_or_exact(quick_log1p(x), exact_log1p(x)), x)
}

exact_log1p <- function(x) {
  if (is_probability(-x) && x < -0.5) log(by_tails(1 + x)) else libm_log1p(x)
}

# A series, since a correction for the rounding of 1 + x would count twice
# where the compiler rewrites log(1 + exp(y)).
quick_log1p <- function(x) {
  if (isTRUE(abs(x) < 0.18)) {
    twice <- x * reciprocal(multiply_add(0.5, x, 1))
    multiply_add(twice, atanh_excess(0.5 * twice), twice)
  } else {
    log(by_tails(1 + x))
  }
}

lib_expm1 <- function(x) {
  elementwise(function(x) quick_or_exact(quick_expm1(x), libm_expm1(x)), x)
}

expm1_coefficients <- 1 / factorial(1:12)

quick_expm1 <- function(x) {
  if (isTRUE(abs(x) < 0.25)) {
    x * polynomial(x, expm1_coefficients)
  } else {
    exp(x) - 1
  }
}

lib_sinpi <- function(x) elementwise(function(x) outlined(turned_sine, x, 0), x)

lib_cospi <- function(x) elementwise(function(x) outlined(turned_sine, x, 1), x)

lib_tanpi <- function(x) elementwise(function(x) outlined(exact_tanpi, x), x)

# sin(pi x + quarters pi / 2). The reduction to |x| <= 1/4 is exact.
turned_sine <- function(x, quarters) {
  if (!is.finite(x)) {
    return(x - x)
  }
  x <- fmod(x, 2)
  nearest <- round_even(2 * x)
  angle <- pi * (x - 0.5 * nearest)
  quarters <- quarters + nearest
  value <- if (alternating_sign(quarters) == 1) sin(angle) else cos(angle)
  alternating_sign(floor(0.5 * quarters)) * value
}

exact_tanpi <- function(x) {
  if (!is.finite(x)) {
    return(x - x)
  }
  x <- x - round_even(x)
  if (abs(x) < 0.25) {
    tan(pi * x)
  } else if (abs(x) == 0.25) {
    with_derivatives(4 * x, tan(pi * x))
  } else if (abs(x) < 0.5) {
    1 / tan(pi * (0.5 * scalar_sign(x) - x))
  } else {
    NaN
  }
}
