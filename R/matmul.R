#' Multiply matrices, and solve linear systems
#'
#' `%*%`, `crossprod()`, `tcrossprod()`, `solve()`, `chol()`, `backsolve()` and
#' `forwardsolve()` work on a [cuda_array()] as they do in R, and give an array.
#' One operand may be a plain R matrix. A GPU uses cuBLAS and cuSOLVER, and the
#' CPU R's own BLAS and LAPACK. `cuda_matmul()` is `%*%` with a choice of
#' kernel, and of where the result goes.
#'
#' @section Methods:
#' `"blas"` is for real work. The others are the classic steps in learning CUDA,
#' which `vignette("matmul", "rcudaenv")` explains and times.
#'
#' * `"block"`: one block, with a thread for each element of the result. A block
#'   has at most 1,024 threads.
#' * `"grid"`: a two-dimensional grid of blocks, with a thread for each element.
#' * `"tiled"`: blocks that share tiles of `a` and `b` in fast memory.
#'
#' @section Precision:
#' Results are "double", or "float" by the rule in [cuda_arithmetic]. Floats
#' keep all their 24 bits: TF32 is never used. R's BLAS has no floats, so the
#' CPU works in doubles and rounds the result. The last digit there may depend
#' on the BLAS's number of threads. A missing value may come out as NA or NaN.
#'
#' @section Solvers:
#' They wait for the device, to raise R's errors for a singular or indefinite
#' matrix. For floats, the default `tol` of `solve()` is `2^-23`. `chol()` has
#' no `pivot`. Ctrl-C lets a library's call finish first.
#'
#' @param a,b Matrices or vectors, each a `cuda_array` or a plain R one.
#' @param method The kernel. See below.
#' @param out An array of the product's size, to write it to in place. It may be
#'   `a` or `b`.
#' @param device Where to work, if nothing is an array. See [rcudaenv-package].
#' @returns `out`, invisibly, if it is given. Otherwise a `cuda_array` if `a` or
#'   `b` is one, and an R matrix if neither is.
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
#'   backsolve,ANY,cuda_array-method forwardsolve,cuda_array,cuda_array-method
#'   forwardsolve,cuda_array,ANY-method forwardsolve,ANY,cuda_array-method
#' @export
cuda_matmul <- function(a, b, method = c("blas", "block", "grid", "tiled"),
                        out = NULL, device = NULL) {
  method <- check_choice(method, product_methods, "method")
  if (!is.null(out)) check_array(out, "out")
  device <- working_device(list(a, b, out), device)
  product <- multiply(a, b, "%*%", device, method, out)
  if (!is.null(out)) {
    invisible(out)
  } else if (is_cuda_array(a) || is_cuda_array(b)) {
    product
  } else {
    download(product)
  }
}

# In the order of the back end's.
product_methods <- c("blas", "block", "grid", "tiled")

multiply <- function(a, b, operator, device = common_device(list(a, b)),
                     method = "blas", out = NULL) {
  plan <- plan_product(a, b, operator)
  size <- prod(plan$shape$dim)
  if (method == "block") check_one_block(plan$shape$dim)
  type <- real_type(list(a, b))
  if (!is.null(out)) {
    check_fits(out, size, plan$shape$dim, "out", "the product")
    check_holds(out, type, "out", "a product")
  }

  working <- if (method == "blas") library_type(type, device) else type
  a <- on_device(a, device, working)
  b <- on_device(b, device, working)
  is_direct <- !is.null(out) && out@type == working &&
    !identical(out@pointer, a@pointer) && !identical(out@pointer, b@pointer)
  product <- if (is_direct) out else new_array(working, device, size, plan$shape)
  cpp_multiply(
    a@pointer, b@pointer, plan$sizes, plan$transposed,
    match(method, product_methods) - 1L, product@pointer
  )
  if (!is.null(out)) {
    cpp_array_copy(product@pointer, out@pointer)
  } else if (working == type) {
    product
  } else {
    copy_of(product, type)
  }
}

# R's BLAS has no floats.
library_type <- function(type, device) if (device == "cpu") "double" else type

check_one_block <- function(dim) {
  if (prod(dim) > 1024) {
    abort_argument(c(
      "The {format_dim(dim)} product is too large for {.code method = \"block\"}.",
      x = "It needs a thread for each of its {format_count(prod(dim))} elements,
           and one block has at most 1,024 threads.",
      i = "{.code method = \"grid\"} uses as many blocks as it takes."
    ))
  }
}

# The product's `shape`; its rows, depth and columns as `sizes`; and which
# operand is stored `transposed`, or 0.
plan_product <- function(a, b, operator) {
  check_numbers_or_array(a, "a")
  check_numbers_or_array(b, "b")
  shapes <- list(shape_of(a), shape_of(b))
  transposed <- switch(operator, crossprod = 1L, tcrossprod = 2L, 0L)
  if (transposed > 0) shapes[[transposed]] <- lapply(shapes[[transposed]], rev)
  left <- shapes[[1]][["dim"]]
  right <- shapes[[2]][["dim"]]
  if (length(left) != 2 || length(right) != 2) {
    outer <- outer_sizes(a, b, operator)
    if (length(left) != 2) {
      left <- c(outer[1], length(a) / max(outer[1], 1))
      shapes[[1]] <- list()
    }
    if (length(right) != 2) {
      right <- c(length(b) / max(outer[2], 1), outer[2])
      shapes[[2]] <- list()
    }
  } else if (left[2] != right[1]) {
    abort_non_conformable(a, b)
  }
  unnamed <- list(NULL, NULL)
  dimnames <- c(
    (shapes[[1]][["dimnames"]] %||% unnamed)[1],
    (shapes[[2]][["dimnames"]] %||% unnamed)[2]
  )
  sizes <- as.integer(c(left, right[2]))
  list(
    shape = new_shape(sizes[-2], dimnames), sizes = sizes,
    transposed = transposed
  )
}

# Whether a vector is a row or a column is up to base R, which is asked about
# small operands whose extents are equal where these are.
outer_sizes <- function(a, b, operator) {
  extents <- lapply(list(a, b), \(x) if (length(dim(x)) == 2) dim(x) else length(x))
  known <- unique(c(0, 1, unlist(extents)))
  if (max(known) >= 2^31) {
    abort_argument("A vector in a product must have under 2^31 elements.")
  }
  small <- lapply(extents, function(extent) {
    extent <- match(extent, known) - 1
    if (length(extent) == 2) array(0, extent) else numeric(extent)
  })
  dim <- tryCatch(dim(do.call(operator, small, envir = baseenv())), error = \(error) NULL)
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
set_pair_method("%*%", function(x, y) multiply(x, y, "%*%"))

#' @exportMethod crossprod
set_pair_method("crossprod", function(x, y = NULL, ...) {
  check_no_dots(...)
  multiply(x, y %||% x, "crossprod")
})

#' @exportMethod tcrossprod
set_pair_method("tcrossprod", function(x, y = NULL, ...) {
  check_no_dots(...)
  multiply(x, y %||% x, "tcrossprod")
})
