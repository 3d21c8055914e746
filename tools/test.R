# Lets callr and parallel both see their child processes end.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")

rcudaenv::cuda_sitrep()
rcudaenv::cuda_sync() # stops if the default device can't be used

# Returns how many tests passed, failed and were skipped.
run_files <- function(filter, invert = FALSE) {
  reporter <- testthat::SummaryReporter$new()
  results <- testthat::test_dir(
    "tests/testthat",
    filter = filter, invert = invert, reporter = reporter,
    package = "rcudaenv", load_package = "installed", stop_on_failure = FALSE
  )
  tests_with <- function(kinds) {
    has <- function(test) {
      any(vapply(test$results, inherits, NA, paste0("expectation_", kinds)))
    }
    vapply(results, has, NA)
  }
  times <- as.data.frame(results)
  times <- sort(tapply(times$real, times$file, sum), decreasing = TRUE)
  cat("Seconds in all:", round(sum(times)), "\n")
  print(round(head(times, 12)))
  broken <- tests_with(c("failure", "error", "warning"))
  skipped <- tests_with("skip") & !broken

  # Only the reporter sees a failure outside any test.
  failed <- max(sum(broken), reporter$failures$size() > 0)
  c(sum(!broken & !skipped), failed, sum(skipped))
}

# A second process takes the files that mostly wait for a compiler. Those that
# measure memory or need much of it run last, alone.
run_all <- function() {
  beside <- paste0(
    "^(language|library|derivatives|random|toolchain|array-|map|matmul",
    "|kernel|module|graph|env|data|bad|shards)"
  )
  alone <- "^(memory|cuda-log)"
  log <- tempfile()
  other <- callr::r_bg(run_files, list(beside), stdout = log, stderr = "2>&1")
  counts <- run_files(paste0(beside, "|", alone), invert = TRUE)
  other$wait()
  writeLines(readLines(log))
  counts + other$get_result() + run_files(alone)
}

pattern <- commandArgs(TRUE)[1]
counts <- if (is.na(pattern)) run_all() else run_files(pattern)
writeLines(paste(counts, c("passed", "failed", "skipped"), collapse = ", "))
quit(status = as.integer(counts[2] > 0))
