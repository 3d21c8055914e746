# Printing and plotting a mixed model.

part_titles <- c(
  cond = "Fixed effects", zi = "Zero inflation (logit)",
  disp = "Dispersion (log)"
)

#' @export
summary.cuda_glmm <- function(object, ...) {
  parts <- rlang::set_names(names(check_format(object)$model$parts))
  tables <- lapply(parts, function(name) {
    coefficient_table(fixef(object, name), sqrt(diag(vcov(object, name))))
  })
  if (has_one_dispersion(object)) tables$disp <- NULL
  groups <- object$model$groups
  structure(class = "summary.cuda_glmm", c(
    object[c(
      "call", "REML", "nobs", "na.action", "converged", "problems",
      "iterations", "device"
    )],
    list(
      family = object$spec$name, link = object$spec$link,
      logLik = logLik(object), coefficients = tables$cond,
      zi = tables$zi, disp = tables$disp,
      sigma = if (has_one_dispersion(object)) sigma(object),
      varcor = lapply(parts, function(name) VarCorr(object, component = name)),
      ngrps = lengths(lapply(groups, `[[`, "levels")),
      singular = singular_text(object)
    )
  ))
}

#' @export
print.cuda_glmm <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print_mixed(summary(x), digits, function(table) {
    print(stats::setNames(table[, 1], rownames(table)), digits = digits)
  })
  invisible(x)
}

#' @export
print.summary.cuda_glmm <- function(x, digits = max(3, getOption("digits") - 3),
                                    ...) {
  print_mixed(x, digits, function(table) {
    stats::printCoefmat(table, digits = digits, ...)
  })
  invisible(x)
}

print_mixed <- function(x, digits, print_table) {
  check_digits(digits)
  writeLines(c(
    "Call:", short_call(x$call), "",
    sprintf(
      "Family: %s (%s link), fitted by %s", x$family, x$link,
      if (x$REML) "REML" else "maximum likelihood"
    )
  ))
  tables <- list(cond = x$coefficients, zi = x$zi, disp = x$disp)
  for (name in names(Filter(length, x$varcor))) {
    of <- c(cond = "", zi = " on zero inflation", disp = " on the dispersion")
    writeLines(c("", paste0("Random effects", of[[name]], ":")))
    print(x$varcor[[name]], digits = digits)
  }
  for (name in names(Filter(length, tables))) {
    writeLines(c("", paste0(part_titles[[name]], ":")))
    print_table(tables[[name]])
  }
  is_shown <- x$family == "gaussian" && length(x$varcor$cond) > 0
  if (!is.null(x$sigma) && !is_shown) {
    sigma <- format(x$sigma, digits = digits)
    writeLines(c("", paste("Dispersion, as sigma():", sigma)))
  }
  x$loglik <- c(x$logLik)
  print_footing(x, digits, attr(x$logLik, "df"), if (length(x$ngrps) > 0) {
    paste("Groups:", toString(paste(names(x$ngrps), format_count(x$ngrps))))
  })
  writeLines(strwrap(x$singular, exdent = 2))
}

# Beyond so many points, a plot is slow to draw and shows no more.
most_points <- 20000

#' @rdname predict.cuda_glmm
#' @export
plot.cuda_glmm <- function(x, ...) {
  residuals <- stats::residuals(x, "scaled")
  fitted <- stats::fitted(x)
  shown <- which(is.finite(residuals))
  shown <- shown[across(length(shown), min(length(shown), most_points))]
  local_panels(2, "Scaled residuals")
  opacity <- if (length(shown) > 500) 0.3 else 0.8
  colour <- grDevices::adjustcolor(two_colours[2], opacity)
  points <- function(x, y) {
    draw_points(x, y, list(pch = 16, cex = 0.6, col = colour), list(...))
  }
  new_panel(fitted, residuals, "Fitted value", "Residual")
  graphics::abline(h = 0, lty = 2, col = "grey50")
  points(fitted[shown], residuals[shown])
  smooth <- stats::lowess(fitted[shown], residuals[shown], iter = 0)
  graphics::lines(smooth, col = two_colours[1], lwd = 2)
  quantiles <- stats::qnorm(stats::ppoints(length(shown)))
  new_panel(quantiles, residuals, "Normal quantile", "Residual")
  graphics::abline(0, 1, lty = 2, col = "grey50")
  points(quantiles, sort(residuals[shown]))
  invisible(x)
}

#' @rdname cuda_glmm-methods
#' @export
plot.cuda_ranef <- function(x, ...) {
  if (length(x) == 0) abort_argument("The model has no random effects to plot.")
  groups <- rep(names(x), lengths(x))
  columns <- sequence(lengths(x))
  panels <- seq_len(min(length(groups), 12))
  local_panels(length(panels), "Random effects, with 95% intervals")
  for (k in panels) {
    table <- x[[groups[k]]]
    errors <- attr(table, "std.error")[, columns[k]] %||% numeric(nrow(table))
    plot_effects(
      stats::setNames(table[[columns[k]]], rownames(table)), errors,
      names(table)[columns[k]], groups[k], ...
    )
  }
  invisible(x)
}

# The levels are in the order of their effects, and a few have their labels.
plot_effects <- function(.values, .errors, .name, .group, ...) {
  ranks <- across(length(.values), min(length(.values), 500))
  shown <- order(.values)[ranks]
  limits <- wald_limits(.values[shown], .errors[shown], 0.95)
  has_labels <- length(shown) <= 30
  new_panel(
    c(limits, 0), ranks, .name,
    if (has_labels) .group else paste("Rank of", .group),
    yaxt = if (has_labels) "n" else "s"
  )
  if (has_labels) {
    graphics::axis(
      2, ranks, names(.values)[shown],
      las = 1, cex.axis = 0.7, gap.axis = 0.1
    )
  }
  graphics::abline(v = 0, lty = 2, col = "grey50")
  graphics::segments(limits[, 1], ranks, limits[, 2], col = "grey65")
  size <- if (has_labels) 1 else 0.4
  style <- list(pch = 16, cex = size, col = two_colours[2])
  draw_points(.values[shown], ranks, style, list(...))
}

# The user's graphical parameters, which are `given`, replace those of `style`.
draw_points <- function(x, y, style, given) {
  do.call(graphics::points, c(list(x, y), utils::modifyList(style, given)))
}
