# solve(), chol() and backsolve() for arrays. Their errors use R's wording.

#' @method solve cuda_array
#' @export
solve.cuda_array <- function(a, b, tol = NULL, ...) {
  check_no_dots(...)
  inverts <- missing(b)
  operands <- if (inverts) list(a = a) else list(a = a, b = b)
  work <- solver_work(operands)
  tol <- tol %||% if (work$type == "float") 2^-23 else .Machine$double.eps
  check_number(tol, "tol")
  side <- square_side(a, "a")
  names <- matrix_shape(a)[["dimnames"]]

  x <- if (inverts) {
    diagonal_array(1, side, work$working, work$device, unname(rev(names)))
  } else {
    right_side(b, side, names[[2]], work)
  }
  lu <- scratch_copy(a, work)
  size <- if (tol > 0) max(colSums(abs(lu)))
  if (tol > 0 && !is.finite(size)) {
    abort_singular(0, "{.arg a} has missing or infinite values.")
  }
  pivots <- cpp_new_array("double", work$device, side, list())
  zero <- cpp_factor_lu(lu, side, pivots)
  if (zero > 0) {
    abort_argument("The system is exactly singular: U[{zero},{zero}] = 0.")
  }
  solve_in_place <- function(x, transposes = FALSE) {
    cpp_solve_lu(lu, side, pivots, transposes, x)
    x
  }
  if (tol > 0) check_condition(size, tol, side, work, solve_in_place)
  on_device(solve_in_place(x), work$device, work$type)
}

# The `device`, the result's `type`, and the `working` type of the library.
solver_work <- function(operands) {
  for (name in names(operands)) check_numbers_or_array(operands[[name]], name)
  device <- cpp_common_device(operands)
  type <- cpp_real_type(operands)
  list(device = device, type = type, working = library_type(type, device))
}

# A copy that the library may overwrite.
scratch_copy <- function(x, work, shape = matrix_shape(x)) {
  copy_of(on_device(x, work$device), work$working, shape)
}

square_side <- function(x, arg) {
  dim <- matrix_shape(x)$dim
  if (dim[1] != dim[2] || dim[1] == 0) {
    abort_argument(
      "{.arg {arg}} must be square and not empty, but is {format_dim(dim)}."
    )
  }
  dim[[1]]
}

right_side <- function(b, side, row_names, work) {
  shape <- matrix_shape(b)
  if (shape$dim[1] != side) {
    abort_argument(
      "{.arg b} ({format_dim(shape$dim)}) must be compatible with {.arg a}
       ({format_dim(c(side, side))})."
    )
  }
  if (length(b) == 0) abort_argument("There is no right-hand side in {.arg b}.")
  scratch_copy(b, work, if (is_2d(b)) {
    new_shape(shape$dim, list(row_names, shape[["dimnames"]][[2]]))
  } else {
    new_shape(names = row_names)
  })
}

# `size` is the matrix's 1-norm.
check_condition <- function(size, tol, side, work, solve_in_place) {
  # Scaling by the size keeps the solutions of a tiny matrix within range.
  solve <- function(x, transposes) {
    x <- on_device(x * min(size, 1), work$device, work$working)
    as.vector(solve_in_place(copy_of(x), transposes))
  }
  rcond <- 1 / max(size, 1) / inverse_norm(solve, side)
  if (!isTRUE(rcond >= tol)) abort_singular(rcond)
}

abort_singular <- function(rcond, reason = NULL) {
  abort_argument(c(
    "The system is computationally singular: reciprocal condition number =
     {format(rcond, digits = 6)}.",
    i = reason
  ))
}

# A lower bound on the 1-norm of a matrix's inverse that is seldom far off, from
# a few solutions (Hager, 1984; Higham, 1988). cuSOLVER has no such estimate.
inverse_norm <- function(solve, n) {
  x <- rep(1 / n, n)
  best <- 0
  for (step in 1:5) {
    y <- solve(x, FALSE)
    if (!all(is.finite(y))) {
      return(Inf)
    }
    if (sum(abs(y)) <= best) break
    best <- sum(abs(y))
    gradient <- solve(ifelse(y < 0, -1, 1), TRUE)
    x <- replace(numeric(n), which.max(abs(gradient)), 1)
  }
  alternating <- rep_len(c(1, -1), n) * seq(1, 2, length.out = n)
  max(best, sum(abs(solve(alternating, FALSE))) / sum(abs(alternating)))
}

#' @export
chol.cuda_array <- function(x, pivot = FALSE, ...) {
  check_no_dots(...)
  if (!isFALSE(pivot)) {
    abort_argument("{.arg pivot} must be FALSE for a {.cls cuda_array}.")
  }
  work <- solver_work(list(x = x))
  side <- square_side(x, "x")
  factor <- scratch_copy(x, work)
  order <- cpp_factor_cholesky(factor, side)

  # Not every library stops at a NaN.
  diagonal <- as.vector(first_diagonal(factor, side))
  if (order == 0) order <- match(TRUE, is.na(diagonal), 0)
  if (order > 0) {
    abort_argument(
      "The leading minor of order {order} is not positive definite."
    )
  }
  on_device(factor, work$device, work$type)
}

solve_triangular <- function(r, x, k, is_upper, transposes) {
  check_required(x)
  work <- solver_work(list(r = r, x = x))
  check_flag(is_upper, "upper.tri")
  check_flag(transposes, "transpose")
  stored <- matrix_shape(r)$dim
  given <- matrix_shape(x)$dim
  k <- k %||% stored[2]
  if (!is_count(k) || k < 1 || k > min(stored, given[1])) {
    abort_argument(
      "There is an invalid {.arg k}, {describe(k)}, for a {format_dim(stored)}
       triangle and a right-hand side of {format_dim(given)}."
    )
  }
  r <- on_device(r, work$device, work$working)
  zero <- match(0, as.vector(first_diagonal(r, k)), 0)
  if (zero > 0) {
    abort_argument(
      "This is a singular matrix: the first zero in its diagonal is [{zero}]."
    )
  }

  shape <- new_shape(if (is_2d(x)) as.integer(c(k, given[2])))
  out <- gather(
    on_device(x, work$device, work$working), lapply(c(k, given[2]), seq_len),
    given, shape
  )
  if (length(out) > 0) {
    cpp_solve_triangular(r, stored[1], k, is_upper, transposes, out)
  }
  on_device(out, work$device, work$type)
}

#' @include array.R
#' @exportMethod solve
set_pair_method("solve", function(a, b, ...) solve.cuda_array(a, b, ...))

# nolint start: object_name_linter.
#' @exportMethod backsolve
set_pair_method("backsolve", function(r, x, k = ncol(r), upper.tri = TRUE,
                                      transpose = FALSE, ...) {
  check_no_dots(...)
  solve_triangular(r, x, k, upper.tri, transpose)
})

# The generic's own default fails where `r` is one number.
setMethod("backsolve", "ANY", function(r, x, k = ncol(r), upper.tri = TRUE,
                                       transpose = FALSE, ...) {
  r <- as.matrix(r)
  base::backsolve(r, x, k, upper.tri, transpose, ...)
})

#' @exportMethod forwardsolve
set_pair_method("forwardsolve", function(l, x, k = ncol(l), upper.tri = FALSE,
                                         transpose = FALSE) {
  solve_triangular(l, x, k, upper.tri, transpose)
})
# nolint end
