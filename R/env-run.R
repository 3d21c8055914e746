# Runs an environment's stages, and keeps track of whether that went well.

# Queues the stages from the start of the group `from` to the end of `to`. They
# can be repeated `steps` times only if no kernel of the user's is among them.
queue_stages <- function(self, program, from, to, steps = 1,
                         has_actions = FALSE, outputs = list(slots = 0L)) {
  first <- program$ranges[[from]][1]
  last <- program$ranges[[to]][2]
  policy <- program$ranges$policy
  skipped <- if (has_actions && policy[1] == policy[2]) policy[1] else 0L
  pauses <- program$pauses[program$pauses >= first & program$pauses <= last]
  is_whole_step <- from == "choose" && to == last_group(self) &&
    length(pauses) == 0
  launch <- function(first, last) {
    cpp_env_launch(
      program$pointer, self$arrays, c(first, last, skipped), steps,
      is_whole_step, self$key, self$status, outputs
    )
  }
  for (pause in pauses) {
    if (pause > first) launch(first, pause - 1L)
    phase <- program$stages[[pause]]$kernel_phase
    if (!is.null(phase)) launch_kernel_phase(self, phase)
    first <- pause + 1L
  }
  launch(first, last)
}

# Runs them, after `act()` if that is to choose the actions. Returns the most
# episodes that one environment has among a rollout's outputs.
run_stages <- function(self, program, from, to = from, steps = 1, act = NULL,
                       has_actions = !is.null(act), ...) {
  one_step <- function() {
    if (!is.null(act)) act()
    queue_stages(self, program, from, to, 1, has_actions, ...)
  }
  has_kernels <- length(program$pauses) > 0
  self$condition <- if (has_kernels) "broken" else "unknown"
  if (!has_kernels && is.null(act)) {
    queue_stages(self, program, from, to, steps, has_actions, ...)
  } else if (steps == 1) {
    one_step()
  } else {
    graph <- cuda_capture(one_step())
    on.exit(cuda_free(graph))
    cuda_launch(graph, times = steps)
  }
  status <- cpp_array_download(self$status, 3)
  self$condition <- if (any(status != 0)) "unknown" else "sound"
  if (status[2] != 0) {
    abort_environment("The work was interrupted, and can't be resumed.")
  }
  status[3]
}

last_group <- function(self) if (self$auto_reset) "log" else "finish"

check_env_is_here <- function(self) {
  if (!cpp_is_live(self$status@pointer)) {
    abort_environment(c(
      "This environment comes from another R process, and its data are gone.",
      i = "Save {.code env$snapshot()} instead, and {.code $restore()} it to a
           new {.fn cuda_env}."
    ))
  }
}

# After an error or Ctrl-C, the device knows whether every step was finished.
check_env_is_sound <- function(self) {
  check_env_is_here(self)
  if (self$condition == "unknown") {
    is_broken <- cpp_array_download(self$status, 1) != 0
    if (!is_broken) forget_failure(self)
    self$condition <- if (is_broken) "broken" else "sound"
  }
  if (self$condition == "broken") {
    abort_environment(c(
      "An error or Ctrl-C left the environment in the middle of a step.",
      i = "To go on, call
           {.code $reset()} or {.code $restore()}."
    ))
  }
}

forget_failure <- function(self) {
  cuda_sync(self$status)
  cpp_array_zero(self$status)
  cpp_array_zero(self$arrays$.episodes)
  self$condition <- "sound"
}

step_env <- function(self, actions) {
  check_env_is_sound(self)
  set_actions(self, actions)
  run_stages(self, self$program, "choose", last_group(self), has_actions = TRUE)
}

reset_env <- function(self, state, which) {
  check_env_is_here(self)
  envs <- seq_len(self$n_envs)
  if (is_string(which)) which <- self$arrays[[field_named(self, which)]]
  if (!is.null(which)) envs <- chosen_envs(which, self$n_envs)
  state <- checked_state(self, state, envs, is.null(which))
  if (is.null(which)) start_afresh(self) else check_env_is_sound(self)

  cuda_copy(self$arrays$.selected, seq_len(self$n_envs) %in% envs)
  if (length(state) == 0) {
    return(run_stages(self, self$program, "start", "clear"))
  }
  last <- names(self$program$ranges)
  run_stages(self, self$program, "start", last[match("observe", last) - 1])
  for (name in names(state)) {
    value <- state[[name]]
    if (!is.null(which)) value <- with_rows(pull_field(self, name), envs, value)
    push_replicated(self$arrays[[name]], value, name)
  }
  run_stages(self, self$program, "observe", "clear")
}

# Nothing of the past is left, so set.seed() decides all that follows.
start_afresh <- function(self) {
  forget_failure(self)
  self$key <- new_key()
  for (name in intersect(c(".ticks", "final_obs"), names(self$arrays))) {
    cpp_array_zero(self$arrays[[name]])
  }
  actions <- self$arrays[["action"]]
  if (!is.null(actions)) cuda_copy(actions, actions@type == "integer")
}

# Unless it is for all environments, each value comes back with a row for each
# of `envs`.
checked_state <- function(self, state, envs, is_for_all) {
  state <- check_named_list(state, "state")
  known <- c(names(self$spec$state), "time")
  unknown <- setdiff(names(state), known)
  if (length(unknown) > 0) {
    abort_argument(c(
      "{.arg state} has {.code {unknown[1]}}, which is no state.",
      i = "It can have {.code {known}}."
    ))
  }
  Map(function(value, name) {
    field <- self$fields[[name]]
    what <- paste0("`state$", name, "`")
    if (is_cuda_array(value)) value <- pull_replicated(value)
    value <- for_field(self, name, value)
    has_all <- is_for_all || length(envs) < self$n_envs &&
      length(value) == self$n_envs * prod(field$dim)
    rows <- if (has_all) self$n_envs else length(envs)
    as_replicated(value, c(rows, field$dim), field$type, what)
    if (has_all && !is_for_all) matrix(value, rows)[envs, ] else value
  }, state, names(state))
}

with_rows <- function(x, rows, value) {
  flat <- matrix(x, NROW(x))
  flat[rows, ] <- value
  `dim<-`(flat, dim(x))
}
