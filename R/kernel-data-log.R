# The log of a cuda_data. An entry's `log` has a copy of its array for each
# step, and `logged` says which of those are from this episode.

log_entries <- function(self, step) {
  check_required(step)
  step <- check_size(step, "step", self$meta$episode_length, least = 0)
  entries <- Filter(function(x) !is.null(x$log), self$entries)
  if (length(entries) == 0) {
    abort_argument("Nothing was added with {.code log = TRUE}.")
  }
  for (entry in entries) {
    size <- length(entry$array)
    place <- run_axis(step * size + 1, size, length(entry$log))
    cpp_array_scatter(entry$array, list(place), entry$log)
    is_new_episode <- step + 1 < length(entry$logged)
    if (is_new_episode) entry$logged <- NULL
    entry$logged[step + 1] <- TRUE
  }
}

pull_log <- function(self, name, env) {
  entry <- entry_named(self, name)
  if (is.null(entry$log)) {
    abort_argument("{.val {name}} wasn't added with {.code log = TRUE}.")
  }
  n_envs <- self$meta$n_envs
  env <- check_size(env, "env", n_envs)
  steps <- length(entry$logged)
  dim <- replicated_dim(entry$array)[-1]
  size <- prod(dim)
  axes <- list(
    run_axis(1, size, size), run_axis(env, 1, n_envs),
    run_axis(1, steps, self$meta$episode_length + 1)
  )
  part <- cuda_empty(c(rev(dim), steps), entry$log@type, self$device)
  cpp_array_gather(entry$log, axes, part)
  values <- pull_replicated(part)
  values[rep_len(is.na(entry$logged), length(values))] <- NA
  values
}
