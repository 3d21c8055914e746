# Factors and functions of small matrices. Each loop assigns by its counter, so
# it is unrolled, and derivatives are those of the arithmetic.

max_small_rows <- 16

small_square <- function(x) {
  x <- as.matrix(x) + 0
  if (!all(is_constant(dim(x)))) {
    refuse("The matrix must have the same size in every group.")
  }
  if (nrow(x) != ncol(x)) refuse("The matrix must be square.")
  if (nrow(x) > max_small_rows) refuse("The matrix has over 16 rows.")
  x
}

# Gaussian elimination with partial pivoting, on the first columns of `m`. Only
# their upper triangle means anything afterwards.
eliminate <- function(m) {
  sign <- 1
  for (k in seq_len(nrow(m) - 1)) {
    for (i in (k + 1):nrow(m)) {
      swaps <- abs(m[i, k]) > abs(m[k, k])
      upper <- m[k, ]
      m[k, ] <- if (swaps) m[i, ] else upper
      m[i, ] <- if (swaps) upper else m[i, ]
      if (swaps) sign <- -sign
    }
    pivot <- if (m[k, k] == 0) 1 else m[k, k]
    for (i in (k + 1):nrow(m)) m[i, ] <- m[i, ] - m[i, k] / pivot * m[k, ]
  }
  list(upper = m, sign = sign)
}

# Solves with one triangle of `m`, whose rows are taken in `order`.
substitute_in <- function(m, b, order) {
  x <- as.matrix(b) + 0
  if (!all(is_constant(dim(x)))) {
    refuse("The right side must have the same size in every group.")
  }
  if (nrow(x) != length(order)) refuse("The dimensions don't conform.")
  for (k in seq_along(order)) {
    pivot <- m[order[k], order[k]]
    if (pivot == 0) stop("The matrix is singular.")
    x[order[k], ] <- x[order[k], ] / pivot
    for (i in order[-seq_len(k)]) {
      x[i, ] <- x[i, ] - m[i, order[k]] * x[order[k], ]
    }
  }
  if (is.null(dim(b))) as.vector(x) else x
}

lib_solve <- function(a, b = diag(nrow(a)), tol = 2^-52) {
  a <- small_square(a)
  n <- nrow(a)
  if (!is_constant(length(b))) {
    refuse("The right side must have the same size in every group.")
  }
  if (NROW(b) != n) refuse("The dimensions don't conform.")
  m <- eliminate(cbind(a, as.matrix(b)))$upper
  if (min(abs(diag(m))) < tol * max(abs(a))) stop("The matrix is singular.")
  substitute_in(m, m[, -seq_len(n), drop = is.null(dim(b))], n:1)
}

lib_backsolve <- function(r, x, upper.tri = TRUE, transpose = FALSE) {
  r <- small_square(r)
  order <- seq_len(nrow(r))
  if (upper.tri != transpose) order <- rev(order)
  substitute_in(if (transpose) t(r) else r, x, order)
}

lib_forwardsolve <- function(l, x, upper.tri = FALSE, transpose = FALSE) {
  backsolve(l, x, upper.tri = upper.tri, transpose = transpose)
}

lib_det <- function(x) {
  factors <- eliminate(small_square(x))
  factors$sign * prod(diag(factors$upper))
}

lib_determinant <- function(x, logarithm = TRUE) {
  factors <- eliminate(small_square(x))
  pivots <- diag(factors$upper)
  list(
    modulus = if (logarithm) sum(log(abs(pivots))) else prod(abs(pivots)),
    sign = factors$sign * prod(1 - 2 * (pivots < 0))
  )
}

# As in R, it reads only the upper triangle.
lib_chol <- function(x) {
  x <- small_square(x)
  n <- nrow(x)
  root <- matrix(0, n, n)
  for (k in seq_len(n)) {
    if (x[k, k] <= 0) stop("The matrix isn't positive definite.")
    root[k, k:n] <- x[k, k:n] / sqrt(x[k, k])
    for (i in k + seq_len(n - k)) {
      x[i, i:n] <- x[i, i:n] - root[k, i] * root[k, i:n]
    }
  }
  root
}

lib_chol2inv <- function(x) {
  inverse <- backsolve(x, diag(NROW(x)))
  small_product(inverse, t(inverse))
}

lib_matrix_exp <- function(x) scale_and_square(small_square(x))

# Taylor's series to degree 16 is exact to rounding for a norm up to 0.78
# (Al-Mohy and Higham, 2011). It is summed in powers of x^4 (Paterson and
# Stockmeyer, 1973). Nothing divides by a difference of eigenvalues.
scale_and_square <- function(x) {
  norm <- sqrt(sum(no_slope(x)^2)) / 0.75
  halvings <- if (isTRUE(norm > 1 & norm < Inf)) ceiling(log2(norm)) else 0
  x <- x * libm_pow(0.5, halvings)
  square <- small_product(x, x)
  cube <- small_product(square, x)
  fourth <- small_product(square, square)
  terms_from <- function(k) {
    a <- taylor_coefficients[k + 1:4]
    a[4] * cube + a[3] * square + a[2] * x + diag(a[1], nrow(x))
  }
  y <- taylor_coefficients[17] * fourth + terms_from(12)
  y <- small_product(y, fourth) + terms_from(8)
  y <- small_product(y, fourth) + terms_from(4)
  y <- small_product(y, fourth) + terms_from(0)
  for (i in seq_len(halvings)) y <- small_product(y, y)
  y
}

taylor_coefficients <- 1 / factorial(0:16)
