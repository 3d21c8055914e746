logit_row <- function(y, x, beta) dbinom(y, 1, plogis(x %*% beta), log = TRUE)

logit_data <- function(rows, columns) {
  list(y = rbinom(rows, 1, 0.4), x = matrix(rnorm(rows * columns), rows))
}

expect_logit <- function(ll, data, beta, weights = 1) {
  p <- plogis(drop(data$x %*% beta))
  found <- ll$evaluate(beta)
  expect_equal(found$value, sum(weights * dbinom(data$y, 1, p, log = TRUE)))
  gradient <- drop(crossprod(data$x, weights * (data$y - p)))
  expect_equal(unname(found$gradient), gradient, tolerance = 1e-11)
  expect_equal(unname(ll$gradient(beta)), gradient, tolerance = 1e-11)
  information <- crossprod(data$x * sqrt(weights * p * (1 - p)))
  expect_equal(unname(found$hessian), -information, tolerance = 1e-11)
}

test_on_devices("every row counts once, in sums of every size", {
  withr::local_seed(1)
  for (columns in c(3, 14, 32, 70)) {
    start <- list(beta = rnorm(columns) / 10)
    for (rows in c(1, 31, 33, 65, 129, 40001)) {
      data <- logit_data(rows, columns)
      ll <- cuda_loglik(logit_row, data, start, device = device)
      expect_logit(ll, data, start$beta)
    }
  }
})

test_on_devices("weights multiply every sum, and zero hides a row", {
  withr::local_seed(1)
  data <- logit_data(500, 20)
  weights <- rep(0:4, 100)
  holed <- data
  holed$x[1, ] <- NA
  start <- list(beta = rnorm(20) / 10)
  ll <- cuda_loglik(logit_row, holed, start, weights = weights, device = device)
  expect_logit(ll, data, start$beta, weights)
  expect_equal(ll$rows()[-1], plain_rows(logit_row, data, start)[-1])
})

test_on_devices("wide products keep their guards, and their cross terms", {
  withr::local_seed(1)
  fn <- function(y, x, z, beta, gamma) {
    if (y == 0) -exp(x %*% beta + sum(z * gamma)) else -(x %*% beta)^2 / 2
  }
  for (widths in list(c(37, 43), c(12, 9), c(37, 5))) {
    data <- logit_data(203, widths[1])
    data$z <- logit_data(203, widths[2])$x
    start <- list(beta = rnorm(widths[1]) / 9, gamma = rnorm(widths[2]) / 9)
    both <- cbind(data$x, data$z * (data$y == 0))
    curvature <- ifelse(data$y == 0, exp(both %*% unlist(start)), 1)
    expected <- -crossprod(both * sqrt(curvature))
    for (unread in c(0, NA)) {
      data$z[data$y != 0, ] <- unread
      ll <- cuda_loglik(fn, data, start, device = device)
      expect_equal(unname(ll$hessian()), expected, tolerance = 1e-12)
    }
  }
})

test_on_devices("sums by group keep small terms, the same on every run", {
  withr::local_seed(1)
  data <- list(g = sample(100, 2e5, replace = TRUE), y = rnorm(2e5))
  data$y[1:3] <- c(1e300, 1e-80, -1e300)
  data$g[1:3] <- 7
  data$y[data$g == 9] <- data$y[data$g == 9] * 1e-300
  fn <- function(y, g, alpha) y * alpha[g]
  ll <- cuda_loglik(fn, data, list(alpha = numeric(100)), device = device)
  first <- ll$gradient()
  expected <- rowsum(data$y[-(1:3)], data$g[-(1:3)])
  expect_relative(unname(first), c(expected), 1e-11)
  for (threads in c(1, 3)) {
    withr::local_options(rcudaenv.threads = threads)
    expect_identical(ll$gradient(), first)
  }
})

test_on_devices("every run and number of threads gives the same bits", {
  withr::local_seed(1)
  for (columns in c(32, 70)) {
    start <- list(beta = rnorm(columns) / 10)
    data <- logit_data(30001, columns)
    ll <- cuda_loglik(logit_row, data, start, device = device)
    first <- ll$evaluate()
    for (threads in c(1, 3)) {
      withr::local_options(rcudaenv.threads = threads)
      expect_identical(ll$evaluate(), first)
    }
  }
})

