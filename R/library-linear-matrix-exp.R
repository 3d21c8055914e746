# matrix_exp(), in plain R and in kernels.

#' The exponential of a matrix
#'
#' `matrix_exp()` computes the matrix exponential. If `Q` is the matrix of
#' transition rates of a Markov process, `matrix_exp(Q * t)` is the matrix of
#' its transition probabilities over the time `t`. You can call it in plain R,
#' and inside the function of a [cuda_loglik()], where its derivatives are
#' exact.
#'
#' The method is scaling and squaring with a Taylor series, so rates that are
#' equal need no special care.
#'
#' Inside a likelihood, a matrix that depends on the parameters alone, as it
#' does when visits are evenly spaced, is exponentiated once for all the rows.
#'
#' @param x A square matrix. For its size in compiled code, see [cuda_limits].
#' @returns A matrix with the same dimensions as `x`.
#' @seealso `vignette("subjects")`
#' @examples
#' rates <- rbind(c(-1, 1, 0), c(0, -1, 1), c(0, 0, 0))
#' matrix_exp(rates * 2)
#' dpois(0:1, 2)
#' @export
matrix_exp <- function(x) {
  check_required(x)
  if (!is_numbers(x) || length(dim(x)) > 2 || NROW(x) != NCOL(x)) {
    abort_argument("{.arg x} must be a square matrix, not {describe(x)}.")
  }
  `dimnames<-`(scale_and_square(matrix(as.double(x), NROW(x))), dimnames(x))
}

lib_matrix_exp <- function(x) {
  `dimnames<-`(corner_like(scale_and_square(small_square(x)), x), dimnames(x))
}

# Taylor's series to degree 16 is exact to rounding for a norm up to 0.78
# (Al-Mohy and Higham, 2011). It is summed in powers of x^4 (Paterson and
# Stockmeyer, 1973). Nothing divides by a difference of eigenvalues.
scale_and_square <- function(x) {
  norm <- sqrt(sum(stop_gradient(x)^2)) / 0.75
  halvings <- if (isTRUE(norm > 1 & norm < Inf)) ceiling(log2(norm)) else 0
  x <- x * libm_pow(0.5, halvings)
  square <- x %*% x
  cube <- square %*% x
  fourth <- square %*% square
  terms_from <- function(k) {
    a <- taylor_coefficients[k + 1:4]
    a[4] * cube + a[3] * square + a[2] * x + diag(a[1], nrow(x))
  }
  y <- taylor_coefficients[17] * fourth + terms_from(12)
  y <- y %*% fourth + terms_from(8)
  y <- y %*% fourth + terms_from(4)
  y <- y %*% fourth + terms_from(0)
  for (i in seq_len(halvings)) y <- y %*% y
  y
}

taylor_coefficients <- 1 / factorial(0:16)
