# Likelihoods on which a search can be fooled, or lose its way.

quietly <- function(code) {
  withCallingHandlers(code, rcudaenv_warning_fit = function(warning) {
    invokeRestart("muffleWarning")
  })
}

textbook_negbin <- function(y, log_mu, log_size) {
  size <- exp(log_size)
  lgamma(y + size) - lgamma(size) - lgamma(y + 1) + size * log(size) +
    y * log_mu - (y + size) * log(size + exp(log_mu))
}

test_on_devices("rounding error is neither climbed nor taken for a maximum", {
  y <- rep(4:7, 5) # underdispersed, so the supremum is the Poisson's
  start <- c(log_mu = 0, log_size = 0)
  ll <- cuda_loglik(textbook_negbin, list(y = y), start, device = device)
  for (from in list(c(0, 0), c(1, 2), c(1.5, 1), c(2, 0), c(5, 10))) {
    fit <- expect_problem(cuda_mle(ll, from), "separation", "log_size")
    expect_lt(abs(fit$loglik - sum(dpois(y, 5.5, log = TRUE))), 1e-4)
    expect_equal(coef(fit)[["log_mu"]], log(5.5), tolerance = 1e-5)
    expect_equal(vcov(fit)[1, 1], 1 / 110, tolerance = 1e-4)
  }

  withr::local_seed(1)
  g <- rep(1:100, each = 30)
  y <- rbinom(3000, 10 * (1 + g %% 7), 0.8)
  y[g == 1] <- rnbinom(30, 2, mu = 9)
  fits <- quietly(cuda_mle_many(
    textbook_negbin, data.frame(y, g), start, "g",
    device = device
  ))
  means <- fits[fits$term == "log_mu", ]
  expect_identical(which(means$converged), 1L)
  expect_equal(means$estimate, log(c(rowsum(y, g)) / 30), tolerance = 1e-6)
  expect_equal(means$std.error[-1], c(rowsum(y, g))[-1]^-0.5, tolerance = 1e-4)
  poisson <- c(rowsum(dpois(y, ave(y, g), log = TRUE), g))
  expect_lt(max(abs(means$logLik - poisson)[-1]), 1e-3)
  expect_identical(is.na(fits$std.error[fits$term == "log_size"]), 1:100 > 1)
})

test_that("a likelihood that rises for ever in steps of rounding has no peak", {
  truncated <- function(y, a) y * a - log(exp(exp(a)) - 1) - lgamma(y + 1)
  data <- list(y = rep(1, sum(1:30)), sample = rep(1:30, 1:30))
  for (a in c(-20, -1, 1)) {
    fits <- quietly(cuda_mle_many(truncated, data, c(a = a), "sample"))
    expect_identical(attr(fits, "problems")$problem, rep("separation", 30))
    expect_lt(max(abs(fits$logLik)), 1e-3)
  }
})

test_that("a skew-normal leaves the saddle that the normal fit is", {
  skewed <- function(y, xi, log_omega, alpha) {
    z <- (y - xi) / exp(log_omega)
    dnorm(z, log = TRUE) + pnorm(alpha * z, log.p = TRUE) - log_omega
  }
  withr::local_seed(1)
  for (delta in c(0.97, -0.6)) {
    y <- 2 + delta * abs(rnorm(500)) + sqrt(1 - delta^2) * rnorm(500)
    side <- sign(mean((y - mean(y))^3))
    expected <- optim(
      c(mean(y) - side / 2, 0, side),
      function(p) -sum(skewed(y, p[1], p[2], p[3])),
      method = "BFGS", control = list(reltol = 1e-15)
    )
    ll <- cuda_loglik(skewed, list(y = y), c(xi = 0, log_omega = 0, alpha = 0))
    normal <- c(mean(y), log(mean((y - mean(y))^2)) / 2, 0)
    for (start in list(NULL, normal, c(mean(y), 0, -side))) {
      fit <- expect_silent(cuda_mle(ll, start))
      expect_equal(unname(coef(fit)), expected$par, tolerance = 1e-4)
    }
  }
})

