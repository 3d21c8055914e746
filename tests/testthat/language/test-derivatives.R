skip_on_cran() # many kernels to compile

# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

skip_if_not_installed("numDeriv")

wavy <- function(n, scale = 1) scale * sin(seq_len(n) * 1.7)
rows <- list(y = c(0.4, 1.3, 2.2), n = c(0, 2, 7), g = c(1L, 50L, 17L))

test_on_devices("every operation has its derivative", {
  par <- list(a = 0.3, b = 1.4)
  expect_derivatives(data = rows, par = par, device = device, cases(
    -a * y / b, abs(a - y) * b, sqrt(b * y), exp(a * y), expm1(a * y), log(b * y),
    log1p(a * y), log2(b * y), log10(b * y), log(y + a, b), (a * y)^b, (a - y)^n,
    n^b, 2^(a * y), (b * y) %% a, (b * y) %/% a, floor(b * y) * a, sign(a - y) * b,
    sin(a * y) * cos(b * y), tan(a * y), asin(a * y), acos(a * y), atan(b * y),
    atan2(a * y, b), sinh(a * y) * cosh(b), tanh(a * y), asinh(b * y), acosh(b + y),
    atanh(a * y), sinpi(a * y) + cospi(b * y) + tanpi(a * y), gamma(b * y),
    lgamma(b * y), digamma(b * y), trigamma(b * y), beta(a * y, b),
    lbeta(a, b * y), lchoose(b * 9 + y, n), choose(b + y, n), lfactorial(a * y),
    max(a * y, b / 3)^2, prod(a, b * n, y), sum(cumprod(c(a, b, y))),
    mean(c(a * y, NA, b^2), na.rm = TRUE), sum(pmin(c(a, b), y)^2)
  ))
  # It is apart because it needs an exact Hessian, which is slow to compile.
  expect_derivatives(cases(lgamma(a - y - 0.05)), rows, par, device)
})

test_on_devices("a branch not taken adds nothing, not even NaN", {
  data <- list(y = c(-1, 0, 2, NA), n = c(0, 1, 3, 2))
  safe_log <- function(u) {
    if (is.na(u) || u <= 0) return(0)
    log(u)
  }
  expect_derivatives(data = data, par = list(a = 0.8, b = 1.4), device = device, exact_sum = TRUE, cases(
    ifelse(y > 0 & !is.na(y), sqrt(a * y), b), safe_log(a * y) * b,
    if (is.na(y)) a^2 else a * y * b, sum(c(a, b * y)^2, na.rm = TRUE),
    max(a * y, b^2, na.rm = TRUE), c(sqrt(a * y), a * b)[2],
    c(a * b, log(a * y), sqrt(b * y))[if (isTRUE(y > 0)) 3 else 1],
    { s <- a; for (i in seq_len(n)) if (isTRUE(y > 0)) s <- s * sqrt(b * y); s },
    { s <- a; for (i in seq_len(n)) s <- s * sqrt(b * (n - i + 0.5)); s },
    { s <- a; for (i in 1:50) { if (i > n) break; s <- s + log(b * (n - i + 1)) * s }; s },
    if (isTRUE(y > 0)) pweibull(y, a, b, log.p = TRUE) else a * b,
    if (isTRUE(y > 0)) sum(log(a * y * 1:40 + b)) else a * b,
    log(sum(c(n, 1) * exp(c(a, b) * n))), log(n * dnorm(n, a) + dnorm(n, b))
  ))
})

