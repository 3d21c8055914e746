# An environment's arrays. `self$fields` describes them, and `self$arrays` has
# them under the same names. Those that start with a dot are private.

# `dim` is that of one environment's part. `storage` is as in agents/plan.h.
# Phases of the `level` can set it, and any phase can add to it.
new_field <- function(type, dim = NULL, storage = "state", level = NULL,
                      names = NULL, codes = NULL, is_finite = FALSE) {
  list(
    type = type, dim = as.integer(dim), storage = storage, level = level,
    names = names, codes = as.integer(codes), is_finite = is_finite
  )
}

# In the order of Clock, in agents/block.h.
clock_fields <- function() {
  list(
    .selected = new_field("logical"),
    time = new_field("integer"),
    episode_length = new_field("integer"),
    terminated = new_field("logical", level = "env", is_finite = TRUE),
    truncated = new_field("logical"),
    .ticks = new_field("double"),
    .progress = new_field("integer"),
    .episodes = new_field("integer")
  )
}

check_field_size <- function(name, dim) {
  if (prod(dim) > 1e9) {
    abort_argument(
      "{.code {name}} would have over 1e9 numbers in each environment."
    )
  }
}

array_dim <- function(field, n_envs) {
  dim <- c(if (field$storage != "common") n_envs, field$dim)
  if (length(dim) > 0) dim else 1
}

add_field <- function(self, name, field) {
  check_field_size(name, field$dim)
  array <- if (field$storage != "scratch") {
    new_replicated(array_dim(field, self$n_envs), field$type, self$device)
  }
  self$fields[[name]] <- field
  self$arrays[name] <- list(array)
}

add_declared_fields <- function(self) {
  spec <- self$spec
  settings <- Filter(is_numeric_setting, self$settings[names(spec$config)])
  fields <- c(declared_fields(spec), lapply(settings, setting_field))
  check_fields_fit(self, fields)
  Map(add_field, list(self), names(fields), fields)

  push <- function(name, value) {
    push_replicated(self$arrays[[name]], value, paste0("`", name, "`"))
  }
  cuda_copy(self$arrays$episode_length, self$settings$episode_length$value)
  for (name in names(spec$state)) {
    x <- spec$state[[name]]
    initial <- if (length(x$dim) > 0) array(x$initial, x$dim) else x$initial
    push(initial_of(name), initial)
  }
  for (name in names(settings)) push(name, settings[[name]]$value)
}

declared_fields <- function(spec) {
  fields <- c(clock_fields(), list(
    .log_slot = new_field("integer"),
    reward = new_field("double", spec$n_agents, level = "agent"),
    .returns = new_field("double", spec$n_agents)
  ))
  if (!is.null(spec$actions)) fields$action <- action_field(spec)
  for (name in names(spec$state)) {
    x <- spec$state[[name]]
    fields[[name]] <- new_field(x$type, x$dim, "state", x$level, x$names)
    fields[[initial_of(name)]] <- new_field(x$type, x$dim, "common")
  }
  fields
}

# One at a time, they could fill the memory before one of them was refused.
check_fields_fit <- function(self, fields) {
  bytes_for <- function(n_envs) {
    sum(vapply(fields, \(x) bytes_of(x$type, prod(array_dim(x, n_envs))), 0))
  }
  needed <- bytes_for(self$n_envs)
  room <- room_for(needed, self$device)
  if (needed > room) {
    fitting <- floor((room - bytes_for(0)) / (bytes_for(1) - bytes_for(0)))
    abort_no_room("The state", needed, room, self$device, if (fitting >= 1) {
      paste0("Use at most ", format_count(fitting), " environments.")
    } else {
      "Even one environment is too large."
    })
  }
}

initial_of <- function(name) paste0(".initial:", name)

action_field <- function(spec) {
  codes <- spec$actions$n
  components <- length(codes %||% spec$actions$lower)
  new_field(
    if (is.null(codes)) "double" else "integer",
    c(spec$n_agents, if (components > 1) components),
    codes = codes, is_finite = is.null(codes)
  )
}

add_obs_fields <- function(self, size, names = NULL) {
  field <- new_field(
    self$spec$obs_type, c(self$spec$n_agents, size), "in_place"
  )
  field$features <- if (any(nzchar(names))) names
  add_field(self, "obs", field)
  add_field(self, "final_obs", field)
}

# The fields that users can reach, named as they know them.
public_fields <- function(self) {
  own <- c(
    obs = "obs", final_obs = "final_obs", actions = "action",
    rewards = "reward", action_mask = "action_mask",
    terminated = "terminated", truncated = "truncated",
    time = "time"
  )
  state <- as.character(names(self$spec$state))
  c(`names<-`(state, state), own[own %in% names(self$fields)])
}

field_named <- function(self, name) {
  known <- public_fields(self)
  if (!is_string(name) || !name %in% names(known)) {
    abort_argument(c(
      "The environment has nothing named {describe_name(name)}.",
      i = "It has {.val {names(known)}}."
    ))
  }
  known[[name]]
}

# What the user gave for a field, with its columns in order if they are named.
for_field <- function(self, name, value) {
  if (is.data.frame(value)) value <- as.matrix(value)
  names <- self$fields[[name]]$names
  if (is.matrix(value) && has_same_names(colnames(value), names)) {
    value <- value[, names, drop = FALSE]
  }
  is_time <- name == "time" && (is_numbers(value) || is_cuda_array(value))
  if (is_time && !isTRUE(all(value >= 0 & value <= 1e9))) {
    abort_argument("{.code time} must be from 0 to 1e9.")
  }
  value
}

has_same_names <- function(x, y) {
  length(y) > 0 && !anyDuplicated(y) && length(x) == length(y) && setequal(x, y)
}

pull_field <- function(self, name) {
  values <- pull_replicated(self$arrays[[name]])
  field <- self$fields[[name]]
  if (!is.null(field$names)) {
    colnames(values) <- field$names
  }
  if (!is.null(field$features)) {
    dimnames(values) <- list(NULL, NULL, field$features)
  }
  values
}
