# Making, copying and freeing arrays.

#' Make, copy and free arrays
#'
#' These functions create a [cuda_array()] directly on a device, copy values
#' into one, or release its memory.
#'
#' * `cuda_empty()` makes an array whose contents are arbitrary until they are
#'   written, and `cuda_zeros()` makes an array of zeros.
#' * `cuda_like()` makes an array of zeros with the same shape, names, type and
#'   device as `x`.
#' * `cuda_clone()` makes a separate array with the same contents as `x`.
#' * `cuda_copy()` overwrites the elements of `to`, which keeps its shape and
#'   type.
#' * `cuda_free()` releases an array's memory at once, without waiting for R's
#'   garbage collector. After that, it is an error to use the array's elements,
#'   whether under another name or through a [cuda_loglik()] that reads them.
#'   Freeing an array twice is harmless. If a graph uses the memory, the graph
#'   keeps it. `cuda_free()` also frees streams, events and graphs.
#'
#' @details
#' Operators and subscripts return new arrays, so `y <- x; y[1] <- 0` leaves `x`
#' unchanged, as in R. However, `y <- x` by itself copies nothing, so anything
#' that writes *in place* changes both `x` and `y`. The only things that write
#' in place are kernels, `cuda_copy()`, and the `out` arguments of [cuda_map()]
#' and [cuda_matmul()].
#'
#' @param dim A length, or the dimensions of a matrix or array.
#' @param type The type of the elements: `"double"`, `"float"`, `"integer"` or
#'   `"logical"`.
#' @inheritParams cuda_memory
#' @param x,to A [cuda_array()]. `cuda_like()` also accepts an R vector, and
#'   `cuda_free()` also accepts a [cuda_stream()], [cuda_event()] or
#'   [cuda_graph()].
#' @param from The values to copy: an array on the same device, or an R vector.
#'   It must have the same length as `to`, or a single element. Doubles can be
#'   copied to a "float" array, and are rounded. No other value may change, so
#'   an array of doubles can't be copied to an array of integers.
#' @returns A `cuda_array`. `cuda_copy()` returns `to` invisibly, and
#'   `cuda_free()` returns `NULL` invisibly.
#' @examples
#' x <- cuda_zeros(c(2, 3))
#' same <- x
#' separate <- cuda_clone(x)
#' cuda_copy(x, 1:6)
#' sum(same)
#' sum(separate)
#' cuda_free(x)
#' @export
cuda_empty <- function(dim, type = "double", device = NULL) {
  check_dim(dim)
  shape <- if (length(dim) > 1) list(dim = as.integer(dim)) else list()
  cpp_new_array(check_type(type), resolve_device(device), prod(dim), shape)
}

#' @rdname cuda_empty
#' @export
cuda_zeros <- function(dim, type = "double", device = NULL) {
  zeroed(cuda_empty(dim, type, device))
}

#' @rdname cuda_empty
#' @export
cuda_like <- function(x) {
  check_numbers_or_array(x, "x")
  device <- resolve_device(if (is_cuda_array(x)) check_alive(x)@device)
  zeroed(cpp_new_array(type_of(x), device, length(x), shape_of(x)))
}

#' @rdname cuda_empty
#' @export
cuda_clone <- function(x) {
  check_array(x, "x")
  copy_of(x)
}

#' @rdname cuda_empty
#' @export
cuda_copy <- function(to, from) {
  check_array(to, "to")
  check_numbers_or_array(from, "from")
  cpp_common_device(list(to, from))
  if (length(from) != 1) {
    check_fits(to, length(from), dim(from), "to", "`from`")
  }
  if (is_cuda_array(from) || !holds_exactly(to@type, from)) {
    check_holds(to, type_of(from), "to", "`from`")
  }

  if (length(from) != length(to)) {
    axes <- list(run_axis(1, length(to), length(to)))
    cpp_array_scatter(on_device(from, to@device, to@type), axes, to)
  } else if (is_cuda_array(from)) {
    cpp_array_copy(from, to)
  } else {
    upload(from, to)
  }
  invisible(to)
}

#' @rdname cuda_empty
#' @export
cuda_free <- function(x) {
  check_required(x)
  if (is_handle(x)) {
    cpp_free_handle(x$pointer)
  } else if (is_cuda_array(x)) {
    cpp_array_free(x)
  } else {
    abort_must_be(x, "x", "a {.cls cuda_array}, stream, event or graph")
  }
  invisible()
}

#' An array in pinned host memory
#'
#' While values are copied between ordinary R memory and a GPU, R has to wait.
#' *Pinned* memory is a part of the computer's main memory that a GPU can reach
#' by itself. So [cuda_copy()] between a pinned array and another array returns
#' at once, and the copy can overlap with kernels on other streams.
#'
#' Use [cuda_copy()] to put values in a pinned array, because `x[] <- value`
#' makes a new, ordinary array. In other respects, it behaves as a
#' [cuda_array()] on its device. Kernels can use it, but slowly, because they
#' reach it over the bus that connects the GPU. Operators on it return ordinary
#' arrays. Reading it from R, or copying an R vector into it, first waits for
#' the work that uses it.
#'
#' Pinning memory is slow, and the operating system can't swap it out. So make
#' only a few pinned arrays, and reuse them.
#'
#' @param x The initial values: an R vector, matrix or array, or a `cuda_array`.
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
  check_numbers_or_array(x, "x")
  type <- check_type(type %||% type_of(x))
  device <- working_device(list(x), device)
  if (is_cuda_array(x)) x <- download(x)
  upload(x, cpp_new_pinned(type, device, length(x), shape_of(x)))
}

zeroed <- function(x) {
  cpp_array_zero(x)
  x
}

# Whether an array of this `type` can hold the R vector `x` without loss.
holds_exactly <- function(type, x) {
  if (type_rank(type) >= type_rank(typeof(x))) {
    return(TRUE)
  }
  converted <- suppressWarnings(as.vector(x, type))
  all(is.na(x) | !is.na(converted) & converted == x)
}
