test_that("summary() is posterior's summary of the draws", {
  varying <- c("beta[1]", "beta[2]", "sigma")
  expected <- posterior::summarise_draws(
    stops_fit$draws[, , varying],
    "mean", "sd", ~ posterior::quantile2(.x, c(0.1, 0.975)), "rhat", "ess_bulk",
    "ess_tail", "mcse_mean", "mcse_sd"
  )
  table <- summary(stops_fit, c("beta", "sigma"), probs = c(0.1, 0.975))
  expect_s3_class(table, "data.frame")
  expect_equal(c(table), lapply(expected, as.vector))
  expect_identical(summary(stops_fit)$variable, stops_variables)

  first <- stops_fit$draws[, 1:3, "sigma"]
  table <- summary(stops_fit, "sigma", max_draws = 999)
  expect_equal(table$mean, mean(first))
  expect_equal(table$rhat, posterior::rhat(first))
})

test_that("only a constant, or what isn't finite, has no diagnostics", {
  fit <- stops_fit
  fit$draws[1, 1, "one"] <- 1 + .Machine$double.eps
  fit$draws[1, 1, c("beta[1]", "beta[2]")] <- c(NA, Inf)
  table <- expect_silent(summary(fit, c("one", "beta", "sigma", "tiny")))
  mixing <- as.matrix(table[c("rhat", "ess_bulk", "ess_tail")])
  expect_true(all(is.na(c(mixing[1:3, ], table$mcse_mean[1:3]))))
  expect_equal(mixing[5, ], mixing[4, ], tolerance = 1e-3)
  expect_equal(1e20 * table$mcse_sd[5], table$mcse_sd[4])
})

test_that("variables are chosen by name, element or position", {
  chosen <- function(...) colnames(as.matrix(stops_fit, c(...)))
  expect_identical(
    chosen("B[2,3]", "beta", "beta[1]", "lp__"),
    c("B[2,3]", "beta[1]", "beta[2]", "lp__")
  )
  expect_identical(chosen(3, 1), c("sigma", "beta[1]"))
  expect_argument_error(chosen("bet"), '`variables` has "bet"')
  expect_argument_error(chosen(character()), "`variables` chooses no")
  expect_argument_error(chosen(TRUE), "`variables` must be names")
  expect_argument_error(summary(stops_fit, probs = 2), "`probs` must be")
  expect_argument_error(summary(stops_fit, max_draws = 0), "`max_draws` must")
  expect_argument_error(summary(stops_fit, pars = "B"), "no argument `pars`")
})

test_that("every print shows the problems, as they are", {
  fit <- stops_fit
  fit$problems <- c("Chain 2 is stuck in {a}.", "Give `b%d` a prior.")
  table <- summary(fit, "beta")
  views <- list(
    fit, table, table[1, ], table["rhat"], table[, 1:2], head(table, 0),
    subset(table, sd > 1, mean)
  )
  for (view in views) {
    for (problem in fit$problems) {
      expect_match(printed(view), problem, fixed = TRUE)
    }
  }
  expect_identical(table[, "mean"], table$mean)
})

test_that("a fit prints its run, and says what its table leaves out", {
  fit <- stops_fit
  fit$priors <- c("beta ~ flat", "sigma ~ {flat}")
  fit$rejections <- list(warmup = 1200, sampling = 3, cause = "`log(x)` fails.")
  text <- printed(fit)
  expect_match(text, "8 chains of 250 draws")
  expect_match(text, "Priors: beta ~ flat sigma ~ {flat}", fixed = TRUE)
  expect_match(text, "1,200 proposals in warm-up and 3 after.*`log\\(x\\)`")
  expect_match(text, "B\\[1,4\\].* has 12 of 15 variables[.]")
  expect_false(grepl("B[2,4]", text, fixed = TRUE))

  fit$rejections$sampling <- 0
  expect_match(printed(fit), "1,200 proposals.*an error mean sd")

  fit$rejections$warmup <- 0
  fit$draws <- fit$draws[, rep(1:8, 30), 1:3]
  fit$is_random <- fit$is_random[1:3]
  text <- printed(fit)
  expect_match(text, "has 32,000 of 60,000 draws")
  expect_false(grepl("Rejected", text))
})

