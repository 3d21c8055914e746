# The Bessel functions of a real order. Each formula is smooth in the order as
# well as in the argument, also at whole orders, so it has derivatives in both.

# nolint start: object_name_linter.

# The exponentials aren't outlined, so that the compiler can cancel them against
# a logarithm, which is then right even where the function overflows.
lib_besselI <- function(x, nu, expon.scaled = FALSE) {
  elementwise(function(x, nu) {
    order <- magnitude(nu)
    shift <- if (expon.scaled) x else 0
    value <- exp(outlined(log_bessel_i, x, order, as.logical(expon.scaled)))
    if (isTRUE(nu != 0 & x == 0)) {
      value <- bessel_power_at_zero(x, order) * exp(-shift)
    }
    if (isTRUE(nu < 0)) { # DLMF 10.27.2
      k <- exp(outlined(log_scaled_bessel_k, x, order) - x - shift)
      value <- value + 2 / pi * times_unless_zero(sinpi(order), k)
    }
    value
  }, x, nu)
}

lib_besselK <- function(x, nu, expon.scaled = FALSE) {
  elementwise(function(x, nu) {
    shift <- if (expon.scaled) 0 else x
    exp(outlined(log_scaled_bessel_k, x, magnitude(nu)) - shift)
  }, x, nu)
}

lib_besselJ <- function(x, nu) {
  elementwise(function(x, nu) { # DLMF 10.4.7
    j <- outlined(bessel_j, x, magnitude(nu))
    if (!isTRUE(nu < 0)) {
      return(j)
    }
    times_unless_zero(cospi(nu), j) +
      times_unless_zero(sinpi(nu), outlined(bessel_y, x, -nu))
  }, x, nu)
}

lib_besselY <- function(x, nu) {
  elementwise(function(x, nu) {
    y <- outlined(bessel_y, x, magnitude(nu))
    if (!isTRUE(nu < 0)) {
      return(y)
    }
    times_unless_zero(cospi(nu), y) -
      times_unless_zero(sinpi(nu), outlined(bessel_j, x, -nu))
  }, x, nu)
}

# nolint end

times_unless_zero <- function(factor, x) {
  if (factor == 0 && is.infinite(x)) 0 else factor * x
}

# The sum in DLMF 10.25.2, with `square` = x^2 / 4, or in 10.2.2 with its
# negative. Three terms at least give the derivatives at 0.
bessel_series <- function(square, nu) {
  term <- 1
  total <- 1
  k <- 1
  while (k < 3 || abs(term) > 1e-18 * abs(total)) {
    term <- term * square / (k * (nu + k))
    total <- total + term
    k <- k + 1
  }
  total
}

# log((x / 2)^nu / gamma(nu + 1)), which goes before that sum.
log_bessel_power <- function(x, nu) {
  if (x > 0) {
    nu * log(x / 2) - libm_lgamma(nu + 1)
  } else {
    if (nu == 0) 0 else -Inf
  }
}

# That factor itself, in a form that has derivatives where x is 0.
bessel_power_at_zero <- function(x, nu) {
  power_of_zero(x / 2, nu) * exp(-libm_lgamma(nu + 1))
}

# From this distance of (x, nu) from the origin, Debye's expansion is exact to
# rounding.
debye_radius <- 40

# Debye's polynomials (DLMF 10.41.9) over p^k, in powers of p^2.
debye_coefficients <- local({
  u <- 1
  lapply(1:12, function(k) {
    power <- k - 1 + 2 * (seq_along(u) - 1)
    u <<- c(u * (power / 2 + 1 / (8 * (power + 1))), 0) -
      c(0, u * (power / 2 + 5 / (8 * (power + 3))))
  })
})

# The logarithm of I(x) exp(-x) for a `side` of 1, and of K(x) exp(x) / pi for
# -1: DLMF 10.41.3 and 10.41.4, in powers of 1 / radius so that nu may be 0.
log_debye <- function(x, nu, side) {
  unit <- stop_gradient(max(x, nu))
  radius <- unit * sqrt((x / unit)^2 + (nu / unit)^2)
  p <- nu / radius
  series <- 0
  for (coefficients in rev(debye_coefficients)) {
    series <- (series + polynomial(p * p, coefficients)) * (side / radius)
  }
  angle <- if (nu < 1e8 * x) asinh(nu / x) else log(2 * nu) - log(x)
  side * nu * (nu / (radius + x) - angle) + libm_log1p(series) -
    0.5 * log(radius) - log_sqrt_2pi
}

is_debye <- function(x, nu) x * x + nu * nu >= debye_radius^2

# The rest take nu >= 0.

log_bessel_i <- function(x, nu, is_scaled) {
  if (!isTRUE(x >= 0 & nu < Inf)) {
    if (is.na(x + nu)) x + nu else NaN
  } else if (x == Inf) {
    if (is_scaled) -Inf else Inf
  } else if (x > 0 && is_debye(x, nu)) {
    log_debye(x, nu, 1) + (if (is_scaled) 0 else x)
  } else {
    log_bessel_power(x, nu) + log(bessel_series(x * x / 4, nu)) -
      (if (is_scaled) x else 0)
  }
}

