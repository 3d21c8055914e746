skip_on_cran()

test_that("a standard deviation of zero leaves the other errors", {
  for (seed in c(1, 3, 4)) {
    withr::local_seed(seed)
    rows <- data.frame(g = rep(1:20, each = 6), x = rnorm(120))
    rows$y <- rows$x + rep(c(-1, 1), 60)
    ll <- cuda_loglik(
      function(y, x, g, u, b) dnorm(y, b * x + u[g], log = TRUE), rows,
      list(u = numeric(20), b = 0, s = 1),
      prior = function(u, s) sum(dnorm(u, 0, s, log = TRUE)), random = "u"
    )
    for (lower in list(NULL, c(s = 0))) {
      fit <- suppressWarnings(cuda_mle(ll, lower = lower))
      expect_true(fit$converged)
      expect_lt(fit$par$s, 1e-3)
      expect_equal(fit$par$b, coef(lm(y ~ 0 + x, rows))[[1]], tolerance = 1e-5)
      expect_equal(vcov(fit)[1, 1], 1 / sum(rows$x^2), tolerance = 1e-3)
    }
  }
})

test_that("only the variance that runs off is blamed", {
  rows <- data.frame(y = log(c(UKgas)), t = seq_along(UKgas))
  ll <- cuda_loglik(
    function(y, t, u, s, noise) dnorm(y, u[t] + s[t], exp(noise), log = TRUE),
    rows, list(noise = -2, l = c(-2, -2), u = 0 * rows$y, s = 0 * rows$y),
    prior = function(u, s, l) {
      years <- s[1:105] + s[2:106] + s[3:107] + s[4:108]
      sum(dnorm(diff(u), 0, exp(l[1]), log = TRUE)) +
        sum(dnorm(years, 0, exp(l[2]), log = TRUE))
    },
    random = c("u", "s")
  )
  expect_warning(fit <- cuda_mle(ll), "maximum: `noise` runs off")

  # Without noise, the changes over a year are a moving average.
  changes <- diff(rows$y, 4)
  exact <- optim(c(-3, -3), method = "BFGS", hessian = TRUE, function(l) {
    own <- exp(2 * l[1]) * 4:1 + exp(2 * l[2]) * c(2, -1, 0, 0)
    -normal_log_density(changes, toeplitz(c(own, numeric(100))))
  })
  expect_equal(fit$par$l, exact$par, tolerance = 1e-3)
  information <- solve(unname(vcov(fit)[-1, -1]))
  expect_equal(information, exact$hessian, tolerance = 0.01)
})

test_that("a fixed parameter needs no derivatives", {
  withr::local_seed(1)
  rows <- data.frame(g = rep(1:10, 5))
  rows$y <- rbinom(50, 5, plogis(rnorm(10)[rows$g]))
  fit_with <- function(fn, start, ...) {
    cuda_mle(cuda_loglik(
      fn, rows, c(list(u = numeric(10), s = 1), start),
      prior = function(u) sum(dnorm(u, log = TRUE)), random = "u"
    ), ...)
  }
  row <- function(y, g, u, s, k = 5) dbinom(y, k, plogis(s * u[g]), log = TRUE)
  held <- fit_with(row, list(k = 5), fixed = list(k = 5))
  plain <- fit_with(function(y, g, u, s) row(y, g, u, s), NULL)
  expect_equal(held$par$s, plain$par$s)
  expect_equal(ranef(held), ranef(plain), tolerance = 1e-4)
})

test_that("a far point doesn't leave the effects on a lesser mode", {
  ll <- cuda_loglik(
    function(y, u) dnorm(y, u^2, 0.3, log = TRUE), list(y = c(2, 2.2, 1.8)),
    list(u = 0.1, a = 0),
    prior = function(u, a) dnorm(u, a, log = TRUE), random = "u"
  )
  joint <- function(u) {
    sum(dnorm(c(2, 2.2, 1.8), u^2, 0.3, log = TRUE)) + dnorm(u, 1, log = TRUE)
  }
  mode <- optimize(joint, c(1, 2), maximum = TRUE, tol = 1e-10)$maximum
  curvature <- 1 + 3 * (6 * mode^2 - 4) / 0.09
  ll$value(-50)
  expect_equal(ll$value(1), joint(mode) - log(curvature / (2 * pi)) / 2)
})

test_that("an error in a row is raised with random effects too", {
  ll <- cuda_loglik(
    function(y, u, a) if (a > 5) stop("Too high.") else -(y - u - a)^2,
    list(y = 1), c(u = 0, a = 0),
    prior = function(u) -u^2, random = "u"
  )
  expect_error(ll$value(6), "Too high", class = "rcudaenv_error_row")
})

test_that("an effect for each row needs an index", {
  rows <- data.frame(y = Nile[-3])
  row <- function(y, u) sum(dnorm(y, u, 100, log = TRUE))
  expect_error(cuda_loglik(row, rows, list(u = numeric(100))), "u\\[t\\]")
  g <- rep(1:4, 25)
  row <- function(y, u) sum(dnorm(y, u[g], 100, log = TRUE))
  expect_error(cuda_loglik(row, rows, list(u = numeric(4))), "whole sample")

  # A quadrature may have a node for each row.
  nodes <- qnorm(ppoints(101))
  row <- function(y, mu) mean(dnorm(y, mu + nodes, 100, log = TRUE))
  ll <- cuda_loglik(row, rows, c(mu = 900))
  expect_equal(ll$value(), sum(sapply(rows$y, row, 900)))

  # A mixture may have a component for each row.
  row <- function(y, u) log(mean(dnorm(y, u, 100)))
  ll <- cuda_loglik(row, rows, list(u = c(Nile)))
  expect_equal(ll$value(), sum(sapply(rows$y, row, c(Nile))))
})
