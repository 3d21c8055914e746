#' Measure a device's memory
#'
#' An array's memory is freed when R collects the array, or by [cuda_free()].
#' You needn't call [gc()]: rcudaenv does, before it gives up on an allocation,
#' and whenever arrays have grown by an eighth of the device's memory. A GPU
#' keeps up to another eighth in a pool for reuse. The option
#' `rcudaenv.memory_limit` caps `used`. Neither counts [cuda_pinned()] memory.
#'
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. See
#'   [rcudaenv-package] for the default.
#' @returns A data frame with one row: `device`, and these numbers of bytes.
#' * `used`: held by arrays, including those that R has yet to collect.
#' * `reserved`: held by those arrays and the pool.
#' * `free` and `total`: of the whole device, which other programs share.
#' @examples
#' x <- cuda_array(runif(1e6))
#' cuda_memory()
#' @export
cuda_memory <- function(device = NULL) {
  device <- resolve_device(device)
  data.frame(device = device, cpp_memory(device))
}
