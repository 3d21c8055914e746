# Methods for other packages' generics. R registers each when its package loads.
# A cuda_glm needs few, since it is a glm.

# nolint start: object_name_linter.

#' @exportS3Method sandwich::estfun
estfun.cuda_mle <- function(x, ...) {
  observation_scores(check_format(x), parent.frame())
}

#' @exportS3Method sandwich::bread
bread.cuda_mle <- function(x, ...) {
  vcov(x) * sum(score_copies(by_case(check_format(x))))
}

#' @exportS3Method lmtest::lrtest
lrtest.cuda_mle <- function(object, ...) {
  check_same_data(list(object, ...))
  with_classed_errors(NextMethod(), "Can't compare the fits.")
}

#' @exportS3Method lmtest::lrtest
lrtest.cuda_glm <- lrtest.cuda_mle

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
  check_flag(conf.int, "conf.int")
  check_fraction(conf.level, "conf.level")
  table <- summary(x)$coefficients
  limits <- if (conf.int) confint(x, seq_len(nrow(table)), conf.level, ...)
  tidy_table(table, limits, exponentiate)
}

#' @exportS3Method generics::tidy
tidy.cuda_glm <- function(x, conf.int = FALSE, conf.level = 0.95,
                          exponentiate = FALSE, ...) {
  check_flag(conf.int, "conf.int")
  check_fraction(conf.level, "conf.level")
  table <- matrix(NA_real_, length(x$coefficients), 4)
  rownames(table) <- names(x$coefficients)
  table[!is.na(x$coefficients), ] <- glm_coefficient_table(x)
  tidy_table(
    table, if (conf.int) confint(x, NULL, conf.level, ...), exponentiate
  )
}

#' @exportS3Method generics::glance
glance.cuda_mle <- function(x, ...) {
  as_tidy(data.frame(
    logLik = x$loglik, AIC = stats::AIC(x),
    BIC = if (lacks_sample_size(x)) NA_real_ else stats::BIC(x),
    df = sum(x$is_free), nobs = nobs(x), converged = x$converged
  ))
}

#' @exportS3Method generics::glance
glance.cuda_glm <- function(x, ...) {
  as_tidy(data.frame(
    null.deviance = x$null.deviance, df.null = x$df.null,
    logLik = c(logLik(x)), AIC = stats::AIC(x), BIC = stats::BIC(x),
    deviance = x$deviance, df.residual = x$df.residual, nobs = nobs(x)
  ))
}

#' @exportS3Method generics::augment
augment.cuda_glm <- function(x, data = stats::model.frame(x), newdata = NULL,
                             ...) {
  rlang::check_installed("broom")
  check_has_formula(x)
  if (is.null(newdata)) {
    return(generics::augment(as_plain_glm(x), data = data, ...))
  }
  augment_new <- function(type.predict = "link", se_fit = FALSE, ...) {
    predicted <- predict(x, newdata, type.predict, se.fit = TRUE)
    newdata$.fitted <- unname(predicted$fit)
    if (se_fit) newdata$.se.fit <- unname(predicted$se.fit)
    as_tidy(newdata)
  }
  augment_new(...)
}

# insight, parameters and performance tell a z statistic from a t by a model's
# first class, which they must know.

#' @exportS3Method parameters::degrees_of_freedom
degrees_of_freedom.cuda_glm <- function(model, method = "analytical", ...) {
  is_z <- !has_dispersion(model$spec) && !identical(method, "residual")
  if (is_z) Inf else with_classed_errors(NextMethod(), "Can't read the fit.")
}

#' @exportS3Method insight::get_df
get_df.cuda_glm <- function(x, type = "residual", ...) {
  is_z <- !has_dispersion(x$spec) && identical(type, "wald")
  if (is_z) Inf else with_classed_errors(NextMethod(), "Can't read the fit.")
}

#' @exportS3Method parameters::model_parameters
model_parameters.cuda_glm <- function(model, ...) {
  read_as_glm(parameters::model_parameters, model, ...)
}

#' @exportS3Method parameters::ci
ci.cuda_glm <- function(x, ...) read_as_glm(parameters::ci, x, ...)

#' @exportS3Method insight::get_predicted_ci
get_predicted_ci.cuda_glm <- function(x, ...) {
  # glm() will build its frames, and might not understand the call's own.
  x$call[c("formula", "family")] <- list(x$formula, x$family)
  read_as_glm(insight::get_predicted_ci, x, ...)
}

#' @exportS3Method performance::r2
r2.cuda_glm <- function(model, ...) read_as_glm(performance::r2, model, ...)

# nolint end

read_as_glm <- function(.reader, .fit, ...) {
  with_classed_errors(.reader(as_plain_glm(.fit), ...), "Can't read the fit.")
}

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

tidy_table <- function(table, limits, exponentiate) {
  check_flag(exponentiate, "exponentiate")
  scale <- if (exponentiate) exp else identity
  tidy <- data.frame(
    term = rownames(table), estimate = scale(table[, 1]),
    std.error = table[, 2],
    statistic = table[, 3], p.value = table[, 4], row.names = NULL
  )
  if (!is.null(limits)) {
    tidy[c("conf.low", "conf.high")] <- scale(unname(limits))
  }
  as_tidy(tidy)
}

as_tidy <- function(table) {
  if (rlang::is_installed("tibble")) tibble::as_tibble(table) else table
}
