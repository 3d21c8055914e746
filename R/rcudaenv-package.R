#' @section Devices:
#' A function that computes or stores takes `device`:
#'
#' * `"cpu"`: the processor's threads and vector units.
#' * `"cuda:N"`: GPU number N, from 0, among those in `CUDA_VISIBLE_DEVICES`.
#' * `"cuda"`: the same as `"cuda:0"`.
#' * `"auto"`: `"cuda:0"` if it works, and otherwise `"cpu"`. It warns once if
#'   the machine has an NVIDIA GPU that can't be used.
#' * `NULL`, the default: the option `rcudaenv.device`, or else the environment
#'   variable `RCUDAENV_DEVICE`, or else `"auto"`.
#'
#' Only `"auto"` falls back to the CPU. [cuda_sitrep()] says what was found.
#'
#' CUDA doesn't work in a forked child (`parallel::mclapply()`) of a process
#' that has used it, even through [cuda_available()]. There `"auto"` means the
#' CPU, and GPU arrays give an error. CPU arrays work.
#'
#' @section Options:
#' * `rcudaenv.device`: the default device.
#' * `rcudaenv.threads`: how many CPU threads to use, from 1 to 1024. The
#'   default is every core that the process may run on, within a container's CPU
#'   quota. `R CMD check` gets at most two. Results don't depend on it.
#' * `rcudaenv.memory_limit`: the most bytes to allocate on each device.
#' * `rcudaenv.worker_timeout`: the seconds to wait for one of [cuda_workers].
#' * `rcudaenv.cache_size`: the most bytes of compiled kernels to keep on disk.
#'
#' The environment variable `RCUDAENV_SIMD`, read when the CPU is first used,
#' caps its instruction set at `"baseline"`, `"avx2"` or `"avx512"`.
#'
#' @section Errors:
#' The package's errors have the class `rcudaenv_error`, and one of these:
#'
#' * `rcudaenv_error_argument`: an argument or option is wrong.
#' * `rcudaenv_error_array`: an object has lost its data, as after `readRDS()`
#'   or [cuda_free()].
#' * `rcudaenv_error_compile`: a function is outside [cuda_language], or CUDA C
#'   doesn't compile.
#' * `rcudaenv_error_kernel`: a thread of a kernel, a graph's replay or an
#'   environment's phase fails.
#' * `rcudaenv_error_environment`: a [cuda_env()] can't go on as it is.
#' * `rcudaenv_error_capture`: work can't be recorded in a graph.
#' * `rcudaenv_error_row`: a function fails in a row or element, whose number is
#'   the condition's `row`.
#' * `rcudaenv_error_no_data`: a fit didn't keep the rows that a method needs.
#' * `rcudaenv_error_device`: the device, or its compiler, can't be used.
#' * `rcudaenv_error_worker`: a cluster's worker has died, or can't be used.
#' * `rcudaenv_error_memory`: the device is full. Smaller work still runs.
#'
#' @seealso [cuda_limits]
#' @useDynLib rcudaenv, .registration = TRUE
#' @importFrom methods setClass setMethod show
#' @importFrom Rcpp evalCpp
#' @importFrom rlang %||%
"_PACKAGE"
