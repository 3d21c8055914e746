# cuda_mle() from many starts.

# A column for each start, within the box.
as_starts <- function(starts, model, names, box) {
  if (is_numbers(starts) && length(starts) == 1 && is.null(dim(starts))) {
    check_size(starts, "starts", 1e6)
    return(scatter_starts(starts, box))
  }
  if (is.matrix(starts) || is.data.frame(starts)) {
    rows <- as.matrix(starts)
    starts <- lapply(seq_len(nrow(rows)), function(i) {
      stats::setNames(rows[i, ], colnames(rows))
    })
  }
  if (!is.list(starts) || length(starts) == 0) {
    abort_argument(
      "{.arg starts} must be a count, a matrix with a row for each, or a list of
       them, not {describe(starts)}."
    )
  }
  if (any(names(starts) %in% names(model$start))) {
    abort_argument(c(
      "{.arg starts} is named like one start, and must be a list of them.",
      i = "A data frame can have a column for each parameter."
    ))
  }
  columns <- vapply(starts, FUN.VALUE = box$start, function(start) {
    given <- spread_over(start, "starts", model, names)
    ifelse(is.na(given) | !box$is_free, box$start, given)
  })
  if (!all(is.finite(columns))) abort_argument("{.arg starts} must be finite.")
  matrix(pmin(pmax(columns, box$lower), box$upper), length(names))
}

# The first is the box's own. A draw beyond a bound is reflected.
scatter_starts <- function(count, box) {
  p <- length(box$start)
  draws <- matrix(stats::rnorm(p * count), p)
  width <- box$upper - box$lower
  x <- box$start + pmax(abs(box$start), 1) * draws
  x <- ifelse(x < box$lower, 2 * box$lower - x, x)
  x <- ifelse(x > box$upper, 2 * box$upper - x, x)
  is_closed <- is.finite(width)
  x[is_closed, ] <- (box$lower + width * stats::pnorm(draws))[is_closed, ]
  x[, 1] <- box$start
  x[!box$is_free, ] <- box$start[!box$is_free]
  x
}

# The `best` start for maximise(), the distinct `maxima`, and what each start
# `reached`.
try_starts <- function(model, starts, names, box, control) {
  found <- maximise_together(model, starts, box, control)
  is_maximum <- found$outcome == "converged"
  ranking <- order(!is_maximum, -found$value)
  best <- ranking[1]
  highest <- max(found$value, -Inf, na.rm = TRUE)
  if (is_maximum[best] && highest > found$value[best] + 1e-4) {
    cli::cli_warn(
      "A start that found no maximum reached a log-likelihood of
       {format(highest)}, above the best maximum's
       {format(found$value[best])}.",
      class = "rcudaenv_warning_fit"
    )
  }
  list(
    best = found$par[, best], iterations = found$iterations[best],
    maxima = distinct_maxima(found, ranking[is_maximum[ranking]], names),
    reached = ifelse(is_maximum, found$value, NA)
  )
}

# Two are the same if they are within a hundredth of a standard error.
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

print_maxima <- function(fit) {
  if (is.null(fit$maxima)) {
    return()
  }
  writeLines(cli::pluralize(
    "{sum(fit$maxima$starts)} of {length(fit$starts)} start{?s} reached ",
    "{nrow(fit$maxima)} distinct maxim{?um/a}: see `$maxima`."
  ))
}