test_that("a design's columns are printed beside their parameters", {
  slope <- "beta[2] I(speed - 15) "
  expect_match(printed(stops_fit), slope, fixed = TRUE)
  expect_match(printed(summary(stops_fit)[2:3, 1:2]), slope, fixed = TRUE)
  expect_named(coef(stops_fit, "(Intercept)"), "beta[1]")
})

test_that("derived quantities that are wholly or partly NA spoil no other", {
  withr::local_pdf(NULL)
  fit <- stops_fit
  fit$draws[, , "one"] <- NA
  fit$draws[101:250, , "tiny"] <- NA
  expect_match(printed(fit), "one( NA){7} tiny( NA){7} B")
  expect_silent(plot(fit))
  is_missing <- stops_variables %in% c("one", "tiny")
  for (x in list(summary(fit)$rhat, coef(fit), confint(fit)[, 1])) {
    expect_identical(unname(is.na(x)), is_missing)
  }
  skip_without("generics", "bayesplot", "loo")
  expect_identical(is.na(generics::tidy(fit, TRUE)$conf.low), is_missing)
  expect_identical(unname(is.na(bayesplot::rhat(fit))), is_missing)
  expect_false(anyNA(suppressWarnings(loo::loo(fit, max_draws = 1))$estimates))
})

test_that("a mean is printed to the precision of its sd", {
  table <- summary(stops_fit, 1:3)[c("variable", "mean", "sd")]
  table$mean <- c(4000.123456, 12345.678, 1.23456e-18)
  table$sd <- c(0.00321, 3210.9, 3.21e-20)
  expect_match(printed(table), "4000.12346 0.00321 .* 12346 3211 .* 1.2346e-18")
  expect_match(printed(table, digits = 1), "4000.123 0.003 ")
})

test_that("random effects are left out of a print and of estimates", {
  expect_false(grepl(" u[1]", printed(naps_fit), fixed = TRUE))
  expect_named(coef(naps_fit), "mu")
  expect_named(coef(naps_fit, "u"), c("u[1]", "u[2]"))
  expect_identical(summary(naps_fit)$variable, c("mu", "u[1]", "u[2]"))
})

test_that("draws and estimates come in R's usual shapes", {
  draws <- sapply(stops_variables, pooled, fit = stops_fit)
  expect_identical(unname(as.array(stops_fit)), unname(stops_fit$draws))
  expect_identical(dim(as.array(stops_fit, "sigma")), c(250L, 8L, 1L))
  expect_identical(as.matrix(stops_fit), draws)
  expect_identical(as.data.frame(stops_fit), as.data.frame(draws))
  expect_identical(data.frame(stops_fit), data.frame(draws))
  expect_equal(coef(stops_fit), colMeans(draws))
  expect_equal(vcov(stops_fit), cov(draws))
  limits <- t(apply(draws[, 1:2], 2, quantile, c(0.1, 0.9)))
  colnames(limits) <- c("10 %", "90 %")
  expect_equal(confint(stops_fit, "beta", 0.8), limits)
})

test_that("nobs() counts rows, groups and weights", {
  expect_equal(nobs(stops_fit), 49)
  expect_equal(nobs(naps_fit), 10)
  fit <- stops_fit
  fit$likelihood$weights <- 0:48
  expect_equal(nobs(fit), sum(0:48))
})

# The arguments of each call of a graphics primitive on the last page.
drawn <- function(code, primitive) {
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  force(code)
  calls <- lapply(grDevices::recordPlot()[[1]], function(x) as.list(x[[2]]))
  lapply(Filter(function(x) identical(x[[1]]$name, primitive), calls), `[`, -1)
}

test_that("plot() traces the suspect chains, and marks their divergences", {
  fit <- stops_fit
  fit$sampler$divergent[] <- 0L
  fit$sampler$divergent[c(20, 70), 8] <- 1L
  fit$sampler$lp[, 7] <- -1e6
  heights <- lapply(drawn(plot(fit, "sigma"), "C_plotXY"), \(x) x[[1]]$y)
  is_traced <- apply(fit$draws[, , "sigma"], 2, \(x) list(x) %in% heights)
  expect_equal(sum(is_traced), 6)
  expect_true(all(is_traced[7:8]))

  ticks <- Filter(length, lapply(drawn(plot(fit, "sigma"), "C_axis"), `[[`, 2))
  expect_equal(ticks, list(c(20, 70), fit$draws[c(20, 70), 8, "sigma"]))
  expect_identical(
    drawn(plot(fit), "C_mtext")[[1]][[1]],
    "6 of 8 chains, 5 of 15 variables, 2 divergences in all"
  )
})

