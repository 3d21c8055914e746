# Oracles for priors and for Laplace's method, in plain R.

# The joint log density as a function of the flat `start`. `fn` must work on
# whole columns.
plain_joint <- function(fn, data, start, prior) {
  function(flat) {
    par <- relist_like(flat, start)
    call <- function(f, values) {
      do.call(f, values[intersect(names(values), names(formals(f)))])
    }
    sum(call(fn, c(par, data))) + as.numeric(call(prior, par))
  }
}

# Laplace's approximation at the start, by Newton's method on numDeriv's
# derivatives. It is for a few random effects.
plain_laplace <- function(fn, data, start, prior, random) {
  joint <- plain_joint(fn, data, start, prior)
  flat <- unlist(start)
  is_random <- rep(names(start) %in% random, lengths(start))
  # The shift gives numDeriv's relative steps a good size near zero.
  given <- function(u) joint(replace(flat, is_random, u - 1))
  u <- optim(
    flat[is_random] + 1, given,
    method = "BFGS", control = list(fnscale = -1, reltol = 1e-13)
  )$par
  u <- u - solve(numDeriv::hessian(given, u), numDeriv::grad(given, u))
  information <- -numDeriv::hessian(given, u)
  given(u) - c(determinant(information / (2 * pi))$modulus) / 2
}

# The gradient must be that of the value, which other checks tie to plain R.
expect_exact_gradient <- function(ll, tolerance = 1e-6) {
  par <- unlist(ll$start)
  slopes <- numDeriv::grad(ll$value, par, method.args = list(r = 2, d = 1e-3))
  expect_equal(unname(ll$gradient()), slopes, tolerance = tolerance)
}

expect_plain_laplace <- function(fn, data, start, prior, random, device, ...) {
  ll <- cuda_loglik(
    fn, data, start,
    prior = prior, random = random, device = device, ...
  )
  expected <- plain_laplace(fn, data, start, prior, random)
  expect_equal(ll$value(), expected, tolerance = 1e-7)
  expect_exact_gradient(ll)
}

normal_log_density <- function(gaps, covariance) {
  root <- chol(covariance)
  z <- backsolve(root, gaps, transpose = TRUE)
  sum(dnorm(z, log = TRUE)) - sum(log(diag(root)))
}

# Observes each element of `u` twice, with normal errors. The marginal is then
# normal, so Laplace's method is exact. `covariance(a)` is that of `u`.
expect_normal_field <- function(prior, covariance, n, device) {
  withr::local_seed(1)
  data <- list(y = rnorm(2 * n), at = rep(seq_len(n), 2))
  ll <- cuda_loglik(
    function(y, at, mu, u) dnorm(y, mu + u[at], log = TRUE), data,
    list(mu = 0.1, a = c(0.3, -0.4), u = numeric(n)),
    prior = prior, random = "u", device = device
  )
  exact <- function(par) {
    whole <- as.matrix(covariance(par[-1]))[data$at, data$at] + diag(2 * n)
    normal_log_density(data$y - par[1], whole)
  }
  par <- unname(unlist(ll$start))
  slopes <- numDeriv::grad(exact, par, method.args = list(r = 3, d = 0.05))
  expect_equal(ll$value(), exact(par), tolerance = 1e-10)
  expect_equal(unname(ll$gradient()), slopes, tolerance = 1e-6)
}
