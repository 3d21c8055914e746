# Times samplers, warm-up included, and measures what their draws are worth.
# Usage: sampling.R cuda|cpu|NumPyro|Stan [--cold] [RUN...]
#
# A run is WORKLOAD:CHAINS:METRIC:DRAWS, which may stop after any part. A
# workload alone stands for its runs in `plans`. With --cold the time includes
# starting the device and compiling. NumPyro runs in the Python that PYTHON
# names.
#
# A run prints a line of CSV for report.R, whose time is the milliseconds for
# 1,000 effective draws. After a cold start it is the whole time, or NA if there
# are fewer effective draws than that.
source("bench/timing.R")
source("bench/sampling-problems.R")
source("bench/sampling-peers.R")

gpu_workloads <- c("schools", "logit_small", "logit_large", "hierarchical")
cpu_workloads <- c("logit_small", "logit_2e4", "hierarchical_1e4")

plans <- list(
  cuda = paste0(gpu_workloads, ":", c(32768, 16384, 64, 128)),
  # `hierarchical` has more parameters than a chain has warm-up draws, too many
  # for a dense metric that each chain adapts alone.
  NumPyro = c(
    paste0(gpu_workloads, ":", c(32768, 4096, 32, 64)),
    paste0(gpu_workloads[1:3], ":", c(8192, 4096, 32), ":dense")
  ),
  cpu = cpu_workloads,
  Stan = cpu_workloads
)
cold_plans <- list(
  cuda = gpu_workloads,
  NumPyro = paste0(
    gpu_workloads, ":", c(16, 4, 4, 16), ":diagonal:", c(250, 250, 250, 500)
  ),
  cpu = cpu_workloads
)

# For the parts that a run leaves out. NULL leaves the choice to cuda_mcmc().
defaults <- list(
  cuda = list(metric = "auto", draws = 500),
  NumPyro = list(chains = 4, metric = "diagonal", draws = 500),
  cpu = list(chains = 4, metric = "auto", draws = 1000),
  Stan = list(chains = 4, metric = "diagonal", draws = 1000)
)

parse_run <- function(text, defaults) {
  parts <- as.list(strsplit(text, ":")[[1]])
  names(parts) <- c("workload", "chains", "metric", "draws")[seq_along(parts)]
  modifyList(defaults, type.convert(parts, as.is = TRUE))
}

# A sampler returns its `seconds`, its `draws` as an array [iteration, chain,
# parameter], and how many of them are `divergent`.
sample_ours <- function(problem, run, is_cold) {
  build <- function() {
    cuda_loglik(problem$fn, problem$data, problem$start, prior = problem$prior)
  }
  sample <- function(ll, ...) {
    cuda_mcmc(
      ll, run$chains, ...,
      lower = problem$lower, control = list(metric = run$metric)
    )
  }
  set.seed(1)
  if (!is_cold) {
    ll <- build()
    suppressWarnings(sample(ll, draws = 10, warmup = 20)) # which compiles
  }
  seconds <- system.time(
    fit <- sample(if (is_cold) build() else ll, draws = run$draws)
  )[["elapsed"]]
  message(
    run$workload, ", in seconds: ",
    toString(paste(names(fit$seconds), signif(fit$seconds, 3)))
  )
  list(
    seconds = seconds, draws = fit$draws,
    divergent = sum(fit$sampler$divergent)
  )
}

# The least bulk ESS and the largest R-hat of the rank-normalised draws. Chains
# are exchangeable, so the first 1,024 stand for all of them, and their ESS is
# scaled up. Ranking millions of draws would take longer than making them.
diagnose <- function(draws) {
  chains <- seq_len(min(ncol(draws), 1024))
  found <- parallel::mclapply(seq_len(dim(draws)[3]), function(i) {
    z <- posterior::z_scale(draws[, chains, i])
    ess <- suppressWarnings(posterior::ess_basic(z)) # that it has a cap
    c(ess, posterior::rhat_basic(z))
  }, mc.cores = n_cores())
  found <- vapply(found, identity, numeric(2))
  list(
    ess = min(found[1, ]) * ncol(draws) / length(chains),
    rhat = max(found[2, ])
  )
}

report_run <- function(run, result, side, is_cold) {
  loadNamespace("posterior") # once, and not in each fork
  found <- diagnose(result$draws)
  ms <- 1000 * result$seconds
  if (is_cold) {
    what <- "from a cold start"
    ms <- if (isTRUE(found$ess >= 1000)) ms else NA
  } else {
    what <- if (side %in% c("cpu", "Stan")) "on 2 threads" else "on the GPU"
    ms <- ms * 1000 / found$ess
  }
  cat(sprintf(
    "%s,%s,%s,%.5f,%d,%s,%.3f,%.0f,%.4f,%d\n", run$workload, what,
    if (side %in% c("cuda", "cpu")) "rcudaenv" else side, ms,
    ncol(result$draws), run$metric, result$seconds, found$ess, found$rhat,
    result$divergent
  ))
}

side <- match.arg(commandArgs(TRUE)[1], names(plans))
is_ours <- side %in% c("cuda", "cpu")
is_cold <- "--cold" %in% commandArgs(TRUE)
plan <- (if (is_cold) cold_plans else plans)[[side]]
runs <- lapply(setdiff(commandArgs(TRUE)[-1], "--cold"), function(run) {
  planned <- plan[sub(":.*", "", plan) == run]
  if (length(planned) > 0) planned else run
})
runs <- if (length(runs) > 0) unlist(runs) else plan
stopifnot(sub(":.*", "", runs) %in% names(sampling_problems))

# A cold start needs a process of its own.
if (is_cold && length(runs) > 1) {
  failed <- vapply(runs, function(run) {
    system2("Rscript", c("bench/sampling.R", side, "--cold", shQuote(run))) != 0
  }, logical(1))
  quit(status = any(failed))
}
# NVIDIA's compilers have a cache of their own.
if (is_cold) {
  Sys.setenv(R_USER_CACHE_DIR = tempfile(), CUDA_CACHE_PATH = tempfile())
}
if (is_ours) {
  library(rcudaenv)
  options(rcudaenv.device = side, rcudaenv.threads = if (side == "cpu") 2)
  if (is_cold) defaults[[side]] <- list(metric = "auto") else report_machine()
}
options(warn = 1)
sampler <- switch(side,
  NumPyro = sample_numpyro,
  Stan = sample_stan,
  sample_ours
)
for (run in lapply(runs, parse_run, defaults[[side]])) {
  problem <- sampling_problems[[run$workload]]()
  result <- sampler(problem, run, is_cold)
  report_run(run, result, side, is_cold)
}
