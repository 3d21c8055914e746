skip_on_cran_without_gpu()
skip_if_not_installed("numDeriv")

cars_row <- function(dist, speed, beta) {
  dnorm(dist, beta[1] + beta[2] * speed, 15, log = TRUE)
}

test_on_devices("a prior is added once, with its derivatives", {
  start <- list(beta = c(1, 3), spread = 2)
  prior <- function(beta, spread) {
    sum(dnorm(beta, 0, spread, log = TRUE)) + dgamma(spread, 3, log = TRUE)
  }
  ll <- cuda_loglik(cars_row, cars, start, prior = prior, device = device)
  joint <- plain_joint(cars_row, cars, start, prior)
  par <- unlist(start)
  expect_equal(ll$value(), joint(par))
  expect_equal(unname(ll$gradient()), numDeriv::grad(joint, par))
  expect_equal(unname(ll$hessian()), numDeriv::hessian(joint, par))
  expect_equal(ll$rows(), cars_row(cars$dist, cars$speed, start$beta))

  sets <- unname(rbind(par, par + 1))
  expect_equal(ll$value(sets), apply(sets, 1, joint))
  expect_equal(ll$gradient(sets), t(apply(sets, 1, ll$gradient)))
  expect_equal(
    update(ll, cars[1:5, ])$value(), sum(ll$rows()[1:5]) + prior(c(1, 3), 2)
  )
})

test_on_devices("long sums in a prior keep their factors and guards", {
  n <- 300
  other <- withr::with_seed(1, sample(n))
  start <- list(beta = c(1, 3), tau = 0.8, u = matrix(sin(1:(2 * n)), n))
  prior <- function(u, tau) {
    if (tau <= 0) {
      return(-Inf)
    }
    n * log(tau) - tau / 2 * (sum(u[, 1]^2) + sum((u[, 2] - u[other, 1])^2)) -
      mean(cos(t(u)[-1] * rep(1:2, n)[-1])) / tau - sqrt(sum(u[, 2]^2))
  }
  ll <- cuda_loglik(cars_row, cars, start, prior = prior, device = device)
  joint <- plain_joint(cars_row, cars, start, prior)
  par <- unlist(start)
  along <- cos(seq_along(par)) / 10
  moved <- function(step) joint(par + (step - 1) * along)
  at <- ll$evaluate()
  expect_equal(at$value, joint(par))
  expect_equal(sum(at$gradient * along), numDeriv::grad(moved, 1))
  expect_equal(along %*% at$hessian %*% along, numDeriv::hessian(moved, 1))
  expect_identical(ll$value(replace(start, "tau", -1)), -Inf)
})

test_on_devices("an error in a prior is R's, in a long loop too", {
  prior <- function(u) {
    total <- 0
    for (i in seq_along(u)) {
      if (u[i] > 5) stop("Too high.")
      total <- total - u[i]^2
    }
    total
  }
  start <- list(beta = c(1, 3), u = numeric(400))
  ll <- cuda_loglik(cars_row, cars, start, prior = prior, device = device)
  start$u[77] <- 6
  expect_error(
    ll$value(start), "`prior`.*Too high",
    class = "rcudaenv_error_row"
  )
})

test_that("a prior's mistakes are named", {
  with_prior <- function(prior, start = list(beta = c(1, 3))) {
    cuda_loglik(cars_row, cars, start, prior = prior)
  }
  expect_argument_error(with_prior("normal"), "`prior` must be a function")
  expect_argument_error(
    with_prior(\(beta, speed) 1), "`speed` of `prior` is not in"
  )
  expect_argument_error(with_prior(\(beta) 1, list(beta = 1:2, b = 1)), "`b`")
  expect_error(with_prior(\(beta) -beta^2), "`prior` must be one number")
  expect_error(with_prior(\(beta) log(-beta[1])), "`prior` is NaN at `start`")
})

test_that("a prior makes large diagonal matrices, and subscripts sparse ones", {
  links <- Matrix::bandSparse(150, k = 1, symmetric = TRUE) * 1
  prior <- function(a) sum(diag(a, 500)^2) + sum(a * links[2, ])
  ll <- cuda_loglik(\(y, a) y * a, list(y = 1), c(a = 3), prior = prior)
  expect_equal(ll$value(2), 2 + prior(2))
  expect_equal(unname(ll$gradient(2)), 1 + 1000 * 2 + 2)
})

test_that("a row can't take the determinant of a large sparse matrix", {
  row <- \(y, a) y * Matrix::determinant(Matrix::Diagonal(150, a))$modulus
  expect_error(
    cuda_loglik(row, list(y = 1), c(a = 3)), "Only a `prior`",
    class = "rcudaenv_error_compile"
  )
})

test_that("a penalised fit's sandwich has the spread of its estimates", {
  skip_if_not_installed("sandwich")
  withr::local_seed(1)
  y <- rnorm(100, 5)
  fit <- cuda_mle(cuda_loglik(
    function(y, mu) dnorm(y, mu, log = TRUE), list(y = y), c(mu = 0),
    prior = function(mu) dnorm(mu, 0, 0.05, log = TRUE)
  ))
  # The estimate is sum(y) / 500.
  expect_equal(c(sandwich::sandwich(fit)), sum((y - mean(y))^2) / 500^2)
})
