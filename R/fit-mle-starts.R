# cuda_mle() from many starts.

# The `best` start for maximise(), the distinct `maxima`, and what each start
# `reached`.
try_starts <- function(objective, space, control, starts, names, constraints) {
  found <- if (length(constraints) == 0) {
    maximise_together(objective, space, control, starts)
  } else {
    constrained_starts(objective, space, control, starts, constraints)
  }
  is_maximum <- found$outcome == "converged"
  ranking <- order(!is_maximum, -found$value)
  best <- ranking[1]
  highest <- max(found$value, -Inf, na.rm = TRUE)
  if (is_maximum[best] && highest > found$value[best] + 1e-4) {
    warn_of_fit(
      "A start that found no maximum reached a log-likelihood of
       {format(highest)}, above the best maximum's
       {format(found$value[best])}."
    )
  }
  list(
    best = found$par[, best], iterations = found$iterations[best],
    maxima = distinct_maxima(found, ranking[is_maximum[ranking]], names),
    reached = ifelse(is_maximum, found$value, NA)
  )
}

# Two maxima are the same if they are within a hundredth of a standard error.
distinct_maxima <- function(found, ranking, names) {
  leaders <- counts <- integer()
  while (length(ranking) > 0) {
    leader <- ranking[1]
    tolerance <- pmax(
      0.01 * sqrt(found$variance[, leader]), 1e-8 * abs(found$par[, leader]),
      na.rm = TRUE
    )
    gaps <- abs(found$par[, ranking, drop = FALSE] - found$par[, leader])
    is_same <- colSums(gaps > tolerance) == 0
    leaders <- c(leaders, leader)
    counts <- c(counts, sum(is_same))
    ranking <- ranking[!is_same]
  }
  data.frame(
    logLik = found$value[leaders], starts = counts,
    `colnames<-`(t(found$par[, leaders, drop = FALSE]), names),
    check.names = FALSE
  )
}
