# An environment's specification, and the checks that need no compiling.
#
# A built-in one also has its `name`, and perhaps its agents' `roles`, the names
# of the settings that are `fixed` because they shaped it, and `tag_neighbours`
# (see env-builtin-tag.R).

# nolint start: line_length_linter.
#' Write an environment or agent-based model in R
#'
#' A specification says what state one environment has, and how a step changes
#' it. [cuda_env()] compiles it to one kernel, which runs thousands of replicas.
#' `vignette("environments")` is an introduction.
#'
#' A reset sets the state to its initial values, runs the `reset` phases and
#' observes. A step adds 1 to the time, sets rewards to 0, runs the `step`
#' phases and observes. The episode is over once a phase has set `terminated`,
#' or the time has reached `episode_length`, which sets `truncated`.
#'
#' @section State:
#' | Level | Initial value | A phase sees | `$pull()` gives |
#' |---|---|---|---|
#' | `agent` | One number, or one for each agent | A vector | `[env, agent]` |
#' | | A matrix with one row, or one for each | A matrix | `[env, agent, k]` |
#' | `cell` | A matrix or vector, the same for all cell state | That shape | `[env, row, column]` |
#' | `env` | A number, vector or matrix | That shape | `[env, ...]` |
#'
#' State is double, unless its initial value is an integer or logical, or
#' `types` says otherwise. Storing what the type can't hold is an error.
#' Observations are floats by default. Arithmetic is in doubles whatever the
#' types.
#'
#' @section Settings:
#' A whole number that all environments share is compiled in, so it can be a
#' length, and a new value compiles again. So is a vector of up to 32 numbers, a
#' text, a list or a function. Other numbers are data.
#'
#' @section Limits:
#' An environment has at most 16,777,216 agents, as many cells, and 100 phases
#' in a step or reset. It runs in one block of up to 512 threads, or on one of a
#' CPU's, so a few huge environments leave most of a device idle.
#'
#' @param n_agents,episode_length Whole numbers from 1 up.
#' @param state A list of `agent`, `env` and `cell`, each an optional named list
#'   of initial values.
#' @param step,reset A phase or a list of them: see [cuda_phases].
#' @param config A named list of settings, with their defaults.
#' @param actions [discrete_actions()] or [continuous_actions()], or `NULL` for
#'   a model that runs by itself.
#' @param observe A function that gives agent `i`'s observation, as numbers. It
#'   takes what a phase of `reset` can.
#' @param action_mask A function like `observe`, which gives a logical for each
#'   discrete choice, component after component. Random and trained policies
#'   take only those that are `TRUE`, unless a component has none. `$step()`
#'   doesn't check.
#' @param active A function like `observe`, which says whether agent `i` is
#'   still in the game. [cuda_train()] learns nothing from one that isn't.
#' @param types A named vector of `"double"`, `"float"`, `"integer"` or
#'   `"logical"`, for state. `obs` can be `"double"`.
#' @returns A `cuda_env_spec`. It can be saved, and takes along the helpers and
#'   constants that its functions use, as they are at that moment.
#' @seealso [cuda_env_check()]
#' @examples
#' race <- cuda_env_spec(
#'   n_agents = 10, episode_length = 100, config = list(size = 20),
#'   state = list(agent = list(x = 0), env = list(lead = 0)),
#'   actions = discrete_actions(3),
#'   reset = per_agent(function(size) list(x = runif(1, 0, size / 2))),
#'   step = list(
#'     per_agent(function(i, x, action) {
#'       list(x = x[i] + c(-1, 0, 1)[action[i]], reward = x[i])
#'     }),
#'     per_env(function(x, size) list(lead = max(x), terminated = max(x) > size))
#'   ),
#'   observe = function(i, x, lead) c(x[i], lead - x[i])
#' )
#' race
#' cuda_env(race, n_envs = 100)$rollout(200)
#' @export
cuda_env_spec <- function(n_agents, episode_length, state, step,
                          config = list(), actions = NULL, reset = NULL,
                          observe = NULL, action_mask = NULL, active = NULL,
                          types = character()) {
  check_required(state)
  check_required(step)
  if (!is.null(actions) && !inherits(actions, "cuda_actions")) {
    abort_argument(
      "{.arg actions} must come from {.fn discrete_actions} or
       {.fn continuous_actions}, or be {.code NULL}."
    )
  }
  n_agents <- check_size(n_agents, "n_agents", max_items)
  spec <- structure(class = "cuda_env_spec", list(
    format_version = spec_format, n_agents = n_agents,
    episode_length = check_size(episode_length, "episode_length"),
    state = declared_state(state, n_agents, types),
    config = check_named_list(config, "config"),
    actions = actions,
    reset = as_phases(reset, "reset"), step = as_phases(step, "step"),
    observe = as_observer(observe, "observe"),
    action_mask = as_observer(action_mask, "action_mask"),
    active = as_observer(active, "active"),
    obs_type = if ("obs" %in% names(types)) types[["obs"]] else "float"
  ))
  check_spec_names(spec)
  for (phase in spec$reset) check_phase(spec, phase, in_step = FALSE)
  for (phase in spec$step) check_phase(spec, phase, in_step = TRUE)
  for (phase in spec[c("observe", "action_mask", "active")]) {
    if (!is.null(phase)) check_phase(spec, phase, in_step = FALSE)
  }
  if (!is.null(action_mask) && is.null(actions$n)) {
    abort_argument("{.arg action_mask} needs {.fn discrete_actions}.")
  }
  as_portable(spec)
}
# nolint end

