# Trains each task from five seeds, which had no part in choosing the defaults.
# Writes the scores and the curves as CSV, for vignette("training").
# Usage: learning.R FOLDER [TASK...]
library(rcudaenv)

train <- function(env, ...) cuda_train(env, ..., progress = FALSE)

mean_of <- function(column, name, ...) {
  played <- cuda_evaluate(..., episodes = 1024)
  mean(played[played$policy == name, column])
}

classic <- function(name, goal) {
  function() {
    env <- cuda_env(name, 256)
    run <- train(env)
    list(run, data.frame(
      measure = "return", trained = mean_of("return", "policy", run, env),
      random = mean_of("return", "policy", run, env, random = "policy"), goal
    ))
  }
}

grid_world <- function() {
  env <- cuda_env("TagGridWorld", 256, list(grid_length = 20))
  policies <- list(tagger = 1:4, runner = cuda_policy(5, trainable = FALSE))
  run <- train(env, policies = policies)
  random <- mean_of("length", "tagger", run, env, random = "tagger")
  list(run, data.frame(
    measure = "length", trained = mean_of("length", "tagger", run, env),
    random, goal = random / 2
  ))
}

# Each side plays the other's trained policy.
continuous <- function() {
  env <- cuda_env("TagContinuous", 256)
  run <- train(env)
  sides <- c("tagger", "runner")
  score <- function(side, ...) mean_of("return", side, run, env, ...)
  random <- vapply(sides, function(side) score(side, random = side), 0)
  list(run, data.frame(
    measure = paste(sides, "return"), trained = vapply(sides, score, 0),
    random, goal = random
  ))
}

tasks <- list(
  CartPole = classic("CartPole-v1", 475),
  Pendulum = classic("Pendulum-v1", -250),
  Acrobot = classic("Acrobot-v1", -110),
  TagGridWorld = grid_world, TagContinuous = continuous
)

# Means over each ten iterations.
curve_of <- function(run) {
  history <- run$history[run$history$episodes > 0, ]
  history$iteration <- 10 * ceiling(history$iteration / 10)
  sums <- aggregate(
    cbind(episodes, total = return * episodes) ~ iteration + policy,
    history, sum
  )
  cbind(sums[1:2], return = signif(sums$total / sums$episodes, 4))
}

folder <- commandArgs(TRUE)[1]
chosen <- commandArgs(TRUE)[-1]
scores <- curves <- NULL
for (task in if (length(chosen) > 0) chosen else names(tasks)) {
  for (seed in 101:105) {
    set.seed(seed)
    result <- tasks[[task]]()
    score <- rapply(result[[2]], signif, "numeric", how = "replace", digits = 4)
    print(cbind(task, seed, score), row.names = FALSE)
    scores <- rbind(scores, cbind(task, seed, score))
    curves <- rbind(curves, cbind(task, seed, curve_of(result[[1]])))
  }
}
write.csv(scores, file.path(folder, "learning-scores.csv"), row.names = FALSE)
write.csv(curves, file.path(folder, "learning-curves.csv"), row.names = FALSE)