test_that("plot() takes any draws and several pages, and restores par()", {
  withr::local_pdf(NULL)
  fit <- stops_fit
  fit$draws[, , "tiny"] <- NA
  fit$draws[1, , "sigma"] <- Inf
  fit$draws[, 1, "beta[1]"] <- 40
  par(mfrow = c(1, 3), cex = 0.7, mar = 1:4)
  settings <- c("mfrow", "cex", "mar", "oma", "mgp", "ask")
  before <- par(settings)
  expect_silent(plot(fit, 1:7))
  expect_identical(par(settings), before)
})

test_that("posterior gets the draws and the log density, in every format", {
  draws <- posterior::as_draws(stops_fit)
  expect_identical(posterior::variables(draws), c(stops_variables, "lp__"))
  expect_identical(c(draws), c(stops_fit$draws, stops_fit$sampler$lp))
  expect_equal(
    as.vector(posterior::summarise_draws(stops_fit, "mean")$mean[3]),
    mean(pooled(stops_fit, "sigma"))
  )
  some <- posterior::subset_draws(draws, "B")
  for (format in c("array", "df", "list", "matrix", "rvars")) {
    convert <- getExportedValue("posterior", paste0("as_draws_", format))
    expect_equal(convert(stops_fit, variables = "B"), convert(some))
  }
  expect_identical(dim(posterior::as_draws_rvars(stops_fit)$B), c(2L, 5L))
})

test_that("bayesplot takes the fit, and the sampler's record", {
  skip_if_not_installed("bayesplot")
  fit <- stops_fit
  sigma <- fit$draws[, , "sigma"]
  trace <- bayesplot::mcmc_trace(fit, "sigma")$data
  expect_equal(trace$value, sigma[cbind(trace$iteration, trace$chain)])

  stan_chain <- function(j) {
    with(lapply(fit$sampler, function(x) x[, j]), cbind(
      accept_stat__ = accept_stat, stepsize__ = fit$step_size,
      treedepth__ = treedepth, n_leapfrog__ = n_leapfrog,
      divergent__ = divergent, energy__ = energy
    ))
  }
  expected <- bayesplot::nuts_params(lapply(1:8, stan_chain))
  np <- bayesplot::nuts_params(fit)
  expect_equal(np, expected[order(expected$Parameter), ], ignore_attr = TRUE)
  expect_identical(
    bayesplot::nuts_params(fit, "energy__")$Value, c(fit$sampler$energy)
  )
  expect_argument_error(bayesplot::nuts_params(fit, "energy"), "`pars` must")
  lp <- bayesplot::log_posterior(fit)
  expect_identical(lp$Value, fit$sampler$lp[cbind(lp$Iteration, lp$Chain)])

  expect_equal(bayesplot::rhat(fit)[["sigma"]], posterior::rhat(sigma))
  expect_equal(
    bayesplot::neff_ratio(fit, "sigma"),
    c(sigma = posterior::ess_bulk(sigma) / 2000)
  )
})

test_that("tidy() and glance() describe the posterior and the run", {
  skip_if_not_installed("generics")
  mu <- pooled(naps_fit, "mu")
  limits <- exp(quantile(mu, c(0.25, 0.75), names = FALSE))
  expect_equal(c(generics::tidy(naps_fit, TRUE, 0.5, TRUE)), list(
    term = "mu", estimate = exp(mean(mu)), std.error = sd(mu),
    conf.low = limits[1], conf.high = limits[2]
  ))
  expect_equal(generics::tidy(naps_fit, variables = "u")$term[2], "u[2]")

  fit <- naps_fit
  fit$sampler$divergent[] <- rep(1:0, c(3, 597))
  fit$problems <- "3 draws diverged."
  expect_equal(c(generics::glance(fit)), list(
    chains = 2, draws = 300, warmup = fit$warmup, nobs = 10, divergences = 3,
    converged = FALSE
  ))
})
