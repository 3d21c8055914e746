# Waiting for a device's queued work, and timing it.

#' Wait for a device to finish
#'
#' Work on a GPU's arrays goes on after the call that started it has returned.
#' Whatever needs the result waits for it, so `cuda_sync()` matters only when
#' you time things, which [cuda_time()] does for you.
#'
#' A kernel's error, and what it has printed, come at the first wait after it,
#' which then waits for all of the device's streams.
#'
#' @param x A [cuda_stream()] or [cuda_event()], to wait for just that. Or, to
#'   wait for all of a device's streams, its name (see [rcudaenv-package]) or an
#'   array or graph on it. `NULL` is the default device.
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
#' [system.time()] misleads with a GPU: a call returns before its work is done,
#' and the first one also compiles kernels and opens libraries. `cuda_time()`
#' runs `expr` once without timing it. Then it times each of `times` runs, from
#' when every GPU in use is idle until they are idle again.
#'
#' @param expr Code, which is evaluated `times + 1` times where it is written.
#' @param times How many runs to time.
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
