# Maxima on or near the walls of search-walls.R.
#
# A search can't slide along a wall, so it stops where it first meets one. It is
# then repeated with a multiple of a *barrier* added, which falls to minus
# infinity at the walls, and the multiple is lowered in steps. The barrier's
# curvature makes the variances those along the wall.

# The multiples, as fractions of the objective's size.
barrier_weights <- 10^-c(3, 5, 7, 9)

# As maximise(), for an objective that may have `walls`.
maximise_inside <- function(objective, space, control, start, ...) {
  walls <- objective$walls
  if (is.null(walls)) {
    return(maximise(objective, space, control, start, ...))
  }
  space <- without_squeezed(walls, space, start)
  found <- maximise_to_wall(objective, space, control, start, ...)
  if (!isFALSE(found$converged) || !any(is_at_wall(walls, found$par))) {
    return(found)
  }
  iterations <- found$iterations
  again <- list(par = retreat(walls, found$par, space$is_free))
  for (weight in barrier_weights * max(abs(found$value), 1)) {
    left <- replace(control, "maxit", max(control$maxit - iterations, 0))
    barred <- with_barrier(objective, space, weight)
    again <- unless_undefined(maximise(barred, space, left, again$par))
    if (is.null(again)) {
      return(found)
    }
    iterations <- iterations + again$iterations
  }
  again$value <- objective$evaluate(again$par, 0L)[[1]]
  again$iterations <- iterations
  again$problems$bound <- again$problems$bound |
    is_at_wall(walls, again$par)[space$is_free]
  if (isTRUE(again$converged) || again$value > found$value) again else found
}

# A search may creep along a wall until its iterations are spent, so this looks
# at where it is after every hundred.
maximise_to_wall <- function(objective, space, control, start, ...) {
  found <- list(par = start, iterations = 0)
  repeat {
    before <- found$iterations
    limit <- min(before + 100, control$maxit)
    leg <- replace(control, "maxit", limit - before)
    found <- maximise(objective, space, leg, found$par, ...)
    found$iterations <- before + found$iterations
    goes_on <- any(found$problems$unfinished) && found$iterations >= limit &&
      found$iterations < control$maxit
    if (!goes_on || any(is_at_wall(objective$walls, found$par))) {
      return(found)
    }
  }
}

# maximise_inside() for maximise_together(), whose other arguments are the dots.
# A value from a second search includes the last and least of the barriers.
maximise_together_inside <- function(objective, space, control, starts, ...) {
  walls <- objective$walls
  found <- maximise_together(objective, space, control, starts, ...)
  stuck <- Filter(
    function(k) any(is_at_wall(walls, found$par[, k])),
    which(!found$outcome %in% c("converged", "impossible"))
  )
  if (length(stuck) == 0) {
    return(found)
  }
  # A search from NaN ends at once, and the others keep their resamples.
  again <- list(par = found$par * NaN)
  for (k in stuck) {
    again$par[, k] <- retreat(walls, found$par[, k], space$is_free)
  }
  for (weight in barrier_weights * max(abs(found$value[stuck]), 1)) {
    barred <- with_barrier(objective, space, weight)
    again <- maximise_together(barred, space, control, again$par, ...)
  }
  is_redone <- again$outcome != "impossible"
  Map(found, again, f = function(old, new) {
    is_new <- rep(is_redone, each = length(old) / length(is_redone))
    replace(old, is_new, new[is_new])
  })
}

with_barrier <- function(objective, space, weight) {
  p <- length(space$start)
  barrier <- function(par, is_sparse = FALSE) {
    sums <- barrier_at(objective$walls, par, space$is_free, is_sparse)
    lapply(sums, scaled_by, weight)
  }
  add_sparse <- sparse_sum_adder()
  barred <- objective
  barred$sketch <- NULL
  barred$evaluate <- function(par, order) {
    results <- objective$evaluate(par, order)
    if (!is.finite(results[[1]])) {
      results
    } else if (order == 2 && objective$is_sparse) {
      add_sparse(list(results, barrier(par, is_sparse = TRUE)))
    } else {
      Map(`+`, results, barrier(par)[0:order + 1])
    }
  }
  barred$evaluate_tasks <- function(tasks, drawn) {
    results <- objective$evaluate_tasks(tasks, drawn)
    is_whole <- tasks$end - tasks$first == objective$rows
    sets <- matrix(tasks$par, p)
    for (k in which(is_whole & is.finite(results[[1]]))) {
      own <- barrier(sets[, k])
      results[[1]][k] <- results[[1]][k] + own[[1]]
      results[[2]][, k] <- results[[2]][, k] + own[[2]]
      results[[3]][, k] <- results[[3]][, k] + own[[3]]
    }
    results
  }
  barred
}

# The value, gradient and Hessian of the sum of all the walls' barriers.
barrier_at <- function(walls, par, is_free, is_sparse) {
  terms <- c(
    lapply(walls$sums, log_room, par, is_free),
    lapply(walls$correlations, log_determinant, par, is_free)
  )
  joined <- function(name) flat_map(terms, function(term) c(term[[name]]))
  rows <- flat_map(terms, function(term) rep(term$at, length(term$at)))
  columns <- flat_map(terms, \(term) rep(term$at, each = length(term$at)))
  p <- length(par)
  hessian <- if (is_sparse) {
    others <- setdiff(seq_len(p), rows)
    cells <- cbind(rows, columns, joined("hessian"))[rows >= columns, ]
    from_triplets(rbind(cells, triplets(others, others, 0)), p)
  } else {
    replace(numeric(p^2), rows + p * (columns - 1), joined("hessian"))
  }
  gradient <- replace(numeric(p), joined("at"), joined("gradient"))
  list(sum(joined("value")), gradient, hessian)
}

# Each of these gives a barrier's `value`, and its derivatives in the free
# coordinates `at` some of its `places`.

log_room <- function(places, par, is_free) {
  signs <- c(1, rep(-1, length(places) - 1))
  room <- max(sum(signs * par[places]), 0)
  is_own <- is_free[places]
  gradient <- signs[is_own] / room
  list(
    at = places[is_own], value = if (any(is_own)) log(room) else 0,
    gradient = gradient, hessian = -tcrossprod(gradient)
  )
}

log_determinant <- function(places, par, is_free) {
  x <- correlation_from(par[places])
  root <- unless_failing(chol(x))
  inverse <- if (is.null(root)) x * NaN else chol2inv(root)
  is_own <- is_free[places]
  i <- row(x)[is_own]
  j <- col(x)[is_own]
  pairs <- inverse[i, i] * inverse[j, j] + inverse[i, j] * inverse[j, i]
  list(
    at = places[is_own],
    value = if (is.null(root)) -Inf else 2 * sum(log(diag(root))),
    gradient = 2 * inverse[is_own], hessian = -2 * pairs
  )
}
