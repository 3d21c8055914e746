# Refining an objective's quadrature until more nodes would not change the fit.

max_nodes <- 511

# A change that a fit can ignore: in the log-likelihood, in an estimate as a
# fraction of its standard error, and in a standard error as a fraction of it.
settled_error <- c(loglik = 1e-3, estimate = 1e-3, std.error = 1e-3)

# Searches with more and more nodes. Counts that the user gave stay as they are,
# but their error is measured.
#
# `search(objective, before)` maximises the objective, from what it found
# `before` if that isn't NULL. `compare` is one of the two functions below.
#
# The result has the last `objective` and what was `found` there. With a
# quadrature, it also has a `report` of the most `nodes`, their `error`, and
# whether the default ones are `settled` in each fit.
settle_nodes <- function(objective, search, compare = compare_by_step) {
  found <- search(objective, NULL)
  if (is.null(objective$quadrature)) {
    return(list(objective = objective, found = found))
  }
  nodes <- function() objective$quadrature$nodes
  settled <- TRUE
  while (!is.null(nodes()$default)) {
    finer <- objective$quadrature$refine("default")
    trial <- compare(finer, found, search)
    settled <- colSums(trial$error > settled_error) == 0
    if (all(settled) || max(nodes()$default) >= max_nodes) break
    objective <- finer
    found <- trial$found %||% search(finer, found)
  }
  if (!is.null(nodes()$given)) {
    finer <- objective$quadrature$refine(c("default", "given"))
    trial <- compare(finer, found, search)
  }
  list(objective = objective, found = found, report = list(
    nodes = max(unlist(nodes())), error = apply(trial$error, 1, max),
    settled = settled
  ))
}

# The `error` of what maximise() `found`, as the changes that one Newton step on
# the `finer` objective would make.
compare_by_step <- function(finer, found, search) {
  errors <- if (!is.null(found$vcov)) sqrt(variances_of(found$vcov))
  known <- which(is.finite(errors))
  at <- finer$evaluate(found$par, if (length(known) > 0) 2L else 0L)
  is_own <- seq_along(found$par) %in% which(found$is_free)[known]
  newton <- if (length(known) > 0) {
    information <- scaled_by(principal_part(at[[3]], is_own), -1)
    solve_information(information, at[[2]][is_own])
  }
  step <- newton$solution %||% NA
  after <- sqrt(newton$variances %||% NA)
  gain <- at[[1]] - found$value
  list(error = largest_changes(gain, step, errors[known], after))
}

# The `error` of what maximise_together() `found`, by searching the `finer`
# objective. The result has what that `found` too, so it needn't be repeated.
compare_by_search <- function(finer, found, search) {
  again <- search(finer, found)
  errors <- function(x) sqrt(ifelse(x$variance > 0, x$variance, NA))
  changes <- largest_changes(
    again$value - found$value, again$par - found$par,
    errors(found), errors(again)
  )
  has_maximum <- found$outcome == "converged" | again$outcome == "converged"
  changes[, !has_maximum] <- 0
  list(error = changes, found = again)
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
