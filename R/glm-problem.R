# A generalised linear model on its device, and the likelihoods that fitting it
# needs.

# - `rows` is from glm_rows(), and `spec` from as_family_spec().
# - `columns` has x, y and any offset on the `device`, as are the `weights`.
# - `kept` has the numbers of the given matrix's columns that aren't aliased.
# - `searched` has those of x's columns whose coefficients are searched. They
#   are the kept ones, or after condition_problem() those times a `basis`.
# - `small_x` is x in R, if it is so small that single passes are made there.
# - `opening` is first_quadratic() for that x.
#
# With an indexed matrix, index_problem() makes it.
new_glm_problem <- function(x, rows, spec, device) {
  problem <- bare_glm_problem(rows, spec, data_device(list(x = x), device))
  if (is_indexed(x)) {
    indexed <- index_problem(problem, x) %||% rebased_problem(problem, x)
    if (!is.null(indexed)) {
      return(indexed)
    }
    if (ncol(x) >= max_coefficients) abort_nearly_aliased()
    x <- as.matrix(x)
  }
  check_width(ncol(x))
  problem <- with_dense(problem, x)
  problem$kept <- problem$searched
  if (ncol(x) > 0) problem$opening <- first_quadratic(problem)
  if (is_well_conditioned(problem$opening$hessian * -1)) {
    problem
  } else {
    condition_problem(problem, clean_variable(x))
  }
}

bare_glm_problem <- function(rows, spec, device) {
  given <- Filter(length, list(y = rows$y, offset = rows$offset))
  list(
    rows = rows, spec = spec, device = device,
    columns = lapply(given, borrow_array, device),
    weights = if (!is.null(rows$weights)) borrow_array(rows$weights, device)
  )
}

# The `problem` with the matrix `x` on its device, all of it searched.
with_dense <- function(problem, x) {
  problem$columns$x <- if (ncol(x) > 0) borrow_array(x, problem$device)
  is_small <- !is_cuda_array(x) && nrow(x) * (ncol(x) + 8)^2 < most_work_in_r
  problem$small_x <- if (is_small) x
  problem$searched <- seq_len(ncol(x))
  problem
}

# Below so many multiply-adds, R takes less time over one pass through the rows
# than it takes to prepare a kernel.
most_work_in_r <- 6e6

abort_nearly_aliased <- function() {
  abort_argument(c(
    "Some columns of the model matrix are too nearly collinear for a model of
     {format_count(max_coefficients)} coefficients or more.",
    i = "Centre any covariate that varies little within the levels of a factor,
         or leave it out."
  ))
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
  }
  problem <- with_dense(problem, x)
  if (length(design$kept) == 0) problem$searched <- integer()
  problem$opening <- first_quadratic(problem)
  problem
}

working_family <- function(problem) {
  as_family(utils::modifyList(list(theta = 1), problem$spec))
}

# The likelihood of `fn`. Its first parameters follow from the coefficients of
# the problem's matrix, `beta`, and the `others` come after them.
glm_loglik <- function(problem, fn, beta = zero_coefficients(problem),
                       others = NULL) {
  start <- list(beta = beta)
  if (!is.null(problem$map)) {
    fn <- with_lookups(fn, problem$lookups)
    start <- indexed_start(problem, sparse_times(problem$map, beta))
  }
  unchecked_loglik(
    fn, problem$columns, c(start, others), problem$weights, problem$device,
    problem$omitted
  )
}

# That as an objective, whose parameters are the coefficients and the `others`.
glm_objective <- function(problem, fn, others = NULL) {
  objective <- as_objective(glm_loglik(problem, fn, others = others))
  if (is.null(problem$map)) {
    return(objective)
  }
  mapped_objective(objective, widen_map(problem$map, length(others)))
}

zero_coefficients <- function(problem) {
  numeric(problem$map$n %||% ncol(problem$columns$x))
}

derivatives_at_zero <- function(problem, objective) {
  zeros <- zero_coefficients(problem)
  results <- objective$evaluate(zeros, 2L)
  if (!is_sparse(results[[3]])) dim(results[[3]]) <- rep(length(zeros), 2)
  list(gradient = results[[2]], hessian = results[[3]])
}

# The gradient and Hessian at zero of a quadratic whose peak is a good start.
first_quadratic <- function(problem) {
  spec <- problem$spec
  rows <- problem$rows
  row <- if (is.null(problem$small_x)) opening_row(spec, rows)
  if (!is.null(row)) {
    return(derivatives_at_zero(problem, glm_objective(problem, row)))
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

# For the commonest models, a row function that needs no weights from R.
opening_row <- function(spec, rows) {
  is_centred <- spec$link %in% c("logit", "probit", "cauchit", "cloglog") &&
    spec$variance == "mu(1-mu)" && is.null(rows$offset)
  if (is_centred || spec$link == "identity" && spec$variance == "constant") {
    deviance_row(spec)
  } else if (spec$link == "log" && spec$variance %in% c("mu", "negbin")) {
    log_counts_row(spec)
  }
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
  x <- problem$small_x
  if (!is.null(x)) {
    weighted <- unname(x) * sqrt(weights)
    residuals <- (y - (problem$rows$offset %||% 0)) * sqrt(weights)
    return(list(
      gradient = c(residuals %*% weighted),
      hessian = -base::crossprod(weighted)
    ))
  }
  problem$columns$y <- borrow_array(y, problem$device)
  problem$weights <- weights
  gaussian <- deviance_row(list(variance = "constant", link = "identity"))
  derivatives_at_zero(problem, glm_objective(problem, gaussian))
}