# tests/testthat/fixtures has one of each format, which must always open.
spec_format <- 2L

# The specification, with functions that can be compiled and called.
open_spec <- function(spec) {
  from_portable(open_saved(spec, spec_format, "specification"))
}

step_names <- c("action", "reward", "terminated", "truncated")

reserved_names <- c(
  step_names, "i", "j", "time", "n_agents", "n_envs", "episode_length", "obs",
  "final_obs", "actions", "rewards", "action_mask", "env", "episode", "agent"
)

check_spec_names <- function(spec) {
  names <- as.character(c(names(spec$state), names(spec$config)))
  taken <- names[names %in% reserved_names | startsWith(names, ".")]
  if (length(taken) > 0) {
    abort_argument(c(
      "{.code {taken[1]}} can't be the name of state or of a setting.",
      i = "Names that start with a dot are reserved, as are
           {.code {reserved_names}}."
    ))
  }
  if (anyDuplicated(names)) {
    abort_argument(
      "{.code {names[anyDuplicated(names)]}} is declared twice, in {.arg state}
       or {.arg config}."
    )
  }
}

# The names that a function of this level can have as arguments.
visible_names <- function(spec, level, in_step) {
  c(
    names(spec$state), names(spec$config),
    if (level != "env") "i", if (level == "cell") "j",
    "time", "n_agents", "episode_length",
    if (in_step) setdiff(step_names, if (is.null(spec$actions)) "action")
  )
}

check_phase <- function(spec, phase, in_step) {
  if (phase$level == "cell" && is.null(cell_dim(spec))) {
    abort_argument("{.fn per_cell} needs {.code cell} in {.arg state}.")
  }
  visible <- visible_names(spec, phase$level, in_step)
  if (is.null(phase$kernel)) {
    fn <- from_portable(phase$fn)
    needed <- setdiff(required_arguments(fn), names(phase$own_parts))
    free <- suppressWarnings(codetools::findGlobals(fn, merge = FALSE))
    forgotten <- intersect(free$variables, visible)
    if (length(forgotten) > 0) {
      abort_argument(c(
        "{.code {forgotten[1]}} isn't an argument of {phase$label},
         which uses it.",
        i = "Add it to the arguments, or rename the variable that you mean."
      ))
    }
  } else {
    visible <- c(setdiff(visible, c("i", "j")), "n_envs")
    needed <- phase$args
    items <- prod(item_dim(spec, phase$level))
    check_threads_for(items, phase$threads, paste0(phase$level, "s"))
  }
  unknown <- setdiff(needed, visible)
  if (length(unknown) > 0) {
    abort_argument(c(
      "There is no {.code {unknown[1]}} for {phase$label} to take.",
      i = "It can take {.code {visible}}."
    ))
  }
}

cell_dim <- function(spec) {
  Find(function(x) x$level == "cell", spec$state)$dim
}

item_dim <- function(spec, level) {
  switch(level, env = 1L, agent = spec$n_agents, cell = cell_dim(spec))
}

#' @export
print.cuda_env_spec <- function(x, ...) {
  phases <- function(label, all) {
    if (length(all) > 0) report_line(label, vapply(all, describe_phase, ""))
  }
  print_lines(x, c(
    cli::format_inline(
      "<cuda_env_spec> {x$n_agents} agent{?s}, for up to {x$episode_length} ",
      "step{?s}"
    ),
    spec_lines(x, x$config), phases("Reset", x$reset), phases("Step", x$step)
  ))
}

spec_lines <- function(spec, settings) {
  levels <- vapply(spec$state, `[[`, "", "level")
  state <- vapply(unique(levels), function(level) {
    paste0(toString(names(levels)[levels == level]), " (", level, ")")
  }, "")
  c(
    if (length(state) > 0) report_line("State", paste(state, collapse = "; ")),
    if (!is.null(spec$actions)) report_line("Actions", format(spec$actions)),
    if (length(settings) > 0) {
      report_line("Settings", toString(names(settings), 200))
    }
  )
}
