# A cuda_mle's methods for R's own generics.

#' Inspect and test a maximum-likelihood fit
#'
#' Fits from [cuda_mle()], [cuda_multinom()] and [cuda_mixture()] have the usual
#' methods: `print()`, `summary()`, `coef()`, `vcov()`, `logLik()`, `nobs()`,
#' `AIC()`, `BIC()`, `confint()`, [profile()][profile.cuda_mle], `anova()` and
#' [update()][update.cuda_mle].
#'
#' `vcov()` is the inverse of the observed information matrix. `coef()` includes
#' any fixed parameters, but `vcov()` doesn't. `nobs()` is the number of rows,
#' or of groups if the likelihood has them, or the sum of their weights. For a
#' single group, such as one time series, it counts the rows. If a fit has
#' several groups, but no more groups than parameters, its sample size is
#' unclear, and `BIC()` gives an error.
#'
#' @section Priors and random effects:
#' For a penalised fit, which has a `prior` but no `random` effects, `logLik()`
#' is the log-likelihood of the data alone, and its degrees of freedom are NA.
#' `AIC()`, `BIC()`, `anova()` and `lmtest::lrtest()` give errors, because the
#' estimates don't maximise the likelihood and the prior leaves fewer degrees of
#' freedom than parameters. `vcov()` and profiles include the prior.
#'
#' With `random` effects, `logLik()` is the marginal log-likelihood, and its
#' degrees of freedom don't count the effects. [ranef()][ranef.cuda_mle] gives
#' their modes. [cuda_boot()] and sandwich's estimators give errors, because
#' they need independent rows. Use a profile instead.
#'
#' @section Other packages:
#' * From sandwich, you can use `sandwich()`, `vcovOPG()` and `vcovCL()`. Give
#'   `cluster` as a vector. The results are NA unless there are more rows or
#'   groups than parameters. Weights that are whole numbers, and the counts of a
#'   multinomial model, are treated as repeated observations. Other weights
#'   multiply the scores of their rows, as sampling weights do. To treat whole
#'   numbers as sampling weights, make each row its own cluster. With a
#'   simplex or a correlation matrix, `vcovOPG()` gives an error, and sandwich's
#'   optional corrections for small samples count every element as a parameter.
#' * From lmtest, you can use `coeftest()` and `lrtest()`.
#' * From car, you can use `linearHypothesis()`.
#' * From broom, you can use `glance()`, and `tidy()` with its arguments
#'   `conf.int`, `conf.level` and `exponentiate`.
#'
#' @param object A fit.
#' @param parm The names or positions of parameters, as in `coef()`. The name of
#'   a vector of parameters selects all of its elements. The default is all the
#'   parameters that aren't fixed.
#' @param level The confidence level.
#' @param method `"wald"`, or `"profile"` for the interval of values that a
#'   likelihood-ratio test doesn't reject. A profile interval ends at a
#'   parameter's bound if it reaches it. A limit is infinite if the likelihood
#'   never falls far enough on that side.
#' @param ... For `anova()`, other fits to the same response and rows. It is an
#'   error if their data are found to differ. Each fit is compared with the one
#'   before it by a likelihood-ratio test, so the models must be nested. The
#'   p-value isn't valid for mixtures with different numbers of components, so
#'   compare those with `BIC()`.
#' @param test The kind of test. The only one is `"Chisq"`, which may also be
#'   written `"LRT"`.
#' @returns `confint()` gives a matrix with a row for each parameter, and
#'   `anova()` gives a table with a row for each fit.
#' @examples
#' ll <- cuda_loglik(
#'   function(rivers, shape, scale) dweibull(rivers, shape, scale, log = TRUE),
#'   list(rivers = rivers), c(shape = 1, scale = 100)
#' )
#' fit <- cuda_mle(ll)
#' confint(fit)
#' confint(fit, "shape", method = "profile")
#' anova(update(fit, fixed = c(shape = 1)), fit)
#' @name cuda_mle-methods
NULL

#' @rdname cuda_mle-methods
#' @importFrom stats confint
#' @export
confint.cuda_mle <- function(object, parm = NULL, level = 0.95,
                             method = c("wald", "profile"), ...) {
  check_no_dots(...)
  check_fraction(level, "level")
  chosen <- chosen_parameters(object, parm)
  errors <- mle_errors(object)
  limits <- wald_limits(object$coefficients[chosen], errors[chosen], level)
  if (check_choice(method, c("wald", "profile"), "method") == "profile") {
    maximum <- maximum_of(object)
    limits[] <- profile_limits(maximum, chosen, level, object$control)
  }
  limits
}

