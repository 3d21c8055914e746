# R's functions that make arrays, or tell where each of a matrix's cells is.

# nolint start: object_name_linter.

lib_array <- function(data = NA, dim = length(data), dimnames = NULL) {
  x <- unname(rep_len(data, prod(dim)))
  if (length(dim) == 1) {
    return(lib_setNames(x, unlist(dimnames)))
  }
  dim(x) <- dim
  `dimnames<-`(x, dimnames)
}

extents_of_array <- function(x) if (is.null(dim(x))) length(x) else dim(x)

lib_aperm <- function(a, perm = rev(seq_along(dim(a)))) {
  is_valid <- is_known(perm) && length(perm) == length(dim(a)) &&
    all(seq_along(dim(a)) %in% perm)
  if (!is_valid) refuse("`perm` must be a constant order of the dimensions.")
  extents <- dim(a)[perm]
  strides <- cumprod(c(1, dim(a)))[perm]
  turned <- rearrange(a, length(a), function(i) {
    rest <- i - 1
    position <- 1
    for (axis in seq_along(perm)) {
      index <- whole_remainder(rest, extents[axis])
      position <- position + index * strides[axis]
      rest <- whole_quotient(rest, extents[axis])
    }
    position
  })
  dim(turned) <- extents
  turned
}

lib_row <- function(x) {
  if (length(dim(x)) != 2) refuse("It takes a matrix.")
  shaped(rep(seq_len(nrow(x)), ncol(x)), nrow(x), ncol(x))
}

lib_col <- function(x) {
  if (length(dim(x)) != 2) refuse("It takes a matrix.")
  shaped(rep(seq_len(ncol(x)), each = nrow(x)), nrow(x), ncol(x))
}

lib_lower.tri <- function(x, diag = FALSE) {
  x <- as.matrix(x)
  row(x) + diag > col(x)
}

lib_upper.tri <- function(x, diag = FALSE) {
  x <- as.matrix(x)
  col(x) + diag > row(x)
}

lib_toeplitz <- function(x) {
  n <- length(x)
  cells <- rearrange(x, n * n, function(i) {
    abs(whole_remainder(i - 1, n) - whole_quotient(i - 1, n)) + 1
  })
  shaped(cells, n, n)
}

lib_isSymmetric <- function(object, tol = 100 * 2^-52,
                            check.attributes = TRUE) {
  is.matrix(object) && nrow(object) == ncol(object) &&
    (!check.attributes || are_same(rownames(object), colnames(object))) &&
    is_nearly_same(bare_numbers(object), bare_numbers(t(object)), tol)
}

lib_proportions <- function(x, margin = NULL) {
  if (is.null(margin)) {
    x / sum(x)
  } else {
    sweep(x, margin, apply(x, margin, sum), `/`)
  }
}

lib_cov2cor <- function(V) {
  if (!is.matrix(V) || nrow(V) != ncol(V)) stop("The matrix must be square.")
  inverse <- sqrt(1 / diag(V))
  `diag<-`(inverse * V * rep(inverse, each = nrow(V)), 1)
}

# nolint end
