# Times our whole fits, from data in R.
#   fits.R models FOLDER   every workload; saves the estimates for fit-peers.R
#   fits.R sizes           the logit's memory, and where a GPU overtakes a CPU
library(rcudaenv)
source("bench/timing.R")
source("bench/likelihoods.R")
source("bench/fit-problems.R")
Sys.setenv(R_USER_CACHE_DIR = tempfile())

settings <- list(
  GPU = list(rcudaenv.device = "cuda", rcudaenv.threads = n_cores()),
  CPU = list(rcudaenv.device = "cpu", rcudaenv.threads = n_cores()),
  "One thread" = list(rcudaenv.device = "cpu", rcudaenv.threads = 1)
)
if (nrow(cuda_devices()) == 0) settings$GPU <- NULL

time_model <- function(workload, ours, folder) {
  estimates <- lapply(names(settings), function(what) {
    options(settings[[what]])
    if (what != "One thread") {
      cuda_cache_clear()
      report_fit(workload, paste("First on", what), "rcudaenv", ours, 1)
    }
    report_fit(workload, what, "rcudaenv", ours)
  })
  saveRDS(estimates, file.path(folder, workload))
}

# This must run first, since a process's peak never falls.
report_memory <- function() {
  bytes <- function(field) {
    line <- grep(field, readLines("/proc/self/status"), value = TRUE)
    1024 * as.numeric(gsub("\\D", "", line))
  }
  cuda_glm_fit(diag(2), 1:2, device = "cpu") # starts the device
  before <- bytes("^VmRSS")
  x <- runif(32e6, -1, 1)
  dim(x) <- c(1e6, 32)
  cuda_glm_fit(x, rbinom(1e6, 1, 0.5), binomial(), device = "cpu")
  peak <- (bytes("^VmHWM") - before) / (8 * length(x))
  note(sprintf(
    paste(
      "With 1e6 rows on the CPU, the fit's peak memory is %.2f times the size",
      "of its model matrix."
    ),
    peak
  ))
}

time_size <- function(rows, ours) {
  what <- paste(format(rows, scientific = FALSE), "rows")
  options(settings[[1]])
  report_fit("logit", what, "rcudaenv", ours)
  for (threads in unique(c(2, n_cores()))) {
    options(rcudaenv.device = "cpu", rcudaenv.threads = threads)
    report_fit("logit", what, paste0(threads, "-thread CPU"), ours)
  }
}

options(settings[[1]])
report_machine()
if (commandArgs(TRUE)[1] == "sizes") {
  report_memory()
  for (rows in c(1e3, 1e4, 3e4, 1e5, 3e5)) {
    problem <- logit_fit_problem(rows)
    time_size(rows, problem$ours)
  }
} else {
  for (workload in names(fit_problems)) {
    set.seed(1)
    problem <- fit_problems[[workload]]()
    time_model(workload, problem$ours, commandArgs(TRUE)[2])
  }
}
