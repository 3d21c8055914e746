# Proposals that fail, starts that are impossible, and draws that can't be
# trusted.
skip_on_cran_without_gpu()

# Each `way` has one kind of trouble where `a` is above 1.
troubled <- function(device, way, prior = NULL) {
  cuda_loglik(
    function(way, a) {
      if (way == 1 && a > 1) stop("It is too high.")
      spins <- 0
      while (way == 4 && a > 2.5) spins <- spins + 1
      index <- if (way == 3 && a > 1) 3 else 1
      extra <- if (way == 2) 0 * sqrt(1 - a) else c(0, 0)[index]
      if (way == 5 && a > 1) extra <- ddirichlet(c(a, 1 - a), 1:3)
      if (way == 6 && a > 1) extra <- sqrt(a^2 - a * abs(a))
      dnorm(a, 0, sqrt(2), log = TRUE) + extra + 0 * spins
    },
    list(way = c(0, way)), list(a = 0),
    prior = prior, device = device, check = FALSE
  )
}

test_on_devices("an error or a NaN rejects a proposal, and is reported", {
  withr::local_seed(1)
  causes <- c("fails in row 2.*It is too high", "is NaN at a proposal.*row 2")
  causes[6] <- "derivative of the log-likelihood in `a`"
  for (way in c(1, 2, 6)) {
    expect_warning(
      fit <- quiet_mcmc(troubled(device, way), 8, 500),
      class = "rcudaenv_warning_rejections"
    )
    expect_gt(fit$rejections$sampling, 100)
    expect_match(fit$rejections$cause, paste0(causes[way], ".*`a = [1-9]"))
    expect_match(printed(fit), causes[way])
    expect_identical(sum(fit$sampler$divergent), 0L)

    ratio <- dnorm(1) / pnorm(1)
    expect_moments(fit, "a", -ratio, sqrt(1 - ratio - ratio^2))
  }
})

test_on_devices("an endless loop touches no other chain", {
  seen <- seen_by_chains(troubled(device, 4), rbind(c(0.5, 3, -1)))
  expect_equal(seen$values, 2 * dnorm(c(0.5, NaN, -1), 0, sqrt(2), log = TRUE))
})

test_on_devices("a bad index or shape stops the run", {
  withr::local_seed(1)
  for (way in c(3, 5)) {
    error <- expect_error(
      quiet_mcmc(troubled(device, way)), class = "rcudaenv_error_row"
    )
    expect_match(one_line(error), "fails in row 2.*A chain had `a = [1-9]")
  }
  guarded <- troubled(device, 3, function(a) dunif(a, -9, 1, log = TRUE))
  expect_lt(max(short_mcmc(guarded, 4, 200)$draws), 1)
})

test_on_devices("a bad start names the term at fault", {
  ll <- normal_mean(device)
  expect_row_error(
    quiet_mcmc(ll, start = list(sigma = -1)), "log-likelihood is NaN at `start`"
  )
  expect_row_error(
    quiet_mcmc(ll, start = list(mu = 1e200)),
    "`prior` is -Inf at `start`.*fault is `dnorm\\(mu, 0, 2"
  )
  expect_row_error(
    quiet_mcmc(ll, start = list(list(sigma = 1), list(sigma = 0))),
    "at the start of chain 2"
  )
  expect_row_error(
    quiet_mcmc(ll, start = list(mu = 1, sigma = 1e-120)),
    "derivative of the log-likelihood in `sigma` isn't finite"
  )
  expect_argument_error(
    quiet_mcmc(ll, lower = list(sigma = 1)), "strictly inside.*`sigma`"
  )
})

test_on_devices("data that only the exact kernel can take are sampled", {
  withr::local_seed(1)
  ll <- cuda_loglik(
    function(y, x, b) dbinom(y, 1, plogis(x + b), log = TRUE),
    list(y = c(1, 0, 1, 1), x = c(0, 0, 0, -500)), list(b = 0),
    prior = function(b) -b, device = device, check = FALSE
  )
  # The last row cancels the prior, so plogis(b) is Beta(2, 1).
  fit <- quiet_mcmc(ll, control = list(adapt_delta = 0.9))
  expect_identical(fit$rejections$sampling + fit$rejections$warmup, 0)
  expect_moments(fit, "b", 1, sqrt(trigamma(2) + trigamma(1)))
})

# One model, whose data choose its shape.
shaped <- function(device, shape) {
  cuda_loglik(
    function(shape, a, b) {
      switch(shape,
        dnorm(a + b[1], log = TRUE) + sum(dnorm(b[-1], log = TRUE)),
        plogis(a, log.p = TRUE) + sum(dnorm(b, log = TRUE)),
        dnorm(a^2, 9, 0.3, log = TRUE) + sum(dnorm(b, log = TRUE)),
        dnorm(a, 0, 2, log = TRUE) + sum(dnorm(b, 0, exp(a), log = TRUE)),
        sum(dnorm(c(a^2, b), c(9, 0, 0, 0, 0), 0.3, log = TRUE)) + 30 * a
      )
    },
    list(shape = shape), list(a = 0, b = numeric(4)),
    device = device, check = FALSE
  )
}

problems_of <- function(...) {
  kinds <- character()
  fit <- withCallingHandlers(quiet_mcmc(...), warning = function(warning) {
    kinds <<- c(kinds, sub("rcudaenv_warning_", "", class(warning)[1]))
    invokeRestart("muffleWarning")
  })
  expect_identical(kinds, as.character(names(fit$problems)))
  fit$problems
}

test_on_devices("draws that can't be trusted say so", {
  withr::local_seed(1)
  expect_match(problems_of(shaped(device, 1)), "improper.*`a` and `b\\[1\\]`")
  expect_match(problems_of(shaped(device, 2)), "improper.* in `a`, so")
  starts <- lapply(c(3, 3, -3, 3), function(a) list(a = a))
  expect_match(
    problems_of(shaped(device, 3), start = starts),
    "haven't mixed.*`a`.*Chain 3 differs"
  )
  modes <- problems_of(shaped(device, 5), 16, draws = 500)
  expect_match(modes, "another mode: in the warm-up, [1-9] chains? settled")
  kept <- problems_of(shaped(device, 5), start = starts)
  expect_match(kept[["mixing"]], "Chain 3 differs")
  funnel <- problems_of(shaped(device, 4), draws = 1000)
  expect_match(funnel[["divergences"]], "non-centred")

  ll <- normal_mean(device)
  few <- problems_of(ll, 4, 50, fixed = list(sigma = 1))
  expect_match(few[["mixing"]], "`mu`.*cuda_mcmc\\(fit\\)")
  expect_length(problems_of(ll, 1000, 20, fixed = list(sigma = 1)), 0)
  shallow <- problems_of(
    ll, 4, 200, fixed = list(sigma = 1), control = list(max_treedepth = 1)
  )
  expect_match(shallow[["depth"]], "100% .* cut off")
})

test_on_devices("chains that mix slowly get more draws", {
  withr::local_seed(1)
  fit <- suppressWarnings(quiet_mcmc(
    normal_mean(device), 4, fixed = list(sigma = 1),
    control = list(max_treedepth = 1, adapt_delta = 0.99)
  ))
  expect_true(nrow(fit$draws) %in% c(2000, 4000, 8000))
})
