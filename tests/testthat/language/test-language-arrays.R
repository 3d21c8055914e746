# Long vectors and large matrices, which a row keeps in local arrays, and the
# loops that are differentiated in reverse mode.
skip_on_cran() # many kernels to compile
skip_if_not_installed("numDeriv")

# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

test_on_devices("loops change long vectors as in R", {
  expect_derivatives(cases(
    { m <- matrix(0, 9, 9); for (i in 1:9) for (j in 1:i) m[i, j] <- sin(a * i + b[k] * j); mean(m %*% t(m)) },
    { h <- numeric(70); for (t in 2:70) if (t > 20 * k) h[t] <- tanh(a * h[t - 1] + x); mean(cumsum(h * x)^2) / 99 },
    { v <- a * 1:70 / 70; w <- sin(v * x); for (i in seq_len(n)) { s <- v; v <- w; w <- cos(s); w[k] <- v[i] }; mean(v * w^2) },
    { v <- x * 1:70; i <- c(NA, 3, 70)[k]; v[i] <- a; v[72] <- b[1]; mean(v^2, na.rm = TRUE) / 999 },
    { v <- numeric(70); for (i in 1:72) v[i] <- a; sum(v^2) },
    { at <- numeric(70); for (i in 1:70) at[i] <- -i; sum(long[at[1:38]]^2) }
  ), program_data, program_par, device)
})

test_on_devices("a loop of any length can be run backwards", {
  # The steps of the last row don't fit in the checkpoints.
  data <- list(x = c(0.3, -1, 0.8, 0.5), n = c(0, 1, 70, 7000))
  expect_derivatives(cases({
    v <- x * 1:70 / 70
    i <- 0
    repeat {
      if ((i <- i + 1) > n) break
      v <- v + sin(a * rev(v) + long[i %% 40 + 1]) / n
    }
    mean(v^2)
  }), data, program_par[c("a", "long")], device, order = 1L)
})

test_on_devices("large matrices have R's factors, and their derivatives", {
  gaps <- abs(outer(1:9, 1:9, "-"))
  covariance <- function(a, x) exp(-gaps * exp(a * x)) + diag(4, 9)
  expect_derivatives(cases(
    { s <- covariance(a, x)[9:1, ] + b[1] * (gaps == 2) * 1:9; sum(solve(s, long[1:9])^2) + det(s) / 1e6 + c(determinant(s)$modulus) },
    { r <- chol(covariance(a, x)); sum(backsolve(r, long[1:9], transpose = TRUE)^2) + sum(log(diag(r))) },
    sum(solve(covariance(a, b[2]), x * 1:9))
  ), program_data, program_par, device)
})

test_on_devices("a large matrix that can't be factored is an error", {
  factored <- function(x, k) {
    m <- (diag(9) - x) * c(x != 0.5, rep(1, 8))
    if (k == 1) chol(m)[9, 9] else solve(m)[9, 9]
  }
  at <- function(x, k) as.vector(cuda_map(factored, x, k, .device = device))
  expect_equal(at(c(0.1, 0.2), 1:2), c(factored(0.1, 1), factored(0.2, 2)))
  expect_error(at(c(0.1, 0.2), 2:1), "positive definite")
  expect_error(at(c(0.1, 0.5), 1:2), "singular")
})

test_on_devices("a filter with 13 states has R's likelihood", {
  move <- rbind(c(1, numeric(12)), c(0, rep(-1, 11), 0), cbind(0, diag(11), 0))
  z <- c(1, 1, numeric(11))
  filter <- function(y, log_sd) {
    v <- exp(2 * log_sd)
    a <- numeric(13)
    p <- diag(13)
    total <- 0
    for (t in seq_along(y)) {
      f <- drop(z %*% p %*% z) + v[1]
      e <- y[t] - sum(z * a)
      total <- total + dnorm(e, 0, sqrt(f), log = TRUE)
      gain <- move %*% p %*% z / f
      a <- drop(move %*% a + gain * e)
      p <- move %*% p %*% t(move - gain %*% t(z)) + diag(c(v[2:3], numeric(11)))
    }
    total
  }
  data <- grouped_rows(c(1, 2, 17, 50))
  expect_groups_like_r(filter, data, list(log_sd = c(-1, -2, -1.5)), device, 1)
})

