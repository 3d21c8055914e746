# Arrays with a part for each environment. R sees `[env, agent, ...]`. A device
# has them row-major, which is R's own order with the dimensions reversed.

reversed <- function(x, dim) {
  if (length(dim) < 2) as.vector(x) else aperm(array(as.vector(x), dim))
}

pull_replicated <- function(array) reversed(download(array), dim(array))

replicated_dim <- function(array) rev(dim(array) %||% length(array))

# Checks `value` against `dim` and `type`, and puts an R array in the device's
# order. `what` names the value in errors.
as_replicated <- function(value, dim, type, what) {
  if (is.data.frame(value)) value <- as.matrix(value)
  if (!is_cuda_array(value) && !is_numbers(value)) {
    abort_argument(
      "{what} must be numeric, logical or a {.cls cuda_array},
       not {describe(value)}."
    )
  }
  check_replicated_shape(value, dim, what)
  if (is_cuda_array(value)) {
    return(value)
  }
  if (!holds_exactly(type, value)) {
    abort_argument(
      "{what} holds {type}s, and {describe(first_misfit(value, type))} isn't
       one."
    )
  }
  if (length(value) == 1) as.vector(value) else reversed(value, dim)
}

first_misfit <- function(x, type) {
  Find(function(y) !holds_exactly(type, y), unique(c(x)))
}

push_replicated <- function(array, value, what) {
  value <- as_replicated(value, replicated_dim(array), array@type, what)
  if (is_cuda_array(value)) {
    if (type_rank(array@type) < type_rank(value@type)) {
      abort_argument("{what} holds {array@type}s, not {value@type}s.")
    }
    cpp_common_device(list(array, value))
  }
  if (is_cuda_array(value) && length(value) == length(array)) {
    cpp_array_copy(value, array)
  } else {
    cuda_copy(array, value)
  }
}

# Dimensions of length 1 may be left out, and one number may stand for all.
check_replicated_shape <- function(value, dim, what, may_be_one = TRUE) {
  is_reversed <- is_cuda_array(value)
  given <- dim(value) %||% length(value)
  wanted <- if (is_reversed) rev(dim) else dim
  fits <- length(given) <= length(wanted) &&
    identical(as.numeric(given[given != 1]), as.numeric(wanted[wanted != 1])) &&
    (length(given) < length(wanted) || all(given == wanted))
  if (!fits && !(may_be_one && length(value) == 1)) {
    abort_argument(c(
      "{what} must have {format_shape(wanted)}, not {format_shape(given)}.",
      i = if (is_reversed && length(dim) > 1) {
        "A {.cls cuda_array} has its dimensions reversed: {.code [agent, env]}."
      } else if (length(dim) > 1) {
        "R's arrays go {.code [env, agent, ...]}."
      }
    ))
  }
}

format_shape <- function(dim) {
  paste(if (length(dim) > 1) "the dimensions" else "length", format_dim(dim))
}

# The numbers of the environments that `which` chooses.
chosen_envs <- function(which, n_envs, arg = "which") {
  if (is_cuda_array(which)) which <- as.vector(which) != 0
  if (is.atomic(which) && anyNA(which)) {
    abort_argument("{.arg {arg}} has an NA.")
  }
  if (is.logical(which) && length(which) == n_envs) {
    return(base::which(as.vector(which)))
  }
  if (!is_numbers(which) || is.logical(which) ||
    !isTRUE(all(which >= 1 & which <= n_envs & which == trunc(which)))) {
    abort_argument(
      "{.arg {arg}} must be numbers of environments, from 1 to
       {format_count(n_envs)}, or a logical for each, not {describe(which)}."
    )
  }
  if (anyDuplicated(which)) {
    abort_argument(
      "{.arg {arg}} has environment {which[anyDuplicated(which)]} twice."
    )
  }
  as.integer(which)
}

describe_name <- function(name) sub("^the text ", "", describe(name))
