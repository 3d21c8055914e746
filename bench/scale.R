# Times what workers add to an evaluation, a billion rows, and streaming.
# Usage: scale.R cuda|cpu
library(rcudaenv)
source("bench/timing.R")
source("bench/likelihoods.R")
device <- commandArgs(TRUE)[1]
options(rcudaenv.device = device)
set.seed(1)
report_machine()

build <- function(problem, ...) {
  cuda_loglik(problem$fn, problem$data, problem$start, ...)
}

# So few rows that the time is all overhead.
time_workers <- function() {
  problem <- logit_problem(1000)
  par <- unlist(problem$start)
  cluster <- parallel::makeCluster(4)
  on.exit(parallel::stopCluster(cluster))
  spread <- build(problem, workers = cluster, device = "cpu")
  alone <- build(problem, device = "cpu")
  stopifnot(all.equal(spread$evaluate(par), alone$evaluate(par), 1e-12))
  for (what in c("value", "gradient", "hessian")) {
    report("4 workers", what, "rcudaenv", function() spread[[what]](par), 300)
    report("4 workers", what, "no workers", function() alone[[what]](par), 300)
  }
  if (device == "cpu") {
    return()
  }
  spread <- build(problem, workers = cluster)
  stopifnot(all.equal(spread$evaluate(par), alone$evaluate(par), 1e-12))
  report("4 workers", "on one GPU", "rcudaenv", function() spread$gradient(par))
}

# A hundred copies of 1e7 rows, so that the answer is known.
time_billion <- function() {
  problem <- lse_problem(1e7)
  expected <- lapply(build(problem)$evaluate(order = 1), `*`, 100)
  problem$data$t <- rep(problem$data$t, 100)
  ll <- build(problem)
  stopifnot(!ll$streams, all.equal(ll$evaluate(order = 1), expected, 1e-12))
  report("lse_billion", "value", "rcudaenv", ll$value, 10)
  report("lse_billion", "gradient", "rcudaenv", ll$gradient, 10)
}

time_streaming <- function(workload, problem) {
  expected <- build(problem)$evaluate(order = 1)
  doubles <- sum(lengths(problem$data))
  pinned <- cuda_pinned(numeric(doubles))
  on_device <- cuda_empty(doubles)
  report(workload, "gradient", "pinned copy", repeats = 10, function() {
    cuda_copy(on_device, pinned)
    cuda_sync()
  })
  cuda_free(pinned)
  cuda_free(on_device)

  before <- options(rcudaenv.memory_limit = 1e9)
  on.exit(options(before))
  ll <- build(problem)
  stopifnot(ll$streams, all.equal(ll$evaluate(order = 1), expected, 1e-10))
  report(workload, "gradient", "rcudaenv", ll$gradient, 10)
}

time_workers()
if (device == "cuda") {
  time_billion()
  time_streaming("lse_streamed", lse_problem(2.5e8))
  time_streaming("logit_streamed", logit_problem(1e7))
}