test_on_devices("loops carry their tangents", {
  data <- c(rows, list(z = matrix(wavy(120), 3)))
  par <- list(a = 0.6, b = c(0.3, -0.5, 0.9), s = 1.2)
  forward <- function(z, steps, stay, mu, sd) {
    move <- matrix(c(stay, 1 - stay, 1 - stay, stay), 2)
    state <- c(0.5, 0.5)
    total <- 0
    for (t in seq_len(steps)) {
      state <- (state %*% move) * dnorm(z[t], mu, sd)
      total <- total + log(sum(state))
      state <- state / sum(state)
    }
    total
  }
  expect_derivatives(data = data, par = par, device = device, cases(
    { e <- 0; l <- 0; for (t in 2:40) { e <- z[t] - a * z[t - 1] - b[1] * e; l <- l + dnorm(e, 0, s, TRUE) }; l },
    forward(z, 40, a, b[1:2], s), forward(z, n, a, b[1:2], s),
    { r <- 1; while (abs(r * exp(r) - s * y) > 1e-14) r <- r - (r - s * y * exp(-r)) / (r + 1); r * a },
    { u <- 1; l <- 1; k <- 0; while (u > 1e-17) { k <- k + 1; u <- u * s * y / k^a; l <- l + u }; log(l) },
    { u <- a; for (i in 1:100) { u <- u * s + y; if (u > 9) return(u * b[2]) }; 0 },
    { u <- a; for (i in seq_len(n)) { if (i == 2) next; u <- sin(u) + b[i %% 3 + 1] }; u },
    { u <- a; for (i in seq_len(n)) for (j in 1:i) u <- u * a + b[1] / j; u },
    { u <- 0; for (i in seq_len(n)) u <- u + prod(a + b[3] / seq_len(i)); u },
    { v <- b; for (i in seq_len(n)) v[i %% 3 + 1] <- sum(v^2) * a; sum(v) },
    { v <- numeric(40); for (i in 2:40) v[i] <- a * v[i - 1] + z[i] * s; sum(v^2) },
    log(sum(sapply(0:n, function(k) dbinom(k, n, a) * dpois(n - k, s)))),
    max(sapply(0:n, function(k) sin(k * s + a))), prod(1 + a * z / 9),
    sum(cumsum(a * seq_len(n) + s)^2), sum((z[z > 0] * a - s)^2), sum(b[b < y]^3),
    { v <- b; v[seq_len(min(n, 3))] <- a * y; sum(v^3) },
    { u <- 0; for (i in seq_len(n)) u <- u + b * a^i; sum(u^2) }
  ))
})

test_on_devices("long vectors of coefficients have derivatives", {
  data <- c(rows, list(x = matrix(wavy(150), 3)))
  par <- list(beta = cos(1:50) / 9, w = matrix(wavy(100, 0.1), 50), s = 1.2)
  expect_derivatives(data = data, par = par, device = device, cases(
    dnorm(y, x %*% beta, s, log = TRUE), dpois(n, exp(sum(x * beta)), log = TRUE),
    { eta <- c(0, x %*% w); eta[2] - log(sum(exp(eta))) },
    sum(x * exp(beta * s))^2, sum(tanh(x * beta * s)), (x %*% beta) * (x %*% w[, 2]),
    max(x * beta)^2, y * sum(beta^2) + sum(dnorm(beta, 0, s, log = TRUE)),
    y * sum(diff(beta)^2), (x[-1] %*% beta[-1] + beta[1])^2, sum(x[1:g] * beta[1:g])^2,
    sum((x - mean(x * beta))^2), sum(w[g, ] * beta[1:2])^2, (x %*% w %*% beta[1:2])^2,
    { u <- 0; for (j in 1:50) u <- u + x[j] * beta[j]; sin(u) },
    { u <- 0; for (j in 1:50) { if (j > g) break; u <- u + x[j] * beta[j]^2 }; sin(u) }
  ))
})

test_on_devices("look-ups in long vectors have derivatives", {
  data <- c(rows, list(item = matrix(c(3, 99, 40, 7, 7, 100, 1), 3, 7, byrow = TRUE)))
  par <- list(alpha = wavy(100, 0.5), s = 1.2)
  expect_derivatives(data = data, par = par, device = device, cases(
    dnorm(y, alpha[g], s, log = TRUE), c(0, alpha)[g]^2 * s, exp(alpha)[g] * y,
    cumsum(alpha)[g]^2, alpha[g] * alpha[n + 1], (alpha - mean(alpha))[g]^2,
    (exp(alpha) / sum(exp(alpha)))[g] * 100, sum(alpha[item] * s)^2, max(alpha * y)^2,
    { u <- 0; for (j in seq_len(n)) u <- u + plogis(s - alpha[item[j]], log.p = TRUE); u },
    { u <- 0; for (j in seq_len(n)) u <- u + alpha[item[j]] * alpha[g]; exp(u) },
    { u <- 0; for (i in seq_len(n)) for (j in 1:i) u <- u + alpha[i] * alpha[item[j]]; u },
    log(sum(exp(alpha + s * y * alpha^2))), y * max(alpha)^2 + prod(1 + alpha / 9)
  ))
})

