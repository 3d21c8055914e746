# A cuda_boot's methods.

#' Intervals and covariances from a bootstrap
#'
#' The result of [cuda_boot()] has methods for `print()`, `summary()`, `coef()`,
#' `vcov()`, `confint()`, `as.data.frame()` and `plot()`. All but
#' `as.data.frame()` leave out any replicates that are NA. The covariance of two
#' coefficients is computed from the resamples in which both were estimated.
#'
#' @param object,x A `cuda_boot`.
#' @param parm The names or positions of parameters. The name of a vector of
#'   parameters selects all of its elements. The default is all the parameters
#'   that aren't fixed, or for `plot()` the first 12 of those.
#' @param level The confidence level.
#' @param type The kind of interval. `"percentile"` takes quantiles of the
#'   replicates, using `type = 6` of [quantile()]. `"basic"` reflects those
#'   quantiles about the estimate. `"bca"` corrects them for bias and skewness,
#'   with the acceleration constant estimated from the scores. There is a
#'   warning if there are too few replicates to estimate a limit.
#' @param ... For `plot()`, further arguments of [hist()]. For `summary()`,
#'   further arguments of `confint()`.
#' @returns `confint()` gives a matrix with a row of limits for each parameter,
#'   and `summary()` adds the estimate, bias and standard error.
#'   `as.data.frame()` gives a row for each resample and a column for each
#'   parameter. `plot()` draws a histogram of each parameter's replicates, with
#'   lines at its estimate and at the limits of its percentile interval.
#' @references Efron, B. (1987). Better bootstrap confidence intervals. *Journal
#'   of the American Statistical Association*, 82, 171-185.
#' @examples
#' set.seed(1)
#' boot <- cuda_boot(cuda_glm(breaks ~ wool, poisson, warpbreaks), 2000)
#' confint(boot, "woolB", type = "basic")
#' quantile(exp(as.data.frame(boot)$woolB))
#' @name cuda_boot-methods
NULL

#' @rdname cuda_boot-methods
#' @export
confint.cuda_boot <- function(object, parm = NULL, level = 0.95,
                              type = c("percentile", "basic", "bca"), ...) {
  check_no_dots(...)
  check_fraction(level, "level")
  type <- check_choice(type, c("percentile", "basic", "bca"), "type")
  chosen <- chosen_parameters(object, parm)
  replicates <- check_format(object)$replicates
  tails <- vapply(chosen, FUN.VALUE = numeric(2), function(j) {
    tails <- (1 + c(-1, 1) * level) / 2
    if (type != "bca") {
      return(tails)
    }
    estimate <- object$coefficients[j]
    corrected_tails(tails, replicates[, j], estimate, object$acceleration[j])
  })
  counts <- rep(colSums(!is.na(replicates))[chosen], each = 2)
  beyond <- which(counts > 0 & (counts + 1) * pmin(tails, 1 - tails) < 0.999)
  if (length(beyond) > 0) {
    warn_of_fit(
      "A limit is beyond the {format_count(counts[beyond[1]])} replicates, so
       it is their most extreme. Raise {.arg R}."
    )
  }
  limits <- t(vapply(seq_along(chosen), FUN.VALUE = numeric(2), function(i) {
    x <- replicates[, chosen[i]]
    stats::quantile(x, tails[, i], na.rm = TRUE, names = FALSE, type = 6)
  }))
  if (type == "basic") {
    limits <- 2 * object$coefficients[chosen] - limits[, 2:1, drop = FALSE]
  }
  `dimnames<-`(limits, list(colnames(replicates)[chosen], limit_names(level)))
}

corrected_tails <- function(tails, replicates, estimate, acceleration) {
  is_below <- (replicates < estimate) + (replicates == estimate) / 2
  below <- mean(is_below, na.rm = TRUE)
  bias <- stats::qnorm(below)
  if (is.infinite(bias)) {
    return(c(below, below))
  }
  z <- bias + stats::qnorm(tails)
  stats::pnorm(bias + z / pmax(1 - acceleration * z, 0))
}

#' @export
coef.cuda_boot <- function(object, ...) check_format(object)$coefficients

#' @export
vcov.cuda_boot <- function(object, ...) {
  replicates <- check_format(object)$replicates[, object$is_free, drop = FALSE]
  stats::cov(replicates, use = "pairwise.complete.obs")
}

#' @export
as.data.frame.cuda_boot <- function(x, ...) {
  as.data.frame(check_format(x)$replicates)
}

#' @export
print.cuda_boot <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  check_digits(digits)
  failed <- sum(!check_format(x)$converged)
  writeLines(paste0(
    "<cuda_boot> ", format_count(length(x$converged)), " resamples of ",
    format_count(x$units), " ", x$noun, "s on ", x$device,
    if (failed > 0) paste0(" (", format_count(failed), " incomplete)")
  ))
  print(boot_table(x)[x$is_free, , drop = FALSE], digits = digits)
  invisible(x)
}

#' @rdname cuda_boot-methods
#' @export
summary.cuda_boot <- function(object, parm = NULL, ...) {
  table <- boot_table(object)[chosen_parameters(object, parm), , drop = FALSE]
  cbind(table, confint(object, parm, ...))
}

boot_table <- function(boot) {
  replicates <- check_format(boot)$replicates
  cbind(
    Estimate = boot$coefficients,
    Bias = colMeans(replicates, na.rm = TRUE) - boot$coefficients,
    `Std. Error` = apply(replicates, 2, stats::sd, na.rm = TRUE)
  )
}

#' @rdname cuda_boot-methods
#' @export
plot.cuda_boot <- function(x, parm = NULL, level = 0.95, ...) {
  chosen <- chosen_parameters(x, parm)
  if (is.null(parm)) chosen <- utils::head(chosen, 12)
  check_some_parameters(chosen, "parm")
  is_empty <- colSums(!is.na(x$replicates))[chosen] == 0
  if (any(is_empty)) {
    abort_argument("No refit converged in {.code {names(which(is_empty))}}.")
  }
  limits <- confint(x, chosen, level)
  old <- graphics::par(
    mfrow = rev(grDevices::n2mfrow(length(chosen))), mar = c(4.1, 4.1, 1, 1)
  )
  on.exit(graphics::par(old))
  for (i in seq_along(chosen)) {
    replicates <- x$replicates[, chosen[i]] # nolint: object_usage_linter.
    style <- list(
      main = NULL, xlab = rownames(limits)[i], ylab = "Resamples",
      breaks = 30, border = "white", col = "grey70"
    )
    do.call(graphics::hist, c(
      quote(replicates), utils::modifyList(style, list(...), keep.null = TRUE)
    ))
    graphics::abline(
      v = c(x$coefficients[chosen[i]], limits[i, ]), lty = c(1, 2, 2)
    )
  }
  invisible(x)
}
