test_on_devices("Old Faithful's mixture is cuda_mle()'s, on its own scale", {
  withr::local_seed(1)
  y <- faithful$waiting
  fit <- cuda_mixture(y, 2, device = device)
  expect_equal(fit$loglik, -1034.001749832, tolerance = 1e-10)
  loglik <- function(x) {
    sum(log(x[1] * dnorm(y, x[2], x[4]) + (1 - x[1]) * dnorm(y, x[3], x[5])))
  }
  expect_equal(loglik(coef(fit)), fit$loglik)
  expect_equal(
    vcov(fit), solve(-optimHess(coef(fit), loglik)),
    tolerance = 1e-3
  )
  expect_equal(BIC(fit), 5 * log(272) - 2 * fit$loglik)

  parts <- with(fit$components, proportion * dnorm(67, mean, sd))
  expect_equal(c(predict(fit, 67)), parts / sum(parts))
  expect_identical(predict(fit, c(40, NA, 1e4), "class")[1:2], c(1L, NA))
  expect_equal(unname(colMeans(fitted(fit))), fit$components$proportion)
  expect_output(print(fit), "proportion +mean +sd")
  local_null_device()
  plot(fit, main = "Waiting")
  expect_gt(drawn(), 5)
})

test_that("a normal mixture is no worse than mclust's", {
  skip_on_cran()
  skip_if_not_installed("mclust")
  withr::local_seed(1)
  samples <- list(
    MASS::galaxies, as.vector(precip), faithful$eruptions,
    c(rnorm(4000), rnorm(1000, 0, 5), rnorm(30, 20, 0.01))
  )
  for (y in samples) {
    for (k in c(1, 3, 4)) {
      expected <- mclust::mclustBIC(y, k, "V", verbose = FALSE)
      fit <- suppressWarnings(cuda_mixture(y, k))
      expect_lte(BIC(fit), 1e-6 - max(expected, -Inf, na.rm = TRUE))
      expect_null(fit$problems$bound)
    }
  }
})

test_that("a spike that mclust finds is kept, with a warning", {
  skip_without("mclust")
  y <- withr::with_seed(9, rnorm(60))
  expect_warning(fit <- withr::with_seed(1, cuda_mixture(y, 3)), "spike")
  expect_lte(BIC(fit), -max(mclust::mclustBIC(y, 3, "V", verbose = FALSE)))
})

test_on_devices("a Poisson mixture is no worse than flexmix's", {
  skip_if_not_installed("flexmix")
  withr::local_seed(1)
  y <- rpois(600, c(1, 6, 20))
  expected <- flexmix::stepFlexmix(
    y ~ 1,
    k = 3, nrep = 3, model = flexmix::FLXMRglm(family = "poisson"),
    verbose = FALSE
  )
  fit <- cuda_mixture(y, 3, "poisson", device = device)
  expect_gte(fit$loglik, expected@logLik - 1e-8)
  expect_equal(fit$components$mean, c(1, 6, 20), tolerance = 0.1)

  counts <- table(y)
  tabled <- cuda_mixture(
    as.integer(names(counts)), 3, "poisson",
    weights = c(counts), device = device
  )
  expect_equal(coef(summary(tabled)), coef(summary(fit)), tolerance = 1e-6)
})

test_that("a variance can't collapse", {
  withr::local_seed(1)
  outlier <- cuda_mixture(c(faithful$waiting, 105), 2)
  expect_true(outlier$converged)
  expect_gt(min(outlier$components$sd), 1)
  noise <- suppressWarnings(cuda_mixture(rnorm(300), 4))$components
  expect_gt(min(noise$sd), 0.01)
  spike <- c(rep(0, 50), round(rnorm(50, 50, 3)))
  expect_problem(cuda_mixture(spike, 2, starts = 1), "bound", "sd[1]")
})

test_that("set.seed() governs the starts, and bad input is named", {
  fit <- function() {
    withr::with_seed(1, cuda_mixture(c(NA, precip), 2, starts = 6))
  }
  expect_message(first <- fit(), "Dropped 1 of 71")
  expect_identical(suppressMessages(fit())$starts, first$starts)
  expect_argument_error(cuda_mixture(letters, 2), "`y` must be numbers")
  expect_argument_error(cuda_mixture(numeric(), 2), "`y` must be")
  expect_argument_error(cuda_mixture(c(1, 1, 2), 2), "2 distinct values")
  expect_argument_error(cuda_mixture(precip, 2, "poisson"), "whole numbers")
  expect_argument_error(cuda_mixture(precip, 0), "`k` must be")
  expect_argument_error(cuda_mixture(precip, 2, "t"), "`family` must be")
})
