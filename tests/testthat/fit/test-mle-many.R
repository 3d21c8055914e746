logit_row <- function(y, x, beta) dbinom(y, 1, plogis(x %*% beta), log = TRUE)

sites <- function(sizes) {
  withr::local_seed(1)
  site <- sample(rep(seq_along(sizes), sizes))
  dose <- rnorm(length(site))
  y <- rbinom(length(site), 1, plogis(sin(site) + dose))
  data.frame(site, dose, y, w = 1 + site %% 3 + (dose > 0))
}

fit_sites <- function(data, ..., start = list(beta = c(0, 0))) {
  cuda_mle_many(logit_row, data, start, "site", list(x = ~dose), ...)
}

expect_like_glms <- function(fits, data, sites) {
  for (site in sites) {
    own <- data[data$site == site, ]
    expected <- glm(y ~ dose, binomial, own, own$weights,
                    control = glm.control(1e-14, 200))
    actual <- fits[fits$group == site, ]
    testthat::expect_equal(
      c(actual$estimate, actual$std.error, actual$logLik[1]),
      unname(c(coef(summary(expected))[, 1:2], logLik(expected))),
      tolerance = 1e-6
    )
  }
}

test_on_devices("each group's fit is glm()'s", {
  data <- sites(c(rep(60, 300), 2e4, 129, 1000))
  fits <- fit_sites(data, start = list(beta = c(3, -3)), device = device)
  expect_named(
    fits, c("group", "term", "estimate", "std.error", "logLik", "converged")
  )
  expect_identical(fits$group, rep(1:303, each = 2))
  expect_identical(fits$term[1:2], c("(Intercept)", "dose"))
  expect_true(all(fits$converged))
  expect_like_glms(fits, data, c(1:5, 299:303))

  data$weights <- data$w
  fits <- fit_sites(data, weights = data$w, device = device)
  expect_like_glms(fits, data, 300:303)
})

test_on_devices("a hopeless group is flagged, and harms no other", {
  data <- sites(rep(50, 6))
  data$y[data$site == 2] <- data$dose[data$site == 2] > 0
  data$dose[data$site == 3] <- 1
  data$dose[match(5, data$site)] <- NA
  expect_warning(fits <- fit_sites(data, device = device), "3 of 6 fits")
  expect_identical(attr(fits, "problems"), data.frame(
    group = c(2L, 3L, 5L), problem = c("separation", "singular", "impossible")
  ))
  expect_identical(is.na(fits$std.error), !fits$converged)
  expect_like_glms(fits, data, c(1, 4, 6))

  data$dose[data$site == 6] <- NA
  fits <- suppressWarnings(suppressMessages(
    fit_sites(data, na.action = na.omit, device = device)
  ))
  expect_identical(attr(fits, "problems")$group, c(2L, 3L, 6L))
  expect_like_glms(fits, data, c(1, 4, 5))
})

test_on_devices("subjects, bounds and fixed values work as in cuda_mle()", {
  data <- grouped_rows(rep(1:8, 8))
  data$study <- c("b", "a")[1 + as.integer(sub("g", "", data$id)) %% 2]
  fn <- function(y, x, mu, beta, sd) {
    r <- y - mu - x %*% beta
    sum(dnorm(r, 0, sd, log = TRUE)) - sum(r)^2 / 10
  }
  start <- list(mu = 0, beta = c(0, 0), sd = 1)
  space <- list(
    lower = list(sd = 0.01), upper = list(mu = 1),
    fixed = list(beta = c(NA, 0.1))
  )
  fits <- do.call(cuda_mle_many, c(
    list(fn, data, start, "study", group = "id", device = device), space
  ))
  for (study in c("a", "b")) {
    own <- take_rows(data, data$study == study)
    ll <- cuda_loglik(fn, own, start, group = "id", device = device)
    fit <- suppressWarnings(do.call(cuda_mle, c(list(ll), space)))
    actual <- fits[fits$group == study, ]
    expect_equal(actual$estimate, unname(coef(fit)), tolerance = 1e-7)
    expect_equal(
      actual$std.error, unname(sqrt(diag(vcov(fit)))[actual$term]),
      tolerance = 1e-6
    )
  }
})

test_that("bad arguments of cuda_mle_many() are named", {
  data <- sites(c(9, 9))
  expect_argument_error(fit_sites(data[-1]), "site")
  expect_argument_error(
    cuda_mle_many(logit_row, data, list(beta = 0)), "`by` is missing"
  )
  expect_argument_error(
    fit_sites(data, start = list(beta = numeric(1001))), "at most 1,000"
  )
  expect_error(fit_sites(transform(data, dose = NA_real_)), "18 of 18 rows")
})

test_on_devices("many starts find each maximum of a Cauchy likelihood", {
  y <- c(-10, -9.5, 0, 10, 10.2, 10.6)
  fn <- function(y, mu) dcauchy(y, mu, 0.5, log = TRUE)
  ll <- cuda_loglik(fn, list(y = y), c(mu = -9), device = device)
  peaks <- lapply(list(c(9, 11), c(-11, -9), c(-1, 1)), function(range) {
    optimize(function(mu) sum(fn(y, mu)), range, maximum = TRUE, tol = 1e-10)
  })
  fit <- cuda_mle(ll, starts = cbind(mu = c(-9.6, 0.1, 10, 10.4, 50)))
  expect_equal(fit$maxima$mu, sapply(peaks, `[[`, 1), tolerance = 1e-6)
  expect_equal(fit$maxima$logLik, sapply(peaks, `[[`, 2))
  expect_equal(sum(fit$maxima$starts), 5)
  expect_equal(unname(coef(fit)), peaks[[1]]$maximum, tolerance = 1e-6)
  expect_output(print(fit), "3 distinct maxima")

  withr::local_seed(1)
  scattered <- cuda_mle(ll, lower = -12, upper = 12, starts = 100)
  expect_equal(scattered$maxima$mu, fit$maxima$mu, tolerance = 1e-6)
  expect_equal(coef(cuda_mle(ll, starts = list(c(mu = 9)))), coef(fit))
  expect_argument_error(cuda_mle(ll, starts = 0), "`starts`")
  expect_argument_error(cuda_mle(ll, starts = list(c(nu = 1))), "nu")
})

test_on_devices("a level that loses all its subjects harms no other", {
  data <- data.frame(b = rep(1:3, each = 4), id = rep(1:6, each = 2), y = 1:12)
  data$y[5:8] <- NA
  fits <- suppressWarnings(suppressMessages(cuda_mle_many(
    function(y, mu) sum(dnorm(y, mu, log = TRUE)), data, c(mu = 0), "b",
    group = "id", na.action = na.omit, device = device
  )))
  expect_equal(fits$estimate, c(2.5, NA, 10.5))
  expect_equal(attr(fits, "problems")$problem, "impossible")
})
