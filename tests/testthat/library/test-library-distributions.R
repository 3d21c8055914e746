test_that("distributions match R at the edges", {
  expect_grids_match(edge_grids)
  expect_grids_match(edge_grids, quick = TRUE)
})

test_that("distributions match R on hard arguments", {
  expect_grids_match(c(hard_grids, huge_grids))
  expect_grids_match(c(hard_grids, huge_grids), quick = TRUE)
})

test_that("a constant size of 1 gives the same binomial density", {
  grids <- library_grids("dbinom", x = edges, size = 1, prob = reals)
  expect_grids_match(grids, quick = TRUE, constant = TRUE)
})

test_that("answers are right where R loses digits", {
  # The first three are from mpmath.
  expect_relative(lib_pbeta(0.8, 4000, 10, log.p = TRUE), -845.1942567679958)
  expect_relative(lib_dbeta(1 - 1e-9, 4000, 3.7), 2.5583410975004267e-12)
  expect_relative(lib_pnorm(-40, log.p = TRUE), -804.608442013754)
  expect_relative(lib_dnbinom(1, size = 1e15, mu = 1, log = TRUE), -1)
  expect_relative(
    lib_dnbinom(0:40, size = 1e17, mu = 7, log = TRUE),
    dpois(0:40, 7, log = TRUE)
  )
  z <- -10^(1:100)
  expect_relative(lib_qnorm(pnorm(z, log.p = TRUE), log.p = TRUE), z)
})

test_that("quick forms accept ordinary data", {
  y <- c(0, 1, 7, 300, 4000)
  x <- c(1e-6, 0.3, 1, 40, 1e4)
  values <- in_library_mode(quick = TRUE, c(
    lib_dnorm(x, 3, 0.01, log = TRUE),
    lib_dlnorm(x, log = TRUE),
    lib_dlogis(x, log = TRUE),
    lib_dcauchy(x, log = TRUE),
    lib_dt(x, 4, log = TRUE),
    lib_dexp(c(0, x), log = TRUE),
    lib_dgamma(x, 300, 2, log = TRUE),
    lib_dweibull(x, 1.5, 100, log = TRUE),
    lib_dbeta(x / 2e4, 0.5, 900, log = TRUE),
    lib_dpois(y, 2, log = TRUE),
    lib_dgeom(y, 0.1, log = TRUE),
    lib_dbinom(y, 4000, c(0, 0.1, 0.5, 0.9, 1), log = TRUE),
    lib_dnbinom(y, 1e4, mu = 2, log = TRUE),
    lib_dnbinom(y, 0.01, 0.3, log = TRUE),
    lib_pweibull(c(0, x), 1.5, lower.tail = FALSE, log.p = TRUE),
    lib_plnorm(c(0, x), lower.tail = FALSE, log.p = TRUE),
    lib_plogis(c(-x, x), log.p = TRUE),
    elementwise(power, c(0, x), 0.7)
  ))
  expect_true(all(is.finite(values)))
})

test_that("what can't be compiled is refused", {
  expect_error(lib_dt(1, 3, ncp = 1), "ncp")
  expect_error(lib_pchisq(1, 3, 0), "ncp")
  expect_error(lib_dgamma(1, 2, rate = 2, scale = 3), "not both")
  expect_error(lib_dnbinom(1, 2), "one of")
  expect_error(lib_pnbinom(1, 2, prob = 0.5, mu = 1), "one of")
})
