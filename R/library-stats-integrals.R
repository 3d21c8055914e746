# normal_expectation() and halton_normal(), in plain R and in kernels.

#' Integrate over a random effect
#'
#' `normal_expectation()` computes the expected value of `f(u)`, where `u` is a
#' standard normal variable, by adaptive Gauss-Hermite quadrature.
#' `halton_normal()` gives quasi-random normal draws, which are spread more
#' evenly than random ones. Use those for a simulated likelihood, when there are
#' too many random effects for quadrature. You can call both functions in plain
#' R, and inside the function of a [cuda_loglik()].
#'
#' @section Quadrature:
#' Each time the integral is evaluated, the nodes are centred on the mode of
#' `f(u) * dnorm(u)`, and scaled by the curvature at that mode. They are never
#' spread more widely than those for the standard normal itself. The rule
#' therefore suits an integrand that is smooth, positive and unimodal, as a
#' likelihood usually is. Other integrands, even polynomials, may need many more
#' nodes.
#'
#' If the integrand underflows to zero around `u = 0`, the search for the mode
#' first moves outwards in steps of 0.25, as far as 8 on either side. The
#' ordinary nodes for a standard normal are used if it finds no mode, or if the
#' integrand changes sign or touches zero at `u = 0`. To avoid underflow
#' altogether, let `f` return a sum of log densities, and set `log = TRUE`.
#'
#' The nodes are held fixed when the result is differentiated. The derivatives
#' therefore approximate those of the true integral, to the accuracy of the
#' rule, and a fit converges where they are zero. With one node, the value is
#' that of the Laplace approximation, but the derivatives are not.
#'
#' To integrate over two or three random effects, nest the calls.
#'
#' @section The number of nodes:
#' If you don't give `nodes`, 15 are used in plain R and by a likelihood's own
#' functions, such as `ll$value()`. [cuda_mle()] and [cuda_mle_many()] start
#' with 15 too, and then check their estimates with 31. They keep doubling the
#' number, up to 511, until doing so changes the log-likelihood by less than
#' 0.001, and changes each estimate and standard error by less than a thousandth
#' of that standard error. If that never happens, the fit is reported as not
#' converged. Profiles and bootstraps use the number of nodes that the fit
#' reached. Since `ll$value()` doesn't, take the maximised log-likelihood from
#' `logLik(fit)`.
#'
#' If you do give `nodes`, that number is used. The fit then estimates the
#' quadrature error by comparing with twice as many nodes. It warns if the error
#' is more than 0.5 in the log-likelihood, a tenth of a standard error in an
#' estimate, or 2% in a standard error.
#'
#' In both cases, `fit$quadrature` holds the number of `nodes` and those three
#' measures of `error`, and `summary()` prints them. The result of
#' `cuda_mle_many()` has them as an attribute.
#'
#' @section Draws:
#' Column `j` of the draws is [qnorm()] applied to the Halton sequence whose
#' base is the `j`th prime, starting from the sequence's first point. No random
#' numbers are used. Beyond about ten columns, neighbouring columns are
#' correlated unless `n` is in the thousands.
#'
#' @param f A function that takes one number and returns one number.
#' @param nodes The number of quadrature nodes, from 1 to 200, or `NULL` to let
#'   the fit choose. In compiled code it must be a constant.
#' @param log If `TRUE`, `f` returns the logarithm of the integrand, and the
#'   result is the logarithm of the expected value.
#' @param n,dim The number of draws, and of dimensions. There can be up to 1,000
#'   dimensions, and up to 1e8 numbers in all. In compiled code both must be
#'   constants, and the limit is 1e7 numbers.
#' @returns `normal_expectation()` returns a number. `halton_normal()` returns a
#'   matrix with a row for each draw and a column for each dimension.
#' @references Liu, Q. and Pierce, D. A. (1994). A note on Gauss-Hermite
#'   quadrature. *Biometrika*, 81, 624-629.
#' @seealso `vignette("subjects")`
#' @examples
#' normal_expectation(exp)
#' mean(exp(halton_normal(1000)))
#' exp(1 / 2)
#'
#' # Counts, with a random intercept for each spray
#' spray <- function(count, mu, log_sd) {
#'   normal_expectation(log = TRUE, function(u) {
#'     sum(dpois(count, exp(mu + exp(log_sd) * u), log = TRUE))
#'   })
#' }
#' start <- c(mu = 1, log_sd = 0)
#' cuda_loglik(spray, InsectSprays, start, group = "spray")$rows()
#' @export
normal_expectation <- function(f, nodes = NULL, log = FALSE) {
  check_required(f)
  check_function(f, "f")
  check_flag(log, "log")
  checked <- function(u) {
    value <- f(u)
    if (!is_numbers(value) || length(value) != 1) {
      abort_argument("{.arg f} must give one number, not {describe(value)}.")
    }
    value
  }
  lib_normal_expectation(checked, nodes, log)
}

#' @rdname normal_expectation
#' @export
halton_normal <- function(n, dim = 1) {
  check_required(n)
  check_size(n, "n", 1e8)
  check_size(dim, "dim", min(1000, 1e8 %/% n))
  primes <- 2
  while (length(primes) < dim) {
    candidate <- primes[length(primes)] + 1
    while (any(candidate %% primes == 0)) candidate <- candidate + 1
    primes <- c(primes, candidate)
  }
  matrix(stats::qnorm(vapply(primes, reflected_digits, numeric(n), n)), n)
}

lib_halton_normal <- function(n, dim = 1) {
  computed_in_r("halton_normal", n = n, dim = dim)
}

# 1 to `n` in this base, with their digits reflected about the point.
reflected_digits <- function(base, n) {
  rest <- seq_len(n)
  x <- 0
  place <- 1
  while (rest[n] > 0) {
    place <- place / base
    x <- x + rest %% base * place
    rest <- rest %/% base
  }
  x
}
