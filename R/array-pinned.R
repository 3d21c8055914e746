#' An array in pinned host memory
#'
#' A copy between R's memory and a GPU keeps R busy. A GPU can reach pinned
#' memory by itself, so [cuda_copy()] between a pinned array and another returns
#' at once, and overlaps with kernels on other streams.
#'
#' Fill it with [cuda_copy()], since `x[] <- value` makes a new array. In all
#' else it is a [cuda_array()] of that device. Kernels reach it across the bus,
#' which is slow, and operators return ordinary arrays. Reading it from R, or
#' filling it from an R vector, waits for the work that uses it. Pinning takes
#' long, and the system can't swap such memory, so keep a few and use them
#' again.
#'
#' @param x An R vector, matrix or array, or a `cuda_array`, to start with.
#' @inheritParams cuda_array
#' @returns A `cuda_array`.
#' @examples
#' host <- cuda_pinned(numeric(1000))
#' x <- cuda_zeros(1000)
#' cuda_copy(host, runif(1000))
#' with_stream(cuda_stream(), {
#'   cuda_copy(x, host)
#'   cuda_copy(host, sqrt(x))
#' })
#' head(as.vector(host))
#' @export
cuda_pinned <- function(x, type = NULL, device = NULL) {
  check_required(x)
  check_numbers_or_array(x, "x")
  type <- check_type(type %||% type_of(x))
  device <- working_device(list(x), device)
  if (is_cuda_array(x)) x <- download(x)
  upload(x, cpp_new_pinned(type, device, length(x), shape_of(x)))
}
