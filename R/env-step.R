# `$step()` and `$reset()`, and the checks of what the user gives them.

step_env <- function(self, actions) {
  check_env_is_sound(self)
  set_actions(self, actions)
  run_stages(self, self$program, "select", last_group(self), has_actions = TRUE)
}

# If any action is wrong, none is stored.
set_actions <- function(self, actions) {
  field <- self$fields[["action"]]
  if (is.null(field)) {
    if (!is.null(actions)) abort_argument("This environment has no actions.")
    return()
  }
  dim <- c(self$n_envs, field$dim)
  if (is.data.frame(actions)) actions <- as.matrix(actions)
  if (is.null(actions) || is.logical(actions)) {
    abort_argument(c(
      "{.arg actions} must be numbers, not {describe(actions)}.",
      i = if (is.null(actions)) "{.code $rollout(1)} takes random ones."
    ))
  }
  actions <- as_replicated(actions, dim, "double", "`actions`")
  to <- self$arrays$action
  cpp_common_device(list(to, actions))
  if (length(actions) != length(to)) {
    actions <- rep_len(as.vector(actions), length(to))
  }
  first <- first_bad_action(actions, field$codes)
  if (is.finite(first)) abort_action(actions, first, dim, field$codes)
  if (is_cuda_array(actions)) {
    cpp_array_copy(actions, to)
  } else {
    upload(actions, to)
  }
}

is_action <- function(x, most) {
  is.finite(x) & (most == 0 | x >= 1 & x <= most & x == trunc(x))
}

# The position of the first wrong action, in the device's order, or Inf.
first_bad_action <- function(actions, codes) {
  if (length(codes) == 0) codes <- 0L
  if (!is_cuda_array(actions)) {
    return(min(which(!is_action(actions, codes)), Inf))
  }
  kernel <- own_kernel(find_bad_action)
  kernel[n = length(actions)](actions, list(codes), Inf)$first
}

find_bad_action <- function(actions, codes, first) {
  for (k in grid_stride(length(actions))) {
    most <- codes[[1]][(k - 1) %% length(codes[[1]]) + 1]
    if (!is_action(actions[k], most)) atomic_min(first, 1, k)
  }
}

abort_action <- function(actions, position, dim, codes) {
  at <- rev(arrayInd(position, rev(dim)))
  value <- as.vector(actions[position])
  abort_argument(c(
    paste0(
      "The action of agent {at[2]} in environment {at[1]} is {value}",
      if (length(at) > 2) " in component {at[3]}", "."
    ),
    x = if (length(codes) == 0) {
      "It must be finite."
    } else {
      "It must be a whole number from 1 to {codes[c(at, 1)[3]]}."
    },
    i = if (isTRUE(value == 0)) "Discrete actions count from 1."
  ))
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
  groups <- names(self$program$ranges)
  run_stages(self, self$program, "start", groups[match("observe", groups) - 1])
  for (name in names(state)) {
    value <- state[[name]]
    if (!is.null(which)) value <- with_rows(pull_field(self, name), envs, value)
    push_replicated(self$arrays[[name]], value, name)
  }
  run_stages(self, self$program, "observe", "clear")
}

# Clears all traces of earlier steps, so that set.seed() decides what follows.
start_afresh <- function(self) {
  forget_failure(self)
  self$key <- new_key()
  for (name in intersect(c(".ticks", "final_obs"), names(self$arrays))) {
    cpp_array_zero(self$arrays[[name]])
  }
  actions <- self$arrays[["action"]]
  if (!is.null(actions)) cuda_copy(actions, actions@type == "integer")
}

# The user's `state`, checked. In a reset of only some environments, each value
# comes back with a row for each of `envs`.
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
