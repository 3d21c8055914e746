# A cuda_glm's methods for the package's own tools: the bootstrap, profiles, the
# delta method and the comparison of data.

# nolint start: object_name_linter.

#' @export
refit_problem.cuda_glm <- function(fit, by_case) {
  rows <- .subset2(check_format(fit), "rows") %||% abort_no_rows()
  spec <- fit$spec
  kept <- which(!is.na(fit$coefficients))
  if (length(kept) == 0) abort_argument("The fit has no coefficients.")
  x <- stats::model.matrix(fit)[, kept, drop = FALSE]
  basis <- if (length(fit$whitened$basis) > 0) fit$whitened$basis
  start <- list(beta = unname(fit$coefficients[kept]))
  if (!is.null(basis)) {
    x <- x %*% basis
    start$beta <- backsolve(basis, start$beta)
  }
  if (spec$has_free_theta) {
    # Far beyond the counts, theta hardly changes the likelihood.
    start$log_theta <- log(min(spec$theta, 100 * (1 + mean_response(rows))))
  } else {
    start$theta <- spec$theta
  }

  # Tolerances are for a log-likelihood, which is a deviance over a dispersion.
  weights <- rows$weights
  if (isTRUE(fit$dispersion > 0 & fit$dispersion != 1)) {
    weights <- rep_len(weights %||% 1, nrow(x)) / fit$dispersion
  }
  ll <- unchecked_loglik(
    searched_row(spec),
    Filter(length, list(x = x, y = rows$y, offset = rows$offset)),
    start, weights, device_of(fit), fit$na.action
  )

  own <- seq_along(kept)
  is_free <- c(own > 0, if (length(start) > 1) spec$has_free_theta)
  vcov <- diag(0, sum(is_free))
  vcov[own, own] <- fit$whitened$covariance
  with_aliased <- function(x, blank) {
    all <- matrix(blank, length(fit$coefficients), ncol(x))
    `[<-`(all, kept, , x)
  }
  new_refit_problem(
    as_objective(ll), new_space(unlist(start), is_free = is_free), vcov,
    column = function(name) called_column(fit, name), has_frequencies = FALSE,
    report = function(par) {
      with_aliased(to_basis(par[own, , drop = FALSE], basis), 0)
    },
    is_estimated = function(x) with_aliased(x[own, , drop = FALSE], FALSE),
    is_free = !is.na(fit$coefficients), basis = basis
  )
}

#' @export
estimates_of.cuda_glm <- function(fit, vcov) {
  is_free <- !is.na(fit$coefficients)
  par <- list(beta = replace(fit$coefficients, !is_free, 0))
  new_estimates(fit, vcov, par, is_free, Filter(length, list(x = fit$recipe)))
}

#' @export
fit_digest.cuda_glm <- function(fit, most) {
  if (is.null(.subset2(fit, "rows"))) stored_digest(fit) else NextMethod()
}

# nolint end

# The maximum to profile, at the fit's own dispersion and theta.
glm_maximum <- function(fit) {
  beta <- unname(fit$coefficients)
  par <- list(beta = replace(beta, is.na(beta), 0))
  par$theta <- if (!is.null(fit$spec$theta)) min(fit$spec$theta, 1e300)
  data <- list(x = stats::model.matrix(fit), y = unname(fit$y))
  data$offset <- fit$offset
  weights <- unname(fit$prior.weights) / fit$dispersion
  ll <- unchecked_loglik(
    deviance_row(fit$spec), data, par, weights, device_of(fit)
  )
  is_free <- c(!is.na(beta), logical(length(par$theta)))
  new_maximum(
    as_objective(ll), new_space(unlist(par), is_free = is_free),
    -fit$deviance / (2 * fit$dispersion), vcov(fit, complete = FALSE),
    names(fit$coefficients), fit$problems$separation
  )
}
