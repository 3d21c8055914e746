# The object that users hold: replicas of an environment on a device.

# nolint start: line_length_linter.
#' Run many replicas of an environment on a device
#'
#' `cuda_env()` makes `n_envs` independent replicas of a built-in environment
#' (see [cuda_envs]) or of your own (see [cuda_env_spec()]), and resets them.
#' `vignette("environments")` is an introduction.
#'
#' @section Methods:
#' * `$reset(state = NULL, which = NULL)` starts new episodes, and computes
#'   their observations. `state` is a named list of `[env, agent]` matrices and
#'   the like, which replace those parts of the random start. It may have
#'   `time`. `which` chooses environments by number, by a logical or device flag
#'   for each, or by a name such as `"terminated"`. `state` then has rows for
#'   those, or for all.
#' * `$step(actions)` takes one step. `actions` is `[env, agent]`, or
#'   `[env, agent, component]`, or one number for all. Discrete ones count from
#'   1. If any is wrong, nothing changes.
#' * `$rollout(steps, policy = NULL, log = NULL, record = NULL)` takes many
#'   steps on the device: see [cuda_rollout].
#' * `$pull(name)` copies an array to R, and `$push(name, value)` overwrites it.
#'   A push doesn't update the observations.
#' * `$array(name)` is its memory, as a [cuda_array()]. Its dimensions are
#'   reversed, as `[feature, agent, env]`, and so are those of any `cuda_array`
#'   that you give as actions or values.
#' * `$snapshot()` returns all that decides the future, as plain R data.
#'   `$restore(snapshot)` continues from there, in an environment with the same
#'   state, settings, `n_envs` and `auto_reset`, also in another R process. With
#'   the same phases and kind of device, it continues bit for bit. A model
#'   without actions takes the snapshot's `auto_reset`, unless you gave one.
#'
#' `$n_envs`, `$n_agents`, `$config`, `$spec` and `$device` describe it. Methods
#' wait for the device, so they can't be captured in a graph.
#'
#' @section Arrays:
#' | Name | Shape | Is |
#' |---|---|---|
#' | Each state | `[env, agent]` and so on | |
#' | `"obs"` | `[env, agent, feature]` | What agents see now |
#' | `"action_mask"` | `[env, agent, choice]` | What they may do, if the specification says |
#' | `"actions"`, `"rewards"` | `[env, agent]` | Those of the last step |
#' | `"terminated"`, `"truncated"` | `[env]` | Whether that step ended the episode by its rules, or at the time limit |
#' | `"time"` | `[env]` | Steps since the reset |
#' | `"final_obs"` | As `"obs"` | The last observation of the last finished episode |
#'
#' With `auto_reset`, an environment that finishes is reset in the same step.
#' Its rewards and flags are then the old episode's, and its state, observations
#' and time the new one's. Without, it stays as it ended, with rewards of 0 from
#' the next step on, until you reset it.
#'
#' @section Random numbers:
#' `cuda_env()` and a `$reset()` of all environments take a key from R's
#' generator, so call [set.seed()] before those. All later draws follow from the
#' key and the environment's number. They don't depend on `n_envs`, or on how
#' the steps are divided among calls. A CPU and a GPU draw the same uniforms,
#' and agree on the rest to rounding.
#'
#' @section Errors and Ctrl-C:
#' A mistake in a phase is an error of class `rcudaenv_error_kernel`, which
#' names the expression, agent, environment and time. The step is then half
#' done, so only `$reset()` or `$restore()` lets it go on.
#'
#' Ctrl-C stops environments between steps, perhaps after different numbers of
#' them, and they can go on. It breaks into a step, as an error would, only if
#' that is long or has a kernel for a phase.
#'
#' @param spec The name of a built-in environment, or a [cuda_env_spec()].
#' @param n_envs How many replicas.
#' @param config A named list of settings, which may include `episode_length`. A
#'   setting that is one number may instead have one for each environment, as in
#'   a data frame from [expand.grid()]. One that is a vector may have a row for
#'   each.
#' @param auto_reset Whether an environment that finishes starts again. By
#'   default one with `actions` does, and a model without them stays as it
#'   ended.
#' @inheritParams cuda_memory
#' @returns A `cuda_env`, which lasts as long as its R process.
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
