# Scores for sandwich, which takes each row of them as one observation. So a row
# with a whole frequency weight is repeated.

# Beyond so many rows of scores, or 512 MB, each stands for several
# observations. That changes only sandwich's corrections for small samples,
# which are of the size 1 + parameters / rows.
most_scores <- 1e6

# How many rows of scores each row of the fit's `record` gets.
score_copies <- function(fit, record) {
  if (is.null(record$fn)) abort_no_rows()
  counts <- whole_counts(record$weights)
  if (is.null(counts)) {
    return(rep(1, recorded_rows(record)))
  }
  most <- min(most_scores, 2^26 / sum(fit$is_free))
  ceiling(counts / max(1, sum(counts) / most))
}

recorded_rows <- function(record) record$rows %||% NROW(record$data[[1]])

# The scores, with a row for each observation. `caller` is the frame that asks.
observation_scores <- function(fit, caller) {
  record <- likelihood_of(fit, by_case = TRUE)
  copies <- score_copies(fit, record)
  weights <- record$weights %||% copies
  scores <- loglik_of(fit, record)$scores(fit$par)
  scores <- constrained_scores(fit, scores, caller)[, fit$is_free, drop = FALSE]
  colnames(scores) <- names(fit$coefficients)[fit$is_free]
  if (is_penalised(fit)) {
    # Each observation bears its share of the prior, which centres the scores.
    sums <- colSums(replace(scores * weights, weights == 0, 0))
    scores <- sweep(scores, 2, sums / sum(weights))
  }
  if (!has_enough_scores(fit, sum(weights > 0))) scores[] <- NA
  if (is.null(record$weights)) {
    return(scores)
  }
  counts <- whole_counts(weights)
  if (is.null(counts)) {
    return(replace(scores * weights, weights == 0, 0))
  }

  rows <- rep(seq_along(copies), copies)
  of_row <- record$of_row %||% seq_along(copies)
  is_clustered <- repeat_labels(caller, fit, of_row[rows])
  # Scores add up within a cluster, and otherwise their squares do.
  each <- (counts / copies)[rows]
  scores[rows, , drop = FALSE] * if (is_clustered) each else sqrt(each)
}

# At the maximum the scores add up to zero, so their rank is below their
# `count`. With too few, some robust errors would be 0. Like other errors that
# the data don't determine, they are NA.
has_enough_scores <- function(fit, count) {
  parameters <- count_estimated(fit)
  if (count <= parameters) {
    warn_of_fit(c(
      "There are no robust errors. They need more {row_noun_of(fit)}s than
       parameters, and the fit has {count} for {parameters}.",
      i = "For a series, write the likelihood by rows, with its lags as columns
           and no {.arg group}."
    ))
  }
  count > parameters
}

# vcovCL() and its kin aren't generic. They ask for the scores, and then match
# their `cluster` and `order.by` to those. So where the `caller` is one of them
# and has a label for each of the fit's rows, it gets those of these `rows`.
# Returns whether it has clusters.
repeat_labels <- function(caller, fit, rows) {
  if (!identical(topenv(caller), asNamespace("sandwich"))) {
    return(FALSE)
  }
  count <- recorded_rows(fit$likelihood)
  for (arg in intersect(c("cluster", "order.by"), names(caller))) {
    labels <- caller[[arg]] %||% attr(fit, arg)
    if (inherits(labels, "formula")) {
      frame <- stats::expand.model.frame(fit, labels)
      labels <- stats::model.frame(labels, frame, na.action = NULL)
    } else if (is.list(labels)) {
      labels <- as.data.frame(labels)
    }
    omitted <- c(fit$na.action)
    if (length(omitted) > 0 && NROW(labels) == count + length(omitted)) {
      labels <- take_rows(labels, -omitted)
    }
    if (NROW(labels) == count) caller[[arg]] <- take_rows(labels, rows)
  }
  !is.null(caller[["cluster"]])
}
