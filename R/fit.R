# What all fitted models have in common: a format, warnings and intervals.

# Raise it when a stored field changes its meaning, and add a migration for the
# older fits to rcudaenv-released.R.
fit_format <- 5L

# Every fit has a version, but add1() gives a fit's class to a list of its own.
check_format <- function(fit) {
  is_fit <- !is.null(.subset2(fit, "format_version"))
  invisible(if (is_fit) open_saved(fit, fit_format, "fit") else fit)
}

# The record of a fit's likelihood (see loglik-record.R). A ready-made model
# saves no function, so its method supplies one. With `by_case`, a row that
# counts several different outcomes becomes a weighted row for each.
likelihood_of <- function(fit, by_case = FALSE) UseMethod("likelihood_of")

#' @export
likelihood_of.cuda_mle <- function(fit, by_case = FALSE) {
  check_format(fit)$likelihood
}

loglik_of <- function(fit, record = likelihood_of(fit)) {
  if (is.null(record$fn)) abort_no_rows()
  if (!is.null(fit$na.action)) record$omitted <- fit$na.action
  restore_loglik(record, device_of(fit)) %||% abort_no_shards()
}

abort_no_rows <- function() {
  abort_as("no_data", c(
    "This needs the rows of the data, which the fit didn't keep.",
    i = "Fit it again with {.code keep_data = TRUE}."
  ))
}

abort_no_shards <- function() {
  abort_as("no_data", c(
    "This needs the rows of the data, which stayed with the workers that read
     them.",
    i = "Make the likelihood {.code ll} again, and call
         {.code update(fit, ll = ll, start = fit$par)}."
  ))
}

# For each kind of problem that maximise() found, the names that it concerns.
name_problems <- function(found, names) {
  Filter(length, lapply(found$problems, function(flags) names[flags]))
}

problem_messages <- list(
  separation = c(
    "The likelihood has no maximum: {.code {names}} {?runs/run} off towards
     infinity.",
    i = "This is separation, or a limit such as a variance of zero. Those
         estimates and their standard errors mean nothing."
  ),
  singular = c(
    "The Hessian is singular: the data don't determine {.code {names}}.",
    i = "A parameter may be redundant, a covariate may need centring, or the
         search may have gone where the likelihood is flat."
  ),
  bound = c(
    "{.code {names}} {?is/are} on a bound, or on an edge of the likelihood.",
    i = "Standard errors treat that as fixed, and the usual tests don't hold."
  ),
  unfinished = c(
    "The fit did not converge: it stopped while {.code {names}} could still
     improve.",
    i = "Another start or a higher {.code maxit} may help, unless the maximum is
         at a kink, or on an edge where several parameters together make the
         likelihood undefined."
  )
)

problem_text <- function(kind, names, lines = 1:2) {
  env <- list2env(list(names = cli::cli_vec(names, list("vec-trunc" = 12))))
  format <- function(text) {
    gsub("\\s+", " ", cli::format_inline(text, .envir = env))
  }
  vapply(problem_messages[[kind]][lines], format, "")
}

# Any `hints` are bullets that follow a failure.
warn_of_problems <- function(problems, hints = NULL) {
  for (kind in names(problems)) {
    rlang::warn(
      c(problem_text(kind, problems[[kind]]), if (kind != "bound") hints),
      class = c(paste0("rcudaenv_warning_", kind), "rcudaenv_warning_fit"),
      parameters = problems[[kind]]
    )
  }
}

print_problems <- function(problems) {
  for (kind in names(problems)) {
    writeLines(strwrap(problem_text(kind, problems[[kind]], 1), exdent = 2))
  }
}

# For many searches: a bullet for each kind of failure, with its count.
count_failures <- function(outcomes) {
  phrases <- c(
    separation = "no maximum, as under separation",
    singular = "a singular Hessian",
    unfinished = "the search didn't finish",
    impossible = "no finite log-likelihood at the start"
  )
  counts <- table(factor(outcomes, names(phrases)))
  lines <- paste0(format_count(c(counts)), ": ", phrases, ".")[counts > 0]
  rlang::set_names(lines, "*")
}

describe_quadrature <- function(report) {
  error <- signif(report$error * c(1, 1, 100), 2)
  paste0(
    "Doubling the ", report$nodes, " quadrature nodes changes the ",
    "log-likelihood by ", error[[1]],
    if (is.finite(error[[3]])) {
      paste0(
        ", estimates by up to ", error[[2]], " standard errors, and those by ",
        "up to ", error[[3]], "%."
      )
    } else {
      ", and leaves no maximum there."
    }
  )
}

# An error that could change a conclusion.
serious_error <- c(loglik = 0.5, estimate = 0.1, std.error = 0.02)

warn_of_quadrature <- function(report) {
  if (!all(report$settled) || any(report$error > serious_error)) {
    rlang::warn(
      c(describe_quadrature(report), i = if (all(report$settled)) {
        "Leave out `nodes`, and the fit takes as many as it needs."
      } else {
        paste(
          "That is the most that a fit takes, so it has not converged. The",
          "integrand may have a kink, a jump or several peaks."
        )
      }),
      class = c("rcudaenv_warning_quadrature", "rcudaenv_warning_fit")
    )
  }
}

# The table of a summary. With finite `df` its tests are t tests.
coefficient_table <- function(estimate, error, df = Inf) {
  ratio <- estimate / error
  table <- cbind(estimate, error, ratio, 2 * stats::pt(-abs(ratio), df))
  tests <- sprintf(c("%s value", "Pr(>|%s|)"), if (df < Inf) "t" else "z")
  `colnames<-`(table, c("Estimate", "Std. Error", tests))
}

wald_limits <- function(estimate, error, level) {
  limits <- estimate + outer(error, stats::qnorm((1 + c(-1, 1) * level) / 2))
  dimnames(limits) <- list(names(estimate), limit_names(level))
  limits
}

limit_names <- function(level) {
  percent <- 50 * (1 + c(-1, 1) * level)
  paste(format(percent, trim = TRUE, scientific = FALSE, digits = 3), "%")
}

# The positions of the parameters that a method's `parm` chooses.
chosen_parameters <- function(fit, parm, arg = "parm") {
  check_format(fit)
  if (is.null(parm)) {
    return(which(fit$is_free))
  }
  match_parm(parm, names(fit$coefficients), fit$par, arg)
}

check_some_parameters <- function(chosen, arg) {
  if (length(chosen) == 0) abort_argument("{.arg {arg}} chooses no parameter.")
}

# The standard errors, with NA for a fixed parameter.
mle_errors <- function(fit) {
  errors <- rep(NA_real_, length(fit$coefficients))
  if (!is.null(fit$vcov)) errors[fit$is_free] <- sqrt(variances_of(fit$vcov))
  errors
}

# How many parameters were estimated. Constraints determine some elements.
count_estimated <- function(fit) {
  determined <- vapply(fit$constraints, FUN.VALUE = 0, function(block) {
    varying <- sum(fit$is_free[block$places])
    switch(block$kind, simplex = min(varying, 1), correlation = varying / 2, 0)
  })
  sum(fit$is_free) - as.integer(sum(determined))
}

# Where a fit ended, as the start of another search.
space_of <- function(fit) {
  start <- unlist(fit$par, use.names = FALSE)
  new_space(start, fit$lower, fit$upper, fit$is_free)
}

row_noun_of <- function(fit) {
  if (is.null(fit$likelihood[["group"]])) "row" else "group"
}