# The models and starts are those of NIST's Statistical Reference Datasets for
# nonlinear regression. The data are simulated.
hard_regressions <- list(
  bennett5 = list(
    mean = quote(b[1] * (b[2] + x)^(-1 / b[3])), x = seq(7.5, 12.3, 0.04),
    truth = c(-2500, 47, 0.93), sd = 1e-3, start = c(-2000, 50, 0.8)
  ),
  mgh10 = list(
    mean = quote(b[1] * exp(b[2] / (x + b[3]))), x = seq(50, 125, 5),
    truth = c(0.0056, 6180, 345), sd = 2, start = c(2, 4e5, 25000)
  ),
  boxbod = list(
    mean = quote(b[1] * (1 - exp(-b[2] * x))), x = c(1, 2, 3, 5, 7, 10),
    truth = c(214, 0.55), sd = 10, start = c(1, 1)
  ),
  lanczos = list(
    mean = quote(
      b[1] * exp(-b[2] * x) + b[3] * exp(-b[4] * x) + b[5] * exp(-b[6] * x)
    ),
    x = seq(0, 1.15, 0.05), truth = c(0.095, 1, 0.86, 3, 1.56, 5), sd = 1e-6,
    start = c(1.2, 0.3, 5.6, 5.5, 6.5, 7.6)
  )
)

test_that("hard regressions reach nls()'s minimum from a far start", {
  skip_on_cran()
  withr::local_seed(1)
  for (name in names(hard_regressions)) {
    problem <- hard_regressions[[name]]
    data <- list(x = problem$x)
    mean_at <- function(b) eval(problem$mean, list(b = b, x = problem$x))
    data$y <- mean_at(problem$truth) + rnorm(length(data$x), 0, problem$sd)
    expected <- suppressWarnings(nls(
      y ~ mean_at(b), data, list(b = problem$truth),
      nls.control(1000, 1e-6, warnOnly = TRUE, nDcentral = TRUE)
    ))
    # With `log_sd` held, it is least squares.
    row <- eval(bquote(function(x, y, b, log_sd) {
      -(y - .(problem$mean))^2 / exp(2 * log_sd) / 2 - log_sd
    }))
    ll <- cuda_loglik(row, data, list(b = problem$start, log_sd = 0))
    for (fixed in list(c(log_sd = 0), NULL)) {
      fit <- cuda_mle(ll, fixed = fixed)
      expect_true(fit$converged, label = name)
      squares <- sum((data$y - mean_at(fit$par$b))^2)
      expect_lt(abs(squares / deviance(expected) - 1), 1e-7, label = name)
    }
  }
})

test_that("a sum of squares is minimised whatever its units", {
  row <- function(y, x, unit, a, b) -(unit * (y - a * exp(-b * x)))^2
  data <- list(x = 1:10, y = 5 * exp(-0.3 * 1:10) + sin(1:10) / 50)
  expected <- nls(
    y ~ a * exp(-b * x), data, c(a = 5, b = 0.3), list(tol = 1e-8)
  )
  for (unit in c(1e-12, 1e-5, 1e8)) {
    data$unit <- rep(unit, 10)
    fit <- expect_silent(cuda_mle(cuda_loglik(row, data, c(a = 1, b = 1))))
    expect_equal(coef(fit), coef(expected), tolerance = 1e-7)
  }
})

test_on_devices("a maximum on the edge of a support is reached", {
  y <- c(0.7, 1.9, 0.4, 3.2, 1.1)
  shifted <- function(y, from, log_rate) {
    dexp(y - from, exp(log_rate), log = TRUE)
  }
  start <- c(from = -1, log_rate = 0)
  ll <- cuda_loglik(shifted, list(y = y), start, device = device)
  fit <- expect_problem(cuda_mle(ll), "bound", "from")
  expect_equal(unname(coef(fit)), c(0.4, -log(mean(y - 0.4))))
  expect_equal(unname(diag(vcov(fit))), c(NA, 1 / 5))
})

test_that("a large negative constant marks an edge, as it does for optim()", {
  y <- c(0.7, 1.9, 0.4, 3.2, 1.1)
  row <- function(y, from, rate) {
    if (y < from || rate <= 0) -1e10 else log(rate) - rate * (y - from)
  }
  ll <- cuda_loglik(row, list(y = y), c(from = -1, rate = 1))
  fit <- expect_problem(cuda_mle(ll), "bound", "from")
  expect_equal(unname(coef(fit)), c(0.4, 1 / mean(y - 0.4)))
})

