# Runs the test files whose "folder/name" matches the argument, or else all of
# them, in several processes that share one kernel cache.

# Lets callr and parallel both see their child processes end.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")
# The workers start with a large heap, and so collect garbage less often.
Sys.setenv(R_NSIZE = "5M", R_VSIZE = "256M")
# The cache is kept, so a later run compiles only the kernels that have changed.
if (!nzchar(Sys.getenv("R_USER_CACHE_DIR"))) {
  Sys.setenv(R_USER_CACHE_DIR = file.path(getwd(), ".build", "kernels"))
}
processes <- as.integer(
  Sys.getenv("RCUDAENV_TEST_PROCESSES", min(parallel::detectCores(), 8))
)

# The slowest files start first, so that the processes finish together. Those
# that measure the machine's memory, or need much of it, run last and alone.
first <- "^package/|derivatives|groups|random-|models|-compiled|glm$|envs|train"
alone <- "/(memory|cuda-log)$"

# Returns the reporter's `output`, the `seconds` taken, and the `counts` of the
# tests that passed, failed and were skipped.
run_file <- function(path) {
  log <- tempfile()
  reporter <- testthat::SummaryReporter$new(show_praise = FALSE, file = log)
  seconds <- system.time(gcFirst = FALSE, results <- testthat::test_file(
    path, reporter,
    package = "rcudaenv", load_package = "installed"
  ))
  tests_with <- function(kinds) {
    has <- function(test) {
      any(vapply(test$results, inherits, NA, paste0("expectation_", kinds)))
    }
    vapply(results, has, NA)
  }
  broken <- tests_with(c("failure", "error", "warning"))
  skipped <- tests_with("skip") & !broken

  # Only the reporter sees a failure outside any test.
  failed <- max(sum(broken), reporter$failures$size() > 0)
  list(
    output = readLines(log), seconds = seconds[["elapsed"]],
    counts = c(sum(!broken & !skipped), failed, sum(skipped))
  )
}

run_files <- function(paths, processes) {
  if (min(processes, length(paths)) <= 1) {
    return(lapply(paths, run_file))
  }
  cluster <- parallel::makePSOCKcluster(min(processes, length(paths)))
  on.exit(parallel::stopCluster(cluster))
  setNames(parallel::clusterApplyLB(cluster, paths, run_file), names(paths))
}

rcudaenv::cuda_sitrep()
rcudaenv::cuda_sync() # stops if the default device can't be used

files <- dir("tests/testthat", "^test-.*[.]R$", recursive = TRUE)
paths <- file.path("tests/testthat", files)
names(paths) <- sub("test-(.*)[.]R$", "\\1", files)
paths <- paths[grepl(c(commandArgs(TRUE), ".")[1], names(paths))]
if (length(paths) == 0) stop("No test file matches.", call. = FALSE)
paths <- paths[order(!grepl(first, names(paths)))]
is_alone <- grepl(alone, names(paths))

elapsed <- system.time(results <- c(
  run_files(paths[!is_alone], processes), run_files(paths[is_alone], 1)
))[["elapsed"]]

output <- unlist(lapply(results[sort(names(results))], `[[`, "output"))
writeLines(grep("^$| DONE ", output, value = TRUE, invert = TRUE))
cat("\nThe tests took", round(elapsed), "seconds. The slowest files:\n")
seconds <- vapply(results, `[[`, 0, "seconds")
print(round(head(sort(seconds, decreasing = TRUE), 12)))
counts <- rowSums(vapply(results, `[[`, numeric(3), "counts"))
writeLines(paste(counts, c("passed", "failed", "skipped"), collapse = ", "))
quit(status = as.integer(counts[2] > 0))
