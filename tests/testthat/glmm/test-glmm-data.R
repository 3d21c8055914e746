# Awkward data, and bad input.

test_that("a variance of zero is reported, and leaves the other errors", {
  rows <- transform(plots, y = y - ave(y, a), x = x - ave(x, a))
  expect_warning(
    fit <- cuda_glmm(y ~ x + (1 | a), data = rows),
    "1 | a) is estimated as zero",
    fixed = TRUE, class = "rcudaenv_warning_bound"
  )
  line <- lm(y ~ x, rows)
  expect_true(fit$converged)
  expect_identical(c(VarCorr(fit)$a), 0)
  expect_near(logLik(fit), logLik(line), 1e-9)
  expect_near(vcov(fit), vcov(line) * 238 / 240, 1e-5)
  expect_near(predict(fit, se.fit = TRUE)$fit, fitted(line), 1e-6)
  expect_output(print(fit), "estimated as zero")

  limits <- confint(fit, "Std.Dev.(Intercept)|a", method = "profile")
  at_limit <- optimize(maximum = TRUE, interval = c(0.5, 2), function(sd) {
    covariance <- limits[2]^2 * outer(rows$a, rows$a, "==") + diag(sd^2, 240)
    normal_log_density(residuals(line), covariance)
  })
  expect_identical(limits[1], 0)
  expect_near(2 * (logLik(line) - at_limit$objective), qchisq(0.95, 1), 0.01)
})

test_that("perfectly correlated coefficients are reported", {
  rows <- withr::with_seed(3, transform(plots, y = rnorm(12)[a] * (1 + x)))
  rows$y <- rows$y + residuals(lm(y ~ x * a, plots))
  expect_warning(
    fit <- cuda_glmm(y ~ x + (x | a), data = rows), "perfectly correlated",
    class = "rcudaenv_warning_bound"
  )
  expect_like_peer(fit, suppressWarnings(by_lmer(fit)))
})

test_that("covariates and responses need no scaling", {
  rows <- transform(plots, x = 1.7e9 + 1e4 * x, y = 1e9 + 1e6 * y)
  fit <- expect_silent(cuda_glmm(y ~ x + (x | a), data = rows))
  peer <- by_tmb(sloped)
  expect_near(logLik(fit) + 240 * log(1e6), logLik(peer), 1e-7)
  expect_near(fixef(fit)[2] / 100, fixef(peer)$cond[2])
  expect_near(vcov(fit)[2, 2] / 1e4, vcov(peer)$cond[2, 2])
})

test_that("unused levels are dropped", {
  rows <- plots[plots$a != "c", ]
  levels(rows$f) <- c("low", "high", "none")
  fit <- expect_silent(cuda_glmm(y ~ f + (1 | a), data = rows))
  expect_like_peer(fit, by_lmer(fit))
  expect_identical(rownames(ranef(fit)$a), letters[1:12][-3])
})

test_that("rows with missing values follow na.action", {
  rows <- plots
  rows$y[2] <- rows$x[30] <- rows$a[77] <- rows$w[5] <- NA
  fit <- cuda_glmm(y ~ x + (1 | a), data = rows)
  expect_like_peer(fit, by_lmer(fit))
  expect_length(fitted(fit), 237)

  padded <- update(fit, na.action = na.exclude)
  peer <- by_lmer(padded)
  for (method in c(fitted, residuals, predict)) {
    expect_near(method(padded), method(peer))
  }
  expect_identical(which(is.na(simulate(padded)$sim_1)), c(2L, 30L, 77L))
  expect_error(update(fit, na.action = na.fail), "missing values")

  skip_without("broom.mixed")
  for (x in list(fit, padded)) {
    table <- generics::augment(x, rows)
    expect_near(table$y - table$.resid, na.omit(fitted(peer)))
  }
})

test_that("aliased columns are dropped with a message", {
  expect_message(
    fit <- cuda_glmm(y ~ x + I(2 * x) + (1 | a), data = plots), "I(2 * x)",
    fixed = TRUE, class = "rcudaenv_message_aliased"
  )
  peer <- by_lmer(simple)
  expect_like_peer(fit, peer)
  expect_near(predict(fit, plots), predict(peer))
})

