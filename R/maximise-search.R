# The state of a search, and the log-likelihood as the search sees it. A point
# is a list of the free parameters `x`, and the `value`, `gradient` and
# `information` there.

new_search <- function(ll, start, control, lower, upper, is_free, unit, basis,
                       size) {
  is_free <- rep_len(is_free, length(start))
  search <- list2env(list(
    ll = ll, par = start, is_free = is_free, control = control,
    lower = rep_len(lower, length(start))[is_free],
    upper = rep_len(upper, length(start))[is_free],
    unit = unit, basis = basis, iterations = 0,
    unconfirmed = unconfirmed_gain(model_of(ll))
  ))
  # It can take a download, and Newton's steps don't need it.
  delayedAssign("size", size, assign.env = search)
  search
}

check_control <- function(control) {
  known <- list(maxit = 500, epsilon = 1e-14, trace = FALSE, progress = TRUE)
  if (!is.list(control)) {
    abort_argument("{.arg control} must be a list, not {describe(control)}.")
  }
  if (length(control) > 0) check_unique_names(control, "control")
  names(control)[names(control) == "iter.max"] <- "maxit" # as in nlminb()
  unknown <- setdiff(names(control), names(known))
  if (length(unknown) > 0) {
    abort_argument(c(
      "{.arg control} has no setting{?s} {.code {unknown}}.",
      i = "It has {.code {names(known)}}."
    ))
  }
  known[names(control)] <- control
  if (!is_count(known$maxit)) {
    abort_argument("{.arg maxit} must be a count, not {describe(known$maxit)}.")
  }
  check_fraction(known$epsilon, "epsilon")
  check_flag(known$trace, "trace")
  check_flag(known$progress, "progress")
  known
}

# NULL where the user's function stops, which is one more place to back out of.
evaluate_at <- function(search, x, order) {
  par <- replace(search$par, search$is_free, x)
  if (all(is.finite(x))) {
    tryCatch(
      search$ll$evaluate(par, order),
      rcudaenv_error_row = function(error) NULL,
      rcudaenv_error_worker = function(error) {
        # A trial may be far out, so the last step is the better restart.
        last <- search$counted$x %||% search$par[search$is_free]
        error$par <- stats::setNames(
          replace(par, search$is_free, last), model_of(search$ll)$labels
        )
        stop(error)
      }
    )
  }
}

value_at <- function(search, x) {
  value <- evaluate_at(search, x, 0L)$value
  if (isTRUE(is.finite(value))) value / search$unit else -Inf
}

# NULL unless all is finite. A slope may be infinite on a bound, as that of
# sqrt() is, so there it is taken just inside.
point_at <- function(search, x, order = 2L) {
  found <- evaluate_at(search, x, order)
  if (!isTRUE(is.finite(found$value))) {
    return(NULL)
  }
  slopes <- free_slopes(search, found)
  inwards <- (x <= search$lower) - (x >= search$upper)
  if (is.null(slopes) && any(inwards != 0)) {
    inside <- within_bounds(search, x + 1e-10 * inwards * pmax(abs(x), 1e-3))
    slopes <- free_slopes(search, evaluate_at(search, inside, order))
  }
  if (!is.null(slopes)) {
    c(list(x = x, value = found$value / search$unit), slopes)
  }
}

free_slopes <- function(search, found) {
  free <- search$is_free
  gradient <- unname(found$gradient[free]) / search$unit
  information <- unname(found$hessian[free, free, drop = FALSE]) / -search$unit
  if (!is.null(found) && all(is.finite(gradient), is.finite(information))) {
    list(gradient = gradient, information = information)
  }
}

# A start such as zero can be the one place that has no derivatives.
first_point <- function(search, x, order = 2L) {
  beside <- within_bounds(search, x + 1e-6 * pmax(abs(x), 1e-3))
  point_at(search, x, order) %||%
    (if (value_at(search, x) > -Inf) point_at(search, beside, order)) %||%
    abort_start(search$ll, search$par, search$is_free)
}

abort_start <- function(ll, par, is_free) {
  model <- model_of(ll)
  if (is.finite(ll$value(par))) {
    is_steep <- is_free & !is.finite(ll$gradient(par))
    if (!any(is_steep)) is_steep <- is_free & !is.finite(diag(ll$hessian(par)))
    abort_rows("The log-likelihood has no finite derivatives at {.arg start},
                in {.code {model$labels[is_steep]}}.")
  }
  values <- ll$rows(par)
  is_bad <- !is.finite(values) & has_weight(model)
  abort_missing(model, values, is_bad, logical(length(values)))
}

within_bounds <- function(search, x) pmin(pmax(x, search$lower), search$upper)

is_spent <- function(search) search$iterations >= search$control$maxit

count_iteration <- function(search, point) {
  search$counted <- point
  search$iterations <- search$iterations + 1
  status <- sprintf(
    "iteration %d, objective %.12g",
    search$iterations, point$value * search$unit
  )
  if (search$control$trace) message(status)
  if (!is.null(search$bar)) {
    cli::cli_progress_update(id = search$bar, status = status)
  }
}

# Each column of `x`, from the search's parameters to the user's.
to_basis <- function(x, basis) {
  if (is.null(basis)) {
    return(x)
  }
  x[] <- basis %*% matrix(x, ncol(basis))
  x
}

covariance_to_basis <- function(covariance, basis) {
  if (is.null(basis)) {
    return(covariance)
  }
  to_basis(t(to_basis(covariance, basis)), basis)
}
