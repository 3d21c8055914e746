#' @section Devices:
#' A *device* is the processor that does the work and holds the data: a GPU or
#' the CPU. Functions that put work or data on a device have a `device`
#' argument, which takes these values:
#'
#' * `"cpu"` uses the CPU's threads and vector units.
#' * `"cuda:N"` uses GPU number N. The GPUs are numbered from 0, among those
#'   that the environment variable `CUDA_VISIBLE_DEVICES` allows.
#' * `"cuda"` is the same as `"cuda:0"`.
#' * `"auto"` uses `"cuda:0"` if that works, and `"cpu"` otherwise. It warns
#'   once if the machine has an NVIDIA GPU that can't be used.
#' * `NULL`, the default, uses the option `rcudaenv.device`. If that isn't set,
#'   it uses the environment variable `RCUDAENV_DEVICE`, and failing that
#'   `"auto"`.
#'
#' Only `"auto"` falls back to the CPU: asking for a GPU that can't be used is
#' an error. [cuda_sitrep()] reports which devices were found.
#'
#' Once an R process has used CUDA, even just by calling [cuda_available()], its
#' forked children can't use a GPU. That includes the workers of
#' `parallel::mclapply()`. In such a child, `"auto"` means the CPU, and using an
#' array on a GPU is an error. Arrays on the CPU still work.
#'
#' @section Options:
#' * `rcudaenv.device`: the default device.
#' * `rcudaenv.threads`: the number of CPU threads to use, from 1 to 1024. By
#'   default there is one for every core that the process may run on, up to the
#'   CPU quota of its container, and at most two under `R CMD check`. Results
#'   don't depend on the number of threads.
#' * `rcudaenv.memory_limit`: the maximum number of bytes to allocate on each
#'   device.
#' * `rcudaenv.worker_timeout`: the number of seconds to wait for a worker of a
#'   cluster to answer. See [cuda_workers].
#' * `rcudaenv.cache_size`: the maximum number of bytes of compiled kernels to
#'   keep on disk.
#'
#' To limit the vector instructions that the CPU uses, set the environment
#' variable `RCUDAENV_SIMD` to `"baseline"`, `"avx2"` or `"avx512"`. It is read
#' when the package first uses the CPU.
#'
#' @section Errors:
#' Every error from the package has the class `rcudaenv_error`, and also one of
#' these classes, which you can catch with [tryCatch()]:
#'
#' * `rcudaenv_error_argument`: an argument or option is invalid.
#' * `rcudaenv_error_array`: an object has lost its data on the device, as
#'   happens after `readRDS()` or [cuda_free()].
#' * `rcudaenv_error_compile`: a function uses something that is not in
#'   [cuda_language], or CUDA C code doesn't compile.
#' * `rcudaenv_error_kernel`: something failed while running a thread of a
#'   kernel, the replay of a graph, or a phase of an environment.
#' * `rcudaenv_error_environment`: a [cuda_env()] can't continue from its
#'   current state.
#' * `rcudaenv_error_capture`: some work can't be recorded in a graph.
#' * `rcudaenv_error_row`: a function failed for one row of the data, or one
#'   element of an array. The condition's field `row` says which.
#' * `rcudaenv_error_no_data`: a method needs the data, and the fit didn't keep
#'   them.
#' * `rcudaenv_error_device`: the device, or its compiler, can't be used.
#' * `rcudaenv_error_worker`: a worker of a cluster has died, or can't be used.
#' * `rcudaenv_error_memory`: the device is out of memory. You can go on using
#'   it for smaller work.
#'
#' @seealso [cuda_limits]
#' @useDynLib rcudaenv, .registration = TRUE
#' @importFrom methods setClass setMethod show
#' @importFrom Rcpp evalCpp
#' @importFrom rlang %||%
"_PACKAGE"
