# Making, copying and freeing arrays.

#' Make, copy and free arrays
#'
#' Operators return new arrays, so `y <- x; y[1] <- 0` leaves `x` alone. But
#' `y <- x` copies nothing, and what writes in place is seen through both names.
#' Only kernels, `cuda_copy()` and the `out` arguments of [cuda_map()] and
#' [cuda_matmul()] write in place.
#'
#' * `cuda_empty()` makes an array whose contents are arbitrary until they are
#'   written, and `cuda_zeros()` one of zeros.
#' * `cuda_like()` makes zeros with the shape, names, type and device of `x`.
#' * `cuda_clone()` makes a separate array with the same contents.
#' * `cuda_copy()` overwrites the elements of `to`, whose shape and type stay.
#' * `cuda_free()` gives an array's memory back now, without waiting for R to
#'   collect it. Any later use of its elements, by any name or by a
#'   [cuda_loglik()] that reads it, is an error. Freeing twice is harmless. A
#'   graph that uses the memory keeps it. It frees streams, events and graphs
#'   too.
#'
#' @param dim A length, or the dimensions of a matrix or array.
#' @param type `"double"`, `"float"`, `"integer"` or `"logical"`.
#' @inheritParams cuda_memory
#' @param x,to A [cuda_array()]. `cuda_like()` takes an R vector too, and
#'   `cuda_free()` a [cuda_stream()], [cuda_event()] or [cuda_graph()].
#' @param from An array on the same device, or an R vector, with the length of
#'   `to` or one element. Doubles are rounded to floats. Otherwise no value may
#'   change, so an array of doubles can't be copied to one of integers.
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
#' A copy between R's memory and a GPU keeps R busy. A GPU can reach pinned
#' memory by itself, so [cuda_copy()] between a pinned array and another returns
#' at once, and overlaps with kernels on other streams.
#'
#' Fill it with [cuda_copy()], since `x[] <- value` makes a new array. In all
#' else it is a [cuda_array()] of that device. Kernels reach it across the bus,
#' which is slow, and operators return ordinary arrays. Reading it from R, or
#' filling it from an R vector, waits for the work that uses it. Pinning takes
#' long, and the system can't swap such memory, so keep a few and use them
#' again.
#'
#' @param x An R vector, matrix or array, or a `cuda_array`, to start with.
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
