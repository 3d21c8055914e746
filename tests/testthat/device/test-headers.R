test_that("the skeleton sums any row function's outputs for every task", {
  withr::local_seed(1)
  x <- rnorm(1003)
  weight <- rpois(1003, 2)
  centres <- c(0, 1.5)
  expected <- sapply(centres, function(centre) {
    colSums(weight * outer(x - centre, 0:2, "^"))
  })
  for (parts in c(1L, 7L, 200L)) {
    sums <- call_fixture(
      "headers", "moments", x, weight, length(x), centres, 2L, parts,
      out = matrix(NA_real_, 3, 2)
    )$out
    expect_relative(sums, expected)
  }
})

test_that("exp(), log1p() and log() are accurate and unbiased", {
  skip_if(.Machine$sizeof.longdouble <= 8, "no long double")
  withr::local_seed(1)
  x <- c(runif(1e5, -708, 708), runif(1e6, -3, 3), -708, 0, 708)
  errors <- call_fixture(
    "headers", "math_errors", x, length(x),
    out = matrix(NA_real_, 4, length(x))
  )$out
  expect_lt(max(abs(errors[1:2, ])), 3e-16)
  expect_lt(max(abs(errors[3:4, ])), 4e-16)
  expect_lt(max(abs(rowMeans(errors))), 3e-17)
})
