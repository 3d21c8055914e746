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

# Prints the median time of `repeats` fits, or of fewer once they have taken
# five seconds, and returns the last one's result.
report_fit <- function(workload, what, who, fit, repeats = 5) {
  times <- numeric()
  while (length(times) < repeats && sum(times) < 5) {
    gc()
    start <- .Internal(Sys.time())
    result <- fit()
    times <- c(times, .Internal(Sys.time()) - start)
  }
  cat(sprintf("%s,%s,%s,%.5f\n", workload, what, who, 1000 * median(times)))
  invisible(result)
}

n_cores <- function() length(parallel::mcaffinity())

# A line that starts with "# " is a sentence to go under the table.
note <- function(...) cat("# ", ..., "\n", sep = "")

report_machine <- function() {
  value <- function(lines, label) {
    sub("^[^:]*: *", "", grep(paste0("^", label), lines, value = TRUE)[1])
  }
  sitrep <- capture.output(rcudaenv::cuda_sitrep())
  cpu <- strsplit(value(sitrep, "CPU"), ", ")[[1]]
  gpu <- rcudaenv::cuda_devices()$name[1]
  cuda <- sub(",.*", "", value(sitrep, "Built with"))
  note(
    "Measured on ", if (!is.na(gpu)) paste0("an ", gpu, " (", cuda, ") and "),
    cpu[1], " of an ", value(readLines("/proc/cpuinfo"), "model name"),
    " (", cpu[2], "), with ", sub(",", " in", sitrep[1]), "."
  )
}

# cuda_loglik() checks the value against plain R. This checks each derivative,
# along one direction, against differences of the one before.
check_derivative <- function(derivative, antiderivative, par, within = 1e-6) {
  step <- 1e-5 * rnorm(length(par))
  change <- (antiderivative(par + step) - antiderivative(par - step)) / 2
  found <- as.vector(derivative(par) %*% step)
  stopifnot(all.equal(found, unname(change), within))
}
