# The object that users hold: replicas of an environment on a device.

# nolint start: line_length_linter.
#' Run many replicas of an environment on a device
#'
#' `cuda_env()` makes `n_envs` independent replicas of an environment, and
#' resets them. The environment can be a built-in one (see [cuda_envs]) or your
#' own (see [cuda_env_spec()]). See `vignette("environments")` for an
#' introduction.
#'
#' @section Methods:
#' * `$reset(state = NULL, which = NULL)` starts new episodes, and computes
#'   their observations. `state` is a named list of values, such as
#'   `[env, agent]` matrices, that replace those parts of the random initial
#'   state. It can include `time`. `which` chooses the environments to reset. It
#'   can be their numbers, a logical or a flag on the device for each, or the
#'   name of such flags, like `"terminated"`. The values in `state` then have a
#'   row for each chosen environment, or for every environment.
#' * `$step(actions)` takes one step. `actions` is a matrix `[env, agent]`, an
#'   array `[env, agent, component]`, or a single number for all agents.
#'   Discrete actions count from 1. If any action is invalid, you get an error
#'   and nothing changes.
#' * `$rollout(steps, policy = NULL, log = NULL, record = NULL)` takes many
#'   steps on the device. See [cuda_rollout].
#' * `$pull(name)` copies one of the arrays below to R, and `$push(name, value)`
#'   overwrites one. `$push()` doesn't update the observations.
#' * `$array(name)` returns the array on the device, as a [cuda_array()],
#'   without copying it. Its dimensions are reversed, as in
#'   `[feature, agent, env]`. Any `cuda_array` that you pass as actions or
#'   values must have reversed dimensions too.
#' * `$snapshot()` returns everything that determines the future of the
#'   replicas, as plain R data that you can save.
#' * `$restore(snapshot)` continues from a snapshot, even in another R process.
#'   The environment must have the same state variables, settings, `n_envs` and
#'   `auto_reset`. If it also has the same phases and kind of device, the
#'   results are exactly the same as the original's. A model without actions
#'   adopts the snapshot's `auto_reset`, unless you gave that argument yourself.
#'
#' The elements `$n_envs`, `$n_agents`, `$config`, `$spec` and `$device`
#' describe the environment. The methods wait for the device, so they can't be
#' captured in a graph.
#'
#' @section Arrays:
#' | Name | Shape | Contents |
#' |---|---|---|
#' | Each state variable | `[env, agent]` and so on | Its current values |
#' | `"obs"` | `[env, agent, feature]` | The agents' current observations |
#' | `"action_mask"` | `[env, agent, choice]` | The choices that are allowed, if the specification has a mask |
#' | `"actions"`, `"rewards"` | `[env, agent]` | The actions and rewards of the last step |
#' | `"terminated"`, `"truncated"` | `[env]` | Whether that step ended the episode by the model's rules, or at the time limit |
#' | `"time"` | `[env]` | The number of steps since the last reset |
#' | `"final_obs"` | Same as `"obs"` | The last observations of the last finished episode |
#'
#' With `auto_reset`, an environment that finishes is reset within the same
#' step. After that step, its rewards and flags belong to the old episode, while
#' its state, observations and time belong to the new one. Without `auto_reset`,
#' it keeps its final state until you reset it, and its rewards are 0 from the
#' next step on.
#'
#' @section Random numbers:
#' `cuda_env()` takes a key from R's generator, and so does a `$reset()` of all
#' the environments. So call [set.seed()] before one of those. All later random
#' numbers are determined by the key and the number of the environment. They
#' don't depend on `n_envs`, or on how you divide the steps among calls. The CPU
#' and a GPU draw exactly the same uniform numbers, and their other results
#' agree up to rounding.
#'
#' @section Errors and Ctrl-C:
#' A mistake in a phase gives an error of class `rcudaenv_error_kernel`, which
#' names the expression, the agent, the environment and the time. The step is
#' then only partly done, so you must call `$reset()` or `$restore()` before you
#' go on.
#'
#' Ctrl-C normally stops the environments between two steps, and they can
#' continue from there. They may have taken different numbers of steps. Ctrl-C
#' interrupts a step in the middle only if that step is long, or has a kernel as
#' a phase. The effect is then the same as that of an error.
#'
#' @param spec The name of a built-in environment, or a [cuda_env_spec()].
#' @param n_envs The number of replicas.
#' @param config A named list of settings, which can include `episode_length`.
#'   For a setting that is a single number, you can give one value for each
#'   environment, as in a data frame from [expand.grid()]. For a setting that is
#'   a vector, you can give a matrix with a row for each environment.
#' @param auto_reset Whether an environment starts a new episode when it
#'   finishes one. The default is `TRUE` if the specification has `actions`, and
#'   `FALSE` if it doesn't.
#' @inheritParams cuda_memory
#' @returns An object of class `cuda_env`. It works only in this R process. To
#'   save its state, use `$snapshot()`.
#' @seealso [plot.cuda_env()], [cuda_sample()]
#' @examples
#' env <- cuda_env("CartPole-v1", n_envs = 100)
#' env$step(matrix(2, 100, 1))
#' env$pull("obs")[1, 1, ]
#'
#' lean <- function(obs) if (obs[3] + obs[4] > 0) 2 else 1
#' env$rollout(1000, policy = lean)
#' @export
cuda_env <- function(spec, n_envs, config = list(), auto_reset = NULL,
                     device = NULL) {
  check_required(spec)
  self <- new_env(spec, n_envs, config, auto_reset, device)
  env_object(self)
}
# nolint end

