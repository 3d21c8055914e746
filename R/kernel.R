# A kernel, in R or from a module, and the brackets that launch it.

#' Write a kernel in R
#'
#' `cuda_kernel()` turns an R function into a *kernel*, which is run by many
#' threads at once. You launch it with `kernel[blocks, threads](...)`. The
#' function can use the parts of R that are listed in [cuda_language], and the
#' functions of [cuda_threads]. See `vignette("kernels")` for an introduction.
#'
#' @section Arguments of a kernel:
#' The kernel is compiled at its first launch. It is compiled again if you pass
#' arguments of other types, or if a variable that it reads from outside has
#' changed. You can change the lengths, dimensions and values of numeric
#' arguments without compiling again.
#'
#' * A [cuda_array()] is changed in place by `x[i] <- value`. It is an error to
#'   assign a value that an integer or logical array can't hold. A subset such
#'   as `m[, 1]` is a new array, and not a view of `m`.
#' * An R vector, matrix or array is copied to the device, and the original is
#'   never modified. If the kernel has code that writes to such arguments, the
#'   launch waits for it, and returns a list of their new values. Otherwise the
#'   launch returns `NULL` invisibly, without waiting.
#' * A function, a single string, a list or `NULL` becomes part of the compiled
#'   code. It is a constant, just like a variable from outside the function. If
#'   a thread changes a constant, only that thread's own copy changes.
#'
#' Unlike in R, `y <- x` makes `y` another name for the same array, and a helper
#' function that you pass `x` to also writes to it in place. `x <- value` only
#' gives the name a new meaning, and doesn't change the array. Where it looks as
#' if you expect R's copying, as in `total <- sum(helper(x))`, a write by the
#' helper is refused. The exception is an argument that is a single number from
#' R, which is copied both by such a call and by `<-`.
#'
#' Subscripts work as in R, except that you can't use names. An index that is
#' out of range or NA is an error. A thread has no memory in which to store a
#' long vector. So if such a vector is computed from an array, you can't use it
#' after the array has changed. For example, `x[i, ] <- 2 * x[i, ]` works, but
#' `x[i, ] <- rev(x[i, ])` is refused.
#'
#' You can pass the same array for several arguments. As in R, the arguments
#' that the kernel only reads keep the values that they had at the launch. This
#' needs a copy of the array, unless each thread just reads and then writes its
#' own elements, at `global_idx()` or in a `grid_stride()` loop. The launch is
#' refused if the kernel writes to two of those arguments, and could read
#' through one what it wrote through the other.
#'
#' Arithmetic on the elements of "float" arrays is done in single precision,
#' even when they are combined with literal numbers, indices and single numbers.
#' It is done in double precision when they are combined with an element of a
#' "double" array, or after `as.double()`. As in R, a product is rounded before
#' it is added to anything.
#'
#' @section Errors:
#' A thread that fails stops running. You then get an error of class
#' `rcudaenv_error_kernel`, which names the first thread that failed. On the
#' CPU, the launch itself gives the error. On a GPU, it comes from the next call
#' that waits for the device, such as [cuda_sync()] or `as.vector()`. The arrays
#' may have been partly written.
#'
#' If you press Ctrl-C while R is waiting, the loops of all running kernels are
#' ended, and you get a warning the next time that you use the device.
#'
#' @param fn The function that each thread runs. Its return value is ignored.
#' @param bounds_check If `FALSE`, the kernel doesn't check its indices, its
#'   barriers, or whether an array can hold a value, and Ctrl-C doesn't stop its
#'   `for` loops. A mistake can then give wrong answers, or crash R.
#' @param device The device to run on if no argument is a `cuda_array` and no
#'   `stream` is given. See [rcudaenv-package].
#' @param x A kernel, from `cuda_kernel()` or a [cuda_module()].
#' @param blocks,threads The number of blocks, and the number of threads in each
#'   block. Each can have up to three elements, one for each axis. A block has
#'   at most 1,024 threads in all, and 64 along the third axis. A grid has at
#'   most 2^31 - 1 blocks along the first axis, and 65,535 along each of the
#'   others.
#' @param ... Any of these, in this order or by name:
#'
#' * `stream`: a [cuda_stream()]. The default is the current stream.
#' * `shared`: the bytes of dynamic shared memory for each block. Together with
#'   the static shared memory, this can be up to 227 kB on an H100 or the CPU.
#' * `n`: the total number of threads that you need, along up to three axes.
#'   Give it by name, in place of `blocks`. Unless you also give `threads`, the
#'   size of a block is the power of two that makes the best use of a GPU. The
#'   last blocks may have more threads than you asked for.
#' @returns `cuda_kernel()` returns an object of class `cuda_kernel`, and its
#'   brackets return a function that launches it. You can save a kernel. The
#'   saved copy includes the helper functions and constants that it uses, as
#'   they are at the moment of saving.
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
  # A launch takes only a few microseconds. More formal arguments would add a
  # microsecond, and so would going through the wrapper cpp_launch().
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

# The back end calls the functions below during a launch.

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
