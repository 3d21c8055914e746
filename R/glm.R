# Generalised linear models, from a formula or a design matrix.

#' Fit a generalised linear model
#'
#' `cuda_glm()` fits the same models as [glm()], on a GPU or with all the CPU's
#' cores. `cuda_glm_fit()` does the same for a design matrix. The coefficients,
#' standard errors, deviance and AIC are those that `glm()` or `MASS::glm.nb()`
#' gives with a tight convergence tolerance. The standard errors therefore come
#' from the expected information, whereas those of [cuda_mle()] come from the
#' observed information. The warnings about convergence are the same as for
#' `cuda_mle()`.
#'
#' @section Methods:
#' A fit inherits from the class `glm`. It works with `summary()`, `predict()`,
#' `fitted()`, `residuals()`, `simulate()`, `plot()`, `anova()`, `step()` and
#' `update()`, and with the packages sandwich, lmtest, car, broom, emmeans,
#' parameters and performance. It differs from a fit by `glm()` in these ways:
#'
#' * `confint()` gives Wald intervals, unless you set `method = "profile"`.
#' * Elements such as `fit$fitted.values` and `fit$qr` are computed when you ask
#'   for them with `$` or `[[`, so `names()` and `with()` don't see them. There
#'   is no element `effects`.
#' * Some functions run in plain R, and are no faster than for `glm()`, except
#'   as "Size" says for a factor of many levels. These are the ones that
#'   need leverages (`plot()`, `vcovHC()` and `augment()`), or that fit further
#'   models (`anova()` of a single fit, `drop1()` and `car::Anova()`).
#' * `anova()` and `lmtest::lrtest()` refuse to compare fits that have different
#'   responses or weights.
#' * A negative binomial fit has the elements `theta` and `SE.theta`, and the
#'   class `negbin`.
#' * A fit from `cuda_glm_fit()` has no terms, so functions that need a formula
#'   don't work on it.
#'
#' `predict()` converts a `difftime` in the new data to the units that it had in
#' the fit.
#'
#' @section Saving:
#' A saved fit opens in any R process that has this package. The file holds the
#' model frame, and the helper functions and constants that the formula uses.
#' The other columns of `data` and the row names are not saved. In a fit that
#' has been read back, rows are therefore identified by their numbers, and it is
#' best to give any `cluster` as a vector. As for [glm()], `update()` needs the
#' original `data`, or other data given to it. With `keep_data = FALSE`, you
#' can still use `summary()`, `vcov()`, `confint()`, `AIC()`,
#' `lmtest::lrtest()`, and `predict()` with new data, but few other methods
#' work.
#'
#' @section Size:
#' A term of a formula with factors of many levels, such as `firm`, `firm:year`
#' or `firm:x`, is stored as an index and not as columns, whatever its
#' contrasts. The coefficients are still those of `glm()`, and the same ones are
#' aliased. One factor may have a million levels. The time grows as the cube of
#' the number of other coefficients that are crossed with it, and is some
#' seconds for 5,000 of those. Contrasts other than `contr.treatment` and
#' `contr.SAS` make a factor's own levels count among them. There must be fewer
#' than 5,000 columns that aren't indices. If the columns are very nearly
#' collinear, they are all written out, and that limit applies to all.
#'
#' Such a fit stores no covariance matrix. `summary()` and `confint()` need only
#' its diagonal, and `vcov()` computes the whole. `predict()`, `hatvalues()`,
#' `plot()`, `anova()`, `drop1()`, emmeans, and sandwich's `vcovHC()` and
#' `vcovCL()` use the indices too. Functions that ask for a number for every row
#' and coefficient get one, and need the memory for it: `model.matrix()`,
#' `fit$qr`, `dfbeta()`, `add1()`, `predict(type = "terms")`, `augment()`, the
#' parameters and performance packages, `sandwich::estfun()`, and `vcovCL()` of
#' the types HC2 and HC3.
#'
#' `vcovCL()` still multiplies three matrices with a row for each coefficient,
#' which with R's own BLAS takes minutes for thousands of levels.
#'
#' Code is compiled once for each combination of family, link and sizes of the
#' terms, and is then cached.
#'
#' On the CPU, a design matrix of doubles is used without being copied. If some
#' columns are aliased, R computes a QR decomposition of the matrix, which takes
#' about as long as one iteration of `glm()`. If the columns are nearly
#' collinear without being aliased, R also makes a copy of the matrix.
#'
#' @param formula,data,weights,subset,na.action,offset,contrasts As in [glm()].
#'   A binomial response may be 0 or 1, logical, a factor, a proportion, or
#'   `cbind(yes, no)`. Columns may be dates, `difftime`s, `integer64` or
#'   labelled numbers, and the code in a formula sees them with their classes.
#'   SPSS's codes for missing values are treated as NA, except by `as_factor()`.
#'   For a random effect such as `(1 | g)`, use [cuda_glmm()].
#' @param start,etastart,mustart Starting values for the search. `start` has the
#'   coefficients, while `etastart` and `mustart` have the linear predictor or
#'   the mean of each row.
#' @param family One of R's [family] objects, or its function or name, with one
#'   of R's standard links. It may also be `"negbin"`, for the negative binomial
#'   with an estimated `theta`. To hold `theta` fixed, use
#'   `MASS::negative.binomial(theta)`.
#' @param ... Settings for `control`, such as `maxit`.
#' @param link The link function for `"negbin"`: `"log"` (the default), `"sqrt"`
#'   or `"identity"`.
#' @inheritParams cuda_mle
#' @inheritParams cuda_loglik
#' @returns An object of the classes `cuda_glm`, `glm` and `lm`. Like a fit from
#'   [cuda_mle()], it has the elements `converged`, `problems` and `device`.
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
#' @param x The design matrix, which must include a column for any intercept. It
#'   may be a [cuda_array()]. The fit then runs on that array's device, and with
#'   `keep_data = TRUE` the matrix is copied back to R. To predict from such a
#'   fit, give `newdata` as a matrix with the same columns.
#' @param y The response, which may be a `cuda_array`.
#' @param intercept Whether the null model, for the null deviance, has an
#'   intercept.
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
    abort_must_be(x, arg, "a numeric matrix")
  }
  x
}
