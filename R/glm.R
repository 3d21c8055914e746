# Generalised linear models, from a formula or a design matrix.

#' Fit a generalised linear model
#'
#' `cuda_glm()` is [glm()] on a device, and `cuda_glm_fit()` is the same for a
#' design matrix. Coefficients, standard errors, deviance and AIC are those of
#' `glm()` or `MASS::glm.nb()` run to tight convergence. So standard errors come
#' from the expected information, where [cuda_mle()]'s come from the observed.
#' The warnings are `cuda_mle()`'s.
#'
#' @section Methods:
#' A fit has the class `glm`, and works with `summary()`, `predict()`,
#' `fitted()`, `residuals()`, `simulate()`, `plot()`, `anova()`, `step()` and
#' `update()`, and with sandwich, lmtest, car, broom, emmeans, parameters and
#' performance. These things differ:
#'
#' * `confint()` gives Wald intervals, unless `method = "profile"`.
#' * Parts such as `fit$fitted.values` and `fit$qr` are computed by `$` and
#'   `[[`, so `names()` and `with()` don't see them. There are no `effects`.
#' * What needs leverages (`plot()`, `vcovHC()`, `augment()`) or fits more
#'   models (`anova()` of one fit, `drop1()`, `car::Anova()`) runs in
#'   plain R, at `glm()`'s speed.
#' * `anova()` and `lmtest::lrtest()` refuse fits of different responses or
#'   weights.
#' * A negative binomial fit has `theta`, `SE.theta` and the class `negbin`.
#' * From `cuda_glm_fit()` it has no terms, for what needs those.
#'
#' In `predict()`, a `difftime` is first converted to the units that it had in
#' the fit.
#'
#' @section Saving:
#' A fit can be saved, and opens anywhere. The file has its model frame, and the
#' helpers and constants that the formula uses. The other columns of `data` and
#' the row names stay behind, so there rows go by their numbers, and a `cluster`
#' is best given as a vector. With `keep_data = FALSE`, `summary()`, `vcov()`,
#' `confint()`, `AIC()`, `lmtest::lrtest()` and `predict()` for new rows work,
#' and little else.
#'
#' @section Size:
#' A model has under 5,000 coefficients. A kernel is compiled for each family,
#' link and number of them, and is then kept.
#'
#' The CPU reads a matrix of doubles in place. If columns are aliased, R
#' decomposes the matrix, which takes about as long as one of `glm()`'s
#' iterations. If they are only nearly so, it also makes a copy.
#'
#' @param formula,data,weights,subset,na.action,offset,contrasts As in [glm()].
#'   A binomial response may be 0 or 1, logical, a factor, a proportion or
#'   `cbind(yes, no)`. Columns may be dates, `difftime`s, `integer64` or
#'   labelled numbers, and code sees them with their classes. SPSS's codes for
#'   missing values are NA, except to `as_factor()`. A random effect such as `(1
#'   | g)` is an error.
#' @param start,etastart,mustart Where the search starts: the coefficients, or
#'   for each row the linear predictor or the mean.
#' @param family One of R's [family] objects, functions or names, with one of
#'   R's links. Or `"negbin"`, the negative binomial with its `theta` estimated.
#'   `MASS::negative.binomial(theta)` holds that fixed.
#' @param ... Settings for `control`.
#' @param link For `"negbin"`: `"log"`, the default, `"sqrt"` or `"identity"`.
#' @inheritParams cuda_mle
#' @inheritParams cuda_loglik
#' @returns An object of the classes `cuda_glm`, `glm` and `lm`. Like
#'   [cuda_mle()]'s, it has `converged`, `problems` and `device`.
#' @examples
#' fit <- cuda_glm(breaks ~ wool + tension, "negbin", warpbreaks)
#' summary(fit)
#' new <- data.frame(wool = "A", tension = c("L", "H"))
#' predict(fit, new, type = "response", se.fit = TRUE)
#' @export
cuda_glm <- function(formula, family = "gaussian", data = NULL, weights = NULL,
                     subset = NULL, na.action = getOption("na.action"),
                     offset = NULL, ..., start = NULL, etastart = NULL,
                     mustart = NULL, link = NULL, contrasts = NULL,
                     control = list(...), keep_data = TRUE, device = NULL) {
  check_required(formula)
  call <- match.call()
  spec <- as_family_spec(family, link)
  check_flag(keep_data, "keep_data")
  if (!missing(control)) check_no_dots(...)
  control <- check_control(control)
  inputs <- read_formula(
    formula, data, call, na.action, contrasts, parent.frame()
  )
  inputs <- with_matrix(inputs, data)
  frame <- inputs$frame

  weights <- frame_numbers(inputs, "weights", least = 0)
  rows <- glm_rows(frame[[1]], names(frame)[1], weights, spec, row.names(frame))
  rows$offset <- frame_numbers(inputs, "offset")
  rows$etastart <- frame_numbers(inputs, "etastart")
  rows$mustart <- frame_numbers(inputs, "mustart")
  terms <- stats::terms(frame)
  has_intercept <- attr(terms, "intercept") > 0
  fit <- fit_glm(
    inputs$matrix, rows, spec, start, has_intercept, control, keep_data, device
  )

  kept <- keep_formula(inputs, data, call, keep_data)
  fit[c("call", "terms", "formula", "recipe", "xlevels", "contrasts")] <- list(
    compact_call(call, "cuda_glm", keep_data), kept$terms,
    stats::formula(kept$terms), kept$recipe, kept$recipe$levels,
    kept$recipe$contrasts
  )
  fit$na.action <- kept$omitted
  fit$model <- kept$frame
  fit$row_names <- kept$row_names
  if (!keep_data) fit$digest <- frame_digest(frame, rows$y, rows$weights)
  new_glm(fit)
}

