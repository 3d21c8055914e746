skip_on_cran() # many kernels to compile

# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

# The logarithm of cdf(to) - cdf(from), from R's own upper tails.
log_between <- function(cdf, from, to, ...) {
  upper <- function(q) cdf(q, ..., lower.tail = FALSE, log.p = TRUE)
  upper(from) + log(-expm1(upper(to) - upper(from)))
}

test_on_devices("a difference of any distribution function keeps the upper tail", {
  tails <- list(
    pnorm = list(c(9, 50), 0.5, 1), plogis = list(c(45, 900), 0.5, 1),
    plnorm = list(c(1e4, 1e20), 0, 1), pcauchy = list(c(1e17, 1e200), 0, 2),
    pt = list(c(1e4, 1e80), 5), pexp = list(c(30, 500), 2),
    pweibull = list(c(8, 40), 2, 1.1), pgamma = list(c(60, 900), 2, 1.1),
    pchisq = list(c(120, 2000), 3), pbeta = list(c(0.1, 0.9), 2, 500),
    ppois = list(c(30, 300), 2), pbinom = list(c(40, 400), 1000, 0.002),
    pgeom = list(c(60, 2000), 0.5), pnbinom = list(c(70, 2000), 2, 0.5)
  )
  calls <- Map(function(name, x) {
    at <- function(q) as.call(c(as.name(name), q, x[-1]))
    bquote(log(.(at(quote(to))) - .(at(quote(from)))))
  }, names(tails), tails)
  from <- rep(unlist(lapply(tails, \(x) c(0.05, x[[1]])), use.names = FALSE), 2)
  to <- c(1.05 * from[1:42] + (from[1:42] != 0.9), rep(Inf, 42))
  case <- rep(seq_along(tails), each = 3, times = 2)
  expected <- mapply(case, from, to, FUN = function(k, from, to) {
    do.call(log_between, c(list(match.fun(names(tails)[k]), from, to), tails[[k]][-1]))
  })
  ll <- gated_loglik(switch_among(calls), list(.case = case, from = from, to = to), list(), device, globalenv())
  expect_lt(max(library_error(ll$rows(c(.on = 1)), expected, 1)), 1e-11)
})

test_on_devices("however it is written, with its derivatives", {
  skip_if_not_installed("numDeriv")
  data <- list(from = c(-1, 1, 9, 45, 45), to = c(0.5, 2, 10, 46, Inf))
  cdf <- function(q, m, s) pnorm((q - m) / s)
  normal <- function(p) log_between(pnorm, data$from, data$to, p[1], p[2])
  beyond <- function(p) log_between(pnorm, data$from, Inf, p[1], p[2])
  logistic <- function(p) log_between(plogis, 20 * data$from, 20 * data$to, p[1], p[2])
  written <- cases(
    { high <- cdf(to, m, s); low <- cdf(from, m, s); log(high - low) },
    log(pnorm(-to, -m, s, lower.tail = FALSE) - pnorm(-from, -m, s, lower.tail = FALSE)),
    log(ifelse(to == Inf, 1, pnorm(to, m, s)) - pnorm(from, m, s)),
    log(sum(rep(1 / 40, 40) * (pnorm(to + numeric(40), m, s) - pnorm(from, m, s)))),
    log(abs(cdf(from, m, s) - cdf(to, m, s))),
    { cured <- function(q) m + (1 - m) * cdf(q, m, s) / 2; log(cured(to) - cured(from)) - log((1 - m) / 2) },
    { mixed <- function(q) sum(c(m, 1 - m) * c(cdf(q, m, s), pnorm(q, m, s))); log(mixed(to) - mixed(from)) },
    log(1 - pnorm(from, m, s)), log1p(-pnorm(from, m, s)),
    -log(1 / pnorm(from, m, s, lower.tail = FALSE)),
    log(diff(c(0, plogis(20 * c(from, to), m, s), 1))[2]),
    { p <- c(0, plogis(20 * c(from, to), m, s), 1); k <- 2 + (from > 99); log(p[k + 1] - p[k]) }
  )
  expected <- function(p) c(rep(normal(p), 7), rep(beyond(p), 3), rep(logistic(p), 2))
  par <- list(m = 0.2, s = 1.1)
  rows <- c(lapply(data, rep, length(written)), list(.case = rep(seq_along(written), each = 5)))
  ll <- gated_loglik(switch_among(written), rows, par, device, environment())
  found <- lapply(seq_len(ll$n_rows), \(row) evaluate_row(ll, par, row, 2L))
  at <- unlist(par)
  hessian <- \(row) numDeriv::hessian(\(p) expected(p)[row], at, method.args = list(d = 0.01))

  expect_lt(max(library_error(sapply(found, `[[`, 1), expected(at), 1)), 1e-12)
  expect_lt(max(library_error(sapply(found, \(x) x[[2]][1:2]), t(numDeriv::jacobian(expected, at)), 1)), 1e-6)
  expect_lt(max(library_error(sapply(found, \(x) x[[3]][c(1, 2, 4, 5)]), sapply(seq_along(found), hessian), 1)), 1e-4)
})

test_that("a map keeps the upper tail too", {
  upper <- cuda_map(function(x) 1 - pnorm(x), c(-3, 0, 9, 30, Inf, NA), .device = "cpu")
  expect_lt(max(library_error(upper, pnorm(c(3, 0, -9, -30, -Inf, NA)))), 1e-12)
})

# nolint end
