# Bitwise operations. In two's complement, a + b = (a or b) + (a and b).

# `f` takes integers that aren't NA. R uses the least 32-bit integer for NA, so
# that result becomes NA.
on_integers <- function(a, b, f) {
  a <- as.integer(a)
  b <- as.integer(b)
  result <- f(a, b)
  ifelse(is.na(a) | is.na(b) | result == -2147483648, NA_integer_, result)
}

shifted <- function(a, n, direction) {
  on_integers(a, ifelse(n > -1 & n < 32, n, NA), function(a, n) {
    bit_shift(a, direction * n)
  })
}

# nolint start: object_name_linter.
lib_bitwAnd <- function(a, b) on_integers(a, b, bit_and)

lib_bitwOr <- function(a, b) {
  on_integers(a, b, function(a, b) a + b - bit_and(a, b))
}

lib_bitwXor <- function(a, b) {
  on_integers(a, b, function(a, b) a + b - 2L * bit_and(a, b))
}

lib_bitwNot <- function(a) on_integers(-1L, a, `-`)

lib_bitwShiftL <- function(a, n) shifted(a, n, 1L)

lib_bitwShiftR <- function(a, n) shifted(a, n, -1L)
# nolint end
