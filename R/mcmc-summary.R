# The table of a cuda_mcmc's posterior, and how it and the fit are printed.

#' Summarise a posterior
#'
#' `summary()` gives a table of the variables of a [cuda_mcmc()] fit, with the
#' diagnostics of the posterior package. Printing the fit describes the run, and
#' shows a shorter table of the first 12 variables that aren't random effects.
#' If the sampler found problems, every print of the fit, of its summary or of a
#' part of the summary ends with them.
#'
#' A parameter that multiplies a named column, as of a `design`, is printed with
#' that column's name beside its own, as in `beta[2] speed`. Either name selects
#' it.
#'
#' The diagnostics rank the draws, which takes several seconds for each million.
#' A printed fit therefore uses at most 50,000 draws and 128 chains, and says so
#' if there are more.
#'
#' @param object,x A `cuda_mcmc`.
#' @param variables The names or positions of variables. A name such as `"beta"`
#'   selects all the elements, and `"beta[2]"` selects one. `"lp__"` is the log
#'   density that was sampled. The default is every variable but that.
#' @param probs The probabilities of the quantiles.
#' @param max_draws The most draws to use. The first chains are taken whole, and
#'   there is always at least one.
#' @param digits The significant digits to print of each standard deviation. The
#'   mean and quantiles beside it get as many decimal places.
#' @param ... Not used.
#' @returns `summary()` gives a data frame with a row for each variable, and
#'   these columns:
#'
#'   * `variable`, `mean` and `sd`, and quantiles such as `q2.5`.
#'   * `rhat` is the rank-normalised R-hat, which compares the halves of all the
#'     chains. It should be below 1.01.
#'   * `ess_bulk` and `ess_tail` are effective sample sizes, for the centre of
#'     the distribution and for its 5% and 95% quantiles. They should be over
#'     400.
#'   * `mcse_mean` and `mcse_sd` are the Monte Carlo standard errors of `mean`
#'     and `sd`.
#'
#'   The last five are NA for a variable that is constant, such as the diagonal
#'   of a correlation matrix, or whose draws aren't all finite.
#' @references Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Buerkner,
#'   P.-C. (2021). Rank-normalization, folding, and localization: an improved
#'   R-hat for assessing convergence of MCMC. *Bayesian Analysis*, 16, 667-718.
#' @seealso [cuda_mcmc-methods] for draws and estimates, [plot.cuda_mcmc()], and
#'   [loo.cuda_mcmc()] to compare models.
#' @examples
#' ll <- cuda_loglik(
#'   function(dist, x, beta, sigma) dnorm(dist, x %*% beta, sigma, log = TRUE),
#'   cars, list(beta = c(0, 0), sigma = 10), design = list(x = ~speed)
#' )
#' fit <- cuda_mcmc(ll, lower = list(sigma = 0))
#' fit
#' summary(fit, "beta", probs = c(0.1, 0.9))
#' @export
summary.cuda_mcmc <- function(object, variables = NULL,
                              probs = c(0.025, 0.5, 0.975), max_draws = Inf,
                              ...) {
  check_no_dots(...)
  chosen <- chosen_variables(object, variables)
  if (!is.numeric(probs) || !isTRUE(all(probs >= 0 & probs <= 1))) {
    abort_must_be(probs, "probs", "numbers from 0 to 1")
  }
  chains <- seq_len(chains_within(object, max_draws))
  structure(
    posterior_table(object, chosen, unique(c(probs)), chains = chains),
    class = c("summary.cuda_mcmc", "data.frame"), problems = object$problems,
    aliases = object$aliases
  )
}

mixing_measures <- c("rhat", "ess_bulk", "ess_tail")

error_measures <- c("mcse_mean", "mcse_sd")

# The dots choose the iterations and chains, as in variable_draws().
posterior_table <- function(fit, chosen, probs,
                            measures = c(mixing_measures, error_measures),
                            ...) {
  columns <- c("mean", "sd", sprintf("q%s", 100 * probs), measures)
  row <- function(x) {
    c(
      mean(x), stats::sd(x), posterior::quantile2(x, probs, names = FALSE),
      measure_draws(x, measures)
    )
  }
  table <- for_variables(fit, chosen, row, numeric(length(columns)), ...)
  dimnames(table) <- list(NULL, columns)
  data.frame(variable = names(chosen), table, check.names = FALSE)
}

# Applies posterior's functions of these names to a matrix of chains.
measure_draws <- function(x, measures) {
  spread <- stats::sd(x)
  if (!is.finite(spread) || is_rounding(spread, x[1])) {
    return(rep(NA_real_, length(measures)))
  }
  # posterior takes a variable on a tiny scale for a constant. Dividing by a
  # power of two loses no digits.
  unit <- 2^round(log2(spread))
  x <- x / unit
  vapply(measures, FUN.VALUE = numeric(1), USE.NAMES = FALSE, function(name) {
    # It warns when it caps the ESS of antithetic chains, which are no problem.
    value <- suppressWarnings(getExportedValue("posterior", name)(x))
    if (name %in% error_measures) value * unit else value
  })
}

# Whether a `spread` about `centre` may be only rounding error, as in the sum of
# a simplex.
is_rounding <- function(spread, centre) {
  spread <= 8 * .Machine$double.eps * abs(centre)
}

# A data frame loses its attributes when columns are chosen.
#' @export
`[.summary.cuda_mcmc` <- function(x, ...) {
  part <- with_classed_errors(NextMethod(), "Can't subset the summary.")
  if (is.data.frame(part)) {
    for (name in c("problems", "aliases")) attr(part, name) <- attr(x, name)
  }
  part
}

#' @export
print.summary.cuda_mcmc <- function(x, digits = 3, ...) {
  print_posterior_table(x, check_digits(digits), attr(x, "aliases"))
  print_lines(x, problem_lines(attr(x, "problems")))
}

