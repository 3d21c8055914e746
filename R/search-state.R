# The state of one search, and the log-likelihood as that search sees it.

new_search <- function(ll, start, control, lower, upper, is_free, unit, basis,
                       size) {
  is_free <- rep_len(is_free, length(start))
  search <- list2env(list(
    ll = ll, par = start, is_free = is_free, control = control,
    lower = rep_len(lower, length(start))[is_free],
    upper = rep_len(upper, length(start))[is_free],
    unit = unit, basis = basis, iterations = 0
  ))
  # It can take a download, and only a search without a Hessian needs it.
  delayedAssign("size", size, assign.env = search)
  search
}

check_control <- function(control) {
  known <- list(maxit = 1000, epsilon = 1e-14, trace = FALSE, progress = TRUE)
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

# The value and derivatives in the free parameters `x`, over the rows after
# `first` up to `end`. They are NaN where the user's function stops, which is
# one more place to back out of.
sums_at <- function(search, x, order, first = 0, end = search$ll$n_rows) {
  model <- model_of(search$ll)
  free <- search$is_free
  par <- as.double(replace(search$par, free, x))
  sums <- if (all(is.finite(x))) {
    tryCatch(
      if (end - first == model$rows) {
        model_sums(model, par, order)
      } else {
        task <- list(par = par, first = first, end = end, resample = 0L)
        task_sums(model, task)
      },
      rcudaenv_error_row = function(error) NULL,
      rcudaenv_error_worker = function(error) {
        # A trial may be far out, so the last step is the better restart.
        last <- search$counted$x %||% search$par[free]
        error$par <- stats::setNames(replace(par, free, last), model$labels)
        stop(error)
      }
    )
  }
  if (is.null(sums)) {
    return(lapply(length(x)^(0:order), rep_len, x = NaN))
  }
  if (!is.null(search$tilt) && end - first == model$rows) {
    sums[[1]] <- sums[[1]] + sum((search$tilt * (par - search$par))[free])
    sums[[2]] <- sums[[2]] + search$tilt
  }
  if (!all(free)) {
    sums[[2]] <- sums[[2]][free]
    if (order == 2) sums[[3]] <- matrix(sums[[3]], length(free))[free, free]
  }
  if (search$unit == 1) sums else lapply(sums, `/`, search$unit)
}

abort_start <- function(search) {
  ll <- search$ll
  par <- search$par
  is_free <- search$is_free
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
