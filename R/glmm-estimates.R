# A mixed model's coefficients, random effects and variances.

#' Inspect a mixed model
#'
#' A fit from [cuda_glmm()] has the methods below, and also `print()`,
#' `summary()`, `logLik()`, `AIC()`, `BIC()`, `nobs()`, `deviance()`,
#' `df.residual()`, `update()`, `drop1()`, `formula()`, `terms()`, `family()`,
#' `model.frame()` and `model.matrix()`. [predict.cuda_glmm()] describes
#' predictions, residuals, simulation and plots.
#'
#' The standard errors of the fixed effects allow for the estimation of the
#' variances, as glmmTMB's do. lme4's hold the variances fixed, so for a linear
#' model they can be slightly smaller. Tests use the normal distribution.
#'
#' `anova()` compares several fits to the same rows by likelihood-ratio tests.
#' They may include fits from `glm()`, `lm()` or [cuda_glm()]. Fits by REML can
#' be compared only if they have the same fixed effects. Where the smaller model
#' has a variance of zero, the p-value is about twice too large. For one fit,
#' `anova()` gives Wald tests of the fixed terms, each after those before it.
#'
#' @section Other packages:
#' These give what they give for a fit by glmmTMB:
#'
#' * emmeans, whose argument `component` chooses the part. It averages an offset
#'   as it does for `glm()`.
#' * broom.mixed's `tidy()`, `glance()` and `augment()`.
#' * car's `Anova()`, `linearHypothesis()` and `vif()`.
#' * performance's `r2()`, `icc()`, `model_performance()`,
#'   `check_singularity()`, `check_convergence()`, `check_collinearity()` and
#'   `check_overdispersion()`.
#'
#' [cuda_delta()] takes functions of the fixed effects, as `beta` or by name.
#'
#' @param object,x A fit. For `plot()` and `as.data.frame()`, the result of
#'   `ranef()`.
#' @param component The part of the model: `"cond"` for `formula`, `"zi"` for
#'   `ziformula` or `"disp"` for `dispformula`.
#' @param condVar Whether to compute the effects' standard errors.
#' @param sigma,row.names,optional Not used.
#' @param parm The names or positions of rows of the result. `"beta_"` stands
#'   for the fixed effects, and `"theta_"` for the others.
#' @param level The confidence level.
#' @param method `"wald"`, or `"profile"` for the values that a likelihood-ratio
#'   test doesn't reject. Wald intervals for standard deviations are made on the
#'   log scale, and for correlations on Fisher's. A profile gives NA for a
#'   correlation within a term, and for a fixed effect in a fit by REML.
#' @param ... For `anova()`, other fits.
#' @inheritParams cuda_mle-methods
#' @returns
#' * `fixef()` gives a named vector, and `vcov()` its covariance matrix.
#' * `ranef()` gives a list with a data frame for each grouping factor, which
#'   has a row for each level. Its attribute `std.error` is a matrix of the same
#'   shape, and includes the uncertainty of the parameters. `as.data.frame()`
#'   puts them all in one table, and `plot()` draws them with 95% intervals.
#' * `coef()` gives such a list of the fixed effects plus the random ones.
#' * `VarCorr()` gives a list with a covariance matrix for each term, which has
#'   the attributes `stddev` and `correlation`. For `ar1()` it covers at most
#'   the first 1,000 times.
#' * `sigma()` gives the number that [cuda_glmm()] lists for each family, or NA
#'   if the dispersion varies.
#' * `confint()` gives a matrix with a row for each fixed effect, standard
#'   deviation and correlation, and for `sigma`.
#' @examples
#' fit <- cuda_glmm(weight ~ Time + (1 | Chick), gaussian, ChickWeight)
#' fixef(fit)
#' VarCorr(fit)
#' confint(fit)
#' plot(ranef(fit))
#' @name cuda_glmm-methods
NULL

# nolint start: object_name_linter.

#' @importFrom nlme fixef
#' @export
nlme::fixef

#' @importFrom nlme VarCorr
#' @export
nlme::VarCorr

check_component <- function(fit, component) {
  check_choice(component, names(check_format(fit)$model$parts), "component")
}

terms_in <- function(fit, component) {
  Filter(function(term) term$part == component, fit$model$terms)
}

