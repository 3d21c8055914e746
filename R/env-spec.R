# An environment's specification, and the checks that need no compiling.
#
# A built-in one also has its `name`, and perhaps its agents' `roles`, the names
# of the settings that are `fixed` because they shaped it, and `tag_neighbours`
# (see env-builtin-tag.R).

# nolint start: line_length_linter.
#' Write an environment or agent-based model in R
#'
#' A *specification* describes the state of one environment, and how a step
#' changes it. [cuda_env()] compiles the specification to a single kernel, which
#' can run thousands of replicas at once. See `vignette("environments")` for an
#' introduction.
#'
#' A reset sets the state to its initial values, runs the `reset` phases, and
#' computes the observations. A step adds 1 to the time, sets the rewards to 0,
#' runs the `step` phases, and computes the observations. An episode is over
#' when a phase sets `terminated`, or when the time reaches `episode_length`,
#' which sets `truncated`.
#'
#' @section State:
#' Each state variable belongs to one of three *levels*: the agents, the cells
#' of a grid, or the environment as a whole.
#'
#' | Level | Initial value | A phase sees | `$pull()` gives |
#' |---|---|---|---|
#' | `agent` | One number, or one for each agent | A vector | `[env, agent]` |
#' | | A matrix with one row, or a row for each agent | A matrix | `[env, agent, k]` |
#' | `cell` | A matrix or vector, of the same shape for all cell state | That shape | `[env, row, column]` |
#' | `env` | A number, vector or matrix | That shape | `[env, ...]` |
#'
#' A variable is stored as doubles, unless its initial value is an integer or a
#' logical, or `types` says otherwise. It is an error to store a value that the
#' type can't hold. Observations are stored as floats by default. Whatever the
#' types, arithmetic is done in double precision.
#'
#' @section Settings:
#' If a setting is a whole number and is the same in all environments, it
#' becomes a constant in the compiled code. You can therefore use it as a
#' length, but changing its value compiles the kernel again. The same holds for
#' a vector of up to 32 numbers, a string, a list or a function. Other numbers
#' are passed to the kernel as data.
#'
#' @section Limits:
#' An environment can have up to 16,777,216 agents and the same number of cells.
#' A step or a reset can have up to 100 phases. Each environment runs in one
#' block of up to 512 threads on a GPU, or on one thread of the CPU. So a few
#' huge environments leave most of a device idle.
#'
#' @param n_agents,episode_length The number of agents, and the largest number
#'   of steps in an episode. Each is a positive whole number.
#' @param state A list with any of the elements `agent`, `env` and `cell`. Each
#'   is a named list of the initial values of the state variables at that level.
#' @param step,reset A phase, or a list of phases to run in order. See
#'   [cuda_phases].
#' @param config A named list of the model's settings, with their default
#'   values.
#' @param actions The result of [discrete_actions()] or [continuous_actions()],
#'   or `NULL` for a model that runs without actions.
#' @param observe A function that returns the observation of agent `i`, as
#'   numbers. It can have the same arguments as a phase of `reset`.
#' @param action_mask A function like `observe` that says which discrete choices
#'   are allowed. It returns a logical for each choice, one component after
#'   another. Random and trained policies take only the choices that are `TRUE`,
#'   unless a component has none. `$step()` doesn't check your actions against
#'   the mask.
#' @param active A function like `observe` that says whether agent `i` is still
#'   taking part. [cuda_train()] learns nothing from an agent that isn't.
#' @param types A named vector that gives the types of state variables, each
#'   `"double"`, `"float"`, `"integer"` or `"logical"`. Include `obs = "double"`
#'   to store the observations as doubles.
#' @returns An object of class `cuda_env_spec`. You can save it. The saved copy
#'   includes the helper functions and constants that its functions use, as they
#'   are at the moment of saving.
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
