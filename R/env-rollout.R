# `$rollout()`: many steps in few launches, and the episodes that they finish.

#' Take many steps on the device
#'
#' `env$rollout(steps, policy = NULL, log = NULL, record = NULL)` advances every
#' replica of a [cuda_env()] by `steps` steps. The actions are chosen on the
#' device, so there is no return to R between steps. The rollout continues from
#' the current state. When a replica finishes its episode, it starts a new one
#' if the environment has `auto_reset`, and otherwise waits.
#'
#' * `policy` chooses the actions, and is random by default. It can be a run
#'   from [cuda_train()], whose networks then draw the actions. It can also be a
#'   function that returns one agent's action, with a number for each component,
#'   and that may draw random numbers. If the environment has observations, the
#'   function gets its agent's observation in the argument `obs`, or else in its
#'   first argument. An argument `action_mask` gets its agent's mask. Other
#'   arguments, such as `i`, are named as for a phase of a step: see
#'   [cuda_phases].
#' * `log` gives the numbers of the environments whose full state you want to
#'   keep at every step.
#' * `record` is a function that summarises one environment after each step,
#'   before any reset. An example is `function(sick) sum(sick)`. It can have the
#'   same arguments as a `per_env()` phase, and returns numbers or a named list
#'   of numbers.
#'
#' The first use of a policy, a record or a log compiles a new kernel. So does
#' any change to a variable that those functions read from outside. So to try
#' many values of a policy's weights, make them state or a setting, which can
#' differ between replicas.
#'
#' @param x The result of `$rollout()`.
#' @param ... Ignored.
#' @returns A list of class `cuda_rollout`. Its first four elements describe the
#'   episodes that ended during the rollout, in order of environment and then of
#'   time. If an episode began before the rollout, its earlier steps are
#'   included.
#'
#' * `returns`: the total reward of each agent in each episode, as a matrix
#'   `[episode, agent]`. It has no columns if no phase gives a reward.
#' * `lengths` and `envs`: the number of steps in each episode, and the
#'   environment that it ran in.
#' * `terminated`: whether the episode ended by the model's own rules, and not
#'   just by reaching the time limit.
#' * `log`: a data frame with a row for each `env`, `episode`, `time` and
#'   `agent`. It has the state at that time, and the `action` and `reward` of
#'   the step that led there. Those two are NA at the start of an episode. State
#'   that belongs to the whole environment is repeated for each agent. Episodes
#'   are numbered from 1 in each rollout.
#' * `cells`: the same for the state of the cells, with columns `i` and `j` in
#'   place of `agent`.
#' * `record`: a data frame with a row for each `step` and `env`, where `env`
#'   changes fastest. It has the `time`, and the summary, which is called
#'   `value` unless it has names of its own. Without `auto_reset`, an
#'   environment that has finished is still recorded, with its final state and
#'   with rewards of 0.
#'
#' `as.data.frame()` gives a data frame with a row for each episode and agent.
#' @seealso [plot.cuda_rollout()]
#' @examples
#' env <- cuda_env("CartPole-v1", n_envs = 50)
#' run <- env$rollout(100, log = 1, record = function(theta) abs(theta))
#' run
#' head(run$log)
#' head(as.data.frame(run))
#' @name cuda_rollout
NULL

rollout_format <- 1L

# How a policy that isn't an R function takes part in a rollout. A method
# returns a function that queues the work of writing every agent's action to
# `self$arrays$action`. It may keep what it has loaded in `self$actor_cache`.
policy_actor <- function(policy, self) UseMethod("policy_actor")

#' @export
policy_actor.default <- function(policy, self) NULL

roll_out <- function(self, steps, policy, log, record) {
  steps <- check_size(steps, "steps", least = 0)
  check_env_is_sound(self)
  if (!is.null(policy) && is.null(self$spec$actions)) {
    abort_argument("This environment has no actions, so it takes no policy.")
  }
  logged <- if (!is.null(log)) chosen_envs(log, self$n_envs, "log")
  if (is_string(policy)) policy <- as.vector(policy) # a path may have a class
  act <- policy_actor(policy, self)
  policy <- if (is.null(policy) || !is.null(act)) {
    self$random_policy
  } else {
    compile_for_rollout(self, policy, "policy")
  }
  if (!is.null(record)) record <- compile_for_rollout(self, record, "record")

  outputs <- rollout_outputs(self, steps, logged, record)
  on.exit(for (array in outputs) if (isS4(array)) cpp_array_free(array))
  program <- env_program(self, policy, record, length(logged) > 0)
  if (length(logged) > 0 || !is.null(record)) {
    cpp_array_zero(self$arrays$.progress)
  }
  if (length(logged) > 0) start_log(self, program, outputs)

  run <- run_episodes(self, program, steps, act, outputs)
  if (length(logged) > 0) run <- c(run, log_frames(self, outputs))
  if (!is.null(record)) run$record <- record_frame(self, record, outputs, steps)
  attributes(run) <- list(
    names = names(run), class = "cuda_rollout", steps = steps,
    n_envs = self$n_envs, roles = self$spec$roles,
    format_version = rollout_format
  )
  run
}

