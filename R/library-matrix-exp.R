#' The exponential of a matrix
#'
#' For a Markov process with the rates `Q`, `matrix_exp(Q * t)` has the
#' probabilities of each move in the time `t`. It works in plain R, and inside
#' the function of a [cuda_loglik()], where it has exact derivatives.
#'
#' It scales and squares a Taylor series, so equal rates need no special care.
#' In a kernel, compiling its derivatives takes seconds for 3 rows, and up to a
#' minute or two for 4 or 5. The cache keeps the result. A matrix that depends
#' on the parameters alone, as with evenly spaced visits, adds nothing to that.
#'
#' @param x A square matrix. In a kernel it has at most 16 rows.
#' @returns A matrix like `x`.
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