#' @importFrom stats coef
#' @export
coef.cuda_mle <- function(object, ...) check_format(object)$coefficients

#' @importFrom stats vcov
#' @export
vcov.cuda_mle <- function(object, ...) {
  covariance_matrix(stored_covariance(object))
}

stored_covariance <- function(fit) {
  check_format(fit)$vcov %||%
    abort_argument("This fit has too many parameters for a covariance matrix.")
}

#' @importFrom stats nobs
#' @export
nobs.cuda_mle <- function(object, ...) check_format(object)$nobs

#' @importFrom stats logLik
#' @export
logLik.cuda_mle <- function(object, ...) {
  structure(
    check_format(object)$loglik,
    df = if (is_penalised(object)) NA_integer_ else count_estimated(object),
    nobs = object$nobs, class = "logLik"
  )
}

is_penalised <- function(fit) {
  is.list(fit) && !is.null(.subset2(fit, "log_prior"))
}

check_not_penalised <- function(fits, what) {
  if (any(vapply(fits, is_penalised, NA))) {
    abort_argument(c(
      "A penalised fit has no {what}.",
      i = "Its estimates don't maximise the likelihood, and its {.arg prior}
           leaves it fewer degrees of freedom than it has parameters.",
      i = "Use cross-validation, or name the penalised parameters in
           {.arg random}."
    ))
  }
}

#' @importFrom stats AIC
#' @export
AIC.cuda_mle <- function(object, ..., k = 2) { # nolint: object_name_linter.
  check_not_penalised(list(object, ...), "AIC")
  with_classed_errors(NextMethod(), "Can't compare the fits.")
}

#' @importFrom stats BIC
#' @export
BIC.cuda_mle <- function(object, ...) { # nolint: object_name_linter.
  check_not_penalised(list(object, ...), "BIC")
  for (fit in Filter(lacks_sample_size, list(object, ...))) {
    abort_argument(c(
      "BIC needs a number of observations, and this fit has only
       {nobs(fit)} {row_noun_of(fit)}{cli::qty(nobs(fit))}{?s} for
       {count_estimated(fit)} parameter{?s}.",
      i = "Choose {.code n}, such as the rows in all groups, and use
           {.code AIC(fit, k = log(n))}."
    ))
  }
  with_classed_errors(NextMethod(), "Can't compare the fits.")
}

# With a few long groups, it isn't clear whether the groups or their rows are
# the observations.
lacks_sample_size <- function(fit) {
  inherits(fit, "cuda_mle") &&
    nobs(fit) <= if (row_noun_of(fit) == "group") count_estimated(fit) else 1
}

#' @export
fitted.cuda_mle <- function(object, ...) abort_no_response()

#' @export
residuals.cuda_mle <- function(object, ...) abort_no_response()

abort_no_response <- function() {
  abort_argument(c(
    "This likelihood doesn't say what its fitted values or residuals are.",
    i = "{.fn cuda_delta} gives any function of the parameters, for each row."
  ))
}

#' @importFrom stats formula
#' @export
formula.cuda_mle <- function(x, ...) {
  if (is.null(x$terms)) {
    abort_argument(c(
      "This fit has no formula.",
      i = "Give a variable such as {.arg cluster} as a vector."
    ))
  }
  formula(x$terms)
}

#' @rdname cuda_mle-methods
#' @importFrom stats anova
#' @export
anova.cuda_mle <- function(object, ..., test = "Chisq") {
  fits <- list(object, ...)
  if (length(fits) < 2 || !all(vapply(fits, inherits, NA, "cuda_mle"))) {
    abort_argument("{.fn anova} compares two or more fits of this kind.")
  }
  check_same_data(fits)
  ratio_tests(fits, test)
}

