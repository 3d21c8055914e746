# An environment's settings: its specification's defaults, and the user's
# `config`, which may give each environment its own.

with_defaults <- function(config, defaults, arg = "config") {
  config <- check_named_list(config, arg)
  unknown <- setdiff(names(config), names(defaults))
  if (length(unknown) > 0) {
    abort_argument(c(
      "There is no setting {.code {unknown[1]}}.",
      i = "The setting{?s} {?is/are} {.code {names(defaults)}}."
    ))
  }
  defaults[names(config)] <- config
  defaults
}

spec_defaults <- function(spec) {
  c(spec$config, list(episode_length = spec$episode_length))
}

# Each setting has its `value`, and says whether that `varies` between the
# environments, which are then along its first dimension.
resolve_settings <- function(spec, config, n_envs) {
  defaults <- spec_defaults(spec)
  values <- with_defaults(config, defaults)
  for (name in intersect(names(config), spec$fixed)) {
    if (isTRUE(all.equal(values[[name]], defaults[[name]]))) next
    abort_argument(c(
      "The setting {.code {name}} is built into this specification.",
      i = "To change it, give {.fn cuda_env} the name {.val {spec$name}}."
    ))
  }
  settings <- Map(new_setting, values, defaults, names(values), n_envs)
  for (name in if (is.data.frame(config)) names(config)) {
    is_one <- length(settings[[name]]$value) == 1
    if (!is_one && !settings[[name]]$varies) abort_not_varying(name)
  }
  for (steps in unique(values$episode_length)) {
    check_size(steps, "episode_length")
  }
  settings
}

new_setting <- function(value, default, name, n_envs) {
  if (!is_numbers(default)) {
    is_one <- is.atomic(default) && length(default) == 1
    if (is_one && length(value) != 1) abort_not_varying(name)
    if (is_string(default) && is.factor(value)) value <- as.character(value)
    return(list(value = value, varies = FALSE))
  }
  if (!is_numbers(value)) {
    abort_argument(
      "The setting {.code {name}} must be
       {if (is.logical(default)) 'logical' else 'numeric'},
       not {describe(value)}."
    )
  }
  if (length(default) > 1 || !is.null(dim(default))) {
    dim <- c(n_envs, dim(default) %||% length(default))
    varies <- identical(dim(value), as.integer(dim))
    if (!varies && length(dim(value)) > length(dim) - 1) {
      abort_argument(
        "With a row for each environment, the setting {.code {name}} must have
         {format_shape(dim)}, not {format_shape(dim(value))}."
      )
    }
    return(list(value = value, varies = varies, dim = dim[-1]))
  }
  if (length(default) == 1 && !length(value) %in% c(1, n_envs)) {
    abort_argument(
      "The setting {.code {name}} must have one value, or one for each of the
       {format_count(n_envs)} environments, not {format_count(length(value))}."
    )
  }
  if (length(default) == 1) value <- as.vector(value)
  list(value = value, varies = length(default) == 1 && length(value) > 1)
}

abort_not_varying <- function(name) {
  abort_argument(c(
    "The setting {.code {name}} can't take one value for each environment.",
    i = "Only numbers can differ. A vector needs a matrix, with a row for each."
  ))
}

is_numeric_setting <- function(setting) {
  is_numbers(setting$value) && length(setting$value) > 0
}

# A whole number may be used as a length, which the compiler must know. So may
# the elements of a short vector.
is_compiled_in <- function(setting) {
  x <- setting$value
  if (!is_numeric_setting(setting)) {
    return(TRUE)
  }
  !setting$varies &&
    if (length(x) == 1) isTRUE(x == trunc(x)) else length(x) <= 32
}

# For the maker of a built-in environment.
check_setting <- function(settings, name, holds, rule) {
  x <- settings[[name]]
  if (!is_numbers(x) || length(x) == 0 || !all(holds(x))) {
    abort_argument("The setting {.code {name}} must be {rule}.")
  }
}