# The arrays that a rollout writes. They have room for `slots` episodes of each
# environment.
rollout_outputs <- function(self, steps, logged, record) {
  numbers <- function(count, type = "double") {
    cpp_new_array(type, self$device, count, list())
  }
  agents <- self$spec$n_agents * self$has_rewards
  n_envs <- as.double(self$n_envs)
  if (!is.null(record)) check_rows(n_envs * steps, "record")
  room <- if (self$device == "cpu") 2^25 else 2^28 # bytes
  slots <- if (self$auto_reset) room %/% (n_envs * (4 + 8 * agents)) else 1
  slots <- max(1, min(slots, steps))
  list(
    slots = slots, logged = logged,
    log = if (length(logged) > 0) new_log(self, steps, logged),
    record = if (!is.null(record)) {
      numbers(n_envs * steps * (length(record$types) + 1))
    },
    lengths = numbers(n_envs * slots, "integer"),
    returns = numbers(n_envs * slots * agents)
  )
}

# Any step may end an episode, so a launch takes no more steps than the fullest
# environment has slots left.
run_episodes <- function(self, program, steps, act, outputs) {
  agents <- self$spec$n_agents * self$has_rewards
  parts <- list()
  kept <- 0
  pace <- if (cpp_has_watchdog(self$device)) 1 else Inf
  while (steps > 0) {
    count <- min(steps, pace, if (self$auto_reset) outputs$slots - kept)
    start <- now()
    kept <- run_stages(
      self, program, "select", last_group(self), count, act, outputs = outputs
    )
    if (count == pace) pace <- next_pace(pace, now() - start)
    steps <- steps - count
    if (kept > outputs$slots / 2 || steps == 0 && kept > 0) {
      part <- cpp_env_episodes(outputs, self$arrays$.episodes, agents)
      cpp_array_zero(self$status)
      set_sound(self)
      parts[[length(parts) + 1]] <- part
      kept <- 0
    }
  }
  if (length(parts) == 1) parts[[1]] else joined_episodes(parts, agents)
}

# On a GPU with a display, the driver's watchdog ends any launch that takes a
# few seconds. So the steps of a launch are adjusted to take 0.1 to 0.4 seconds.
next_pace <- function(steps, seconds) {
  ceiling(steps * (if (seconds < 0.1) 2 else if (seconds > 0.4) 0.5 else 1))
}

joined_episodes <- function(parts, agents) {
  none <- list(
    returns = matrix(0, 0, agents), lengths = integer(), envs = integer(),
    terminated = logical()
  )
  # Joining nothing would take longer than a short rollout does.
  if (length(parts) == 0) {
    return(none)
  }
  each <- function(name) lapply(parts, `[[`, name)
  order <- order(unlist(each("envs")))
  c(
    list(returns = do.call(rbind, each("returns"))[order, , drop = FALSE]),
    sapply(names(none)[-1], \(name) unlist(each(name))[order], simplify = FALSE)
  )
}

#' @rdname cuda_rollout
#' @export
as.data.frame.cuda_rollout <- function(x, ...) {
  agents <- max(ncol(x$returns), 1)
  each <- function(values) rep(values, each = agents)
  frame <- data.frame(
    env = each(x$envs), episode = each(sequence(rle(x$envs)$lengths)),
    length = each(x$lengths), terminated = each(x$terminated)
  )
  if (ncol(x$returns) > 0) {
    frame$agent <- rep(seq_len(agents), length(x$envs))
    frame$return <- as.vector(t(x$returns))
  }
  frame
}

#' @export
print.cuda_rollout <- function(x, ...) {
  spread <- function(label, values) {
    if (length(values) > 0) {
      at <- vapply(c(mean(values), range(values)), format, "", digits = 4)
      report_line(label, "mean ", at[1], ", from ", at[2], " to ", at[3])
    }
  }
  rows <- vapply(Filter(is.data.frame, x), nrow, 0)
  frames <- sprintf("$%s (%s rows)", names(rows), format_count(rows))
  print_lines(
    x,
    paste0(
      "<cuda_rollout> ", format_count(attr(x, "steps")), " steps of ",
      format_count(attr(x, "n_envs")), " environments"
    ),
    report_line("Episodes", format_count(length(x$lengths)), " finished"),
    spread("Length", x$lengths), spread("Return", x$returns),
    if (length(rows) > 0) report_line("Frames", toString(frames))
  )
}
