# The logistic, Cauchy and uniform distributions.

lib_dlogis <- function(x, location = 0, scale = 1, log = FALSE) {
  density_at(quick_dlogis, exact_dlogis, log, x, location, scale)
}

lib_plogis <- function(q, location = 0, scale = 1, lower.tail = TRUE,
                       log.p = FALSE) {
  tail <- with_quick_form(quick_plogis, inline_plogis)
  scalar <- function(...) {
    probability(tail, is_above_location, lower.tail, log.p, ...)
  }
  elementwise(scalar, q, location, scale)
}

lib_qlogis <- function(p, location = 0, scale = 1, lower.tail = TRUE,
                       log.p = FALSE) {
  quantile_at(exact_qlogis, lower.tail, log.p, p, location, scale)
}

quick_dlogis <- function(x, location, scale) {
  z <- magnitude((x - location) * reciprocal(scale))
  -z - 2 * log(1 + exp(-z)) - log(scale)
}

exact_dlogis <- function(x, location, scale) {
  if (scale <= 0) {
    return(NaN)
  }
  z <- magnitude(standardise(x, location, scale))
  -z - 2 * libm_log1p(exp(-z)) - log(scale)
}

quick_plogis <- function(q, location, scale, lower, log_p) {
  z <- quick_standardise(q, location, scale)
  if (log_p) {
    if (!lower) z <- -z
    return((if (isTRUE(z < 0)) z else 0) - quick_log1p(exp(-magnitude(z))))
  }
  # Further out, the cube in the second derivative underflows.
  odds <- exp(provided(z > -230, -z))
  p <- reciprocal(1 + odds)
  # Both tails share those costly steps. If the compiler chooses the tail by
  # row, it takes the upper only where that is small, so the derivatives of the
  # product don't cancel.
  if (!is_constant(lower)) {
    p * multiply_add(!lower, odds, lower)
  } else if (lower) {
    p
  } else {
    if (isTRUE(z < 0)) 1 - p else p * odds
  }
}

# The exponential isn't outlined, so that the compiler can cancel it against a
# logarithm, which is then right even where the probability underflows.
inline_plogis <- function(q, location, scale, lower, log_p) {
  value <- outlined(exact_log_plogis, q, location, scale, lower)
  if (log_p) value else exp(value)
}

exact_log_plogis <- function(q, location, scale, lower) {
  if (anyNA(c(q, location, scale))) {
    return(q + location + scale)
  }
  if (scale <= 0) {
    return(NaN)
  }
  z <- standardise(q, location, scale)
  if (!lower) z <- -z
  (if (isTRUE(z < 0)) z else 0) - libm_log1p(exp(-magnitude(z)))
}

exact_qlogis <- function(p, location, scale, lower, log_p) {
  scaled_quantile(standard_qlogis, p, location, scale, lower, log_p)
}

standard_qlogis <- function(p, log_p) {
  if (log_p) {
    p - log_complement(p)
  } else if (p < 0.25) {
    log(p) - libm_log1p(-p)
  } else {
    libm_log1p((2 * p - 1) / (1 - p))
  }
}

lib_dcauchy <- function(x, location = 0, scale = 1, log = FALSE) {
  density_at(quick_dcauchy, exact_dcauchy, log, x, location, scale)
}

lib_pcauchy <- function(q, location = 0, scale = 1, lower.tail = TRUE,
                        log.p = FALSE) {
  cdf_at(
    exact_pcauchy, is_above_location, lower.tail, log.p, q, location, scale
  )
}

quick_dcauchy <- function(x, location, scale) {
  z <- (x - location) * reciprocal(scale)
  spread <- multiply_add(z, z, 1)
  provided(spread < 1e100, (-log(pi) - log(scale)) - log(spread))
}

exact_dcauchy <- function(x, location, scale) {
  z <- standardise(x, location, scale)
  if (scale <= 0 || is.na(z)) {
    NaN
  } else {
    -log(pi) - log(scale) - log1p_square(z, 1)
  }
}

exact_pcauchy <- function(q, location, scale, lower, log_p) {
  z <- standardise(q, location, scale)
  if (scale <= 0 || is.na(z)) {
    return(NaN)
  }
  wanted <- if (z < 0) lower else !lower
  z <- magnitude(z)
  from_tail(if (z < 1) 0.5 - atan(z) / pi else atan(1 / z) / pi, wanted, log_p)
}

lib_dunif <- function(x, min = 0, max = 1, log = FALSE) {
  density_at(quick_dunif, exact_dunif, log, x, min, max)
}

lib_punif <- function(q, min = 0, max = 1, lower.tail = TRUE, log.p = FALSE) {
  is_high <- function(q, from, to) q - from > to - q
  cdf_at(exact_punif, is_high, lower.tail, log.p, q, min, max)
}

quick_dunif <- function(x, from, to) {
  provided(x >= from & x <= to, -log(to - from))
}

exact_dunif <- function(x, from, to) {
  if (to <= from) NaN else if (x < from || x > to) -Inf else -log(to - from)
}

exact_punif <- function(q, from, to, lower, log_p) {
  if (to < from || is.infinite(from) || is.infinite(to)) {
    NaN
  } else if (q < from || q > to || from == to) {
    all_or_nothing(q >= to, lower, log_p)
  } else if (q - from < to - q) {
    from_tail((q - from) / (to - from), lower, log_p)
  } else {
    from_tail((to - q) / (to - from), !lower, log_p)
  }
}
