cars_glm <- tight_glm(am ~ wt, binomial, mtcars)

test_on_devices("a logit has glm()'s estimates, names and summaries", {
  fit <- logit_fit(mtcars, device = device)
  expect_equal(coef(summary(fit)), coef(summary(cars_glm)), tolerance = 1e-6)
  expect_equal(vcov(fit), vcov(cars_glm), tolerance = 1e-6)
  expect_equal(logLik(fit), logLik(cars_glm))
  expect_equal(c(AIC(fit), BIC(fit)), c(AIC(cars_glm), BIC(cars_glm)))
  expect_equal(nobs(fit), 32)
  expect_equal(
    confint(fit, 2, 0.9), confint.default(cars_glm, 2, 0.9),
    tolerance = 1e-6
  )
  expect_identical(confint(fit, "beta"), confint(fit))
  expect_identical(fit$par, list(beta = unname(coef(fit))))
  expect_output(print(fit), paste("Converged after . iterations on", device))
  expect_output(print(summary(fit)), "wt +-4.024 +1.437")
})

test_that("coefficients take the names of the columns that they multiply", {
  names_of <- function(fn, start, ...) {
    coefficient_names(unchecked_loglik(fn, list(...), start, NULL, "cpu"))
  }
  x <- cbind(a = 1:3, b = 4:6)
  two <- list(u = c(0, 0), v = c(0, 0))
  dot <- function(left, right) sum(left * right)
  expect_identical(
    names_of(function(x, u, v) dot(v, x) + sum(u), two, x = x),
    c("u[1]", "u[2]", "a", "b")
  )
  expect_identical(
    names_of(function(x, u, v) x %*% u * crossprod(x, v), two, x = x),
    c("u[a]", "u[b]", "v[a]", "v[b]")
  )
  expect_identical(
    names_of(function(x, u) u[1] + x %*% u[3:2], list(u = numeric(3)), x = x),
    c("u[1]", "b", "a")
  )
  expect_identical(
    names_of(function(x, m) sum(m %*% x), list(m = matrix(0, 2, 2)), x = x),
    c("m[1,a]", "m[2,a]", "m[1,b]", "m[2,b]")
  )
  expect_identical(
    names_of(function(x, s, t) s * x[1] + t * x[2], c(s = 0, t = 0), x = x),
    c("s", "t")
  )
  wide <- matrix(0, 2, 40, dimnames = list(NULL, paste0("c", 1:40)))
  expect_identical(
    names_of(function(x, u) x %*% u, list(u = numeric(40)), x = wide),
    colnames(wide)
  )
})

test_that("fixed values are named like start, and NA leaves one free", {
  expected <- tight_glm(am ~ 1 + offset(-3 * wt), binomial, mtcars)
  spellings <- list(
    list(beta = c(NA, -3)), c(wt = -3), c(`beta[2]` = -3), c(beta2 = -3),
    c(NA, -3), list(beta = c(wt = -3))
  )
  for (fixed in spellings) {
    fit <- logit_fit(mtcars, fixed = fixed)
    expect_equal(coef(fit), c(coef(expected), wt = -3))
    expect_equal(vcov(fit), vcov(expected), tolerance = 1e-6)
    expect_equal(logLik(fit), logLik(expected))
  }
  expect_output(print(summary(fit)), "Fixed: wt")
  expect_equal(logit_fit(mtcars, fixed = list(beta = 0))$loglik, 32 * log(0.5))
})

test_that("wrong arguments are named", {
  refused <- function(pattern, ...) {
    expect_argument_error(logit_fit(mtcars, ...), pattern)
  }
  refused("`lower` has \"gamma\", which is no parameter", lower = c(gamma = 0))
  refused("`beta` in `upper` must be 1 or 2 numbers", upper = list(beta = 1:3))
  refused("`lower` is above `upper`, for `wt`", lower = c(wt = 1), upper = 0)
  refused("`fixed` is outside the bounds", fixed = c(wt = -1), lower = 0)
  refused("no element \"wz\"", fixed = list(beta = c(wz = 1)))
  refused("no element \"wz\"", fixed = list(beta = c(wz = 1, wt = NA)))
  refused("`fixed` must have names", fixed = 1)
  refused("`start` isn't finite, for `wt`", start = c(wt = Inf))
  expect_argument_error(residuals(logit_fit(mtcars)), "doesn't say")
  expect_argument_error(cuda_mle(sum), "from `cuda_loglik\\(\\)`")
  expect_argument_error(cuda_mle(normal_loglik(1:2, weights = c(0, 0))), "zero")
  expect_argument_error(confint(logit_fit(mtcars), "hp"), "no parameter")
  expect_argument_error(confint(logit_fit(mtcars), c(1, -2)), "can't mix")
  expect_argument_error(
    confint(logit_fit(mtcars), level = 95), "between 0 and 1"
  )
})

