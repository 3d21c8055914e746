# The delta method: a function of a fit's parameters, with its standard error.

#' Estimate a function of a fit's parameters
#'
#' Evaluates a function of the estimates, and gives its standard error and
#' confidence interval by the delta method. The function may also depend on new
#' data, and is then evaluated for each row. Typical uses are a ratio of two
#' coefficients, or a survival curve with a pointwise confidence band.
#'
#' Each argument of `fn` is matched by name to one of the following. An argument
#' with no match takes its default value.
#'
#' * A parameter, with the name and shape that it had in `start`. For
#'   [cuda_glm()], the parameter is the vector `beta`. For [cuda_multinom()], it
#'   is the matrix `beta`, which is the transpose of `coef()`, so that
#'   `x %*% beta` gives the log odds. For [cuda_mixture()], the parameters are
#'   `proportion`, `mean` and `sd`, each with an element for every component.
#' * A random effect, if the likelihood has `random` ones. Its estimate is its
#'   mode. The function may use both kinds of parameter, and the standard error
#'   allows for the uncertainty of both and for their covariance.
#' * A matrix of the likelihood's `design`, which is built from `newdata`. For
#'   `cuda_glm()` and `cuda_multinom()`, the model matrix is called `x`.
#'   However, if `newdata` has a column `x` and the function has no argument
#'   `beta`, then `x` means that column.
#' * A column of `newdata`. A factor gets the levels that it had in the fit.
#' * A single coefficient, by its name in `coef()`.
#'
#' If possible, the function is compiled, and its derivatives are exact. If it
#' uses anything that [cuda_language] doesn't list, it runs in plain R, and its
#' derivatives are approximated by central differences.
#'
#' If the result depends on a parameter that has no standard error, its own
#' standard error is NA.
#'
#' The interval is symmetric about the estimate. For a probability near 0 or 1,
#' it is better to compute the interval on another scale, such as the logit, and
#' transform it back.
#'
#' @param fit A fit from this package. It needn't have kept its data.
#' @param fn A function that returns a number, or a vector of a fixed length.
#' @param newdata `NULL`, or a data frame or list of columns.
#' @param level The confidence level.
#' @param vcov A covariance matrix to use in place of `vcov(fit)`, such as a
#'   sandwich estimate.
#' @returns A data frame with the columns `estimate`, `std.error`, `conf.low`
#'   and `conf.high`, and a row for each row of `newdata`. If `fn` returns
#'   several numbers, those rows are repeated for each number in turn, and a
#'   column `term` identifies it.
#' @examples
#' ll <- cuda_loglik(
#'   function(rivers, shape, scale) dweibull(rivers, shape, scale, log = TRUE),
#'   list(rivers = rivers), c(shape = 1, scale = 100)
#' )
#' fit <- cuda_mle(ll)
#' cuda_delta(fit, function(shape, scale) scale * gamma(1 + 1 / shape))
#'
#' longer <- function(miles, shape, scale) exp(-(miles / scale)^shape)
#' cuda_delta(fit, longer, data.frame(miles = c(250, 500, 1000)))
#' @export
cuda_delta <- function(fit, fn, newdata = NULL, level = 0.95, vcov = NULL) {
  check_required(fit)
  known <- estimates_of(fit, vcov)
  check_closure(fn)
  check_fraction(level, "level")
  if (!is.null(newdata)) check_data(newdata, "newdata")
  arguments <- delta_arguments(fn, known, newdata)

  first <- first_result(fn, arguments)
  terms <- tryCatch(
    compiled_gradients(fn, arguments, first, device_of(fit)),
    rcudaenv_error_compile = function(error) {
      numerical_gradients(fn, arguments, first)
    }
  )
  names(terms) <- names(first)
  tables <- lapply(terms, function(term) {
    is_used <- !colSums(abs(term$gradients)) %in% 0
    error <- delta_errors(
      term$gradients[, is_used, drop = FALSE],
      known$covariance(arguments$places[is_used])
    )
    error[is.na(term$values)] <- NA
    limits <- unname(wald_limits(term$values, error, level))
    data.frame(
      estimate = term$values, std.error = error,
      conf.low = limits[, 1], conf.high = limits[, 2]
    )
  })
  table <- do.call(rbind, unname(tables))
  if (length(terms) == 1) {
    return(table)
  }
  labels <- ifelse(
    nzchar(rlang::names2(terms)), rlang::names2(terms), seq_along(terms)
  )
  cbind(term = rep(as.character(labels), each = nrow(tables[[1]])), table)
}

# What a function can use of a fit, from new_estimates(). `vcov` is the user's,
# or NULL.
estimates_of <- function(fit, vcov) UseMethod("estimates_of")

