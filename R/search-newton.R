# R's side of one search by Newton's method. The method itself, and its verdict,
# are in src/inference/ascent.h. maximise() makes the `search`.

# The outcome of a search, or of one of its parameters, in the order of
# `Finding` in C++.
findings <- c(
  "converged", "bound", "separation", "singular", "unfinished", "impossible"
)

# Searches from the free parameters `x`, with the iterations that are left. A
# `rough` search ends once it has less than that to gain.
ascend <- function(search, x, rough = 0) {
  objective <- search$objective
  control <- search$control
  before <- search$iterations
  control$maxit <- max(0, control$maxit - before)
  settings <- ascent_settings(objective, search, control, search$basis, TRUE)
  settings$rough <- rough
  attempt <- function(caution) {
    search$iterations <- before
    found <- cpp_ascend(
      x, objective$rows,
      function(x, first, end) evaluate_free(search, x, 2L, first, end),
      function(x, value) count_iteration(search, list(x = x, value = value)),
      replace(settings, "caution", caution)
    )
    replace(found, "outcome", findings[found$outcome])
  }
  found <- if (rough > 0) attempt(1) else best_attempt(attempt)
  if (found$outcome == "impossible") abort_start(search)
  search$iterations <- before + found$iterations

  vcov <- found_covariance(found, search$basis)
  kinds <- c("bound", "separation", "singular", "unfinished")
  list(
    x = found$par, value = found$value,
    vcov = scale_covariance(vcov, 1 / search$unit),
    information = scaled_by(found$information, search$unit),
    problems = lapply(rlang::set_names(kinds), `==`, findings[found$finding])
  )
}

# From what cpp_ascend() gives.
found_covariance <- function(found, basis) {
  if (is_sparse(found$information)) {
    held <- found$covariance %||% found
    return(implied_covariance(held$information, found$variance, held$normals))
  }
  vcov <- covariance_to_basis(found$covariance, basis)
  vcov[is.na(found$variance), ] <- NA
  vcov[, is.na(found$variance)] <- NA
  vcov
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
    caution = 1, is_alone = is_alone, rough = 0
  )
}

# The value and derivatives in the free parameters `x`, over the rows after
# `first` up to `end`. They are NULL or NaN where the objective is undefined,
# and the search then backs away.
evaluate_free <- function(search, x, order, first = 0, end = objective$rows) {
  objective <- search$objective
  free <- search$is_free
  par <- replace(search$par, free, x)
  results <- if (all(is.finite(x))) {
    tryCatch(
      if (end - first == objective$rows) {
        objective$evaluate(par, order)
      } else {
        objective$evaluate_rows(par, first, end)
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
    return(NULL)
  }
  if (!all(free)) {
    results[[2]] <- results[[2]][free]
    if (order == 2) results[[3]] <- search$take_free(results[[3]])
  }
  lapply(results, scaled_by, 1 / search$unit)
}

abort_start <- function(search) {
  objective <- search$objective
  derivative <- function(k) objective$evaluate(search$par, k)[[k + 1]]
  if (!is.finite(derivative(0L))) objective$explain(search$par)
  is_steep <- search$is_free & !is.finite(derivative(1L))
  if (!any(is_steep)) {
    is_steep <- search$is_free & !is.finite(symmetric_diagonal(derivative(2L)))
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
  # Making a bar would be a good part of a small fit's time.
  wait <- min(0.05, getOption("cli.progress_show_after", 2))
  if (search$control$progress && proc.time()[[3]] - search$began >= wait) {
    search$bar <- search$bar %||% cli::cli_progress_bar(
      format = "{cli::pb_spin} Fitting | {cli::pb_status} | {cli::pb_elapsed}",
      .envir = search$frame
    )
    update_progress(id = search$bar, status = status)
  }
}
