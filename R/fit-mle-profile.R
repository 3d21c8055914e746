#' Profile a likelihood
#'
#' Holds each parameter in turn at values on both sides of its estimate, and
#' maximises over the others. The plot shows how far the log-likelihood falls,
#' beside the parabola that a Wald interval assumes, with a line at `level`.
#'
#' @param fitted A fit from [cuda_mle()] that kept its data.
#' @param which Parameters, as `parm` in [confint.cuda_mle()].
#' @param level `profile()` goes a little beyond the interval of this
#'   confidence.
#' @param x,object A profile.
#' @param parm Names of some of the parameters that were profiled.
#' @param ... For `plot()`, graphical parameters.
#' @returns A data frame of class `cuda_profile`, with the columns `parameter`,
#'   `value`, `loglik` and `z`, the signed root of the likelihood-ratio
#'   statistic. `confint()` interpolates in it. For exact limits, use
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
  reach <- 1.05 * stats::qnorm((1 + level) / 2)
  parts <- with_profilers(fitted, chosen, function(profiler) {
    points <- c(
      rev(walk_profile(profiler, -1, reach, reach / 10)[-1]),
      walk_profile(profiler, 1, reach, reach / 10)
    )
    column <- function(name) vapply(points, `[[`, numeric(1), name)
    data.frame(
      parameter = profiler$name,
      value = column("value"), loglik = column("loglik"), z = column("z")
    )
  })
  profile <- do.call(rbind, parts)
  structure(
    profile[is.finite(profile$z), ],
    row.names = seq_len(sum(is.finite(profile$z))),
    errors = stats::setNames(mle_errors(fitted), names(fitted$coefficients)),
    class = c("cuda_profile", "data.frame")
  )
}

profile_limits <- function(fit, chosen, level) {
  reach <- stats::qnorm((1 + level) / 2)
  limit <- function(side, profiler) {
    points <- walk_profile(profiler, side, reach, reach / 2.9)
    last <- points[[length(points)]]
    if (abs(last$z) < reach) {
      return(profiler$edge(side))
    }
    inside <- points[[length(points) - 1]]
    excess <- function(value) {
      point <- profiler$at(value, inside)
      if (abs(point$z) < reach) inside <<- point
      min(abs(point$z), 10 * reach) - reach
    }
    ends <- c(inside$value, last$value)
    stats::uniroot(excess, ends, tol = 1e-9 * abs(diff(ends)))$root
  }
  limits <- with_profilers(fit, chosen, function(profiler) {
    vapply(c(-1, 1), limit, numeric(1), profiler)
  })
  matrix(
    as.double(unlist(limits)),
    ncol = 2, byrow = TRUE,
    dimnames = list(names(fit$coefficients)[chosen], limit_names(level))
  )
}

# A list of `use(profiler)` for each of the `chosen` parameters.
with_profilers <- function(fit, chosen, use) {
  fixed <- names(fit$coefficients)[chosen[!fit$is_free[chosen]]]
  if (length(fixed) > 0) {
    abort_argument("{.code {fixed}} {?is/are} fixed, so can't be profiled.")
  }
  ll <- loglik_of(fit)
  control <- utils::modifyList(fit$control, list(progress = FALSE))
  bar <- cli::cli_progress_bar("Profiling", total = length(chosen))
  lapply(chosen, function(j) {
    profiler <- new_profiler(fit, ll, j, control)
    result <- use(profiler)
    profiler$report()
    if (fit$control$progress) cli::cli_progress_update(id = bar)
    result
  })
}

# A point of a profile has the parameter's `value`, all of `par`, `loglik`, `z`,
# and the `slope` of `par` along the profile.
new_profiler <- function(fit, ll, j, control) {
  name <- names(fit$coefficients)[j]
  estimate <- unlist(fit$par, use.names = FALSE)
  others <- replace(fit$is_free, j, FALSE)
  best <- fit$loglik
  is_rough <- FALSE

  at <- function(value, from) {
    guess <- from$par + from$slope * (value - from$value)
    starts <- rbind(pmin(pmax(guess, fit$lower), fit$upper), from$par, estimate)
    starts[, j] <- value
    found <- maximise_from_best(ll, starts, control, fit, others) %||%
      maximise_from_best(ll, pulled_to(value, from), control, fit, others)
    if (is.null(found)) {
      return(list(value = value, loglik = -Inf, z = Inf))
    }
    best <<- max(best, found$value)
    is_rough <<- is_rough || any(found$problems$unfinished)
    list(
      value = value, par = found$par, loglik = found$value,
      z = sign(value - estimate[j]) * sqrt(
        2 * max(0, fit$loglik - found$value)
      ),
      slope = (found$par - from$par) / if (value == from$value) {
        Inf
      } else {
        value - from$value
      }
    )
  }
  # Beside an edge of the likelihood, every guess may be impossible. A steep
  # tilt takes the parameter to `value` if it can go there, and the others with
  # it.
  pulled_to <- function(value, from) {
    ends <- range(value, from$value)
    tilt <- 1e3 * (seq_along(estimate) == j) / (value - from$value)
    par <- maximise(
      ll, from$par, replace(control, "maxit", 100),
      replace(fit$lower, j, ends[1]), replace(fit$upper, j, ends[2]),
      fit$is_free,
      tilt = tilt
    )$par
    rbind(replace(par, j, value))
  }
  report <- function() {
    if (best > fit$loglik + 1e-3) {
      cli::cli_warn(
        "The profile of {.code {name}} reaches a log-likelihood of {best}, above
         the fit's. Fit again from another start.",
        class = "rcudaenv_warning_fit"
      )
    } else if (is_rough) {
      cli::cli_warn(
        "Some fits along the profile of {.code {name}} did not converge.",
        class = "rcudaenv_warning_fit"
      )
    }
  }

  error <- mle_errors(fit)[j]
  slope <- numeric(length(estimate))
  if (name %in% fit$problems$separation || !isTRUE(error > 0)) {
    error <- max(0.1 * abs(estimate[j]), 1e-3)
  } else {
    slope[fit$is_free] <- fit$vcov[, sum(fit$is_free[1:j])] / error^2
  }
  list(
    name = name, at = at, report = report, error = error,
    edge = function(side) if (side < 0) fit$lower[j] else fit$upper[j],
    peak = list(
      value = estimate[j], par = estimate, loglik = fit$loglik, z = 0,
      slope = replace(slope, is.na(slope), 0)
    )
  )
}

# Points from the peak outwards, about `rise` apart in z, until that passes
# `reach`, or the parameter meets its bound or is as good as infinite.
walk_profile <- function(profiler, side, reach, rise) {
  last <- profiler$peak
  points <- list(last)
  stride <- rise * profiler$error
  edge <- profiler$edge(side)
  while (abs(last$z) < reach && last$value != edge && length(points) < 40) {
    for (shrink in 4^-(0:8)) {
      value <- last$value + side * stride * shrink
      if (side * value > side * edge) value <- edge
      point <- profiler$at(value, last)
      if (abs(point$z) - abs(last$z) < 3 * rise) break
    }
    gained <- max(abs(point$z) - abs(last$z), rise / 3)
    stride <- stride * shrink * rise / gained
    last <- point
    points <- c(points, list(last))
    if (abs(value - profiler$peak$value) > 1e6 * profiler$error) break
  }
  points
}

#' @rdname profile.cuda_mle
#' @export
confint.cuda_profile <- function(object, parm = NULL, level = 0.95, ...) {
  check_no_dots(...)
  check_fraction(level, "level")
  names <- unique(object$parameter)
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
  names <- unique(x$parameter)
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
