# Launches an environment's stages, and keeps track of its `condition`. That is
# "sound" between steps, and "broken" in the middle of one. After an error or
# Ctrl-C it is "unknown", until the device's `status` has been read.

# Queues the stages from the start of the group `from` to the end of `to`. They
# can be repeated `steps` times only if no kernel of the user's is among them.
queue_stages <- function(self, program, from, to, steps = 1,
                         has_actions = FALSE, outputs = list(slots = 0L)) {
  first <- program$ranges[[from]][1]
  last <- program$ranges[[to]][2]
  policy <- program$ranges$policy
  skipped <- if (has_actions && policy[1] == policy[2]) policy[1] else 0L
  pauses <- program$user_kernels
  pauses <- pauses[pauses >= first & pauses <= last]
  is_whole_step <- from == "select" && to == last_group(self) &&
    length(pauses) == 0
  launch <- function(first, last) {
    cpp_env_launch(
      program$pointer, self$arrays, c(first, last, skipped), steps,
      is_whole_step, self$key, self$status, outputs
    )
  }
  for (pause in pauses) {
    if (pause > first) launch(first, pause - 1L)
    launch_user_kernel(self, program$stages[[pause]]$phase)
    first <- pause + 1L
  }
  launch(first, last)
}

launch_user_kernel <- function(self, phase) {
  values <- phase$values
  values[phase$takes_field] <- self$arrays[phase$args[phase$takes_field]]
  brackets <- list(quote(phase), self$n_envs, phase$threads)
  cpp_launch(phase$kernel, brackets, values)
}

# Queues a step with the actions that are on the device. Nothing waits for it,
# so the caller must call set_broken() before, and set_sound() once it has
# ended.
queue_step <- function(self) {
  last <- last_group(self)
  queue_stages(self, self$program, "select", last, has_actions = TRUE)
}

set_broken <- function(self) self$condition <- "broken"

set_sound <- function(self) self$condition <- "sound"

# Runs stages and waits for them. `act()`, if given, queues the choice of
# actions before each step. Returns the most episodes that any environment has
# among a rollout's outputs.
run_stages <- function(self, program, from, to = from, steps = 1, act = NULL,
                       has_actions = !is.null(act), ...) {
  one_step <- function() {
    if (!is.null(act)) act()
    queue_stages(self, program, from, to, 1, has_actions, ...)
  }
  has_kernels <- length(program$user_kernels) > 0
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
    abort_as("environment", "The work was interrupted, and can't be resumed.")
  }
  status[3]
}

last_group <- function(self) if (self$auto_reset) "log" else "finish"

check_env_is_here <- function(self) {
  if (!cpp_is_live(self$status@pointer)) {
    abort_as("environment", c(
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
    abort_as("environment", c(
      "An error or Ctrl-C left the environment in the middle of a step.",
      i = "To go on, call {.code $reset()} or {.code $restore()}."
    ))
  }
}

forget_failure <- function(self) {
  cuda_sync(self$status)
  cpp_array_zero(self$status)
  cpp_array_zero(self$arrays$.episodes)
  set_sound(self)
}
