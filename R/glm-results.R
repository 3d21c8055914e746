# What a generalised linear model reports, from the maximum of its `problem`.

predictor_row <- function(beta, x = 1, offset = 0) sum(x * beta) + offset

# The fields of a fit that don't depend on how its matrix was made.
summarise_glm <- function(problem, found, names, has_intercept, control,
                          keep_data) {
  spec <- problem$spec
  rows <- problem$rows
  family <- as_family(spec)
  own <- seq_along(problem$kept)
  beta <- found$par[seq_along(zero_coefficients(problem))]
  eta <- if (is.null(problem$small_x)) {
    glm_loglik(replace(problem, "weights", NULL), predictor_row, beta)$rows()
  } else {
    matrix_times(problem$small_x, beta) + (rows$offset %||% 0)
  }
  delayedAssign("mu", family$linkinv(eta))

  is_on_edge <- any(found$problems$bound[own])
  covariance <- glm_covariance(
    problem, found, if (is_on_edge) just_inside(mu, spec) else mu, eta
  )
  if (is_sparse(problem$basis)) {
    basis <- widen_map(problem$basis, as.integer(spec$has_free_theta))
    found$problems <- lapply(found$problems, flags_in_basis, basis)
  }
  coefficients <- stats::setNames(rep(NA_real_, length(names)), names)
  coefficients[problem$kept] <- to_basis(beta[problem$searched], problem$basis)

  used <- if (is.null(rows$weights)) length(eta) else sum(rows$weights > 0)
  fit <- list(
    format_version = fit_format, coefficients = coefficients, spec = spec,
    cov.unscaled = name_covariance(covariance$unscaled, names[problem$kept]),
    whitened = covariance$whitened, rank = length(own),
    deviance = max(0, -2 * found$value), dispersion = 1,
    null.deviance = null_deviance(problem, family, has_intercept, control),
    df.residual = used - length(own), df.null = used - has_intercept,
    n_rows = length(eta), iter = found$iterations, converged = found$converged,
    boundary = is_on_edge, method = "glm.fit", device = problem$device,
    control = stats::glm.control(1e-12, 100), # for methods that call glm.fit()
    problems = name_problems(
      found, c(names[problem$kept], if (spec$has_free_theta) "theta")
    )
  )
  if (spec$has_free_theta) {
    curvature <- utils::tail(symmetric_diagonal(found$information), 1)
    fit$theta <- spec$theta
    fit$SE.theta <- spec$theta / sqrt(abs(curvature))
    fit$twologlik <- 2 * found$value
    if (spec$theta == Inf) {
      fit$SE.theta <- NA_real_
      weights <- rows$weights %||% 1
      densities <- weights * stats::dpois(rows$y, mu, log = TRUE)
      fit$twologlik <- 2 * sum(densities[weights > 0])
    }
    fitted <- null_objective(problem, eta)
    fit$deviance <- -2 * fitted$evaluate(c(0, spec$theta), 0L)[[1]]
  }
  if (has_bare_zeros(problem)) fit$deviance <- deviance_in_r(family, rows, mu)
  if (has_dispersion(spec)) {
    pearson <- (rows$weights %||% 1) * (rows$y - mu)^2 / family$variance(mu)
    if (!is.null(rows$weights)) pearson <- pearson[rows$weights > 0]
    fit$dispersion <- sum(pearson) / fit$df.residual
    if (fit$df.residual == 0) fit$dispersion <- NaN
  }
  fit$aic <- 2 * fit$rank + minus_twice_loglik(fit, family, rows, mu)
  if (keep_data) {
    fit$rows <- c(
      rows[c("y", "weights")], list(offset = rows$offset, eta = eta)
    )
  } else {
    squares <- family$dev.resids(rows$y, mu, rows$weights %||% 1 + 0 * mu)
    residuals <- sign(rows$y - mu) * sqrt(pmax(squares, 0))
    fit$residual_quartiles <- stats::quantile(residuals, na.rm = TRUE)
  }
  fit
}

