# The data and fits that these tests share. Each shape of model compiles its own
# kernels, so nearly all the models have two fixed effects.

# `a` and `b` are crossed, and each response has effects of `a`.
plots <- withr::with_seed(1, local({
  n <- 240
  a <- gl(12, 20, labels = letters[1:12])
  b <- gl(5, 1, n)
  x <- rnorm(n)
  effect <- rnorm(12, 0, 0.6)[a]
  eta <- 0.5 + 0.4 * x + effect
  others <- rnorm(5, 0, 0.7)[b] + rnorm(60, 0, 0.6)[a:b]
  size <- 3 + rpois(n, 4)
  f <- gl(2, 1, n, c("low", "high"))
  data.frame(
    a, b, x, f, size,
    w = runif(n, 0.5, 2), o = runif(n, -0.3, 0.3),
    y = eta + others + rnorm(12, 0, 0.6)[a] * x + rnorm(n, 0, 0.7),
    hits = rbinom(n, size, plogis(eta - 0.5)),
    count = rnbinom(n, 3, mu = exp(eta + 0.5)),
    sparse = rnbinom(n, 4, mu = exp(eta + 1)) * (runif(n) > plogis(-1 - x)),
    amount = rgamma(n, 5, 5 / exp(eta)),
    share = rbeta(n, 8 * plogis(eta), 8 * plogis(-eta))
  )
}))

# A stationary series for each level of `g`, seen twice at each time.
series <- withr::with_seed(2, local({
  rows <- expand.grid(t = gl(8, 1), g = gl(12, 1), visit = 1:2)
  paths <- replicate(12, arima.sim(list(ar = 0.6), 8))
  x <- rnorm(nrow(rows))
  cbind(rows, x, y = 1 + x + c(paths) + rnorm(nrow(rows), 0, 0.7))
}))

# The call of cuda_glmm(), made to another package instead.
peer_of <- function(fit, fn, ..., env = parent.frame()) {
  skip_if_not_installed(as.character(fn[[2]]))
  call <- rlang::call_modify(fit$call, ...)
  call[[1]] <- fn
  suppressMessages(eval(call, env))
}

by_tmb <- function(fit, ..., env = parent.frame()) {
  peer_of(fit, quote(glmmTMB::glmmTMB), ..., env = env)
}

by_lmer <- function(fit, ..., env = parent.frame()) {
  peer_of(fit, quote(lme4::lmer), REML = fit$REML, ..., env = env)
}

# These are fitted when they are first used.
delayedAssign("simple", cuda_glmm(y ~ x + (1 | a), data = plots))
delayedAssign("sloped", cuda_glmm(y ~ x + (x | a), data = plots))
delayedAssign("crossed", cuda_glmm(y ~ x + (1 | a) + (1 | b), data = plots))
delayedAssign(
  "restricted", cuda_glmm(y ~ x + (1 | a), data = plots, REML = TRUE)
)
delayedAssign("serial", cuda_glmm(y ~ x + ar1(0 + t | g), data = series))
delayedAssign("counted", cuda_glmm(count ~ f + (1 | a), poisson, plots))
delayedAssign(
  "trials", cuda_glmm(cbind(hits, size - hits) ~ x + (1 | a), binomial, plots)
)
delayedAssign(
  "inflated", cuda_glmm(sparse ~ f + (1 | a), "negbin", plots, ziformula = ~x)
)
delayedAssign("inflated_peer", by_tmb(inflated, family = glmmTMB::nbinom2))

# The peers' searches stop at about this distance from the maximum.
expect_near <- function(object, expected, tolerance = 1e-3) {
  expect_equal(
    c(as.matrix(object)), c(as.matrix(expected)),
    tolerance = tolerance, ignore_attr = TRUE,
    label = deparse1(substitute(object))
  )
}

expect_like_peer <- function(fit, peer, component = "cond") {
  is_tmb <- inherits(peer, "glmmTMB")
  own <- function(x) if (is_tmb) x[[component]] else x
  expect_true(fit$converged)
  expect_near(logLik(fit), logLik(peer), 1e-7)
  expect_equal(attr(logLik(fit), "df"), attr(logLik(peer), "df"))
  expect_equal(nobs(fit), nobs(peer))
  expect_equal(fixef(fit, component), own(fixef(peer)), tolerance = 1e-3)
  # lme4's errors take the variances as known.
  expect_near(vcov(fit, component), own(vcov(peer)), if (is_tmb) 2e-3 else 0.03)
  variances <- own(VarCorr(peer))
  for (name in names(variances)) {
    found <- VarCorr(fit, component = component)[[name]]
    expect_near(found, variances[[name]], 2e-3)
  }
}
