# Training: its arguments, its loop, and how it stops.

# nolint start: line_length_linter.
#' Train agents on the device
#'
#' `cuda_train()` trains a neural network for each group of agents in a
#' [cuda_env()]. It uses proximal policy optimisation (PPO) or advantage
#' actor-critic (A2C). The simulation, the choice of actions and the learning
#' all run on the device. See `vignette("training")` for an introduction.
#'
#' Each iteration takes `steps` steps in every environment, and then updates the
#' networks. Training starts by resetting the environments, so you can reproduce
#' it by calling [set.seed()] first. On the same kind of device, the results are
#' then exactly the same.
#'
#' @section Settings:
#' | Name | Default | Meaning |
#' |---|---|---|
#' | `learning_rate` | 0.002, or 0.003 for A2C | The step size of the Adam optimiser, as a number or a schedule |
#' | `entropy` | 0.01 | The weight of the entropy bonus, as a number or a schedule |
#' | `gamma`, `lambda` | 0.99, 0.99 | The discount factor, and the parameter of generalised advantage estimation |
#' | `value_weight` | 0.5 | The weight of the critic's loss |
#' | `max_grad_norm` | 0.5 | A gradient with a larger norm is scaled down to this |
#' | `normalise` | `TRUE` | Whether to standardise observations and values by their running means and variances |
#' | `epochs`, `minibatches` | 4, 4 | The number of passes that PPO makes over each rollout, and the number of updates in each pass |
#' | `clip` | 0.2 | How far PPO lets the ratio of an action's new and old probabilities move from 1 |
#'
#' A *schedule* lets a setting change during training. It can be a data frame
#' with the columns `iteration` and `value`. The value is interpolated linearly
#' between the rows, and is constant beyond them. Iterations count from the
#' start of the run, even if it has been resumed. A schedule can also be a
#' vector, whose values are spread evenly over the iterations of this call. For
#' example, `c(1e-3, 0)` decays linearly to zero.
#'
#' @section Method:
#' Each policy has two networks, an actor and a critic, with `tanh` layers in
#' single precision. The components of a discrete action are independent and
#' categorical, and respect the environment's `action_mask`. The components of a
#' continuous action are normal, with a learned standard deviation, and are
#' clamped to their bounds before the environment gets them. Advantages are
#' standardised within each rollout.
#'
#' When an episode reaches its time limit, the critic's value of `"final_obs"`
#' stands in for the future rewards. When an episode is terminated, or an agent
#' stops being `active`, the future rewards are taken to be zero. The steps of
#' an agent that isn't active don't contribute to any loss.
#'
#' @section Stopping and going on:
#' If you press Ctrl-C, you get a message, and the run is returned as it was
#' after the last complete iteration. The same happens if a loss or a weight
#' stops being finite, but with a warning of class `rcudaenv_warning_diverged`.
#' If there is an error, the run so far is in the `run` field of the condition.
#' In all these cases, the checkpoint is written too.
#'
#' With `resume`, training continues exactly as if it had never stopped. This
#' needs an environment like the original one, with the same `n_envs`. To carry
#' trained networks over to a different environment, use the `from` argument of
#' [cuda_policy()].
#'
#' @param env A [cuda_env()] that has actions, observations and rewards, and
#'   uses `auto_reset`.
#' @param algorithm `"ppo"`, or `"a2c"`, which makes a single update after each
#'   rollout.
#' @param iterations The number of iterations. With `resume`, it is the number
#'   of further iterations, and the default is to complete those that were first
#'   asked for.
#' @param steps The number of steps that each environment takes in an iteration,
#'   up to 10,000.
#' @param hidden The widths of the hidden layers. There can be up to 8 layers,
#'   each with at most 4,096 units.
#' @param policies A named list that says which agents share a policy. Each
#'   element is a [cuda_policy()], or just the numbers of the agents. By
#'   default, the tag games have the two policies `tagger` and `runner`, and in
#'   other environments all agents share one.
#' @param resume A run to continue, or the path of a checkpoint. It keeps its
#'   settings, except for those that you give again.
#' @param checkpoint The path of a file to save the run to, with [saveRDS()].
#'   The file is replaced in a single step, so it is never left incomplete.
#' @param ... Any of the settings below, by name.
#' @param checkpoint_every The number of iterations between checkpoints. A
#'   checkpoint is also written at the end.
#' @param progress Whether to show a progress bar.
#' @returns A [cuda_run].
#' @seealso [cuda_evaluate()], [cuda_dlpack()] for a network of your own
#' @references Schulman, J., Wolski, F., Dhariwal, P., Radford, A. and Klimov,
#'   O. (2017). Proximal policy optimization algorithms. arXiv:1707.06347.
#' @examples
#' env <- cuda_env("CartPole-v1", n_envs = 64)
#' run <- cuda_train(env, iterations = 20)
#' run
#' plot(run)
#' @export
cuda_train <- function(env, algorithm = c("ppo", "a2c"), iterations = 200,
                       steps = 32, hidden = c(64, 64), policies = NULL,
                       resume = NULL, checkpoint = NULL, ...,
                       checkpoint_every = 100, progress = TRUE) {
  self <- trainable_env(env)
  check_size(iterations, "iterations", 1e7, least = 0)
  check_size(checkpoint_every, "checkpoint_every")
  check_flag(progress, "progress")
  if (!is.null(checkpoint)) checkpoint <- checkpoint_path(checkpoint)
  given <- c(if (!missing(steps)) list(steps = steps), list(...))
  chosen <- list(
    algorithm = check_choice(algorithm, c("ppo", "a2c"), "algorithm"),
    hidden = check_hidden(hidden)
  )
  if (is.null(resume)) {
    run <- new_run(self, chosen)
  } else {
    run <- as_run(resume, "resume")
    chosen <- chosen[c(!missing(algorithm), !missing(hidden))]
    check_can_resume(self, run, chosen, policies)
    if (missing(iterations)) iterations <- run$planned - run$iterations
  }
  run$planned <- run$iterations + as.integer(iterations)
  run$settings <- checked_settings(
    given, run$settings, c(run$iterations + 1, run$planned)
  )
  if (is.null(resume)) {
    run$policies <- starting_policies(
      self, policies, run$hidden, run$settings$steps
    )
    widths <- lapply(run$policies, hidden_widths)
    if (!missing(hidden) && !any(vapply(widths, identical, NA, run$hidden))) {
      abort_argument("No policy takes {.arg hidden}: each has its own widths.")
    }
  }

  session <- new_session(self, run)
  on.exit(end_session(session))
  train(session, checkpoint, checkpoint_every, progress)
}
# nolint end

