# Reports the resources that a compiled kernel uses.

#' The resources that a compiled kernel uses
#'
#' `cuda_kernel_info()` reports how many registers and how much memory a kernel
#' needs, and returns its generated code.
#'
#' While some threads wait for memory, a GPU switches to others, so it works
#' best when it holds many threads at once. *Occupancy* is the number that it
#' holds, as a fraction of the most that it could. A kernel's use of registers
#' and shared memory is what limits its occupancy.
#'
#' @param kernel A [cuda_kernel()], or a kernel of a [cuda_module()].
#' @param ... Arguments for the kernel, as in a launch, although nothing is run.
#'   A kernel written in R is compiled for their types. If you give none, the
#'   most recently compiled version of the kernel is described.
#' @param .threads,.shared The number of threads and the bytes of dynamic shared
#'   memory in a block, which are used to work out the occupancy. The default is
#'   what `kernel[n = ]` would choose.
#' @returns A list with these elements. Those that don't apply to the CPU are NA
#'   there.
#'
#' * `device`: the device that the kernel was compiled for.
#' * `registers`: the number of registers that each thread uses.
#' * `shared_memory`: the bytes of static shared memory in each block.
#' * `local_memory`: the bytes that each thread needs outside its registers.
#' * `max_threads`: the largest number of threads that a block can have.
#' * `threads`, `blocks_per_multiprocessor` and `occupancy`: the size of a
#'   block, how many such blocks a multiprocessor can hold at once, and the
#'   resulting occupancy.
#' * `ptx`: the kernel in NVIDIA's assembly language, as a single string.
#' * `source`: the C++ code that was compiled.
#' @examples
#' scale <- cuda_kernel(function(x, by) {
#'   for (i in grid_stride(length(x))) x[i] <- by * x[i]
#' })
#' cuda_kernel_info(scale, cuda_zeros(10), 2)
#' @export
cuda_kernel_info <- function(kernel, ..., .threads = NULL, .shared = NULL) {
  check_class(kernel, "cuda_kernel", "kernel")
  variant <- variant_to_describe(attr(kernel, "state"), list(...))
  info <- cpp_variant_info(variant, .threads, .shared)
  notes <- cpp_variant_notes(variant)
  ptx <- notes$ptx %||% cpp_ptx_of(notes$source, info$device)
  info$ptx <- if (nzchar(ptx)) ptx else NA_character_
  info$source <- notes$source %||% NA_character_
  structure(info, class = "cuda_kernel_info")
}

variant_to_describe <- function(state, arguments) {
  takes_arguments <- function() !is.null(formals(kernel_function(state)))
  compiled <- Filter(cpp_is_live, state$variants)
  if (length(arguments) == 0 && length(compiled) > 0) {
    return(compiled[[1]])
  }
  if (length(arguments) == 0 && !is.null(state$module)) {
    count <- length(symbol_of(state$module, state$name)$types)
    arguments <- vector("list", count)
  } else if (length(arguments) == 0 && takes_arguments()) {
    abort_argument(c(
      "The kernel hasn't been compiled, since that needs its arguments' types.",
      i = "Launch it first, or give its arguments here."
    ))
  }
  cpp_variant_for(state, arguments)
}

#' @export
print.cuda_kernel_info <- function(x, ...) {
  line <- function(label, value, text) {
    if (!is.na(value)) sprintf("%-15s%s", paste0(label, ":"), text)
  }
  occupancy <- sprintf(
    "%.0f%%, with %d blocks of %d threads on a multiprocessor",
    100 * x$occupancy, x$blocks_per_multiprocessor, x$threads
  )
  print_lines(x, c(
    paste("<cuda_kernel_info> on", x$device),
    line("Registers", x$registers, x$registers),
    line("Shared memory", x$shared_memory, paste(x$shared_memory, "bytes")),
    line("Local memory", x$local_memory, paste(x$local_memory, "bytes")),
    line("Threads", x$max_threads, paste("up to", x$max_threads, "a block")),
    line("Occupancy", x$occupancy, occupancy),
    line("PTX", x$ptx, "in `$ptx`"),
    line("Source", x$source, "in `$source`")
  ))
}
