# Draws actions from probabilities that the user's own policy has computed.

#' Draw actions on a device
#'
#' Draws an action for each agent from a categorical distribution, several of
#' those, or independent normals. Give one of `probs`, `logits` and `mean`.
#'
#' R's arrays go `[env, agent, choice]`, and give an R array `[env, agent]`. A
#' [cuda_array()] goes `[choice, agent, env]`, like those of a [cuda_env()], and
#' gives one `[agent, env]` without waiting. Either suits `env$step()`. There
#' may be fewer or more dimensions beside the choices.
#'
#' Each call takes a key from R's generator. An environment's draws depend on
#' that and on its number, and not on how many environments follow it.
#'
#' @param probs Weights from 0 up, which needn't add up to 1.
#' @param logits Their logarithms. `-Inf` rules a choice out.
#' @param mask Logicals of the same shape, or one for each choice. `FALSE` rules
#'   a choice out. It is an error if none is left.
#' @param sizes For an action with several components, how many choices each
#'   has. They lie one after another, and the result has a dimension for the
#'   components where the choices were.
#' @param mean,sd Of normal actions, which have the shape of `mean`. `sd` has
#'   that shape too, or is one number, or one for each component.
#' @param greedy `TRUE` takes the most likely action, or the first of those.
#' @param device Where to draw, if no argument is an array.
#' @returns Integers from 1, or doubles.
#' @examples
#' probs <- array(rep(c(0.1, 0.2, 0.7), each = 2 * 4), c(2, 4, 3))
#' cuda_sample(probs)
#' cuda_sample(probs, mask = c(TRUE, TRUE, FALSE), greedy = TRUE)
#' cuda_sample(logits = matrix(0, 2, 5), sizes = c(2, 3))
#' cuda_sample(mean = matrix(0, 2, 4), sd = 0.1)
#' @export
cuda_sample <- function(probs = NULL, logits = NULL, mask = NULL, sizes = NULL,
                        mean = NULL, sd = 1, greedy = FALSE, device = NULL) {
  given <- list(probs = probs, logits = logits, mean = mean)
  given <- Filter(Negate(is.null), given)
  if (length(given) != 1) {
    abort_argument("Give one of {.arg probs}, {.arg logits} and {.arg mean}.")
  }
  check_flag(greedy, "greedy")
  arg <- names(given)
  x <- given[[1]]
  if (is.data.frame(x)) x <- as.matrix(x)
  check_numbers_or_array(x, arg)
  is_on_device <- is_cuda_array(x)
  if (is_on_device) {
    check_array_device(x, device, paste0("`", arg, "`"))
  } else {
    check_sample_values(x, arg)
    x <- cuda_array(reversed(x, dim(x)), "double", device)
  }
  is_misplaced <- if (arg == "mean") {
    !is.null(mask) || !is.null(sizes)
  } else {
    !missing(sd)
  }
  if (is_misplaced) {
    abort_argument(
      "{.arg mask} and {.arg sizes} are for choices, and {.arg sd} for
       {.arg mean}."
    )
  }
  actions <- if (arg == "mean") {
    sample_normals(x, sd, greedy)
  } else {
    sample_choices(x, arg == "logits", mask, sizes, greedy, !is_on_device)
  }
  if (is_on_device) {
    return(actions)
  }
  actions <- pull_replicated(actions)
  if (anyNA(actions)) {
    abort_argument(
      "No choice is possible for the action at [{first_place(is.na(actions))}]."
    )
  }
  actions
}

# A <cuda_array> is checked by the kernel, whose error can only name a thread.
check_sample_values <- function(x, arg) {
  is_valid <- switch(arg,
    probs = ,
    sd = is.finite(x) & x >= 0,
    logits = !is.na(x) & x < Inf,
    is.finite(x)
  )
  if (!all(is_valid)) {
    abort_argument(
      "{.code {arg}[{first_place(!is_valid)}]} can't be {x[!is_valid][1]}."
    )
  }
}

first_place <- function(flags) {
  toString(arrayInd(which.max(flags), dim(flags) %||% length(flags)))
}

# `y` on the device of `x`, with a length that divides its length.
laid_out_like <- function(y, x, arg) {
  if (is.data.frame(y)) y <- as.matrix(y)
  check_numbers_or_array(y, arg)
  dim <- replicated_dim(x)
  is_short <- length(dim(y)) < 2 && length(y) %in% c(1, dim[length(dim)])
  if (!is_short) check_replicated_shape(y, dim, paste0("`", arg, "`"))
  if (is_cuda_array(y)) {
    return(y)
  }
  check_sample_values(y, arg)
  cuda_array(reversed(y, dim(y)), device = x@device)
}

sample_normals <- function(mean, sd, greedy) {
  sd <- laid_out_like(sd, mean, "sd")
  size <- dim(mean) %||% length(mean)
  draw <- if (greedy) cuda_zeros else cuda_rnorm
  actions <- draw(size, device = mean@device)
  own_kernel(shift_and_scale)[n = length(actions)](actions, mean, sd)
  actions
}

shift_and_scale <- function(z, mean, sd) {
  for (k in grid_stride(length(z))) {
    spread <- sd[(k - 1) %% length(sd) + 1]
    if (!is.finite(mean[k])) {
      stop("A mean isn't finite.")
    }
    if (!is.finite(spread) || spread < 0) {
      stop("`sd` must be finite, from 0 up.")
    }
    z[k] <- mean[k] + spread * z[k]
  }
}

sample_choices <- function(x, are_logits, mask, sizes, greedy, waits) {
  dim <- dim(x) %||% length(x)
  sizes <- vapply(sizes %||% dim[1], check_size, 0L, "sizes")
  if (sum(sizes) != dim[1]) {
    abort_argument(
      "{.arg sizes} must add up to the {dim[1]} choices, not {sum(sizes)}."
    )
  }
  dim <- c(if (length(sizes) > 1) length(sizes), dim[-1])
  actions <- cuda_empty(if (length(dim) > 0) dim else 1, "integer", x@device)
  uniforms <- if (!greedy) cuda_runif(length(actions), device = x@device)
  if (!is.null(mask)) mask <- laid_out_like(mask, x, "mask")
  how <- list(
    are_logits = are_logits, ends = c(0L, cumsum(sizes)), waits = waits
  )
  own_kernel(choose_each)[n = length(actions)](actions, x, mask, uniforms, how)
  actions
}

choose_each <- function(actions, x, mask, uniforms, how) {
  components <- length(how$ends) - 1
  impossible <- if (how$are_logits) -Inf else 0
  value_at <- function(k) {
    is_allowed <- is.null(mask) || mask[(k - 1) %% length(mask) + 1]
    value <- if (is_allowed) as.double(x[k]) else impossible
    if (!isTRUE(value >= impossible & value < Inf)) {
      stop("A probability or logit is missing, negative or infinite.")
    }
    value
  }
  for (k in grid_stride(length(actions))) {
    component <- (k - 1) %% components + 1
    before <- how$ends[component]
    count <- how$ends[component + 1] - before
    start <- (k - 1) %/% components * how$ends[components + 1] + before
    values <- sapply(seq_len(count), function(j) value_at(start + j))
    top <- max(values)
    actions[k] <- if (top == impossible) {
      if (how$waits) NA else stop("No choice is possible.")
    } else if (is.null(uniforms)) {
      which.max(values)
    } else {
      weights <- if (how$are_logits) exp(values - top) else values / top
      position_at(uniforms[k], count, weights)
    }
  }
}
