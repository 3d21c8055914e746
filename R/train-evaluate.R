# Lets a trained run play: in a rollout, and to measure it.

#' Measure a trained run
#'
#' `cuda_evaluate()` resets `env`, and plays whole episodes with the run's
#' policies. Each environment plays one episode at a time, and every such
#' episode is counted, so the results aren't biased towards short episodes.
#'
#' @param run A [cuda_run], or the path of a checkpoint.
#' @param env A [cuda_env()] with the same agents, observations and actions as
#'   the one that the run was trained on. Its `n_envs` and other settings can
#'   differ.
#' @param episodes The number of episodes to play.
#' @param greedy If `TRUE`, the policies take their most likely actions instead
#'   of drawing them at random.
#' @param random The names of policies to replace by random ones, which gives a
#'   baseline to compare with. [cuda_policy()] describes how a random policy
#'   acts.
#' @returns A data frame with a row for each `episode` and `policy`. The column
#'   `return` is the episode's total reward, averaged over the policy's agents.
#'   `length` is the episode's number of steps, and `terminated` says whether it
#'   ended by the model's own rules.
#' @examples
#' env <- cuda_env("CartPole-v1", n_envs = 64)
#' run <- cuda_train(env, iterations = 20)
#' mean(cuda_evaluate(run, env, episodes = 64)$return)
#' mean(cuda_evaluate(run, env, episodes = 64, random = "policy")$return)
#' @export
cuda_evaluate <- function(run, env, episodes = 100, greedy = FALSE,
                          random = character()) {
  check_required(run)
  run <- as_run(run, "run")
  self <- checked_env(env)
  episodes <- check_size(episodes, "episodes", 1e8)
  check_flag(greedy, "greedy")
  names <- names(run$policies)
  if (!is.null(random)) check_among(random, names, "random")
  run$greedy <- greedy
  for (name in random) run$policies[[name]] <- as_random(run$policies[[name]])
  policy_actor(run, self) # refuses an unsuitable run before the reset

  counts <- diff(unique(c(seq(0, episodes, by = self$n_envs), episodes)))
  played <- do.call(rbind, lapply(counts, \(n) first_episodes(self, run, n)))
  each <- function(x) rep(x, each = length(names))
  data.frame(
    episode = each(seq_len(episodes)), policy = rep(names, episodes),
    return = as.vector(t(played[, -(1:2), drop = FALSE])),
    length = as.integer(each(played[, 1])), terminated = each(played[, 2] == 1)
  )
}

as_random <- function(policy) {
  last <- length(policy$actor)
  policy$actor[[last]] <- lapply(policy$actor[[last]], `*`, 0)
  policy$log_sd[] <- first_log_sd
  policy$is_random <- TRUE
  policy
}

# Plays one episode in each of the first `count` environments. Each row of the
# result has its length, whether it terminated, and each policy's return.
first_episodes <- function(self, run, count) {
  reset_env(self, NULL, NULL)
  played <- matrix(NA_real_, count, 2 + length(run$policies))
  steps <- min(max(self$settings$episode_length$value), 128)
  while (anyNA(played[, 1])) {
    part <- roll_out(self, steps, run, NULL, NULL)
    rows <- match(which(is.na(played[, 1])), part$envs, 0L)
    returns <- lapply(run$policies, function(policy) {
      if (!self$has_rewards) {
        return(0 * rows[rows > 0])
      }
      rowMeans(part$returns[rows, policy$agents, drop = FALSE])
    })
    played[part$envs[rows], ] <- cbind(
      part$lengths[rows], part$terminated[rows], do.call(cbind, returns)
    )
  }
  played
}

# nolint start: object_name_linter.
#' @export
policy_actor.cuda_run <- function(policy, self) {
  cache <- self$actor_cache
  key <- list(policy$policies, policy$greedy)
  if (!identical(key, cache$loaded$key)) {
    cache$loaded <- list(key = key, learners = load_actors(self, policy))
  }
  function() queue_learners(self, cache$loaded$learners, "act")
}

# The path of a checkpoint.
#' @export
policy_actor.character <- function(policy, self) {
  if (is_string(policy)) policy_actor(as_run(policy, "policy"), self)
}
# nolint end

load_actors <- function(self, run) {
  run <- as_run(run, "policy")
  check_run_suits(self, run)
  check_agents_covered(run$policies, seq_len(self$spec$n_agents))
  run$settings$steps <- 1L
  lapply(run$policies, function(policy) {
    greedy <- isTRUE(run$greedy) && !policy$is_random
    settings <- kernel_settings(run$settings, greedy)
    load_learner(self, plan_learner(self, policy, settings, "act"), policy)
  })
}
