# Factorisations of a row's matrices, and the equations that they solve. The
# derivatives are in Giles (2008), "Collected matrix derivative results for
# forward and reverse mode algorithmic differentiation".

max_small_rows <- 64

# A matrix whose size differs from group to group is set in the corner of an
# identity matrix that suits the largest. That changes none of its factors.
small_square <- function(x) {
  x <- unname(as.matrix(x)) + 0
  n <- nrow(x)
  if (is_constant(n - ncol(x)) && n != ncol(x)) {
    refuse("The matrix must be square.")
  }
  most <- most_rows(n)
  if (most > max_small_rows && !is_huge(x)) {
    refuse(paste(
      "The matrix has over 64 rows, or may in the largest group. Only a",
      "`prior` can factor a larger one."
    ))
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
  if (all(is_constant(dim(like))) && length(x) == length(like)) {
    return(x)
  }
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
    refuse("The right side may have over 64 columns in the largest group.")
  }
  if (NCOL(b) > columns) stop("The right side has too many columns.")
  x <- unname(as.matrix(b)) + 0
  if (all(is_constant(dim(x))) && nrow(x) == nrow(square)) {
    return(x)
  }
  in_corner(x, matrix(0, nrow(square), columns))
}

as_solution <- function(x, b) {
  if (is.null(dim(b))) x[seq_along(b)] else corner_like(x, b)
}

# `f(...)`, which is compiled once and has the declared derivative if `x` is
# large. Otherwise it is inlined, and has the derivatives of its arithmetic.
by_size <- function(x, f, pullback, ...) {
  if (is_large(x)) outlined(f, ..., pullback = pullback) else f(...)
}

# `x` in one triangle, with its diagonal times `diagonal`, and otherwise zero.
triangle_of <- function(x, is_upper, diagonal = 1) {
  n <- nrow(x)
  right <- rep(seq_len(n), each = n) - rep(seq_len(n), n)
  is_inside <- if (is_upper) right > 0 else right < 0
  shaped(ifelse(right == 0, diagonal * x, ifelse(is_inside, x, 0)), n, n)
}

# Triangular systems -----------------------------------------------------------

substitute_in <- function(m, x, is_upper, has_diagonal = TRUE) {
  n <- nrow(m)
  nth <- function(k) if (is_upper) n + 1 - k else k
  for (j in seq_len(ncol(x))) {
    for (k in seq_len(n)) {
      rest <- x[nth(k), j]
      for (i in seq_len(k - 1)) rest <- rest - m[nth(k), nth(i)] * x[nth(i), j]
      x[nth(k), j] <- if (has_diagonal) rest / m[nth(k), nth(k)] else rest
    }
  }
  x
}

# A prior solves for many right sides `b` by the inverse of `a`, which keeps
# their derivatives apart.
is_wide <- function(b, a) is_huge(b) && ncol(b) > nrow(a)

solve_triangle <- function(m, b, is_upper) {
  if (is_huge(m)) {
    return(huge_product(huge_triangle_inverse(m, is_upper), b))
  }
  if (is_wide(b, m)) {
    return(solve_triangle(m, diag(nrow(m)), is_upper) %*% b)
  }
  by_size(m, substitute_in, pull_back_triangle, m, b, is_upper)
}

pull_back_triangle <- function(m, b, is_upper, x, adjoint) {
  of_b <- solve_triangle(t(m), adjoint, !is_upper)
  list(triangle_of(-tcrossprod(of_b, x), is_upper), of_b)
}

check_triangle <- function(m) {
  if (isTRUE(any(diag(m) == 0))) stop("The matrix is singular.")
}

lib_backsolve <- function(r, x, upper.tri = TRUE, transpose = FALSE) {
  square <- small_square(r)
  right <- small_right_side(x, r, square)
  check_triangle(square)
  if (transpose) square <- t(square)
  as_solution(solve_triangle(square, right, upper.tri != transpose), x)
}

lib_forwardsolve <- function(l, x, upper.tri = FALSE, transpose = FALSE) {
  backsolve(l, x, upper.tri = upper.tri, transpose = transpose)
}

# LU factors -------------------------------------------------------------------

# Gaussian elimination with partial pivoting. The first columns of the result
# hold L and U, and the last two the order of the rows and the signs of the
# swaps.
eliminate <- function(a) {
  n <- nrow(a)
  m <- cbind(a, seq_len(n), 1)
  for (k in seq_len(n - 1)) {
    for (i in k + seq_len(n - k)) {
      swaps <- abs(m[i, k]) > abs(m[k, k])
      for (j in seq_len(n + 1)) {
        upper <- m[k, j]
        m[k, j] <- if (swaps) m[i, j] else upper
        m[i, j] <- if (swaps) upper else m[i, j]
      }
      m[k, n + 2] <- if (swaps) -m[k, n + 2] else m[k, n + 2]
    }
    pivot <- if (m[k, k] == 0) 1 else m[k, k]
    for (i in k + seq_len(n - k)) {
      m[i, k] <- m[i, k] / pivot
      for (j in k + seq_len(n - k)) m[i, j] <- m[i, j] - m[i, k] * m[k, j]
    }
  }
  m
}

# The factors of a large matrix have no derivatives. The functions that use them
# take the matrix too, and declare their derivatives in that.
lu_factors <- function(a) {
  if (is_large(a)) outlined(eliminate, stop_gradient(a)) else eliminate(a)
}

