# A kernel, in R or from a module, and the brackets that launch it.

#' Write a kernel in R
#'
#' `cuda_kernel()` makes an R function into a kernel, which every thread of a
#' grid runs. `kernel[blocks, threads](...)` launches it. The function may use
#' [cuda_language] and [cuda_threads]. `vignette("kernels")` is an introduction.
#'
#' @section Arguments of a kernel:
#' It is compiled at the first launch, and again for other types of arguments,
#' or when a variable that it reads from outside has changed. Lengths,
#' dimensions and the values of numbers need no new compilation.
#'
#' * A [cuda_array()] is written in place by `x[i] <- value`. Assigning what an
#'   integer or logical array can't hold is an error. A subset such as `m[, 1]`
#'   is a new array, and not a view.
#' * An R vector, matrix or array is copied to the device, and never modified.
#'   If the kernel has code that writes to it, the launch waits, and returns a
#'   list of such arguments' new values. Otherwise it returns `NULL` invisibly,
#'   without waiting.
#' * Functions, single texts, lists and `NULL` are compiled in. Like variables
#'   from outside, they are constants, of which a thread changes only its own
#'   copy.
#'
#' Unlike in R, `y <- x` is another name for the same array, and a helper that
#' `x` is passed to writes in place too. `x <- value` only renames. Where R's
#' habit may be meant, as in `total <- sum(helper(x))`, such a write is refused.
#' A single number of R's is copied there, and by `<-`.
#'
#' Subscripts are R's, without names. An index that is out of range or NA is an
#' error. A thread has no memory for a long vector, so one that is made from an
#' array can't be used after that array has changed: `x[i, ] <- 2 * x[i, ]`
#' works, and `x[i, ] <- rev(x[i, ])` is refused.
#'
#' One array can be passed as several arguments. Those that the kernel only
#' reads keep the values that they had at the launch, as in R. That takes a
#' copy, unless each thread just reads and then writes its own elements, at
#' `global_idx()` or in a `grid_stride()` loop. If the kernel writes to two such
#' arguments and could read through one what it wrote through the other, the
#' launch is refused.
#'
#' Arithmetic on elements of "float" arrays is in float32, and takes along
#' literals, indices and single numbers. Beside an element of a "double" array,
#' or after `as.double()`, it is in doubles. As in R, a product is rounded
#' before it is added.
#'
#' @section Errors:
#' A thread that fails stops. The error, of class `rcudaenv_error_kernel`, names
#' the first such thread. A CPU gives it at the launch, and a GPU at the next
#' call that waits, such as [cuda_sync()] or `as.vector()`. The arrays are left
#' partly written. Ctrl-C during a wait ends the loops of kernels that are
#' running, with a warning at the device's next use.
#'
#' @param fn A function. Its value is ignored.
#' @param bounds_check `FALSE` leaves out the checks of indices, of values that
#'   an array can't hold and of barriers, and Ctrl-C no longer ends `for` loops.
#'   A mistake can then give wrong answers, or crash R.
#' @param device Where to run, if no argument is an array and there is no
#'   `stream`. See [rcudaenv-package].
#' @param x A kernel, from `cuda_kernel()` or a [cuda_module()].
#' @param blocks,threads How many blocks, and threads in each, along up to three
#'   axes. A block has at most 1,024 threads, and 64 along the third axis. A
#'   grid has at most 2^31 - 1 blocks along the first, and 65,535 along the
#'   others.
#' @param ... Any of these, in this order or by name:
#'
#' * `stream`: a [cuda_stream()]. The default is the current one.
#' * `shared`: bytes of dynamic shared memory for each block. With the static,
#'   it can be up to 227 kB on an H100 and on a CPU.
#' * `n`, by name and in place of `blocks`: how many threads there must be in
#'   all, along up to three axes. Unless `threads` is given, a block has the
#'   power of two that fills a GPU best. The last blocks may have threads to
#'   spare.
#' @returns A `cuda_kernel`. Its brackets give a function that launches it. It
#'   can be saved, and takes along the helpers and constants that it uses, as
#'   they are at that moment.
#' @seealso [cuda_kernel_info()]
#' @examples
#' add <- cuda_kernel(function(x, y, out) {
#'   for (i in grid_stride(length(x))) out[i] <- x[i] + y[i]
#' })
#' x <- cuda_array(1:5, "double")
#' out <- cuda_like(x)
#' add[2, 32](x, x, out)
#' out
#'
#' add[n = 3](1:3, c(10, 20, 30), out = numeric(3))
#' @export
cuda_kernel <- function(fn, bounds_check = TRUE, device = NULL) {
  check_closure(fn)
  check_flag(bounds_check, "bounds_check")
  if (!is.null(device)) check_device_name(device, "`device`")
  new_kernel(fn = as_portable(fn), bounds_check = bounds_check, device = device)
}

