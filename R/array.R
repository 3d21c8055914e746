# The class cuda_array, and moving its values to and from the device.

#' Keep an array on a device
#'
#' `cuda_array()` copies a vector, matrix or array to a device, where it stays
#' between calls. To copy it back to R, use `as.vector()`, `as.array()`,
#' `as.matrix()`, `as.numeric()`, `as.integer()` or `as.logical()`. `length()`,
#' `dim()`, `dimnames()` and `names()` don't copy any values, and printing
#' copies only those that it shows.
#'
#' @details
#' Names, dimensions and dimnames are kept, and other attributes are dropped.
#' Values are converted to the `type` in the same way as by `as.integer()` and
#' `as.logical()`. A value that is too large for the type gives a warning, and
#' becomes `NA` in an "integer" array, or infinite in a "float" array. `NA`
#' comes back as `NA`, except from a "float" array, where it becomes `NaN`.
#'
#' The values stay on the device for as long as the array exists in this R
#' process (see [cuda_memory()]). They aren't saved by `saveRDS()`, or sent to
#' or from parallel workers, so using such a copy of the array gives an error.
#' Save or send `as.array(x)` instead.
#'
#' @param x A numeric or logical vector, matrix or array. It can also be a
#'   `cuda_array` that you want to copy to another type or device.
#' @param type The type of the elements: `"double"`, `"float"` (32-bit single
#'   precision), `"integer"` or `"logical"`. The default is the type of `x`.
#' @inheritParams cuda_memory
#' @returns An object of the S4 class `cuda_array`. Its slots are private.
#' @seealso [cuda_arithmetic] for operators, summaries and subscripts;
#'   [cuda_matmul()] for linear algebra; [cuda_map()] for your own functions;
#'   [cuda_empty()] and [cuda_runif()] for other ways to make an array.
#' @examples
#' x <- cuda_array(matrix(c(1.5, NA, 3, 4), 2))
#' x
#' as.matrix(x)
#'
#' as.vector(cuda_array(pi, type = "float")) - pi
#' @aliases cuda_array-class show,cuda_array-method
#' @export
cuda_array <- function(x, type = NULL, device = NULL) {
  check_numbers_or_array(x, "x")
  type <- check_type(type %||% type_of(x))
  device <- resolve_device(device)
  if (is_cuda_array(x)) {
    if (x@device == device && is_within_range(x, type)) {
      return(copy_of(x, type))
    }
    x <- download(x)
  }
  upload(x, cpp_new_array(type, device, length(x), shape_of(x)))
}

#' @exportClass cuda_array
setClass("cuda_array", slots = c(
  pointer = "externalptr",
  type = "character",
  device = "character",
  length = "numeric",
  shape = "list"
))

# Sets a method for calls where either of the first two arguments is an array.
set_pair_method <- function(generic, method) {
  setMethod(generic, c("cuda_array", "cuda_array"), method, topenv())
  setMethod(generic, c("cuda_array", "ANY"), method, topenv())
  setMethod(generic, c("ANY", "cuda_array"), method, topenv())
}

upload <- function(x, to) {
  out_of_range <- cpp_array_upload(x, to)
  if (out_of_range > 0) warn_out_of_range(out_of_range, to@type)
  to
}

# The R object that the array was made from, in the array's type.
download <- function(x) {
  values <- cpp_array_download(x, Inf)
  attributes(values) <- x@shape
  values
}

# Downloads a temporary array, and frees it.
take_back <- function(x) {
  on.exit(cpp_array_free(x))
  download(x)
}

copy_of <- function(x, type = x@type, shape = x@shape) {
  out <- cpp_new_array(type, x@device, x@length, shape)
  cpp_array_copy(x, out)
  out
}

type_of <- function(x) if (is_cuda_array(x)) x@type else typeof(x)

# Up to three of the array's values: the least, the most and a missing one.
extremes <- function(x, finite = FALSE) {
  extent <- cpp_array_extent(x, finite)
  values <- extent[c(rep(extent[1] <= extent[2], 2), is.na(extent[3]))]
  if (x@type %in% real_types) values else as.vector(values, x@type)
}

# Whether the array's values are all within the range of the `type`.
is_within_range <- function(x, type) {
  if (type == "integer" && x@type %in% real_types) {
    all(abs(extremes(x)) < 2^31, na.rm = TRUE)
  } else if (type == "float" && x@type == "double") {
    all(abs(extremes(x, finite = TRUE)) < 3.4e38)
  } else {
    TRUE
  }
}

# Signals an error if the array was freed or saved, and otherwise returns it.
check_alive <- function(x) {
  cpp_array_elements(x, numeric())
  x
}

check_array <- function(x, arg) {
  if (missing(x) || !is_cuda_array(x)) {
    abort_must_be(x, arg, "a {.cls cuda_array}")
  }
}

check_numbers_or_array <- function(x, arg) {
  if (missing(x) || !is_cuda_array(x) && !is_numbers(x)) {
    abort_must_be(x, arg, "numeric, logical or a {.cls cuda_array}")
  }
}

check_dim <- function(dim) {
  is_valid <- !missing(dim) && is_numbers(dim) && length(dim) > 0 &&
    all(vapply(dim, is_count, NA))
  if (!is_valid) abort_must_be(dim, "dim", "whole numbers from 0 up")
  if (prod(dim) > 2^52 || length(dim) > 1 && max(dim) >= 2^31) {
    abort_argument(
      "{.arg dim} is too large: R allows 2^52 elements, and under 2^31 along a
       dimension."
    )
  }
}

check_type <- function(type, types = c(real_types, "integer", "logical")) {
  if (!is_string(type) || !type %in% types) {
    abort_must_be(type, "type", "{.or {.val {types}}}")
  }
  as.vector(type)
}

real_types <- c("double", "float")

warn_out_of_range <- function(n, type) {
  cli::cli_warn(
    "Found {format_count(n)} {cli::qty(min(n, 2))}value{?s} too large for
     {.val {type}}, now {if (type == 'float') 'infinite' else 'NA'}.",
    class = "rcudaenv_warning_range"
  )
}
