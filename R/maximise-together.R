# Many searches on one model at once (src/likelihood/ascent.h).

batch_outcomes <- c(
  "converged", "separation", "singular", "unfinished", "impossible"
)

# `starts` has a column for each search, which covers the rows after `first` up
# to `end`. `box` is from as_box(). `draws` is from resampler(), or NULL.
#
# The result has `par` and `variance` like `starts`, and for each search its
# `value`, `outcome` and `iterations`.
maximise_together <- function(model, starts, box, control, first = 0,
                              end = model$rows, draws = NULL) {
  p <- nrow(starts)
  count <- ncol(starts)
  check_dense(p)
  first <- rep_len(as.double(first), count)
  end <- rep_len(as.double(end), count)
  bound <- function(x) ifelse(box$is_free, x, box$start)
  at_once <- min(draws$at_once, 1 + floor(2^22 / p^2), 2^16)
  if (control$progress) cli::cli_progress_bar("Fitting", total = count)

  found <- list()
  for (from in seq(1, count, by = at_once)) {
    chosen <- from:min(from + at_once - 1, count)
    found[[length(found) + 1]] <- cpp_model_ascend(
      model$pointer,
      list(
        par = starts[, chosen], first = first[chosen], end = end[chosen],
        resample = seq_along(chosen) - 1L
      ),
      if (!is.null(draws)) draws$make(chosen),
      if (is_spread(model)) function(tasks) spread_tasks(model, tasks, draws),
      bound(box$lower), bound(box$upper),
      min(control$maxit, .Machine$integer.max), control$epsilon,
      unconfirmed_gain(model)
    )
    if (control$trace) message(max(chosen), " of ", count, " searches done")
    if (control$progress) cli::cli_progress_update(set = max(chosen))
  }
  found <- do.call(Map, c(list(c), found))
  dim(found$par) <- dim(found$variance) <- dim(starts)
  found$outcome <- batch_outcomes[found$outcome]
  found
}

check_dense <- function(p) {
  if (p > max_dense_parameters) {
    abort_argument(
      "Fitting many at once takes at most {format_count(max_dense_parameters)}
       parameters, not {format_count(p)}."
    )
  }
}

# A bullet for each kind of failure, with how many it befell.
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
