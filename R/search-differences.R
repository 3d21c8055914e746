# Hessians for an objective that has only an exact gradient. Each column costs a
# gradient, so a search climbs on secant updates, and takes differences where it
# starts and where it ends.

# A step of this many standard errors balances the errors of truncation and of
# rounding, for a gradient that has about ten digits.
difference_step <- 2e-5

# An objective from `evaluate(par, order)`, which goes up to order 1. The dots
# are for new_objective(). Its `slopes(par)` is the Jacobian of `watch(par)`,
# which is called just after `evaluate()`, and comes from the same differences.
differenced_objective <- function(evaluate, parameters, watch, ...) {
  exact <- NULL # the last differences
  secant <- NULL # the best point of a rough search, with its Hessian
  moves <- rep(TRUE, length(parameters$flat))
  move_only <- function(is_free) {
    if (any(is_free & !moves)) exact <<- secant <<- NULL
    moves <<- is_free
  }
  differences <- function(...) differences_in(moves, evaluate, ...)
  differences_at <- function(par, gradient = evaluate(par, 1L)[[2]]) {
    if (is.null(exact) || !is_beside(par, exact)) {
      exact <<- differences(par, gradient, (secant %||% exact)$hessian, watch)
      secant <<- NULL
    }
    exact
  }
  with_hessian <- function(hessian_at) {
    function(par, order) {
      results <- evaluate(par, min(order, 1L))
      if (order < 2) {
        return(results)
      }
      results[[2]][!moves & !is.finite(results[[2]])] <- 0
      is_defined <- all(is.finite(unlist(results)))
      hessian <- if (is_defined) hessian_at(par, results) else NaN * par %o% par
      c(results, list(hessian))
    }
  }
  sketch <- function() {
    best <- NULL
    steps <- 0
    with_hessian(function(par, results) {
      gradient <- results[[2]]
      point <- list(par = par, value = results[[1]], gradient = gradient)
      is_higher <- is.null(best) ||
        point$value >= best$value - 1e-10 * abs(best$value)
      steps <<- steps + is_higher
      known <- (secant %||% exact)$hessian
      is_due <- is_higher && steps %% (2 * length(par) + 10) == 0
      point$hessian <- if (is.null(known) || is_due) {
        differences(par, gradient, known, slack = 1e3)$hessian
      } else if (is.null(best)) {
        known
      } else {
        secant_update(best, point)
      }
      if (is_higher && !anyNA(point$hessian)) secant <<- best <<- point
      point$hessian
    })
  }
  objective <- new_objective(
    with_hessian(function(par, results) {
      differences_at(par, results[[2]])$hessian
    }),
    parameters,
    sketch = sketch, move_only = move_only, ...
  )
  objective$watch <- watch
  objective$slopes <- function(par) differences_at(par)$slopes
  objective
}

# Whether the Hessian at `par` is as good as that which is `known`.
is_beside <- function(par, known) {
  step <- par - known$par
  all(abs(step) <= 1e-3 * pmax(abs(par), 1)) &&
    isTRUE(abs(sum(step * (known$hessian %*% step))) <= 1e-6)
}

# The symmetric rank-one update (Nocedal and Wright, 2006, section 6.2).
secant_update <- function(from, to) {
  step <- to$par - from$par
  miss <- to$gradient - from$gradient - c(from$hessian %*% step)
  along <- sum(miss * step)
  scale <- sqrt(abs(diag(from$hessian))) + 1e-150
  size <- sqrt(sum((miss / scale)^2) * sum((step * scale)^2))
  from$hessian + if (abs(along) > 1e-3 * size) miss %o% miss / along else 0
}