test_that("names need not be syntactic", {
  rows <- setNames(plots[c("y", "x", "a")], c("my y", "my x", "my a"))
  fit <- cuda_glmm(`my y` ~ `my x` + (1 | `my a`), data = rows)
  expect_near(predict(fit, rows), predict(by_lmer(simple)))
  skip_without("insight")
  expect_equal(
    insight::find_formula(fit)$random, ~ 1 | `my a`,
    ignore_attr = TRUE
  )
})

test_that("variances that the data can't determine are refused", {
  rows <- transform(plots, id = 1:240, same = 5, line = 3 - x / 7)
  refused <- function(formula, pattern, ...) {
    expect_argument_error(cuda_glmm(formula, data = rows, ...), pattern)
  }
  refused(y ~ x + (1 | id), "Each level of `id` has one row")
  refused(same ~ x + (1 | a), "no variation")
  refused(same ~ x + (1 | a), "no variation", family = Gamma)
  refused(line ~ x + (1 | a), "no variation")
  expect_true(cuda_glmm(count ~ f + (1 | id), poisson, rows)$converged)
})

test_that("bad formulas are refused", {
  refused <- function(formula, pattern, ...) {
    expect_argument_error(cuda_glmm(formula, data = plots, ...), pattern)
  }
  refused(y ~ x * (1 | a), "within another term")
  refused(y ~ (1 | a + b), "can't be the grouping factor")
  refused(y ~ toep(0 + b | a), "isn't supported")
  refused(y ~ ar1(b | a), "one factor and no intercept")
  refused(y ~ ar1(0 + x | a), "one factor and no intercept")
  refused(y ~ (0 | a), "from 1 to 20 coefficients")
  refused(y ~ (a:b | f), "from 1 to 20 coefficients")
  refused(y ~ (1 | cbind(a, b)), "must be a vector")
  refused(y ~ (1 | absent), "absent")
  refused(~ x + (1 | a), "response")
  refused(y ~ (1 | a), "one-sided", ziformula = y ~ 1)
  refused(y ~ (1 | a), "intercept or a term", dispformula = ~0)
  refused(y ~ (1 | a), "intercept or a term", dispformula = ~ 1 - 1)
  refused(count ~ (1 | a), "no dispersion", family = poisson, dispformula = ~x)
  refused(count ~ 0, "nothing to estimate", family = poisson)
})

test_that("bad families, responses and settings are refused", {
  refused <- function(pattern, ..., data = plots) {
    expect_argument_error(cuda_glmm(y ~ x + (1 | a), data = data, ...), pattern)
  }
  refused("no likelihood", family = quasipoisson)
  for (family in list("unknown", NULL, mean, c("poisson", "beta"))) {
    refused("`family` must be .*beta", family = family)
  }
  refused("`link` is for .*beta", family = poisson, link = "log")
  refused("must be positive", family = Gamma)
  refused("between 0 and 1", family = "beta")
  refused("ziformula", family = Gamma, data = transform(plots, y = sparse))
  refused("`y`", family = poisson)
  refused("`y`", data = transform(plots, y = 1 / count))
  refused("`x`", data = transform(plots, x = 1 / count))
  refused("rows", data = plots[0, ])
  refused("REML", REML = NA)
  expect_argument_error(update(simple, weights = -w), "weights")
  expect_argument_error(update(simple, weights = 0 * w), "weight")
  expect_argument_error(cuda_glm(y ~ x + (1 | a), data = plots), "cuda_glmm")
})

test_that("bad arguments of the methods are refused", {
  expect_argument_error(fixef(simple, "zi"), "component")
  expect_argument_error(confint(simple, "absent"), "absent")
  expect_argument_error(confint(simple, level = 95), "level")
  expect_argument_error(predict(simple, type = "terms"), "type")
  expect_argument_error(predict(simple, plots["a"]), "`x`")
  expect_argument_error(predict(simple, se = 1), "se.fit")
  expect_argument_error(residuals(simple, "partial"), "type")
  expect_argument_error(simulate(simple, -1), "nsim")
})
