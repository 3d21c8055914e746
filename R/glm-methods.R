# A cuda_glm's methods for R's own generics, where a glm's would need the rows,
# or be wrong for a negative binomial.

#' @export
print.cuda_glm <- function(x, ...) {
  NextMethod()
  print_problems(x$problems)
  invisible(x)
}

#' @export
vcov.cuda_glm <- function(object, complete = TRUE, dispersion = NULL, ...) {
  check_flag(complete, "complete")
  check_dispersion(dispersion)
  is_known <- !is.na(object$coefficients)
  at <- if (complete) replace(cumsum(is_known), !is_known, NA)
  vcov <- covariance_matrix(glm_covariance_of(object, dispersion), at)
  if (complete) dimnames(vcov) <- rep(list(names(is_known)), 2)
  vcov
}

# As it is stored, which may only imply the matrix.
unscaled_covariance <- function(fit) {
  saved_version(fit, fit_format, "fit")
  .subset2(fit, "cov.unscaled")
}

# These two are for the coefficients that aren't aliased.
glm_covariance_of <- function(fit, dispersion = NULL) {
  scale_covariance(unscaled_covariance(fit), dispersion %||% fit$dispersion)
}

glm_errors <- function(fit, dispersion = NULL) {
  sqrt(variances_of(glm_covariance_of(fit, dispersion)))
}

#' @export
nobs.cuda_glm <- function(object, ...) object$df.residual + object$rank

#' @export
logLik.cuda_glm <- function(object, ...) {
  spec <- object$spec
  # From R 4.3, a family says so itself, and the quasi ones count too.
  has_scale <- spec$name %in% c("gaussian", "Gamma", "inverse.gaussian") ||
    anyNA(object$family[["dispersion"]])
  df <- object$rank + (has_scale || spec$has_free_theta)
  structure(
    df - object$aic / 2,
    nobs = object$n_rows, df = df, class = "logLik"
  )
}

#' @importFrom stats extractAIC
#' @export
extractAIC.cuda_glm <- function(fit, scale = 0, k = 2, ...) {
  check_number(k, "k")
  c(fit$rank, fit$aic + (k - 2) * fit$rank - 2 * fit$spec$has_free_theta)
}

#' @export
confint.cuda_glm <- function(object, parm = NULL, level = 0.95,
                             method = c("wald", "profile"), ...) {
  check_no_dots(...)
  check_fraction(level, "level")
  names <- names(object$coefficients)
  chosen <- if (is.null(parm)) seq_along(names) else match_parm(parm, names)
  is_known <- !is.na(object$coefficients)
  errors <- replace(object$coefficients, is_known, glm_errors(object))
  limits <- wald_limits(object$coefficients[chosen], errors[chosen], level)
  if (check_choice(method, c("wald", "profile"), "method") == "profile") {
    limits[is_known[chosen], ] <- profile_limits(
      glm_maximum(object), cumsum(is_known)[chosen[is_known[chosen]]], level,
      check_control(list())
    )
  }
  limits
}

#' @export
anova.cuda_glm <- function(object, ...) {
  if (any(vapply(list(...), inherits, NA, "cuda_glmm"))) {
    return(utils::getS3method("anova", "cuda_glmm")(object, ...))
  }
  fits <- Filter(function(x) inherits(x, "glm"), list(object, ...))
  has_theta <- vapply(fits, function(fit) !is.null(fit$theta), NA)
  if (length(fits) == 1) check_has_formula(object)
  check_same_data(list(object, ...))
  check_same_scale(fits, any(has_theta))
  if (length(fits) == 1 && has_indexed(object)) {
    return(with_indexed_refits("anova", object)(object, ...))
  }
  if (length(fits) == 1 || !any(has_theta)) {
    return(NextMethod())
  }
  # Deviances with different thetas can't be compared.
  ratio_tests(fits, list(...)[["test"]] %||% "Chisq")
}

# Deviances are comparable within a family, and likelihoods among counts.
check_same_scale <- function(fits, has_theta) {
  families <- vapply(fits, function(fit) fit$family$family, "")
  kinds <- if (has_theta) {
    sub("^Negative Binomial.*", "poisson", families)
  } else {
    sub("^quasi(.)", "\\1", families)
  }
  if (length(unique(kinds)) > 1) {
    abort_argument(
      "The fits must be of one family, but are {.val {unique(families)}}."
    )
  }
}