#' @rdname summary.cuda_mcmc
#' @export
print.cuda_mcmc <- function(x, digits = 3, ...) {
  digits <- check_digits(digits)
  shown <- utils::head(main_variables(x), 12)
  # Comparing chains needs a few of them, however long they are.
  chains <- min(count_chains(x), 128, max(4, chains_within(x, 5e4)))
  iterations <- min(count_iterations(x), 5e4 %/% chains)
  table <- posterior_table(
    x, shown, c(0.025, 0.975), mixing_measures,
    iterations = seq_len(iterations), chains = seq_len(chains)
  )
  writeLines(c(run_lines(x), ""))
  print_posterior_table(table, digits, x$aliases)
  print_lines(
    x, omission_lines(x, length(shown), iterations * chains),
    problem_lines(x$problems)
  )
}

run_lines <- function(fit) {
  seconds <- format(sum(fit$seconds[c("warmup", "sampling")]), digits = 2)
  c(
    paste0(
      "<cuda_mcmc> ", count_of(count_chains(fit), "chain"), " of ",
      count_of(count_iterations(fit), "draw"), " on ", fit$device, ", after ",
      format_count(fit$warmup), " of warm-up (", seconds, " s)"
    ),
    report_line(
      "Sampler", "step size ", format(fit$step_size, digits = 2), ", ",
      format_count(signif(mean(fit$sampler$n_leapfrog), 3)),
      " gradients per draw, ",
      count_of(sum(fit$sampler$divergent), "divergence")
    ),
    labelled_lines("Priors", fit$priors),
    labelled_lines("Rejected", rejection_lines(fit))
  )
}

count_of <- function(n, noun) {
  paste0(format_count(n), " ", noun, if (n != 1) "s")
}

# Like report_line(), for any number of `texts`, which it wraps.
labelled_lines <- function(label, texts) {
  if (length(texts) > 0) {
    lines <- strwrap(texts, getOption("width") - 12, exdent = 2)
    c(report_line(label, lines[1]), sprintf("%12s%s", "", lines[-1]))
  }
}

# Rejections in the warm-up alone do no harm, so their cause isn't shown.
rejection_lines <- function(fit) {
  rejections <- fit$rejections
  needs_cause <- rejections$sampling > 0 &&
    !"rejections" %in% names(fit$problems)
  if (rejections$warmup + rejections$sampling > 0) {
    c(
      paste0(
        count_of(rejections$warmup, "proposal"), " in warm-up and ",
        format_count(rejections$sampling), " after it, for a NaN or an error"
      ),
      if (needs_cause) sprintf("First cause: %s", rejections$cause)
    )
  }
}

# Says what a table of so many `variables` and `draws` leaves out.
omission_lines <- function(fit, variables, draws) {
  all <- dim(fit$draws)[3]
  parts <- c(
    if (variables < all) paste(variables, "of", count_of(all, "variable")),
    if (draws < count_draws(fit)) {
      paste(format_count(draws), "of", count_of(count_draws(fit), "draw"))
    }
  )
  if (length(parts) > 0) {
    parts <- paste(parts, collapse = " and ")
    strwrap(paste0("This table has ", parts, ". summary() has them all."))
  }
}

problem_lines <- function(problems) {
  wrap <- function(text) c("", strwrap(text, initial = "! ", prefix = "  "))
  as.character(flat_map(problems, wrap))
}

# The user may have dropped, added or changed any column. As row names, the
# variables are repeated if the table is too wide for one block.
print_posterior_table <- function(table, digits, aliases) {
  table <- as.data.frame(table)
  spread <- if (is.numeric(table[["sd"]])) table[["sd"]] else NA
  is_double <- vapply(table, function(x) is.double(x) && is.vector(x), NA)
  table[is_double] <- Map(
    format_measure, table[is_double], names(table)[is_double],
    MoreArgs = list(spread = spread, digits = digits)
  )
  labels <- table[["variable"]]
  is_labelled <- is.character(labels) && length(table) > 1 &&
    !anyNA(labels) && !anyDuplicated(labels)
  if (is_labelled) {
    table$variable <- NULL
    row.names(table) <- with_aliases(labels, aliases)
  }
  print(table)
}

with_aliases <- function(labels, aliases) {
  has_one <- labels %in% names(aliases)
  own <- labels[has_one]
  replace(labels, has_one, paste(format(own), aliases[own]))
}

format_measure <- function(x, name, spread, digits) {
  if (name == "rhat") {
    sprintf("%.3f", x)
  } else if (startsWith(name, "ess_")) {
    sprintf("%.0f", x)
  } else if (grepl("^(mean|sd|q[0-9.]+)$", name)) {
    format_to_spread(x, spread, digits)
  } else {
    if (name %in% error_measures) digits <- max(digits - 1, 1)
    vapply(x, format, "", digits = digits)
  }
}

# Each of `x`, to the decimal place at which its `spread` has so many `digits`.
# Rows on very different scales then all show what their draws can tell.
format_to_spread <- function(x, spread, digits) {
  spread <- rep_len(spread, length(x))
  vapply(seq_along(x), FUN.VALUE = "", function(i) {
    is_known <- is.finite(x[i] + spread[i]) && !is_rounding(spread[i], x[i])
    if (!is_known) {
      return(format(x[i], digits = digits))
    }
    places <- digits - 1 - floor(log10(abs(spread[i])))
    if (places >= -6 && places <= digits + 4) {
      return(sprintf("%.*f", as.integer(max(places, 0)), x[i]))
    }
    mantissa <- places + floor(log10(abs(x[i])))
    sprintf("%.*e", as.integer(min(max(mantissa, 0), 15)), x[i])
  })
}
