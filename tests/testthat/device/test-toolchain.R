test_on_devices("a kernel compiles, with the headers and libm, and runs", {
  source <- adding_source(
    "rcudaenv::magnitude(-1.0 * i) + lgamma(i + 1.0)",
    '#include <rcudaenv/math/elementary.h>
     #ifndef __CUDACC__
     extern "C" double lgamma(double);
     #endif'
  )
  module <- cpp_load_module(source, device)
  expect_equal(cpp_run_module(module, "add", 5), 0:4 + lgamma(1:5))
  expect_argument_error(cpp_run_module(module, "other", 1), "no kernel `other`")

  expect_true(cpp_same_module(module, cpp_load_module(source, device)))
  other <- cpp_load_module(adding_source(1), device)
  expect_false(cpp_same_module(module, other))
})

test_on_devices("a multiply and an add are not fused", {
  source <- adding_source("(x[i] + (1 + 0x1p-30)) * (x[i] + (1 - 0x1p-30)) - 1")
  expect_identical(cpp_run_module(cpp_load_module(source, device), "add", 1), 0)
})

test_that("modules share no symbols, and are unloaded with their last owner", {
  skip_if_not(file.exists("/proc/self/maps"))
  mappings <- function() {
    gc()
    sum(grepl("kernels.dll", readLines("/proc/self/maps"), fixed = TRUE))
  }
  before <- mappings()
  modules <- lapply(1:2, function(n) {
    table <- sprintf("inline double table[] = {%d, %d};", n, n)
    cpp_load_module(adding_source("table[i]", table), "cpu")
  })
  expect_identical(vapply(modules, cpp_run_module, 0, "add", 1), c(1, 2))
  expect_gt(mappings(), before)
  rm(modules)
  expect_identical(mappings(), before)
})

test_on_devices("wrong code gives the compiler's first lines, and no entry", {
  folder <- local_cache()
  source <- adding_source(paste0("unknown_", 1:50, collapse = " +\n"))
  error <- expect_error(
    cpp_load_module(source, device), "unknown_1\\b",
    class = "rcudaenv_error_device"
  )
  expect_no_match(conditionMessage(error), "unknown_50")
  expect_length(kernel_entries(folder), 0)
})

test_that("a missing or failing compiler is an error with a cure", {
  local_cache()
  env <- compiler_script(c("echo 'no licence' >&2", "exit 1"))
  makevars <- c(readLines(env), "CXX17 = rcudaenv-absent-c++", "CXX17 =")
  problems <- c(
    "no licence", "rcudaenv-absent-c.*not found", "no C\\+\\+17 compiler"
  )

  # One process sees all three, since it asks R again after such a failure.
  errors <- in_new_process(env = env, function(makevars, source) {
    lapply(makevars, function(line) {
      writeLines(line, Sys.getenv("R_MAKEVARS_USER"))
      tryCatch(rcudaenv:::cpp_load_module(source, "cpu"), error = identity)
    })
  }, makevars, adding_source(1))
  for (i in seq_along(problems)) {
    expect_s3_class(errors[[i]], "rcudaenv_error_device")
    pattern <- paste0(problems[i], ".*R CMD config")
    expect_match(conditionMessage(errors[[i]]), pattern)
  }
})

# Interrupts a new process once `started` exists, and waits for it to exit.
expect_interruptible <- function(compile, source, started, env = character()) {
  skip_on_cran()
  skip_on_os("windows")
  environment(compile) <- globalenv()
  attempt <- function(compile, source, started) {
    stopped <- tryCatch(compile(source, started), interrupt = \(e) Sys.time())
    list(stopped = stopped, left = dir(tempdir(), "^work-"))
  }
  child <- in_new_process( # nolint: object_usage_linter.
    attempt, compile, source, started,
    env = env, run = callr::r_bg
  )
  withr::defer(child$kill())

  expect_quick_interrupt(child, started) # nolint: object_usage_linter.
  expect_length(child$get_result()$left, 0)
  expect_identical(child$get_exit_status(), 0L)
}

test_that("an interrupt kills the compiler and what it started", {
  folder <- local_cache()
  beat <- withr::local_tempfile()
  env <- compiler_script(c(
    "for i in $(seq 200); do",
    paste("  echo >>", shQuote(beat), "; sleep 0.1"),
    "done &",
    "wait"
  ))
  compile <- function(source, started) rcudaenv:::cpp_load_module(source, "cpu")
  expect_interruptible(compile, adding_source(1), beat, env)
  unlink(beat)
  Sys.sleep(0.3)
  expect_false(file.exists(beat))
  expect_length(kernel_entries(folder), 0)
})

test_that("the compiler and what it started die with an R that is killed", {
  skip_on_cran()
  local_cache()
  pids <- withr::local_tempfile()
  env <- compiler_script(c(
    "trap '' HUP INT TERM",
    "sleep 30 &",
    paste("echo $$ $! $PPID >", shQuote(paste0(pids, "~"))),
    paste("mv", shQuote(paste0(pids, "~")), shQuote(pids)),
    "wait"
  ))
  child <- in_new_process(
    function(source) rcudaenv:::cpp_load_module(source, "cpu"),
    adding_source(1),
    env = env, run = callr::r_bg
  )
  withr::defer(child$kill())
  wait_until(function() file.exists(pids), 60)
  running <- function() vapply(scan(pids, quiet = TRUE), is_running, NA)
  expect_true(all(running()))
  tools::pskill(child$get_pid(), tools::SIGKILL)
  wait_until(function() !any(running()), 5)
  expect_false(any(running()))
})

test_that("a compilation leaves no process or open file", {
  children <- file.path("/proc/self/task", Sys.getpid(), "children")
  skip_if_not(file.exists(children))
  local_cache()
  held <- function() {
    gc()
    c(length(scan(children, quiet = TRUE)), length(dir("/proc/self/fd")))
  }
  before <- held()
  expect_identical(run_adding(0.375), 0.375)
  expect_true(all(held() <= before))
})

test_that("an interrupt leaves NVRTC, and R still exits cleanly", {
  skip_if_not(cpp_has_nvrtc(), "no NVRTC")
  source <- adding_source(paste0("lgamma(i + ", 1:100, ".5)", collapse = "+"))
  expect_interruptible(function(source, started) {
    file.create(started)
    repeat rcudaenv:::cpp_compile_cuda(source, 90)
  }, source, withr::local_tempfile())
})

test_that("NVRTC compiles with no GPU, for one that it knows or a newer one", {
  skip_if_not(cpp_has_nvrtc(), "no NVRTC")
  source <- adding_source(1, "#include <rcudaenv/reduce/reduce.h>")
  expect_match(cpp_compile_cuda(source, 90), "'add' for 'sm_90'.*registers")
  expect_no_match(cpp_compile_cuda(source, 990), "registers") # only PTX

  class <- "rcudaenv_error_device"
  expect_error(cpp_compile_cuda(source, 20), "too old", class = class)
  expect_error(cpp_compile_cuda(adding_source("y"), 90), '"y"', class = class)
})

test_that("the report names the compilers and the cache", {
  folder <- local_cache()
  expect_output(lines <- cuda_sitrep(), "Compiler: +\\S+.*Cache: ")
  expect_match(lines, folder, fixed = TRUE, all = FALSE)
  expect_false(dir.exists(folder))
  if (cpp_has_nvrtc()) expect_match(lines, "NVRTC: +1\\d\\.\\d", all = FALSE)
})