check_dispersion <- function(dispersion) {
  if (!is.null(dispersion)) check_number(dispersion, "dispersion", least = 0)
}

check_has_formula <- function(fit) {
  if (is.null(fit$terms)) {
    abort_argument("This needs a formula: fit the model with {.fn cuda_glm}.")
  }
}

#' @export
update.cuda_glm <- update_ready_made

#' @importFrom stats simulate
#' @export
simulate.cuda_glm <- function(object, nsim = 1, seed = NULL, ...) {
  # The next method would be MASS's if that is loaded, and give other draws.
  simulate <- utils::getS3method("simulate", "lm")
  with_classed_errors(simulate(object, nsim, seed, ...), "Can't simulate.")
}

# A glm's method would give the call to glm(), which can't read all that we do.
#' @importFrom stats model.frame
#' @export
model.frame.cuda_glm <- function(formula, ...) {
  fit <- formula
  changes <- list(...)
  changes <- changes[names(changes) %in% c("data", "na.action", "subset")]
  if (length(changes) == 0 && !is.null(fit$model)) {
    return(fit$model)
  }
  check_has_formula(fit)
  call <- replace(as.list(fit$call), names(changes), changes)
  env <- environment(fit$terms)
  action <- if ("na.action" %in% names(call)) {
    eval(call$na.action, env)
  } else {
    getOption("na.action")
  }
  read_frame(fit$terms, eval(call$data, env), call, as_na_action(action, env))
}

glm_coefficient_table <- function(fit, dispersion = NULL) {
  is_estimated <- is.null(dispersion) && has_dispersion(fit$spec)
  coefficient_table(
    fit$coefficients[!is.na(fit$coefficients)],
    glm_errors(fit, dispersion),
    if (is_estimated) max(1, fit$df.residual) else Inf
  )
}

#' @export
summary.cuda_glm <- function(object, dispersion = NULL, correlation = FALSE,
                             symbolic.cor = FALSE, ...) {
  check_dispersion(dispersion)
  check_flag(correlation, "correlation")
  check_flag(symbolic.cor, "symbolic.cor")
  object$row_names <- NULL # A summary may be saved too.
  copied <- c(
    "call", "terms", "family", "deviance", "aic", "contrasts", "df.residual",
    "null.deviance", "df.null", "iter", "na.action", "theta",
    "SE.theta", "twologlik", "problems", "format_version"
  )
  summary <- sapply(copied, function(name) object[[name]], simplify = FALSE)
  summary <- c(summary, list(
    deviance.resid = object[["residual_quartiles"]] %||%
      quick_residuals(object, "deviance"),
    coefficients = glm_coefficient_table(object, dispersion),
    aliased = is.na(object$coefficients),
    dispersion = dispersion %||% object$dispersion,
    df = c(object$rank, object$df.residual, length(object$coefficients)),
    cov.unscaled = unscaled_covariance(object),
    cov.scaled = if (!has_indexed(object)) vcov(object, FALSE, dispersion)
  ))
  if (correlation && object$rank > 0) {
    summary$correlation <- stats::cov2cor(object$cov.unscaled)
    summary$symbolic.cor <- symbolic.cor
  }
  structure(summary, class = c("summary.cuda_glm", "summary.glm"))
}

#' @export
`$.summary.cuda_glm` <- function(x, name) x[[name, exact = FALSE]]

# A covariance that is only implied is computed when it is asked for.
#' @export
`[[.summary.cuda_glm` <- function(x, i, exact = TRUE, ...) {
  check_required(i)
  name <- if (is_string(i)) names(x)[pmatch(i, names(x))]
  if (!has_indexed(x) || !isTRUE(name %in% c("cov.unscaled", "cov.scaled"))) {
    return(with_classed_errors(
      .subset2(x, i, exact = exact), "A summary has no such part."
    ))
  }
  times <- if (name == "cov.scaled") x$dispersion else 1
  covariance_matrix(scale_covariance(.subset2(x, "cov.unscaled"), times))
}

#' @export
print.summary.cuda_glm <- function(x, digits = max(3, getOption("digits") - 3),
                                   ...) {
  check_digits(digits)
  NextMethod(digits = digits)
  if (!is.null(x$theta)) {
    writeLines(paste0(
      "Theta: ", format(x$theta, digits = digits),
      " (standard error ", format(x$SE.theta, digits = digits), ")"
    ))
  }
  print_problems(x$problems)
  invisible(x)
}
