# R's side of one search by Newton's method. The method itself, and its verdict,
# are in src/inference/ascent.h. maximise() makes the `search`.

# The outcome of a search, or of one of its parameters, in the order of
# `Finding` in C++.
findings <- c(
  "converged", "bound", "separation", "singular", "unfinished", "impossible"
)

# Searches from the free parameters `x`, with the iterations that are left.
ascend <- function(search, x) {
  objective <- search$objective
  control <- search$control
  before <- search$iterations
  control$maxit <- max(0, control$maxit - before)
  settings <- ascent_settings(objective, search, control, search$basis, TRUE)
  found <- best_attempt(function(caution) {
    search$iterations <- before
    found <- cpp_model_ascend(
      NULL, list(par = x, first = 0, end = objective$rows, resample = 0L), NULL,
      function(task) evaluate_free(search, task$par, 2L, task$first, task$end),
      function(x, value) count_iteration(search, list(x = x, value = value)),
      replace(settings, "caution", caution)
    )
    replace(found, "outcome", findings[found$outcome])
  })
  if (found$outcome == "impossible") abort_start(search)
  search$iterations <- before + found$iterations

  square <- function(elements) matrix(elements, length(x), length(x))
  vcov <- covariance_to_basis(square(found$covariance), search$basis)
  vcov[is.na(found$variance), ] <- NA
  vcov[, is.na(found$variance)] <- NA
  kinds <- c("bound", "separation", "singular", "unfinished")
  list(
    x = found$par, value = found$value, vcov = vcov,
    information = square(found$information),
    problems = lapply(rlang::set_names(kinds), `==`, findings[found$finding])
  )
}

# Where an objective isn't concave, the path decides where a search ends. So a
# search that finds no maximum is repeated with longer steps, and unless that
# ends at the same height, with shorter ones.
best_attempt <- function(attempt) {
  best <- attempt(1)
  for (caution in c(0, 4)) {
    if (best$outcome == "converged" || best$is_concave) break
    again <- attempt(caution)
    rise <- again$value - best$value
    is_same <- abs(rise) <= 1e-7 * abs(best$value)
    if (if (is_same) again$outcome == "converged" else rise > 0) best <- again
    if (is_same) break
  }
  best
}

# The derivatives of a quadrature hold its nodes fixed, so they vanish a little
# way from the peak of its values: up to a standard error away, which is a gain
# of a half. For smaller gains, the search trusts derivatives over values.
ascent_settings <- function(objective, bounds, control, basis, is_alone) {
  list(
    lower = bounds$lower, upper = bounds$upper, basis = as.double(basis),
    maxit = min(control$maxit, .Machine$integer.max), epsilon = control$epsilon,
    unconfirmed = if (is.null(objective$quadrature)) 0 else 0.5,
    caution = 1, is_alone = is_alone
  )
}

# The value and derivatives in the free parameters `x`, over the rows after
# `first` up to `end`. They are NaN where the objective is undefined, and the
# search then backs away.
evaluate_free <- function(search, x, order, first = 0, end = objective$rows) {
  objective <- search$objective
  free <- search$is_free
  par <- replace(search$par, free, x)
  results <- if (all(is.finite(x))) {
    tryCatch(
      if (end - first == objective$rows) {
        objective$evaluate(par, order)
      } else {
        task <- list(par = par, first = first, end = end, resample = 0L)
        objective$evaluate_tasks(task, NULL)
      },
      rcudaenv_error_row = function(error) NULL,
      rcudaenv_error_worker = function(error) {
        # A trial may be far out, so the last step is the better restart.
        last <- replace(par, free, search$counted$x %||% search$par[free])
        error$par <- stats::setNames(last, objective$parameters$labels)
        stop(error)
      }
    )
  }
  if (is.null(results)) {
    return(undefined_results(length(x), order))
  }
  if (!all(free)) {
    results[[2]] <- results[[2]][free]
    if (order == 2) {
      results[[3]] <- matrix(results[[3]], length(free))[free, free]
    }
  }
  if (search$unit == 1) results else lapply(results, `/`, search$unit)
}

abort_start <- function(search) {
  objective <- search$objective
  derivative <- function(k) objective$evaluate(search$par, k)[[k + 1]]
  if (!is.finite(derivative(0L))) objective$explain(search$par)
  is_steep <- search$is_free & !is.finite(derivative(1L))
  if (!any(is_steep)) {
    curvatures <- diag(matrix(derivative(2L), length(search$par)))
    is_steep <- search$is_free & !is.finite(curvatures)
  }
  abort_rows("The log-likelihood has no finite derivatives at {.arg start},
              in {.code {objective$parameters$labels[is_steep]}}.")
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
