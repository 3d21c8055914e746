# PPO beside ppo_jax.py, with its settings, and on TagContinuous. In ms.
Sys.setenv(R_USER_CACHE_DIR = tempfile()) # so that the first run compiles all
library(rcudaenv)
source("bench/timing.R")
options(rcudaenv.device = "cuda")
report_machine() # starts CUDA, as importing JAX does
set.seed(1)

line <- function(workload, what, seconds) {
  cat(sprintf("%s,%s,rcudaenv,%.5f\n", workload, what, 1000 * seconds))
}

time_cartpole <- function() {
  start <- Sys.time()
  run <- cuda_train(
    cuda_env("CartPole-v1", 4096),
    iterations = 100, steps = 32, hidden = c(64, 64), epochs = 4,
    minibatches = 4, learning_rate = 1e-3, entropy = 0.01, gamma = 0.99,
    lambda = 0.95, progress = FALSE
  )
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  late <- run$history[81:100, ]
  c(seconds, weighted.mean(late$length, late$episodes))
}

runs <- replicate(6, time_cartpole())
line("ppo", "first run with compilation", runs[1, 1])
line("ppo", "one iteration", median(runs[1, -1]) / 100)
note(
  "In our six runs of `ppo`, the last episodes have mean lengths of ",
  toString(round(runs[2, ])), "."
)

env <- cuda_env("TagContinuous", 2000)
run <- cuda_train(env, iterations = 5, hidden = c(256, 256), progress = FALSE)
rate <- median(run$history$steps_per_second)
line("tag", "one iteration", 2000 * 32 / rate)
count <- function(x) format(signif(x, 3), big.mark = ",", scientific = FALSE)
phases <- sprintf("%s %.1f%%", names(run$phases), 100 * prop.table(run$phases))
note(
  "`tag` makes ", count(rate), " environment steps and ", count(105 * rate),
  " agent steps a second, and its time divides into ", toString(phases), "."
)
