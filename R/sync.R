#' Wait for a device to finish
#'
#' Work on a GPU's arrays goes on after the call that started it has returned.
#' Whatever needs the result waits for it, so `cuda_sync()` matters only when
#' you time things, which [cuda_time()] does for you.
#'
#' @param x A device's name (see [rcudaenv-package]), or a [cuda_array()] for
#'   its device. `NULL` is the default device.
#' @returns `x`, invisibly.
#' @examples
#' system.time(cuda_sync(cuda_array(numeric(1e6))))
#' @export
cuda_sync <- function(x = NULL) {
  cpp_synchronize(if (is_cuda_array(x)) {
    x@device
  } else {
    resolve_device(x, "Unless it is a <cuda_array>, `x`")
  })
  invisible(x)
}
