skip_on_cran() # many kernels to compile

# The cases are R as users write it, a program to a line.
# nolint start: line_length_linter.

special <- c(NA, NaN, -Inf, -2.5, -1, 0, 0.5, 1, 3, Inf)
pairs <- expand.grid(x = special, y = special)
# Which of NA and NaN wins is up to the hardware.
pairs <- pairs[!(is.na(pairs$x) & is.na(pairs$y) & is.nan(pairs$x) != is.nan(pairs$y)), ]

test_on_devices("operators follow R's rules for NA, NaN and Inf", {
  expect_like_r(data = pairs, par = list(a = 1), device = device, cases(
    x + y, x - y, x * y, x / y, -x, +x, x^2, x^0, x^1, x^-1, x^0.5, x^3, 1^x, 0 * x,
    x - x, x / x, a * x + y, x == y, x != y, x < y, x <= y, x > y, x >= y, x == x,
    !x, x & y, x | y, xor(x, y), x && y, x || y, isTRUE(x > y), isFALSE(x > y),
    is.na(x), is.nan(x), is.finite(x), is.infinite(x), anyNA(c(x, y)),
    is.na(log(x * a)), is.nan(sqrt(x)), is.finite(exp(1000 * x)),
    ifelse(x > y, x, y), ifelse(x, 1, 2), ifelse(c(x, y) > 0, c(1, 2), 3),
    as.integer(x), as.logical(x), as.numeric(x > 0), x %in% c(NA, 1, Inf),
    c(x, y) %in% NaN, max(x, y), min(x, y), pmax(x, y), pmin(c(x, y), 0),
    max(x, y, na.rm = TRUE), min(c(x, y), na.rm = TRUE), sum(x, y, na.rm = TRUE),
    prod(x, y, na.rm = TRUE), mean(c(x, y), na.rm = TRUE), any(x > 0, y > 0),
    all(x > 0, y > 0), any(c(x, y) > 0, na.rm = TRUE), all(x > 0, na.rm = TRUE),
    pmax(x, y, na.rm = TRUE), cummax(c(x, y)), cummin(c(x, y)),
    max(NaN, NA, x), max(c(NA, NaN, x)), min(c(NaN, rep(x, 40), NA))
  ))
})

test_on_devices("bitwise operations and which.max() follow R", {
  whole <- c(NA, -2147483647L, -5L, -1L, 0L, 1L, 12L, 31L, 32L, 2147483647L)
  data <- expand.grid(x = whole, y = whole)
  expect_like_r(data = data, par = list(a = 1), device = device, cases(
    bitwAnd(x, y), bitwOr(x, y), bitwXor(x, y), bitwNot(x), bitwShiftL(x, y),
    bitwShiftR(x, y), bitwAnd(x / 2, c(7.5, 9)), which.max(c(x, y, 0)),
    which.min(c(x, NaN, y, a)), which.max(c(rep(x, 40), -Inf, y))
  ))
})

test_on_devices("the Math group follows R at special values", {
  data <- list(x = c(special, -0.5, 1.5, 2.5, 1e-300, 710))
  expect_like_r(data = data, par = list(a = 1), device = device, cases(
    abs(x), sign(x), sqrt(x), floor(x), ceiling(x), trunc(x), round(x), signif(x, 1),
    round(x, 1), exp(x), expm1(x), log(x), log1p(x), log2(x), log10(x), log(x, 3),
    cos(x), sin(x), tan(x), acos(x), asin(x), atan(x), cosh(x), sinh(x), tanh(x),
    acosh(x), asinh(x), atanh(x), cospi(x), sinpi(x), atan2(x, -1), atan2(0, x),
    gamma(x), lgamma(x), x %% 2, x %/% 2, 1 / exp(x), exp(log(x)), log(x * x + 1),
    dnorm(x), plogis(x), dpois(2, x), pnorm(1, x)
  ))
})

test_on_devices("integers and logicals act as in R", {
  data <- expand.grid(i = c(NA, -7L, 0L, 2L, 7L), j = c(NA, -2L, 0L, 3L))
  data$flag <- rep_len(c(TRUE, FALSE, NA), nrow(data))
  expect_like_r(data = data, par = list(a = 1), device = device, cases(
    i / j, i %/% j, i %% j, i^j, i * j, (i + j) %/% 0L, i %/% 0, -i %% 3L, abs(i),
    flag + flag, flag * i, -flag, flag %/% FALSE, sum(flag, i), mean(c(flag, TRUE)),
    ifelse(flag, i, j), isTRUE(flag), isTRUE(i), 1 / -i, 1 / (i * j), 5L %/% 2L,
    is.double(i), is.double(i / 1L), max(i, j) %/% 0L, cumsum(c(i, j)),
    sapply(1:2, function(k) k + i) %/% 0L, pmax(i, j) %/% 0L, sum(1:3 * i) %% 0L
  ))
})

test_on_devices("constants keep every bit, and the quoted values hold", {
  constants <- c(0.1, 1 / 3, pi, 5e-324, 1.7976931348623157e308, 2^53 + 2, -1e-310)
  codes <- c(lapply(constants, function(x) bquote(.(x) * one)), cases(
    constants[2] * one, 1 / (-0 * one), 0.1 * one + 0.2, round(2.5 * one), round(-one / 2)
  ))
  expect_like_r(codes, list(one = 1), list(a = 1), device, tolerance = 0)

  quoted <- cases(
    pnorm(-40 * one, log.p = TRUE), dnbinom(one, mu = a, size = 1e15, log = TRUE),
    log(sum(exp(c(-745, -744.5) * one))), log(sum(exp(c(1000, 1000) * one * a))),
    log(sum(c(0.5, 0.5) * dnorm(100 * one, c(a, -a)))), log(exp(800 * one) + 1),
    dpois(one - 1, a - 1, log = TRUE), ifelse(x > 0, sqrt(a * x), 0)
  )
  data <- list(.case = c(1:8, 8, 8), one = rep(1, 10), x = c(rep(0, 7), -1, 0, 1))
  ll <- gated_loglik(switch_among(quoted), data, list(a = 1), device, environment())
  expected <- c(
    -804.608442013754, -1, -744.5 + log1p(exp(-0.5)), 1000 + log(2),
    log(0.5) + dnorm(99, log = TRUE), 800, 0, 0, 0, 1
  )
  for (values in both_values(ll, list(a = 1))) {
    expect_equal(values, expected, tolerance = 1e-14)
  }
  derivatives <- c(0, 0, 0, 1000, 99, 0, -1, 0, 0, 0.5)
  expect_equal(ll$scores(c(1, 1))[, "a"], derivatives)
  expect_equal(vapply(1:10, function(i) evaluate_row(ll, 1, i, 1L)[[2]][1], 0), derivatives)
})

# nolint end