test_that("a search leaves a start that is a special case", {
  row <- function(dist, speed, lambda, a, b, log_sd) {
    z <- if (abs(lambda) < 1e-8) log(dist) else (dist^lambda - 1) / lambda
    dnorm(z, a + b * speed, exp(log_sd), log = TRUE) + (lambda - 1) * log(dist)
  }
  profile <- function(lambda) {
    fit <- lm((dist^lambda - 1) / lambda ~ speed, cars)
    c(logLik(fit)) + (lambda - 1) * sum(log(cars$dist))
  }
  expected <- optimize(profile, c(0.1, 1), maximum = TRUE, tol = 1e-9)
  ll <- cuda_loglik(row, cars, c(lambda = 0, a = 0, b = 0, log_sd = 0))
  fit <- expect_silent(cuda_mle(ll))
  expect_equal(coef(fit)[["lambda"]], expected$maximum, tolerance = 1e-6)

  clamped <- function(y, m) -(y - max(0, m))^2
  data <- list(y = c(1, 2, 4, 7), g = c(1, 1, 2, 2))
  fits <- expect_silent(cuda_mle_many(clamped, data, c(m = 0), "g"))
  expect_equal(fits$estimate, c(1.5, 5.5))
})

test_that("a threshold moves to the range that the data allow", {
  data <- list(x = 1:10, y = rep(c(0, 3), c(6, 4)) + sin(1:10) / 10)
  row <- function(y, x, b, k) -(y - b * (x > k))^2
  ll <- cuda_loglik(row, data, c(b = 1, k = 4.5))
  fit <- expect_problem(cuda_mle(ll), "singular", "k")
  expect_equal(floor(coef(fit)[["k"]]), 6)
  expect_equal(coef(fit)[["b"]], mean(data$y[7:10]))
})

test_that("a logit that rounds to 0 * log(0) is separated only if it is", {
  row <- function(y, x, a, b) {
    p <- 1 / (1 + exp(-a - b * x))
    y * log(p) + (1 - y) * log(1 - p)
  }
  problems <- function(x, y) {
    ll <- cuda_loglik(row, list(x = x, y = as.double(y)), c(a = 0, b = 0))
    names(suppressWarnings(cuda_mle(ll))$problems)
  }
  x <- qnorm(ppoints(100))
  expect_equal(problems(x, x > 0.2), "separation")
  expect_equal(problems(c(-5:-1, 1:5), 1:10 > 5), "separation")
  overlapping <- x + sin(1:100) > 0
  expect_equal(problems(c(x, 1000), c(overlapping, TRUE)), "unfinished")
})

test_that("digits lost near zero aren't taken for a run to infinity", {
  row <- function(y, mu, phi) {
    size <- 1 / phi
    lgamma(y + size) - lgamma(size) + size * log(size / (size + mu)) +
      y * log(mu / (size + mu))
  }
  y <- qbinom(ppoints(100), 10, 0.5)
  ll <- cuda_loglik(row, list(y = y), c(mu = 1, phi = 1))
  fit <- suppressWarnings(cuda_mle(ll, lower = c(mu = 0, phi = 0)))
  expect_null(fit$problems$separation)
  expect_equal(coef(fit), c(mu = mean(y), phi = 0), tolerance = 1e-3)
})

test_that("a negative log-likelihood gets a hint about its sign", {
  row <- function(y, m) (y - m)^2
  ll <- cuda_loglik(row, list(y = c(1, 2, 4)), c(m = 0))
  warning <- expect_warning(cuda_mle(ll), "change its sign")
  expect_no_match(conditionMessage(warning), "nodes")
})

test_that("variances are right across the strips of a large factor", {
  withr::local_seed(1)
  data <- list(g = rep(1:150, 3), x = rnorm(450), y = rnorm(450))
  row <- function(y, g, x, a, b) -(y - a[g] - b * x)^2 / 2
  fit <- cuda_mle(cuda_loglik(row, data, list(b = 0, a = numeric(150))))
  x <- model.matrix(~ 0 + x + factor(g), data)
  expect_equal(unname(vcov(fit)), unname(solve(crossprod(x))))
})
