test_that("the Poisson family is glmmTMB's", {
  expect_like_peer(counted, by_tmb(counted))
  expect_identical(sigma(counted), 1)
})

test_that("binomial counts and proportions are glmmTMB's", {
  peer <- by_tmb(trials)
  expect_like_peer(trials, peer)
  fit <- cuda_glmm(hits / size ~ x + (1 | a), binomial, plots, weights = size)
  expect_like_peer(fit, peer)
  expect_near(residuals(fit, "pearson"), residuals(peer, "pearson"))
})

test_that("a binary response may be a factor, and have another link", {
  fit <- cuda_glmm(factor(hits > 3) ~ x + (1 | a), binomial("probit"), plots)
  expect_like_peer(fit, by_tmb(fit))
  expect_identical(levels(simulate(fit)$sim_1), c("FALSE", "TRUE"))
})

test_that("the negative binomial with extra zeros is glmmTMB's", {
  expect_like_peer(inflated, inflated_peer)
  expect_like_peer(inflated, inflated_peer, "zi")
  expect_near(sigma(inflated), sigma(inflated_peer))
  expect_near(
    residuals(inflated, "pearson"), residuals(inflated_peer, "pearson")
  )
  expect_like_peer(update(inflated, family = glmmTMB::nbinom2), inflated_peer)
})

test_that("the Gamma family with zeros is glmmTMB's hurdle model", {
  rows <- transform(plots, amount = amount * (sparse > 0))
  fit <- cuda_glmm(amount ~ x + (1 | a), Gamma("log"), rows, ziformula = ~1)
  peer <- by_tmb(fit, family = quote(glmmTMB::ziGamma("log")))
  expect_like_peer(fit, peer)
  expect_near(sigma(fit), sigma(peer))
  expect_near(plogis(fixef(fit, "zi")), mean(rows$amount == 0), 1e-6)
})

test_that("the beta family with a model of its dispersion is glmmTMB's", {
  fit <- cuda_glmm(share ~ x + (1 | a), "beta", plots, dispformula = ~x)
  peer <- by_tmb(fit, family = glmmTMB::beta_family)
  expect_like_peer(fit, peer)
  expect_like_peer(fit, peer, "disp")
  expect_identical(sigma(fit), NA_real_)
  expect_near(predict(fit, type = "disp"), predict(peer, type = "disp"))
})

test_that("the inverse Gaussian fit maximises Laplace's approximation", {
  skip_if_not_installed("numDeriv")
  rows <- droplevels(plots[1:80, ])
  fit <- cuda_glmm(amount ~ x + (1 | a), inverse.gaussian("log"), rows)
  density <- function(amount, x, a, p, u) {
    mu <- exp(p[1] + p[2] * x + u[a])
    variance <- p[4]^2 * amount
    dnorm(amount / mu, 1, sqrt(variance), log = TRUE) - log(amount)
  }
  prior <- function(u, p) sum(dnorm(u, 0, p[3], log = TRUE))
  laplace <- function(p) {
    plain_laplace(density, rows, list(p = p, u = numeric(4)), prior, "u")
  }
  best <- unname(c(fixef(fit), sqrt(VarCorr(fit)$a), sigma(fit)))
  expect_near(logLik(fit), laplace(best), 1e-7)
  for (step in asplit(diag(1e-3, 4), 1)) {
    expect_lt(max(laplace(best + step), laplace(best - step)), c(logLik(fit)))
  }
})

test_that("extra zeros may have random effects of their own", {
  rows <- withr::with_seed(4, {
    transform(plots, count = count * (runif(240) > plogis(rnorm(5, -1)[b])))
  })
  fit <- cuda_glmm(count ~ x + (1 | a), poisson, rows, ziformula = ~ (1 | b))
  peer <- by_tmb(fit)
  expect_like_peer(fit, peer)
  expect_like_peer(fit, peer, "zi")
  expect_near(ranef(fit, "zi")$b, ranef(peer)$zi$b)
  expect_near(
    unlist(predict(fit, type = "response", se.fit = TRUE)),
    unlist(predict(peer, type = "response", se.fit = TRUE))
  )
})

test_that("REML for counts is glmmTMB's", {
  fit <- update(counted, REML = TRUE)
  expect_like_peer(fit, by_tmb(fit))
})
