# Times the peers of one whole fit, and checks their estimates against those
# that fits.R saved for each device. It runs in conda-forge's R, which has
# OpenBLAS. Give each workload a new process, since a fork can hang once its
# parent has used OpenMP.
#   fit-peers.R FOLDER WORKLOAD
#   fit-peers.R                   prints the peers' versions
source("bench/timing.R")
source("bench/likelihoods.R")
source("bench/fit-problems.R")

report_versions <- function() {
  packages <- c("fastglm", "fixest", "glmmTMB", "lme4", "MASS", "pscl")
  versions <- vapply(packages, packageDescription, "", fields = "Version")
  blas <- basename(extSoftVersion()[["BLAS"]])
  stopifnot(grepl("openblas", blas))
  note(sprintf(
    "The peers are %s, in R %s with OpenBLAS %s.",
    toString(paste(packages, versions)), getRversion(),
    sub(".*-r(.*)\\.so", "\\1", blas)
  ))
}

time_peers <- function(workload, peers, ours) {
  agrees <- vapply(names(peers), function(who) {
    loadNamespace(sub("::.*", "", who))
    theirs <- report_fit(workload, "fit", who, peers[[who]])
    difference <- max(vapply(ours, function(x) max(abs(x - theirs)), 0))
    cat(sprintf("%s,difference,%s,%.3g\n", workload, who, difference))
    difference < c(attr(peers[[who]], "tolerance"), 1e-4)[1]
  }, logical(1))
  if (!all(agrees)) stop("Estimates differ: ", toString(names(which(!agrees))))
}

arguments <- commandArgs(TRUE)
if (length(arguments) == 0) {
  report_versions()
} else {
  workload <- arguments[2]
  ours <- readRDS(file.path(arguments[1], workload))
  set.seed(1)
  problem <- fit_problems[[workload]]()
  time_peers(workload, problem$peers, ours)
}
