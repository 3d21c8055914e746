# Times cuda_loglik() on a GPU.
library(rcudaenv)
source("bench/timing.R")
source("bench/likelihoods.R")
set.seed(1)

time_loglik <- function(workload, problem, has_hessian, repeats = 30) {
  ll <- cuda_loglik(problem$fn, problem$data, problem$start, device = "cuda")
  par <- unlist(problem$start, use.names = FALSE)
  time <- function(what, f) {
    report(workload, what, "rcudaenv", function() f(par), repeats)
  }
  time("value", ll$value)
  check_derivative(ll$gradient, ll$value, par)
  time("gradient", ll$gradient)
  if (has_hessian) {
    check_derivative(ll$hessian, ll$gradient, par)
    time("hessian", ll$hessian)
  }
}

# The first call, with nothing in the cache and then with its kernel there.
# Clearing another cache unloads the kernels, and leaves them on the disk.
time_first_call <- function(workload, problem) {
  first_gradient <- function(what, prepare) {
    ll <- cuda_loglik(problem$fn, problem$data, problem$start, device = "cuda")
    prepare()
    report(workload, what, "rcudaenv", ll$gradient, repeats = 1, warm_up = 0)
    rm(ll)
    gc()
    withr::with_envvar(c(R_USER_CACHE_DIR = tempfile()), cuda_cache_clear())
  }
  first_gradient("first gradient: compiling", cuda_cache_clear)
  first_gradient("first gradient: cached", function() NULL)
  invisible()
}

Sys.setenv(R_USER_CACHE_DIR = tempfile())
report_machine()
time_loglik("lse", lse_problem(1e7), FALSE)
time_loglik("lse_small", lse_problem(1e4, 8), FALSE, repeats = 1000)
for (name in c("logit", "mixture", "negbin")) {
  time_loglik(name, problems[[name]](1e7), TRUE)
}

wide <- logit_problem(1e5, 1000)
time_loglik("logit_wide", wide, FALSE)
time_loglik("groups", groups_problem(1e7, 1e5), FALSE)
invisible(gc())
time_first_call("negbin", negbin_problem(1000))