trainable_env <- function(env) {
  self <- checked_env(env)
  needs <- c(
    "`actions`" = !is.null(self$spec$actions),
    "an `observe` function" = !is.null(self$spec$observe),
    "a phase that gives a `reward`" = self$has_rewards,
    "`auto_reset = TRUE`" = self$auto_reset
  )
  if (!all(needs)) {
    abort_argument(
      "To be trained, the environment needs {names(needs)[!needs]}."
    )
  }
  self
}

check_can_resume <- function(self, run, chosen, policies) {
  cure <- "To start from its networks, see {.arg from} in {.fn cuda_policy}."
  is_same <- vapply(names(chosen), \(x) identical(chosen[[x]], run[[x]]), NA)
  changed <- c(names(chosen)[!is_same], if (!is.null(policies)) "policies")
  if (length(changed) > 0) {
    problem <- "A run that is resumed keeps its {.arg {changed}}."
    abort_argument(c(problem, i = cure))
  }
  check_run_suits(self, run)
  tryCatch(
    open_snapshot(self, run$env, essential_fields(self)),
    rcudaenv_error_argument = function(error) {
      abort_argument(c(
        "{.arg resume} needs an environment like that of the run's snapshot.",
        x = "{error$message[[1]]}", i = cure
      ))
    }
  )
}

train <- function(session, checkpoint, checkpoint_every, progress) {
  saved_run <- function() {
    run <- current_run(session)
    is_new <- session$done > 0 || !file.exists(checkpoint %||% "")
    if (!is.null(checkpoint) && is_new) save_atomically(run, checkpoint)
    run
  }
  outcome <- tryCatch(
    iterate(session, progress, function() {
      is_due <- !is.null(checkpoint) && session$done %% checkpoint_every == 0
      if (is_due) saved_run()
    }),
    interrupt = function(condition) "interrupted",
    error = function(error) {
      error$run <- tryCatch(saved_run(), error = function(e) NULL)
      stop(error)
    }
  )
  # A second Ctrl-C must not lose the run.
  repeat {
    run <- tryCatch(interrupt = function(condition) NULL, {
      settle_env(session, outcome != "finished")
      saved_run()
    })
    if (!is.null(run)) break
  }
  if (outcome == "interrupted") {
    cli::cli_inform(
      "Ctrl-C stopped the training after iteration {run$iterations}.",
      class = "rcudaenv_message_interrupted"
    )
  } else if (outcome == "diverged") {
    cli::cli_warn(class = "rcudaenv_warning_diverged", c(
      "Training stopped: iteration {run$iterations + 1} gave a NaN or infinite
       loss. The run has the weights from before it.",
      i = "Check that observations and rewards are finite, or lower
           {.arg learning_rate}."
    ))
  }
  run
}

iterate <- function(session, progress, after_each) {
  run <- session$run
  iterations <- run$iterations + seq_len(run$planned - run$iterations)
  rates <- scheduled(run$settings$learning_rate, iterations)
  entropies <- scheduled(run$settings$entropy, iterations)
  is_scheduled <- is.list(run$settings$learning_rate)
  if (is_scheduled && length(rates) > 1 && all(rates == 0)) {
    cli::cli_warn(class = "rcudaenv_warning_schedule", c(
      "The learning rate is 0 in all of iterations {min(iterations)} to
       {max(iterations)}.",
      i = "Give a new {.arg learning_rate}."
    ))
  }
  if (progress) {
    cli::cli_progress_bar(
      "Training", total = length(iterations),
      format = paste(
        "{cli::pb_name}{cli::pb_bar} {cli::pb_current}/{cli::pb_total} |",
        "return {latest_returns(session)} | ETA {cli::pb_eta}"
      )
    )
  }
  for (k in seq_along(iterations)) {
    if (!take_iteration(session, rates[k], entropies[k])) {
      return("diverged")
    }
    after_each()
    if (progress) update_progress()
  }
  "finished"
}
