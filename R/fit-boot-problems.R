# What it takes to fit a model again: its `model`, the `box` that starts at the
# maximum, and the `vcov` of the free parameters, to a constant factor.
# `report()` is the linear map from columns of parameters to the fit's
# `coefficients`, of which some are `is_free`. It may involve a `basis`, and
# `is_estimated()` maps maximise_together()'s flags likewise. `column(name)` is
# one of the data's, and `has_frequencies` says whether weights count
# observations.

refit_problem <- function(fit) {
  if (!inherits(fit, c("cuda_mle", "cuda_glm"))) {
    abort_argument(
      "{.arg fit} must be a fit such as {.fn cuda_mle}'s, not {describe(fit)}."
    )
  }
  check_dense(length(check_format(fit)$coefficients))
  if (isFALSE(fit$converged)) {
    cli::cli_warn(
      "{.arg fit} did not converge, so its bootstrap may mean little.",
      class = "rcudaenv_warning_fit"
    )
  }
  if (inherits(fit, "cuda_glm")) {
    glm_refit_problem(fit)
  } else {
    mle_refit_problem(fit)
  }
}

mle_refit_problem <- function(fit) {
  model <- without_rows(model_of(loglik_of(fit)), fit[["na.action"]])
  start <- unlist(fit$par, use.names = FALSE)
  list(
    model = model, vcov = fit$vcov, report = identity,
    is_estimated = identity,
    box = c(list(start = start), fit[c("lower", "upper", "is_free")]),
    coefficients = fit$coefficients, is_free = fit$is_free,
    has_frequencies = TRUE,
    column = function(name) {
      if (is.null(fit$terms)) {
        kept_column(fit, model, name)
      } else {
        called_column(fit, name)
      }
    }
  )
}

# With an element for each row as it was given, or for each of the model's.
kept_column <- function(fit, model, name) {
  groups <- model$groups
  x <- fit$likelihood$data[[name]]
  if (identical(name, model[["group"]])) {
    groups$of_row
  } else if (is.null(x) || name %in% names(model$design)) {
    x <- other_column(model, name) %||% shards_column(model, name)
    x %||% abort_no_column(name)
  } else if (is.null(groups)) {
    x
  } else {
    numbers <- original_row(model, seq_len(model$rows))
    of_row <- rep(numbers, groups$sizes)
    one_for_each_group(x, of_row, groups$labels, name)[groups$of_row]
  }
}

# As R's own tools do, it evaluates the call's `data` and `subset` again.
called_column <- function(fit, name) {
  if (name %in% names(fit[["model"]])) {
    return(fit[["model"]][[name]])
  }
  env <- environment(fit$terms)
  data <- unless_failing(eval(fit$call$data, env))
  if (!is.list(data) || !name %in% names(data)) abort_no_column(name)
  extras <- c(extras_of(fit$call), list(row = seq_len(NROW(data[[name]]))))
  again <- unless_failing(model_frame(
    model_terms(stats::formula(fit$terms), data), data, extras,
    na.action = NULL
  ))
  again <- take_rows(again, if (length(fit$na.action) > 0) -c(fit$na.action))
  values <- function(frame) lapply(frame[names(fit[["model"]])], as.vector)
  if (is.null(again) || !identical(values(again), values(fit[["model"]]))) {
    abort_changed_data(name)
  }
  take_rows(data[[name]], again[["(row)"]])
}

cluster_hint <-
  "{.arg cluster} can also be a vector with an element for each row."

abort_no_column <- function(name) {
  abort_argument(c(
    "The fit can't reach a column {.code {name}} that could name clusters.",
    i = "A saved fit has only the columns that its model uses.",
    i = cluster_hint
  ))
}

abort_changed_data <- function(name) {
  abort_argument(c(
    "The fit's {.arg data} have changed, so {.code {name}} may not match its
     rows.",
    i = cluster_hint
  ))
}

glm_refit_problem <- function(fit) {
  rows <- .subset2(fit, "rows") %||% abort_no_rows()
  spec <- fit$spec
  kept <- which(!is.na(fit$coefficients))
  if (length(kept) == 0) abort_argument("The fit has no coefficients.")
  x <- stats::model.matrix(fit)[, kept, drop = FALSE]
  basis <- fit$whitened$basis
  start <- list(beta = unname(fit$coefficients[kept]))
  if (length(basis) > 0) {
    x <- x %*% basis
    start$beta <- backsolve(basis, start$beta)
  }
  if (spec$has_free_theta) {
    start$log_theta <- refit_log_theta(spec, rows)
  } else {
    start$theta <- spec$theta
  }

  # Tolerances are for a log-likelihood, which is a deviance over a dispersion.
  weights <- rows$weights
  if (isTRUE(fit$dispersion > 0 & fit$dispersion != 1)) {
    weights <- rep_len(weights %||% 1, nrow(x)) / fit$dispersion
  }
  model <- model_of(unchecked_loglik(
    if (spec$has_free_theta) negbin_row(spec) else deviance_row(spec),
    Filter(length, list(x = x, y = rows$y, offset = rows$offset)),
    start, weights, device_of(fit)
  ))
  model <- without_rows(model, fit$na.action)

  own <- seq_along(kept)
  is_free <- c(own > 0, if (length(start) > 1) spec$has_free_theta)
  vcov <- diag(0, sum(is_free))
  vcov[own, own] <- fit$whitened$covariance
  report <- function(par) {
    all <- matrix(0, length(fit$coefficients), ncol(par))
    all[kept, ] <- to_basis(par[own, , drop = FALSE], basis)
    all
  }
  is_estimated <- function(flags) {
    all <- matrix(FALSE, length(fit$coefficients), ncol(flags))
    all[kept, ] <- flags[own, ]
    all
  }
  box <- list(
    start = start_vector(model), lower = -Inf, upper = Inf, is_free = is_free
  )
  list(
    model = model, box = box, vcov = vcov, report = report,
    basis = if (length(basis) > 0) basis, is_estimated = is_estimated,
    coefficients = fit$coefficients, is_free = !is.na(fit$coefficients),
    has_frequencies = FALSE, column = function(name) called_column(fit, name)
  )
}