#' @export
estimates_of.default <- function(fit, vcov) {
  abort_must_be(fit, "fit", "a fit from this package")
}

#' @export
estimates_of.cuda_mle <- function(fit, vcov) {
  record <- check_format(fit)$likelihood
  known <- new_estimates(
    fit, vcov %||% stored_covariance(fit), fit$par, fit$is_free, record$design,
    record$columns
  )
  known$constraints <- fit$constraints
  if (is.null(fit$effects)) known else with_effects(known, fit$effects)
}

# The parameters `par`, with the `names` and `errors` of their elements, the
# `covariance(places)` of some, and the `design` and `columns` that new data
# must match. An element that isn't free has no variance.
new_estimates <- function(fit, vcov, par, is_free, design, columns = NULL) {
  vcov <- vcov %||% stats::vcov(fit)
  names <- names(fit$coefficients)
  if (!is_implied(vcov)) vcov <- check_vcov(vcov, names[is_free])
  covariance <- function(places) {
    own <- is_free[places]
    block <- matrix(0, length(places), length(places))
    block[own, own] <- covariance_matrix(vcov, cumsum(is_free)[places[own]])
    block
  }
  variances <- replace(numeric(length(is_free)), is_free, variances_of(vcov))
  list(
    par = par, names = names, errors = sqrt(variances), covariance = covariance,
    design = design, columns = columns
  )
}

# The matrix for the parameters that have these `names`.
check_vcov <- function(vcov, names) {
  if (all(names %in% colnames(vcov)) && !anyDuplicated(names)) {
    at <- match(names, colnames(vcov))
    vcov <- vcov[at, at, drop = FALSE]
  }
  if (!is.numeric(vcov) || !identical(dim(vcov), rep(length(names), 2))) {
    abort_argument("{.arg vcov} must be a matrix like {.code vcov(fit)}.")
  }
  vcov
}

# The function's `start` and `data`, and the `places` of the first's elements
# among the fit's parameters.
delta_arguments <- function(fn, known, newdata) {
  wanted <- setdiff(names(formals(fn)), "...")
  whole <- intersect(wanted, names(known$par))
  designed <- if (!is.null(newdata)) intersect(wanted, names(known$design))
  if (length(whole) == 0) designed <- setdiff(designed, names(newdata))
  columns <- setdiff(intersect(wanted, names(newdata)), c(whole, designed))
  single <- setdiff(intersect(wanted, known$names), c(whole, designed, columns))
  absent <- setdiff(required_arguments(fn), c(whole, designed, columns, single))
  if (length(absent) > 0 || length(c(whole, single)) == 0) {
    abort_argument(c(
      if (length(absent) == 0) "{.arg fn} takes none of the fit's parameters.",
      if (length(absent) > 0) {
        "The argument{?s} {.code {absent}} of {.arg fn} {?is/are} in neither the
         fit nor {.arg newdata}."
      },
      i = "The parameters are {.code {union(names(known$par), known$names)}}."
    ))
  }

  data <- c(
    lapply(known$design[designed], function(x) {
      new_rows(x, newdata, expanded_matrix)$matrix
    }),
    sapply(columns, simplify = FALSE, function(name) {
      like_fitted(
        clean_column(newdata[[name]], name), known$columns[[name]], name
      )
    })
  )
  if (length(data) == 0) data <- list(.row = seq_len(NROW(newdata[[1]] %||% 1)))
  par <- unlist(known$par, use.names = FALSE)
  places <- parameter_places(known$par)[whole]
  places[single] <- as.list(match(single, known$names))
  list(
    start = lapply(places, function(at) replace(at, TRUE, par[c(at)])),
    data = data, rows = count_rows(data), places = unlist(places, FALSE, FALSE),
    errors = known$errors,
    constraints = Filter(\(block) block$name %in% whole, known$constraints)
  )
}

# A new column, with the codes or units of the one that was fitted.
like_fitted <- function(x, fitted, name) {
  if (is.factor(fitted)) {
    new_labels(x, levels(fitted), name) # stops if there are any
    factor(as.character(x), levels(fitted), ordered = is.ordered(fitted))
  } else if (is_time(fitted) && is_time(x)) {
    match_time(x, name, list(time = time_of(fitted)))
  } else {
    clean_variable(x)
  }
}

# A parameter with no standard error makes NA only the errors that depend on it.
delta_errors <- function(gradients, covariance) {
  is_unknown <- is.na(diag(covariance))
  covariance[is.na(covariance)] <- 0
  errors <- sqrt(pmax(rowSums((gradients %*% covariance) * gradients), 0))
  is_lost <- rowSums(gradients[, is_unknown, drop = FALSE] != 0) > 0
  replace(errors, is_lost, NA)
}
