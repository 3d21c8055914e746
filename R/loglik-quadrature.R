# How many nodes a fit's normal_expectation() takes, and what error they leave.
#
# The function's attribute `doublings` says how many times the nodes have been
# doubled, for the calls that take the `default` and those `given` a count. So
# it goes with the function to workers and into a saved fit.

max_nodes <- 511

# A change that a fit can ignore: in the log-likelihood, in an estimate as a
# fraction of its standard error, and in a standard error as a fraction of it.
settled_error <- c(loglik = 1e-3, estimate = 1e-3, std.error = 1e-3)

# An error that could change a conclusion.
serious_error <- c(loglik = 0.5, estimate = 0.1, std.error = 0.02)

# The rule of a kernel's call. The `journal` gets the counts of `nodes`.
quadrature_rule <- function(nodes, is_default, journal = NULL) {
  kind <- if (is_default) "default" else "given"
  check_size(nodes, "nodes", 200)
  nodes <- (nodes + 1) * 2^(journal$doublings[[kind]] %||% 0) - 1
  if (!is.null(journal)) {
    journal$nodes[[kind]] <- c(journal$nodes[[kind]], nodes)
  }
  hermite_rule(nodes)
}

has_nodes <- function(model) length(model$journal$nodes) > 0

# The model, with about twice the nodes in those `kinds` of call.
with_more_nodes <- function(model, kinds) {
  fn <- function_as_read(model)
  doublings <- attr(model$fn, "doublings") %||% c(default = 0, given = 0)
  attr(fn, "doublings") <- doublings + names(doublings) %in% kinds
  compile_model(set_function(model, fn))
}

# Searches with more and more nodes, until more would change nothing. Counts
# that the user gave stay as they are.
#
# `search(model, before)` maximises the model, from what it found `before` if
# that isn't NULL. `measure(model, found)` gives the changes that this finer
# model would make, from largest_changes().
#
# The result has the last `model` and what it `found`. With quadrature, it also
# has a `report` of the most `nodes`, their `error`, and whether the default
# ones are `settled` in each fit.
settle_nodes <- function(model, search, measure) {
  found <- search(model, NULL)
  if (!has_nodes(model)) {
    return(list(model = model, found = found))
  }
  settled <- TRUE
  while (!is.null(model$journal$nodes$default)) {
    finer <- with_more_nodes(model, "default")
    error <- measure(finer, found)
    settled <- colSums(error > settled_error) == 0
    if (all(settled) || max(model$journal$nodes$default) >= max_nodes) break
    model <- finer
    found <- search(model, found)
  }
  if (!is.null(model$journal$nodes$given)) {
    error <- measure(with_more_nodes(model, c("default", "given")), found)
  }
  nodes <- max(unlist(model$journal$nodes))
  report <- list(nodes = nodes, error = apply(error, 1, max), settled = settled)
  list(model = model, found = found, report = report)
}

# A column like `settled_error` for each fit, from the changes in its `loglik`
# and `estimates`, and the standard errors `before` and `after`. An estimate
# without a standard error isn't compared.
largest_changes <- function(loglik, estimates, before, after) {
  largest <- function(x) {
    x <- matrix(abs(replace(x, is.na(x), 0)), ncol = length(loglik))
    apply(rbind(0, x), 2, max)
  }
  is_lost <- is.finite(before) & !is.finite(after)
  rbind(
    loglik = largest(loglik), estimate = largest(estimates / before),
    std.error = largest(ifelse(is_lost, Inf, after / before - 1))
  )
}

# The changes that one Newton step on the `finer` model makes to maximise()'s
# result.
measure_by_step <- function(finer, found, is_free) {
  errors <- if (!is.null(found$vcov)) sqrt(diag(found$vcov))
  known <- which(is.finite(errors))
  at <- model_sums(finer, found$par, if (length(known) > 0) 2L else 0L)
  step <- after <- NA
  if (length(known) > 0) {
    own <- which(is_free)[known]
    hessian <- matrix(at[[3]], length(is_free))[own, own, drop = FALSE]
    root <- tryCatch(chol(-hessian), error = function(error) NULL)
    if (!is.null(root)) {
      covariance <- chol2inv(root)
      step <- covariance %*% at[[2]][own]
      after <- sqrt(diag(covariance))
    }
  }
  largest_changes(at[[1]] - found$value, step, errors[known], after)
}

# Between two results of maximise_together().
measure_between <- function(found, finer) {
  errors <- function(x) sqrt(ifelse(x$variance > 0, x$variance, NA))
  changes <- largest_changes(
    finer$value - found$value, finer$par - found$par,
    errors(found), errors(finer)
  )
  has_maximum <- found$outcome == "converged" | finer$outcome == "converged"
  changes[, !has_maximum] <- 0
  changes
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
