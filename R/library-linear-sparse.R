# Sparse matrices from Matrix. Compiled code holds one as a list of its
# `.pattern` and its `values`. The pattern is constant. It has the matrix's
# `dim`, and the rows `i` and columns `j` of the values, which are sorted by row
# and then by column. The values may depend on the parameters.

compiled_sparse <- function(pattern, values) {
  list(.pattern = pattern, values = values)
}

# The compiler calls this in place of R's function `.f`, whenever an argument is
# sparse. Without a method here, `.f` gets ordinary matrices.
call_on_sparse <- function(.name, .f, ...) {
  arguments <- list(...)
  x <- arguments[[1]]
  y <- if (length(arguments) > 1) arguments[[2]]
  dim <- if (holds_sparse(x)) x$.pattern$dim
  result <- switch(.name,
    dim = dim,
    nrow = ,
    NROW = dim[1],
    ncol = ,
    NCOL = dim[2],
    t = transpose_sparse(x),
    `*` = scale_sparse(x, y),
    `/` = if (!holds_sparse(y)) scale_sparse(x, 1 / y),
    `+` = add_sparse(x, y, 1),
    `-` = if (is.null(y)) scale_sparse(x, -1) else add_sparse(x, y, -1),
    `%*%` = multiply_sparse(x, y),
    crossprod = multiply_sparse(t(x), if (is.null(y)) x else y),
    tcrossprod = multiply_sparse(x, t(if (is.null(y)) x else y)),
    diag = if (is.null(y)) sparse_diagonal(x),
    determinant = if (!isFALSE(y)) sparse_determinant(x),
    NULL
  )
  if (is.null(result)) do.call(.f, lapply(arguments, as_ordinary)) else result
}

as_ordinary <- function(x) {
  if (!holds_sparse(x)) {
    return(x)
  }
  dim <- x$.pattern$dim
  if (prod(dim) > 4e6) {
    refuse(paste(
      "A sparse matrix this large can only be scaled, added to or multiplied",
      "by another, multiplied by a vector, or given to `t()`, `crossprod()`,",
      "`diag()` or `determinant()`."
    ))
  }
  cells <- values_at(x, computed_in_r("places_of_cells", x$.pattern))
  shaped(cells, dim[1], dim[2])
}

# The values at these constant `places`, of which 0 stands for a zero.
values_at <- function(x, places) {
  rearrange(c(0, x$values), length(places), function(k) places[k] + 1)
}

transpose_sparse <- function(x) {
  plan <- computed_in_r("plan_transpose", x$.pattern)
  compiled_sparse(plan$pattern, values_at(x, plan$places))
}

sparse_diagonal <- function(x) {
  values_at(x, computed_in_r("places_of_diagonal", x$.pattern))
}

scale_sparse <- function(x, y) {
  if (!holds_sparse(x)) {
    return(if (length(x) == 1) compiled_sparse(y$.pattern, c(x) * y$values))
  }
  if (!holds_sparse(y) && length(y) == 1) {
    compiled_sparse(x$.pattern, x$values * c(y))
  }
}

add_sparse <- function(x, y, sign) {
  if (holds_sparse(x) && holds_sparse(y)) {
    plan <- computed_in_r("plan_sum", x$.pattern, y$.pattern)
    values <- values_at(x, plan$first) + sign * values_at(y, plan$second)
    compiled_sparse(plan$pattern, values)
  }
}

multiply_sparse <- function(x, y) {
  if (holds_sparse(x) && holds_sparse(y)) {
    plan <- computed_in_r("plan_sparse_product", x$.pattern, y$.pattern)
    return(compiled_sparse(plan$pattern, sums_of_products(plan, x, y$values)))
  }
  if (holds_sparse(y)) {
    return(t(multiply_sparse(t(y), if (is.matrix(x)) t(x) else x)))
  }
  if (NROW(y) != ncol(x)) refuse("The dimensions don't conform.")
  plan <- computed_in_r("plan_dense_product", x$.pattern, NCOL(y))
  shaped(sums_of_products(plan, x, y), nrow(x), NCOL(y))
}

# Every sum has the plan's `width`, so a kernel's rows all take the same steps.
sums_of_products <- function(plan, x, y) {
  width <- plan$width
  left <- values_at(x, plan$first)
  right <- rearrange(y, length(plan$second), function(k) plan$second[k])
  vapply(seq_len(length(left) / width), FUN.VALUE = 0, function(i) {
    own <- function(k) (i - 1) * width + k
    sum(rearrange(left, width, own) * rearrange(right, width, own))
  })
}

# A small matrix may be any, so it is left to the ordinary method.
sparse_determinant <- function(x) {
  if (nrow(x) <= 100) {
    return(NULL)
  }
  plan <- computed_in_r("plan_lower_part", x$.pattern)
  lower <- values_at(x, plan$lower)
  modulus <- outlined(
    sparse_determinant_routine, lower, plan$i, plan$j,
    pullback = pull_back_sparse_determinant
  )
  asymmetry <- sum(abs(lower - values_at(x, plan$upper)))
  if (!isTRUE(asymmetry <= 1e-12 * sum(abs(lower)) & modulus < Inf)) {
    stop("A large sparse matrix must be symmetric and positive definite.")
  }
  list(modulus = modulus, sign = 1)
}

sparse_determinant_routine <- function(values, i, j) {
  routine("sparse_determinant", 1, 1, values, i, j)
}

sparse_inverse_routine <- function(values, i, j) {
  routine("sparse_inverse", length(values), 1, values, i, j)
}

pull_back_sparse_determinant <- function(values, i, j, value, adjoint) {
  inverse <- outlined(sparse_inverse_routine, values, i, j)
  list(adjoint * (2 - (i == j)) * c(inverse))
}

foreign_Diagonal <- function(n, x = 1) { # nolint: object_name_linter.
  if (missing(n)) n <- length(x)
  compiled_sparse(computed_in_r("diagonal_pattern", n), rep_len(x, n))
}
