# Changes of shape. Each gives a copy, since a later write in place to one of
# two arrays must not reach the other.

#' @export
`dim<-.cuda_array` <- function(x, value) reshaped(x, `dim<-`, value)

#' @export
`dimnames<-.cuda_array` <- function(x, value) reshaped(x, `dimnames<-`, value)

#' @export
`names<-.cuda_array` <- function(x, value) reshaped(x, `names<-`, value)

# Base R checks and sets the attribute on a stand-in. That is a compact range,
# so it takes no memory.
reshaped <- function(x, set, value) {
  stand_in <- `attributes<-`(seq_len(length(x)), x@shape)
  shape <- tryCatch(shape_of(set(stand_in, value)), error = identity)
  if (inherits(shape, "error")) {
    abort_argument("Can't reshape the array: {conditionMessage(shape)}.")
  }
  copy_of(x, shape = shape)
}

#' @export
t.cuda_array <- function(x) {
  if (length(dim(x)) > 2 || is.null(dim(x)) && length(x) >= 2^31) {
    abort_argument("The argument is not a matrix.")
  }
  shape <- lapply(matrix_shape(x), rev)
  out <- cpp_new_array(x@type, x@device, length(x), shape)
  cpp_array_transpose(x, shape$dim[2], shape$dim[1], out)
  out
}

# The shape of as.matrix(x).
matrix_shape <- function(x) {
  shape <- shape_of(x)
  if (is_2d(x)) {
    return(shape[names(shape) != "names"])
  }
  if (length(x) >= 2^31) abort_argument("A matrix must have under 2^31 rows.")
  names <- if (length(dim(x)) == 1) dimnames(x) else list(names(x))
  new_shape(c(length(x), 1L), c(names, list(NULL)))
}

#' @include array.R
#' @exportMethod drop
setMethod("drop", "cuda_array", function(x) {
  copy_of(x, shape = if (is.null(dim(x))) x@shape else dropped(x@shape))
})

#' @exportMethod diag
setMethod("diag", "cuda_array", function(x, nrow, ncol, names = TRUE) {
  if (!missing(nrow) || !missing(ncol) || length(dim(x)) > 2 ||
    !is_2d(x) && length(x) == 1) {
    abort_argument(
      "For a {.cls cuda_array}, {.fn diag} takes just a matrix, or a vector that
       isn't one number."
    )
  }
  check_flag(names, "names")
  if (is_2d(x)) {
    count <- min(dim(x))
    own <- lapply(dimnames(x) %||% list(NULL, NULL), utils::head, count)
    is_named <- names && count > 0 && identical(own[[1]] %||% NA, own[[2]])
    return(first_diagonal(x, count, new_shape(names = if (is_named) own[[1]])))
  }
  side <- length(x)
  # Whether a vector's names carry over depends on R's version.
  keeps_names <- names && !is.null(dimnames(base::diag(c(a = 1, b = 1))))
  dimnames <- if (keeps_names) list(base::names(x), base::names(x))
  diagonal_array(x, side, x@type, x@device, dimnames)
})

diagonal_axis <- function(x, count) {
  list(run_axis(1, count, length(x), step = matrix_shape(x)$dim[1] + 1))
}

first_diagonal <- function(x, count, shape = list()) {
  out <- cpp_new_array(x@type, x@device, count, shape)
  cpp_array_gather(x, diagonal_axis(x, count), out)
  out
}

diagonal_array <- function(values, side, type, device, dimnames) {
  shape <- new_shape(c(side, side), dimnames)
  out <- zeroed(cpp_new_array(type, device, side^2, shape))
  cpp_array_scatter(values, diagonal_axis(out, side), out)
  out
}
