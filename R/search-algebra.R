# Information matrices, and changes of basis.

# With a unit diagonal, a smaller pivot or eigenvalue is rounding error.
least_pivot <- 1e-12

# The inverse, as `covariance`. It ignores the sign of any curvature, and leaves
# out the directions whose curvature is only rounding error. The result also
# says whether the matrix `is_singular`.
invert_information <- function(information) {
  scale <- sqrt(abs(diag(information)))
  scale[scale < 1e-150] <- 1
  unscale <- function(x) x / scale / rep(scale, each = length(scale))
  scaled <- unscale(information)
  inverse <- unless_failing(chol2inv(chol(scaled)))
  if (length(scale) == 0) inverse <- scaled
  if (!is.null(inverse) && sum(diag(inverse)) < 1 / least_pivot) {
    return(list(covariance = unscale(inverse), is_singular = FALSE))
  }
  eigen <- eigen(scaled, symmetric = TRUE)
  size <- abs(eigen$values)
  kept <- size >= least_pivot + 1e-14 * max(size)
  axes <- eigen$vectors[, kept, drop = FALSE] /
    rep(sqrt(size[kept]), each = length(scale))
  list(covariance = unscale(tcrossprod(axes)), is_singular = !all(kept))
}

# The `solution` for a `gradient`, and the inverse's diagonal as `variances`.
# NULL unless the `information`, which may be sparse, is positive definite.
solve_information <- function(information, gradient) {
  if (is_sparse(information)) {
    factor <- cpp_sparse_factor(information, least_pivot)
    solution <- c(cpp_factor_solve(factor, matrix(gradient)))
    if (factor$open == 0) c(list(solution = solution), factor["variances"])
  } else {
    inverse <- unless_failing(chol2inv(chol(information)))
    if (!is.null(inverse)) {
      list(solution = c(inverse %*% gradient), variances = diag(inverse))
    }
  }
}

# Each column of `x`, from the search's parameters to the user's.
to_basis <- function(x, basis) {
  if (is.null(basis)) {
    return(x)
  }
  x[] <- if (is_sparse(basis)) {
    sparse_times(basis, x)
  } else {
    basis %*% matrix(x, ncol(basis))
  }
  x
}

covariance_to_basis <- function(covariance, basis) {
  if (is.null(basis)) {
    return(covariance)
  }
  to_basis(t(to_basis(covariance, basis)), basis)
}
