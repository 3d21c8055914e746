# The arguments of cuda_mcmc(), and the life of a fit.

positive <- list(sigma = 0)

test_on_devices("the seed decides the draws, and the threads don't", {
  ll <- normal_mean(device, seq(-2, 2, length.out = 30000))
  draw <- function(seed, threads) {
    withr::local_options(rcudaenv.threads = threads)
    withr::with_seed(seed, short_mcmc(ll, 5, lower = positive)$draws)
  }
  first <- draw(1, 1)
  expect_identical(dim(first), c(20L, 5L, 2L))
  expect_identical(draw(1, 2), first)
  expect_false(any(draw(2, 2) == first))
  expect_identical(anyDuplicated(first[20, , "mu"]), 0L)
})

test_on_devices("the diagnostics belong to their draws", {
  withr::local_seed(1)
  y <- c(0.3, -1.2, 0.8, 2.1)
  fit <- short_mcmc(normal_mean(device, y), 3, 50, lower = positive)
  plain <- apply(fit$draws, 1:2, function(x) {
    sum(dnorm(y, x[1], x[2], log = TRUE)) + dnorm(x[1], 0, 2, log = TRUE) -
      x[2] + log(x[2])
  })
  with(fit$sampler, {
    expect_equal(lp, plain, ignore_attr = TRUE)
    expect_true(all(energy >= -lp & accept_stat >= 0 & accept_stat <= 1))
    expect_true(all(n_leapfrog >= 2^treedepth - 1))
    expect_true(all(n_leapfrog < 2^(treedepth + 1)))
  })
})

test_on_devices("chains that have their own starts begin at them", {
  starts <- lapply(c(-30, 0, 30), function(mu) list(mu = mu))
  fit <- short_mcmc(
    normal_mean(device), NULL, 1, 0,
    start = starts, fixed = list(sigma = 100), control = list(max_treedepth = 1)
  )
  expect_equal(c(fit$draws), c(-30, 0, 30), tolerance = 0.05)
})

test_on_devices("the eight schools have their known posterior", {
  withr::local_seed(1)
  y <- c(28, 8, -3, 7, -1, 1, 18, 12)
  sigma <- c(15, 10, 16, 11, 9, 11, 10, 18)
  ll <- cuda_loglik(
    function(y, sigma, school, mu, tau, z) {
      dnorm(y, mu + tau * z[school], sigma, log = TRUE)
    },
    list(y = y, sigma = sigma, school = 1:8),
    list(mu = 0, tau = 1, z = numeric(8)),
    prior = function(mu, tau, z) {
      dnorm(mu, 0, 5, log = TRUE) + dcauchy(tau, 0, 5, log = TRUE) +
        sum(dnorm(z, log = TRUE))
    },
    device = device, check = FALSE
  )
  fit <- short_mcmc(ll, 4, 4000, 30, lower = list(tau = 0))
  expect_identical(fit$adapt_delta, 0.95)
  expect_gt(mean(fit$sampler$accept_stat), 0.85)

  # With `mu` and `z` integrated out, `y` is multivariate normal.
  tau <- seq(0.025, 200, 0.05)
  density <- dcauchy(tau, 0, 5) * exp(vapply(tau, function(tau) {
    normal_log_density(y, diag(sigma^2 + tau^2) + 25)
  }, 0))
  mean <- weighted.mean(tau, density)
  expect_moments(fit, "tau", mean, sqrt(weighted.mean((tau - mean)^2, density)))
})

test_on_devices("derived quantities follow from each draw", {
  skip_on_cran_without_gpu()
  withr::local_seed(1)
  ll <- normal_mean(device)
  times <- 1:2
  derived <- function(mu, sigma) {
    list(m = outer(times, c(mu, sigma)), is_up = mu > 0, odd = 1 / (mu < 3))
  }
  # Plain R takes the few, and compiled code the many.
  for (chains in c(2, 600)) {
    fit <- short_mcmc(ll, chains, 100, lower = positive, derived = derived)
    x <- as.matrix(fit)
    expect_equal(x[, "m[2,1]"], 2 * x[, "mu"])
    expect_equal(x[, "m[1,2]"], x[, "sigma"])
    expect_identical(x[, "is_up"], (x[, "mu"] > 0) + 0)
    expect_identical(x[, "odd"], 1 / (x[, "mu"] < 3))
  }
  sets <- unname(x[1:5, 1:2])
  expect_equal(
    derive_compiled(fit$derivation, sets, list(mu = 1, sigma = 2), device),
    unname(x[1:5, -(1:2)])
  )

  fit <- short_mcmc(ll, 600, 100, lower = positive, derived = function(mu) {
    list(y = rnorm(1, mu))
  })
  noise <- fit$draws[, , "y"] - fit$draws[, , "mu"]
  expect_equal(sd(noise), 1, tolerance = 0.02)
})