test_on_devices("a recurrence can look up any number of parameters", {
  data <- grouped_rows(c(1, 3, 40))
  data$k <- rep_len(c(1200, 7, 1, 7, 600), 44)
  fn <- function(y, k, alpha, rho) {
    h <- 0
    for (t in seq_along(y)) h <- rho * sin(h) + alpha[k[t]] * y[t]
    h^2
  }
  start <- list(alpha = sin(1:1200), rho = 0.9)
  ll <- cuda_loglik(fn, data, start, group = "id", device = device)
  used <- c(1, 7, 600, 1200, 1201)
  par <- unlist(start)
  plain <- function(x) sum(plain_groups(fn, data, start, replace(par, used, x)))
  expect_equal(unname(ll$gradient()), replace(numeric(1201), used, numDeriv::grad(plain, par[used])))
  expect_equal(unname(ll$hessian()[used, used]), numDeriv::hessian(plain, par[used]), tolerance = 1e-6)
})

test_on_devices("a group's wide product is a loop, with R's derivatives", {
  withr::local_seed(1)
  data <- list(x = matrix(rnorm(900), 9), y = rbinom(9, 1, 0.5), id = rep(1:3, c(1, 3, 5)))
  fn <- function(x, y, beta) sum(y * x %*% beta) - log(sum(exp(x %*% beta)))
  beta <- sin(1:100) / 5
  ll <- cuda_loglik(fn, data, list(beta = beta), group = "id", device = device)
  shares <- ave(c(exp(data$x %*% beta)), data$id, FUN = proportions)
  means <- rowsum(shares * data$x, data$id)
  expect_equal(unname(ll$gradient()), c(crossprod(data$x, data$y - shares)))
  expect_equal(unname(ll$hessian()), crossprod(means) - crossprod(data$x, shares * data$x))
  expect_lt(length(strsplit(ll$code("ir", 1), "\n")[[1]]), 300)
})

test_on_devices("a kernel has local arrays too", {
  expect_kernel_as_in_r(
    {
      i <- global_idx()
      h <- x[i, 1:400]
      for (t in seq_len(i)) h <- sin(h + rev(h))
      h[3 * i] <- 9
      out[i, 1:20] <- solve(matrix(cumsum(h) / 99, 20) + diag(9, 20), x[i, 1:20])
    },
    x = matrix(sin(1:1200), 3), out = matrix(0, 3, 20), device = device,
    blocks = 1, threads = 3, tolerance = 1e-12
  )
})

test_on_devices("a kernel's index may come from a branch that is skipped", {
  expect_kernel_as_in_r(
    {
      i <- global_idx()
      v <- x[i]
      if (v > 0) out[i] <- y[1 + (lgamma(v) + sinh(v) > 2) * i]
    },
    x = c(1, -1, 2), y = 1:9 / 2, out = numeric(3), device = device, blocks = 1
  )
})

test_on_devices("random programs with arrays have R's values and derivatives", {
  expect_array_program(2, device)
  expect_array_kernel(3, device)
})

test_that("code doesn't grow with the size of a matrix", {
  lines <- vapply(c(33, 36), function(n) {
    fn <- function(x, a) {
      m <- diag(n)
      for (i in 1:n) for (j in 1:n) m[i, j] <- m[i, j] + exp(-a * x * abs(i - j))
      sum(log(diag(chol(m))))
    }
    ll <- cuda_loglik(fn, list(x = 1), c(a = 1), device = "cpu")
    expect_equal(ll$value(), fn(1, 1))
    length(strsplit(ll$code("ir", 1), "\n")[[1]])
  }, 0)
  expect_equal(lines[2], lines[1], tolerance = 0.05)
})

test_that("arrays that don't fit in a row's memory are refused", {
  fn <- function(x, a) {
    m <- matrix(a * x, 64, 64)
    powers <- Reduce(`%*%`, rep(list(m), 6), accumulate = TRUE)
    sum(Reduce(`*`, powers))
  }
  expect_error(cuda_loglik(fn, list(x = 0), c(a = 1), device = "cpu"), "128 kB")
})

# nolint end
