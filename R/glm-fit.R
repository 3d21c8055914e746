# Fitting a generalised linear model, once its arguments are checked.

fit_glm <- function(x, rows, spec, start, has_intercept, control, keep_data,
                    device) {
  names <- colnames(x) %||% sprintf("x%d", seq_len(ncol(x)))
  problem <- new_glm_problem(x, rows, spec, device)
  found <- search_glm(problem, as_glm_start(start, x, problem), control)
  if (spec$has_free_theta) {
    found <- settle_poisson_limit(found)
    problem$spec$theta <- exp(utils::tail(found$par, 1))
  }
  summarise_glm(problem, found, names, has_intercept, control, keep_data)
}

# Counts without overdispersion send theta to infinity. That is the Poisson
# model, on the bound of 1 / theta, and a proper maximum.
settle_poisson_limit <- function(found) {
  last <- length(found$problems$bound)
  is_loose <- found$problems$separation[last] || found$problems$singular[last]
  if (is_loose && utils::tail(found$par, 1) > 0) {
    found$par[length(found$par)] <- Inf
    found$problems <- lapply(found$problems, replace, last, FALSE)
    found$problems$bound[last] <- TRUE
    found$converged <- !has_failed(found$problems)
  }
  found
}

# The searched coefficients, or NULL. As in glm(), `etastart` comes before
# `start`, and that before `mustart`.
as_glm_start <- function(start, x, problem) {
  eta <- problem$rows$etastart
  mu <- if (is.null(start)) problem$rows$mustart
  if (!is.null(eta) || !is.null(mu)) {
    return(step_from_means(problem, eta, mu))
  }
  if (is.null(start)) {
    return(NULL)
  }
  if (!is_numbers(start) || length(start) != ncol(x)) {
    abort_argument(
      "{.arg start} must have a number for each of the {ncol(x)} coefficients."
    )
  }
  start <- replace(as.double(start), is.na(start), 0)[problem$kept]
  if (!is.null(problem$root)) {
    sparse_times(problem$root, start)
  } else if (length(problem$basis) > 0) {
    backsolve(problem$basis, start)
  } else {
    start
  }
}

# One step of iteratively reweighted least squares, from each row's `eta` or
# else its `mu`.
step_from_means <- function(problem, eta, mu) {
  family <- working_family(problem)
  eta <- eta %||% suppressWarnings(family$linkfun(mu))
  mu <- suppressWarnings(family$linkinv(eta))
  is_valid <- all(is.finite(eta + mu)) && family$valideta(eta) &&
    family$validmu(mu)
  if (!is_valid) {
    abort_argument(
      "{.arg {if (is.null(problem$rows$etastart)) 'mustart' else 'etastart'}}
       gives means that this family can't have."
    )
  }
  working <- eta + (problem$rows$y - mu) / family$mu.eta(eta)
  peak_of(least_squares(problem, mu, eta, working), problem$searched)
}

# Where a `quadratic`, given by its derivatives at zero, is greatest in the
# `searched` coefficients. A sparse Hessian's `factor` may be known already.
peak_of <- function(quadratic, searched, factor = NULL) {
  if (is_sparse(quadratic$hessian)) {
    factor <- factor %||%
      cpp_sparse_factor(scaled_by(quadratic$hessian, -1), least_pivot)
    return(c(cpp_factor_solve(factor, matrix(quadratic$gradient))))
  }
  information <- -quadratic$hessian[searched, searched, drop = FALSE]
  c(invert_information(information)$covariance %*% quadratic$gradient[searched])
}

search_glm <- function(problem, start, control) {
  spec <- problem$spec
  zeros <- zero_coefficients(problem)
  others <- searched_others(spec)
  row <- if (is.null(problem$map)) searched_row_function else searched_row
  objective <- problem$objective %||% glm_objective(problem, row(spec), others)
  is_free <- c(
    seq_along(zeros) %in% problem$searched,
    if (length(others) > 0) spec$has_free_theta
  )
  basis <- NULL
  if (length(problem$basis) > 0 && !objective$is_sparse) {
    basis <- diag(sum(is_free))
    basis[seq_along(problem$kept), seq_along(problem$kept)] <- problem$basis
  }

  search_from <- function(beta) {
    par <- c(replace(zeros, problem$searched, beta), unname(others))
    # Tolerances are for a log-likelihood, which is a deviance over a
    # dispersion.
    unit <- if (has_dispersion(spec)) {
      2 * abs(objective$evaluate(par, 0L)[[1]]) / objective$rows
    }
    if (!isTRUE(unit > 1e-200 & unit < Inf)) unit <- 1
    space <- new_space(par, is_free = is_free)
    unless_undefined(
      maximise(objective, space, control, unit = unit, basis = basis)
    )
  }
  from_peak <- function(x, ...) search_from(peak_of(x, problem$searched, ...))
  found <- if (!is.null(start)) search_from(start)
  # A step from possible means may overshoot, through no fault of the user's.
  has_means <- !is.null(problem$rows$etastart %||% problem$rows$mustart)
  if (is.null(start) || has_means) {
    found <- found %||% from_peak(problem$opening, problem$factor) %||%
      from_peak(least_squares(problem, mean_response(problem$rows)))
  }
  found %||% abort_argument(c(
    "The starting coefficients give means that this family can't have.",
    i = "Give {if (is.null(start)) 'some' else 'others'} in {.arg start}."
  ))
}
