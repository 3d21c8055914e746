#' Sum a log-sum-exp over rows, for many parameter sets
#'
#' For each parameter set `i`, the sum over `j` of
#' `log(sum(exp(a[[i]] + b[[i]] * t[j])))`: the normaliser of a multinomial
#' logit, and the likelihood of several mixtures. All sets are evaluated
#' together, in double precision.
#'
#' @section Accuracy:
#' The answer is R's, except where R would overflow, underflow or round:
#' `cudaLog(1000, 0, 1)` is 1000, not `Inf`. A term of `-Inf` counts as zero.
#' `NA`, `NaN` and `Inf` propagate as in R, and where `NA` meets `NaN` the
#' result is `NA`. Adding up the rows costs no accuracy, however many they are.
#'
#' One device gives the same bits on every run, and the CPU does so for any
#' number of threads. Different devices agree to rounding.
#'
#' @section Limits:
#' A set has from 1 to 100,000 terms. Only memory limits the number of sets and
#' rows. With no rows the result is 0. A GPU shares out rows and sets, but not
#' terms. Below a few hundred rows, most of the time goes to sending the sets.
#'
#' @param a,b The intercepts and slopes of the terms. Each is a list with a
#'   numeric vector for each set, a matrix with a row for each set, or a vector
#'   for one set. In lists, the sets may differ in length. Nothing is recycled.
#' @param t A numeric or logical vector with a value for each row, or a
#'   [cuda_array()] of any type, which saves copying it at every call. Its
#'   dimensions are ignored.
#' @param iterations How many sets to evaluate, from the first. The default is
#'   all. The other sets are not read.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. If `t` is a
#'   `cuda_array`, the work runs where `t` is, and another device is an error.
#'   Otherwise see [rcudaenv-package] for the default.
#' @returns An unnamed double vector, with an element for each set.
#' @examples
#' t <- runif(1000)
#' a <- c(0, 0.5, -1)
#' b <- c(0, -1, 2)
#' cudaLog(a, b, t)
#' sum(vapply(t, function(x) log(sum(exp(a + b * x))), numeric(1)))
#'
#' # Many sets at once, with the data kept on the device
#' on_device <- cuda_array(t)
#' cudaLog(matrix(rnorm(15), 5), matrix(rnorm(15), 5), on_device)
#' @export
cudaLog <- function(a, b, t, iterations = NULL, # nolint: object_name_linter.
                    device = NULL) {
  check_required(a)
  check_required(b)
  check_required(t)
  if (!cpp_are_plain_sets(a, b, iterations)) check_sets(a, b, iterations)

  if (is_cuda_array(t)) {
    if (!is.null(device)) check_array_device(t, device, "`t`")
    cpp_log_sum_exp(a, b, iterations, t@pointer, t@device)
  } else {
    check_numbers_or_array(t, "t")
    cpp_log_sum_exp(a, b, iterations, t, resolve_device(device))
  }
}
