# Changes of shape. Each gives a copy, since a later write in place to one of
# two arrays must not reach the other.

#' @export
`dim<-.cuda_array` <- function(x, value) reshaped(x, `dim<-`, value)

#' @export
`dimnames<-.cuda_array` <- function(x, value) reshaped(x, `dimnames<-`, value)

#' @export
`names<-.cuda_array` <- function(x, value) reshaped(x, `names<-`, value)

# Base R sets the attribute on a range, which takes no memory.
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
  if (length(dim(x)) == 2) {
    return(shape[names(shape) != "names"])
  }
  if (length(x) >= 2^31) abort_argument("A matrix must have under 2^31 rows.")
  names <- if (length(dim(x)) == 1) dimnames(x) else list(names(x))
  new_shape(c(length(x), 1L), c(names, list(NULL)))
}
