test_that("quantile functions match R", {
  expect_grids_match(c(
    closed_quantile_grids, searched_quantile_grids, count_quantile_grids
  ))
})

test_that("the F and hypergeometric distributions match R", {
  expect_grids_match(other_grids)
  expect_grids_match(other_grids, quick = TRUE)
})

test_that("quantiles invert R's distribution functions in the far tails", {
  # R's own quantile functions lose their digits there.
  log_p <- -c(1e-100, 1e-12, 0.69, 40, 600)
  expect_inverse <- function(quantile, probability, ..., at = log_p) {
    for (lower in c(TRUE, FALSE)) {
      x <- quantile(at, ..., lower.tail = lower, log.p = TRUE)
      again <- probability(x, ..., lower.tail = lower, log.p = TRUE)
      expect_relative(again, at, 1e-9)
    }
  }
  for (shape in c(1, 3.7, 1e6)) expect_inverse(lib_qgamma, pgamma, shape)
  for (df in c(1, 2.5, 300)) expect_inverse(lib_qt, pt, df)
  expect_inverse(lib_qt, pt, 0.3, at = log_p[2:4])
  expect_inverse(lib_qf, pf, 7, 3)
  far <- -10^c(4, 9, 20, 200)
  x <- lib_qgamma(far, 2, lower.tail = FALSE, log.p = TRUE)
  expect_relative(pgamma(x, 2, lower.tail = FALSE, log.p = TRUE), far)
  x <- lib_qgamma(1e-9, 1e-10, lower.tail = FALSE)
  expect_relative(pgamma(x, 1e-10, lower.tail = FALSE), 1e-9)
})

test_that("the quantile of a count's own probability is that count", {
  k <- 0:25
  for (lower in c(TRUE, FALSE)) {
    again <- function(quantile, probability, ...) {
      quantile(probability(k, ..., lower.tail = lower), ..., lower.tail = lower)
    }
    expect_equal(again(lib_qpois, ppois, 9.3), k)
    expect_equal(again(lib_qbinom, pbinom, 40, 0.4), k)
    expect_equal(again(lib_qnbinom, pnbinom, 2.5, mu = 6), k)
    expect_equal(again(lib_qgeom, pgeom, 0.1), k)
    expect_equal(again(lib_qhyper, phyper, 30, 45, 35), k)
  }
})

test_that("Bessel functions match R", {
  expect_grids_match(bessel_grids)
  # Half orders are elementary, and show the range in which R gives up.
  x <- 10^(3:12)
  expect_relative(lib_besselI(x, 1.5, TRUE), (1 - 1 / x) / sqrt(2 * pi * x))
  expect_relative(lib_besselJ(x, 0.5), sin(x) * sqrt(2 / (pi * x)))
})

test_on_devices("quantiles and Bessel functions have derivatives", {
  skip_if_not_installed("numDeriv")
  rows <- list(
    p = c(0.02, 0.5, 0.7, 0.96), u = c(0.6, 1, 2.5, 45), v = c(2, 1, 0.7, 11),
    nu = c(0, -1, 2.5, 20)
  )
  par <- list(a = 1, b = 1, c = 1)
  expect_derivatives(data = rows, par = par, device = device, order = 1L, cases(
    qt(a * p, b * v), qbeta(a * p, b * u, c * v), qcauchy(a * p, b, c),
    besselI(a * u, nu + b - 1, TRUE), besselJ(a * u, nu + b - 1)
  ))
  expect_derivatives(data = rows, par = par, device = device, cases(
    qgamma(a * p, b * u, c), log(besselK(a * u, abs(nu) + b))
  ))
})
