new <- plots[c(3, 50, 140, 222), ]

test_that("predictions and their errors are glmmTMB's", {
  expect_same <- function(fit, peer, ...) {
    found <- predict(fit, new, se.fit = TRUE, ...)
    wanted <- predict(peer, new, se.fit = TRUE, ...)
    expect_near(found$fit, wanted$fit)
    expect_near(found$se.fit, wanted$se.fit)
  }
  for (fit in list(sloped, crossed)) {
    peer <- by_tmb(fit)
    expect_same(fit, peer)
    expect_same(fit, peer, re.form = NA)
  }
  expect_same(restricted, by_tmb(restricted))
  for (type in c("link", "response", "conditional", "zprob", "zlink")) {
    expect_same(inflated, inflated_peer, type = type)
  }
  expect_near(fitted(inflated), fitted(inflated_peer))
  expect_near(residuals(inflated), residuals(inflated_peer))
})

test_that("re.form chooses terms, and only their variables are needed", {
  peer <- by_lmer(crossed)
  expect_equal(
    predict(crossed, new[c("x", "b")], re.form = ~ (1 | b)),
    predict(peer, new, re.form = ~ (1 | b)),
    tolerance = 1e-3
  )
  expect_near(
    predict(crossed, new["x"], re.form = ~0), predict(peer, new, re.form = ~0)
  )
  expect_argument_error(predict(crossed, re.form = ~ (x | a)), "isn't a term")
  expect_argument_error(predict(crossed, re.form = "a"), "re.form")
})

test_that("a new level is refused, or adds its variance", {
  rows <- data.frame(x = c(1, 2), a = c("b", "unseen"))
  expect_argument_error(predict(sloped, rows), "new level.*unseen")
  found <- predict(sloped, rows, se.fit = TRUE, allow.new.levels = TRUE)
  peer <- by_tmb(sloped)
  expect_near(found$fit, predict(peer, rows, allow.new.levels = TRUE))
  covariance <- vcov(peer)$cond + VarCorr(peer)$cond$a
  expect_near(found$se.fit[2]^2, c(1, 2) %*% covariance %*% c(1, 2))
})

test_that("missing values give NA, and no rows give no predictions", {
  rows <- data.frame(x = c(1, NA, 1), a = c("b", "b", NA))
  found <- predict(sloped, rows, se.fit = TRUE)
  for (x in found) expect_identical(unname(is.na(x)), c(FALSE, TRUE, TRUE))
  expect_length(predict(sloped, new[0, ]), 0)
  expect_length(predict(sloped, new[0, ], se.fit = TRUE)$se.fit, 0)
})

test_that("new data are transformed as the fitted rows were", {
  fit <- cuda_glmm(y ~ poly(x, 1) + (scale(x) | a), data = plots)
  expect_near(predict(fit, new), predict(by_lmer(sloped), new))
})

test_that("simulations have the model's moments", {
  draws <- as.matrix(simulate(serial, 1000, seed = 1))
  peer <- by_tmb(serial)
  expect_near(rowMeans(draws), predict(peer, re.form = NA), 0.05)
  each <- lapply(split(1:96, series$g[1:96]), function(i) cov(t(draws[i, ])))
  wanted <- VarCorr(peer)$cond$g + diag(sigma(peer)^2, 8)
  expect_near(Reduce(`+`, each) / 12, wanted, 0.05)

  draws <- as.matrix(simulate(inflated, 500, seed = 1, re.form = NULL))
  expect_near(rowMeans(draws), fitted(inflated_peer), 0.07)
})

test_that("simulations have the response's form, and a seed is local", {
  withr::local_seed(5)
  before <- .Random.seed
  draws <- simulate(trials, 2, seed = 1)
  expect_identical(.Random.seed, before)
  expect_identical(simulate(trials, 2, seed = 1), draws)
  expect_named(draws, c("sim_1", "sim_2"))
  expect_near(rowSums(draws$sim_2), plots$size, 1e-12)
})

test_that("each family draws from its own mean and variance", {
  withr::local_seed(1)
  wanted <- c(
    gaussian = 4 / 5, binomial = 0.21 / 5, poisson = 0.3, negbin = 0.345,
    Gamma = 0.045, inverse.gaussian = 0.108, beta = 0.07
  )
  for (name in names(wanted)) {
    family <- mixed_families[[name]]
    y <- family$draw(rep(0.3, 1e5), 2, 5)
    expect_near(c(mean(y) / 0.3, var(y) / wanted[[name]]), c(1, 1), 0.04)
    expect_equal(family$variance(0.3, 2, 5), wanted[[name]])
  }
})
