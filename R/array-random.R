# Arrays of random numbers.

#' Draw random numbers on a device
#'
#' These functions make an array of uniform or normal random numbers. Each call
#' takes a 64-bit key from R's generator, so you can reproduce the result with
#' [set.seed()]. The numbers are exactly the same on every device, but they are
#' not the ones that [runif()] and [rnorm()] would give.
#'
#' @details
#' The generator is Philox4x32-10 (Salmon et al., 2011), which computes random
#' numbers from a key and a counter. The counter value `i` gives elements
#' `2 * i + 1` and `2 * i + 2`. So with the same seed, a long array begins with
#' the same numbers as a shorter one.
#'
#' A uniform number has 52 random bits, or 23 if it is a float. Before it is
#' scaled to `min` and `max`, it is never exactly 0 or 1. Normal numbers are
#' made from pairs of uniform ones by the Box-Muller method.
#'
#' @inheritParams cuda_empty
#' @param min,max,mean,sd The parameters of the distribution. Each is a single
#'   finite number.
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
