# Reports the resources that a compiled kernel uses.

#' What the compiler made of a kernel
#'
#' A GPU hides the wait for memory by switching between threads, so it wants
#' many at once. Occupancy is the share of the most that it can hold. Registers
#' and shared memory are what limit it.
#'
#' @param kernel A [cuda_kernel()], or a kernel of a [cuda_module()].
#' @param ... Arguments, as for a launch, though nothing runs. An R kernel is
#'   compiled for their types. Without any, it is described as last compiled.
#' @param .threads,.shared The threads and dynamic shared memory of a block, for
#'   the occupancy. The default is what `kernel[n = ]` would choose.
#' @returns A list, in which what a CPU doesn't have is NA:
#'
#' * `device`.
#' * `registers`, for each thread.
#' * `shared_memory`: a block's static bytes.
#' * `local_memory`: a thread's bytes that aren't in registers.
#' * `max_threads`: the most in a block.
#' * `threads`, `blocks_per_multiprocessor` and `occupancy`.
#' * `ptx`: NVIDIA's assembly language, as one text.
#' * `source`: the C++ that was compiled.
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
