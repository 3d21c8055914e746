# Refuses a free variable that the user has mistaken for a setting or for state.
#
# A helper sees only what it is passed. If it names a setting or state that it
# wasn't given, R may find an outside variable of that name. The model would
# then ignore the setting, or run on its initial state for ever.

# Those `reads` of a phase and its helpers that have the name of an argument.
lookalikes <- function(spec, phase, reads, in_step) {
  names <- visible_names(spec, phase$level, in_step)
  parts <- lapply(reads, parts_read, names(spec$config), phase, reads)
  c(
    Filter(function(read) read$name %in% names && !is_r_own(read), reads),
    unlist(parts, recursive = FALSE)
  )
}

# Turns a read of `params$rate` into a read of `rate` that is `part_of`
# "params".
parts_read <- function(read, names, phase, reads) {
  names <- intersect(names(read$value), names)
  if (length(names) > 0) {
    paths <- paths_of_read(read, c(function_of(phase)), reads)
    if (all(lengths(paths) > 0)) {
      names <- intersect(names, unlist(lapply(paths, `[[`, 1)))
    }
  }
  lapply(names, function(name) {
    list(name = name, value = read$value[[name]], part_of = read$name)
  })
}

# Call this once all phases are compiled, since it needs to know what they
# change.
check_lookalikes <- function(model, phase) {
  for (read in phase$lookalikes) {
    is_setting <- read$name %in% names(model$settings)
    is_mistaken <- if (is_setting) hides_setting else hides_state
    if (!is_mistaken(model, phase, read)) next
    path <- c(read$part_of, read$name)
    shown <- paste(path, collapse = "$") # nolint: object_usage_linter.
    abort_argument(c(
      "In {phase$label}, {.code {shown}} is read from outside the model, so
       it doesn't follow the {if (is_setting) 'setting' else 'value'} of that
       name.",
      i = "Make {.code {read$name}} an argument of the phase, and pass it on to
           each helper that uses it. If the outside variable is meant, rename
           it."
    ))
  }
}

# If the variable equals the setting, it doesn't matter which is meant.
# Otherwise it counts as a mistake if it equals the setting's default, or if two
# of three other signs hold.
hides_setting <- function(model, phase, read) {
  setting <- model$settings[[read$name]]
  default <- spec_defaults(model$spec)[[read$name]]
  is_always <- function(value) {
    if (setting$varies && length(value) == prod(setting$dim)) {
      value <- rep(value, each = model$n_envs)
    }
    are_alike(setting$value, value)
  }
  is_same_sort <- is.function(read$value) == is.function(default)
  if (!is_same_sort || is_always(read$value)) {
    return(FALSE)
  }
  signs <- c(
    is_unused = !is_setting_used(model$spec, phase, read$name),
    is_changed = !is_always(default),
    is_visible = is.null(read$part_of) && is_in_reach(read, phase)
  )
  are_alike(read$value, default) || sum(signs) >= 2
}

# This also covers `i`, `time`, `action` and the like. A variable of another
# length is taken to be unrelated.
hides_state <- function(model, phase, read) {
  x <- read$value
  if (!is_numbers(x) || !is_in_reach(read, phase)) {
    return(FALSE)
  }
  if (read$name == "n_agents") {
    return(length(x) == 1 && !are_alike(x, model$spec$n_agents))
  }
  size <- prod(model$fields[[read$name]]$dim)
  is_initial <- length(x) %in% c(1, size) &&
    are_alike(rep_len(x, size), model$spec$state[[read$name]]$initial)
  if (!is_initial) {
    return(length(x) == size)
  }
  is_reset <- any(vapply(model$reset, identical, NA, phase))
  !is_reset && read$name %in% changed_fields(c(model$reset, model$step))
}

are_alike <- function(x, y) {
  if (is_numbers(x) && is_numbers(y)) {
    identical(as.double(x), as.double(y))
  } else {
    identical(x, y)
  }
}

changed_fields <- function(phases) {
  unique(unlist(lapply(phases, `[[`, "changed")))
}

# The environment itself uses `episode_length`.
is_setting_used <- function(spec, phase, name) {
  uses_it <- function(phase) {
    name %in% phase$args || !is.null(phase$fn) &&
      name %in% intersect(names(formals(phase$fn)), names_in(phase$fn))
  }
  names_in <- function(fn) {
    unlist(lapply(c(as.list(formals(fn)), list(body(fn))), all.names))
  }
  observers <- Filter(length, spec[c("observe", "action_mask", "active")])
  name %in% c("episode_length", spec$fixed) ||
    any(vapply(c(spec$reset, spec$step, observers, list(phase)), uses_it, NA))
}

# Whether the phase could see the variable too. If it can't, the variable is the
# helper's own, as when a function factory made the helper.
is_in_reach <- function(read, phase) {
  home <- read$env
  while (!exists(read$name, home, inherits = FALSE)) home <- parent.env(home)
  env <- environment(function_of(phase))
  identical(env, home) || rlang::env_inherits(env, home)
}

# A phase's R function, or NULL for a kernel in CUDA C.
function_of <- function(phase) {
  phase$fn %||% kernel_function(attr(phase$kernel, "state"))
}
