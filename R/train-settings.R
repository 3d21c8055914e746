# The settings of cuda_train().

default_settings <- function(algorithm) {
  settings <- list(
    steps = 32, learning_rate = 2e-3, entropy = 0.01, gamma = 0.99,
    lambda = 0.99, value_weight = 0.5, max_grad_norm = 0.5, normalise = TRUE
  )
  if (algorithm == "ppo") {
    c(settings, epochs = 4, minibatches = 4, clip = 0.2)
  } else {
    `[[<-`(settings, "learning_rate", 3e-3)
  }
}

# `iterations` has the numbers of the first and last iteration of this call.
checked_settings <- function(given, defaults, iterations) {
  settings <- with_defaults(given, defaults, "...")
  counts <- c("steps", "epochs", "minibatches")
  for (name in intersect(counts, names(settings))) {
    settings[[name]] <- check_size(settings[[name]], name, 1e4)
  }
  for (name in c("learning_rate", "entropy")) {
    settings[[name]] <- as_schedule(settings[[name]], name, iterations)
  }
  check_range <- function(name, holds, rule) {
    x <- settings[[name]]
    if (!is.numeric(x) || length(x) != 1 || !isTRUE(holds(x))) {
      abort_must_be(x, name, "{rule}")
    }
  }
  for (name in c("gamma", "lambda")) {
    check_range(name, function(x) x >= 0 && x <= 1, "from 0 to 1")
  }
  for (name in intersect(c("max_grad_norm", "clip"), names(settings))) {
    check_range(name, function(x) x > 0, "positive")
  }
  check_number(settings$value_weight, "value_weight", least = 0)
  check_flag(settings$normalise, "normalise")
  settings
}

# One number, or a data frame of `iteration` and `value`.
as_schedule <- function(x, arg, iterations) {
  if (is.numeric(x) && is.null(dim(x)) && length(x) > 1) {
    at <- seq(
      iterations[1], max(iterations[2], iterations[1] + 1),
      length.out = length(x)
    )
    x <- list(iteration = at, value = as.vector(x))
  }
  knots <- if (is.list(x)) x else list(iteration = 1, value = x)
  is_valid <- function(y) {
    is.numeric(y) && length(y) > 0 && all(is.finite(y) & y >= 0) &&
      length(y) == length(knots[["value"]])
  }
  if (!is_valid(knots[["value"]]) || !is_valid(knots[["iteration"]]) ||
    is.unsorted(knots[["iteration"]], strictly = TRUE)) {
    abort_argument(
      "{.arg {arg}} must be numbers from 0 up, or a data frame of those as
       {.code value} for a rising {.code iteration}."
    )
  }
  if (is.list(x)) list2DF(as.list(x)[c("iteration", "value")]) else as.double(x)
}

scheduled <- function(schedule, iterations) {
  values <- if (is.list(schedule)) schedule$value else schedule
  if (length(values) == 1) {
    return(rep(as.double(values), length(iterations)))
  }
  stats::approx(schedule$iteration, values, iterations, rule = 2)$y
}

# The settings as the kernels take them. A2C is PPO with one unclipped update.
kernel_settings <- function(settings, greedy = FALSE) {
  one_update <- list(epochs = 1L, minibatches = 1L, clip = Inf, greedy = greedy)
  c(settings, one_update[setdiff(names(one_update), names(settings))])
}
