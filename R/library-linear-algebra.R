# Factors and functions of small matrices. Each loop assigns by its counter, so
# it is unrolled, and derivatives are those of the arithmetic.

max_small_rows <- 16

# A matrix whose size differs from group to group is set in the corner of an
# identity matrix that suits the largest. That changes none of its factors.
small_square <- function(x) {
  x <- as.matrix(x) + 0
  n <- nrow(x)
  if (is_constant(n - ncol(x)) && n != ncol(x)) {
    refuse("The matrix must be square.")
  }
  most <- most_rows(n)
  if (most > max_small_rows) {
    refuse("The matrix has over 16 rows, or may in the largest group.")
  }
  if (all(is_constant(dim(x)))) {
    return(x)
  }
  if (most < 1) refuse("The matrix's size must be known when it is compiled.")
  if (n != ncol(x)) stop("The matrix must be square.")
  if (n > most) stop("The matrix has more rows than the largest group.")
  in_corner(x, diag(most))
}

in_corner <- function(x, padding) {
  for (j in seq_len(ncol(padding))) {
    for (i in seq_len(nrow(padding))) {
      is_inside <- i <= nrow(x) && j <= ncol(x)
      padding[i, j] <- if (is_inside) x[i, j] else padding[i, j]
    }
  }
  padding
}

# The corner of `x` that has the dimensions of `like`.
corner_like <- function(x, like) {
  x[seq_len(NROW(like)), seq_len(NCOL(like)), drop = FALSE]
}

# The right side `b` of equations in `a`, as a matrix to go with `square`.
small_right_side <- function(b, a, square) {
  if (is_constant(NROW(b) - NROW(a)) && NROW(b) != NROW(a)) {
    refuse("The dimensions don't conform.")
  }
  if (NROW(b) != NROW(a)) stop("The dimensions don't conform.")
  columns <- most_rows(NCOL(b))
  if (!is_constant(NCOL(b)) && columns > max_small_rows) {
    refuse("The right side may have over 16 columns in the largest group.")
  }
  if (NCOL(b) > columns) stop("The right side has too many columns.")
  x <- as.matrix(b) + 0
  if (all(is_constant(dim(x))) && nrow(x) == nrow(square)) {
    return(x)
  }
  in_corner(x, matrix(0, nrow(square), columns))
}

as_solution <- function(x, b) {
  if (is.null(dim(b))) x[seq_along(b)] else corner_like(x, b)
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
substitute_in <- function(m, x, order) {
  for (k in seq_along(order)) {
    pivot <- m[order[k], order[k]]
    if (pivot == 0) stop("The matrix is singular.")
    x[order[k], ] <- x[order[k], ] / pivot
    for (i in order[-seq_len(k)]) {
      x[i, ] <- x[i, ] - m[i, order[k]] * x[order[k], ]
    }
  }
  x
}

lib_solve <- function(a, b, tol = 2^-52) {
  square <- small_square(a)
  n <- nrow(square)
  right <- if (missing(b)) diag(n) else small_right_side(b, a, square)
  m <- eliminate(cbind(square, right))$upper
  is_padding <- seq_len(n) > NROW(a)
  least <- min(ifelse(is_padding, Inf, abs(diag(m))))
  if (least < tol * max(abs(square - diag(is_padding + 0, n)))) {
    stop("The matrix is singular.")
  }
  x <- substitute_in(m, m[, -seq_len(n), drop = FALSE], n:1)
  if (missing(b)) corner_like(x, a) else as_solution(x, b)
}

lib_backsolve <- function(r, x, upper.tri = TRUE, transpose = FALSE) {
  square <- small_square(r)
  order <- seq_len(nrow(square))
  if (upper.tri != transpose) order <- rev(order)
  right <- small_right_side(x, r, square)
  if (transpose) square <- t(square)
  as_solution(substitute_in(square, right, order), x)
}

lib_forwardsolve <- function(l, x, upper.tri = FALSE, transpose = FALSE) {
  backsolve(l, x, upper.tri = upper.tri, transpose = transpose)
}

# Elimination loses the derivatives at a column of zeros. There `kink` adds 0
# with a derivative that isn't finite, so that no wrong one is returned.
lib_det <- function(x) {
  x <- small_square(x)
  if (nrow(x) == 2) {
    return(x[1, 1] * x[2, 2] - x[1, 2] * x[2, 1])
  }
  factors <- eliminate(x)
  pivots <- diag(factors$upper)
  is_stuck <- isTRUE(any(pivots[-nrow(x)] == 0))
  kink <- if (is_stuck) sqrt(sum(x) - stop_gradient(sum(x))) else 0
  factors$sign * prod(pivots) + kink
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
lib_chol <- function(x) corner_like(upper_root(small_square(x)), x)

upper_root <- function(x) {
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
  root <- small_square(x)
  inverse <- substitute_in(root, diag(nrow(root)), rev(seq_len(nrow(root))))
  corner_like(small_product(inverse, t(inverse)), x)
}