# The environment `self` that a cuda_env's methods work on. These are locked:
#
# * `spec`, opened, and `given_spec`, as the user gave it.
# * `n_envs`, `device`, and the `settings` of resolve_settings().
# * `fields`, and `arrays` under the same names: see env-fields.R.
# * The compiled phases of the `reset` and the `step`, the `observers` named by
#   the field that each writes, and the `random_policy`.
# * `has_rewards`: whether any phase of the step gives a reward.
# * `status`: the array in which a launch reports, as agents/launch.h lays out.
# * `serial`, which tells it from every other in the cache of compiled policies.
# * `snapshot_sets_reset`: whether a snapshot may change `auto_reset`.
# * `actor_cache`, an environment that belongs to policy_actor()'s methods.
#
# These change:
#
# * `auto_reset`, its `program`, and recent `programs`, only in env-stages.R.
# * `condition`, only in env-run.R.
# * The `key` of the random numbers, in a reset of all and in a restore.
new_env <- function(spec, n_envs, config, auto_reset, device) {
  n_envs <- check_size(n_envs, "n_envs")
  if (!is.null(auto_reset)) check_flag(auto_reset, "auto_reset")
  if (!inherits(spec, "cuda_env_spec")) {
    built_in <- built_in_env(spec, config)
    spec <- built_in$spec
    config <- built_in$config
  }
  model <- list(spec = open_spec(spec), n_envs = n_envs, fields = list())
  model$settings <- resolve_settings(model$spec, from_portable(config), n_envs)
  device <- resolve_device(device)
  fields <- declared_fields(model$spec, model$settings)
  check_fields_fit(fields, n_envs, device)
  model <- compile_env_model(with_fields(model, fields))

  the$envs_made <- (the$envs_made %||% 0) + 1
  locked <- c(model, list(
    given_spec = spec, device = device, serial = the$envs_made,
    arrays = new_field_arrays(model, device),
    status = cuda_zeros(3, "integer", device),
    actor_cache = new.env(parent = emptyenv()),
    snapshot_sets_reset = is.null(auto_reset) && is.null(spec$actions)
  ))
  changing <- list(
    auto_reset = NULL, program = NULL, programs = list(), condition = "sound",
    key = NULL
  )
  self <- list2env(c(locked, changing), parent = emptyenv())
  lockEnvironment(self)
  for (name in names(locked)) lockBinding(name, self)
  set_auto_reset(self, auto_reset %||% !is.null(spec$actions))
  reset_env(self, NULL, NULL)
  self
}

env_object <- function(self) {
  array_named <- function(name) {
    check_required(name)
    check_env_is_here(self)
    field_named(self, name)
  }
  structure(class = "cuda_env", list(
    reset = function(state = NULL, which = NULL) {
      reset_env(self, state, which)
      invisible()
    },
    step = function(actions = NULL) {
      step_env(self, actions)
      invisible()
    },
    rollout = function(steps, policy = NULL, log = NULL, record = NULL) {
      roll_out(self, steps, policy, log, record)
    },
    pull = function(name) pull_field(self, array_named(name)),
    push = function(name, value) {
      field <- array_named(name)
      check_required(value)
      value <- for_field(self, field, value)
      push_replicated(self$arrays[[field]], value, paste0("`", name, "`"))
      invisible()
    },
    array = function(name) self$arrays[[array_named(name)]],
    snapshot = function() take_snapshot(self),
    restore = function(snapshot) {
      check_required(snapshot)
      restore_snapshot(self, snapshot)
      invisible()
    },
    n_envs = self$n_envs, n_agents = self$spec$n_agents,
    config = lapply(self$settings, `[[`, "value"), spec = self$given_spec,
    device = self$device
  ))
}

#' @export
`$<-.cuda_env` <- function(x, name, value) { # nolint: object_name_linter.
  abort_argument(c(
    "A {.cls cuda_env} has nothing that {.code <-} can change.",
    i = "{.code $push()} changes its state. For other settings, make a new one."
  ))
}

env_state <- function(env) environment(env$step)$self

# The `self` of a cuda_env that a user has given.
checked_env <- function(env) {
  check_class(env, "cuda_env", "env")
  check_env_is_here(env_state(env))
  env_state(env)
}

#' @export
print.cuda_env <- function(x, ...) {
  self <- env_state(x)
  varied <- names(Filter(function(setting) setting$varies, self$settings))
  print_lines(x, c(
    paste0(
      "<cuda_env> ", format_count(x$n_envs), " x ", x$spec$name %||% "a model",
      cli::format_inline(" with {x$n_agents} agent{?s}, on "), x$device
    ),
    spec_lines(x$spec, NULL),
    if (!is.null(self$fields[["obs"]])) {
      report_line("Observes", self$fields[["obs"]]$dim[2], " numbers an agent")
    },
    if (length(varied) > 0) report_line("Varies", toString(varied))
  ))
}
