# Environments, in milliseconds a step of rollout(). Usage: envs.R cuda | cpu
library(rcudaenv)
source("bench/timing.R")
source("bench/env-peers.R")
set.seed(1)
device <- commandArgs(TRUE)[1]
options(rcudaenv.device = device)

# Each call takes the first steps of an episode.
time_steps <- function(workload, env, steps, what = paste(steps, "steps"),
                       who = "rcudaenv", repeats = 20) {
  report(
    workload, what, who, function() env$rollout(steps), repeats,
    warm_up = 2, prepare = env$reset, per = steps
  )
}

time_grid <- function(workload, n_envs) {
  config <- list(num_taggers = 4, grid_length = 100, episode_length = 100)
  built_in <- cuda_env("TagGridWorld", n_envs, config)
  in_r <- cuda_env(grid_in_r, n_envs)
  for (env in list(built_in, in_r)) {
    set.seed(1)
    env$reset()
    env$rollout(150)
  }
  for (name in c("obs", "rewards")) {
    stopifnot(all.equal(in_r$pull(name), built_in$pull(name)))
  }
  for (steps in c(100, 1000)) time_steps(workload, built_in, steps)
  time_steps(workload, built_in, 1, "1 step")
  time_steps(workload, in_r, 1000, "in R")
  time_steps(workload, built_in, 1000, "in R", who = "built in")
}

tag_env <- function(runners, n_envs) {
  cuda_env("TagContinuous", n_envs, list(num_runners = runners))
}

time_in_r <- function(n_envs, steps) {
  env <- tag_env(100, n_envs)
  names <- c("x", "y", "speed", "direction", "acceleration", "in_game")
  start <- sapply(names, env$pull, simplify = FALSE)
  draw <- function() {
    array(sample.int(21, n_envs * 210, TRUE), c(n_envs, 105, 2))
  }

  actions <- draw()
  expected <- tag_step_in_r(start, actions, 1)
  env$step(actions)
  # Floats may order two neighbours otherwise.
  stopifnot(
    mean(abs(env$pull("obs") - expected$obs) > 1e-5) < 1e-4,
    all.equal(env$pull("rewards"), expected$rewards)
  )
  run <- function() {
    state <- start
    for (time in seq_len(steps)) state <- tag_step_in_r(state, draw(), time)
  }
  report("tag_cpu", paste(steps, "steps"), "base R", run, 3, 0, per = steps)
  time_steps("tag_cpu", env, steps)
}

report_machine()
if (device == "cpu") {
  time_in_r(200, 100)
} else {
  time_grid("grid_small", 2000)
  time_grid("grid_large", 1e5)
  time_steps("tag_105", tag_env(100, 2000), 100)
  time_steps("tag_1000", tag_env(995, 2000), 25, repeats = 5)
  time_steps("cartpole", cuda_env("CartPole-v1", 4096), 1000)
}