test_that("an error in `derived` keeps the draws of the parameters", {
  withr::local_seed(1)
  expect_warning(
    fit <- quiet_mcmc(
      normal_mean("cpu"), fixed = list(sigma = 1),
      derived = function(mu) list(x = if (mu < 1) mu else stop("No."))
    ),
    class = "rcudaenv_warning_derived"
  )
  expect_identical(colSums(is.na(as.matrix(fit))), c(mu = 0, x = 4000))
  expect_match(printed(fit), "`derived` are NA, since it failed: No.")
})

test_that("an interrupt after the draws keeps them, and can be made good", {
  withr::local_seed(1)
  fit <- short_mcmc(
    normal_mean("cpu"), lower = positive,
    derived = function(mu) list(x = 2 * mu)
  )
  whole <- fit$derivation$fn
  fit$derivation$fn <- function(mu) rlang::interrupt()
  expect_message(
    expect_warning(fit <- quiet_mcmc(fit), "haven't been checked"),
    class = "rcudaenv_message_interrupted"
  )
  expect_identical(rowSums(is.na(fit$draws[, , "x"])), rep(c(0, 4), each = 20))
  fit$derivation$fn <- whole
  fit <- suppressWarnings(quiet_mcmc(fit, draws = 1))
  expect_identical(fit$draws[, , "x"], 2 * fit$draws[, , "mu"])
})

test_on_devices("a saved fit is continued where it stopped", {
  withr::local_seed(1)
  fit <- short_mcmc(
    normal_mean(device), 8, 10, 100,
    fixed = list(sigma = 1), derived = function(mu) list(twice = 2 * mu)
  )
  more <- quiet_mcmc(reread(fit), draws = 500)
  expect_identical(more$draws[1:10, , ], fit$draws)
  expect_identical(dim(more$sampler$energy), c(510L, 8L))
  expect_identical(more$step_size, fit$step_size)
  expect_identical(more$problems, character())
  expect_moments(more, "twice", 2 * 2 / 4.25, 2 / sqrt(4.25))
  expect_argument_error(cuda_mcmc(fit, chains = 2), "`chains` can't be given")
})

test_on_devices("Ctrl-C returns the draws so far", {
  skip_on_cran()
  started <- withr::local_tempfile()
  child <- in_new_process(function(started, device) {
    ll <- cuda_loglik(
      function(y, mu) dnorm(y, mu, log = TRUE), list(y = rep(3, 1e4)),
      list(mu = 0), device = device, check = FALSE
    )
    cuda_mcmc(ll, 2)
    file.create(started)
    fit <- suppressWarnings(cuda_mcmc(ll, 2, draws = 1e6, warmup = 20))
    stopped <- Sys.time()
    list(stopped = stopped, fit = fit, more = cuda_mcmc(fit, draws = 10))
  }, started, device, run = callr::r_bg)
  expect_quick_interrupt(child, started, delay = 2) # past the warm-up
  result <- child$get_result()
  expect_lt(nrow(result$fit$draws), 1e6)
  expect_lt(max(abs(result$more$draws - 3)), 0.1)
  expect_identical(nrow(result$more$draws), nrow(result$fit$draws) + 10L)
})

test_on_devices("draws that wouldn't fit are refused before the run", {
  error <- expect_error(
    cuda_mcmc(normal_mean(device), 1e5, 1e7), class = "rcudaenv_error_memory"
  )
  expect_match(one_line(error), "10,000,000 draws of 2 variables.*room for")
})

test_that("arguments that can't work are named", {
  ll <- normal_mean("cpu")
  refuses <- function(pattern, ...) {
    expect_argument_error(cuda_mcmc(ll, ...), pattern)
  }
  refuses("nothing to sample", fixed = list(mu = 0, sigma = 1))
  refuses("Give the `prior`", prior = function(mu) 0)
  refuses("no setting `maxit`", control = list(maxit = 3))
  refuses("each of the 3 chains", chains = 3, start = list(list(), list()))
  refuses("`nu` of `derived`", derived = function(nu) list(x = nu))
  refuses("named list of numbers", derived = function(mu) mu)
  refuses("`mu`, which is in use", derived = function(mu) list(mu = mu))
  expect_argument_error(cuda_mcmc(cuda_mle(ll)), "must be from `cuda_loglik")
})
