# Densities of simplexes, correlation matrices and covariance matrices, in plain
# R and in kernels.

#' The Dirichlet distribution
#'
#' `ddirichlet()` is the density of proportions that add up to 1. You can call
#' it in plain R, and inside the function or the `prior` of a [cuda_loglik()],
#' where it has exact derivatives in `x` and `alpha`.
#'
#' The density is that of all the proportions but one, so for two of them it is
#' [dbeta()]. It is zero if a proportion is negative, or if their sum differs
#' from 1 by more than 1e-6. It is NaN unless every `alpha` is positive and
#' finite.
#'
#' @param x A vector of proportions, or a matrix with one such vector in each
#'   row. A matrix with a single column counts as a vector.
#' @param alpha The concentrations. Give one for each proportion, or a single
#'   number for all. If `x` is a matrix, you can also give a matrix like it.
#' @param log Whether to give the logarithm of the density.
#' @returns A number, or one for each row of `x`.
#' @seealso [dlkj()] and [dwishart()]. "Constraints" in [cuda_mle()] says how to
#'   keep a parameter on a simplex.
#' @examples
#' ddirichlet(c(0.2, 0.3, 0.5), c(1, 2, 3))
#'
#' # How variable are the shares of a flower's four measurements?
#' shares <- proportions(as.matrix(iris[1:4]), 1)
#' ll <- cuda_loglik(
#'   function(shares, alpha) ddirichlet(shares, alpha, log = TRUE),
#'   list(shares = shares), list(alpha = rep(1, 4))
#' )
#' cuda_mle(ll, lower = 0)
#' @export
ddirichlet <- function(x, alpha, log = FALSE) {
  if (missing(x) || !is_numbers(x) || length(x) == 0 || length(dim(x)) > 2) {
    abort_must_be(x, "x", "a vector or a matrix of proportions")
  }
  if (missing(alpha) || !is_numbers(alpha) || !suits_shares(alpha, x)) {
    abort_must_be(alpha, "alpha", "one number, or one for each proportion")
  }
  check_flag(log, "log")
  lib_ddirichlet(x, alpha, log)
}

lib_ddirichlet <- function(x, alpha, log = FALSE) {
  if (!suits_shares(alpha, x)) stop("`alpha` and `x` don't conform.")
  # With a simplex in each column, a vector of concentrations is recycled.
  shares <- if (is_several(x)) t(x) else x
  alpha <- bare_numbers(if (is_several(alpha)) t(alpha) else alpha)
  alpha <- rep_len(alpha, length(x))
  each <- function(terms) {
    if (is_several(x)) colSums(matrix(terms, ncol(x))) else sum(terms)
  }
  shares <- bare_numbers(shares)
  value <- elementwise(
    dirichlet_density, each(elementwise(dirichlet_term, shares, alpha)),
    each(alpha), each(shares), each(shares < 0), each(alpha <= 0)
  )
  if (log) value else exp(value)
}

# Whether `x` has several simplexes, one in each row.
is_several <- function(x) is.matrix(x) && nrow(x) > 1 && ncol(x) > 1

suits_shares <- function(alpha, x) {
  if (is_several(alpha)) {
    return(is_several(x) && all(dim(alpha) == dim(x)))
  }
  count <- if (is_several(x)) ncol(x) else length(x)
  length(alpha) == 1 || length(alpha) == count
}

# A wrong `x` or `alpha` is left for dirichlet_density() to answer.
dirichlet_term <- function(x, alpha) {
  is_idle <- x < 0 | alpha <= 0 | x == 0 & alpha == 1
  if (isTRUE(is_idle)) 0 else (alpha - 1) * log(x) - lgamma(alpha)
}

# From sums over one simplex. The last two count elements that are out of range.
dirichlet_density <- function(terms, concentration, total, bad_x, bad_alpha) {
  if (is.na(bad_x + bad_alpha)) {
    total + concentration
  } else if (bad_alpha > 0 || concentration == Inf) {
    NaN
  } else if (bad_x > 0 || abs(total - 1) > support_tolerance) {
    -Inf
  } else {
    terms + lgamma(concentration)
  }
}

# How far a sum, a diagonal or a symmetry may be off. It allows for typed
# numbers, as the check of a constrained start does.
support_tolerance <- 1e-6

