test_on_devices("every reference maximum is reached from its start", {
  skip_on_cran()
  models <- reference_models()
  for (name in names(models)) {
    model <- models[[name]]()
    ll <- cuda_loglik(model$fn, model$data, model$start, device = device)
    fit <- cuda_mle(ll)
    expect_true(fit$converged, label = name)
    expect_lt(abs(fit$loglik - model$loglik), 1e-6, label = name)
    expect_equal(
      unname(vcov(fit)), unname(solve(-ll$hessian(fit$par))),
      tolerance = 1e-5
    )
  }
})

test_on_devices("a covariate's origin and units don't matter", {
  withr::local_seed(1)
  y <- rpois(365, exp(1 + 0.005 * 1:365))
  expected <- coef(summary(glm(y ~ I(1:365), poisson, control = tight)))[2, 1:2]
  fn <- function(y, t, a, b) dpois(y, exp(a + b * t), log = TRUE)
  for (unit in c(1, 86400, 1e-9)) {
    data <- list(y = y, t = unit * (19000 + 1:365))
    fit <- cuda_mle(cuda_loglik(fn, data, c(a = 0, b = 0), device = device))
    expect_true(fit$converged)
    expect_relative(coef(summary(fit))["b", 1:2] * unit, expected, 1e-7)
  }
})

test_that("the search backs away from NaN, -Inf and stop()", {
  y <- c(0.011, 0.013, 0.008, 0.02)
  sd <- sqrt(mean((y - mean(y))^2))
  fn <- function(y, mu, sd) {
    stopifnot(mu > 0)
    dnorm(y, mu, sd, log = TRUE)
  }
  ll <- cuda_loglik(fn, list(y = y), c(mu = 1, sd = 1))
  for (start in list(c(1, 1), c(1e3, 1e-3), c(1e-6, 1e6), c(1, 1e-9))) {
    fit <- expect_silent(cuda_mle(ll, start))
    expect_relative(coef(fit), c(mu = mean(y), sd = sd), 1e-9)
  }
  expect_row_error(cuda_mle(ll, c(sd = 0)), "-Inf at `start` in 4 of 4 rows")
  expect_row_error(cuda_mle(ll, c(sd = -1)), "NaN at `start`")
})

test_on_devices("separation names the parameters that run off", {
  complete <- data.frame(am = rep(0:1, each = 5), wt = 1:10)
  expect_problem(
    logit_fit(complete, device = device), "separation", c("(Intercept)", "wt")
  )
  quasi <- data.frame(am = c(0, 1, 1, 0, 1, 1, 1), wt = c(0, 0, 0, 0, 1, 1, 1))
  fit <- expect_problem(logit_fit(quasi, device = device), "separation", "wt")
  expect_equal(coef(fit)[[1]], 0)
  expect_output(print(fit), "NOT converged.*no maximum")

  many <- quasi[rep(1:7, c(1e5, 1e5, 1e5, 1e5, 1, 1, 1)), ]
  many$wt <- 1 - many$wt
  expect_problem(
    logit_fit(many, device = device), "separation", c("(Intercept)", "wt")
  )
})

test_that("a variance that goes to zero is no maximum", {
  expect_problem(cuda_mle(normal_loglik(c(2, 2, 2))), "unfinished", "log_sd")
  fn <- function(y, log_extra) dnorm(y, 0, sqrt(1 + exp(log_extra)), log = TRUE)
  ll <- cuda_loglik(fn, list(y = c(-0.5, 0.2, 0.4)), c(log_extra = 0))
  expect_problem(cuda_mle(ll), "separation", "log_extra")
})

test_that("a singular Hessian names the redundant parameters", {
  fn <- function(mpg, wt, a, b, c, unused) -(mpg - a - b * c * wt)^2 / 2
  ll <- cuda_loglik(fn, mtcars, c(a = 0, b = 1, c = 2, unused = 0))
  expected <- lm(mpg ~ wt, mtcars)
  for (start in list(NULL, c(b = 0, c = 0), c(b = 100))) {
    fit <- expect_problem(
      cuda_mle(ll, start), "singular", c("b", "c", "unused")
    )
    expect_equal(
      prod(coef(fit)[c("b", "c")]), coef(expected)[["wt"]],
      tolerance = 1e-6
    )
    expect_equal(
      unname(diag(vcov(fit))), c(summary(expected)$cov.unscaled[1], NA, NA, NA),
      tolerance = 1e-5
    )
  }
  expect_true(cuda_mle(ll, fixed = c(c = 1, unused = 0))$converged)
})

test_that("a saddle is left", {
  fn <- function(y, mu) log(dnorm(y, mu) + dnorm(y, -mu))
  ll <- cuda_loglik(fn, list(y = c(-3, 3, 2.5, -3.5)), c(mu = 0))
  expect_equal(abs(coef(cuda_mle(ll))), c(mu = 3), tolerance = 1e-5)
  expect_equal(coef(cuda_mle(ll, lower = 0)), c(mu = 3), tolerance = 1e-5)
})

test_that("a start with no gradient or curvature is left", {
  fn <- function(y, a, b) dnorm(y, a * b^2, log = TRUE)
  ll <- cuda_loglik(fn, list(y = 2:4), c(a = 0, b = 0))
  for (bounds in list(NULL, 0)) {
    fit <- expect_problem(cuda_mle(ll, lower = bounds), "singular", c("a", "b"))
    expect_equal(fit$loglik, sum(dnorm(2:4, 3, log = TRUE)))
  }
})

