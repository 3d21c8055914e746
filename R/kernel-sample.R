# Draws actions from probabilities that the user's own policy has computed.

#' Draw actions on a device
#'
#' `cuda_sample()` draws an action for each agent, from distributions that your
#' own policy has computed. An action can come from one categorical
#' distribution, from several of them, or from independent normal distributions.
#' Give exactly one of `probs`, `logits` and `mean`.
#'
#' If you pass an R array, its dimensions are `[env, agent, choice]`, and the
#' result is an R array `[env, agent]`. If you pass a [cuda_array()], its
#' dimensions are `[choice, agent, env]`, like those of the arrays of a
#' [cuda_env()]. The result is then a `cuda_array` `[agent, env]`, and the call
#' doesn't wait for the device. You can pass either result to `env$step()`.
#' Besides the choices, there can be fewer or more dimensions than these two.
#'
#' Each call takes a key from R's generator, so you can reproduce it with
#' [set.seed()]. The draws for an environment depend on that key and on the
#' environment's number, and not on how many environments come after it.
#'
#' @param probs Non-negative weights of the choices. They needn't add up to 1.
#' @param logits The logarithms of such weights. A choice with `-Inf` is never
#'   drawn.
#' @param mask Logicals with the same shape as the weights, or one for each
#'   choice. A choice with `FALSE` is never drawn. It is an error if no choice
#'   is left.
#' @param sizes For an action with several components, the number of choices in
#'   each component. Their weights come one component after another. In the
#'   result, the dimension of the choices is replaced by one for the components.
#' @param mean,sd The means and standard deviations of normal actions. The
#'   result has the shape of `mean`. `sd` can have that shape too, or be a
#'   single number, or have one number for each component.
#' @param greedy If `TRUE`, the most likely action is taken instead of a random
#'   one. In a tie, that is the first.
#' @param device The device to use if none of the arguments is a `cuda_array`.
#' @returns The actions. Categorical ones are integers that count from 1, and
#'   normal ones are doubles.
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
