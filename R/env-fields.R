# An environment's arrays. A field describes one, and the array has the same
# name. Names that start with a dot are hidden from users.

# `dim` is that of one environment's part, and `kind` is as in
# src/agents/model.h. Phases of the `level` can set it, and any phase can add to
# it. `codes` has the number of choices of each component of a discrete action.
new_field <- function(type, dim = NULL, kind = "state", level = NULL,
                      names = NULL, codes = NULL, is_finite = FALSE) {
  list(
    type = type, dim = as.integer(dim), kind = kind, level = level,
    names = names, codes = as.integer(codes), is_finite = is_finite
  )
}

with_fields <- function(model, fields) {
  Map(check_field_size, names(fields), lapply(fields, `[[`, "dim"))
  model$fields[names(fields)] <- fields
  model
}

# The fields that are known before anything is compiled. The first eight are the
# Clock of agents/block.h.
declared_fields <- function(spec, settings) {
  fields <- list(
    .selected = new_field("logical"),
    time = new_field("integer"),
    episode_length = new_field("integer"),
    terminated = new_field("logical", level = "env", is_finite = TRUE),
    truncated = new_field("logical"),
    .ticks = new_field("double"),
    .progress = new_field("integer"),
    .episodes = new_field("integer"),
    .log_slot = new_field("integer"),
    reward = new_field("double", spec$n_agents, level = "agent"),
    .returns = new_field("double", spec$n_agents)
  )
  if (!is.null(spec$actions)) fields$action <- action_field(spec)
  for (name in names(spec$state)) {
    x <- spec$state[[name]]
    fields[[name]] <- new_field(x$type, x$dim, "state", x$level, x$names)
    fields[[initial_of(name)]] <- new_field(x$type, x$dim, "common")
  }
  c(fields, lapply(numeric_settings(spec, settings), setting_field))
}

initial_of <- function(name) paste0(".initial:", name)

# A copy in which a field is kept safe from a kernel of the user's.
spare_of <- function(name) sprintf(".spare:%s", name)

numeric_settings <- function(spec, settings) {
  Filter(is_numeric_setting, settings[names(spec$config)])
}

setting_field <- function(setting) {
  x <- setting$value
  type <- if (is.logical(x)) "logical" else "double"
  if (setting$varies) {
    new_field(type, setting$dim, names = if (is.matrix(x)) colnames(x))
  } else if (length(x) == 1) {
    new_field(type)
  } else {
    new_field(type, dim(x) %||% length(x), "common", names = names(x))
  }
}

action_field <- function(spec) {
  codes <- spec$actions$n
  components <- length(codes %||% spec$actions$lower)
  new_field(
    if (is.null(codes)) "double" else "integer",
    c(spec$n_agents, if (components > 1) components),
    codes = codes, is_finite = is.null(codes)
  )
}

obs_fields <- function(spec, size, names = NULL) {
  field <- new_field(spec$obs_type, c(spec$n_agents, size), "output")
  field$features <- if (any(nzchar(names))) names
  list(obs = field, final_obs = field)
}

array_dim <- function(field, n_envs) {
  dim <- c(if (field$kind != "common") n_envs, field$dim)
  if (length(dim) > 0) dim else 1
}

# The arrays are allocated one at a time, so without this check they could use
# up the memory before one of them was refused.
check_fields_fit <- function(fields, n_envs, device) {
  bytes_for <- function(n_envs) {
    sum(vapply(fields, \(x) bytes_of(x$type, prod(array_dim(x, n_envs))), 0))
  }
  check_room("The state", bytes_for(n_envs), device, function(room) {
    fitting <- floor((room - bytes_for(0)) / (bytes_for(1) - bytes_for(0)))
    if (fitting >= 1) {
      paste0("Use at most ", format_count(fitting), " environments.")
    } else {
      "Even one environment is too large."
    }
  })
}

# The model's arrays, with its settings and initial values in them.
new_field_arrays <- function(model, device) {
  arrays <- lapply(model$fields, function(field) {
    cuda_zeros(rev(array_dim(field, model$n_envs)), field$type, device)
  })
  push <- function(name, value) {
    push_replicated(arrays[[name]], value, paste0("`", name, "`"))
  }
  cuda_copy(arrays$episode_length, model$settings$episode_length$value)
  for (name in names(model$spec$state)) {
    x <- model$spec$state[[name]]
    initial <- if (length(x$dim) > 0) array(x$initial, x$dim) else x$initial
    push(initial_of(name), initial)
  }
  settings <- numeric_settings(model$spec, model$settings)
  for (name in names(settings)) push(name, settings[[name]]$value)
  arrays
}

# The fields that users can reach, named as they know them.
public_fields <- function(self) {
  own <- c(
    obs = "obs", final_obs = "final_obs", actions = "action",
    rewards = "reward", action_mask = "action_mask", terminated = "terminated",
    truncated = "truncated", time = "time"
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
  if (!is.null(field$names)) colnames(values) <- field$names
  if (!is.null(field$features)) {
    dimnames(values) <- list(NULL, NULL, field$features)
  }
  values
}
