# integrate(), by an adaptive Gauss-Kronrod rule that needs no list of panels.

# The 15-point rule on [-1, 1], and the 7-point Gauss rule within it (Kronrod,
# 1965). Both are symmetric.
mirrored <- function(half, sign = 1) c(sign * half[-length(half)], rev(half))

kronrod_nodes <- mirrored(sign = -1, c(
  0.991455371120812639, 0.949107912342758525, 0.864864423359769073,
  0.741531185599394440, 0.586087235467691130, 0.405845151377397167,
  0.207784955007898468, 0
))

kronrod_weights <- mirrored(c(
  0.022935322010529225, 0.063092092629978553, 0.104790010322250184,
  0.140653259715525919, 0.169004726639267903, 0.190350578064785410,
  0.204432940075298892, 0.209482141084727828
))

embedded_gauss_weights <- mirrored(c(
  0, 0.129484966168869693, 0, 0.279705391489276668, 0, 0.381830050505118945,
  0, 0.417959183673469388
))

# The error that is aimed at, whatever looser tolerance is given. A search needs
# a likelihood that is smooth to many digits.
panel_tolerance <- 1e-10
max_panels <- 5000

lib_integrate <- function(f, lower, upper, ..., subdivisions = 100L,
                          rel.tol = 2^-13, abs.tol = rel.tol,
                          stop.on.error = TRUE) {
  f <- as_function(f)
  if (is.na(lower) || is.na(upper)) stop("A limit is NA.")
  integrand <- function(t) {
    point <- point_between(t, lower[[1]], upper[[1]])
    value <- f(point[1], ...)
    if (length(value) != 1) stop("The integrand must give one number for each.")
    if (!is.finite(value)) stop("The integrand isn't finite.")
    value[[1]] * point[2]
  }
  result <- integrate_by_panels(integrand, min(rel.tol, panel_tolerance))
  is_close <- result$abs.error <= max(abs.tol, rel.tol * abs(result$value))
  if (stop.on.error && !isTRUE(is_close)) {
    stop("The integral doesn't reach its tolerance. It may diverge.")
  }
  result
}

# The point that `t` stands for as it goes from 0 to 1, and its derivative. As in
# R, two infinite limits mean the whole line.
point_between <- function(t, lower, upper) {
  if (is.finite(lower) && is.finite(upper)) {
    c(lower + (upper - lower) * t, upper - lower)
  } else if (is.finite(lower) || is.finite(upper)) {
    side <- if (is.finite(lower)) 1 else -1
    c((if (side > 0) lower else upper) + side * (1 - t) / t, 1 / (t * t))
  } else {
    c(1 / (1 - t) - 1 / t, 1 / (1 - t)^2 + 1 / (t * t))
  }
}

# Goes from 0 to 1. A panel whose two rules disagree is halved, and the width
# doubles again wherever a panel of that width could start. The derivatives are
# those of the accepted panels.
integrate_by_panels <- function(integrand, tolerance) {
  from <- 0
  width <- 1 / 4
  total <- 0
  error <- 0
  size <- 0
  panels <- 0
  while (from < 1 && panels < max_panels) {
    sums <- kronrod_panel(integrand, from, width)
    gap <- abs(stop_gradient(sums[1]) - sums[2])
    size <- max(size, sums[3], abs(stop_gradient(total)))
    if (gap > tolerance * size && width > 2^-44 * from && width > 2^-1000) {
      width <- width / 2
    } else {
      total <- total + sums[1]
      error <- error + gap
      from <- from + width
      if (from / width / 2 == floor(from / width / 2)) width <- 2 * width
    }
    from <- stop_gradient(from)
    width <- stop_gradient(width)
    panels <- panels + 1
  }
  list(value = total, abs.error = if (from < 1) Inf else stop_gradient(error))
}

# Kronrod's sum, and without derivatives Gauss's and that of the absolute values.
kronrod_panel <- function(integrand, from, width) {
  sums <- c(0, 0, 0)
  k <- 1
  while (k <= 15) { # It isn't unrolled, so the integrand is compiled once.
    t <- stop_gradient(from + width * (1 + kronrod_nodes[k]) / 2)
    value <- integrand(t)
    fixed <- stop_gradient(value)
    sums <- sums + c(
      kronrod_weights[k] * value, embedded_gauss_weights[k] * fixed,
      kronrod_weights[k] * abs(fixed)
    )
    k <- k + 1
  }
  c(sums[1], stop_gradient(sums[2:3])) * stop_gradient(width / 2)
}
