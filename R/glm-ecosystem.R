# A cuda_glm's methods for other packages' generics. It needs few, since it is a
# glm.

# nolint start: object_name_linter.

#' @exportS3Method lmtest::lrtest
lrtest.cuda_glm <- lrtest.cuda_mle

#' @exportS3Method generics::tidy
tidy.cuda_glm <- function(x, conf.int = FALSE, conf.level = 0.95,
                          exponentiate = FALSE, ...) {
  table <- matrix(NA_real_, length(x$coefficients), 4)
  rownames(table) <- names(x$coefficients)
  table[!is.na(x$coefficients), ] <- glm_coefficient_table(x)
  tidy_fit(x, table, conf.int, conf.level, exponentiate, ...)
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
