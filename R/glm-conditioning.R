# A Hessian squares the condition number of a design matrix. Where that would
# cost digits, or hide which columns are aliased, a model is fitted to
# orthonormal columns instead.

is_well_conditioned <- function(information) {
  if (length(information) == 0 || !all(is.finite(information))) {
    return(FALSE)
  }
  inverse <- invert_information(information)
  inflation <- sum(diag(inverse$covariance) * diag(information))
  !inverse$is_singular && inflation < 1e7
}

# Which columns of `x` are `kept`, as glm() would choose. The result also has
# the Cholesky `root` of their weighted cross-product, and its inverse, the
# `basis`.
decompose_design <- function(x, weights) {
  if (ncol(x) == 0) {
    return(list(kept = integer()))
  }
  root <- matrix(0, 1, ncol(x))
  block <- max(4 * ncol(x), 2^16 %/% ncol(x))
  for (first in seq(1, nrow(x), by = block)) {
    rows <- first:min(first + block - 1, nrow(x))
    part <- x[rows, , drop = FALSE]
    if (!all(is.finite(part))) abort_not_finite(x, part)
    part <- unname(part) * sqrt(weights[rows] %||% 1)
    root <- qr.R(qr(rbind(root, part), tol = 0))
  }

  pivoted <- qr(root, tol = 1e-11)
  kept <- pivoted$pivot[seq_len(pivoted$rank)]
  root <- qr.R(pivoted)[seq_along(kept), seq_along(kept), drop = FALSE]
  basis <- if (length(kept) > 0) backsolve(root, diag(length(kept)))
  list(kept = kept, root = root, basis = basis)
}

orthonormal_columns <- function(x, design) {
  padded <- matrix(0, ncol(x), length(design$kept))
  padded[design$kept, ] <- design$basis
  `dimnames<-`(x %*% padded, NULL)
}

abort_not_finite <- function(x, part) {
  column <- which(!is.finite(part), arr.ind = TRUE)[1, 2]
  name <- colnames(x)[column]
  if (!isTRUE(nzchar(name))) name <- sprintf("x[, %d]", column)
  as_finite(x[, column], name, rownames(x))
}

# The like for an indexed matrix `x`. The result has the columns that are
# `kept`, and a better conditioned `x`, which is those times the sparse `basis`.
# Each of its columns is a combination of that column and earlier ones, so the
# same ones are aliased. The `root` is the basis's inverse.
condition_indexed <- function(x, weights) {
  rows <- which(diff(x$map$p)[seq_len(ncol(x$dense))] > 0)
  columns <- x$map$i[seq_along(rows)] + 1L
  dense <- x$dense[, rows, drop = FALSE]
  design <- decompose_design(dense, weights)
  kept <- setdiff(seq_len(ncol(x)), setdiff(columns, columns[design$kept]))
  centred <- centre_slopes(x[, kept])
  if (length(design$kept) == 0 || is_well_conditioned(crossprod(design$root))) {
    return(c(centred, list(kept = kept)))
  }

  centred$x$dense[, rows[design$kept]] <- orthonormal_columns(dense, design)
  own <- match(columns[design$kept], kept)
  others <- seq_along(kept)[-own]
  embed <- function(block) {
    at <- which(block != 0, arr.ind = TRUE)
    sparse_from(
      c(own[at[, 1]], others), c(own[at[, 2]], others),
      c(block[at], rep(1, length(others))), rep(length(kept), 2)
    )
  }
  list(
    x = centred$x, kept = kept,
    basis = sparse_times(centred$basis, embed(design$basis)),
    root = sparse_times(embed(design$root), centred$root)
  )
}

