# Small operations on R's vectors and data frames.

is_cuda_array <- function(x) isS4(x) && inherits(x, "cuda_array")

# The attributes that an array keeps.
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

# data.table sorts and sets vectors in place, under every name that they have.
own_copy <- function(x) {
  if (!is.atomic(x) || NCOL(x) > 1) {
    x
  } else if (is.double(x) || is.integer(x)) {
    # This takes all threads and huge pages, and so a fraction of R's time.
    values <- cpp_array_download(cpp_array_borrow(x, list()), Inf)
    attributes(values) <- attributes(x)
    values
  } else {
    rlang::duplicate(x)
  }
}

# Of each row.
softmax <- function(x) {
  shares <- exp(x - x[cbind(seq_len(nrow(x)), max.col(x, "first"))])
  shares / rowSums(shares)
}
