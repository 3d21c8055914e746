# R's random variates, for an environment's phases. Bad parameters give NA or
# NaN, as in R. Counts are doubles.

# As in R, if `n` is a vector then its length is the number of draws.
draw_indices <- function(n) {
  reserve_draws(if (length(n) == 1) n[1] else length(n))
}

# f(index, ...) for each of `n` new indices.
variates <- function(f, n, first, second = 0) {
  indices <- draw_indices(n)
  count <- length(indices)
  elementwise(f, indices, for_each(first, count), for_each(second, count))
}

for_each <- function(x, count) {
  if (length(x) == 0) stop("A parameter of the distribution is empty.")
  rep_len(as.vector(x), count)
}

lib_runif <- function(n, min = 0, max = 1) variates(one_uniform, n, min, max)

one_uniform <- function(index, min, max) {
  is_valid <- is.finite(min) && is.finite(max) && min <= max
  if (is_valid) min + (max - min) * draw_uniform(index, 0) else NaN
}

lib_rnorm <- function(n, mean = 0, sd = 1) variates(one_normal, n, mean, sd)

# Box and Muller (1958).
one_normal <- function(index, mean, sd) {
  radius <- sqrt(-2 * libm_log(draw_uniform(index, 0)))
  z <- radius * cos(2 * pi * draw_uniform(index, 1))
  if (is.finite(sd) && sd >= 0) mean + sd * z else NaN
}

lib_rexp <- function(n, rate = 1) variates(one_exponential, n, rate)

one_exponential <- function(index, rate, unused) {
  if (isTRUE(rate > 0)) -libm_log(draw_uniform(index, 0)) / rate else NaN
}

lib_rpois <- function(n, lambda) variates(one_poisson, n, lambda)

one_poisson <- function(index, lambda, unused) {
  if (!is.finite(lambda) || lambda < 0) {
    NA_real_
  } else if (lambda < 10) {
    by_inversion(index, exp(-lambda), lambda, 0)
  } else {
    # Hormann (1993), Insurance: Mathematics and Economics 12, 39-45.
    b <- 0.931 + 2.53 * sqrt(lambda)
    by_rejection(
      index, -0.059 + 0.02483 * b, b, lambda + 0.43, Inf,
      0.9277 - 3.6224 / (b - 2), 1.1239 + 1.1328 / (b - 3.4),
      function(k) stats::dpois(k, lambda, log = TRUE)
    )
  }
}

lib_rbinom <- function(n, size, prob) variates(one_binomial, n, size, prob)

one_binomial <- function(index, size, prob) {
  is_valid <- is.finite(size) && size >= 0 && size == trunc(size) &&
    isTRUE(prob >= 0 & prob <= 1)
  if (!is_valid) {
    NA_real_
  } else if (size == 1) {
    as.numeric(draw_uniform(index, 0) < prob)
  } else {
    rarer <- rare_binomial(index, size, min(prob, 1 - prob))
    if (prob > 0.5) size - rarer else rarer
  }
}

rare_binomial <- function(index, size, p) {
  if (size * p < 10) {
    odds <- p / (1 - p)
    none <- exp(size * libm_log1p(-p))
    return(min(by_inversion(index, none, (size + 1) * odds, odds), size))
  }
  # Hormann (1993), Journal of Statistical Computation and Simulation 46, 101.
  spread <- sqrt(size * p * (1 - p))
  b <- 1.15 + 2.53 * spread
  peak <- stats::dbinom(floor((size + 1) * p), size, p, log = TRUE)
  by_rejection(
    index, -0.0873 + 0.0248 * b + 0.01 * p, b, size * p + 0.5, size,
    0.92 - 4.2 / b, (2.83 + 5.1 / b) * spread,
    function(k) stats::dbinom(k, size, p, log = TRUE) - peak
  )
}