test_on_devices("a recurrence may look up its parameters", {
  expect_derivatives(data = rows, par = list(alpha = wavy(20, 0.5)), device = device, order = 1L, cases(
    { u <- y; for (j in seq_len(n)) u <- u * alpha[j] + alpha[2 * j]; u },
    prod(1 + alpha[seq_len(n)] * y)
  ))
})

test_on_devices("a long log-sum-exp has derivatives where exp() overflows", {
  start <- list(a = wavy(100), b = cos(1:100))
  t <- c(-2000, -1, 0.5, 900)
  fn <- function(t, a, b) log(sum(exp(a + b * t)))
  for (some in list(t, t[2:3])) {
    expected <- list(value = 0, gradient = 0, hessian = 0)
    for (x in some) {
      v <- start$a + start$b * x
      p <- exp(v - max(v)) / sum(exp(v - max(v)))
      expected <- Map(`+`, expected, list(
        max(v) - log(max(p)), c(p, p * x),
        kronecker(tcrossprod(c(1, x)), diag(p) - tcrossprod(p))
      ))
    }
    ll <- cuda_loglik(fn, list(t = some), start, device = device)
    expect_equal(ll$evaluate(), expected, tolerance = 1e-10, ignore_attr = TRUE)
  }
})

test_on_devices("1,000 coefficients give X'r and X'WX", {
  x <- matrix(wavy(40 * 1000), 40)
  y <- rep(0:1, 20)
  beta <- cos(1:1000) / 50
  fn <- function(y, x, beta) dbinom(y, 1, plogis(x %*% beta), log = TRUE)
  ll <- cuda_loglik(fn, list(y = y, x = x), list(beta = beta), device = device)
  p <- c(plogis(x %*% beta))
  expect_equal(unname(ll$gradient()), c(crossprod(x, y - p)))
  expect_equal(unname(ll$hessian()), -crossprod(x, x * p * (1 - p)))
  expect_lt(nchar(ll$code(2)), 1e4)
})

test_on_devices("100,000 levels give sums by group", {
  levels <- 1e5
  g <- c(1, levels, 77, 77, 5000)
  y <- c(2, 0, 1, 4, 3)
  alpha <- wavy(levels)
  fn <- function(y, g, alpha) {
    y * alpha[g] - exp(alpha)[g] + c(0, alpha)[g] - sum(alpha^2) / 10
  }
  ll <- cuda_loglik(fn, list(y = y, g = g), list(alpha = alpha), device = device)
  by_group <- function(x, g) c(tapply(x, factor(g, seq_len(levels) + 0), sum, default = 0))
  expected <- by_group(y - exp(alpha[g]), g) + by_group(rep(1, 5), g - 1) - alpha
  expect_equal(unname(ll$gradient()), unname(expected))
  expect_lt(nchar(ll$code(1)), 1e4)
})

# nolint end

test_on_devices("second derivatives survive a huge denominator", {
  forms <- list(
    function(t, a, b) a - log(exp(a * t) + exp(b * t)),
    function(t, a, b) log(exp(a * t) / (exp(a * t) + exp(b * t)))
  )
  for (fn in forms) {
    ll <- cuda_loglik(fn, list(t = 1), c(a = 0, b = 0), device = device)
    for (size in c(300, 400, 600, 800)) {
      expect_equal(c(ll$hessian(c(size, size))), c(-1, 1, 1, -1) / 4)
    }
  }
})
