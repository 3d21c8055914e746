# Draws against posteriors that are known exactly.
skip_on_cran_without_gpu()

test_on_devices("a badly scaled regression takes few steps to sample", {
  withr::local_seed(1)
  year <- 1950:2020
  x <- cbind(1, year, year^2)
  y <- 1e4 + 0.01 * (year - 1990)^2 + rnorm(71)
  ll <- cuda_loglik(
    function(y, x, b, sigma) dnorm(y, x %*% b, sigma, log = TRUE),
    list(y = y, x = unname(x)), list(b = numeric(3), sigma = 1),
    prior = function(sigma) -log(sigma), device = device, check = FALSE
  )
  fit <- expect_silent(quiet_mcmc(ll, lower = list(sigma = 0)))

  # The coefficients have t distributions with 68 degrees of freedom.
  table <- coef(summary(lm(y ~ 0 + x)))
  for (j in 1:3) {
    expect_moments(fit, j, table[j, 1], table[j, 2] * sqrt(68 / 66))
  }
  expect_lt(mean(fit$sampler$n_leapfrog), 8)
  expect_equal(mean(fit$sampler$accept_stat), 0.8, tolerance = 0.12)
})

test_on_devices("constrained parameters have their exact distributions", {
  withr::local_seed(1)
  ll <- cuda_loglik(
    function(colour, w) log(w[colour]), list(colour = c(1, 1, 1, 3)),
    list(w = rep(1 / 3, 3), s = 1:2, r = diag(3), u = 3, held = 1),
    prior = function(w, s, r, u, held) {
      ddirichlet(w, c(1, 0.5, 2), log = TRUE) - held * sum(s) +
        dlkj(r, 2, log = TRUE)
    },
    device = device, check = FALSE
  )
  fit <- suppressWarnings(classes = "rcudaenv_warning_divergences", quiet_mcmc(
    ll, 16, 1000,
    lower = list(u = 2), upper = list(u = 5), fixed = list(held = 2),
    constraints = list(w = "simplex", s = "positive_ordered", r = "correlation")
  ))
  a <- c(4, 0.5, 3)
  for (j in 1:3) {
    expect_moments(fit, j, a[j] / 7.5, sqrt(a[j] * (7.5 - a[j]) / 8.5) / 7.5)
  }
  expect_moments(fit, "s[1]", 1 / 4, 1 / 4)
  expect_moments(fit, "s[2]", 3 / 4, sqrt(5) / 4)
  for (name in c("r[2,1]", "r[1,3]", "r[3,2]")) {
    expect_moments(fit, name, 0, 1 / sqrt(6))
  }
  expect_moments(fit, "u", 3.5, sqrt(0.75))
  expect_false("held" %in% dimnames(fit$draws)[[3]])
})

# A trajectory that is cut off or turns early must still leave the posterior as
# it is. Many chains make a bias of a percent show.
test_on_devices("short trajectories and long steps have no bias", {
  withr::local_seed(1)
  ll <- normal_mean(device, 1.5)
  density <- function(sigma, k) {
    dnorm(1.5, 0, sqrt(4 + sigma^2)) * exp(-sigma) * sigma^k
  }
  moment <- function(k) integrate(density, 1, Inf, k = k)$value
  mean <- moment(1) / moment(0)
  for (control in list(list(max_treedepth = 2), list(adapt_delta = 0.55))) {
    fit <- short_mcmc(
      ll, 301, 500, 100,
      lower = c(sigma = 1), start = c(sigma = 2), control = control
    )
    expect_moments(fit, "sigma", mean, sqrt(moment(2) / moment(0) - mean^2))
  }
})

test_on_devices("a large posterior's long direction is found", {
  withr::local_seed(1)
  p <- 700
  ll <- cuda_loglik(
    function(i, mu, u) dnorm(u[i], mu, log = TRUE), list(i = seq_len(p)),
    list(mu = 0, u = numeric(p)), prior = function(mu) dnorm(mu, 3, log = TRUE),
    random = "u", device = device, check = FALSE
  )
  fit <- short_mcmc(ll, 4, 250, 150)
  expect_identical(dimnames(fit$draws)[[3]][1:2], c("mu", "u[1]"))
  expect_moments(fit, "mu", 3, 1)
  expect_moments(fit, "u[700]", 3, sqrt(2))
  expect_lt(mean(fit$sampler$n_leapfrog), 35)
})

# Talts, Betancourt, Simpson, Vehtari and Gelman (2018). The log-likelihood's
# rank shows an error that leaves the parameters' own ranks uniform.
test_on_devices("the sampler passes simulation-based calibration", {
  withr::local_seed(1)
  g <- rep(1:3, 4)
  ll <- cuda_loglik(
    function(y, g, mu, tau, z) dpois(y, exp(mu + tau * z[g]), log = TRUE),
    list(y = numeric(12), g = g), list(mu = 0, tau = 1, z = numeric(3)),
    prior = function(mu, tau, z) {
      sum(dnorm(c(mu, z), log = TRUE)) + dgamma(tau, 3, 6, log = TRUE)
    },
    device = device, check = FALSE
  )
  rate <- function(x) exp(x[1] + x[2] * x[2 + g])
  ranks <- replicate(120, {
    truth <- c(rnorm(1), rgamma(1, 3, 6), rnorm(3))
    y <- rpois(12, rate(truth))
    fit <- short_mcmc(
      update(ll, list(y = y, g = g)), 19, 1, 60,
      lower = list(tau = 0), control = list(adapt_delta = 0.9)
    )
    quantities <- function(x) c(x[1:3], sum(dpois(y, rate(x), log = TRUE)))
    rowSums(apply(fit$draws[1, , ], 1, quantities) < quantities(truth))
  })
  for (k in 1:4) {
    expect_gt(chisq.test(tabulate(ranks[k, ] %/% 4 + 1, 5))$p.value, 0.001)
  }
})

test_that("the recipe in ?dwishart gives a Wishart distribution", {
  withr::local_seed(1)
  ll <- cuda_loglik(
    function(y, s) 0 * y * s[1], list(y = 1), list(s = rep(1, 3), R = diag(3)),
    prior = function(s, R) { # nolint: object_name_linter.
      d <- length(s)
      dwishart(R * (s %o% s), df = 5, Sigma = diag(d), log = TRUE) +
        sum(log(2 * s^d))
    }
  )
  fit <- quiet_mcmc(
    ll, 4, 1000, lower = list(s = 0), constraints = list(R = "correlation"),
    derived = function(s, R) list(S = R * (s %o% s)) # nolint
  )
  expect_moments(fit, "S[3,3]", 5, sqrt(10))
  expect_moments(fit, "S[2,1]", 0, sqrt(5))
})