test_that("every parameter in a nearly singular direction loses its error", {
  data <- data.frame(am = rep(c(0, 1, 1), 10), year = 1991:2020)
  expect_problem(
    logit_fit(data, ~ year + I(year^2) + I(year^3), 4), "singular",
    c("(Intercept)", "year", "I(year^2)", "I(year^3)")
  )
})

test_that("an estimate on a bound is reported, and the rest are conditional", {
  y <- c(1, 2, 6)
  ll <- normal_loglik(y)
  fit <- expect_problem(cuda_mle(ll, upper = c(mu = 2)), "bound", "mu")
  expect_equal(coef(fit), c(mu = 2, log_sd = log(mean((y - 2)^2)) / 2))
  expect_equal(unname(diag(vcov(fit))), c(NA, 1 / 6))
  expect_equal(coef(expect_silent(cuda_mle(ll, lower = c(mu = 2.9))))[[1]], 3)

  steep <- cuda_loglik(function(y, v) -y * sqrt(v), list(y = y), c(v = 1))
  fit <- expect_problem(cuda_mle(steep, lower = 0), "bound", "v")
  expect_identical(coef(fit), c(v = 0))
  fit <- expect_problem(cuda_mle(steep), "bound", "v")
  expect_lt(coef(fit), 1e-10)
})

test_that("running out of iterations, or into a kink, isn't convergence", {
  ll <- normal_loglik(c(100, 200, 600))
  for (control in list(list(maxit = 0), list(maxit = 2), list(iter.max = 1))) {
    expect_warning(
      fit <- cuda_mle(ll, control = control), "did not converge",
      class = "rcudaenv_warning_unfinished"
    )
    expect_false(fit$converged)
  }
  kink <- cuda_loglik(function(y, mu) -abs(y - mu), list(y = 1:5), c(mu = 0.2))
  expect_warning(fit <- cuda_mle(kink), "`mu`", class = "rcudaenv_warning_fit")
  expect_false(fit$converged)
})

test_on_devices("thousands of levels fit, with their standard errors", {
  skip_on_cran()
  withr::local_seed(1)
  fn <- function(y, g, alpha) dpois(y, exp(alpha[g]), log = TRUE)
  fit_groups <- function(data) {
    start <- list(alpha = numeric(max(data$g)))
    cuda_mle(cuda_loglik(fn, data, start, device = device))
  }
  data <- data.frame(g = rep(1:5100, 3), y = 1 + rpois(15300, 4))
  means <- c(rowsum(data$y, data$g)) / 3

  fit <- fit_groups(data)
  expect_true(fit$converged)
  expect_lt(length(serialize(fit, NULL)), 2e6)
  expect_equal(unname(coef(fit)), log(means))
  expect_equal(
    unname(coef(summary(fit))[, 2]), 1 / sqrt(3 * means),
    tolerance = 1e-6
  )
  data$y[data$g == 7] <- 0
  expect_problem(fit_groups(data), "separation", "alpha[7]")
})

test_that("L-BFGS-B starts a large dense search, and can finish it alone", {
  counts <- 1 + 1:1010 %% 7
  search <- function(counts, has_hessian) {
    evaluate <- function(par, order) {
      if (order == 2 && !has_hessian) abort_as("compile", "It is too large.")
      results <- list(sum(counts * par - exp(par)), counts - exp(par))
      c(results, if (order == 2) list(diag(-exp(par))))[seq_len(order + 1)]
    }
    start <- numeric(length(counts))
    objective <- new_objective(evaluate, new_parameters(list(alpha = start)))
    maximise(objective, new_space(start), check_control(list(progress = FALSE)))
  }
  found <- search(counts, TRUE)
  expect_true(found$converged)
  expect_equal(found$par, log(counts))
  expect_equal(diag(found$vcov), 1 / counts, tolerance = 1e-6)

  found <- search(counts, FALSE)
  expect_identical(found$converged, NA)
  expect_null(found$vcov)
  expect_equal(found$par, log(counts), tolerance = 1e-5)
  found <- search(replace(counts, 7, 0), FALSE)
  expect_identical(which(found$problems$separation), 7L)
})

test_that("a long fit shows its progress, and stops at Ctrl-C", {
  skip_on_cran()
  skip_on_os("windows")
  started <- withr::local_tempfile()
  child <- in_new_process(run = callr::r_bg, file = started, function(file) {
    options(cli.progress_show_after = 0)
    fn <- function(y, mu) -sum(cos(y * seq_len(1e4)) * abs(y - mu)^1.5)^2
    ll <- cuda_loglik(fn, list(y = runif(2e3)), c(mu = 1e6))
    ll$hessian()
    tryCatch(
      withCallingHandlers(
        repeat suppressWarnings(cuda_mle(ll)),
        cliMessage = function(message) {
          if (grepl("iteration", conditionMessage(message))) file.create(file)
        }
      ),
      interrupt = function(interrupt) list(stopped = Sys.time())
    )
  })
  expect_quick_interrupt(child, started)
})

test_that("settings are checked, and trace reports each iteration", {
  ll <- normal_loglik(c(1, 2, 6))
  expect_argument_error(cuda_mle(ll, control = list(maxiter = 3)), "`maxiter`")
  expect_argument_error(cuda_mle(ll, control = list(maxit = -1)), "`maxit`")
  expect_argument_error(cuda_mle(ll, control = 5), "must be a list")
  lines <- capture_messages(fit <- cuda_mle(ll, control = list(trace = TRUE)))
  expect_length(lines, fit$iterations)
})
