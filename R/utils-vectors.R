# Tests of a value's type, and small operations on vectors and data frames.

# Whether R's arithmetic takes `x` as the numbers that it stores. Factors and
# dates are not numeric; bit64 keeps integers in the bits of doubles.
is_numbers <- function(x) {
  (is.numeric(x) || is.logical(x)) && is.atomic(x) && !inherits(x, "integer64")
}

is_count <- function(x) {
  is.numeric(x) && length(x) == 1 && is.finite(x) && x >= 0 && x == trunc(x)
}

is_string <- function(x) {
  is.character(x) && length(x) == 1 && !is.na(x)
}

time_classes <- c("Date", "POSIXct", "difftime")

is_time <- function(x) inherits(x, time_classes)

is_cuda_array <- function(x) isS4(x) && inherits(x, "cuda_array")

# The attributes that a cuda_array keeps: dimensions and names.
shape_of <- function(x) {
  if (is_cuda_array(x)) {
    return(x@shape)
  }
  shape <- attributes(x)
  as.list(shape[names(shape) %in% c("dim", "dimnames", "names")])
}

as_frame <- function(columns, rows = NROW(columns[[1]])) {
  structure(columns, class = "data.frame", row.names = .set_row_names(rows))
}

# A copy of a vector that shares no memory with it. data.table sorts and sets
# vectors in place, which would also change any that we merely referred to.
own_copy <- function(x) {
  if (!is.atomic(x) || NCOL(x) > 1) {
    x
  } else if (is.double(x) || is.integer(x)) {
    # The back end copies with all threads and huge pages, far faster than R.
    values <- cpp_array_download(cpp_array_borrow(x, list()), Inf)
    attributes(values) <- attributes(x)
    values
  } else {
    rlang::duplicate(x)
  }
}

# The softmax of each row of a matrix.
softmax <- function(x) {
  weights <- exp(x - x[cbind(seq_len(nrow(x)), max.col(x, "first"))])
  weights / rowSums(weights)
}

flat_map <- function(x, f, ...) do.call(c, unname(lapply(x, f, ...)))

# Up to `count` evenly spaced positions from 1 to `n`.
across <- function(n, count = 16) unique(round(seq(1, n, length.out = count)))