substitute_twice <- function(a, b, lu, is_transposed) {
  order <- lu[, nrow(lu) + 1]
  if (is_transposed) {
    turned <- t(lu[, seq_len(nrow(lu))])
    x <- substitute_in(turned, substitute_in(turned, b, FALSE), TRUE, FALSE)
    b[order, ] <- x
    return(b)
  }
  for (j in seq_len(ncol(b))) b[, j] <- b[, j][order]
  substitute_in(lu, substitute_in(lu, b, FALSE, FALSE), TRUE)
}

solve_by_lu <- function(a, b, lu, is_transposed = FALSE) {
  by_size(a, substitute_twice, pull_back_solution, a, b, lu, is_transposed)
}

pull_back_solution <- function(a, b, lu, is_transposed, x, adjoint) {
  of_b <- solve_by_lu(a, adjoint, lu, !is_transposed)
  list(-(if (is_transposed) tcrossprod(x, of_b) else tcrossprod(of_b, x)), of_b)
}

lib_solve <- function(a, b, tol = 2^-52) {
  square <- small_square(a)
  n <- nrow(square)
  right <- if (missing(b)) diag(n) else small_right_side(b, a, square)
  if (is_huge(square)) {
    inverse <- huge_inverse(square)
    condition <- max(colSums(abs(square))) * max(colSums(abs(inverse)))
    if (!isTRUE(condition * tol <= 1)) stop("The matrix is singular.")
    return(if (missing(b)) inverse else as_solution(inverse %*% right, b))
  }
  if (is_wide(right, square)) {
    return(solve(square, tol = tol) %*% right)
  }
  lu <- lu_factors(square)
  is_padding <- seq_len(n) > NROW(a)
  least <- min(ifelse(is_padding, Inf, abs(diag(lu))))
  if (least == 0 || least < tol * max(abs(square - diag(is_padding + 0, n)))) {
    stop("The matrix is singular.")
  }
  x <- solve_by_lu(square, right, lu)
  if (missing(b)) corner_like(x, a) else as_solution(x, b)
}

# The determinant, or with `is_log` the logarithm of its absolute value.
from_pivots <- function(a, lu, is_log) {
  if (is_log) sum(log(abs(diag(lu)))) else prod(lu[, ncol(lu)]) * prod(diag(lu))
}

pull_back_determinant <- function(a, lu, is_log, value, adjoint) {
  factor <- if (is_log) adjoint else adjoint * value
  list(factor * solve_by_lu(a, diag(nrow(a)), lu, TRUE))
}

determinant_by_lu <- function(a, lu, is_log) {
  by_size(a, from_pivots, pull_back_determinant, a, lu, is_log)
}

# Elimination loses the derivatives at a column of zeros. There `kink` adds 0
# with a derivative that isn't finite, so that no wrong one is returned.
lib_det <- function(x) {
  x <- small_square(x)
  if (nrow(x) == 2) {
    return(x[1, 1] * x[2, 2] - x[1, 2] * x[2, 1])
  }
  if (is_huge(x)) {
    return(c(determinant(x, FALSE)$modulus * determinant(x)$sign))
  }
  lu <- lu_factors(x)
  is_stuck <- isTRUE(any(diag(lu)[-nrow(x)] == 0))
  kink <- if (is_stuck) sqrt(sum(x) - stop_gradient(sum(x))) else 0
  determinant_by_lu(x, lu, FALSE) + kink
}

lib_determinant <- function(x, logarithm = TRUE) {
  x <- small_square(x)
  if (is_huge(x)) {
    both <- huge_determinant(x)
    modulus <- if (logarithm) both[1] else exp(both[1])
    return(list(modulus = modulus, sign = stop_gradient(both[2])))
  }
  lu <- lu_factors(x)
  modulus <- if (logarithm) {
    determinant_by_lu(x, lu, TRUE)
  } else {
    abs(determinant_by_lu(x, lu, FALSE))
  }
  signs <- lu[, ncol(lu)] * (1 - 2 * (diag(lu) < 0))
  list(modulus = modulus, sign = prod(signs))
}

# Cholesky factors -------------------------------------------------------------

# As in R, it reads only the upper triangle. A pivot that isn't positive is left
# on the diagonal.
upper_root <- function(x) {
  n <- nrow(x)
  for (j in seq_len(n)) {
    for (i in seq_len(j - 1)) {
      rest <- x[i, j]
      for (k in seq_len(i - 1)) rest <- rest - x[k, i] * x[k, j]
      x[i, j] <- rest / x[i, i]
      x[j, i] <- 0
    }
    rest <- x[j, j]
    for (k in seq_len(j - 1)) rest <- rest - x[k, j] * x[k, j]
    x[j, j] <- if (rest <= 0) rest else sqrt(rest)
  }
  x
}

# Murray (2016), "Differentiation of the Cholesky decomposition".
pull_back_root <- function(x, root, adjoint) {
  middle <- triangle_of(tcrossprod(adjoint, root), TRUE, 0.5)
  both <- solve_triangle(root, t(solve_triangle(root, middle, TRUE)), TRUE)
  list(triangle_of(both + t(both), TRUE, 0.5))
}

try_chol <- function(x) {
  square <- small_square(x)
  factorise <- if (is_huge(square)) root_routine else upper_root
  corner_like(by_size(square, factorise, pull_back_root, square), x)
}

lib_chol <- function(x, pivot = FALSE) {
  if (!isFALSE(pivot)) refuse("`pivot` must be `FALSE` inside a kernel.")
  root <- try_chol(x)
  if (isTRUE(any(diag(root) <= 0))) stop("The matrix isn't positive definite.")
  root
}

lib_chol2inv <- function(x) {
  root <- small_square(x)
  check_triangle(root)
  corner_like(tcrossprod(solve_triangle(root, diag(nrow(root)), TRUE)), x)
}
