# A Hessian squares the condition of a design matrix. Where that would cost
# digits, or hide which columns are aliased, a model is fitted to orthonormal
# columns instead.

is_well_conditioned <- function(information) {
  if (length(information) == 0 || !all(is.finite(information))) {
    return(FALSE)
  }
  inverse <- invert_information(information)
  inflation <- sum(diag(inverse$covariance) * diag(information))
  !inverse$is_singular && inflation < 1e7
}

# The `covariance` ignores the sign of any curvature, and the directions that
# have only rounding error for one. It says whether it `is_singular`.
invert_information <- function(information) {
  least <- 1e-12 # an eigenvalue, with a unit diagonal
  scale <- sqrt(abs(diag(information)))
  scale[scale < 1e-150] <- 1
  unscale <- function(x) x / scale / rep(scale, each = length(scale))
  scaled <- unscale(information)
  inverse <- tryCatch(chol2inv(chol(scaled)), error = function(error) NULL)
  if (length(scale) == 0) inverse <- scaled
  if (!is.null(inverse) && sum(diag(inverse)) < 1 / least) {
    return(list(covariance = unscale(inverse), is_singular = FALSE))
  }
  eigen <- eigen(scaled, symmetric = TRUE)
  size <- abs(eigen$values)
  kept <- size >= least + 1e-14 * max(size)
  axes <- eigen$vectors[, kept, drop = FALSE] /
    rep(sqrt(size[kept]), each = length(scale))
  list(covariance = unscale(tcrossprod(axes)), is_singular = !all(kept))
}

# A Hessian takes no more.
max_coefficients <- 5000

check_width <- function(coefficients) {
  if (coefficients >= max_coefficients) {
    abort_argument(
      "The model has {format_count(coefficients)} coefficients, and must have
       under {format_count(max_coefficients)}."
    )
  }
}

# Which columns of `x` are `kept`, as glm() would choose, the `root` of their
# weighted cross-product, and its inverse, the `basis`.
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
  spread <- matrix(0, ncol(x), length(design$kept))
  spread[design$kept, ] <- design$basis
  `dimnames<-`(x %*% spread, NULL)
}

abort_not_finite <- function(x, part) {
  column <- which(!is.finite(part), arr.ind = TRUE)[1, 2]
  name <- colnames(x)[column]
  if (!isTRUE(nzchar(name))) name <- sprintf("x[, %d]", column)
  as_finite(x[, column], name, rownames(x))
}