# For a count whose P(k) / P(k - 1) is `rise / k - fall`, and P(0) is `none`.
by_inversion <- function(index, none, rise, fall) {
  left <- draw_uniform(index, 0)
  mass <- none
  k <- 0
  while (left > mass && mass > 0) {
    left <- left - mass
    k <- k + 1
    mass <- mass * (rise / k - fall)
  }
  k
}

# Transformed rejection with a squeeze. `a`, `b` and `centre` shape the hat,
# `height` scales it to the mass, and below `sure` a draw needs no test.
by_rejection <- function(index, a, b, centre, most, sure, height, log_mass) {
  attempt <- 0
  repeat {
    u <- draw_uniform(index, attempt) - 0.5
    v <- draw_uniform(index, attempt + 1)
    attempt <- attempt + 2
    edge <- 0.5 - abs(u)
    k <- floor((2 * a / edge + b) * u + centre)
    if (k < 0 || k > most) next
    if (edge >= 0.07 && v <= sure) break
    if (libm_log(v * height / (a / (edge * edge) + b)) <= log_mass(k)) break
  }
  k
}

lib_sample <- function(x, size, replace = FALSE, prob = NULL) {
  is_count <- length(x) == 1 && is.finite(x[1]) && x[1] >= 1
  n <- if (is_count) x[1] else length(x)
  chosen <- sample.int(n, if (missing(size)) n else size, replace, prob)
  if (is_count) chosen else x[chosen]
}

lib_sample.int <- function(n, size = n, # nolint: object_name_linter.
                           replace = FALSE, prob = NULL) {
  size <- trunc(size)
  n <- trunc(n)
  if (!isTRUE(n >= 1 | n == 0 & size == 0)) stop("There is nothing to draw.")
  if (!is.null(prob)) check_weights(prob, n, if (replace) 1 else size)
  if (!replace && size > n) stop("It draws more than there are.")
  u <- draw_uniform(reserve_draws(size), 0)
  as_integers(if (replace || is_constant(size) && size == 1) {
    elementwise(function(u) position_at(u, n, prob), u)
  } else if (is.null(prob)) {
    shuffled(u, n)
  } else {
    weighted_shuffle(u, n, prob)
  })
}

check_weights <- function(prob, n, needed) {
  if (length(prob) != n) stop("`prob` needs one number for each element.")
  if (!all(is.finite(prob) & prob >= 0)) stop("`prob` is negative or missing.")
  if (sum(prob > 0) < needed) stop("Too few of `prob` are positive.")
}

position_at <- function(u, n, prob) {
  if (is.null(prob)) {
    return(floor(u * n) + 1)
  }
  left <- u * sum(prob)
  chosen <- 0
  for (k in seq_along(prob)) {
    if (left > 0 && prob[[k]] > 0) chosen <- k
    left <- left - prob[[k]]
  }
  chosen
}

# The start of Fisher and Yates's shuffle of 1 to `n`. Where a thread can't hold
# them all, or needs few, it follows each back through the earlier swaps.
shuffled <- function(u, n) {
  partner <- function(j) j + floor(u[j] * (n - j + 1))
  traced <- function(j) {
    place <- partner(j)
    for (back in seq_len(j - 1)) {
      if (place == partner(j - back)) place <- j - back
    }
    place
  }
  if (is_constant(n + length(u)) && n <= 1024 && length(u) > 4) {
    all <- as.numeric(seq_len(n))
    j <- 1
    while (j <= length(u)) {
      other <- all[partner(j)]
      all[partner(j)] <- all[j]
      all[j] <- other
      j <- j + 1
    }
    all[seq_along(u)]
  } else {
    elementwise(traced, seq_along(u))
  }
}

weighted_shuffle <- function(u, n, prob) {
  chosen <- numeric(length(u))
  j <- 1
  while (j <= length(u)) {
    is_left <- elementwise(function(k) !any(chosen == k), seq_along(prob))
    drawn <- position_at(u[j], n, prob * is_left)
    chosen[j] <- drawn
    j <- j + 1
  }
  chosen
}
