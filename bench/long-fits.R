# Times the fits that take R minutes, from host data. A peer does a fraction of
# the work, and its time is scaled up.
# Usage: long-fits.R cuda|cpu [WORKLOAD...]
library(rcudaenv)
source("bench/timing.R")
source("bench/long-problems.R")
options(rcudaenv.device = commandArgs(TRUE)[1])
if (commandArgs(TRUE)[1] == "cpu") options(rcudaenv.threads = 2)
Sys.setenv(R_USER_CACHE_DIR = tempfile())
workloads <- commandArgs(TRUE)[-1]
if (length(workloads) == 0) workloads <- names(long_problems)

report_machine()
for (workload in workloads) {
  set.seed(1)
  problem <- long_problems[[workload]]()
  time_fit <- function(what, who, fit, repeats = 1, per = 1) {
    report(workload, what, who, fit, repeats, 0, prepare = gc, per = per)
  }
  time_fit("fit: cold cache", "rcudaenv", problem$ours)
  time_fit("fit", "rcudaenv", problem$ours, repeats = 5)
  theirs <- function() expected <<- problem$theirs()
  time_fit("fit", problem$peer, theirs, per = problem$fraction)
  stopifnot(problem$agrees(expected))
  cat(sprintf(
    "# `%s` did %g%% of `%s`\n", problem$peer, 100 * problem$fraction, workload
  ))
}