# tests/testthat/fixtures has a kernel of each format, which must always open.
kernel_format <- 1L

# Its state has the `variants` that have been compiled, the latest first. A
# kernel in CUDA C has a `module` and a `name` instead of `fn`.
new_kernel <- function(...) {
  state <- list(..., format_version = kernel_format, variants = list())
  new_callable("cuda_kernel", list2env(state, parent = emptyenv()))
}

# The R function of a kernel, which may have been saved. NULL for CUDA C.
kernel_function <- function(state) {
  from_portable(open_saved(state, kernel_format, "kernel")$fn)
}

#' @export
as.function.cuda_kernel <- function(x, ...) call_without_brackets

call_without_brackets <- function(...) {
  abort_argument(c(
    "A kernel needs the shape of its launch.",
    i = "Write {.code kernel[blocks, threads](...)}, or
         {.code kernel[n = 1e6](...)}."
  ))
}

#' @rdname cuda_kernel
#' @export
`[.cuda_kernel` <- function(x, blocks = NULL, threads = NULL, ...) {
  # A launch takes a few microseconds. More formals would add one, and so would
  # going through the wrapper cpp_launch().
  brackets <- list(substitute(x), blocks, threads, ...)
  function(...) {
    results <- .Call(`_rcudaenv_cpp_launch`, x, brackets, list(...))
    if (is.null(results)) invisible() else results
  }
}

#' @export
print.cuda_kernel <- function(x, ...) {
  state <- attr(x, "state")
  if (is.null(state$module)) {
    heading <- c("in R", if (!state$bounds_check) "without bounds checks")
    shown <- paste0("(", toString(kernel_parameters(x)$names), ")")
  } else {
    heading <- "in CUDA C"
    shown <- describe_symbol(state$module, state$name)
  }
  heading <- c(heading, paste("on", kernel_device(state)))
  print_lines(x, paste("<cuda_kernel>", toString(heading)), shown)
}

# One of the package's own functions, as a kernel. It is moved out of the
# namespace, where it would count as part of the compiler's library.
own_kernel <- function(fn) {
  name <- as.character(substitute(fn))
  if (is.null(the$kernels[[name]])) {
    environment(fn) <- new.env(parent = topenv())
    the$kernels[[name]] <- cuda_kernel(fn)
  }
  the$kernels[[name]]
}

# The `names` of a kernel's parameters, and their `types` in C, or NA.
kernel_parameters <- function(kernel) {
  state <- attr(kernel, "state")
  if (is.null(state$module)) {
    names <- names(formals(kernel_function(state)))
    return(list(names = names, types = rep(NA_character_, length(names))))
  }
  types <- state$module$symbols[[state$name]]$types
  list(
    names = parameter_names(state$module, state$name, length(types)),
    types = types
  )
}

takes_value <- function(c_type) !is.na(c_type) && !endsWith(c_type, "*")

check_threads_for <- function(count, threads, what) {
  if (is.null(threads) && count > 1024) {
    abort_argument(c(
      "A block has at most 1,024 threads, for {format_count(count)} {what}.",
      i = "Give {.arg threads}, and let each thread loop over several."
    ))
  }
}

# The back end calls the rest, during a launch.

kernel_device <- function(state) {
  if (is.null(state$module)) {
    resolve_device(state$device)
  } else {
    module_device(state$module)
  }
}

kernel_label <- function(state, brackets) {
  code <- brackets[[1]]
  enc2utf8(state$name %||% if (is.name(code)) as.character(code) else "kernel")
}

with_result <- function(results, name, values, original) {
  attributes(values) <- attributes(original)
  c(results, `names<-`(list(values), name))
}

warn_cut_short <- function() {
  rlang::warn(
    "Ctrl-C ended a kernel early, so its arrays are only partly written.",
    class = "rcudaenv_warning_interrupted"
  )
}
