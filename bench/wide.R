# Times matrix-shaped likelihoods, beside wide.py.
# Usage: wide.R DEVICE [WORKLOAD...]
library(rcudaenv)
source("bench/timing.R")
source("bench/wide-problems.R")
device <- commandArgs(TRUE)[1]
workloads <- commandArgs(TRUE)[-1]
if (length(workloads) == 0) workloads <- names(wide_problems)

report_machine()
for (workload in workloads) {
  set.seed(1)
  problem <- wide_problems[[workload]]()
  ll <- cuda_loglik(problem$fn, problem$data, problem$start, device = device)
  time <- function(what, call) report(workload, what, "rcudaenv", call)
  par <- unlist(problem$start, use.names = FALSE)
  sets <- problem$sets
  check_derivative(ll$gradient, ll$value, par)
  if (is.null(sets)) {
    time("gradient", function() ll$gradient(par))
    check_derivative(ll$hessian, ll$gradient, par)
    time("hessian", function() ll$hessian(par))
  } else {
    last <- nrow(sets)
    stopifnot(all.equal(ll$gradient(sets)[last, ], ll$gradient(sets[last, ])))
    time("gradient", function() ll$gradient(sets))
  }
}
