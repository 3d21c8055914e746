# Matrix products.

#' Multiply matrices, and solve linear systems
#'
#' `%*%`, `crossprod()`, `tcrossprod()`, `solve()`, `chol()`, `backsolve()` and
#' `forwardsolve()` work on a [cuda_array()] as they do on an R matrix, and
#' return an array. One of the operands may be an ordinary R matrix. A GPU uses
#' NVIDIA's libraries cuBLAS and cuSOLVER, and the CPU uses R's own BLAS and
#' LAPACK.
#'
#' `cuda_matmul()` is the same as `%*%`, but lets you choose the kernel, and an
#' array to write the result to.
#'
#' @section Methods:
#' Use `"blas"` for real work. The other methods are the classic steps in
#' learning CUDA, which `vignette("matmul", "rcudaenv")` explains and times.
#'
#' * `"block"` uses a single block, with a thread for each element of the
#'   result. A block has at most 1,024 threads.
#' * `"grid"` uses a two-dimensional grid of blocks, again with a thread for
#'   each element.
#' * In `"tiled"`, the threads of each block share tiles of `a` and `b` in fast
#'   memory.
#'
#' @section Precision:
#' The result is "double" or "float", according to the rule in
#' [cuda_arithmetic]. Floats keep all 24 bits of their precision, because the
#' GPU's less precise TF32 mode is never used. R's BLAS has no floats, so the
#' CPU computes in double precision and rounds the result. On the CPU, the last
#' digit may depend on the number of threads that the BLAS uses. A missing value
#' may come out as either NA or NaN.
#'
#' @section Solvers:
#' The solvers wait for the device, so that they can give R's usual errors for a
#' matrix that is singular or not positive definite. For floats, the default
#' `tol` of `solve()` is `2^-23`. `chol()` doesn't support pivoting.
#'
#' @section Interrupts:
#' Ctrl-C and [setTimeLimit()] stop any of these functions within a second, and
#' may leave `out` partly written. A GPU finishes the work that it was given in
#' the background. To make interrupts possible, the CPU divides large problems
#' into parts. The parts have one fixed size for R's reference BLAS, and a
#' larger one for OpenBLAS, MKL, BLIS, FlexiBLAS and ATLAS.
#'
#' @param a,b The matrices or vectors to multiply. Each is a `cuda_array` or an
#'   ordinary R object.
#' @param method The kernel to use. See "Methods".
#' @param out An array with the size of the product, to which the product is
#'   written in place. It may be the same array as `a` or `b`.
#' @param device The device to use if none of the arguments is a `cuda_array`.
#'   See [rcudaenv-package].
#' @returns If `out` is given, `cuda_matmul()` returns it invisibly. Otherwise
#'   the result is a `cuda_array` if `a` or `b` is one, and an R matrix if
#'   neither is.
#' @examples
#' x <- cuda_array(cbind(1, cars$speed))
#' solve(crossprod(x), crossprod(x, cars$dist))
#'
#' cuda_matmul(diag(2), matrix(1:6, 2), method = "tiled")
#' @aliases %*%,cuda_array,cuda_array-method %*%,cuda_array,ANY-method
#'   %*%,ANY,cuda_array-method crossprod,cuda_array,cuda_array-method
#'   crossprod,cuda_array,ANY-method crossprod,ANY,cuda_array-method
#'   tcrossprod,cuda_array,cuda_array-method tcrossprod,cuda_array,ANY-method
#'   tcrossprod,ANY,cuda_array-method solve,cuda_array,cuda_array-method
#'   solve,cuda_array,ANY-method solve,ANY,cuda_array-method
#'   backsolve,cuda_array,cuda_array-method backsolve,cuda_array,ANY-method
#'   backsolve,ANY,ANY-method
#'   backsolve,ANY,cuda_array-method forwardsolve,cuda_array,cuda_array-method
#'   forwardsolve,cuda_array,ANY-method forwardsolve,ANY,cuda_array-method
#' @export
cuda_matmul <- function(a, b, method = c("blas", "block", "grid", "tiled"),
                        out = NULL, device = NULL) {
  check_required(a)
  check_required(b)
  method <- check_choice(method, product_methods, "method")
  method <- match(method, product_methods) - 1L
  product <- if (is.null(device)) cpp_plain_product(a, b, 0L, method, out)
  if (is.null(product)) {
    if (!is.null(out)) check_array(out, "out")
    device <- working_device(list(a, b, out), device)
    product <- convert_and_multiply(a, b, 0L, method, out, device)
  }
  if (!is.null(out)) {
    invisible(out)
  } else if (isS4(a) || isS4(b)) {
    product
  } else {
    take_back(product)
  }
}

