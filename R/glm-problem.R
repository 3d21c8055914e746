# A generalised linear model on its device, and the likelihoods that fitting it
# needs.

# - `rows` is from glm_rows(), and `spec` from as_family_spec().
# - `columns` has x, y and any offset on the `device`, as are the `weights`.
# - `kept` has the numbers of the given matrix's columns that aren't aliased.
# - `searched` has those of x's columns whose coefficients are searched. They
#   are the kept ones, or after condition_problem() those times a `basis`.
# - `opening` is first_quadratic() for that x.
new_glm_problem <- function(x, rows, spec, device) {
  device <- data_device(list(x = x), device)
  given <- Filter(length, list(x = x, y = rows$y, offset = rows$offset))
  problem <- list(
    rows = rows, spec = spec, device = device,
    kept = seq_len(ncol(x)), searched = seq_len(ncol(x)),
    columns = lapply(given, borrow_array, device),
    weights = if (!is.null(rows$weights)) borrow_array(rows$weights, device)
  )
  if (ncol(x) > 0) problem$opening <- first_quadratic(problem)
  if (is_well_conditioned(problem$opening$hessian * -1)) {
    problem
  } else {
    condition_problem(problem, clean_variable(x))
  }
}

# Leaves out aliased columns, and if the others are nearly so, replaces them by
# orthonormal ones.
condition_problem <- function(problem, x) {
  design <- decompose_design(x, problem$rows$weights)
  problem$kept <- problem$searched <- design$kept
  if (length(design$kept) == 0) {
    # A row function needs a parameter, even one that stays at zero.
    x <- matrix(0, nrow(x))
  } else if (is_well_conditioned(crossprod(design$root))) {
    return(problem)
  } else {
    x <- orthonormal_columns(x, design)
    problem$basis <- design$basis
    problem$searched <- seq_len(ncol(x))
  }
  problem$columns$x <- borrow_array(x, problem$device)
  problem$opening <- first_quadratic(problem)
  problem
}

working_family <- function(problem) {
  as_family(utils::modifyList(list(theta = 1), problem$spec))
}

glm_loglik <- function(problem, fn, start, columns = problem$columns) {
  if (!is.null(problem$spec$theta)) start$theta <- problem$spec$theta
  unchecked_loglik(fn, columns, start, problem$weights, problem$device)
}

zero_coefficients <- function(problem) {
  list(beta = numeric(ncol(problem$columns$x)))
}

# The gradient and Hessian at zero of a quadratic whose peak is a good start.
first_quadratic <- function(problem) {
  spec <- problem$spec
  rows <- problem$rows
  is_centred <- spec$link %in% c("logit", "probit", "cauchit", "cloglog") &&
    spec$variance == "mu(1-mu)" && is.null(rows$offset)
  if (is_centred) {
    start <- zero_coefficients(problem)
    return(glm_loglik(problem, deviance_row(spec), start)$evaluate())
  }
  guess <- switch(spec$variance,
    `mu(1-mu)` = {
      trials <- rows$weights %||% 1
      (trials * rows$y + 0.5) / (trials + 1)
    },
    mu = ,
    negbin = rows$y + 0.5,
    rows$y
  )
  is_allowed <- spec$link == "identity" || min(guess) > 0
  least_squares(problem, if (is_allowed) guess else mean_response(rows))
}

mean_response <- function(rows) {
  if (is.null(rows$weights)) {
    mean(rows$y)
  } else {
    sum(rows$weights * rows$y) / sum(rows$weights)
  }
}

# Regresses `y` on x, with the working weights at `mu`. So the Hessian is minus
# the expected information there.
least_squares <- function(problem, mu, eta = family$linkfun(mu), y = eta) {
  family <- working_family(problem)
  n <- length(problem$rows$y)
  whole <- function(x) if (length(x) == n) x else rep_len(x, n)
  eta <- whole(suppressWarnings(eta))
  weights <- family$mu.eta(eta)^2 / family$variance(mu)
  if (!is.null(problem$rows$weights)) weights <- weights * problem$rows$weights
  if (!is.finite(sum(weights) + sum(y))) {
    # Such as a row of weight zero, whose mean needn't be possible.
    is_unusable <- !is.finite(weights + y)
    weights[is_unusable] <- y[is_unusable] <- 0
  }
  columns <- problem$columns
  columns$y <- borrow_array(y, problem$device)
  gaussian <- deviance_row(list(variance = "constant", link = "identity"))
  unchecked_loglik(
    gaussian, columns, zero_coefficients(problem), weights, problem$device
  )$evaluate()
}
