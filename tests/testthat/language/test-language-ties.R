skip_on_cran() # many kernels to compile

# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

skip_if_not_installed("numDeriv")

# In every row, `a + b * x` and `u - v` are exactly 0.
rows <- list(x = c(-2, 0, 1.5), s = c(-1, 1, -1))
tied <- list(a = 0, b = 0, u = 0.5, v = 0.5)
excess <- function(size) log1p(exp(-size))

test_on_devices("kinks that cancel have the derivatives of the smooth whole", {
  expect_derivatives(data = rows, par = tied, device = device, cases(
    { e <- a + b * x; max(e, 0) + excess(abs(e)) },
    { e <- a + b * x; pmax(0, e) + excess(abs(-e)) },
    { e <- a + b * x; e - min(e, 0) + excess(abs(-a - x * b)) },
    { e <- a + b * x; (e + abs(e)) / 2 + excess(max(-e, e)) },
    { e <- a + b * x; max(-s * e, 0) + excess(abs(e)) },
    max(-s * a - s * b * x, 0) + excess(abs(a + b * x)),
    min(sum(s * c(1, x) * c(a, b)), 0) - excess(abs(a + b * x)),
    { e <- a + b * x; (e + abs(e)) / 2 + excess(sqrt(e^2)) },
    { e <- pnorm(u) - pnorm(v); max(e, 0) + excess(abs(e)) },
    { e <- a + b * x; max(0, e) + u * excess(abs(e / u)) },
    max(x * u, x * v) + excess(abs(x * v - x * u)),
    max(v, u) + log1p(exp(min(v, u) - max(u, v))),
    { w <- c(u, v); max(w) + log1p(exp(w[-which.max(w)] - max(w))) },
    { w <- c(u, v, a + 0.5); max(w) + log(sum(exp(w[-which.max(w)] - max(w))) + 1) },
    abs(a + b * x)^2
  ))
})

test_on_devices("so do comparisons, unless the function jumps", {
  expect_derivatives(data = rows, par = tied, device = device, cases(
    { e <- a + b * x; ifelse(e > 0, e, 0) + excess(ifelse(e < 0, -e, e)) },
    { e <- a + b * x; (e >= 0) * e + excess(if (e <= 0) -e else e) },
    { e <- a + b * x; max(e, 0) + excess(sign(e) * e) },
    { e <- a + b * x; sign(e) * tanh(abs(e)) },
    if (u > v) expm1(u - v) else if (u < v) exp(u - v) - 1 else 0
  ))
  jumps <- function(x, a, b, at) (if (x > at) a else 0) + (if (x < at) b else 0)
  ll <- cuda_loglik(jumps, list(x = c(0, 1, 1, 2, 3)), c(a = 2, b = 3, at = 1), device = device)
  expect_equal(ll$evaluate(order = 1), list(value = 7, gradient = c(a = 2, b = 1, at = 0)))
})

test_that("a kink on its own keeps the branch that its value takes", {
  alone <- function(y, a, b, c, d) y * (max(0, a) + min(b, 0) + (if (c > 0) sqrt(c) else 0) + abs(d))
  ll <- cuda_loglik(alone, list(y = 1), c(a = 0, b = 0, c = 0, d = 0), device = "cpu")
  expect_equal(ll$gradient(), c(a = 0, b = 1, c = 0, d = 1))
})

test_that("ties agree between loops over a long predictor", {
  x <- matrix(sin(1:200), 5)
  fn <- function(x, b) max(-x %*% b, 0) + excess(abs(x %*% b))
  ll <- cuda_loglik(fn, list(x = x), list(b = numeric(40)), device = "cpu")
  expect_equal(unname(ll$gradient()), -colSums(x) / 2)

  s <- c(1, -1, -1, 1, -1)
  margin <- function(s, x, b) min((s * x) %*% b, 0) - excess(abs(x %*% b))
  ll <- cuda_loglik(margin, list(s = s, x = x), list(b = numeric(40)), device = "cpu")
  expect_equal(unname(ll$gradient()), colSums(s * x) / 2)
})

test_that("a dispersion of zero has the derivatives of the limit", {
  y <- c(0, 1, 3, 9)
  from_above <- function(f) {
    at <- 1e-3 * 0:4
    unname(solve(outer(at, 0:4, `^`), sapply(at, f))[2:3] * 1:2)
  }
  for (fn in list(
    function(y, d) dnbinom(y, mu = 2.5, size = 1 / d, log = TRUE),
    function(y, d) dt(y / 4, 2 / d, log = TRUE)
  )) {
    found <- cuda_loglik(fn, list(y = y), c(d = 0), device = "cpu")$evaluate()
    expect_equal(unname(c(found$gradient, found$hessian)), from_above(\(d) sum(fn(y, d))), tolerance = 1e-3)
  }
})

# nolint end
