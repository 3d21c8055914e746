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
slope_tolerance <- 1e-8
max_integral_panels <- 5000

lib_integrate <- function(f, lower, upper, ..., subdivisions = 100L,
                          rel.tol = 2^-13, abs.tol = rel.tol,
                          stop.on.error = TRUE) {
  f <- as_function(f)
  if (is.na(lower) || is.na(upper)) stop("A limit is NA.")
  limits <- c(lower[[1]], upper[[1]])
  integrand <- function(t, end) {
    point <- point_between(t, end, limits)
    value <- f(point[1], ...)
    if (length(value) != 1) stop("The integrand must give one number for each.")
    if (!is.finite(value)) stop("The integrand isn't finite.")
    value[[1]] * point[2]
  }
  # Nearer to a finite limit than this, the points would round to it.
  span <- if (all(is.finite(limits))) abs(limits[2] - limits[1]) else 1
  finest <- ifelse(is.finite(limits) & span > 0, 2^-44 * abs(limits) / span, 0)
  result <- integrate_by_panels(
    integrand, min(rel.tol, panel_tolerance), stop_gradient(finest)
  )
  is_close <- result$abs.error <= max(abs.tol, rel.tol * abs(result$value))
  if (stop.on.error && !isTRUE(is_close)) {
    stop("The integral doesn't reach its tolerance. It may diverge.")
  }
  c(result, message = if (isTRUE(is_close)) "OK" else "tolerance not reached")
}

# The point that is the fraction `t` of the way from the limit `end`, and the
# derivative of the map. As in R, two infinite limits mean the whole line.
point_between <- function(t, end, limits) {
  inwards <- 3 - 2 * end
  near <- limits[end]
  far <- limits[3 - end]
  if (is.finite(near) && is.finite(far)) {
    c(near + (far - near) * t, limits[2] - limits[1])
  } else if (is.finite(near)) {
    c(near + inwards * t / (1 - t), 1 / (1 - t)^2)
  } else if (is.finite(far)) {
    c(far - inwards * (1 - t) / t, 1 / (t * t))
  } else {
    c(inwards * (1 / (1 - t) - 1 / t), 1 / (1 - t)^2 + 1 / (t * t))
  }
}

# Goes from each end in turn to the middle. A panel whose two rules disagree is
# halved, and the width doubles again wherever a panel of that width could
# start. The derivatives are those of the accepted panels, so the rules must
# agree on a derivative too: an integrand may be flat where that isn't.
#
# At a singular end, halving stops while the points still have half their
# digits, and the last panel is extrapolated if that is more accurate.
integrate_by_panels <- function(integrand, tolerance, finest) {
  end <- 1
  from <- total <- error <- size <- slope_size <- panels <- 0
  width <- 1 / 4
  last <- last_gap <- last_width <- 0
  octaves <- numeric(3)
  while (end <= 2 && panels < max_integral_panels) {
    end <- stop_gradient(end)
    from <- stop_gradient(from)
    width <- stop_gradient(width)
    sums <- kronrod_panel(function(t) integrand(t, end), from, width)
    gap <- abs(stop_gradient(sums[1]) - sums[2])
    size <- max(size, sums[3], abs(stop_gradient(total)))
    slope_size <- max(slope_size, size, sums[5], na.rm = TRUE)
    is_rough <- gap > tolerance * size ||
      abs(sums[4]) > slope_tolerance * slope_size
    least <- finest[end] * if (from == 0) 2^18 else 1
    if (is_rough && width > max(least, 2^-44 * from, 2^-120)) {
      width <- width / 2
    } else {
      if (from == 0) {
        last <- sums[1]
        last_gap <- gap
        last_width <- if (is_rough && width <= 1 / 16) width else 0
      } else {
        total <- total + sums[1]
        error <- error + gap
      }
      starts <- c(1, 2, 4) * last_width
      octaves <- octaves + (from >= starts & from < 2 * starts) * sums[1]
      from <- from + width
      if (from / width / 2 == floor(from / width / 2)) width <- 2 * width
    }
    if (from == 1 / 2) {
      tail <- power_tail(octaves)
      total <- total + if (tail[2] < last_gap) tail[1] else last
      error <- error + min(tail[2], last_gap)
      octaves <- numeric(3)
      end <- end + 1
      from <- 0
      width <- 1 / 4
    }
    panels <- panels + 1
  }
  list(value = total, abs.error = if (end <= 2) Inf else stop_gradient(error))
}

# The integral from an end to `w`, and its error, from the `parts` between `w`,
# `2 w`, `4 w` and `8 w`. Where the integrand goes as a power, they are a
# geometric series.
power_tail <- function(parts) {
  ratios <- parts[1:2] / parts[2:3]
  if (!isTRUE(all(ratios > 0 & ratios < 0.999))) {
    return(c(0, Inf))
  }
  tails <- parts[1] * ratios / (1 - ratios)
  c(tails[1], stop_gradient(abs(tails[1] - tails[2]) / (1 - ratios[1])))
}

# Kronrod's sum. Then, without derivatives: Gauss's sum, that of the absolute
# values, the two rules' difference on a slope, and the sum of its sizes.
kronrod_panel <- function(integrand, from, width) {
  sums <- numeric(5)
  k <- 1
  while (k <= 15) { # It isn't unrolled, so the integrand is compiled once.
    t <- stop_gradient(from + width * (1 + kronrod_nodes[k]) / 2)
    value <- integrand(t)
    fixed <- stop_gradient(value)
    slope <- slope_beside(value, t)
    sums <- sums + c(
      kronrod_weights[k] * value, embedded_gauss_weights[k] * fixed,
      kronrod_weights[k] * abs(fixed),
      (kronrod_weights[k] - embedded_gauss_weights[k]) * slope,
      kronrod_weights[k] * abs(slope)
    )
    k <- k + 1
  }
  c(sums[1], stop_gradient(sums[2:5])) * stop_gradient(width / 2)
}