test_on_devices("the error of a sum doesn't grow with the rows", {
  ll <- normal_loglik(rep(0.1, 5e6), device = device)
  found <- ll$evaluate(order = 1)
  expect_relative(found$value, 5e6 * dnorm(0.1, log = TRUE), 1e-15)
  expect_relative(unname(found$gradient), 5e6 * c(0.1, 0.01 - 1), 1e-13)
})

test_on_devices("parameter sets run together, each by the kernel it needs", {
  withr::local_seed(1)
  fn <- function(t, a, b) log(sum(exp(a + b * t)))
  for (rows in c(3, 50, 5000)) {
    t <- runif(rows)
    ll <- cuda_loglik(fn, list(t = t), list(a = 1:2, b = 1:2), device = device)
    sets <- matrix(rnorm(1200), ncol = 4)
    sets[2, 1] <- 1000
    expect_relative(ll$value(sets), cudaLog(sets[, 1:2], sets[, 3:4], t))
    expect_equal(ll$gradient(sets), t(apply(sets, 1, ll$gradient)))
  }
  expect_identical(ll$value(sets[0, ]), numeric())

  data <- logit_data(100, 70)
  ll <- cuda_loglik(logit_row, data, list(beta = numeric(70)), device = device)
  sets <- matrix(rnorm(210) / 10, 3)
  expect_equal(ll$gradient(sets), t(apply(sets, 1, ll$gradient)))
})

test_that("every instruction set gives R's derivatives", {
  for (simd in c("baseline", "avx2", "avx512")) {
    found <- in_new_process(env = c(RCUDAENV_SIMD = simd), function() {
      fn <- function(n, rate) {
        total <- 0
        for (i in seq_len(n)) total <- total + log(1 + exp(rate * i))
        total
      }
      ll <- cuda_loglik(fn, list(n = 0:10), c(rate = 0.3), device = "cpu")
      wide <- cuda_loglik(
        function(x, beta) (x %*% beta)^2, list(x = matrix(sin(1:407), 11)),
        list(beta = numeric(37)),
        device = "cpu"
      )
      list(gradient = ll$gradient(), hessian = wide$hessian())
    })
    expected <- sum(10:1 * 1:10 * plogis(0.3 * 1:10))
    expect_equal(found$gradient, c(rate = expected))
    expect_equal(unname(found$hessian), 2 * crossprod(matrix(sin(1:407), 11)))
  }
})

test_on_devices("an interrupt stops a long loop, and the next call works", {
  skip_on_cran()
  skip_on_os("windows")
  started <- withr::local_tempfile()
  child <- in_new_process(run = callr::r_bg, function(device, started) {
    fn <- function(y, n) {
      for (i in seq_len(n)) for (j in seq_len(n)) y <- sin(y) + 1
      y
    }
    ll <- cuda_loglik(fn, list(y = runif(1e4)), c(n = 1), device = device)
    file.create(started)
    stopped <- tryCatch(ll$value(1e8), interrupt = function(e) Sys.time())
    list(stopped = stopped, after = ll$value(10) / 1e4)
  }, device, started)
  withr::defer(child$kill())

  expect_quick_interrupt(child, started)
  expect_equal(child$get_result()$after, 1.934563, tolerance = 1e-6)
})

test_on_devices("a long vector that only an inner loop reads has partials", {
  fn <- function(x, n, b) {
    total <- 0
    for (i in 1:n) total <- total + sum(b * (x + i))^2
    total
  }
  data <- list(x = 1:2, n = 2:3)
  ll <- cuda_loglik(fn, data, list(b = rep(0.1, 40)), device = device)
  squares <- sum(c(2:3, 3:5)^2)
  expect_equal(unname(ll$gradient()), rep(8 * squares, 40))
  expect_equal(unname(ll$hessian()), matrix(2 * squares, 40, 40))
})

test_on_devices("a Hessian by group needs no slot for every pair", {
  fn <- function(y, g, a, b) -(y - b * a[g])^2
  start <- list(a = rep(1, 2000), b = 3)
  ll <- cuda_loglik(fn, list(y = 1:2, g = 5:6), start, device = device)
  local_room(device, 1e7)
  expected <- rbind(c(-18, 0, -10), c(0, -18, -8), c(-10, -8, -4))
  expect_equal(unname(ll$hessian()[c(5, 6, 2001), c(5, 6, 2001)]), expected)
})
