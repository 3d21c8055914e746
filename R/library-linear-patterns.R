# The patterns of library-linear-sparse.R, and plans for operations on them. R
# works these out while compiling. A plan gives the places of values, with 0 for
# an element that isn't stored.

# Cells are numbered by rows, from 0.
cells_of <- function(pattern) (pattern$i - 1) * pattern$dim[2] + pattern$j - 1

pattern_of <- function(cells, dim) {
  list(dim = dim, i = cells %/% dim[2] + 1, j = cells %% dim[2] + 1)
}

places_in <- function(pattern, cells) match(cells, cells_of(pattern), 0L)

turned_pattern <- function(pattern) {
  list(dim = rev(pattern$dim), i = pattern$j, j = pattern$i)
}

diagonal_pattern <- function(n) {
  list(dim = c(n, n), i = seq_len(n), j = seq_len(n))
}

places_of_diagonal <- function(pattern) {
  places_in(pattern, (seq_len(min(pattern$dim)) - 1) * (pattern$dim[2] + 1))
}

places_of_cells <- function(pattern) {
  places <- matrix(0, pattern$dim[1], pattern$dim[2])
  c(replace(places, cbind(pattern$i, pattern$j), seq_along(pattern$i)))
}

plan_transpose <- function(pattern) {
  cells <- cells_of(turned_pattern(pattern))
  list(
    pattern = pattern_of(sort(cells), rev(pattern$dim)), places = order(cells)
  )
}

plan_sum <- function(first, second) {
  if (any(first$dim != second$dim)) {
    stop("The matrices have different dimensions.")
  }
  cells <- sort(unique(c(cells_of(first), cells_of(second))))
  list(
    pattern = pattern_of(cells, first$dim),
    first = places_in(first, cells), second = places_in(second, cells)
  )
}

# The `lower` triangle with its whole diagonal, and the `upper` one's mirror.
plan_lower_part <- function(pattern) {
  if (pattern$dim[1] != pattern$dim[2]) stop("The matrix must be square.")
  turned <- turned_pattern(pattern)
  diagonal <- diagonal_pattern(turned$dim[1])
  all <- lapply(list(pattern, turned, diagonal), cells_of)
  whole <- pattern_of(sort(unique(unlist(all))), pattern$dim)
  cells <- cells_of(whole)[whole$j <= whole$i]
  c(pattern_of(cells, pattern$dim), list(
    lower = places_in(pattern, cells), upper = places_in(turned, cells)
  ))
}

# For `count` sums of products of the `first` and `second` factors, each of
# which belongs to one of the sorted `sums`. All get the same `width`. The extra
# products are zero times one of the sum's own factors, so they link nothing.
padded_products <- function(sums, count, first, second) {
  lengths <- tabulate(sums, count)
  width <- max(lengths, 1)
  if (width * count > 1e7) {
    stop(
      "The product takes ", width, " terms for one of its ", count,
      " elements, and the two multiplied must be at most 1e7."
    )
  }
  at <- (sums - 1) * width + sequence(lengths)
  own <- replace(rep(1, count), sums, second)
  list(
    width = width, first = replace(numeric(width * count), at, first),
    second = replace(rep(own, each = width), at, second)
  )
}

plan_dense_product <- function(pattern, columns) {
  before <- rep(seq_len(columns) - 1, each = length(pattern$i))
  padded_products(
    pattern$i + before * pattern$dim[1], pattern$dim[1] * columns,
    seq_along(pattern$i), pattern$j + before * pattern$dim[2]
  )
}

plan_sparse_product <- function(left, right) {
  if (left$dim[2] != right$dim[1]) stop("The dimensions don't conform.")
  lengths <- tabulate(right$i, right$dim[1])
  if (sum(lengths[left$j]) > 1e7) stop("The product has over 1e7 terms.")
  first <- rep(seq_along(left$j), lengths[left$j])
  second <- sequence(lengths[left$j], cumsum(c(1, lengths))[left$j])
  dim <- c(left$dim[1], right$dim[2])
  cells <- cells_of(list(dim = dim, i = left$i[first], j = right$j[second]))
  order <- order(cells)
  distinct <- unique(cells[order])
  c(
    list(pattern = pattern_of(distinct, dim)),
    padded_products(
      match(cells[order], distinct), length(distinct), first[order],
      second[order]
    )
  )
}

# A matrix from Matrix, as compiled code holds it.
from_matrix_package <- function(x) {
  if (!methods::is(x, "sparseMatrix")) {
    return(as.matrix(x))
  }
  for (class in c("CsparseMatrix", "generalMatrix", "dMatrix")) {
    x <- methods::as(x, class)
  }
  columns <- rep(seq_len(ncol(x)), diff(x@p))
  cells <- cells_of(list(dim = dim(x), i = x@i + 1, j = columns))
  if (length(cells) == 0) {
    return(compiled_sparse(pattern_of(0, dim(x)), 0))
  }
  compiled_sparse(pattern_of(sort(cells), dim(x)), x@x[order(cells)])
}
