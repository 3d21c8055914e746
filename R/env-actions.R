#' What an agent can do
#'
#' The `actions` of a [cuda_env_spec()]. Every agent has the same.
#'
#' @param n How many choices there are, which count from 1. A vector gives an
#'   action with several components.
#' @param lower,upper Finite bounds, for each component. The random policy draws
#'   uniformly between them. Other actions may be any finite numbers, so a phase
#'   should clamp them if it needs to.
#' @returns A `cuda_actions`: a list of `n`, or of `lower` and `upper`.
#' @examples
#' discrete_actions(c(3, 5))
#' continuous_actions(-1, c(1, 2))
#' @name cuda_actions
NULL

#' @rdname cuda_actions
#' @export
discrete_actions <- function(n) {
  check_required(n)
  if (!is.numeric(n) || !length(n) %in% 1:max_components) {
    abort_argument(
      "{.arg n} must be 1 to {max_components} numbers, not {describe(n)}."
    )
  }
  n <- vapply(unname(n), check_size, 0L, "n")
  structure(list(n = n), class = "cuda_actions")
}

#' @rdname cuda_actions
#' @export
continuous_actions <- function(lower, upper) {
  check_required(lower)
  check_required(upper)
  size <- max(length(lower), length(upper))
  is_bound <- function(x) {
    is.numeric(x) && length(x) %in% c(1, size) && all(is.finite(x))
  }
  if (!size %in% 1:max_components || !is_bound(lower) || !is_bound(upper) ||
    any(lower > upper)) {
    abort_argument(
      "{.arg lower} and {.arg upper} must be 1 to {max_components} finite
       numbers each, with no lower bound above its upper one."
    )
  }
  bounds <- lapply(list(lower = lower, upper = upper), function(x) {
    rep_len(as.double(x), size)
  })
  structure(bounds, class = "cuda_actions")
}

max_components <- 256

#' @export
format.cuda_actions <- function(x, ...) {
  if (is.null(x$n)) {
    paste(
      "continuous in",
      paste0("[", x$lower, ", ", x$upper, "]", collapse = " x ")
    )
  } else {
    paste("discrete,", paste(x$n, collapse = " x "))
  }
}

#' @export
print.cuda_actions <- function(x, ...) {
  writeLines(paste("<cuda_actions>", format(x)))
  invisible(x)
}

random_policy <- function(actions) {
  n <- actions$n
  lower <- actions$lower
  upper <- actions$upper
  if (is.null(n)) {
    function() stats::runif(length(lower), lower, upper)
  } else {
    function() floor(n * stats::runif(length(n))) + 1
  }
}

masked_policy <- function(actions) {
  n <- actions$n
  starts <- cumsum(n) - n
  function(action_mask) {
    u <- stats::runif(length(n))
    sapply(seq_along(n), function(k) {
      allowed <- action_mask[starts[k] + seq_len(n[k])]
      position_at(u[k], n[k], allowed | !any(allowed))
    })
  }
}

# Checks all of them before it changes any.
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
  if (is.finite(first)) {
    abort_action(actions, first, dim, field$codes)
  }
  if (is_cuda_array(actions)) {
    cpp_array_copy(actions, to)
  } else {
    upload(actions, to)
  }
}

is_action <- function(x, most) {
  is.finite(x) & (most == 0 | x >= 1 & x <= most & x == trunc(x))
}

# Its position in the device's order, or Inf.
first_bad_action <- function(actions, codes) {
  if (length(codes) == 0) codes <- 0L
  if (!is_cuda_array(actions)) {
    return(min(which(!is_action(actions, codes)), Inf))
  }
  kernel <- own_kernel("find_bad_action")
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
