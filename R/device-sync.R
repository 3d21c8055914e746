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
