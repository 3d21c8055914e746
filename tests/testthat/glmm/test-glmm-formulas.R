test_that("intercepts and correlated slopes are lme4's", {
  for (fit in list(simple, sloped, crossed)) {
    peer <- by_lmer(fit)
    expect_like_peer(fit, peer)
    expect_near(sigma(fit), sigma(peer))
  }
})

test_that("the likelihood of a linear model is exact", {
  z <- model.matrix(~ 0 + a, plots)
  covariance <- c(VarCorr(simple)$a) * z %*% t(z) + diag(sigma(simple)^2, 240)
  gaps <- plots$y - cbind(1, plots$x) %*% fixef(simple)
  expect_near(logLik(simple), normal_log_density(gaps, covariance), 1e-10)
})

test_that("a double bar gives independent coefficients", {
  fit <- cuda_glmm(y ~ x + (x || a), data = plots)
  expect_like_peer(fit, by_tmb(fit))
  expect_identical(VarCorr(fit)$a[1, 2], 0)
})

test_that("factors are nested by a slash, and combined by a colon", {
  fits <- list(
    cuda_glmm(y ~ x + (1 | a / b), data = plots),
    cuda_glmm(y ~ (1 | a:b) + x, data = plots)
  )
  for (fit in fits) {
    peer <- by_lmer(fit)
    expect_like_peer(fit, peer)
    expect_equal(
      lapply(ranef(fit), as.matrix), lapply(ranef(peer), as.matrix),
      tolerance = 1e-3
    )
  }
})

test_that("a grouping variable may be of any type, or an expression", {
  codes <- as.integer(plots$a)
  groups <- list(codes, codes / 7, letters[codes], as.Date("2020-1-1") + codes)
  wanted <- by_lmer(simple)
  for (g in groups) {
    rows <- cbind(plots, g)
    fit <- cuda_glmm(y ~ x + (1 | g), data = rows)
    expect_near(predict(fit, rows), predict(wanted))
  }
  fit <- cuda_glmm(y ~ . - a + (1 | toupper(a)), data = plots[c(1, 3, 8)])
  expect_near(predict(fit, plots), predict(wanted))
})

test_that("ar1() is glmmTMB's", {
  peer <- by_tmb(serial)
  expect_like_peer(serial, peer)
  expect_near(ranef(serial)$g, ranef(peer)$cond$g)
})

test_that("a time that no row has is still a step", {
  rows <- series[series$t != 4, ]
  fit <- cuda_glmm(y ~ x + ar1(0 + t | g), data = rows)
  covariance <- VarCorr(fit)$g
  lags <- abs(outer(as.integer(rows$t), as.integer(rows$t), "-"))
  whole <- covariance[1, 1] * attr(covariance, "correlation")[1, 2]^lags *
    outer(rows$g, rows$g, "==") + diag(sigma(fit)^2, nrow(rows))
  gaps <- rows$y - cbind(1, rows$x) %*% fixef(fit)
  expect_near(logLik(fit), normal_log_density(gaps, whole), 1e-10)
})

test_that("REML is lme4's", {
  peer <- by_lmer(restricted)
  expect_like_peer(restricted, peer)
  expect_near(sigma(restricted), sigma(peer))
  expect_near(predict(restricted), predict(peer))
})

test_that("weights, offsets and a subset are lme4's", {
  fit <- cuda_glmm(
    y ~ x + offset(o) + (1 | a),
    data = plots, weights = w, offset = size / 10, subset = b != 2
  )
  peer <- by_lmer(fit)
  expect_like_peer(fit, peer)
  expect_equal(fitted(fit), fitted(peer), tolerance = 1e-4)
  expect_near(predict(fit, plots[plots$b != 2, ]), fitted(peer))
  expect_near(weights(fit), weights(peer))
  expect_near(residuals(fit, "pearson"), residuals(peer, "pearson"))
})

test_that("a row with no weight is left out", {
  fit <- update(simple, weights = as.numeric(b != 2))
  expect_like_peer(fit, by_lmer(simple, subset = quote(b != 2)))
})
