# Sparse matrices, and the operations that take either those or dense ones.
#
# A sparse matrix has `n` columns, and is stored by rows: the row `r` has the
# elements after `p[r]` up to `p[r + 1]` of the values `x`, whose columns `i`
# are sorted and count from 0. A symmetric one has only its lower triangle, with
# the whole diagonal. Those are the same numbers as in Matrix's "dsCMatrix".

new_sparse <- function(p, i, x, n) {
  structure(
    list(
      p = as.integer(p), i = as.integer(i), x = as.double(x), n = as.integer(n)
    ),
    class = "rcudaenv_sparse"
  )
}

is_sparse <- function(x) inherits(x, "rcudaenv_sparse")

# From the `rows` and `columns` of its elements, of which no two may coincide.
sparse_from <- function(rows, columns, values, dim) {
  order <- order(rows, columns)
  new_sparse(
    c(0, cumsum(tabulate(rows, dim[1]))), columns[order] - 1,
    rep_len(values, length(rows))[order], dim[2]
  )
}

# Elements for from_triplets(), which rbind() joins. Arguments are recycled.
triplets <- function(rows, columns, values) {
  if (length(rows) > 0 && length(columns) > 0) cbind(rows, columns, values)
}

# A square matrix with `n` rows.
from_triplets <- function(x, n) {
  sparse_from(x[, 1], x[, 2], x[, 3], c(n, n))
}

sparse_height <- function(x) length(x$p) - 1L

# The row of each element.
sparse_rows <- function(x) rep.int(seq_len(sparse_height(x)), diff(x$p))

as_sparse <- function(x, is_symmetric = FALSE) {
  is_stored <- is.na(x) | x != 0
  if (is_symmetric) is_stored <- is_stored & row(x) > col(x) | row(x) == col(x)
  at <- which(is_stored, arr.ind = TRUE)
  sparse_from(at[, 1], at[, 2], x[at], dim(x))
}

as_dense <- function(x) {
  dense <- matrix(0, sparse_height(x), x$n)
  dense[cbind(sparse_rows(x), x$i + 1L)] <- x$x
  dense
}

as_dense_symmetric <- function(x) {
  lower <- as_dense(x)
  lower + t(lower * lower.tri(lower))
}

# The given `rows` of the identity matrix.
sparse_identity <- function(n, rows = seq_len(n)) {
  new_sparse(c(0, seq_along(rows)), rows - 1, rep(1, length(rows)), n)
}

take_sparse_rows <- function(x, rows) {
  counts <- diff(x$p)[rows]
  at <- sequence(counts, x$p[rows] + 1L)
  new_sparse(c(0, cumsum(counts)), x$i[at], x$x[at], x$n)
}

take_sparse_columns <- function(x, columns) {
  places <- replace(integer(x$n), columns, seq_along(columns))[x$i + 1L]
  is_kept <- places > 0
  sparse_from(
    sparse_rows(x)[is_kept], places[is_kept], x$x[is_kept],
    c(sparse_height(x), length(columns))
  )
}

# The `rows` and `columns` are flags.
sparse_part <- function(x, rows, columns) {
  take_sparse_columns(take_sparse_rows(x, which(rows)), which(columns))
}

# The sparse `a` times a sparse matrix, a dense one or a vector, as the same.
sparse_times <- function(a, b) {
  if (is_sparse(b) || is.matrix(b)) {
    cpp_sparse_product(a, b)
  } else {
    c(cpp_sparse_product(a, matrix(b)))
  }
}

# Whether `x` is some columns of the identity, in any order, or zeros.
is_selection <- function(x) {
  all(x$x == 1) && all(diff(x$p) <= 1) && !anyDuplicated(x$i)
}

# A function that adds up a list of results, each with a value, a gradient and a
# sparse Hessian. It remembers the union of their patterns.
sparse_sum_adder <- function() {
  union <- NULL
  function(parts) {
    hessians <- lapply(parts, `[[`, 3)
    patterns <- lapply(hessians, `[`, c("p", "i"))
    if (!identical(patterns, union$patterns)) union <<- join_patterns(patterns)
    x <- numeric(length(union$i))
    for (k in seq_along(hessians)) {
      places <- union$places[[k]]
      x[places] <- x[places] + hessians[[k]]$x
    }
    total <- function(k) Reduce(`+`, lapply(parts, `[[`, k))
    list(total(1), total(2), new_sparse(union$p, union$i, x, hessians[[1]]$n))
  }
}

# The `p` and `i` of the union of some `patterns`, and the `places` in it of
# each one's entries.
join_patterns <- function(patterns) {
  n <- length(patterns[[1]]$p) - 1
  cells <- lapply(patterns, function(x) (sparse_rows(x) - 1) * n + x$i)
  all <- sort(unique(unlist(cells)))
  list(
    patterns = patterns, places = lapply(cells, findInterval, all),
    p = c(0L, cumsum(tabulate(all %/% n + 1, n))), i = as.integer(all %% n)
  )
}

# The rest take a dense symmetric matrix too, which needn't have its `dim`.

scaled_by <- function(x, factor) {
  if (isTRUE(factor == 1)) {
    return(x)
  }
  if (is_sparse(x)) `[[<-`(x, "x", x$x * factor) else x * factor
}

symmetric_diagonal <- function(x) {
  if (is_sparse(x)) x$x[x$p[-1]] else diag(matrix(x, sqrt(length(x))))
}

# The rows and columns that are `kept`, which is a flag for each.
principal_part <- function(x, kept) {
  if (!is_sparse(x)) {
    matrix(x, length(kept))[kept, kept, drop = FALSE]
  } else if (all(kept)) {
    x
  } else {
    cpp_sparse_subset(x, kept)
  }
}

# principal_part() as a function of the matrix, for many that have one pattern.
# The results then share theirs too.
part_taker <- function(kept) {
  pattern <- part <- places <- NULL
  function(x) {
    if (!is_sparse(x) || all(kept)) {
      return(principal_part(x, kept))
    }
    if (!identical(x[c("p", "i")], pattern)) {
      pattern <<- x[c("p", "i")]
      part <<- principal_part(replace(x, "x", list(seq_along(x$x))), kept)
      places <<- as.integer(part$x)
    }
    replace(part, "x", list(x$x[places]))
  }
}