# The `unscaled` covariance of the kept coefficients, from the expected
# information at `mu`. A dense one also has the `whitened` covariance of the
# searched coefficients, with their basis.
glm_covariance <- function(problem, found, mu, eta) {
  spec <- problem$spec
  own <- seq_along(problem$kept)
  variances <- variances_of(found$vcov)
  is_observed <- spec$link == glm_variances[[spec$variance]]$canonical
  information <- if (is_observed) {
    principal_part(found$information, seq_along(variances) %in% own)
  } else {
    hessian <- least_squares(problem, mu, eta)$hessian
    is_searched <- seq_along(zero_coefficients(problem)) %in% problem$searched
    scaled_by(principal_part(hessian, is_searched), -1)
  }
  if (!is.null(problem$map)) {
    is_plain <- is_observed && !any(found$problems$bound)
    return(list(unscaled = indexed_covariance(
      problem, information, if (is_plain) variances, is.na(variances[own])
    )))
  }
  covariance <- invert_information(information)$covariance
  unscaled <- covariance_to_basis(covariance, problem$basis)
  unscaled[is.na(found$vcov[own, own])] <- NA
  list(
    unscaled = unscaled,
    whitened = list(basis = problem$basis, covariance = covariance)
  )
}

# A mean on the edge of its range has an infinite weight, which would leave no
# digits for the other rows'.
just_inside <- function(mu, spec) {
  range <- glm_variances[[spec$variance]]$range
  gap <- 1e-8 * min(1, mean(mu)) / sqrt(length(mu))
  pmin(pmax(mu, range[1] + gap), range[2] - gap)
}

# The model of an intercept and this offset.
null_objective <- function(problem, offset = problem$columns$offset) {
  columns <- problem$columns["y"]
  if (!is.null(offset)) columns$offset <- borrow_array(offset, problem$device)
  start <- c(beta = 0, theta = problem$spec$theta)
  as_objective(unchecked_loglik(
    deviance_row(problem$spec), columns, start, problem$weights, problem$device
  ))
}

null_deviance <- function(problem, family, has_intercept, control) {
  delayedAssign("objective", null_objective(problem))
  rows <- problem$rows
  is_in_r <- has_bare_zeros(problem) ||
    !is.null(problem$small_x) && is.null(rows$offset) && has_intercept
  at <- function(level, value = NULL) {
    if (!is_in_r) {
      par <- c(level, problem$spec$theta)
      return(-2 * (value %||% objective$evaluate(par, 0L)[[1]]))
    }
    deviance_in_r(family, rows, family$linkinv(level + (rows$offset %||% 0)))
  }
  if (!has_intercept) {
    return(at(0))
  }
  level <- suppressWarnings(family$linkfun(mean_response(problem$rows)))
  if (is.infinite(level) && diff(range(problem$rows$y)) == 0) {
    return(0)
  }
  offset <- rows$offset
  if (is.null(offset)) {
    return(at(level))
  }
  # After subtracting the largest offset, or else the least, every row's mean is
  # possible.
  levels <- level - c(0, mean(offset), range(offset))
  starts <- cbind(levels, problem$spec$theta)
  control$maxit <- check_control(list())$maxit
  space <- new_space(starts[1, ], is_free = seq_len(ncol(starts)) == 1)
  found <- maximise_from_best(objective, space, control, starts)
  if (is.null(found)) NA_real_ else at(found$par[1], found$value)
}

# Under a variance of mu^2 a zero has no finite deviance. The family gives it
# one by convention, which isn't what the estimates minimise.
has_bare_zeros <- function(problem) {
  problem$spec$variance == "mu^2" && min(problem$rows$y) == 0
}

deviance_in_r <- function(family, rows, mu) {
  mu <- rep_len(mu, length(rows$y))
  sum(family$dev.resids(rows$y, mu, rows$weights %||% 1))
}

# As the family's aic() gives it, with a penalty for any parameter beside the
# coefficients. Counts have a short cut, since R's densities are slow.
minus_twice_loglik <- function(fit, family, rows, mu) {
  weights <- rows$weights %||% 1
  name <- fit$spec$name
  if (fit$spec$has_free_theta) {
    2 - fit$twologlik
  } else if (name == "binomial" && rows$is_whole && all(weights %% 1 == 0)) {
    fit$deviance
  } else if (name == "poisson") {
    fit$deviance - 2 * saturated_poisson(rows)
  } else {
    ones <- rep(1, length(rows$y))
    suppressWarnings(
      family$aic(
        rows$y, rows$trials %||% ones, mu, weights * ones, fit$deviance
      )
    )
  }
}

# The log-likelihood of counts whose means are themselves.
saturated_poisson <- function(rows) {
  y <- rows$y
  best <- function(y) suppressWarnings(stats::dpois(y, y, log = TRUE))
  if (rows$is_whole && is.null(rows$weights) && (most <- max(y)) < length(y)) {
    return(sum(tabulate(y, most) * best(seq_len(most))))
  }
  counts <- unique(y)
  sum((rows$weights %||% 1) * best(counts)[match(y, counts)])
}