#' @rdname cuda_glm
#' @param x The design matrix, with any intercept as a column. It may be a
#'   [cuda_array()], and then the fit runs where it is. Keeping the data copies
#'   it back. `predict()` takes a matrix like it as `newdata`.
#' @param y The response, which may be a `cuda_array`.
#' @param intercept Whether the null deviance is that of a model with one.
#' @export
cuda_glm_fit <- function(x, y, family = "gaussian", weights = NULL,
                         offset = NULL, ..., start = NULL, etastart = NULL,
                         mustart = NULL, link = NULL, intercept = TRUE,
                         control = list(...), keep_data = TRUE, device = NULL) {
  check_required(x)
  check_required(y)
  spec <- as_family_spec(family, link)
  check_flag(intercept, "intercept")
  check_flag(keep_data, "keep_data")
  if (!missing(control)) check_no_dots(...)
  control <- check_control(control)
  x <- as_design_matrix(x, "x")
  y <- clean_variable(y, "y")
  n <- count_rows(list(x = x, y = y))
  rows <- glm_rows(
    y, "y", as_row_numbers(weights, "weights", n, least = 0), spec
  )
  rows$offset <- as_row_numbers(offset, "offset", n)
  rows$etastart <- as_row_numbers(etastart, "etastart", n)
  rows$mustart <- as_row_numbers(mustart, "mustart", n)

  fit <- fit_glm(x, rows, spec, start, intercept, control, keep_data, device)
  fit$call <- compact_call(match.call(), "cuda_glm_fit", keep_data)
  if (keep_data) {
    x <- clean_variable(x)
    fit$x <- own_copy(without_row_names(x))
    names <- rownames(x)
    if (!is.null(names)) fit$row_names <- until_saved(list(kept = names))
  } else {
    fit$digest <- frame_digest(NULL, rows$y, rows$weights)
  }
  new_glm(fit)
}

new_glm <- function(fit) {
  warn_of_problems(fit$problems)
  # readRDS() then loads the package, and with it the methods.
  fit$namespace <- topenv()
  # Other packages tell by MASS's class that theta was estimated.
  class <- c("cuda_glm", if (fit$spec$has_free_theta) "negbin", "glm", "lm")
  structure(fit, class = class)
}

as_design_matrix <- function(x, arg) {
  if (is.data.frame(x)) {
    x <- do.call(cbind, Map(as_finite, x, names(x)))
  } else if (inherits(x, "Matrix")) {
    check_width(ncol(x))
    x <- as.matrix(x)
  }
  if (is_numbers(x) && is.null(dim(x))) x <- matrix(x)
  if (!(is_numbers(x) || is_cuda_array(x)) || length(dim(x)) != 2) {
    abort_argument("{.arg {arg}} must be a numeric matrix, not {describe(x)}.")
  }
  x
}
