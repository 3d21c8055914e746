# Times likelihoods with a term for each subject, beside subjects.py.
# Usage: subjects.R cuda, or subjects.R cpu
library(rcudaenv)
source("bench/timing.R")
source("bench/subject-problems.R")
device <- commandArgs(TRUE)[1]

report_machine()
for (workload in names(subject_likelihoods)) {
  set.seed(1)
  ll <- subject_likelihoods[[workload]](device)
  report(workload, "value", "rcudaenv", ll$value)
  within <- c(attr(ll, "tolerance"), 1e-6)[1]
  check_derivative(ll$gradient, ll$value, unname(unlist(ll$start)), within)
  report(workload, "gradient", "rcudaenv", ll$gradient)
}
