# Integrals over a standard normal. Plain R runs this code too.

lib_halton_normal <- function(n, dim = 1) {
  computed_in_r("halton_normal", n = n, dim = dim)
}

# Adaptive Gauss-Hermite quadrature (Liu and Pierce, 1994).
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
# normal with its curvature. Newton's method takes its slopes from differences,
# since plain R has no others. Where `height` underflows about 0, it first looks
# outwards. If that finds nothing, the answer is the standard normal itself.
find_peak <- function(height) {
  at <- trial <- move <- doubt <- 0
  scale <- haste <- 1
  top <- -Inf
  reach <- 2
  least_gap <- 0.003
  for (step in seq_len(160)) {
    gap <- least_gap * scale
    # These loops stay rolled where `height` is large, as when integrals nest.
    middle <- above <- 0
    for (side in c(-1, 0, 1)) {
      below <- middle
      middle <- above
      above <- height(if (side == 0) trial else trial + side * gap)
    }
    bend <- ((middle - below) + (middle - above)) / gap^2
    # What only the quick formulas can't do mustn't steer the search.
    doubt <- doubt + quick_or_exact(0 * bend, 0)
    distance <- abs(trial - at)
    if (is.finite(bend) && (middle >= top || distance < gap)) {
      at <- trial
      top <- middle
      scale <- 1 / sqrt(max(bend, 1))
      # Differences must stand out from the rounding of a great height.
      least_gap <- max(0.003, 1e-6 * sqrt(abs(top)))
      last <- move
      move <- (above - below) / (2 * gap * max(bend, 0.1))
      # Down an exponential wall, Newton's steps keep one short length.
      haste <- if (abs(move - last) < 0.05 * abs(last)) 2 * haste else 1
      reach <- max(reach, 2 * distance)
    } else if (top == -Inf) {
      is_empty <- min(below, middle, above) == -Inf &
        (step > 1 | max(below, above) == -Inf)
      if (!isTRUE(is_empty) || step > 64) break
      trial <- next_outwards(trial)
      next
    } else {
      reach <- distance / 4
    }
    trial <- at + max(min(haste * move, reach), -reach)
    if (abs(trial - at) <= 1e-5 * scale && gap < 3 * least_gap * scale) break
  }
  scale <- peak_scale(height, at, top, scale)
  list(at = at + doubt, scale = scale, top = if (top > -Inf) top else 0)
}

# At a kink, the curvature says nothing of the width. A normal falls by 4.
peak_scale <- function(height, at, top, scale) {
  fall <- 2 * top
  for (side in c(-2, 2)) fall <- fall - height(at + side * scale)
  if (isTRUE(fall < 1)) min(4 * scale / max(fall, 0), 1) else scale
}

# 0.25, -0.25, 0.5 and so on.
next_outwards <- function(trial) if (trial > 0) -trial else 0.25 - trial

default_nodes <- 15
