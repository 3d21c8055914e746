# Interpolation by lines, steps and cubic splines.
#
# A function from approxfun(), ecdf(), stepfun() or splinefun() that was made
# outside is compiled from its own code, in which `native_*()` stand for R's C
# routines of those names.

# nolint start: object_name_linter.

native_Approx <- function(x, y, v, method, yleft, yright, f, na.rm) {
  elementwise(function(v) {
    i <- count_passed(v, x)
    if (is.na(v)) {
      v
    } else if (i == 0) {
      yleft
    } else if (v > x[length(x)]) {
      yright
    } else if (method == 1) {
      on_line(v, x, y, min(i, length(x) - 1))
    } else if (v == x[i] || f == 0) {
      y[i]
    } else {
      if (f == 1) y[i + 1] else (1 - f) * y[i] + f * y[i + 1]
    }
  }, bare_numbers(v))
}

on_line <- function(v, x, y, i) {
  value <- y[i] + (y[i + 1] - y[i]) * ((v - x[i]) / (x[i + 1] - x[i]))
  if (v == x[i] || v == x[i + 1]) {
    with_derivatives(if (v == x[i]) y[i] else y[i + 1], value)
  } else {
    value
  }
}

# `z` has the knots `x`, and the coefficients `y`, `b`, `c` and `d` of the cubic
# that starts at each. Its `method` is 1 if periodic, and 2 if natural.
native_SplineEval <- function(v, z) {
  first <- z$x[1]
  elementwise(function(v) {
    if (z$method == 1 && z$n > 1) v <- (v - first) %% (z$x[z$n] - first) + first
    i <- if (isTRUE(v >= first)) count_passed(v, z$x) else 1
    cubic <- if (z$method == 2 && v < first) 0 else z$d[i]
    polynomial(v - z$x[i], c(z$y[i], z$b[i], z$c[i], cubic))
  }, bare_numbers(v))
}

lib_approxfun <- function(x, y = NULL, method = "linear", yleft, yright,
                          rule = 1, f = 0, ties = mean, na.rm = TRUE) {
  points <- distinct_points(x, y, ties, na.rm)
  method <- match.arg(method, c("linear", "constant"))
  n <- length(points$x)
  if (n < 1 + (method == "linear")) stop("There are too few points.")
  if (method == "constant" && !isTRUE(f >= 0 & f <= 1)) {
    stop("`f` must be from 0 to 1.")
  }
  rule <- rep_len(rule, 2)
  if (missing(yleft)) yleft <- if (rule[1] == 1) NA else points$y[1]
  if (missing(yright)) yright <- if (rule[2] == 1) NA else points$y[n]
  code <- if (method == "linear") 1 else 2
  function(v) native_Approx(points$x, points$y, v, code, yleft, yright, f)
}

lib_approx <- function(x, y = NULL, xout, method = "linear", n = 50, yleft,
                       yright, rule = 1, f = 0, ties = mean, na.rm = TRUE) {
  through <- lib_approxfun(x, y, method, yleft, yright, rule, f, ties, na.rm)
  if (missing(xout)) {
    knots <- distinct_points(x, y, ties, na.rm)$x
    xout <- seq(knots[1], knots[length(knots)], length.out = n)
  }
  list(x = xout, y = through(xout))
}

lib_splinefun <- function(x, y = NULL,
                          method = c(
                            "fmm", "periodic", "natural", "monoH.FC", "hyman"
                          ),
                          ties = mean) {
  method <- match.arg(method)
  points <- distinct_points(x, y, ties, TRUE)
  if (is_known(points)) {
    return(computed_in_r("splinefun", points$x, points$y, method))
  }
  if (!is_known(points$x) || method %in% c("monoH.FC", "hyman")) {
    refuse(
      "A spline's `x` must be constants, and so must a monotone spline's `y`."
    )
  }
  y <- points$y
  if (method == "periodic") y[length(y)] <- y[1]
  maps <- computed_in_r("spline_maps", points$x, method)
  z <- c(lapply(maps, function(map) drop(map %*% y)), list(
    method = match(method, c("periodic", "natural", "fmm")),
    n = length(y), x = points$x, y = y
  ))
  function(x, deriv = 0L) {
    if (!is_known(deriv) || deriv != 0) {
      refuse("`deriv` needs a spline whose `y` are constants.")
    }
    native_SplineEval(x, z)
  }
}

lib_spline <- function(x, y = NULL, n = 3 * length(x), method = "fmm",
                       xmin = min(x), xmax = max(x), xout, ties = mean) {
  if (missing(xout)) {
    if (is.null(y) || !is_known(x) || any(duplicated(x)) || anyNA(x)) {
      refuse("For these points, it needs `xout`.")
    }
    xout <- seq(xmin, xmax, length.out = n)
  }
  list(x = xout, y = lib_splinefun(x, y, method, ties)(xout))
}

# nolint end

# A spline's coefficients are linear in its heights. These are the matrices.
spline_maps <- function(x, method) {
  n <- length(x)
  units <- lapply(seq_len(n), function(j) {
    height <- as.numeric(seq_len(n) == j)
    if (method == "periodic") height[n] <- height[1]
    environment(stats::splinefun(x, height, method))$z
  })
  sapply(c("b", "c", "d"), simplify = FALSE, function(name) {
    matrix(vapply(units, `[[`, numeric(n), name), n)
  })
}

# The points in order of `x`. Which are missing or tied must be known while
# compiling, since it decides how many there are.
distinct_points <- function(x, y, ties, na_rm) {
  points <- coordinates_of(x, y)
  x <- points$x
  y <- points$y
  if (length(x) != length(y)) stop("`x` and `y` must have one length.")
  is_kept <- (if (is_known(x)) !is.na(x) else TRUE) &
    (if (is_known(y) && na_rm) !is.na(y) else TRUE)
  if (!all(is_kept)) {
    if (!na_rm) refuse("With `na.rm = FALSE`, `x` can't have an NA.")
    x <- x[is_kept]
    y <- y[is_kept]
  }
  if (any(is_surely_missing(x)) || na_rm && any(is_surely_missing(y))) {
    stop("A point is NA, and only constants can be left out.")
  }
  if (is.character(ties)) {
    if (ties == "ordered") {
      return(list(x = x, y = y))
    }
  }
  if (is_known(x) && any(duplicated(x))) {
    knots <- sort(unique(x))
    merge <- as_function(ties)
    return(list(x = knots, y = unlist(lapply(
      as.list(knots), function(knot) merge(y[x == knot])
    ))))
  }
  positions <- order(x)
  x <- x[positions]
  if (is.unsorted(x, strictly = TRUE)) {
    stop("Two points have the same `x`, and only constants can be merged.")
  }
  list(x = x, y = y[positions])
}

coordinates_of <- function(x, y) {
  if (!is.null(y)) {
    list(x = as.numeric(x), y = as.numeric(y))
  } else if (is.list(x) && all(c("x", "y") %in% names(x))) {
    list(x = as.numeric(x[["x"]]), y = as.numeric(x[["y"]]))
  } else if (is.list(x) || is.matrix(x)) {
    refuse("Give the points' `x` and `y` as two arguments.")
  } else {
    list(x = as.numeric(seq_along(x)), y = as.numeric(x))
  }
}
