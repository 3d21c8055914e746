# What users can ask about the GPUs and about a device's memory.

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
