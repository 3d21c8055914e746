# Profiles of a fit, and their methods. search-profile.R computes them.

#' Profile a likelihood
#'
#' Holds each parameter in turn at a series of values on both sides of its
#' estimate, and maximises the likelihood over the other parameters. `plot()`
#' shows how far the log-likelihood falls below its maximum. It also draws the
#' parabola that a Wald interval assumes, and a horizontal line at the cut-off
#' for the confidence `level`.
#'
#' @param fitted A fit from [cuda_mle()] that kept its data.
#' @param which The parameters to profile, given in the same way as `parm` in
#'   [confint.cuda_mle()].
#' @param level A confidence level. `profile()` continues a little beyond the
#'   interval for this level.
#' @param x,object A result of `profile()`.
#' @param parm The names of some of the parameters that were profiled.
#' @param ... For `plot()`, graphical parameters.
#' @returns A data frame of class `cuda_profile`. Its columns are `parameter`,
#'   `value`, `loglik` and `z`, which is the signed square root of the
#'   likelihood-ratio statistic. `confint()` finds approximate limits by
#'   interpolating between its rows. For exact limits, use
#'   `confint(fit, method = "profile")`.
#' @examples
#' ll <- cuda_loglik(
#'   function(women, mu, sd) dnorm(women, mu, sd, log = TRUE),
#'   list(women = women$weight), c(mu = 100, sd = 10)
#' )
#' plot(profile(cuda_mle(ll)))
#' @importFrom stats profile
#' @export
profile.cuda_mle <- function(fitted, which = NULL, level = 0.99, ...) {
  check_no_dots(...)
  check_fraction(level, "level")
  chosen <- chosen_parameters(fitted, which, "which")
  check_some_parameters(chosen, "which")
  profile <- profile_points(maximum_of(fitted), chosen, level, fitted$control)
  structure(
    profile[is.finite(profile$z), ],
    row.names = seq_len(sum(is.finite(profile$z))),
    errors = stats::setNames(mle_errors(fitted), names(fitted$coefficients)),
    format_version = fit_format, class = c("cuda_profile", "data.frame")
  )
}

maximum_of <- function(fit) {
  record <- likelihood_of(fit)
  record$effects <- fit$effects$modes
  new_maximum(
    as_objective(loglik_of(fit, record)), space_of(fit),
    fit$loglik + (fit$log_prior %||% 0), fit$vcov, names(fit$coefficients),
    fit$problems$separation, fit$constraints
  )
}

profiled_names <- function(profile) {
  saved_version(profile, fit_format, "profile")
  unique(profile$parameter)
}

#' @rdname profile.cuda_mle
#' @export
confint.cuda_profile <- function(object, parm = NULL, level = 0.95, ...) {
  check_no_dots(...)
  check_fraction(level, "level")
  names <- profiled_names(object)
  if (!is.null(parm)) names <- names[match_parm(parm, names)]
  wanted <- stats::qnorm((1 + c(-1, 1) * level) / 2)
  limits <- vapply(names, FUN.VALUE = numeric(2), function(name) {
    part <- object[object$parameter == name, ]
    limits <- stats::spline(part$z, part$value, xout = wanted, ties = mean)$y
    ifelse(wanted < min(part$z) | wanted > max(part$z), NA, limits)
  })
  `colnames<-`(t(limits), limit_names(level))
}

#' @rdname profile.cuda_mle
#' @export
plot.cuda_profile <- function(x, level = 0.95, ...) {
  check_fraction(level, "level")
  names <- profiled_names(x)
  panels <- grDevices::n2mfrow(min(length(names), 9), asp = 1.4)
  if (length(names) > 1) {
    old <- graphics::par(mfrow = panels, mar = c(4, 4, 1, 1) + 0.1)
    on.exit(graphics::par(old))
  }
  cutoff <- -stats::qchisq(level, 1) / 2
  for (name in names) {
    part <- x[x$parameter == name, ]
    fall <- -part$z^2 / 2
    defaults <- list(
      type = "l", lwd = 2, xlab = name, ylab = "logLik - maximum",
      ylim = range(0, fall, cutoff)
    )
    curve <- stats::spline(part$value, part$z, n = 200, method = "natural")
    do.call(plot, c(
      list(curve$x, -curve$y^2 / 2), utils::modifyList(defaults, list(...))
    ))
    wald_z <- (curve$x - part$value[which.max(fall)]) / attr(x, "errors")[name]
    graphics::lines(curve$x, -wald_z^2 / 2, lty = 3)
    graphics::abline(h = cutoff, lty = 2, col = "grey50")
  }
  invisible(x)
}
