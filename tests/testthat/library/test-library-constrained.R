# The Dirichlet, LKJ and Wishart densities.

covariance <- matrix(c(2, 0.6, -0.4, 0.6, 1, 0.3, -0.4, 0.3, 1.5), 3)

test_that("a Dirichlet density is a product of beta densities", {
  x <- c(0, 1e-300, 0.3, 1)
  for (a in c(0.5, 1, 3)) {
    expect_equal(
      ddirichlet(cbind(x, 1 - x), c(a, 2), log = TRUE),
      dbeta(x, a, 2, log = TRUE)
    )
  }
  by_sticks <- function(x, a) {
    rest <- 1 - x[1]
    dbeta(x[1], a[1], sum(a[-1])) * dbeta(x[2] / rest, a[2], a[3]) / rest
  }
  x <- rbind(c(0.2, 0.3, 0.5), c(0.7, 0.2, 0.1))
  alpha <- rbind(c(0.5, 2, 4), c(3, 1, 2))
  expect_equal(
    ddirichlet(x, alpha),
    c(by_sticks(x[1, ], alpha[1, ]), by_sticks(x[2, ], alpha[2, ]))
  )
  expect_equal(ddirichlet(x, 2), apply(x, 1, by_sticks, c(2, 2, 2)))
  expect_equal(ddirichlet(cbind(x[1, ]), 1:3), by_sticks(x[1, ], 1:3))
})

test_that("the LKJ density integrates to 1", {
  volumes <- c(1, 2, pi^2 / 2, 32 * pi^2 / 27, 3 * pi^6 / 128)
  expect_equal(vapply(1:5, function(k) dlkj(diag(k), 1), 0), 1 / volumes)
  expect_equal(dlkj(toeplitz(c(1, 0.4)), 0.7), dbeta(0.7, 0.7, 0.7) / 2)

  # Over the third correlation, where the matrix is positive definite.
  ends <- 0.5 * 0.2 + c(-1, 1) * sqrt((1 - 0.5^2) * (1 - 0.2^2))
  density <- function(r) {
    dlkj(matrix(c(1, 0.5, 0.2, 0.5, 1, r, 0.2, r, 1), 3), 2.5)
  }
  expect_equal(
    integrate(Vectorize(density), ends[1], ends[2], rel.tol = 1e-10)$value,
    prod(dbeta((1 + c(0.5, 0.2)) / 2, 3, 3) / 2)
  )
})

test_that("the Wishart density follows from Bartlett's decomposition", {
  expect_equal(dwishart(2.5, 3.2, 4), dgamma(2.5, 1.6, scale = 8))
  df <- 4.5
  x <- crossprod(matrix(sin(1:15) * 1:15, 5))
  scale <- t(chol(covariance))
  a <- solve(scale, t(chol(x)))
  of_a <- sum(dchisq(diag(a)^2, df - 0:2, log = TRUE)) +
    sum(dnorm(a[lower.tri(a)], log = TRUE))
  jacobian <- sum(2:0 * log(diag(a))) + 4 * sum(log(diag(scale)))
  expect_equal(dwishart(x, df, covariance, log = TRUE), of_a - jacobian)
})

test_that("the densities know their supports and their parameters' ranges", {
  outside <- rbind(c(-0.1, 1.1), c(0.5, 0.4), c(Inf, 0))
  expect_identical(expect_silent(ddirichlet(outside, 2)), c(0, 0, 0))
  expect_equal(ddirichlet(c(0.5, 0.5 + 1e-12), 1), 1)
  indefinite <- toeplitz(c(1, 0.9, -0.9))
  lopsided <- replace(diag(3), 2, 0.5)
  for (x in list(indefinite, lopsided)) {
    expect_identical(c(dlkj(x, 2), dwishart(x, 4, diag(3))), c(0, 0))
    expect_true(is.nan(dwishart(diag(3), 4, x)))
  }
  expect_identical(dlkj(covariance, 2, log = TRUE), -Inf)
  expect_equal(dlkj(diag(2) + 1:4 * 1e-12, 1), 0.5)
  for (bad in c(-1, 0, Inf)) {
    expect_true(is.nan(expect_silent(ddirichlet(c(0.5, 0.5), c(1, bad)))))
    expect_true(is.nan(dlkj(diag(2), bad)))
    expect_true(is.nan(dwishart(diag(2), 1 + bad, diag(2))))
  }
  missing <- c(ddirichlet(c(NA, 1), 1), dlkj(1, NA), dwishart(NA, 1, 1))
  expect_true(all(is.na(missing)))

  expect_argument_error(ddirichlet(c(0.5, 0.5), 1:3), "`alpha`")
  expect_argument_error(dlkj(1:4, 1), "`x` must be a square")
  expect_argument_error(dwishart(diag(2), 3:4, diag(2)), "`df`")
  expect_argument_error(dwishart(diag(2), 3, diag(3)), "`Sigma`")
})

test_on_devices("compiled densities have derivatives in all their arguments", {
  skip_if_not_installed("numDeriv")
  densities <- function(y, a, b) {
    x <- covariance + y * a * tcrossprod(1:3)
    shares <- x^2 / rowSums(x^2)
    ddirichlet(shares[1, ], b * 1:3, log = TRUE) + sum(ddirichlet(shares, b)) +
      dlkj(cov2cor(x), b, log = TRUE) +
      dwishart(x, 3 + b, covariance + diag(b^2, 3), log = TRUE)
  }
  ll <- cuda_loglik(
    densities, list(y = 1:2), c(a = 0.3, b = 1),
    prior = function(a, b) densities(3, a, b), device = device
  )
  plain <- function(par) sum(vapply(1:3, densities, 0, par[1], par[2]))
  par <- c(0.3, 1)
  expect_equal(ll$value(par), plain(par), tolerance = 1e-12)
  expect_equal(unname(ll$gradient(par)), numDeriv::grad(plain, par))
  expect_equal(
    unname(ll$hessian(par)), numDeriv::hessian(plain, par), tolerance = 1e-6
  )
})

test_on_devices("compiled densities agree with plain R at their edges", {
  rows <- expand.grid(
    x = c(-0.1, 0, 1e-320, 1e-200, 0.4, 1), off = c(0, 1e-15, 0.01), which = 1:3
  )
  density <- function(x, off, which, a) {
    r <- matrix(c(1, 1 - x + off, 1 - x, 1), 2)
    switch(which,
      ddirichlet(c(x, 1 - x + off), c(a, 2), log = TRUE),
      dlkj(r, a, log = TRUE), dwishart(r, 1 + a, diag(2), log = TRUE)
    )
  }
  ll <- cuda_loglik(density, rows, c(a = 2), device = device)
  for (a in c(-1, 0, 0.5, 1, 2, Inf)) {
    expect_equal(ll$rows(a), do.call(mapply, c(density, rows, a = a)))
  }
})
