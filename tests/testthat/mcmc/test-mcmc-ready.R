# The posteriors of ready-made fits, against exact ones and lme4's estimates.
skip_on_cran()
skip_without("posterior")

sample_fit <- function(fit, ...) {
  withr::local_seed(1)
  control <- list(adapt_delta = 0.95, progress = FALSE)
  sampled <- cuda_mcmc(fit, ..., control = control)
  expect_length(sampled$problems, 0)
  sampled
}

# The draws of the variable `name` have the mean and standard deviation of the
# `values` on a grid, which have this `log_density`.
expect_moments <- function(fit, name, values, log_density) {
  weights <- proportions(exp(log_density - max(log_density)))
  mean <- sum(weights * values)
  sd <- sqrt(sum(weights * (values - mean)^2))
  draws <- fit$draws[, , name]
  expect_lt(abs(mean(draws) - mean), 4.5 * posterior::mcse_mean(draws))
  expect_lt(abs(sd(draws) - sd), 4.5 * posterior::mcse_sd(draws))
}

test_that("a linear model with Jeffreys' prior has the classical posterior", {
  flat <- function(x) 0
  fit <- sample_fit(cuda_glm(dist ~ speed, data = cars), prior = list(
    intercept = flat, speed = flat, sigma = function(sigma) -log(sigma)
  ))
  peer <- summary(lm(dist ~ speed, cars))
  t <- seq(-10, 10, by = 0.01)
  for (name in c("(Intercept)", "speed")) {
    values <- coef(peer)[name, 1] + t * coef(peer)[name, 2]
    expect_moments(fit, name, values, dt(t, 48, log = TRUE))
  }
  chisq <- seq(1, 200, by = 0.1)
  sigma <- peer$sigma * sqrt(48 / chisq)
  expect_moments(fit, "sigma", sigma, dchisq(chisq, 48, log = TRUE))
})

test_that("separated data have the posterior of the default priors", {
  rows <- data.frame(x = 1:12, y = rep(0:1, c(5, 7)))
  fit <- sample_fit(suppressWarnings(cuda_glm(y ~ x, binomial, rows)))
  grid <- expand.grid(level = seq(-9, 9, 0.1), slope = seq(-1, 5, 0.02))
  eta <- grid$level + grid$slope %o% (rows$x - 6.5)
  density <- colSums(plogis((2 * rows$y - 1) * t(eta), log.p = TRUE)) +
    dnorm(grid$level, 0, 2.5, log = TRUE) +
    dnorm(grid$slope, 0, 2.5 / population_sd(rows$x), log = TRUE)
  expect_moments(fit, "x", grid$slope, density)
  expect_moments(fit, "(Intercept)", grid$level - 6.5 * grid$slope, density)
})

test_that("a random intercept has its exact posterior", {
  within <- plots$y - ave(plots$y, plots$a)
  # The first estimate is zero, and the second is far above the noise.
  for (spread in c(0.05, 2)) {
    y <- within + spread * qnorm(ppoints(12))[plots$a]
    rows <- data.frame(y = y, a = plots$a)
    fit <- sample_fit(suppressWarnings(cuda_glmm(y ~ (1 | a), data = rows)))
    unit <- population_sd(y)
    grid <- expand.grid(sd = seq(0.002, 8, 0.004), sigma = seq(1, 2.2, 0.01))
    variance <- grid$sd^2 + grid$sigma^2 / 20 # of a level's mean
    density <- -228 * log(grid$sigma) - sum(within^2) / (2 * grid$sigma^2) -
      5.5 * log(variance) - sum((y - within)^2) / (40 * variance) -
      log(variance / 12 + (2.5 * unit)^2) / 2 - (grid$sd + grid$sigma) / unit
    expect_moments(fit, "sd_a[(Intercept)]", grid$sd, density)
    expect_moments(fit, "sigma", grid$sigma, density)
  }
})

test_that("a mixed model mixes under separation", {
  fit <- suppressWarnings(cuda_glmm(x > 0 ~ x + (1 | a), binomial, plots))
  expect_gt(min(sample_fit(fit)$draws[, , "x"]), 0)
})

test_that("correlated effects in a large sample are near lme4's estimates", {
  skip_without("lme4")
  rows <- withr::with_seed(4, {
    a <- gl(150, 5)
    x <- rnorm(750)
    u <- rnorm(150)
    slope <- 1 + 0.4 * u + rnorm(150, 0, 0.5)
    data.frame(a, x, y = u[a] + slope[a] * x + rnorm(750))
  })
  fit <- sample_fit(cuda_glmm(y ~ x + (x | a), data = rows))
  peer <- lme4::lmer(y ~ x + (x | a), rows)
  expected <- c(
    lme4::fixef(peer), as.data.frame(lme4::VarCorr(peer))$sdcor,
    unlist(lme4::ranef(peer))
  )
  errors <- apply(fit$draws, 3, mean) - expected
  expect_lt(max(abs(errors) / apply(fit$draws, 3, sd)), 0.6)
  expect_identical(which(!fit$is_random), 1:6)
  expect_identical(dim(posterior::as_draws_rvars(fit)$r_a), c(150L, 2L))
})
