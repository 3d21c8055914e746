# Many searches on one model at once (src/inference/ascent.h).

# `starts` has a column for each search, which covers the rows after `first` up
# to `end`. `box` is from as_box(). `draws` is from resampler(), or NULL.
# `basis` is as in maximise().
#
# The result has each search's `value`, `outcome` and `iterations`. Its `par`
# is a matrix like `starts`, and so, for the user's parameters, are `variance`
# and `is_estimated`. Where some run off or are undetermined, the others are
# still estimated.
maximise_together <- function(model, starts, box, control, first = 0,
                              end = model$rows, draws = NULL, basis = NULL) {
  p <- nrow(starts)
  count <- ncol(starts)
  check_dense(p)
  first <- rep_len(as.double(first), count)
  end <- rep_len(as.double(end), count)
  bounds <- lapply(box[c("lower", "upper")], function(bound) {
    ifelse(box$is_free, bound, box$start)
  })
  settings <- ascent_settings(model, bounds, control, basis, is_alone = FALSE)
  # A GPU or a cluster pays for each round. A CPU is faster with so few searches
  # that they stay in its cache.
  most <- if (!is_spread(model) && model$device == "cpu") 2^11 else 2^16
  at_once <- min(draws$at_once, 1 + floor(2^22 / p^2), most)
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
      NULL, settings
    )
    if (control$trace) message(max(chosen), " of ", count, " searches done")
    if (control$progress) cli::cli_progress_update(set = max(chosen))
  }
  found <- do.call(Map, c(list(c), found))
  found$outcome <- findings[found$outcome]
  found$is_estimated <- found$finding <= match("bound", findings) &
    rep(found$outcome != "unfinished", each = p)
  by_parameter <- c("par", "variance", "is_estimated")
  found[by_parameter] <- lapply(found[by_parameter], matrix, p)
  found
}

# The values, gradients and Hessians of `tasks` (src/bindings/task.cpp).
task_sums <- function(model, tasks) {
  if (is_spread(model)) {
    spread_tasks(model, tasks, NULL)
  } else {
    cpp_model_tasks(model$pointer, tasks, NULL)
  }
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
