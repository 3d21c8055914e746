# A search with thousands of parameters and a dense Hessian. Factorising that
# would take far longer than evaluating the objective, so L-BFGS-B does most of
# the work, and Newton's method takes only the last steps.

max_newton_parameters <- 1000

maximise_large <- function(search, x) {
  # A start such as zero can be the one place that has no derivatives.
  beside <- within_bounds(search, x + 1e-6 * pmax(abs(x), 1e-3))
  start <- point_at(search, x) %||% point_at(search, beside) %||%
    abort_start(search)
  rough <- climb_large(search, start, 1e-8) %||% start
  tryCatch(
    ascend(search, rough$x),
    # A Hessian would have too many inputs.
    rcudaenv_error_compile = function(error) {
      finish_without_hessian(search, rough)
    }
  )
}

# `x` with its `value` and `gradient`, or NULL unless those are finite. A
# derivative may be infinite on a bound, so there it is taken just inside.
point_at <- function(search, x) {
  sums <- evaluate_free(search, x, 1L) %||% list(NaN, NaN)
  inwards <- (x <= search$lower) - (x >= search$upper)
  if (!all(is.finite(sums[[2]])) && any(inwards != 0)) {
    inside <- within_bounds(search, x + 1e-10 * inwards * pmax(abs(x), 1e-3))
    sums[[2]] <- evaluate_free(search, inside, 1L)[[2]] %||% NaN
  }
  if (all(is.finite(unlist(sums)))) {
    list(x = x, value = sums[[1]], gradient = sums[[2]])
  }
}

within_bounds <- function(search, x) pmin(pmax(x, search$lower), search$upper)

is_spent <- function(search) search$iterations >= search$control$maxit

# A better point than `from`, or NULL. Fifty of L-BFGS-B's iterations count as
# one of the search's.
climb_large <- function(search, from, tolerance) {
  best <- last <- from
  calls <- 0
  # L-BFGS-B needs a finite value everywhere.
  wall <- list(value = from$value - 1e3 * (1 + abs(from$value)))
  wall$gradient <- 0 * from$x
  at <- function(x) {
    if (!identical(x, last$x)) {
      last <<- point_at(search, x) %||% c(wall, list(x = x))
      if (last$value > best$value) best <<- last
      calls <<- calls + 1
      if (calls %% 50 == 1) count_iteration(search, best)
    }
    last
  }
  stats::optim(
    from$x, function(x) -at(x)$value, function(x) -at(x)$gradient,
    method = "L-BFGS-B", lower = search$lower, upper = search$upper,
    control = list(
      lmm = 20, factr = tolerance / .Machine$double.eps,
      maxit = 50 * max(0, search$control$maxit - search$iterations)
    )
  )
  if (best$value > from$value + 1e-13 * (1 + abs(from$value))) best
}

# With no Hessian, the search ends when restarting L-BFGS-B gains nothing. Far
# beyond a true maximum the gradient is larger than at it. If it has faded there
# instead, the parameter is running off to infinity.
finish_without_hessian <- function(search, rough) {
  point <- rough
  repeat {
    moved <- if (!is_spent(search)) climb_large(search, point, 1e-16)
    if (is.null(moved)) break
    point <- moved
  }
  travel <- point$x - rough$x
  beyond <- point_at(search, within_bounds(search, point$x + 10 * travel))
  has_faded <- abs(beyond$gradient %||% Inf) <= 1e-3 * abs(point$gradient)
  is_bound <- point$x <= search$lower | point$x >= search$upper
  steepness <- abs(point$gradient) * !is_bound
  is_stuck <- is_spent(search) ||
    max(steepness) > 1e-3 * sqrt(search$objective$size())
  list(x = point$x, value = point$value, problems = list(
    bound = is_bound, separation = has_faded & abs(travel) > 0.1 & !is_bound,
    unfinished = is_stuck & steepness >= max(steepness) / 2
  ))
}
