# A cuda_mixture's methods.

#' @rdname cuda_mixture
#' @param object,x A fit.
#' @param newdata New values. The default is the values to which the mixture was
#'   fitted.
#' @param type `"probs"` gives a matrix of the probability that each value comes
#'   from each component. `"class"` gives the number of the most probable
#'   component.
#' @param ... For `plot()`, further arguments of [hist()].
#' @export
predict.cuda_mixture <- function(object, newdata = NULL,
                                 type = c("probs", "class"), ...) {
  check_no_dots(...)
  type <- check_choice(type, c("probs", "class"), "type")
  y <- newdata %||% check_format(object)$likelihood$data$y %||% abort_no_rows()
  y <- clean_variable(if (is.list(y) && length(y) == 1) y[[1]] else y)
  if (!is_numbers(y) && !is_time(y)) abort_must_be(y, "newdata", "numbers")
  probs <- softmax(component_logs(as.double(y), object$components))
  colnames(probs) <- seq_len(ncol(probs))
  if (type == "probs") probs else max.col(probs, "first")
}

#' @export
fitted.cuda_mixture <- function(object, ...) predict(object)

#' @export
update.cuda_mixture <- update_ready_made

#' @export
print.cuda_mixture <- function(x, digits = max(3, getOption("digits") - 3),
                               ...) {
  check_digits(digits)
  print_heading(check_format(x), paste("Components,", x$family))
  print(x$components, digits = digits)
  print_footing(x, digits)
  invisible(x)
}

#' @rdname cuda_mixture
#' @export
plot.cuda_mixture <- function(x, ...) {
  y <- check_format(x)$likelihood$data$y %||% abort_no_rows()
  settings <- list(...)
  is_count <- x$family == "poisson"
  breaks <- settings$breaks %||% if (is_count && diff(range(y)) <= 100) {
    seq(min(y) - 0.5, max(y) + 0.5)
  } else {
    min(100, max(15, 2 * length(y)^(1 / 3) * sqrt(nrow(x$components))))
  }
  bars <- graphics::hist(y, breaks, plot = FALSE)
  bins <- cut(y, bars$breaks, include.lowest = TRUE)
  mass <- tapply(x$likelihood$weights %||% (0 * y + 1), bins, sum, default = 0)
  bars$density <- c(mass) / sum(mass) / diff(bars$breaks)

  grid <- seq(min(bars$breaks), max(bars$breaks), length.out = 800)
  grid <- sort(c(grid, x$components$mean))
  if (is_count) grid <- unique(pmin(pmax(round(grid), min(y)), max(y)))
  parts <- exp(component_logs(grid, x$components))
  defaults <- list(
    freq = FALSE, col = "grey90", border = "white", main = NULL,
    xlab = short_call(x$call$y),
    ylim = c(0, min(max(bars$density, rowSums(parts)), 2 * max(bars$density)))
  )
  settings$breaks <- NULL
  defaults[names(settings)] <- settings
  do.call(plot, c(list(bars), defaults))
  graphics::lines(grid, rowSums(parts), lwd = 3)
  colours <- grDevices::hcl.colors(max(2, ncol(parts)), "Dark 3")
  graphics::matlines(grid, parts, lty = 2, lwd = 2, col = colours)
  invisible(x)
}

# nolint start: object_name_linter.

#' @export
likelihood_of.cuda_mixture <- function(fit, by_case = FALSE) {
  record <- NextMethod()
  if (!is.null(record$data)) record$fn <- natural_mixture_rows[[fit$family]]
  record
}

# A function also gets the last proportion, which is 1 less the others.
#' @export
estimates_of.cuda_mixture <- function(fit, vcov) {
  known <- NextMethod()
  k <- nrow(fit$components)
  p <- length(known$names)
  places <- append(seq_len(p), p + 1, k - 1)
  first <- seq_len(k - 1)
  own <- known$covariance(seq_len(p))
  last <- -colSums(own[first, , drop = FALSE])
  whole <- rbind(cbind(own, last), c(last, -sum(last[first])))
  whole <- unname(whole[places, places])
  par <- as.list(fit$components)
  list(
    par = par, names = parameter_labels(par), errors = sqrt(diag(whole)),
    covariance = function(places) whole[places, places, drop = FALSE]
  )
}

# nolint end

# Row functions of the parameters that a fit reports, for profiles and scores.
natural_mixture_rows <- list(
  normal = function(y, mean, sd, proportion = NULL) {
    log(sum(c(proportion, 1 - sum(proportion)) * stats::dnorm(y, mean, sd)))
  },
  poisson = function(y, mean, proportion = NULL) {
    log(sum(c(proportion, 1 - sum(proportion)) * stats::dpois(y, mean)))
  }
)
