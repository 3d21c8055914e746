# What users can ask about the GPUs and about a device's memory.

#' Find GPUs
#'
#' `cuda_available()` tells you whether the first GPU works, and so whether
#' `device = "auto"` will use it. `cuda_devices()` lists all the GPUs that CUDA
#' can see. If there is no usable GPU, neither function gives an error or a
#' warning, and you can call [cuda_sitrep()] to find out why.
#'
#' @returns `cuda_available()` returns `TRUE` or `FALSE`.
#'
#' `cuda_devices()` returns a data frame with a row for each GPU. The CPU is not
#' listed. The columns are:
#' * `device`: the name to pass as a `device` argument, such as `"cuda:0"`.
#' * `name`: the model of the GPU.
#' * `compute_capability`: its hardware version, as a string such as `"9.0"`.
#' * `memory`: its total memory, in bytes.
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
#' `cuda_memory()` reports how much of a device's memory is held by arrays, and
#' how much is free.
#'
#' An array's memory is freed when R's garbage collector removes the array, or
#' when you call [cuda_free()]. You don't need to call [gc()] yourself. rcudaenv
#' calls it before it gives up on an allocation, and whenever the arrays have
#' grown by an eighth of the device's memory. On a GPU, up to another eighth is
#' kept in a pool for reuse.
#'
#' The option `rcudaenv.memory_limit` sets an upper limit on `used`. Memory from
#' [cuda_pinned()] counts towards neither `used` nor that limit.
#'
#' @param device The device to use: `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`.
#'   See [rcudaenv-package] for the default.
#' @returns A data frame with one row. It has the name of the `device`, and
#'   these numbers of bytes:
#' * `used`: the memory that arrays hold, including arrays that R has not yet
#'   collected.
#' * `reserved`: the memory that those arrays and the pool hold together.
#' * `free` and `total`: the memory of the whole device, which other programs
#'   may also be using.
#' @examples
#' x <- cuda_array(runif(1e6))
#' cuda_memory()
#' @export
cuda_memory <- function(device = NULL) {
  device <- resolve_device(device)
  data.frame(device = device, cpp_memory(device))
}
