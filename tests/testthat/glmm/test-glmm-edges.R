skip_on_cran()
skip_if_not_installed("glmmTMB")
skip_if_not_installed("lme4")

# Ten series of eight times. `noise()` gives the 80 deviations from the line.
short_series <- function(seed, noise) {
  withr::local_seed(seed)
  x <- rnorm(80)
  data.frame(g = gl(10, 8), t = gl(8, 1, 80), x = x, y = x + noise())
}

errors_of <- function(covariance) sqrt(diag(as.matrix(covariance)))

test_that("a series whose correlation is 1 is a random intercept", {
  rows <- short_series(2, \() rep(rnorm(10, 0, 0.5), each = 8) + rnorm(80))
  expect_warning(
    fit <- cuda_glmm(y ~ x + ar1(0 + t | g), data = rows), "estimated as 1",
    class = "rcudaenv_warning_bound"
  )
  peer <- glmmTMB::glmmTMB(y ~ x + (1 | g), rows)
  expect_true(fit$converged)
  expect_equal(c(logLik(fit)), c(logLik(peer)), tolerance = 1e-6)
  expected <- errors_of(vcov(peer)$cond)
  expect_equal(errors_of(vcov(fit)), expected, tolerance = 0.01)
  expect_true(all(is.na(confint(fit, "Cor.t|g"))))
})

test_that("a series may leave no residual variance", {
  rows <- short_series(6, \() c(replicate(10, arima.sim(list(ar = 0.6), 8))))
  expect_warning(
    fit <- cuda_glmm(y ~ x + ar1(0 + t | g), data = rows), "residual variance",
    class = "rcudaenv_warning_bound"
  )
  peer <- nlme::gls(y ~ x, rows, nlme::corAR1(form = ~ 1 | g), method = "ML")
  expect_true(fit$converged)
  expect_equal(c(logLik(fit)), c(logLik(peer)), tolerance = 1e-6)
  expect_equal(fixef(fit), coef(peer), tolerance = 1e-4)
  expect_equal(errors_of(vcov(fit)), errors_of(vcov(peer)), tolerance = 0.05)
})

test_that("unused times at the ends are dropped from the fixed effects", {
  rows <- subset(transform(lme4::sleepstudy, t = factor(Days)), Days > 0)
  formula <- Reaction ~ t + ar1(0 + t | Subject)
  expect_no_message(fit <- cuda_glmm(formula, data = rows))
  peer <- glmmTMB::glmmTMB(formula, rows)
  expect_equal(fixef(fit), fixef(peer)$cond, tolerance = 1e-5)
})

test_that("a coefficient that starts at zero is free to go far", {
  formula <- count ~ spp + mined + (1 | site)
  zeros <- ~ mined + (1 | spp)
  rows <- glmmTMB::Salamanders
  expect_warning(
    fit <- cuda_glmm(formula, "negbin", rows, zeros, ~DOY), "zi.minedno. runs"
  )
  peer <- glmmTMB::glmmTMB(formula, rows, glmmTMB::nbinom2(), zeros, ~DOY)
  expect_equal(c(logLik(fit)), c(logLik(peer)), tolerance = 1e-6)
})

test_that("a GLM may come before the mixed model in anova()", {
  formula <- cbind(incidence, size - incidence) ~ period
  plain <- cuda_glm(formula, "binomial", lme4::cbpp)
  formula <- update(formula, ~ . + (1 | herd))
  fit <- cuda_glmm(formula, "binomial", lme4::cbpp)
  peer <- lme4::glmer(formula, lme4::cbpp, "binomial")
  expected <- c(logLik(plain), logLik(peer))
  expect_equal(anova(plain, fit)$logLik, expected, tolerance = 1e-5)
  expect_equal(residuals(fit, "deviance"), residuals(peer), tolerance = 5e-3)
})

test_that("long numbers keep their digits as the names of levels", {
  rows <- transform(lme4::sleepstudy, id = 1e15 + as.integer(Subject))
  fit <- cuda_glmm(Reaction ~ Days + (1 | id), data = rows)
  expect_identical(as.numeric(rownames(ranef(fit)$id)), 1e15 + 1:18)
})