# A slope in a year or a date is nearly aliased with its cell's own effect. So
# where the matrix has that effect, one of the cell's values is subtracted.
centre_slopes <- function(x) {
  owners <- lookup_of_rows(x)
  map_of <- function(k) take_sparse_rows(x$map, which(owners == k))
  rows <- columns <- seq_len(ncol(x))
  shifts <- NULL
  for (k in seq_along(x$lookups)) {
    lookup <- x$lookups[[k]]
    parent <- Position(x = x$lookups[seq_len(k - 1)], function(other) {
      is.null(other$values) && identical(other$index, lookup$index)
    })
    if (is.null(lookup$values) || is.na(parent)) next
    indicators <- cell_indicators(map_of(parent), match(0, attr(x, "assign")))
    centres <- replace(numeric(lookup$cells), lookup$index, lookup$values) *
      (diff(indicators$p) > 0)
    x$lookups[[k]]$values <- lookup$values - centres[lookup$index]
    indicators$x <- indicators$x * centres[sparse_rows(indicators)]
    shift <- sparse_times(cpp_sparse_transposed(indicators), map_of(k))
    rows <- c(rows, sparse_rows(shift))
    columns <- c(columns, shift$i + 1L)
    shifts <- c(shifts, shift$x)
  }
  with_sign <- function(sign) {
    values <- c(rep(1, ncol(x)), sign * shifts)
    sparse_from(rows, columns, values, rep(ncol(x), 2))
  }
  list(x = x, basis = with_sign(-1), root = with_sign(1))
}

# The indexed `x`, with the heaviest level of each factor that has treatment
# contrasts as its reference. That is `x` times the sparse `basis`, which is its
# own inverse. It is NULL if there is no intercept.
with_heavy_references <- function(x, weights) {
  intercept <- match(0, attr(x, "assign"))
  if (is.na(intercept)) {
    return(NULL)
  }
  owners <- lookup_of_rows(x)
  rows <- columns <- seq_len(ncol(x))
  values <- rep(1, ncol(x))
  for (k in seq_along(x$lookups)) {
    map <- take_sparse_rows(x$map, which(owners == k))
    if (!is.null(x$lookups[[k]]$values) || !is_selection(map)) next
    index <- factor(x$lookups[[k]]$index, seq_len(sparse_height(map)))
    totals <- tapply(weights, index, sum, default = 0)
    own <- totals[sparse_rows(map)]
    if (max(0, own) <= sum(totals[diff(map$p) == 0])) next
    heaviest <- map$i[which.max(own)] + 1
    values[heaviest] <- -1
    others <- setdiff(map$i + 1, heaviest)
    rows <- c(rows, intercept, others)
    columns <- c(columns, rep(heaviest, length(others) + 1))
    values <- c(values, 1, rep(-1, length(others)))
    x$map <- swap_reference(x$map, which(owners == k), heaviest)
  }
  list(x = x, basis = sparse_from(rows, columns, values, rep(ncol(x), 2)))
}

# The `map`, with this `column` given to those of the `cells` that had none, and
# taken from the one that had it.
swap_reference <- function(map, cells, column) {
  lacking <- cells[diff(map$p)[cells] == 0]
  stays <- map$i + 1 != column
  sparse_from(
    c(sparse_rows(map)[stays], lacking),
    c(map$i[stays] + 1, rep(column, length(lacking))),
    c(map$x[stays], rep(1, length(lacking))), c(sparse_height(map), map$n)
  )
}

# For each cell of a look-up's `map`, the combination of columns that is its
# indicator, or none. A reference level's is the `intercept` less the others.
cell_indicators <- function(map, intercept) {
  dim <- c(sparse_height(map), map$n)
  if (!is_selection(map)) {
    return(sparse_from(integer(), integer(), 0, dim))
  }
  lacking <- which(diff(map$p) == 0)
  if (length(lacking) != 1 || is.na(intercept)) {
    return(map)
  }
  sparse_from(
    c(sparse_rows(map), rep(lacking, dim[1])),
    c(map$i + 1, map$i + 1, intercept), c(map$x, -map$x, 1), dim
  )
}
