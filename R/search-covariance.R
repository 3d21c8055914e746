# The covariance of estimates. It is a matrix, or where the information is
# sparse, a list that implies one. Parts of that are computed when they are
# asked for, since the whole may be thousands of times as large as the fit.

# The covariance is the inverse of the sparse `information`, less the outer
# products of any `normals`. With a sparse `basis`, it is that of the basis
# times those parameters, and it is multiplied by a `scale`. `variances` is its
# diagonal, where NA marks a row and column that are unknown.
implied_covariance <- function(information, variances, normals = NULL,
                               basis = NULL) {
  structure(class = "rcudaenv_covariance", list(
    information = information, variances = variances, normals = normals,
    basis = basis, scale = 1
  ))
}

is_implied <- function(vcov) inherits(vcov, "rcudaenv_covariance")

name_covariance <- function(vcov, names) {
  if (is_implied(vcov)) {
    names(vcov$variances) <- names
  } else if (!is.null(vcov)) {
    dimnames(vcov) <- list(names, names)
  }
  vcov
}

scale_covariance <- function(vcov, times) {
  if (!is_implied(vcov)) {
    return(vcov * times)
  }
  scaled <- c("variances", "scale")
  replace(vcov, scaled, lapply(vcov[scaled], `*`, times))
}

variances_of <- function(vcov) {
  if (is_implied(vcov)) vcov$variances else diag(vcov)
}

# The covariance of the sparse `map` times the parameters. A parameter with no
# variance counts as fixed, and the results that `is_unknown` marks are NA.
mapped_covariance <- function(vcov, map, is_unknown = FALSE) {
  if (!is_implied(vcov)) {
    known <- replace(unname(vcov), is.na(vcov), 0)
    whole <- sparse_times(map, t(sparse_times(map, known)))
    whole <- (whole + t(whole)) / 2
    diag(whole) <- pmax(diag(whole), 0)
    whole[is_unknown, ] <- whole[, is_unknown] <- NA
    return(whole)
  }
  map$x[is.na(vcov$variances)[map$i + 1L]] <- 0
  variances <- combination_variances(vcov, map)
  vcov$basis <- if (is.null(vcov$basis)) map else sparse_times(map, vcov$basis)
  for (normal in vcov$normals) {
    variances <- variances - vcov$scale * sparse_times(vcov$basis, c(normal))^2
  }
  vcov$variances <- replace(pmax(variances, 0), is_unknown, NA)
  vcov
}

# A function that multiplies the covariance by a matrix. Unknown elements count
# as any finite number.
covariance_multiplier <- function(vcov) {
  if (!is_implied(vcov)) {
    return(function(x) replace(vcov, is.na(vcov), 0) %*% x)
  }
  factor <- cpp_sparse_factor(vcov$information, least_pivot)
  basis <- vcov$basis
  transposed <- if (!is.null(basis)) cpp_sparse_transposed(basis)
  function(x) {
    x <- scaled_by(x, vcov$scale)
    if (!is.null(basis)) x <- sparse_times(transposed, x)
    product <- cpp_factor_solve(factor, x)
    for (normal in vcov$normals) {
      product <- product - normal %*% crossprod(normal, x)
    }
    if (is.null(basis)) product else sparse_times(basis, product)
  }
}

# One column, with zeros where it is unknown.
covariance_column <- function(vcov, j) {
  variances <- variances_of(vcov)
  unit <- matrix(as.double(seq_along(variances) == j))
  replace(c(covariance_multiplier(vcov)(unit)), is.na(variances), 0)
}

# The matrix for the parameters `at` these positions, or for all. A position of
# NA gets a row and column of NA.
covariance_matrix <- function(vcov, at = NULL) {
  if (!is_implied(vcov)) {
    return(if (is.null(at)) vcov else vcov[at, at, drop = FALSE])
  }
  p <- length(vcov$variances)
  at <- at %||% seq_len(p)
  names <- names(vcov$variances)[at]
  whole <- cpp_missing_square(length(at))
  known <- which(!is.na(vcov$variances[at]))
  multiply <- covariance_multiplier(vcov)
  for (part in split(known, seq_along(known) %/% max(16, 2^21 %/% p))) {
    units <- matrix(0, p, length(part))
    units[cbind(at[part], seq_along(part))] <- 1
    columns <- multiply(units)
    # Copying the transposes makes it exactly symmetric.
    own <- columns[at[part], , drop = FALSE]
    whole[part, part] <- (own + t(own)) / 2
    later <- known[known > max(part)]
    below <- columns[at[later], , drop = FALSE]
    whole[later, part] <- below
    whole[part, later] <- t(below)
  }
  if (!is.null(names)) dimnames(whole) <- list(names, names)
  whole
}

# The variance of each of the sparse `rows` times the parameters, for an implied
# covariance with no normals.
combination_variances <- function(vcov, rows) {
  if (!is.null(vcov$basis)) rows <- sparse_times(rows, vcov$basis)
  vcov$scale * pmax(cpp_sparse_variances(vcov$information, rows), 0)
}
