#' Find GPUs
#'
#' `cuda_available()` says whether the first GPU works: whether
#' `device = "auto"` means the GPU. `cuda_devices()` lists all that CUDA sees.
#' Neither fails or warns where there is none, and [cuda_sitrep()] says why.
#'
#' @returns `cuda_available()` returns `TRUE` or `FALSE`.
#'
#' `cuda_devices()` returns a data frame with a row for each GPU, and none for
#' the CPU:
#' * `device`: what to pass as `device`, such as `"cuda:0"`.
#' * `name`, and `compute_capability` as text such as `"9.0"`.
#' * `memory`, in bytes.
#' * `multiprocessors`, `max_threads_per_block` and
#'   `max_threads_per_multiprocessor`.
#' * `shared_memory_per_block` and `shared_memory_per_multiprocessor`, in bytes.
#' @examples
#' cuda_available()
#' cuda_devices()
#' @export
cuda_available <- function() {
  length(cpp_device_problem("cuda:0")) == 0
}

#' @rdname cuda_available
#' @export
cuda_devices <- function() {
  gpus <- cpp_gpus()
  data.frame(device = sprintf("cuda:%d", seq_along(gpus$name) - 1L), gpus)
}
