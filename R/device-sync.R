# Waiting for a device's queued work, and timing it.

#' Wait for a device to finish
#'
#' On a GPU, work on arrays continues after the call that started it has
#' returned. `cuda_sync()` waits until that work is done. Anything that needs a
#' result waits for it automatically, so you need `cuda_sync()` only for timing,
#' and [cuda_time()] does that for you.
#'
#' If a kernel fails or prints something, the error or the output appears the
#' next time that R waits for the device. That wait then covers all of the
#' device's streams.
#'
#' @param x What to wait for. A [cuda_stream()] or [cuda_event()] waits for just
#'   that stream or event. The name of a device (see [rcudaenv-package]), or an
#'   array or graph on that device, waits for all of its streams. `NULL` means
#'   the default device.
#' @returns `x`, invisibly.
#' @examples
#' system.time(cuda_sync(cuda_array(numeric(1e6))))
#' @export
cuda_sync <- function(x = NULL) {
  if (is_cuda_array(x)) {
    cpp_synchronize(x@device)
  } else if (inherits(x, "cuda_stream")) {
    cpp_sync_stream(x)
  } else if (inherits(x, "cuda_event")) {
    cpp_sync_event(x)
  } else if (inherits(x, "cuda_graph")) {
    cpp_synchronize(cpp_graph_device(x))
  } else {
    source <- "Unless it is a <cuda_array>, stream, event or graph, `x`"
    cpp_synchronize(resolve_device(x, source))
  }
  invisible(x)
}

#' Time work on a device
#'
#' [system.time()] is misleading with a GPU, because a call returns before its
#' work is done, and because the first call also compiles kernels and loads
#' libraries. `cuda_time()` first runs `expr` once without timing it. It then
#' times each of `times` further runs, from a moment when all the GPUs in use
#' are idle until they are idle again.
#'
#' @param expr The code to time. It is evaluated `times + 1` times, in the
#'   environment where you wrote it.
#' @param times The number of runs to time.
#' @returns The median time, in seconds.
#' @examples
#' x <- cuda_runif(c(200, 200))
#' cuda_time(x %*% x, times = 5)
#' @export
cuda_time <- function(expr, times = 10) {
  check_required(expr)
  check_size(times, "times", 1e8)
  code <- rlang::enquo0(expr)
  env <- rlang::quo_get_env(code)
  code <- rlang::quo_get_expr(code)
  if (is.name(code)) {
    abort_argument(
      "{.arg expr} must be the code to time. Reading the variable
       {.code {as.character(code)}} again would do no work."
    )
  }
  eval(code, env)
  stats::median(vapply(seq_len(times), FUN.VALUE = numeric(1), function(run) {
    start <- cpp_settled_time()
    eval(code, env)
    cpp_settled_time() - start
  }))
}