#' @rdname cuda_glmm-methods
#' @method fixef cuda_glmm
#' @export
fixef.cuda_glmm <- function(object, component = "cond", ...) {
  part <- object$model$parts[[check_component(object, component)]]
  beta <- c(part$basis %*% search_beta(object, component))
  stats::setNames(beta, part$columns[part$kept])
}

#' @rdname cuda_glmm-methods
#' @export
vcov.cuda_glmm <- function(object, component = "cond", ...) {
  if (isTRUE(list(...)$full)) {
    abort_argument(c(
      "{.fn vcov} covers the fixed effects of one {.arg component}.",
      i = "{.fn confint} gives intervals for the other parameters."
    ))
  }
  part_covariance(object, check_component(object, component))
}

#' @rdname cuda_glmm-methods
#' @method ranef cuda_glmm
#' @export
ranef.cuda_glmm <- function(object, component = "cond", condVar = TRUE, ...) {
  check_flag(condVar, "condVar")
  terms <- terms_in(object, check_component(object, component))
  groups <- vapply(terms, `[[`, "", "group")
  tables <- lapply(split(terms, factor(groups, unique(groups))), function(own) {
    each <- lapply(own, term_coefficients, object, condVar)
    side_by_side <- function(name) do.call(cbind, lapply(each, `[[`, name))
    table <- as.data.frame(side_by_side("value"), optional = TRUE)
    structure(table, std.error = side_by_side("error"))
  })
  structure(tables, class = "cuda_ranef")
}

# Matrices of the `value` and `error` of each level's coefficients.
term_coefficients <- function(term, fit, has_errors) {
  cell <- rep(seq_len(term$cells), each = term$size)
  z <- diag(term$size)[rep(seq_len(term$size), term$cells), , drop = FALSE]
  form <- empty_form(fit, length(cell), has_errors)
  form <- add_random(form, fit, term, z, cell)
  levels <- fit$model$groups[[term$group]]$levels
  names <- list(levels, term$columns)
  shaped <- function(x) {
    matrix(x, length(levels), byrow = TRUE, dimnames = names)
  }
  list(
    value = shaped(form$value),
    error = if (has_errors) shaped(form_errors(form, fit))
  )
}

#' @export
print.cuda_ranef <- function(x, ...) {
  print(unclass(x), ...)
  invisible(x)
}

#' @rdname cuda_glmm-methods
#' @export
as.data.frame.cuda_ranef <- function(x, row.names = NULL, optional = FALSE,
                                     ...) {
  tables <- Map(names(x), x, f = function(group, table) {
    data.frame(
      grpvar = group, term = rep(names(table), each = nrow(table)),
      grp = rownames(table), condval = unlist(table, use.names = FALSE),
      condsd = c(attr(table, "std.error") %||% NA)
    )
  })
  do.call(rbind, unname(tables))
}

#' @rdname cuda_glmm-methods
#' @export
coef.cuda_glmm <- function(object, component = "cond", ...) {
  fixed <- fixef(object, component)
  lapply(unclass(ranef(object, component, condVar = FALSE)), function(random) {
    names <- union(names(fixed), names(random))
    values <- c(fixed, numeric(length(names) - length(fixed)))
    whole <- matrix(
      values, nrow(random), length(names),
      byrow = TRUE, dimnames = list(rownames(random), names)
    )
    whole <- whole + as.matrix(random) %*% outer(names(random), names, "==")
    as.data.frame(whole, optional = TRUE)
  })
}

# That of one cell's coefficients.
term_covariance <- function(term, par) {
  base::tcrossprod(term$basis %*% term_root(term, par))
}

most_times_shown <- 1000

