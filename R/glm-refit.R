# A cuda_glm's methods for the package's own tools: the bootstrap, profiles, the
# delta method and the comparison of data.

# nolint start: object_name_linter.

#' @export
refit_problem.cuda_glm <- function(fit, by_case) {
  rows <- .subset2(check_format(fit), "rows") %||% abort_no_rows()
  spec <- fit$spec
  kept <- which(!is.na(fit$coefficients))
  if (length(kept) == 0) abort_argument("The fit has no coefficients.")
  design <- searched_design(fit, rows$weights)
  basis <- design$basis
  beta <- unname(fit$coefficients[kept])
  if (!is.null(basis)) beta <- backsolve(basis, beta)
  others <- c(theta = spec$theta)
  if (spec$has_free_theta) {
    # Far beyond the counts, theta hardly changes the likelihood.
    theta <- min(spec$theta, 100 * (1 + mean_response(rows)))
    others <- c(log_theta = log(theta))
  }
  problem <- fitted_problem(fit, design$x)
  objective <- glm_objective(problem, searched_row(spec), others)

  own <- seq_along(kept)
  is_free <- c(own > 0, if (length(others) > 0) spec$has_free_theta)
  vcov <- diag(0, sum(is_free))
  vcov[own, own] <- design$covariance
  slopes <- unname(fit$residuals * fit$weights) # of each row's log-likelihood
  slopes[rows$weights == 0] <- 0
  with_aliased <- function(x, blank) {
    all <- matrix(blank, length(fit$coefficients), ncol(x))
    `[<-`(all, kept, , x)
  }
  new_refit_problem(
    objective, new_space(c(beta, others), is_free = is_free), vcov,
    column = function(name) called_column(fit, name), has_frequencies = FALSE,
    report = function(par) {
      with_aliased(to_basis(par[own, , drop = FALSE], basis), 0)
    },
    is_estimated = function(x) with_aliased(x[own, , drop = FALSE], FALSE),
    is_free = !is.na(fit$coefficients), basis = basis,
    row_scores = function(effect) slopes * matrix_times(design$x, effect[own])
  )
}

#' @export
estimates_of.cuda_glm <- function(fit, vcov) {
  is_free <- !is.na(fit$coefficients)
  par <- list(beta = replace(fit$coefficients, !is_free, 0))
  vcov <- vcov %||% glm_covariance_of(fit)
  new_estimates(fit, vcov, par, is_free, Filter(length, list(x = fit$recipe)))
}

#' @export
fit_digest.cuda_glm <- function(fit, most) {
  if (is.null(.subset2(fit, "rows"))) stored_digest(fit) else NextMethod()
}

# nolint end

# The matrix `x` that the fit searched, which is its kept columns times any
# `basis`, and the unscaled `covariance` of their coefficients.
searched_design <- function(fit, weights) {
  x <- fitted_matrix(fit)[, !is.na(fit$coefficients), drop = FALSE]
  if (!is_indexed(x)) {
    basis <- if (length(fit$whitened$basis) > 0) fit$whitened$basis
    if (!is.null(basis)) x <- x %*% basis
    return(list(x = x, basis = basis, covariance = fit$whitened$covariance))
  }
  vcov <- unscaled_covariance(fit)
  if (is_selection(vcov$basis)) {
    return(list(x = x, covariance = covariance_matrix(vcov)))
  }
  design <- condition_indexed(x, weights)
  vcov$basis <- sparse_times(design$root, vcov$basis)
  list(
    x = design$x, basis = as_dense(design$basis),
    covariance = covariance_matrix(vcov)
  )
}

# The fit's rows with the matrix `x`. Tolerances are for a log-likelihood, which
# is a deviance over a dispersion, so the weights are divided by that.
fitted_problem <- function(fit, x) {
  rows <- .subset2(fit, "rows") %||% abort_no_rows()
  if (isTRUE(fit$dispersion > 0 & fit$dispersion != 1)) {
    rows$weights <- rep_len(rows$weights %||% 1, nrow(x)) / fit$dispersion
  }
  problem <- bare_glm_problem(rows, fit$spec, device_of(fit))
  problem$omitted <- fit$na.action
  if (is_indexed(x)) with_indexed(problem, x) else with_dense(problem, x)
}

# The maximum to profile, at the fit's own dispersion and theta. Its parameters
# are the coefficients that aren't aliased.
glm_maximum <- function(fit) {
  is_known <- !is.na(fit$coefficients)
  problem <- fitted_problem(fit, fitted_matrix(fit)[, is_known, drop = FALSE])
  others <- c(theta = if (!is.null(fit$spec$theta)) min(fit$spec$theta, 1e300))
  beta <- fit$coefficients[is_known]
  par <- c(beta, others)
  new_maximum(
    glm_objective(problem, deviance_row(fit$spec), others),
    new_space(par, is_free = seq_along(par) <= fit$rank),
    -fit$deviance / (2 * fit$dispersion), glm_covariance_of(fit), names(beta),
    fit$problems$separation
  )
}