log_scaled_bessel_k <- function(x, nu) {
  if (!isTRUE(x >= 0 & nu < Inf)) {
    if (is.na(x + nu)) x + nu else NaN
  } else if (x == 0 || x == Inf) {
    if (x == 0) Inf else -Inf
  } else if (is_debye(x, nu)) {
    log_debye(x, nu, -1) + log(pi)
  } else {
    log_bessel_k_integral(x, nu)
  }
}

# K(x) is half the integral of exp(nu t - x cosh(t)) over the line (DLMF
# 10.32.9). The trapezoidal rule converges geometrically on it (Trefethen and
# Weideman, 2014), and goes out from the peak in about 20 steps each way.
log_bessel_k_integral <- function(x, nu) {
  radius <- stop_gradient(sqrt(x * x + nu * nu))
  step <- 0.66 / sqrt(radius + 9)
  ratio <- stop_gradient(nu / x)
  peak <- if (ratio < 1e8) asinh(ratio) else stop_gradient(log(2 * nu) - log(x))
  rising <- exp(log(x / 2) + peak)
  falling <- exp(log(x / 2) - peak)
  growth <- libm_expm1(step)
  up <- 0 # exp(s) - 1, at the distance s from the peak
  s <- 0
  total <- 1
  heights <- 1
  while (heights > 1e-19 && s < 700) {
    s <- s + step
    up <- up + growth * (1 + up)
    down <- -up / (1 + up)
    heights <- exp(nu * s - rising * up - falling * down) +
      exp(-nu * s - rising * down - falling * up)
    total <- total + heights
  }
  if (heights > 1e-19) {
    return(NaN)
  }
  nu * peak - (rising + falling - x) + log(0.5 * step * total)
}

# J and Y of the orders `mu` and `mu + 1`, for |mu| <= 1/2. J + iY is the
# integral of exp(x sinh(w) - mu w) / (pi i) (DLMF 10.9.18). Along the path of
# steepest descent, w = t + i (pi / 2 + atan(sinh(t))), that doesn't oscillate,
# so the trapezoidal rule takes about 20 steps each way.
hankel_pair <- function(x, mu) {
  step <- stop_gradient(0.45 / sqrt(x + 10))
  sums <- c(1, 1, 1, 1) # the real and imaginary parts, for each order
  t <- 0
  size <- 1
  while (size > 1e-19 && t < 700) {
    t <- t + step
    slope <- sinh(t)
    secant <- 1 / cosh(t)
    sine <- slope * secant
    decay <- -x * slope * sine
    turn <- mu * atan(slope)
    # The integrand at t and -t, in the order mu.
    ahead <- exp(decay - mu * t) *
      complex_product(c(cos(turn), -sin(turn)), c(1, secant))
    behind <- exp(decay + mu * t) *
      complex_product(c(cos(turn), sin(turn)), c(1, secant))
    sums <- sums + c(
      ahead + behind,
      complex_product(ahead, c(secant, -sine)) * exp(-t) +
        complex_product(behind, c(secant, sine)) * exp(t)
    )
    size <- exp(stop_gradient(decay) + 1.5 * t)
  }
  phase <- step / pi * complex_product(
    c(cos(x), sin(x)), c(-sin(pi * mu / 2), -cos(pi * mu / 2))
  )
  c(
    complex_product(phase, sums[1:2]),
    complex_product(c(phase[2], -phase[1]), sums[3:4])
  )
}

complex_product <- function(x, y) {
  c(x[1] * y[1] - x[2] * y[2], x[1] * y[2] + x[2] * y[1])
}

max_bessel_order <- 1e6

# J and Y of the orders `nu` and `nu + 1`, by the recurrence DLMF 10.6.1. It is
# stable for Y, and for J while the order is below x.
bessel_pair <- function(x, nu) {
  steps <- round_even(stop_gradient(nu))
  order <- nu - steps
  pair <- hankel_pair(x, order)
  while (steps > 0 && is.finite(pair[2])) {
    order <- order + 1
    pair <- c(pair[3:4], 2 * order / x * pair[3:4] - pair[1:2])
    steps <- steps - 1
  }
  pair
}

bessel_y <- function(x, nu) {
  if (!isTRUE(x >= 0 & nu <= max_bessel_order)) {
    if (is.na(x + nu)) x + nu else NaN
  } else if (x == 0 || x == Inf) {
    if (x == 0) -Inf else 0
  } else {
    bessel_pair(x, nu)[2]
  }
}

bessel_j <- function(x, nu) {
  if (!isTRUE(x >= 0 & nu <= max_bessel_order)) {
    return(if (is.na(x + nu)) x + nu else NaN)
  }
  if (x == Inf) {
    return(0)
  }
  if (x * x <= 4 * (nu + 1)) {
    power <- if (x == 0 && nu > 0) {
      bessel_power_at_zero(x, nu)
    } else {
      exp(log_bessel_power(x, nu))
    }
    return(power * bessel_series(-x * x / 4, nu))
  }
  pair <- bessel_pair(x, nu)
  if (x > nu) {
    return(pair[1])
  }
  # The ratio of J to the next order's (DLMF 10.10.1), and the Wronskian.
  ratio <- continued_fraction(
    function(n) if (n == 1) 1 else -1, function(n) 2 * (nu + n) / x
  )
  if (is.finite(pair[4])) 2 / (pi * x) / (pair[2] * ratio - pair[4]) else 0
}