ratio_tests <- function(fits, test) {
  check_choice(test, c("Chisq", "LRT"), "test")
  check_not_penalised(fits, "likelihood-ratio test")
  sizes <- vapply(fits, nobs, numeric(1))
  if (any(abs(sizes - sizes[1]) > 2e-7 * sizes[1])) {
    abort_argument("The fits must have the same rows, but have {sizes}.")
  }
  loglik <- vapply(fits, function(fit) c(logLik(fit)), numeric(1))
  parameters <- vapply(fits, function(fit) attr(logLik(fit), "df"), numeric(1))
  df <- c(NA, diff(parameters))
  ratio <- c(NA, 2 * diff(loglik)) * ifelse(df < 0, -1, 1)
  if (any(ratio < -1e-6 & df != 0, na.rm = TRUE)) {
    warn_of_fit(
      "A larger model fits worse: it isn't nested, or isn't at its maximum."
    )
  }
  p <- stats::pchisq(ratio, abs(df), lower.tail = FALSE)
  calls <- vapply(fits, function(fit) short_call(fit$call), "")
  structure(
    data.frame(
      Parameters = parameters, logLik = loglik,
      AIC = 2 * (parameters - loglik), Df = df, Chisq = ratio,
      `Pr(>Chisq)` = ifelse(df == 0, NA, p), check.names = FALSE
    ),
    heading = c(
      "Likelihood-ratio tests\n",
      paste0("Model ", seq_along(fits), ": ", calls, collapse = "\n")
    ),
    class = c("anova", "data.frame")
  )
}

#' @export
print.cuda_mle <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  check_digits(digits)
  print_heading(check_format(x))
  print(coef(x), digits = digits)
  print_footing(x, digits)
  invisible(x)
}

#' @export
summary.cuda_mle <- function(object, ...) {
  estimate <- check_format(object)$coefficients
  object$coefficients <- coefficient_table(estimate, mle_errors(object))
  object$likelihood <- NULL
  structure(unclass(object), class = "summary.cuda_mle")
}

#' @export
print.summary.cuda_mle <- function(x, digits = max(3, getOption("digits") - 3),
                                   ...) {
  check_digits(digits)
  print_heading(x)
  stats::printCoefmat(x$coefficients, digits = digits, na.print = "", ...)
  fixed <- rownames(x$coefficients)[!x$is_free]
  if (length(fixed) > 0) writeLines(paste("Fixed:", toString(fixed, 200)))
  print_footing(x, digits)
  invisible(x)
}

print_heading <- function(fit, title = "Coefficients") {
  writeLines(c("Call:", short_call(fit$call), "", paste0(title, ":")))
}

# `more` is any further line about the observations.
print_footing <- function(fit, digits, df = count_estimated(fit), more = NULL) {
  number <- function(x) format(round(x, 2), digits = digits + 3, nsmall = 2)
  dropped <- length(fit$na.action)
  verdict <- if (isFALSE(fit$converged)) "NOT converged" else "Converged"
  if (is.na(fit$converged)) verdict <- "Stopped"
  iterations <- cli::format_inline("{fit$iterations} iteration{?s}")
  writeLines(c(
    "",
    if (is_penalised(fit)) {
      sprintf(
        "Log-likelihood: %s,  log prior: %s (penalised, so there is no AIC)",
        number(fit$loglik), number(fit$log_prior)
      )
    } else {
      sprintf(
        "Log-likelihood: %s (df = %d),  AIC: %s",
        number(fit$loglik), df, number(2 * (df - fit$loglik))
      )
    },
    if (!is.null(fit$constraints)) {
      kinds <- vapply(fit$constraints, FUN.VALUE = "", function(block) {
        paste0(block$name, " (", block$kind, ")")
      })
      paste("Constraints:", toString(unique(kinds), 200))
    },
    if (!is.null(fit$effects)) {
      sizes <- lengths(fit$effects$modes)
      paste0(
        "Integrated out by Laplace's method: ",
        toString(paste0(names(sizes), " [", sizes, "]"), 200)
      )
    },
    paste0(
      "Observations: ", format_count(fit$nobs),
      if (dropped > 0) paste0(" (", format_count(dropped), " dropped)")
    ),
    more,
    sprintf("%s after %s on %s.", verdict, iterations, fit$device),
    if (!is.null(fit$maxima)) {
      cli::format_inline(
        "{sum(fit$maxima$starts)} of {length(fit$starts)} start{?s} reached ",
        "{nrow(fit$maxima)} distinct maxim{?um/a}: see `$maxima`."
      )
    },
    if (!is.null(fit$quadrature)) {
      strwrap(describe_quadrature(fit$quadrature), exdent = 2)
    }
  ))
  print_problems(fit$problems)
}
