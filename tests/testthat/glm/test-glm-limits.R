# Generalised linear models whose maximum is at a limit, or on an edge.

test_on_devices("a negative binomial at its Poisson limit is that fit", {
  withr::local_seed(1)
  data <- data.frame(x = runif(100))
  data$y <- rbinom(100, 12, plogis(data$x - 1))
  expected <- tight_glm(y ~ x, poisson, data)
  fit <- expect_problem(
    cuda_glm(y ~ x, "negbin", data, device = device), "bound", "theta"
  )
  expect_identical(fit$theta, Inf)
  expect_equal(coef(summary(fit)), coef(summary(expected)), tolerance = 1e-6)
  expect_equal(c(logLik(fit)), c(logLik(expected)))
  expect_equal(fit$null.deviance, expected$null.deviance)
  expect_equal(residuals(fit), residuals(expected), tolerance = 1e-6)
  expect_equal(
    predict(fit, se.fit = TRUE), predict(expected, se.fit = TRUE),
    tolerance = 1e-6
  )
  expect_equal(simulate(fit, seed = 1), simulate(expected, seed = 1))
  limit <- confint(fit, "x", method = "profile")[2]
  held <- tight_glm(y ~ offset(limit * x), poisson, data)
  expect_lt(abs(deviance(held) - deviance(fit) - qchisq(0.95, 1)), 1e-6)
  expect_output(print(summary(fit)), "Theta: Inf")
})

test_on_devices("a log-binomial reaches a fitted risk of 1", {
  withr::local_seed(1)
  data <- data.frame(x = runif(60))
  data$y <- rbinom(60, 1, pmin(1, exp(1.9 * data$x - 1.6)))
  loglik <- function(a, b) {
    sum(dbinom(data$y, 1, exp(a + b * data$x), log = TRUE))
  }
  edge <- function(b) -b * max(data$x) - 1e-14
  best <- optimize(
    function(b) loglik(edge(b), b), c(0, 4),
    maximum = TRUE, tol = 1e-10
  )
  fit <- expect_problem(
    cuda_glm(y ~ x, binomial("log"), data, device = device),
    "bound", c("(Intercept)", "x")
  )
  expect_true(fit$boundary)
  expect_equal(
    unname(coef(fit)), c(edge(best$maximum), best$maximum), tolerance = 1e-6
  )
  along <- tight_glm(
    y ~ 0 + I(x - max(data$x)), binomial("log"), data[-which.max(data$x), ],
    start = 1
  )
  expect_equal(vcov(fit)[2, 2], c(vcov(along)), tolerance = 1e-5)

  for (b in confint(fit, "x", method = "profile")) {
    held <- optimize(loglik, edge(b) - 1:0, b = b, maximum = TRUE, tol = 1e-12)
    fall <- best$objective - max(held$objective, loglik(edge(b), b))
    expect_equal(2 * fall, qchisq(0.95, 1), tolerance = 1e-5)
  }
})

test_that("identity links reach means of 0 and 1, on several edges at once", {
  data <- data.frame(g = gl(3, 6), y = rep(c(0, 1), c(8, 10)))
  for (family in list(poisson("identity"), binomial("identity"))) {
    expect_warning(fit <- cuda_glm(y ~ g, family, data), "bound")
    expect_true(fit$converged)
    expect_equal(unname(fitted(fit)), ave(data$y, data$g))
  }
})

test_that("a separated multinomial is called separated", {
  expect_warning(
    fit <- cuda_multinom(factor(Month) ~ I(31 * Month + Day), airquality),
    class = "rcudaenv_warning_separation"
  )
  expect_named(fit$problems, "separation")
})

test_that("a quasi-likelihood with variance mu^2 takes zeros", {
  withr::local_seed(1)
  data <- data.frame(x = runif(40))
  data$y <- replace(rgamma(40, 2, 2 / exp(1 + data$x)), c(3, 9), 0)
  family <- quasi("log", "mu^2")
  fit <- cuda_glm(y ~ x, family, data)
  expected <- tight_glm(y ~ x, family, data)
  expect_equal(coef(summary(fit)), coef(summary(expected)), tolerance = 1e-6)
  parts <- c("deviance", "null.deviance")
  expect_equal(fit[parts], expected[parts], tolerance = 1e-6)
})

test_that("a square-root link's edge doesn't tie theta", {
  withr::local_seed(1)
  data <- data.frame(x = runif(200))
  data$y <- rnbinom(200, 2, mu = pmax(0, 8 * data$x - 2))
  expect_warning(
    fit <- cuda_glm(y ~ x, "negbin", data, link = "sqrt"),
    class = "rcudaenv_warning_bound"
  )
  expect_equal(fit$problems, list(bound = c("(Intercept)", "x")))
  on_edge <- function(par) {
    mu <- (par[1] * (data$x - min(data$x)))^2
    -sum(dnbinom(data$y, par[2], mu = mu, log = TRUE))
  }
  best <- optim(c(2, 2), on_edge, control = list(reltol = 1e-14))$par
  expect_equal(c(coef(fit)[["x"]], fit$theta), best, tolerance = 1e-5)
})
