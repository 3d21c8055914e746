tight_multinom <- function(...) {
  skip_if_not_installed("nnet")
  call <- rlang::call_modify(
    sys.call(),
    trace = FALSE, reltol = 1e-15, maxit = 2000, Hess = TRUE
  )
  call[[1]] <- quote(nnet::multinom)
  eval(call, parent.frame())
}

test_on_devices("a factor, with weights or as counts, agrees with nnet", {
  skip_if_not_installed("MASS")
  housing <- MASS::housing
  expected <- tight_multinom(Sat ~ Infl + Cont, housing, Freq)
  fit <- cuda_multinom(Sat ~ Infl + Cont, housing, Freq, device = device)
  expect_equal(coef(fit), coef(expected), tolerance = 1e-6)
  expect_equal(vcov(fit), vcov(expected), tolerance = 1e-6)
  expect_equal(c(AIC(fit), BIC(fit)), c(AIC(expected), BIC(expected)))
  expect_equal(deviance(fit), deviance(expected))
  expect_equal(fitted(fit), fitted(expected), tolerance = 1e-6)
  expect_equal(residuals(fit), residuals(expected), tolerance = 1e-6)
  expect_identical(predict(fit, housing), predict(expected, housing))

  table <- housing[housing$Sat == "Low", ]
  table$counts <- do.call(cbind, split(housing$Freq, housing$Sat))
  counted <- cuda_multinom(counts ~ Infl + Cont, table, device = device)
  expect_equal(coef(summary(counted)), coef(summary(fit)), tolerance = 1e-6)
  expect_equal(logLik(counted), logLik(fit))
})

test_that("rows that all differ fit, and an aliased column is NA", {
  expected <- tight_multinom(factor(gear) ~ qsec, mtcars)
  fit <- cuda_multinom(gear ~ qsec + I(2 * qsec), mtcars)
  expect_equal(
    coef(fit), cbind(coef(expected), `I(2 * qsec)` = NA),
    tolerance = 1e-4
  )
  expect_equal(AIC(fit), AIC(expected))
  new <- data.frame(qsec = c(15, NA, 1e6))
  probs <- predict(fit, new, "probs")
  expect_equal(
    probs[1, ], predict(expected, new[1, , drop = FALSE], "probs"),
    tolerance = 1e-4
  )
  expect_equal(unname(rowSums(probs)), c(1, NA, 1))

  null <- update(fit, . ~ 1)
  expect_equal(anova(null, fit)$Df, c(NA, 2))
  expect_equal(
    null$loglik, sum(table(mtcars$gear) * log(table(mtcars$gear) / 32))
  )
})

test_on_devices("300 variants' growth over dates is at the maximum", {
  skip_on_cran()
  withr::local_seed(1)
  day <- 0:119
  advantage <- c(0, rnorm(299, 0, 0.02))
  chances <- softmax(outer(day - 60, advantage) + rep(rnorm(300), each = 120))
  data <- data.frame(date = as.Date("2022-01-01") + day)
  data$counts <- t(apply(chances, 1, function(p) rmultinom(1, 5000, p)))
  fit <- cuda_multinom(counts ~ date, data, device = device)

  expect_true(fit$converged)
  surplus <- data$counts - 5000 * fitted(fit)
  expect_lt(max(abs(crossprod(cbind(1, day), surplus))), 1e-4)
  errors <- sqrt(diag(vcov(fit)))[c(FALSE, TRUE)]
  expect_lt(max(abs(coef(fit)[, "date"] - advantage[-1]) / errors), 5)
  # Each day adds (diag(p) - p p') %x% (x x'), with p its probabilities.
  x <- cbind(1, day)[, rep(1:2, 299)]
  variant <- rep(1:299, each = 2)
  px <- fitted(fit)[, 1 + variant] * x
  is_same <- outer(variant, variant, `==`)
  information <- 5000 * (crossprod(px, x) * is_same - crossprod(px))
  expect_relative(
    unname(errors), sqrt(diag(solve(information)))[c(FALSE, TRUE)], 1e-6
  )
})

test_on_devices("variants that sweep one after another reach the maximum", {
  withr::local_seed(1)
  day <- 1:600
  odds <- outer(day, 0.1 * 1:20) - rep(3 * cumsum(0:19), each = 600)
  counts <- t(apply(softmax(odds), 1, function(p) rmultinom(1, 200, p)))
  fit <- cuda_multinom(counts ~ day, device = device)
  expect_true(fit$converged)
  surplus <- counts - 200 * fitted(fit)
  expect_lt(max(abs(crossprod(cbind(1, day), surplus))), 1e-4)
  expect_lt(cuda_multinom(counts ~ day, start = coef(fit))$iterations, 3)
})

test_that("separation and bad input are named", {
  expect_problem(
    cuda_multinom(
      factor(gear) ~ am, transform(mtcars, am = am * (gear != 3) * vs)
    ),
    "separation", c("4:am", "5:am")
  )
  data <- data.frame(a = c(1, -1), b = 2, x = 1:2)
  expect_argument_error(
    cuda_multinom(cbind(a, b) ~ x, data), "not negative.* row 2"
  )
  expect_argument_error(cuda_multinom(b ~ x, data), "`b` must have two or more")
  expect_argument_error(cuda_multinom(a ~ offset(x), data), "offset")
  many <- data.frame(y = 1:3000, x = 1:3000)
  expect_argument_error(cuda_multinom(y ~ x, many), "5,998 coefficients")
})

test_on_devices("a factor of many levels is looked up, and aliased in order", {
  skip_if_not_installed("nnet")
  withr::local_seed(1)
  data <- data.frame(x = rnorm(1500), g = gl(25, 60), y = gl(3, 1, 1500))
  data$x <- data$x + as.integer(data$y) / 4
  data$of_g <- sqrt(as.integer(data$g))
  fit <- cuda_multinom(y ~ x + g + of_g, data, device = device)
  expect_lt(ncol(fit$likelihood$data$x), 10)
  fit <- unserialize(serialize(fit, NULL))
  expected <- nnet::multinom(
    y ~ x + g, data,
    trace = FALSE, reltol = 1e-15, maxit = 1000, Hess = TRUE
  )
  expect_equal(coef(fit), cbind(coef(expected), of_g = NA), tolerance = 1e-5)
  expect_equal(vcov(fit), vcov(expected), tolerance = 1e-5)
  expect_equal(fitted(fit), fitted(expected), tolerance = 1e-5)
  expect_equal(
    predict(fit, data[c(1, 900), ], "probs"), fitted(expected)[c(1, 900), ],
    tolerance = 1e-5
  )
  limits <- confint(fit, "2:x", method = "profile")
  expect_equal(limits, confint(fit, "2:x"), tolerance = 0.02)
})