#' The LKJ and Wishart distributions
#'
#' `dlkj()` is a density of correlation matrices, and `dwishart()` one of
#' covariance matrices. You can call them in plain R, and inside the function or
#' the `prior` of a [cuda_loglik()], where they have exact derivatives in the
#' matrix and in every parameter.
#'
#' The LKJ density, of Lewandowski, Kurowicka and Joe, is proportional to
#' `det(x)^(eta - 1)`. It is uniform if `eta` is 1, and larger values favour
#' weaker correlations. The Wishart distribution is the one that
#' [stats::rWishart()] draws from, and its mean is `df * Sigma`.
#'
#' Both include their normalising constants, and are densities of the distinct
#' elements of `x`. They are zero unless `x` is symmetric and positive definite,
#' and for `dlkj()` has ones on its diagonal. The symmetry and the ones may be
#' off by a relative 1e-6. An invalid value of `eta`, `df` or `Sigma` gives NaN.
#'
#' @section A prior for a covariance matrix:
#' There is no constraint for a covariance matrix, so give [cuda_mcmc()] its
#' standard deviations `s` and its correlation matrix `R`. A density of the
#' covariance matrix then needs the Jacobian of that change, which is
#' `prod(2 * s^d)` in `d` dimensions. Pass this `prior` to [cuda_loglik()], and
#' use `R * (s %o% s)` in the likelihood too:
#'
#' ```r
#' prior <- function(s, R) {
#'   d <- length(s)
#'   dwishart(R * (s %o% s), df = 5, Sigma = diag(d), log = TRUE) +
#'     sum(log(2 * s^d))
#' }
#' ```
#'
#' Then sample with `lower = list(s = 0)` and
#' `constraints = list(R = "correlation")`. Separate priors for `s` and `R`,
#' such as [dexp()] and `dlkj()`, need no Jacobian.
#'
#' @param x A square matrix. For its size in compiled code, see [cuda_limits].
#' @param eta The shape, a positive number.
#' @param df The degrees of freedom, a number above `nrow(x) - 1`.
#' @param Sigma The scale, a symmetric and positive definite matrix like `x`.
#' @inheritParams ddirichlet
#' @returns A number.
#' @seealso [ddirichlet()]. "Constraints" in [cuda_mle()] says how to keep a
#'   parameter a correlation matrix.
#' @examples
#' dlkj(cor(trees), eta = 2)
#'
#' # The uniform density is 1 over the volume of the 3 by 3 correlations.
#' c(dlkj(diag(3), 1), 2 / pi^2)
#'
#' scatter <- 30 * cov(trees)
#' dwishart(scatter, df = 30, Sigma = cov(trees), log = TRUE)
#' @export
dlkj <- function(x, eta, log = FALSE) {
  check_square(x, "x")
  check_single(eta, "eta")
  check_flag(log, "log")
  value <- log_dlkj(as.matrix(x), as.double(eta), root_in_r)
  if (log) value else exp(value)
}

# nolint start: object_name_linter.

#' @rdname dlkj
#' @export
dwishart <- function(x, df, Sigma, log = FALSE) {
  check_square(x, "x")
  check_single(df, "df")
  check_square(Sigma, "Sigma")
  if (NROW(Sigma) != NROW(x)) {
    abort_argument(
      "{.arg Sigma} must have as many rows as {.arg x}, which is {NROW(x)}, not
       {NROW(Sigma)}."
    )
  }
  check_flag(log, "log")
  value <- log_dwishart(as.matrix(x), sum(df, 0), as.matrix(Sigma), root_in_r)
  if (log) value else exp(value)
}

lib_dwishart <- function(x, df, Sigma, log = FALSE) {
  if (length(df) != 1) stop("`df` must be one number.")
  if (NROW(Sigma) != NROW(x)) stop("`Sigma` and `x` don't conform.")
  value <- log_dwishart(as.matrix(x), sum(df), as.matrix(Sigma), try_chol)
  if (log) value else exp(value)
}

# nolint end

lib_dlkj <- function(x, eta, log = FALSE) {
  if (length(eta) != 1) stop("`eta` must be one number.")
  value <- log_dlkj(as.matrix(x), sum(eta), try_chol)
  if (log) value else exp(value)
}

check_square <- function(x, arg) {
  if (missing(x) || !is_numbers(x) || length(x) == 0 ||
        !identical(dim(x) %||% c(length(x), 1L), rep(NROW(x), 2))) {
    abort_must_be(x, arg, "a square matrix")
  }
}

check_single <- function(x, arg) {
  if (missing(x) || !is_numbers(x) || length(x) != 1) {
    abort_must_be(x, arg, "one number")
  }
}

# As try_chol(), for a matrix of any size.
root_in_r <- function(x) unless_failing(chol(x)) %||% (0 * x)

# Whether `x`, whose Cholesky factor is `root`, is a covariance matrix.
is_covariance <- function(x, root) {
  sd <- sqrt(abs(diag(x)))
  is_symmetric <- all(abs(x - t(x)) <= support_tolerance * outer(sd, sd))
  isTRUE(is_symmetric & all(diag(root) > 0 & diag(root) < Inf))
}

# The constant is a product over the partial correlations of a vine. There are
# `m` of them whose density is proportional to (1 - r^2)^(eta + (m - 3) / 2).
log_dlkj <- function(x, eta, root_of) {
  root <- root_of(x)
  if (anyNA(x) || is.na(eta)) {
    sum(x) + eta
  } else if (eta <= 0 || eta == Inf) {
    NaN
  } else if (!is_covariance(x, root) ||
               any(abs(diag(x) - 1) > support_tolerance)) {
    -Inf
  } else {
    m <- seq_len(nrow(x) - 1)
    2 * (eta - 1) * sum(log(diag(root))) -
      sum(m * lbeta(eta + (m - 1) / 2, 0.5))
  }
}

log_dwishart <- function(x, df, scale, root_of) {
  k <- nrow(x)
  root <- root_of(x)
  scale_root <- root_of(scale)
  if (anyNA(x) || is.na(df) || anyNA(scale)) {
    sum(x) + df + sum(scale)
  } else if (df <= k - 1 || df == Inf || !is_covariance(scale, scale_root)) {
    NaN
  } else if (!is_covariance(x, root)) {
    -Inf
  } else {
    z <- backsolve(scale_root, t(root), transpose = TRUE)
    log_gamma <- k * (k - 1) / 4 * log(pi) + sum(lgamma((df + 1 - 1:k) / 2))
    (df - k - 1) * sum(log(diag(root))) - df * sum(log(diag(scale_root))) -
      sum(z * z) / 2 - df * k / 2 * log(2) - log_gamma
  }
}
