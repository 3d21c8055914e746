# normal_expectation() and halton_normal(), in plain R and in kernels.

#' Integrate over a random effect
#'
#' `normal_expectation()` gives the expected value of `f(u)` for a standard
#' normal `u`, by adaptive Gauss-Hermite quadrature. `halton_normal()` gives
#' evenly spread normal draws, for a simulated likelihood in more dimensions.
#' Both work in plain R, and inside the function of a [cuda_loglik()].
#'
#' @section Quadrature:
#' At each evaluation, the nodes are centred on the peak of the integrand times
#' the normal density, and scaled by its curvature there. They spread no wider
#' than the normal's own. So the rule suits a likelihood: a smooth, positive
#' integrand with one peak. Others, polynomials too, may need many more nodes.
#'
#' Where the integrand underflows about `u = 0`, the peak is looked for in steps
#' of 0.25 out to 8. If none is found, or the integrand changes sign or touches
#' zero at `u = 0`, the nodes are the normal's own. Sums of log densities, with
#' `log = TRUE`, never underflow.
#'
#' Derivatives hold the nodes fixed, so they are those of the true integral to
#' the accuracy of the rule, and a fit ends where they vanish. One node gives
#' the value of Laplace's approximation, but not its derivatives.
#'
#' Calls can be nested, for two or three effects.
#'
#' @section The number of nodes:
#' Without `nodes`, plain R and a likelihood's own functions use 15.
#' [cuda_mle()] and [cuda_mle_many()] start there, and confirm their estimates
#' with 31. They go on doubling, up to 511, until that changes the
#' log-likelihood by under 0.001, and each estimate and standard error by under
#' a thousandth of that standard error. A fit that hasn't settled by then has
#' not converged. Profiles and bootstraps use the count that the fit reached,
#' so take the maximum from `logLik(fit)`, not from `ll$value()`.
#'
#' A count that you give is used as it is. The fit measures its error against
#' twice as many, and warns if that is over 0.5 in the log-likelihood, a tenth
#' of a standard error in an estimate, or 2% in a standard error.
#'
#' Either way, `fit$quadrature` has the `nodes` and those three measures of
#' `error`, which `summary()` prints. For `cuda_mle_many()` it is an attribute.
#'
#' @section Draws:
#' Column `j` is [qnorm()] of the Halton sequence in the `j`th prime, from its
#' first point. They use no random numbers. Beyond about ten columns,
#' neighbouring ones are correlated unless `n` is in the thousands.
#'
#' @param f A function of one number, that gives one number.
#' @param nodes How many, from 1 to 200, or `NULL` for a fit to choose. In a
#'   kernel, it is a constant.
#' @param log Whether `f` and the result are both logarithms.
#' @param n,dim The rows and columns: at most 1e8 numbers, in up to 1,000
#'   columns. In a kernel they are constants, for up to 1e7 numbers.
#' @returns `normal_expectation()` gives a number, and `halton_normal()` a
#'   matrix with a row for each draw.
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
