# A mixed model's methods for R's own generics.

# The model frame, with the names of its rows.
mixed_frame <- function(fit) {
  with_row_names(check_format(fit)$frame %||% abort_no_rows(), fit)
}

rows_of <- function(fit) {
  inputs <- list(frame = mixed_frame(fit))
  suppressWarnings(mixed_rows(inputs, fit$spec, !is.null(fit$model$parts$zi)))
}

problem_of <- function(fit) {
  frame <- mixed_frame(fit)
  suppressWarnings(new_mixed_problem(
    fit$model, design_for(fit$model, frame), list(frame = frame), fit$spec,
    fit$REML, device_of(fit)
  ))
}

mixed_digest <- function(frame, rows, most = digest_rows) {
  weights <- (rows$weights %||% 1) * (rows$n %||% rep(1, nrow(frame)))
  frame_digest(frame, rows$y, weights, most)
}

#' @export
fit_digest.cuda_glmm <- function(fit, most) { # nolint: object_name_linter.
  stored_digest(fit) %||% mixed_digest(fit$frame, rows_of(fit), most)
}

#' @export
logLik.cuda_glmm <- function(object, ...) {
  check_format(object)
  df <- length(object$is_free) + length(object$effects$modes$beta_cond)
  structure(object$loglik, df = df, nobs = object$nobs, class = "logLik")
}

#' @export
nobs.cuda_glmm <- function(object, ...) check_format(object)$nobs

#' @importFrom stats deviance
#' @export
deviance.cuda_glmm <- function(object, ...) -2 * check_format(object)$loglik

#' @importFrom stats df.residual
#' @export
df.residual.cuda_glmm <- function(object, ...) {
  nobs(object) - attr(logLik(object), "df")
}

#' @importFrom stats extractAIC
#' @export
extractAIC.cuda_glmm <- function(fit, scale = 0, k = 2, ...) { # nolint
  if (fit$REML) abort_restricted()
  c(attr(logLik(fit), "df"), stats::AIC(fit, k = k))
}

#' @export
formula.cuda_glmm <- function(x, ...) check_format(x)$formula

# Those of the fixed effects.
#' @importFrom stats terms
#' @export
terms.cuda_glmm <- function(x, component = "cond", ...) {
  fixed <- x$model$parts[[check_component(x, component)]]$fixed
  formula <- x$formula
  formula[[3]] <- fixed
  with_fitted_variables(stats::terms(formula), x$recipe$terms)
}

# The `terms`, with the code and classes that their variables have in the
# `fitted` terms.
with_fitted_variables <- function(terms, fitted) {
  code <- arguments_of(attr(terms, "variables"))
  names <- variable_names(code)
  at <- match(names, variable_names(arguments_of(attr(fitted, "variables"))))
  code[!is.na(at)] <- arguments_of(variables_code(fitted))[at[!is.na(at)]]
  classes <- attr(fitted, "dataClasses")
  structure(
    terms,
    predvars = as.call(c(quote(list), unname(code))),
    dataClasses = classes[intersect(names, names(classes))]
  )
}

#' @importFrom stats model.frame
#' @export
model.frame.cuda_glmm <- function(formula, ...) mixed_frame(formula)

#' @importFrom stats model.matrix
#' @export
model.matrix.cuda_glmm <- function(object, component = "cond", ...) {
  part <- object$model$parts[[check_component(object, component)]]
  x <- coded_matrix(part$fixed, mixed_frame(object), part$contrasts)
  structure(
    x[, part$kept, drop = FALSE],
    assign = part$assign[part$kept], contrasts = part$contrasts
  )
}

#' @importFrom stats weights
#' @export
weights.cuda_glmm <- function(object, ...) {
  stats::naresid(object$na.action, mixed_frame(object)[["(weights)"]])
}

# Other packages know our two families by glmmTMB's names.
#' @importFrom stats family
#' @export
family.cuda_glmm <- function(object, ...) {
  spec <- check_format(object)$spec
  if (!spec$name %in% c("negbin", "beta")) {
    return(as_family(spec))
  }
  link <- stats::make.link(spec$link)
  variance <- mixed_families[[spec$name]]$variance
  phi <- sigma(object)
  structure(class = "family", c(
    list(
      family = if (spec$name == "beta") "beta" else "nbinom2", link = spec$link,
      variance = function(mu, ...) variance(mu, phi, 1)
    ),
    link[c("linkfun", "linkinv", "mu.eta", "valideta")]
  ))
}

#' @export
update.cuda_glmm <- update_ready_made

abort_restricted <- function() {
  abort_argument(c(
    "Fits by REML can be compared only with fits by REML that have the same
     fixed effects.",
    i = "Use {.code update(fit, REML = FALSE)}."
  ))
}

#' @rdname cuda_glmm-methods
#' @export
anova.cuda_glmm <- function(object, ..., test = "Chisq") {
  fits <- list(check_format(object), ...)
  if (length(fits) == 1) {
    check_choice(test, c("Chisq", "LRT"), "test")
    return(sequential_tests(object))
  }
  if (!all(vapply(fits, inherits, NA, c("cuda_glmm", "lm")))) {
    abort_argument(
      "{.fn anova} compares a {.fn cuda_glmm} fit with others of its kind, or
       with those of {.fn cuda_glm}, {.fn glm} or {.fn lm}."
    )
  }
  check_comparable(fits)
  ratio_tests(fits, test)
}

check_comparable <- function(fits) {
  # The determinant of the basis tells codings of the same columns apart.
  restriction <- function(fit) {
    if (inherits(fit, "cuda_glmm") && fit$REML) {
      part <- fit$model$parts$cond
      list(sort(part$columns[part$kept]), c(determinant(part$basis)$modulus))
    }
  }
  restrictions <- lapply(fits, restriction)
  for (other in restrictions[-1]) {
    if (!isTRUE(all.equal(other, restrictions[[1]]))) abort_restricted()
  }
  check_same_data(fits)
}

sequential_tests <- function(fit) {
  part <- fit$model$parts$cond
  labels <- attr(terms_of(part$fixed), "term.labels")
  owners <- factor(part$assign[part$kept], seq_along(labels))
  errors <- sqrt(diag(vcov(fit)))
  scores <- with_classed_errors(
    chol(solve(stats::cov2cor(vcov(fit)), tol = 0)) %*% (fixef(fit) / errors),
    "The fixed effects have no covariance matrix."
  )
  wald_table(
    vapply(split(scores^2, owners), sum, 0), c(table(owners)), labels,
    "Wald tests of terms, added in order\n"
  )
}

wald_table <- function(statistics, df, labels, heading) {
  p <- stats::pchisq(statistics, df, lower.tail = FALSE)
  table <- data.frame(
    Chisq = statistics, Df = df, `Pr(>Chisq)` = replace(p, df == 0, NA),
    row.names = labels, check.names = FALSE
  )
  structure(table, heading = heading, class = c("anova", "data.frame"))
}
