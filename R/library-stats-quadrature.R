# Adaptive Gauss-Hermite quadrature (Liu and Pierce, 1994), which plain R runs
# too.

lib_normal_expectation <- function(f, nodes = NULL, log = FALSE) {
  rule <- computed_in_r(
    "quadrature_rule",
    nodes = if (is.null(nodes)) default_nodes else nodes,
    is_default = is.null(nodes)
  )
  integrand <- function(u) {
    value <- as_function(f)(u)
    if (length(value) != 1) stop("The integrand must give one number.")
    value[[1]]
  }
  peak <- find_peak(function(u) {
    value <- stop_gradient(integrand(u))
    if (!log) value <- libm_log(if (isTRUE(value < 0)) NaN else value)
    value - 0.5 * u * u
  })
  total <- sum_in_loop(length(rule$at), function(k) {
    u <- peak$at + peak$scale * rule$at[k]
    lift <- rule$log_weight[k] - 0.5 * u * u
    if (log) exp(integrand(u) + (lift - peak$top)) else integrand(u) * exp(lift)
  })
  if (log) {
    libm_log(total) + (peak$top + libm_log(peak$scale))
  } else {
    total * peak$scale
  }
}

# Where the logarithm `height` is greatest, that value, and the scale of a
# normal with its curvature. Newton's method uses finite differences, since
# plain R has no other derivatives, and takes steps of at most `radius`. Where
# `height` underflows about 0, it first looks outwards. If that finds nothing,
# the answer is the standard normal itself. One more step checks the scale. That
# shares the search's call of `height`, whose code is large where integrals
# nest.
find_peak <- function(height) {
  at <- trial <- move <- fallback <- 0
  scale <- growth <- 1
  top <- -Inf
  radius <- 2
  least_gap <- 0.003
  is_found <- FALSE
  for (step in seq_len(160)) {
    is_found <- is_found || step == 160
    if (is_found) trial <- at
    gap <- (if (is_found) 2 else least_gap) * scale
    middle <- above <- 0
    for (side in c(-1, 0, 1)) {
      below <- middle
      middle <- above
      if (side != 0 || !is_found) above <- height(trial + side * gap)
    }
    if (is_found) {
      scale <- widened_scale(scale, 2 * top - below - above)
      break
    }
    curvature <- ((middle - below) + (middle - above)) / gap^2
    # A NaN from a quick formula must reach the result, so that the exact kernel
    # takes over, and not merely steer the search.
    fallback <- fallback + quick_or_exact(0 * curvature, 0)
    distance <- abs(trial - at)
    if (is.finite(curvature) && (middle >= top || distance < gap)) {
      at <- trial
      top <- middle
      scale <- 1 / sqrt(max(curvature, 1))
      # Differences must stand out from the rounding of a great height.
      least_gap <- max(0.003, 1e-6 * sqrt(abs(top)))
      last <- move
      move <- (above - below) / (2 * gap * max(curvature, 0.1))
      # On an exponential side, Newton's steps stay short, so they are grown.
      growth <- if (abs(move - last) < 0.05 * abs(last)) 2 * growth else 1
      radius <- max(radius, 2 * distance)
    } else if (top == -Inf) {
      is_empty <- min(below, middle, above) == -Inf &
        (step > 1 | max(below, above) == -Inf)
      is_found <- !isTRUE(is_empty) || step > 64
      trial <- next_outwards(trial)
      next
    } else {
      radius <- distance / 4
    }
    trial <- at + max(min(growth * move, radius), -radius)
    is_found <- isTRUE(
      abs(trial - at) <= 1e-5 * scale & gap < 3 * least_gap * scale
    )
  }
  list(at = at + fallback, scale = scale, top = if (top > -Inf) top else 0)
}

# At a kink, the curvature says nothing of the width. Two scales either side of
# its peak, a normal falls by 4 in all, so a much smaller fall widens the scale.
widened_scale <- function(scale, fall) {
  if (isTRUE(fall < 1)) min(4 * scale / max(fall, 0), 1) else scale
}

# 0.25, -0.25, 0.5 and so on.
next_outwards <- function(trial) if (trial > 0) -trial else 0.25 - trial

default_nodes <- 15

# The rule for one call of normal_expectation(). While a likelihood is compiled,
# its `journal` says how often to double the nodes, and records how many result.
quadrature_rule <- function(nodes, is_default, journal = NULL) {
  kind <- if (is_default) "default" else "given"
  check_size(nodes, "nodes", 200)
  nodes <- (nodes + 1) * 2^(journal$doublings[[kind]] %||% 0) - 1
  if (!is.null(journal)) {
    journal$nodes[[kind]] <- c(journal$nodes[[kind]], nodes)
  }
  hermite_rule(nodes)
}

# The nodes `at` for a standard normal, and the logarithm of each one's weight
# times exp(at^2 / 2).
hermite_rule <- function(nodes) {
  if (length(the$hermite_rule$at) == nodes) {
    return(the$hermite_rule)
  }
  # The nodes are the eigenvalues of the recurrence (Golub and Welsch, 1969).
  recurrence <- matrix(0, nodes, nodes)
  recurrence[row(recurrence) == col(recurrence) + 1] <- sqrt(seq_len(nodes - 1))
  at <- eigen(recurrence, symmetric = TRUE, only.values = TRUE)$values
  at <- (rev(at) - at) / 2

  # Eigenvectors would lose the small weights, and Christoffel's sum doesn't.
  before <- squares <- 0
  polynomial <- exp(-at^2 / 4)
  for (degree in seq_len(nodes)) {
    squares <- squares + polynomial^2
    following <- (at * polynomial - sqrt(degree - 1) * before) / sqrt(degree)
    before <- polynomial
    polynomial <- following
  }
  the$hermite_rule <- list(at = at, log_weight = -log(squares))
}
