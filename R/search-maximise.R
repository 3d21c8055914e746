# Maximises a cuda_loglik over the elements of `start` that are free. The search
# and its verdict are in src/inference/ascent.h.
#
# The log-likelihood is divided by `unit`. If the user's parameters are not
# those searched, they are `basis` times each block of those in turn. `size` is
# the number of observations. Any `tilt` is a slope in each parameter, which is
# added to the log-likelihood's.
#
# The result has `par`, `value`, `iterations` and `converged`. For the free
# parameters, in the user's terms, it has `vcov` and the flags `problems`, and
# in the search's terms the `information`.
maximise <- function(ll, start, control, lower = -Inf, upper = Inf,
                     is_free = TRUE, unit = 1, basis = NULL,
                     size = model_size(model_of(ll)), tilt = NULL) {
  search <- new_search(
    ll, start, control, lower, upper, is_free, unit, basis, size
  )
  search$tilt <- tilt
  if (control$progress) {
    search$bar <- cli::cli_progress_bar(
      format = "{cli::pb_spin} Fitting | {cli::pb_status} | {cli::pb_elapsed}"
    )
  }
  x <- as.double(start[search$is_free])
  found <- if (length(x) > max_dense_parameters) {
    maximise_large(search, x)
  } else {
    ascend(search, x)
  }
  is_failure <- has_failed(found$problems)
  list(
    par = replace(start, search$is_free, found$x), value = found$value * unit,
    vcov = if (!is.null(found$vcov)) found$vcov / unit,
    information = found$information * unit,
    problems = found$problems, iterations = search$iterations,
    converged = if (is.null(found$vcov) && !is_failure) NA else !is_failure
  )
}

has_failed <- function(problems) {
  any(unlist(problems[names(problems) != "bound"]))
}

# What became of a search, or of one of its parameters.
findings <- c(
  "converged", "bound", "separation", "singular", "unfinished", "impossible"
)

ascend <- function(search, x) {
  model <- model_of(search$ll)
  control <- search$control
  before <- search$iterations
  control$maxit <- max(0, control$maxit - before)
  settings <- ascent_settings(model, search, control, search$basis, TRUE)
  found <- best_attempt(function(caution) {
    search$iterations <- before
    found <- cpp_model_ascend(
      model$pointer, list(par = x, first = 0, end = model$rows, resample = 0L),
      NULL, function(task) sums_at(search, task$par, 2L, task$first, task$end),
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

# Where a likelihood isn't concave, the path decides where a search ends. So one
# that finds no maximum is tried again with bolder steps, and unless that ends
# as high, with more timid ones.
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

# Slopes that hold a quadrature's nodes fixed vanish a little way from its peak,
# and may lead up to a standard error away. So below a gain of a half they are a
# better guide than its values.
ascent_settings <- function(model, bounds, control, basis, is_alone) {
  list(
    lower = bounds$lower, upper = bounds$upper, basis = as.double(basis),
    maxit = min(control$maxit, .Machine$integer.max), epsilon = control$epsilon,
    unconfirmed = if (has_nodes(model)) 0.5 else 0,
    caution = 1, is_alone = is_alone
  )
}

# maximise() from the best row of `starts`, or NULL if none is possible.
maximise_from_best <- function(ll, starts, control, box, is_free) {
  starts <- unname(starts)
  unless_impossible <- function(code) {
    tryCatch(code, rcudaenv_error_row = function(error) NULL)
  }
  values <- apply(starts, 1, function(x) unless_impossible(ll$value(x)) %||% NA)
  if (any(is.finite(values))) {
    unless_impossible(maximise(
      ll, starts[which.max(values), ], control, box$lower, box$upper, is_free
    ))
  }
}
