devices <- c("cpu", if (cuda_available()) cuda_devices()$device)

# Runs `code` once for each device present, with `device` set to its name.
test_on_devices <- function(description, code, on = devices) {
  code <- substitute(code)
  for (device in on) {
    env <- list2env(list(device = device), parent = parent.frame())
    eval(call("test_that", paste0(description, " [", device, "]"), code), env)
  }
}

skip_without_gpu <- function() {
  skip_if_not(cuda_available(), "no GPU")
}

# For files that compile many kernels. tools/sanitize still needs them.
skip_on_cran_without_gpu <- function() {
  if (!cuda_available()) skip_on_cran()
}

is_sanitized <- function() nzchar(Sys.getenv("ASAN_OPTIONS"))

skip_without_memory <- function(device, bytes) {
  skip_on_cran()
  gc()
  skip_if(cuda_memory(device)$free < bytes, "too little memory")
}

# Limits the memory of `device` to `bytes` more than it uses now.
local_room <- function(device, bytes, env = parent.frame()) {
  gc()
  limit <- cuda_memory(device)$used + bytes
  withr::local_options(rcudaenv.memory_limit = limit, .local_envir = env)
}

expect_argument_error <- function(code, pattern) {
  error <- expect_error(code, class = "rcudaenv_error_argument")
  expect_match(gsub("\\s+", " ", conditionMessage(error)), pattern)
}

# Calls `fn` in a new R process that has the package attached.
in_new_process <- function(fn, ..., env = character(), run = callr::r) {
  environment(fn) <- globalenv()
  run(
    function(fn, ...) {
      library(rcudaenv)
      fn(...)
    },
    args = list(fn, ...),
    env = c(callr::rcmd_safe_env(), env)
  )
}

# mclapply(), except that a child that hangs gives NULL.
in_forked_child <- function(code) {
  job <- parallel::mcparallel(code)
  result <- parallel::mccollect(job, wait = FALSE, timeout = 30)
  if (is.null(result)) tools::pskill(job$pid, tools::SIGKILL)
  result[[1]]
}

wait_until <- function(is_done, seconds) {
  deadline <- Sys.time() + seconds
  while (!is_done() && Sys.time() < deadline) Sys.sleep(0.02)
}

# Interrupts `child` some time after it creates the file `started`, and returns
# when.
interrupt_once_started <- function(child, started, delay = 0.5) {
  wait_until(function() !child$is_alive() || file.exists(started), 120)
  Sys.sleep(delay)
  sent <- Sys.time()
  child$interrupt()
  sent
}

expect_quick_stop <- function(sent, stopped, label = NULL, seconds = 1) {
  expect_lt(as.numeric(stopped - sent, units = "secs"), seconds, label = label)
}

# `child` creates the file `started`, and returns when it `stopped`.
expect_quick_interrupt <- function(child, started, delay = 0.5) {
  sent <- interrupt_once_started(child, started, delay)
  child$wait(20000)
  seconds <- if (is_sanitized()) 10 else 1 # it slows the work between checks
  expect_quick_stop(sent, child$get_result()$stopped, seconds = seconds)
}
