# A policy as plain R data, and as the flat weights of learn/network.h.
#
# It has its `agents`, whether it is `trainable`, an `actor` and a `critic`, the
# `log_sd` of continuous actions, and the `scales` that standardise. A network
# is a list of layers, each with `weights` as [input, output] and `bias`.

new_network <- function(widths, last_gain) {
  gains <- c(rep(sqrt(2), length(widths) - 2), last_gain)
  Map(new_layer, utils::head(widths, -1), widths[-1], gains)
}

# The weights are orthogonal (Saxe, McClelland and Ganguli, 2014). A large
# random matrix is nearly orthogonal already, so it isn't factorised.
new_layer <- function(inputs, outputs, gain) {
  noise <- matrix(stats::rnorm(inputs * outputs), max(inputs, outputs))
  weights <- noise / sqrt(nrow(noise))
  if (length(noise) <= 2^18) {
    factors <- qr(noise)
    signs <- sign(diag(qr.R(factors)))
    weights <- qr.Q(factors) * rep(signs, each = nrow(noise))
  }
  if (inputs < outputs) weights <- t(weights)
  list(weights = gain * weights, bias = numeric(outputs))
}

first_log_sd <- log(0.5)

# A policy that isn't `trainable` gives every choice the same chance.
new_networks <- function(features, hidden, actions, trainable) {
  outputs <- if (is.null(actions$n)) length(actions$lower) else sum(actions$n)
  list(
    actor = new_network(c(features, hidden, outputs), 0.01 * trainable),
    log_sd = if (is.null(actions$n)) rep(first_log_sd, outputs) else numeric(),
    critic = new_network(c(features, hidden, 1), 1), is_random = !trainable,
    scales = list(
      count = 0, value_mean = 0, value_variance = 1,
      mean = numeric(features), variance = rep(1, features)
    )
  )
}

hidden_widths <- function(policy) {
  utils::head(vapply(policy$actor, function(x) length(x$bias), 0L), -1)
}

padded <- function(width) ceiling(width / 4) * 4

# The policy's weights, with each replaced by its position among the flat ones,
# of which there are `size`.
weight_positions <- function(policy) {
  size <- 0
  take <- function(count) {
    size <<- size + padded(count)
    size - padded(count) + seq_len(count)
  }
  place_layer <- function(layer) {
    dim <- dim(layer$weights)
    block <- matrix(take(prod(padded(dim))), padded(dim[1]), byrow = TRUE)
    list(
      weights = block[seq_len(dim[1]), seq_len(dim[2]), drop = FALSE],
      bias = take(dim[2])
    )
  }
  parts <- list(
    actor = lapply(policy$actor, place_layer),
    log_sd = take(length(policy$log_sd)),
    critic = lapply(policy$critic, place_layer)
  )
  structure(parts, size = size)
}

flat_weights <- function(weights, positions) {
  flat <- numeric(attr(positions, "size"))
  flat[unlist(positions, use.names = FALSE)] <-
    unlist(weights[names(positions)], use.names = FALSE)
  flat
}

shaped_weights <- function(flat, positions) {
  look_up <- function(at) {
    if (is.list(at)) lapply(at, look_up) else `[<-`(at, flat[c(at)])
  }
  look_up(positions)
}

# The same as safe_sd() in learn/policy.h.
safe_sd <- function(mean, variance) {
  sqrt(variance + 1e-12 * mean^2 + 1e-60)
}

# The outputs for a matrix of observations, with a row for each.
run_network <- function(layers, scales, obs) {
  x <- t(obs) - scales$mean
  if (scales$count > 0) {
    x <- pmin(pmax(x / safe_sd(scales$mean, scales$variance), -10), 10)
  }
  for (k in seq_along(layers)) {
    x <- crossprod(layers[[k]]$weights, x) + layers[[k]]$bias
    if (k < length(layers)) x <- tanh(x)
  }
  t(x)
}
