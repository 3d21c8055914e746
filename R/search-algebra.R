# Information matrices, and changes of basis.

# The inverse, as `covariance`. It ignores the sign of any curvature, and leaves
# out the directions whose curvature is only rounding error. The result also
# says whether the matrix `is_singular`.
invert_information <- function(information) {
  least <- 1e-12 # an eigenvalue, with a unit diagonal
  scale <- sqrt(abs(diag(information)))
  scale[scale < 1e-150] <- 1
  unscale <- function(x) x / scale / rep(scale, each = length(scale))
  scaled <- unscale(information)
  inverse <- unless_failing(chol2inv(chol(scaled)))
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

# Each column of `x`, from the search's parameters to the user's.
to_basis <- function(x, basis) {
  if (is.null(basis)) {
    return(x)
  }
  x[] <- basis %*% matrix(x, ncol(basis))
  x
}

covariance_to_basis <- function(covariance, basis) {
  if (is.null(basis)) {
    return(covariance)
  }
  to_basis(t(to_basis(covariance, basis)), basis)
}
