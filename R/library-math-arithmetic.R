# R's operators that aren't single operations of the IR, and rounding.

`lib_^` <- function(e1, e2) { # nolint: object_name_linter.
  elementwise(raise, e1, e2)
}

# R computes a square by multiplying. The other shortcuts give R's results too.
raise <- function(x, y) {
  if (!is_constant(y)) {
    power(x, y)
  } else if (isTRUE(y == 2)) {
    x * x
  } else if (isTRUE(y == 1)) {
    x
  } else if (isTRUE(y == 0)) {
    1
  } else if (isTRUE(y == -1)) {
    1 / (x + 0)
  } else if (isTRUE(y == 0.5)) {
    sqrt(x)
  } else {
    power(x, y)
  }
}

`lib_%%` <- function(e1, e2) { # nolint: object_name_linter.
  like_operands(elementwise(modulo, e1, e2), e1, e2)
}

`lib_%/%` <- function(e1, e2) { # nolint: object_name_linter.
  like_operands(elementwise(floor_divide, e1, e2), e1, e2)
}

# As in R, two integers give an integer, which is NA for a divisor of zero.
like_operands <- function(result, x, y) {
  if (is.double(x) || is.double(y)) result else as_integers(result)
}

lib_xor <- function(x, y) (x | y) & !(x & y)

# A kernel's numbers are all real.
lib_Re <- function(z) z + 0 # nolint: object_name_linter.

lib_identity <- function(x) x

lib_anyNA <- function(x) any(is.na(x)) # nolint: object_name_linter.

modulo <- function(x, y) {
  if (is_index(x) && is_index(y)) {
    return(whole_remainder(x, y))
  }
  if (is.na(x) || is.na(y)) {
    return(x + y)
  }
  rest <- fmod(x, y)
  if (isTRUE(rest < 0 & y > 0 | rest > 0 & y < 0)) rest + y else rest
}

floor_divide <- function(x, y) {
  x <- stop_gradient(x)
  y <- stop_gradient(y)
  if (is_index(x) && is_index(y)) {
    return(whole_quotient(x, y))
  }
  ratio <- x / y
  # Dividing by a power of two is exact, short of underflow.
  if (is_constant(y) && isTRUE(y >= 1 & fmod(4503599627370496, y) == 0)) {
    return(if (isTRUE(x < 0 & ratio == 0)) -1 else floor(ratio))
  }
  if (!isTRUE(abs(ratio) < 4503599627370496)) {
    return(ratio)
  }
  # The division may have rounded up to a whole number: 1 %/% 0.1 is 9.
  rest <- fmod(x, y)
  whole <- round_even((x - rest) / y)
  if (rest < 0 && y > 0 || rest > 0 && y < 0) whole - 1 else whole
}

power <- function(x, y) {
  quick_or_exact(quick_power(x, y), outlined(exact_power, x, y))
}

quick_power <- function(x, y) {
  if (is_constant(y)) {
    if (isTRUE(y == floor(y) & abs(y) >= 1 & abs(y) <= 16)) {
      return(repeated_product(if (y < 0) 1 / x else x, abs(y)))
    }
  }
  if (isTRUE(x == 0 & y > 0)) {
    return(power_of_zero(x, y))
  }
  is_whole <- y == floor(y)
  if (isTRUE(x < 0)) y <- stop_gradient(y)
  value <- exp(y * log(magnitude(x)))
  # 2^k may be an index or a count, so it has to be exact.
  if (isTRUE(is_whole & y >= 0 & x == floor(x))) {
    value <- provided(value < 1e13, with_derivatives(round_even(value), value))
  }
  if (isTRUE(x > 0)) {
    value
  } else {
    provided(x < 0 & is_whole & abs(y) < Inf, alternating_sign(y) * value)
  }
}

repeated_product <- function(x, times) {
  value <- 1
  for (i in 1:times) value <- value * x
  value
}

exact_power <- function(x, y) {
  if (is.na(x) || is.na(y)) {
    if (isTRUE(x == 1 | y == 0)) 1 else x + y
  } else if (x == 0) {
    if (y > 0) power_of_zero(x, y) else if (y == 0) 1 else Inf
  } else if (x < 0 && (y != floor(y) || is.infinite(y))) {
    NaN
  } else if (is.infinite(x) || is.infinite(y)) {
    stop_gradient(libm_pow(x, y))
  } else {
    libm_pow(x, if (x < 0) stop_gradient(y) else y)
  }
}

lib_sign <- function(x) {
  scalar <- function(x) {
    if (is.na(x)) x else if (exceeds(x, 0)) 1 else if (exceeds(0, x)) -1 else 0
  }
  elementwise(scalar, x)
}

scalar_sign <- function(x) {
  if (is.na(x)) x else if (x > 0) 1 else if (x < 0) -1 else 0
}

lib_round <- function(x, digits = 0) elementwise(scalar_round, x, digits)

scalar_round <- function(x, digits) {
  if (isTRUE(digits == 0)) {
    round_even(x)
  } else {
    unless_missing(exact_round, stop_gradient(x), stop_gradient(digits))
  }
}

# As ?Round describes: of the two candidates either side of `x`, the nearer in
# double arithmetic, or else the one whose last digit is even.
exact_round <- function(x, digits) {
  digits <- floor(digits + 0.5)
  size <- abs(x)
  if (is.infinite(x) || x == 0) {
    return(x)
  }
  if (digits < -308) {
    return(0)
  }
  # A double holds 15 digits; R counts them from the middle of the binade.
  if (digits + (floor(libm_log2(size)) + 0.5) * libm_log10(2) > 15) {
    return(x)
  }
  scaled <- shift_decimal(size, digits)
  down <- shift_decimal(floor(scaled), -digits)
  up <- shift_decimal(ceiling(scaled), -digits)
  is_even <- alternating_sign(floor(scaled)) == 1
  goes_down <- size - down < up - size || size - down == up - size && is_even
  scalar_sign(x) * (if (goes_down) down else up)
}

lib_signif <- function(x, digits = 6) {
  scalar <- function(x, digits) {
    unless_missing(exact_signif, stop_gradient(x), stop_gradient(digits))
  }
  elementwise(scalar, x, digits)
}

exact_signif <- function(x, digits) {
  digits <- max(1, floor(digits + 0.5))
  if (is.infinite(x) || x == 0 || digits > 17) {
    return(x)
  }
  places <- digits - 1 - floor(libm_log10(abs(x)))
  shift_decimal(round_even(shift_decimal(x, places)), -places)
}

# x 10^places. Powers of ten are exact up to 1e22 as products, but not from a
# GPU's pow().
shift_decimal <- function(x, places) {
  left <- abs(places)
  factor <- 1
  while (left > 0 && factor < 1e22) {
    factor <- 10 * factor
    left <- left - 1
  }
  rest <- 1
  if (abs(places) <= 308 && left > 0) {
    factor <- libm_pow(10, abs(places))
  } else if (left > 0) {
    rest <- libm_pow(10, left)
  }
  if (places < 0) x / factor / rest else x * factor * rest
}
