# Many searches on one objective at once. They advance in rounds, and each round
# evaluates all those that are still going.

# `starts` has a column for each search, which covers the objective's rows after
# `first` up to `end`. With `resamples`, from new_resamples(), each search gets
# one of those. `basis` is as in maximise().
#
# The result has each search's `value`, `outcome` and `iterations`. Its `par`
# is a matrix like `starts`, and so, for the user's parameters, are `variance`
# and `is_estimated`. Where some run off or are undetermined, the others are
# still estimated.
maximise_together <- function(objective, space, control, starts, first = 0,
                              end = objective$rows, resamples = NULL,
                              basis = NULL) {
  p <- nrow(starts)
  count <- ncol(starts)
  check_dense(p)
  objective$move_only(space$is_free)
  first <- rep_len(as.double(first), count)
  end <- rep_len(as.double(end), count)
  bounds <- lapply(space[c("lower", "upper")], function(bound) {
    ifelse(space$is_free, bound, space$start)
  })
  settings <- ascent_settings(objective, bounds, control, basis, FALSE)
  at_once <- min(resamples$at_once, 1 + floor(2^22 / p^2), objective$max_tasks)
  if (control$progress) cli::cli_progress_bar("Fitting", total = count)

  found <- list()
  for (from in seq(1, count, by = at_once)) {
    chosen <- from:min(from + at_once - 1, count)
    tasks <- list(
      par = starts[, chosen], first = first[chosen], end = end[chosen],
      resample = seq_along(chosen) - 1L
    )
    drawn <- if (!is.null(resamples)) resamples$draw(chosen)
    in_r <- if (is.null(objective$pointer)) {
      function(tasks) objective$evaluate_tasks(tasks, drawn)
    }
    found[[length(found) + 1]] <- cpp_model_ascend(
      objective$pointer, tasks, drawn, in_r, settings
    )
    if (control$trace) message(max(chosen), " of ", count, " searches done")
    if (control$progress) update_progress(set = max(chosen))
  }
  found <- do.call(Map, c(list(c), found))
  found$outcome <- findings[found$outcome]
  found$is_estimated <- found$finding <= match("bound", findings) &
    rep(found$outcome != "unfinished", each = p)
  by_parameter <- c("par", "variance", "is_estimated")
  found[by_parameter] <- lapply(found[by_parameter], matrix, p)
  found
}

check_dense <- function(p) {
  if (p > max_newton_parameters) {
    abort_argument(
      "Fitting many at once takes at most {format_count(max_newton_parameters)}
       parameters, not {format_count(p)}."
    )
  }
}
