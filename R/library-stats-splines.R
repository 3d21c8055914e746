# The B-spline bases of the package splines. `foreign_NAME()` replaces the
# function `NAME()` of another package.

# nolint start: object_name_linter.

foreign_splineDesign <- function(knots, x, ord = 4L, derivs = 0L,
                                 outer.ok = FALSE) {
  if (!is_known(list(ord, derivs)) || length(derivs) != 1) {
    refuse("`ord` and `derivs` must each be one constant.")
  }
  knots <- sort(as.numeric(knots))
  count <- length(knots) - ord
  if (!all(derivs >= 0, derivs < ord, count >= ord)) {
    refuse("It needs `0 <= derivs < ord`, and `2 * ord` knots or more.")
  }
  from <- knots[if (outer.ok) 1 else ord]
  to <- knots[if (outer.ok) length(knots) else count + 1]
  if (anyNA(x) || !outer.ok && any(x < from | x > to)) {
    stop("`x` is missing, or outside the inner knots.")
  }
  basis_matrix(x, count, function(x, j) {
    is_zero <- x < from | x > to | x == to & derivs == max(ord - 1, 1)
    if (is_zero) 0 else b_spline(x, j, knots, ord, derivs, from, to)
  })
}

foreign_bs <- function(x, df = NULL, knots = NULL, degree = 3,
                       intercept = FALSE, Boundary.knots) {
  check_given_knots(df, knots, missing(Boundary.knots))
  if (!is_known(list(degree, intercept)) || degree < 1) {
    refuse("`degree` and `intercept` must be constants, with `degree >= 1`.")
  }
  order <- trunc(degree) + 1
  ends <- sort(Boundary.knots)
  all <- padded_knots(knots, ends, order)
  basis_matrix(x, length(all) - order - !intercept, function(x, j) {
    b_spline(x, j + !intercept, all, order, 0, ends[1], ends[2])
  })
}

# A natural spline is a cubic one that goes on as a line beyond its ends.
foreign_ns <- function(x, df = NULL, knots = NULL, intercept = FALSE,
                       Boundary.knots) {
  check_given_knots(df, knots, missing(Boundary.knots))
  ends <- sort(Boundary.knots)
  all <- padded_knots(knots, ends, 4)
  natural <- computed_in_r(
    "natural_splines", knots = all, intercept = intercept
  )
  basis <- basis_matrix(x, nrow(natural), function(x, j) {
    at <- function(x, derivs) {
      b_spline(x, j + !intercept, all, 4, derivs, ends[1], ends[2])
    }
    if (x < ends[1]) {
      at(ends[1], 0) + at(ends[1], 1) * (x - ends[1])
    } else if (x > ends[2]) {
      at(ends[2], 0) + at(ends[2], 1) * (x - ends[2])
    } else {
      at(x, 0)
    }
  })
  basis %*% natural
}

# nolint end

check_given_knots <- function(df, knots, lacks_ends) {
  if (lacks_ends || !is.null(df) && is.null(knots)) {
    refuse(paste(
      "Give `Boundary.knots`, and `knots` in place of `df`. R would choose",
      "them from the `x` that it is given, which isn't the whole sample."
    ))
  }
}

padded_knots <- function(knots, ends, order) {
  if (length(ends) != 2) refuse("There must be two `Boundary.knots`.")
  knots <- sort(as.numeric(knots))
  if (!all(ends[1] < c(knots, ends[2]) & c(ends[1], knots) < ends[2])) {
    stop("The `knots` must be between the `Boundary.knots`.")
  }
  c(rep(ends[[1]], order), knots, rep(ends[[2]], order))
}

# The combinations of cubic B-splines that have no second derivative at either
# end, as columns.
natural_splines <- function(knots, intercept) {
  bends <- splines::splineDesign(knots, range(knots), 4, c(2, 2))
  if (!intercept) bends <- bends[, -1, drop = FALSE]
  qr.Q(qr(t(bends)), complete = TRUE)[, -(1:2), drop = FALSE]
}

basis_matrix <- function(x, count, cell) {
  outer(bare_numbers(x), seq_len(count), function(x, j) elementwise(cell, x, j))
}

# B-spline `j` or a derivative of it, by the recurrence of de Boor (1972), "On
# calculating with B-splines". Beyond `from` and `to`, the last piece goes on.
# Neighbouring splines share most of their terms, which are compiled once.
b_spline <- function(x, j, knots, order, derivs, from, to) {
  piece <- if (x >= to) {
    count_passed(to, knots, is_strict = TRUE)
  } else {
    count_passed(max(stop_gradient(c(x, from))), knots)
  }
  own <- knots[j + 0:order]
  values <- (j + seq_len(order) - 1 == piece) + 0
  for (degree in seq_len(order - 1)) {
    width <- diff(own, lag = degree)
    scaled <- ifelse(width > 0, values * (1 / width), 0)
    k <- seq_len(order - degree)
    values <- if (degree >= order - derivs) {
      degree * (scaled[k] - scaled[k + 1])
    } else {
      (x - own[k]) * scaled[k] + (own[k + degree + 1] - x) * scaled[k + 1]
    }
  }
  values
}
