# The kinds of action that agents can have, and the random policy for each.

#' What an agent can do
#'
#' These functions describe the `actions` of a [cuda_env_spec()]. All the agents
#' of an environment have the same set of possible actions.
#'
#' @param n The number of choices, which are numbered from 1. If it is a vector,
#'   an action has several components, each with its own number of choices.
#' @param lower,upper Finite bounds for each component of the action. The random
#'   policy draws uniformly between them. Actions from elsewhere can be any
#'   finite numbers, so a phase that relies on the bounds should enforce them
#'   itself.
#' @returns An object of class `cuda_actions`. It is a list that has `n`, or
#'   `lower` and `upper`.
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
    abort_must_be(n, "n", "1 to {max_components} numbers")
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
  bounds <- list(lower = as.double(lower), upper = as.double(upper))
  structure(lapply(bounds, rep_len, size), class = "cuda_actions")
}

max_components <- 256

#' @export
format.cuda_actions <- function(x, ...) {
  if (is.null(x$n)) {
    ranges <- paste0("[", x$lower, ", ", x$upper, "]")
    paste("continuous in", paste(ranges, collapse = " x "))
  } else {
    paste("discrete,", paste(x$n, collapse = " x "))
  }
}

#' @export
print.cuda_actions <- function(x, ...) {
  print_lines(x, paste("<cuda_actions>", format(x)))
}

# This and masked_policy() give a function that draws one agent's action.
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
