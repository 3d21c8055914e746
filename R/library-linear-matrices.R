# R's functions on matrices.

lib_matrix <- function(data = NA, nrow = 1, ncol = 1, byrow = FALSE,
                       dimnames = NULL) {
  if (missing(nrow)) {
    nrow <- ceiling(length(data) / ncol)
  } else if (missing(ncol)) {
    ncol <- ceiling(length(data) / nrow)
  }
  cells <- rep_len(data, nrow * ncol)
  x <- if (byrow) t(shaped(cells, ncol, nrow)) else shaped(cells, nrow, ncol)
  if (is.null(dimnames)) x else `dimnames<-`(x, dimnames)
}

shaped <- function(x, rows, columns) {
  dim(x) <- c(rows, columns)
  x
}

lib_as.matrix <- function(x) { # nolint: object_name_linter.
  if (is.data.frame(x)) {
    return(do.call(cbind, x))
  }
  named_matrix(shaped(x, NROW(x), NCOL(x)), names_down(x), names_of_columns(x))
}

# The names of the rows, if a vector is taken for a column.
names_down <- function(x) {
  if (is.null(dim(x))) names(x) else names_of_rows(x)
}

lib_NROW <- function(x) { # nolint: object_name_linter.
  if (is.null(dim(x))) length(x) else dim(x)[1]
}

lib_NCOL <- function(x) { # nolint: object_name_linter.
  if (length(dim(x)) < 2) 1L else dim(x)[2]
}

lib_t <- function(x) {
  rows <- NROW(x)
  columns <- NCOL(x)
  transposed <- rearrange(x, length(x), function(i) {
    row <- whole_quotient(i - 1, columns)
    whole_cell(row, whole_remainder(i - 1, columns), rows) + 1
  })
  named_matrix(
    shaped(transposed, columns, rows), names_of_columns(x), names_down(x)
  )
}

lib_cbind <- function(..., deparse.level) side_by_side(list(...), identity)

lib_rbind <- function(..., deparse.level) {
  t(side_by_side(list(...), function(x) if (is.null(dim(x))) x else t(x)))
}

# A vector is recycled to the height of the matrices, or of the longest vector.
side_by_side <- function(parts, turn) {
  longest <- 0
  rows <- NULL
  for (part in parts) {
    longest <- max(longest, length(part))
    if (!is.null(dim(part))) rows <- c(rows, nrow(turn(part)))
  }
  if (length(rows) > 1 && any(rows != rows[1])) {
    if (all(is_constant(rows))) refuse("The matrices don't fit together.")
    stop("The matrices don't fit together.")
  }
  rows <- c(rows, longest)[1]
  all <- NULL
  columns <- 0
  for (part in parts) {
    if (!is.null(dim(part))) {
      all <- c(all, turn(part))
      columns <- columns + ncol(turn(part))
    } else if (!is_constant(length(part)) || length(part) > 0) {
      all <- c(all, rep_len(part, rows))
      columns <- columns + 1
    }
  }
  with_bound_names(shaped(all, rows, columns), lapply(parts, turn))
}

# R also names a column after a variable that is given without a name.
with_bound_names <- function(x, parts) {
  down <- NULL
  across <- NULL
  given <- c(names(parts), rep("", length(parts)))
  for (part in parts) {
    own <- names_down(part)
    if (is.null(down) && is_constant(nrow(x)) && length(own) == nrow(x)) {
      down <- own
    }
    across <- c(
      across, if (is.matrix(part)) names_of_columns(part) else given[1]
    )
    given <- given[-1]
  }
  is_named <- is_constant(ncol(x)) && length(across) == ncol(x)
  named_matrix(x, down, if (is_named && any(across != "")) across)
}

lib_diag <- function(x = 1, nrow, ncol) {
  if (length(dim(x)) == 2) {
    if (!missing(nrow)) refuse("A matrix takes no `nrow`.")
    return(x[diagonal_of(x)])
  }
  if (missing(nrow)) {
    nrow <- if (length(x) == 1) x[1] else length(x)
    if (length(x) == 1) x <- 1
  }
  if (missing(ncol)) ncol <- nrow
  `diag<-`(matrix(0, nrow, ncol), rep_len(x, min(nrow, ncol)))
}

`lib_diag<-` <- function(x, value) { # nolint: object_name_linter.
  if (all(is_constant(dim(x))) && !is_huge(x)) {
    x[diagonal_of(x)] <- value
    return(x)
  }
  if (length(value) != 1 && length(value) != min(dim(x))) {
    stop("The diagonal has another length than its replacement.")
  }
  rows <- rep(seq_len(nrow(x)), ncol(x))
  is_diagonal <- rows == rep(seq_len(ncol(x)), each = nrow(x))
  cells <- ifelse(is_diagonal, rep_len(value, nrow(x))[rows], as.vector(x))
  shaped(cells, nrow(x), ncol(x))
}

diagonal_of <- function(x) (seq_len(min(dim(x))) - 1) * (nrow(x) + 1) + 1

lib_crossprod <- function(x, y = x) t(x) %*% y

lib_tcrossprod <- function(x, y = x) {
  is_matrix_by_vector <- !is.null(dim(x)) && is.null(dim(y)) && ncol(x) > 1
  if (is_matrix_by_vector) x %*% y else x %*% t(y)
}

lib_rowSums <- function(x, na.rm = FALSE) { # nolint: object_name_linter.
  sapply(seq_len(nrow(x)), function(i) sum(x[i, ], na.rm = na.rm)) + 0
}

lib_colSums <- function(x, na.rm = FALSE) { # nolint: object_name_linter.
  sapply(seq_len(ncol(x)), function(j) sum(x[, j], na.rm = na.rm)) + 0
}

lib_rowMeans <- function(x, na.rm = FALSE) { # nolint: object_name_linter.
  sapply(seq_len(nrow(x)), function(i) mean(x[i, ], na.rm = na.rm))
}

lib_colMeans <- function(x, na.rm = FALSE) { # nolint: object_name_linter.
  sapply(seq_len(ncol(x)), function(j) mean(x[, j], na.rm = na.rm))
}
