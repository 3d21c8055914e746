# What all distributions share.
#
# A distribution has `lib_*()` wrappers, and quick and exact forms that take one
# variate and the parameters. The forms of a density give its logarithm. Those
# of a distribution function take `lower` and `log_p` too. An exact form is
# never given NA or NaN. In the next three functions, the dots are the variate
# and the parameters.

density_at <- function(quick, exact, as_log, ...) {
  log_density <- function(...) {
    quick_or_exact(quick(...), unless_missing(exact, ...))
  }
  value <- elementwise(log_density, ...)
  if (as_log) value else exp(value)
}

# `is_high` takes the variate and the parameters, and says whether the upper
# tail is the smaller, or roughly so.
cdf_at <- function(exact, is_high, lower, log_p, ..., quick = NULL) {
  tail <- with_quick_form(quick, function(...) unless_missing(exact, ...))
  elementwise(function(...) probability(tail, is_high, lower, log_p, ...), ...)
}

quantile_at <- function(exact, lower, log_p, ...) {
  elementwise(function(...) unless_missing(exact, ..., lower, log_p), ...)
}

with_quick_form <- function(quick, exact) {
  if (is.null(quick)) {
    return(exact)
  }
  function(...) quick_or_exact(quick(...), exact(...))
}

is_above_location <- function(q, location, scale) q > location

# A size or degrees of freedom written as `1 / d` is infinite at a dispersion
# `d` of zero. There the distribution is a simpler one, whose formula has no
# `d`. So this term is added to it: its value is 0, and at that limit it has the
# derivatives of the series `first * d + second * d^2`.
derivatives_at_limit <- function(size, first, second) {
  inverse <- inverted_quotient(size)
  if (is_constant(inverse)) {
    return(0)
  }
  is_limit <- size == Inf & is.finite(first + second)
  if (isTRUE(is_limit)) inverse * (first + inverse * second) else 0
}

# The same where the series isn't known, so its derivatives are NaN.
nan_derivatives_at_limit <- function(size) {
  zero <- derivatives_at_limit(size, 1, 0)
  sqrt(zero) - sqrt(2 * zero)
}

refuse_ncp <- function() {
  refuse("Non-central distributions (`ncp`) aren't supported inside a kernel.")
}

# The log density of a point mass.
log_spike <- function(is_there) if (is_there) Inf else -Inf

# (x - location) / scale. An infinite result has no derivative, since that
# would meet a factor of 0 and give NaN.
standardise <- function(x, location, scale) {
  z <- (x - location) / scale
  if (is.finite(z) && is.finite(scale)) z else stop_gradient(z)
}

quick_standardise <- function(x, location, scale) {
  (x - location) * reciprocal(provided(scale > 0, scale))
}

# A distribution function works out whichever tail it can do accurately. These
# turn it into the answer: that tail if it is `wanted`, and otherwise the other.

from_tail <- function(tail, wanted, log_p) {
  if (!log_p) {
    if (wanted) tail else 1 - tail
  } else if (wanted) {
    if (isTRUE(tail == 0)) -Inf else log(tail)
  } else {
    libm_log1p(-tail)
  }
}

from_log_tail <- function(log_tail, wanted, log_p) {
  if (isTRUE(log_tail == -Inf)) {
    from_empty_tail(wanted, log_p)
  } else if (wanted) {
    if (log_p) log_tail else exp(log_tail)
  } else {
    if (log_p) log_complement(log_tail) else -libm_expm1(log_tail)
  }
}

from_empty_tail <- function(wanted, log_p) {
  if (log_p) (if (wanted) -Inf else 0) else (if (wanted) 0 else 1)
}

# The answer where all the mass is at or below the quantile, or else none is.
all_or_nothing <- function(is_all, lower, log_p) {
  from_empty_tail(if (is_all) !lower else lower, log_p)
}

# log(1 - exp(x)): Maechler (2012), "Accurately computing log(1 - exp(-|a|))".
log_complement <- function(x) {
  if (isTRUE(x == 0)) {
    -Inf
  } else if (isTRUE(x > -0.693)) {
    log(-libm_expm1(x))
  } else {
    libm_log1p(-exp(x))
  }
}

# A quantile of a location-scale family, given the standard one's for the
# lower tail.
scaled_quantile <- function(standard, p, location, scale, lower, log_p) {
  none <- if (log_p) -Inf else 0
  whole <- if (log_p) 0 else 1
  side <- if (lower) 1 else -1
  if (p == none || p == whole) {
    if (p == none) -side * Inf else side * Inf
  } else if (p < none || p > whole || scale < 0) {
    NaN
  } else {
    location + scale * side * standard(p, log_p)
  }
}

is_chance <- function(p, log_p) if (log_p) p <= 0 else p >= 0 & p <= 1

# Whether `p` is 0 or 1, so that its quantile is an end of the support.
is_at_end <- function(p, log_p) p == 0 | p == (if (log_p) -Inf else 1)

end_of_support <- function(p, lower, log_p, from, to) {
  if ((p == (if (log_p) -Inf else 0)) == lower) from else to
}

# The logarithm of the tail `p` if that is `wanted`, and otherwise of the other.
log_tail_of <- function(p, wanted, log_p) {
  if (log_p) from_log_tail(p, wanted, TRUE) else from_tail(p, wanted, TRUE)
}

is_small_tail <- function(p, log_p) p <= (if (log_p) -log(2) else 0.5)

# The lower tail `p`, less a half.
centred_chance <- function(p, log_p) {
  if (log_p) 0.5 * libm_expm1(p + log(2)) else p - 0.5
}
