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
