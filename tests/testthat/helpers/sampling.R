quiet_mcmc <- function(..., control = list()) {
  cuda_mcmc(..., control = c(control, progress = FALSE))
}

# For runs that are too short to mix.
short_mcmc <- function(ll, chains = 4, draws = 20, warmup = 40, ...) {
  suppressWarnings(
    quiet_mcmc(ll, chains, draws, warmup, ...), "rcudaenv_warning_mcmc"
  )
}

# The mean and the variance must be within 4.5 Monte Carlo errors.
expect_moments <- function(fit, name, mean, sd) {
  x <- matrix(fit$draws[, , name], nrow(fit$draws))
  expect_gt(posterior::ess_bulk(x), 400, label = name)
  squares <- (x - mean)^2
  errors <- c(
    (mean(x) - mean) / posterior::mcse_mean(x),
    (mean(squares) - sd^2) / posterior::mcse_mean(squares)
  )
  expect_lt(max(abs(errors)), 4.5, label = name)
}

# The `values` and `gradients` that chains get at `positions`, which has a
# column for each.
seen_by_chains <- function(ll, positions, ...) {
  target <- sampling_target(ll)
  space <- sampling_space(target, list(...))
  chains <- open_chains(target, space, ncol(positions), 1)
  cpp_sampler_place(chains$pointer, positions / 2) # which must leave no trace
  found <- cpp_sampler_place(chains$pointer, positions)
  dim(found$gradients) <- dim(positions)
  c(found, is_resident = chains$is_resident)
}

normal_mean <- function(device, y = c(0.3, -1.2, 0.8, 2.1)) {
  cuda_loglik(
    function(y, mu, sigma) dnorm(y, mu, sigma, log = TRUE),
    list(y = y), list(mu = 0, sigma = 1),
    prior = function(mu, sigma) dnorm(mu, 0, 2, log = TRUE) - sigma,
    device = device
  )
}
