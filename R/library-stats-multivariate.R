# The multinomial distribution, and mvtnorm's normal and t.

lib_dmultinom <- function(x, size = NULL, prob, log = FALSE) {
  if (length(x) != length(prob)) stop("`x` and `prob` must have one length.")
  total <- sum(prob)
  if (!isTRUE(all(prob >= 0 & prob < Inf) & total > 0)) {
    stop("`prob` must be finite, not negative, and not all 0.")
  }
  x <- trunc(stop_gradient(bare_numbers(x)) + 0.5)
  if (!isTRUE(all(x >= 0))) stop("A count is negative or missing.")
  n <- sum(x)
  if (!is.null(size) && !isTRUE(size == n)) stop("`size` isn't `sum(x)`.")
  term <- function(x, prob) if (x == 0) 0 else x * log(prob)
  value <- sum(elementwise(term, x, bare_numbers(prob))) - n * log(total) +
    (lgamma(n + 1) - sum(lgamma(x + 1)))
  if (log) value else exp(value)
}

# nolint start: object_name_linter.

foreign_dmvnorm <- function(x, mean, sigma, log = FALSE, checkSymmetry = TRUE) {
  value <- elliptical(x, mean, sigma, checkSymmetry, normal_radial)
  if (log) value else exp(value)
}

foreign_dmvt <- function(x, delta, sigma, df = 1, log = TRUE, type = "shifted",
                         checkSymmetry = TRUE) {
  match.arg(type)
  value <- elliptical(x, delta, sigma, checkSymmetry, function(squares, p) {
    if (df == 0 || df == Inf) {
      return(normal_radial(squares, p))
    }
    lgamma(p / 2) - lbeta(df / 2, p / 2) - p / 2 * log(pi * df) -
      (df + p) / 2 * log1p(squares / df)
  })
  if (log) value else exp(value)
}

# nolint end

normal_radial <- function(squares, p) -0.5 * squares - p * log_sqrt_2pi

# The log density at `x`, or at each of its rows. `radial` gives it for squared
# distances in `p` dimensions, when `sigma` is the identity. As in mvtnorm, a
# `sigma` that isn't positive definite puts all the mass at the centre.
elliptical <- function(x, centre, sigma, checks_symmetry, radial) {
  gaps <- if (is.matrix(x)) t(x) else bare_numbers(x)
  p <- NROW(gaps)
  if (!missing(centre)) {
    if (length(centre) != p) stop("The centre and `x` don't conform.")
    gaps <- gaps - bare_numbers(centre)
  }
  per_point <- function(x) if (is.matrix(x)) colSums(x) else sum(x)
  if (missing(sigma)) {
    return(radial(per_point(gaps * gaps), p))
  }
  if (!is.matrix(sigma)) refuse("`sigma` must be a matrix.")
  if (ncol(sigma) != p) stop("`sigma` and `x` don't conform.")
  if (checks_symmetry && !isSymmetric(unname(sigma), tol = 2^-26)) {
    stop("`sigma` isn't symmetric.")
  }
  root <- try_chol(sigma)
  if (!isTRUE(all(diag(root) > 0))) {
    return(ifelse(per_point(gaps != 0) == 0, Inf, -Inf))
  }
  z <- backsolve(root, gaps, transpose = TRUE)
  radial(per_point(z * z), p) - sum(log(diag(root)))
}

lib_mahalanobis <- function(x, center, cov, inverted = FALSE) {
  gaps <- as.matrix(if (is.matrix(x)) t(x) else x)
  if (!isFALSE(center)) gaps <- gaps - bare_numbers(center)
  colSums(gaps * (if (inverted) cov %*% gaps else solve(cov, gaps)))
}

foreign_expm <- function(x) matrix_exp(x)

foreign_logSumExp <- function(lx, na.rm = FALSE) { # nolint: object_name_linter.
  log(sum(exp(lx), na.rm = na.rm))
}
