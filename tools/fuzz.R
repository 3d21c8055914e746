# Compares random programs with plain R on the default device, and prints the
# seed and code of each that differs. Usage: fuzz.R MINUTES [FIRST_SEED]
library(rcudaenv)
library(testthat)
arguments <- as.numeric(commandArgs(TRUE))
deadline <- Sys.time() + 60 * arguments[1]
seed <- if (length(arguments) > 1) arguments[2] else 1
device <- cuda_memory()$device
Sys.setenv(R_USER_CACHE_DIR = tempfile())
helpers <- new.env(parent = asNamespace("rcudaenv"))
invisible(source_dir("tests/testthat/helpers", env = helpers, wrap = FALSE))

trials <- list(
  wide = quote(expect_wide_program(seed, device)),
  arrays = quote(expect_array_program(seed, device)),
  array_kernel = quote(expect_array_kernel(seed, device)),
  functions = quote(expect_function_program(seed, device)),
  values = quote(expect_like_r(
    list(random_program(seed)), program_data, program_par, device, 1e-9
  )),
  derivatives = quote(expect_derivatives(
    list(random_program(seed)), program_data, program_par, device, order = 1L
  )),
  kernel = quote(expect_random_kernel(seed, device))
)

# Where a loop multiplies rounding errors, R's own digits mean nothing.
is_chaotic <- quote({
  values <- lapply(c(1, 1 + 1e-13), function(nudge) {
    par <- lapply(program_par, `*`, nudge)
    unlist(plain_results(random_program(seed), program_data, par, globalenv()))
  })
  !isTRUE(all.equal(values[[1]], values[[2]], tolerance = 1e-10))
})

outcomes <- character()
while (Sys.time() < deadline) {
  kind <- names(trials)[seed %% length(trials) + 1]
  run <- function(code) eval(code, list(seed = seed, device = device), helpers)
  outcome <- tryCatch(
    if (kind %in% c("values", "derivatives", "kernel") && run(is_chaotic)) {
      "chaotic"
    } else {
      run(trials[[kind]])
      "agreed"
    },
    error = function(error) {
      is_refusal <- inherits(error, "rcudaenv_error_compile")
      cat(sprintf("\n%s seed %d: %s\n", kind, seed, conditionMessage(error)))
      if (is_refusal) "refused" else "differed"
    }
  )
  outcomes <- c(outcomes, outcome)
  seed <- seed + 1
}
print(table(outcomes))
quit(status = as.integer("differed" %in% outcomes))
