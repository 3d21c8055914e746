# A run: what training returns, how it is saved and read, and how it is shown.

#' A trained set of policies
#'
#' [cuda_train()] returns a *run*, of class `cuda_run`. It is plain R data, so
#' you can save it, and open it on a computer without a GPU. To let its policies
#' act, call `env$rollout(steps, policy = run)`. `predict()` evaluates its
#' networks in plain R, and `plot()` draws the history of its training.
#'
#' A run has these elements:
#'
#' * `$history` is a data frame with a row for each `iteration` and `policy`.
#'   * `steps` is the number of environment steps so far, and `steps_per_second`
#'     is the rate at which this iteration took them.
#'   * `episodes` is the number of episodes that ended in this iteration, and
#'     `length` is their mean length. `return` is their total reward, averaged
#'     over the episodes and the policy's agents. It includes the rewards of
#'     agents that aren't active. `length` and `return` are NA if no episode
#'     ended.
#'   * `policy_loss`, `value_loss`, `entropy`, `kl` and `clipped` are means over
#'     the iteration's updates, and are NA for a frozen policy. The two losses
#'     are in standardised units. `kl` is the Kullback-Leibler divergence from
#'     the policy that made the rollout, and `clipped` is the fraction of rows
#'     that PPO clipped.
#' * `$policies` has a list for each policy. It holds the policy's `agents`, and
#'   its `actor` and `critic` networks, as lists of layers with `weights` and
#'   `bias`. It also holds the `scales` that standardise observations and
#'   values. For continuous actions, `log_sd` is the logarithm of the standard
#'   deviation, in units of half the action's range.
#' * `$settings` has the settings of the last call of `cuda_train()`, and
#'   `$phases` has the seconds that each part of one of its iterations took.
#'
#' @param object,x A run.
#' @param obs A single observation, a matrix with one observation in each row,
#'   or an array `[env, agent, feature]` such as `env$pull("obs")`. If it is a
#'   [cuda_array()], its dimensions are reversed.
#' @param type What to predict. `"action"` gives the most likely action.
#'   `"probabilities"` gives the probabilities of all discrete choices, one
#'   component after another. `"value"` gives the critic's estimate of the
#'   value.
#' @param policy The name of the policy to use. By default, each agent in an
#'   array of observations uses its own policy.
#' @param mask Logicals that say which choices are allowed. They have the same
#'   shape as the probabilities, or there is one for each choice. If the
#'   environment has an `action_mask`, pass `env$pull("action_mask")`.
#' @param what The names of the columns of the history to plot.
#' @param ... Must be empty.
#' @returns `predict()` returns an R array with the same shape as `obs`, in R's
#'   order. The dimension of the features is replaced by one for the components
#'   or the choices, and is dropped if there is only one of those.
#' @examples
#' env <- cuda_env("CartPole-v1", n_envs = 16)
#' run <- cuda_train(env, iterations = 5)
#' tail(run$history, 2)
#' predict(run, c(0, 0, 0.1, 0), type = "probabilities")
#' env$step(predict(run, env$pull("obs")))
#' @name cuda_run
NULL

# tests/testthat/fixtures has a run of each format, which must always open.
run_format <- 1L

new_run <- function(self, chosen) {
  structure(class = "cuda_run", c(
    list(format_version = run_format, name = self$spec$name), chosen,
    list(
      features = self$fields[["obs"]]$dim[2], actions = self$spec$actions,
      settings = default_settings(chosen$algorithm), iterations = 0L
    )
  ))
}

# `x` is a run, or the path of one.
as_run <- function(x, arg) {
  run <- x
  if (is_string(x)) {
    run <- tryCatch(readRDS(x), error = identity, warning = identity)
    if (inherits(run, "condition")) {
      abort_argument("Can't read {.file {x}}: {conditionMessage(run)}")
    }
  }
  if (!inherits(run, "cuda_run") || !is_count(run$format_version)) {
    abort_must_be(run, arg, "a run of {.fn cuda_train}")
  }
  open_saved(run, run_format, "run")
}

check_run_suits <- function(self, run) {
  features <- self$fields[["obs"]]$dim[2] %||% 0
  if (features != run$features) {
    abort_argument(
      "The run observes {run$features} number{?s}, and the environment gives
       {features}."
    )
  }
  if (!identical(self$spec$actions, run$actions)) {
    abort_argument(
      "The run's actions are {format(run$actions)}, and the environment's are
       {format(self$spec$actions %||% 'none')}."
    )
  }
}