test_that("weights count as repeated rows", {
  y <- c(1, 2, 6, 4)
  weights <- c(2, 0, 3, 1)
  fit <- cuda_mle(normal_loglik(y, weights = weights))
  expected <- cuda_mle(normal_loglik(rep(y, weights)))
  expect_equal(coef(summary(fit)), coef(summary(expected)), tolerance = 1e-6)
  expect_equal(BIC(fit), BIC(expected))
})

test_that("update() and anova() compare nested fits", {
  fit <- logit_fit(mtcars)
  null <- update(fit, fixed = c(wt = 0))
  table <- anova(null, fit)
  expected <- anova(cars_glm, test = "Chisq")
  expect_equal(table$Chisq, expected$Deviance)
  expect_equal(table$`Pr(>Chisq)`, expected$`Pr(>Chi)`)
  expect_equal(anova(fit, null)$`Pr(>Chisq)`, expected$`Pr(>Chi)`)
  expect_equal(coef(update(null, fixed = NULL)), coef(fit))

  fewer <- update(fit, data = mtcars[-(1:3), ], weights = mtcars$carb[-(1:3)])
  expected <- tight_glm(am ~ wt, binomial, mtcars[-(1:3), ], carb)
  expect_equal(coef(fewer), coef(expected))
  expect_argument_error(anova(null, fewer), "same response, rows")
  expect_argument_error(anova(fit), "two or more")
  expect_argument_error(update(fit, fixd = 1), "no argument `fixd`")
})

test_on_devices("profile limits are where the likelihood ratio says", {
  y <- c(1.2, 2.5, 6.1, 4.4, 3)
  fit <- cuda_mle(normal_loglik(y, device = device))
  variance <- mean((y - mean(y))^2)
  half <- sqrt(variance * expm1(qchisq(0.9, 1) / 5))
  excess <- function(r) 5 * (exp(-2 * r) - 1 + 2 * r) - qchisq(0.9, 1)
  ratios <- sapply(list(c(-2, 0), c(0, 2)), function(ends) {
    uniroot(excess, ends, tol = 1e-12)$root
  })
  expected <- rbind(
    mu = mean(y) + c(-half, half), log_sd = log(variance) / 2 + ratios
  )
  colnames(expected) <- c("5 %", "95 %")
  expect_equal(
    confint(fit, level = 0.9, method = "profile"), expected,
    tolerance = 1e-7
  )

  profile <- profile(fit)
  expect_equal(confint(profile, level = 0.9), expected, tolerance = 1e-4)
  mu <- profile[profile$parameter == "mu", ]
  expect_equal(
    mu$z^2, 5 * log1p((mu$value - mean(y))^2 / variance),
    tolerance = 1e-7
  )
  local_null_device()
  plot(profile)
  expect_gt(drawn(), 10)
})

test_that("a profile stops at a bound, and is infinite under separation", {
  fit <- cuda_mle(normal_loglik(c(1, 2, 6)), lower = c(mu = 2.5))
  expect_identical(confint(fit, "mu", method = "profile")[1], 2.5)

  quasi <- data.frame(am = c(0, 1, 1, 0, 1, 1, 1), wt = c(0, 0, 0, 0, 1, 1, 1))
  fit <- suppressWarnings(logit_fit(quasi))
  limits <- confint(fit, "wt", method = "profile")
  expect_identical(limits[2], Inf)
  at_limit <- glm(am ~ offset(limits[1] * wt), binomial, quasi)
  expect_equal(
    2 * c(fit$loglik - logLik(at_limit)), qchisq(0.95, 1),
    tolerance = 1e-6
  )
  expect_argument_error(
    profile(logit_fit(mtcars, fixed = c(wt = 0)), "wt"), "fixed"
  )
})