# The back end identifies these by their position, counted from 0.
product_methods <- c("blas", "block", "grid", "tiled")

# `transposed` is 1 for crossprod(), 2 for tcrossprod(), and otherwise 0.
convert_and_multiply <- function(a, b, transposed, method = 0L, out = NULL,
                                 device = cpp_common_device(list(a, b))) {
  plan <- plan_product(a, b, transposed)
  type <- cpp_real_type(list(a, b))
  if (!is.null(out)) {
    check_fits(out, prod(plan$shape$dim), plan$shape$dim, "out", "the product")
    check_holds(out, type, "out", "a product")
  }

  working <- if (method == 0) library_type(type, device) else type
  is_same <- is_cuda_array(a) && identical(a, b)
  a <- on_device(a, device, working)
  b <- if (is_same) a else on_device(b, device, working)
  a@shape <- list(dim = plan$stored[[1]])
  b@shape <- list(dim = plan$stored[[2]])
  product <- cpp_plain_product(a, b, transposed, method, NULL)
  product@shape <- plan$shape
  if (!is.null(out)) {
    return(cuda_copy(out, product))
  }
  on_device(product, device, type)
}

# R's BLAS has no floats.
library_type <- function(type, device) if (device == "cpu") "double" else type

# The product's `shape`, and the dimensions that its factors are `stored` with.
plan_product <- function(a, b, transposed) {
  check_numbers_or_array(a, "a")
  check_numbers_or_array(b, "b")
  shapes <- list(shape_of(a), shape_of(b))
  if (transposed > 0) shapes[[transposed]] <- lapply(shapes[[transposed]], rev)
  left <- shapes[[1]][["dim"]]
  right <- shapes[[2]][["dim"]]
  if (length(left) != 2 || length(right) != 2) {
    outer <- outer_sizes(a, b, transposed)
    if (length(left) != 2) shapes[1] <- list(NULL)
    if (length(right) != 2) shapes[2] <- list(NULL)
    depth <- max(c(length(a), length(b)) / pmax(outer, 1))
    left <- c(outer[1], depth)
    right <- c(depth, outer[2])
  } else if (left[2] != right[1]) {
    abort_non_conformable(a, b)
  }
  unnamed <- list(NULL, NULL)
  dimnames <- c(
    (shapes[[1]][["dimnames"]] %||% unnamed)[1],
    (shapes[[2]][["dimnames"]] %||% unnamed)[2]
  )
  stored <- lapply(list(left, right), as.integer)
  shape <- new_shape(c(stored[[1]][1], stored[[2]][2]), dimnames)
  if (transposed > 0) stored[[transposed]] <- rev(stored[[transposed]])
  list(shape = shape, stored = stored)
}

# The dimensions of a product with a vector. Base R decides whether the vector
# is a row or a column: it multiplies small operands that have equal extents
# wherever these do.
outer_sizes <- function(a, b, transposed) {
  operator <- c("%*%", "crossprod", "tcrossprod")[transposed + 1]
  extents <- lapply(list(a, b), function(x) {
    if (is_2d(x)) dim(x) else length(x)
  })
  known <- unique(c(0, 1, unlist(extents)))
  if (max(known) >= 2^31) {
    abort_argument("A vector in a product must have under 2^31 elements.")
  }
  small <- lapply(extents, function(extent) {
    extent <- match(extent, known) - 1
    if (length(extent) == 2) array(0, extent) else numeric(extent)
  })
  dim <- unless_failing(dim(do.call(operator, small, envir = baseenv())))
  if (is.null(dim)) abort_non_conformable(a, b)
  known[dim + 1]
}

abort_non_conformable <- function(a, b) {
  abort_argument(
    "These are non-conformable arguments: {format_dim(dim(a) %||% length(a))}
     and {format_dim(dim(b) %||% length(b))}."
  )
}

#' @include array.R
#' @exportMethod "%*%"
set_pair_method("%*%", function(x, y) {
  cpp_plain_product(x, y, 0L, 0L, NULL) %||% convert_and_multiply(x, y, 0L)
})

#' @exportMethod crossprod
set_pair_method("crossprod", function(x, y = NULL, ...) {
  check_no_dots(...)
  y <- y %||% x
  cpp_plain_product(x, y, 1L, 0L, NULL) %||% convert_and_multiply(x, y, 1L)
})

#' @exportMethod tcrossprod
set_pair_method("tcrossprod", function(x, y = NULL, ...) {
  check_no_dots(...)
  y <- y %||% x
  cpp_plain_product(x, y, 2L, 0L, NULL) %||% convert_and_multiply(x, y, 2L)
})
