# Times gradients on two CPU threads, beside TMB's. Its tapes take 13 GB.
library(rcudaenv)
source("bench/timing.R")
source("bench/likelihoods.R")
set.seed(1)
options(rcudaenv.threads = 2)

Sys.setenv(MAKEFLAGS = "--silent")
stopifnot(file.copy("bench/tmb.cpp", ".build", overwrite = TRUE))
invisible(capture.output(TMB::compile(
  ".build/tmb.cpp", "-O3 -march=native -w",
  openmp = TRUE, framework = "TMBad", libinit = FALSE
)))
dyn.load(TMB::dynlib(".build/tmb"))
invisible(TMB::openmp(2, DLL = "tmb"))

report_machine()
note("The peer is TMB ", format(packageVersion("TMB")), " with TMBad.")
for (name in names(problems)) {
  problem <- problems[[name]](1e6)
  par <- unlist(problem$start, use.names = FALSE)
  ll <- cuda_loglik(problem$fn, problem$data, problem$start, device = "cpu")
  data <- list(model = name, y = as.double(problem$data[[1]]), x = diag(0))
  if (!is.null(problem$data$x)) data$x <- problem$data$x
  tmb <- TMB::MakeADFun(data, list(theta = par), DLL = "tmb", silent = TRUE)
  stopifnot(all.equal(c(tmb$gr(par)), unname(ll$gradient(par))))

  # TMB skips its forward pass for parameters that haven't changed.
  moved <- function() par + 1e-6 * rnorm(length(par))
  workload <- paste0(name, "_cpu")
  report(workload, "gradient", "rcudaenv", function() ll$gradient(moved()), 10)
  report(workload, "gradient", "TMB", function() tmb$gr(moved()), 10, 1)
  TMB::FreeADFun(tmb)
}
