# Prints the median time of `call()` as a line of CSV, like peers.py.
# `prepare()` runs before each, and isn't timed. A call does the work `per`
# times.
report <- function(workload, what, who, call, repeats = 30, warm_up = 3,
                   prepare = function() NULL, per = 1) {
  for (i in seq_len(warm_up)) call()
  times <- vapply(seq_len(repeats), function(i) {
    prepare()
    start <- .Internal(Sys.time()) # Sys.time() itself takes 2 microseconds
    call()
    .Internal(Sys.time()) - start
  }, numeric(1))
  ms <- 1000 * median(times) / per
  cat(sprintf("%s,%s,%s,%.5f\n", workload, what, who, ms))
}

# Lines that start with "# " describe the machine in the results.
report_machine <- function() {
  lines <- capture.output(rcudaenv::cuda_sitrep())
  kept <- grep("^(rcudaenv|CPU|Built|GPU)", lines, value = TRUE)
  writeLines(paste("#", gsub(" +", " ", kept)))
}

# cuda_loglik() checks the value against plain R. This checks each derivative,
# along one direction, against differences of the one before.
check_derivative <- function(derivative, antiderivative, par, within = 1e-6) {
  step <- 1e-5 * rnorm(length(par))
  change <- (antiderivative(par + step) - antiderivative(par - step)) / 2
  stopifnot(all.equal(c(derivative(par) %*% step), unname(change), within))
}