# Axes along which a Hessian like this `guess` is the identity, so that errors
# in its differences stay small in its inverse. Axis j moves only the first j
# parameters.
conjugate_axes <- function(guess, p) {
  if (is.null(guess) || anyNA(guess)) {
    return(diag(p))
  }
  scale <- sqrt(abs(diag(guess)))
  scale[scale < 1e-150] <- 1
  root <- unless_failing(chol(-guess / (scale %o% scale)))
  if (is.null(root) || min(diag(root)) < 1e-6) root <- diag(p)
  backsolve(root, diag(p)) / scale
}

# take_differences() in the parameters that it `moves`, with zeros elsewhere.
differences_in <- function(moves, evaluate, par, gradient, guess,
                           watch = function(par) numeric(), ...) {
  whole <- function(x) replace(par, moves, x)
  part <- function(x, order) {
    results <- evaluate(whole(x), order)
    if (order == 1) results[[2]] <- results[[2]][moves]
    results
  }
  spread <- diag(length(par))[moves, , drop = FALSE]
  found <- if (any(moves)) {
    take_differences(
      part, par[moves], gradient[moves], guess[moves, moves, drop = FALSE],
      function(x) watch(whole(x)), ...
    )
  } else {
    list(hessian = diag(0), slopes = matrix(0, length(watch(par)), 0))
  }
  list(
    par = par, hessian = t(spread) %*% found$hessian %*% spread,
    slopes = if (!is.null(found$slopes)) found$slopes %*% spread
  )
}

# The `hessian` at `par` by forward differences, or backward ones for a `side`
# of -1, and the `slopes` of `watch()`. A step may be `slack` times too long.
take_differences <- function(evaluate, par, gradient, guess,
                             watch = function(par) numeric(), side = 1,
                             slack = 10) {
  p <- length(par)
  evaluate(par, 0L)
  watched <- watch(par)
  axes <- conjugate_axes(guess, p) * side * difference_step
  columns <- lapply(seq_len(p), function(j) {
    column <- difference_along(evaluate, par, gradient, axes[, j], j, slack)
    is_defined <- !anyNA(column$change)
    c(column, list(moved = if (is_defined) watch(column$par) - watched))
  })
  side_by_side <- function(name) do.call(cbind, lapply(columns, `[[`, name))
  changes <- side_by_side("change")
  if (anyNA(changes)) {
    return(list(par = par, hessian = changes * NaN))
  }
  steps <- side_by_side("par") - par
  inverse <- backsolve(steps, diag(p))
  in_steps <- base::crossprod(steps, changes)
  list(
    par = par, slopes = side_by_side("moved") %*% inverse,
    hessian = base::crossprod(inverse, (in_steps + t(in_steps)) / 2) %*% inverse
  )
}

# The `change` in the gradient on the way to another `par`. That is along the
# `step`, whose length is corrected if the curvature shows it to be far off.
difference_along <- function(evaluate, par, gradient, step, j, slack) {
  longest <- 1e-3 / max(abs(step) / pmax(abs(par), 1))
  shortest <- min(1e-10 * abs(par[j] / step[j]), longest)
  size <- 1
  for (attempt in 1:6) {
    size <- sign(size) * min(max(abs(size), shortest), longest)
    there <- par + size * step
    change <- evaluate(there, 1L)[[2]] - gradient
    if (!all(is.finite(change))) {
      change <- change * NaN
      size <- -size / 4
      next
    }
    better <- abs(size) * difference_step / sqrt(abs(sum(size * step * change)))
    better <- min(max(better, shortest), longest)
    if (abs(size) < slack * better && abs(size) > better / 10) break
    size <- sign(size) * better
  }
  list(par = there, change = change)
}

# A Hessian with about seven digits, for three gradients a column.
central_hessian <- function(evaluate, par, gradient) {
  if (!all(is.finite(gradient))) {
    return(NaN * par %o% par)
  }
  hessian <- function(guess, side) {
    take_differences(evaluate, par, gradient, guess, side = side)$hessian
  }
  guess <- hessian(NULL, 1)
  both <- hessian(guess, 1) + hessian(guess, -1)
  (both + t(both)) / 4
}
