test_on_devices("a ratio has the error that MASS gives a median dose", {
  skip_if_not_installed("MASS")
  expected <- MASS::dose.p(tight_glm(am ~ wt, binomial, mtcars))
  fit <- logit_fit(mtcars, keep_data = FALSE, device = device)
  found <- cuda_delta(fit, function(beta) -beta[1] / beta[2], level = 0.9)
  error <- c(attr(expected, "SE"))
  expect_equal(found, tolerance = 1e-6, data.frame(
    estimate = expected[[1]], std.error = error,
    conf.low = expected[[1]] - qnorm(0.95) * error,
    conf.high = expected[[1]] + qnorm(0.95) * error
  ))
})

test_that("a survival curve has survreg()'s band, compiled or not", {
  skip_if_not_installed("survival")
  lung <- transform(survival::lung, sex = factor(sex, labels = c("m", "f")))
  fn <- function(time, status, sex, x, beta, shift, log_scale) {
    z <- (log(time) - x %*% beta - c(0, shift)[sex]) / exp(log_scale)
    (status == 2) * (z - log_scale) - exp(z)
  }
  start <- list(beta = c(6, 0, 0), shift = 0, log_scale = 0)
  fit <- cuda_mle(cuda_loglik(fn, lung, start, list(x = ~ poly(age, 2))))
  peer <- survival::survreg(
    survival::Surv(time, status) ~ poly(age, 2) + sex, lung,
    control = list(rel.tolerance = 1e-13)
  )
  new <- data.frame(
    age = c(50, 70, NA), sex = c("f", "m", "f"), p = 0.3, beta = 9
  )
  expected <- predict(peer, new, "quantile", p = 0.3, se.fit = TRUE)

  compiled <- function(p, x, sex, beta, shift, log_scale) {
    exp(x %*% beta + c(0, shift)[sex]) * (-log1p(-p))^exp(log_scale)
  }
  plain <- function(p, x, sex, beta, shift, log_scale) {
    qweibull(p, exp(-log_scale), exp(x %*% beta + c(0, shift)[sex]))
  }
  for (quantile in list(compiled, plain)) {
    found <- cuda_delta(fit, quantile, new)
    expect_equal(found$estimate, unname(expected$fit), tolerance = 1e-6)
    expect_equal(found$std.error, unname(expected$se.fit), tolerance = 1e-6)
  }
  expect_argument_error(cuda_delta(fit, compiled, new[-1]), "no column `age`")
  expect_argument_error(
    cuda_delta(fit, compiled, new[-3]), "`p` of `fn` is in neither"
  )
  new$sex <- "x"
  expect_argument_error(cuda_delta(fit, compiled, new), "new level")
})

test_that("a vector gives a row for each element, with any covariance", {
  fit <- cuda_glm(am ~ wt, binomial, mtcars)
  found <- cuda_delta(
    fit, function(wt) c(log = wt, odds = exp(wt)),
    vcov = diag(4, 2)
  )
  expect_identical(found$term, c("log", "odds"))
  expect_equal(found$std.error, 2 * c(1, exp(coef(fit)[["wt"]])))
  expect_argument_error(
    cuda_delta(fit, function(wt) wt, vcov = diag(3)), "`vcov`"
  )
  expect_argument_error(
    cuda_delta(fit, function(wt) "a"), "must return numbers"
  )
})

test_that("a parameter with no standard error spoils only what uses it", {
  fit <- suppressWarnings(
    cuda_mle(normal_loglik(c(1, 2, 6)), upper = c(mu = 2))
  )
  found <- cuda_delta(fit, function(mu, log_sd) c(mu + log_sd, log_sd))
  expect_equal(found$std.error, c(NA, sqrt(1 / 6)))
})

test_that("a covariance is matched by name", {
  fit <- cuda_glm(am ~ wt, binomial, mtcars)
  found <- cuda_delta(fit, function(wt) wt, vcov = vcov(fit)[2:1, 2:1])
  expect_equal(found$std.error, sqrt(vcov(fit)[2, 2]))
})

test_that("a mixture has every component's proportion", {
  y <- faithful$waiting
  fit <- withr::with_seed(1, cuda_mixture(y, 2))
  found <- cuda_delta(fit, function(proportion, mean) sum(proportion * mean))
  expect_equal(found$estimate, mean(y))
  expect_equal(found$std.error, sd(y) * sqrt(271) / 272, tolerance = 1e-6)
})