check_agents_covered <- function(policies, agents) {
  given <- unlist(lapply(policies, `[[`, "agents"))
  if (length(setdiff(given, agents)) > 0) {
    abort_argument(
      "A policy has agent {max(given)}, but the environment has
       {length(agents)}."
    )
  }
  counts <- tabulate(as.integer(given), length(agents))
  if (any(counts != 1)) {
    abort_argument(
      "Every agent needs one policy, but agent {which.max(counts != 1)} has
       {counts[counts != 1][1]}."
    )
  }
}

checkpoint_path <- function(path) {
  is_possible <- is_string(path) && nzchar(path) && !dir.exists(path) &&
    dir.exists(dirname(path)) && file.access(dirname(path), 2) == 0
  if (!is_possible) {
    abort_must_be(path, "checkpoint", "a file in a folder that can be written")
  }
  is_run <- function() inherits(try(readRDS(path), silent = TRUE), "cuda_run")
  if (isTRUE(file.size(path) > 0) && !suppressWarnings(is_run())) {
    abort_argument(
      "{.file {path}} is no run, so a checkpoint won't replace it."
    )
  }
  file.path(normalizePath(dirname(path)), basename(path))
}

# A failure is only a warning, so that a full disk doesn't end the training.
save_atomically <- function(x, path) {
  draft <- tempfile(".checkpoint", dirname(path))
  on.exit(unlink(draft))
  problem <- tryCatch(
    {
      saveRDS(x, draft)
      file.rename(draft, path)
    },
    error = identity, warning = identity
  )
  if (inherits(problem, "condition")) {
    cli::cli_warn(
      "Can't write the checkpoint {.file {path}}: {conditionMessage(problem)}",
      class = "rcudaenv_warning_checkpoint"
    )
  }
}

describe_policy <- function(policy) {
  count <- length(policy$agents)
  agents <- paste(format_count(count), if (count == 1) "agent" else "agents")
  paste0(agents, if (!policy$trainable) ", frozen")
}

#' @export
print.cuda_run <- function(x, ...) {
  recent <- x$history[x$history$iteration > x$iterations - 20, ]
  describe_result <- function(policy, name) {
    own <- recent[recent$policy == name & recent$episodes > 0, ]
    mean_of <- function(column) {
      format(stats::weighted.mean(own[[column]], own$episodes), digits = 4)
    }
    lately <- if (nrow(own) > 0) {
      means <- vapply(c("return", "length"), mean_of, "")
      paste(", lately return", means[1], "in", means[2], "steps")
    }
    paste0(name, ": ", describe_policy(policy), lately)
  }
  heading <- paste0(
    "<cuda_run> ", run_title(x), ", ", format_count(x$iterations),
    " iterations, ", format_count(max(0, x$history$steps)), " steps"
  )
  results <- Map(describe_result, x$policies, names(x$policies))
  print_lines(x, heading, unlist(results))
}

run_title <- function(run) {
  paste(toupper(run$algorithm), "on", run$name %||% "a model")
}

#' @rdname cuda_run
#' @export
plot.cuda_run <- function(
  x, what = c("return", "length", "entropy", "value_loss"), ...
) {
  check_no_dots(...)
  history <- as_run(x, "x")$history
  columns <- setdiff(names(history), c("iteration", "policy"))
  check_among(if (length(what) > 0) what, columns, "what")
  if (nrow(history) == 0) abort_argument("The run has no iterations to draw.")
  policies <- names(x$policies)
  colours <- if (length(policies) <= 2) {
    two_colours
  } else {
    grDevices::hcl.colors(length(policies), "Dark 3")
  }
  local_panels(length(what), run_title(x))
  for (column in what) {
    values <- history[[column]]
    new_panel(history$iteration, values, "iteration", column)
    for (k in seq_along(policies)) {
      shown <- history$policy == policies[k] & !is.na(values)
      graphics::lines(
        history$iteration[shown], values[shown],
        col = colours[k], type = if (sum(shown) == 1) "p" else "l"
      )
    }
    if (column == what[1] && length(policies) > 1) {
      graphics::legend(
        "bottom", policies, col = colours, lty = 1, horiz = TRUE, bty = "n",
        inset = 1, xpd = NA
      )
    }
  }
  invisible(x)
}
