# Training: its arguments, its loop, and how it stops.

# nolint start: line_length_linter.
#' Train agents on the device
#'
#' Trains a neural network for each group of agents in a [cuda_env()], by
#' proximal policy optimisation or advantage actor-critic. Rollouts, inference,
#' advantages and updates all stay on the device. `vignette("training")` is an
#' introduction.
#'
#' An iteration takes `steps` steps in every environment, and then updates the
#' networks. Training starts with a reset, so [set.seed()] governs it all. On
#' one kind of device, every run has the same bits.
#'
#' @section Settings:
#' | Name | Default | Is |
#' |---|---|---|
#' | `learning_rate` | 0.002, or 0.003 for A2C | Adam's step, or a schedule |
#' | `entropy` | 0.01 | The weight of the entropy bonus, or a schedule |
#' | `gamma`, `lambda` | 0.99, 0.99 | The discount, and that of generalised advantage estimation |
#' | `value_weight` | 0.5 | The weight of the critic's loss |
#' | `max_grad_norm` | 0.5 | A longer gradient is scaled down to this |
#' | `normalise` | `TRUE` | Whether to standardise observations and values by their running moments |
#' | `epochs`, `minibatches` | 4, 4 | PPO's passes over a rollout, and its updates in each |
#' | `clip` | 0.2 | How far PPO lets a probability move from the rollout's |
#'
#' A schedule is a data frame of `iteration` and `value`, which is linear
#' between its rows and flat beyond them. Those count from the start of the run,
#' also when it is resumed. Or it is a vector, spread evenly over this call's
#' iterations: `c(1e-3, 0)` decays to nothing.
#'
#' @section Method:
#' A policy has an actor and a critic, each with `tanh` layers in float32.
#' Discrete components are independent and categorical, within the environment's
#' `action_mask`. Continuous ones are normal, with a learned standard deviation,
#' and are clamped to their bounds before the environment gets them. Advantages
#' are standardised over each rollout.
#'
#' At a time limit, the future is worth the critic's value of `"final_obs"`. It
#' is worth nothing where the episode is terminated, or an agent stops being
#' `active`. Steps of an agent that isn't active add nothing to any loss.
#'
#' @section Stopping and going on:
#' Ctrl-C returns the run up to the last whole iteration, with a message. So
#' does a loss or weight that isn't finite, with a warning of class
#' `rcudaenv_warning_diverged`. Any error has it as its `run`. Each of these
#' writes the checkpoint too.
#'
#' With `resume`, training goes on exactly as if it had never stopped. That
#' needs an environment like the first, with the same `n_envs`. To carry
#' networks over to another, see `from` in [cuda_policy()].
#'
#' @param env A [cuda_env()] with actions, observations, rewards and
#'   `auto_reset`.
#' @param algorithm `"ppo"`, or `"a2c"` for one update after each rollout.
#' @param iterations How many to take. With `resume`, how many more, and by
#'   default the rest of what it was asked for.
#' @param steps How many steps each environment takes in an iteration, up to
#'   10,000.
#' @param hidden The widths of up to 8 hidden layers, each at most 4,096.
#' @param policies A named list, each a [cuda_policy()] or just its agents. By
#'   default the tag games have `tagger` and `runner`, and all agents of other
#'   environments share one.
#' @param resume A run, or the path of a checkpoint. Its settings stay, but for
#'   those that you give.
#' @param checkpoint A path to save the run to, with [saveRDS()]. The file is
#'   replaced in one move, so it is always whole.
#' @param ... Settings, by name.
#' @param checkpoint_every How many iterations lie between checkpoints. There is
#'   one at the end too.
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
    if (progress) cli::cli_progress_update()
  }
  "finished"
}
