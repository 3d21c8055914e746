# Arrays of random numbers.

#' Draw random numbers on a device
#'
#' Each call takes a 64-bit key from R's generator, so [set.seed()] governs it.
#' The numbers have the same bits on every device, though they are not those of
#' [runif()] and [rnorm()].
#'
#' @details
#' The generator is Philox4x32-10, of Salmon and others. Its counter `i` gives
#' elements `2 * i + 1` and `2 * i + 2`, so a longer draw with the same seed
#' starts with a shorter one. A uniform has 52 random bits, or 23 in a float,
#' and is never 0 or 1 before it is scaled. Normals come from pairs of uniforms
#' by Box and Muller's method.
#'
#' @inheritParams cuda_empty
#' @param min,max,mean,sd Single finite numbers.
#' @param type `"double"` or `"float"`.
#' @returns A [cuda_array()].
#' @references Salmon, J. K., Moraes, M. A., Dror, R. O. and Shaw, D. E. (2011).
#'   Parallel random numbers: as easy as 1, 2, 3. *SC '11*.
#' @examples
#' set.seed(1)
#' x <- cuda_runif(1e6)
#' y <- cuda_runif(1e6)
#' 4 * mean(x^2 + y^2 < 1)
#'
#' cuda_rnorm(c(2, 3), sd = 10, type = "float")
#' @export
cuda_runif <- function(dim, min = 0, max = 1, type = "double", device = NULL) {
  check_number(min, "min")
  check_number(max, "max", least = min)
  check_number(as.double(max) - min, "max - min")
  draw(FALSE, min, as.double(max) - min, dim, type, device)
}

#' @rdname cuda_runif
#' @export
cuda_rnorm <- function(dim, mean = 0, sd = 1, type = "double", device = NULL) {
  check_number(mean, "mean")
  check_number(sd, "sd", least = 0)
  draw(TRUE, mean, sd, dim, type, device)
}

draw <- function(is_normal, location, scale, dim, type, device) {
  out <- cuda_empty(dim, check_type(type, real_types), device)
  cpp_array_draw(is_normal, location, scale, new_key(), out)
  out
}

# A key for the Philox generator. It comes from R's, so set.seed() governs it.
new_key <- function() floor(2^32 * stats::runif(2))
