# Binary clusters with a large random effect, whose integrands are far from
# normal, and their fit by the trapezoid rule.
clusters <- withr::with_seed(2, {
  d <- data.frame(id = rep(1:40, each = 6), x = rnorm(240), all = 1)
  d$y <- rbinom(240, 1, plogis(0.5 + d$x + 5 * rnorm(40)[d$id]))
  d
})
cluster_start <- c(a = 0, b = 0, log_sd = 0)

by_trapezoids <- local({
  u <- seq(-8, 8, by = 0.04)
  minus <- function(p) {
    eta <- outer(p[1] + p[2] * clusters$x, exp(p[3]) * u, "+")
    each <- plogis((2 * clusters$y - 1) * eta, log.p = TRUE)
    -sum(log(exp(rowsum(each, clusters$id)) %*% (0.04 * dnorm(u))))
  }
  best <- optim(
    c(0.5, 1, 1.5), minus,
    method = "BFGS", hessian = TRUE, control = list(reltol = 1e-13)
  )
  list(
    par = best$par, errors = sqrt(diag(solve(best$hessian))),
    loglik = -best$value
  )
})

cluster_row <- function(nodes) {
  function(y, x, a, b, log_sd) {
    normal_expectation(nodes = nodes, log = TRUE, function(u) {
      sum(dbinom(y, 1, plogis(a + b * x + exp(log_sd) * u), log = TRUE))
    })
  }
}

test_on_devices("a fit takes more nodes until its estimates settle", {
  fn <- cluster_row(NULL)
  ll <- cuda_loglik(fn, clusters, cluster_start, group = "id", device = device)
  # The finer models must read what the first one did.
  environment(fn)$nodes <- 1
  fit <- expect_silent(cuda_mle(ll, control = list(progress = FALSE)))
  expect_true(fit$converged)
  expect_gt(fit$quadrature$nodes, 15)
  errors <- by_trapezoids$errors
  expect_lt(max(abs(coef(fit) - by_trapezoids$par) / errors), 2e-3)
  expect_lt(max(abs(sqrt(diag(vcov(fit))) / errors - 1)), 2e-3)
  expect_lt(abs(logLik(fit) - by_trapezoids$loglik), 2e-3)
  expect_output(print(summary(fit)), "quadrature nodes")

  reopened <- loglik_of(reread(fit))
  expect_lt(abs(reopened$value(fit$par) - by_trapezoids$loglik), 2e-3)

  many <- cuda_mle_many(
    cluster_row(NULL), clusters, cluster_start, "all",
    group = "id", device = device
  )
  expect_lt(max(abs(many$std.error / errors - 1)), 2e-3)
})

test_on_devices("a given count is honoured, and its error reported", {
  fn <- cluster_row(7)
  ll <- cuda_loglik(fn, clusters, cluster_start, group = "id", device = device)
  expect_warning(fit <- cuda_mle(ll), class = "rcudaenv_warning_quadrature")
  expect_identical(fit$quadrature$nodes, 7)
  each <- vapply(split(clusters, clusters$id), function(rows) {
    do.call(fn, c(rows[c("y", "x")], fit$par))
  }, 0)
  expect_equal(c(logLik(fit)), sum(each), tolerance = 1e-7)
  off <- max(abs(sqrt(diag(vcov(fit))) / by_trapezoids$errors - 1))
  expect_equal(fit$quadrature$error[["std.error"]], off, tolerance = 0.5)
})

test_that("the peak is found at the foot of an exponential wall", {
  for (scale in c(1, 1e6)) {
    f <- function(u) {
      sum(dweibull(scale * c(240, 300, 330), 8, exp(2 * u), log = TRUE))
    }
    peak <- optimize(f, c(0, 12), maximum = TRUE)
    top <- peak$objective + dnorm(peak$maximum, log = TRUE)
    lifted <- Vectorize(function(u) exp(f(u) + dnorm(u, log = TRUE) - top))
    area <- integrate(lifted, peak$maximum - 0.5, peak$maximum + 1)$value
    expect_lt(abs(normal_expectation(f, log = TRUE) - log(area) - top), 1e-3)
  }
})
