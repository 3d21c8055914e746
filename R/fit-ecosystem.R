# A cuda_mle's methods for other packages' generics. R registers each when its
# package loads.

# nolint start: object_name_linter.

#' @exportS3Method sandwich::estfun
estfun.cuda_mle <- function(x, ...) {
  observation_scores(x, parent.frame())
}

#' @exportS3Method sandwich::bread
bread.cuda_mle <- function(x, ...) {
  vcov(x) * sum(score_copies(x, likelihood_of(x, by_case = TRUE)))
}

#' @exportS3Method lmtest::lrtest
lrtest.cuda_mle <- function(object, ...) {
  check_not_penalised(list(object, ...), "likelihood-ratio test")
  check_same_data(list(object, ...))
  with_classed_errors(NextMethod(), "Can't compare the fits.")
}

#' @exportS3Method lmtest::coeftest
coeftest.cuda_mle <- function(x, vcov. = NULL, df = Inf, ...) {
  vcov. <- covariance_from(vcov., x, ...)
  with_classed_errors(
    lmtest::coeftest.default(with_free_coefficients(x), vcov. %||% vcov(x), df),
    "Can't test the coefficients."
  )
}

#' @exportS3Method car::linearHypothesis
linearHypothesis.cuda_mle <- function(model, ..., vcov. = NULL) {
  vcov. <- covariance_from(vcov., model)
  free <- with_free_coefficients(model)
  with_classed_errors(
    car::linearHypothesis.default(free, ..., vcov. = vcov.),
    "Can't test the hypothesis."
  )
}

#' @exportS3Method generics::tidy
tidy.cuda_mle <- function(x, conf.int = FALSE, conf.level = 0.95,
                          exponentiate = FALSE, ...) {
  tidy_fit(x, summary(x)$coefficients, conf.int, conf.level, exponentiate, ...)
}

#' @exportS3Method generics::glance
glance.cuda_mle <- function(x, ...) {
  as_tidy(data.frame(
    logLik = x$loglik, AIC = stats::AIC(logLik(x)),
    BIC = if (lacks_sample_size(x)) NA_real_ else stats::BIC(logLik(x)),
    df = attr(logLik(x), "df"), nobs = nobs(x), converged = x$converged
  ))
}

# nolint end

# `.given` is a matrix, NULL, or a function of the fit such as sandwich().
covariance_from <- function(.given, ...) {
  if (!is.function(.given)) {
    return(.given)
  }
  with_classed_errors(.given(...), "The function {.arg vcov.} failed.")
}

# For code that expects coef() to be a vector, and to match vcov().
with_free_coefficients <- function(fit) {
  fit$coefficients <- check_format(fit)$coefficients[fit$is_free]
  structure(fit, class = "cuda_mle")
}

# `.table` has a row for each of the fit's coefficients. The dots are for
# confint().
tidy_fit <- function(.fit, .table, conf.int, conf.level, exponentiate, ...) {
  check_flag(conf.int, "conf.int")
  check_fraction(conf.level, "conf.level")
  check_flag(exponentiate, "exponentiate")
  scale <- if (exponentiate) exp else identity
  tidy <- data.frame(
    term = rownames(.table), estimate = scale(.table[, 1]),
    std.error = .table[, 2], statistic = .table[, 3], p.value = .table[, 4],
    row.names = NULL
  )
  if (conf.int) {
    limits <- confint(.fit, seq_len(nrow(.table)), conf.level, ...)
    tidy[c("conf.low", "conf.high")] <- scale(unname(limits))
  }
  as_tidy(tidy)
}

as_tidy <- function(table) {
  if (rlang::is_installed("tibble")) tibble::as_tibble(table) else table
}