#' @rdname cuda_glmm-methods
#' @method VarCorr cuda_glmm
#' @export
VarCorr.cuda_glmm <- function(x, sigma = 1, component = "cond", ...) {
  terms <- terms_in(x, check_component(x, component))
  matrices <- lapply(terms, function(term) {
    covariance <- term_covariance(term, x$par)
    names <- utils::head(term$columns, most_times_shown)
    if (term$structure == "ar1") {
      powers <- tanh(x$par$lag[term$lag])^(seq_along(names) - 1)
      covariance <- c(covariance) * stats::toeplitz(powers)
    }
    dimnames(covariance) <- list(names, names)
    sds <- sqrt(diag(covariance))
    correlation <- pmin(pmax(covariance / (sds %o% sds), -1), 1)
    if (term$structure == "diag") correlation[] <- 0
    diag(correlation) <- 1
    structure(covariance, stddev = sds, correlation = correlation)
  })
  has_residual <- component == "cond" && x$spec$name == "gaussian"
  structure(
    stats::setNames(matrices, vapply(terms, `[[`, "", "name")),
    structures = vapply(terms, `[[`, "", "structure"), sc = stats::sigma(x),
    useSc = has_residual && !is.na(stats::sigma(x)), class = "cuda_varcorr"
  )
}

# lme4's table. A series has one variance and one correlation.
#' @export
as.data.frame.cuda_varcorr <- function(x, row.names = NULL, optional = FALSE,
                                       ...) {
  one <- function(group, covariance, structure) {
    k <- if (structure == "ar1") 2 else nrow(covariance)
    pairs <- which(lower.tri(diag(k)) & structure != "diag", arr.ind = TRUE)
    own <- seq_len(if (structure == "ar1") 1 else k)
    names <- rownames(covariance)
    data.frame(
      grp = group, var1 = names[c(own, pairs[, 2])],
      var2 = c(rep(NA_character_, length(own)), names[pairs[, 1]]),
      vcov = c(diag(covariance)[own], covariance[pairs]),
      sdcor = c(
        attr(covariance, "stddev")[own], attr(covariance, "correlation")[pairs]
      ),
      row.names = NULL
    )
  }
  tables <- unname(Map(one, names(x), x, attr(x, "structures")))
  residual <- data.frame(
    grp = "Residual", var1 = NA_character_, var2 = NA_character_,
    vcov = attr(x, "sc")^2, sdcor = attr(x, "sc")
  )
  do.call(rbind, c(tables, list(residual[attr(x, "useSc"), ])))
}

#' @export
print.cuda_varcorr <- function(x, digits = max(3, getOption("digits") - 3),
                               ...) {
  check_digits(digits)
  table <- as.data.frame(x)
  sds <- table[is.na(table$var2), ]
  pairs <- table[!is.na(table$var2), ]
  is_series <- sds$grp %in% names(x)[attr(x, "structures") == "ar1"]
  correlations <- vapply(seq_len(nrow(sds)), FUN.VALUE = "", function(i) {
    is_own <- pairs$grp == sds$grp[i] &
      (is_series[i] | pairs$var2 %in% sds$var1[i])
    numbers <- sprintf("%5.2f", pairs$sdcor[is_own])
    paste(c(numbers, if (is_series[i]) "(ar1)"), collapse = " ")
  })
  shown <- cbind(
    Groups = ifelse(duplicated(sds$grp), "", sds$grp),
    Name = ifelse(is.na(sds$var1), "", sds$var1),
    Variance = format(sds$vcov, digits = digits),
    Std.Dev. = format(sds$sdcor, digits = digits),
    Corr = if (nrow(pairs) > 0) correlations
  )
  print(`rownames<-`(shown, rep("", nrow(shown))), quote = FALSE)
  invisible(x)
}

has_one_dispersion <- function(fit) {
  part <- fit$model$parts$disp
  !is.null(part) && is_bare_intercept(part) &&
    length(all.vars(part$fixed)) + length(terms_in(fit, "disp")) == 0
}

#' @rdname cuda_glmm-methods
#' @importFrom stats sigma
#' @export
sigma.cuda_glmm <- function(object, ...) {
  if (!has_free_dispersion(check_format(object)$spec)) {
    return(object$spec$theta %||% 1)
  }
  if (!has_one_dispersion(object)) {
    return(NA_real_)
  }
  mixed_families[[object$spec$name]]$sigma(exp(fixef(object, "disp")[[1]]))
}

#' @export
estimates_of.cuda_glmm <- function(fit, vcov) {
  beta <- fixef(fit)
  new_estimates(
    list(coefficients = beta), vcov %||% stats::vcov(fit), list(beta = beta),
    rep(TRUE, length(beta)), list()
  )
}

# nolint end
