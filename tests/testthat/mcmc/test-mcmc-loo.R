skip_if_not_installed("loo")

# The log-likelihood of each draw and each of the `rows` of `stops`.
stops_terms <- function(rows = c(1:2, 4:50)) {
  draw <- function(name) pooled(stops_fit, name) # nolint: object_usage_linter.
  vapply(rows, FUN.VALUE = numeric(2000), function(i) {
    centre <- draw("beta[1]") + draw("beta[2]") * (cars$speed[i] - 15)
    dnorm(cars$dist[i], centre, draw("sigma"), log = TRUE)
  })
}

plain_loo <- function(terms, chains, ...) {
  chain <- rep(seq_len(chains), each = nrow(terms) / chains)
  r_eff <- loo::relative_eff(exp(terms), chain)
  suppressWarnings(loo::loo(terms, r_eff = r_eff, ...))
}

# The `labels` are the row names, which loo's own results lack.
expect_estimate <- function(code, expected, labels) {
  actual <- suppressWarnings(code, "rcudaenv_warning_fit")
  expect_identical(rownames(actual$pointwise), as.character(labels))
  rownames(actual$pointwise) <- attr(actual, "yhash") <- NULL
  expect_equal(actual, expected, tolerance = 1e-6)
}

local_block_values <- function(count, frame = parent.frame()) {
  withr::defer(the$block_values <- NULL, frame)
  the$block_values <- count
}

test_that("loo() and waic() are those of the matrix, for any size of block", {
  terms <- stops_terms()
  expected <- plain_loo(terms, 8)
  kept <- c(1:2, 4:50)
  expect_estimate(loo::loo(stops_fit), expected, kept)
  local_block_values(16 * 2000) # The last block has one row.
  expect_estimate(loo::loo(stops_fit), expected, kept)
  expect_estimate(
    loo::waic(stops_fit), suppressWarnings(loo::waic(terms)), kept
  )
})

test_that("`max_draws` takes whole chains", {
  terms <- stops_terms()
  some <- function(count) loo::loo(stops_fit, max_draws = count)
  expect_estimate(some(600), plain_loo(terms[1:500, ], 2), c(1:2, 4:50))
  expect_estimate(some(1), plain_loo(terms[1:250, ], 1), c(1:2, 4:50))
  expect_argument_error(some(NA), "`max_draws` must be")
})

test_that("groups are sorted, given their effects, and without the prior", {
  terms <- sapply(split(naps, naps$patient), function(rows) {
    effects <- sapply(sprintf("u[%s]", rows$drug), pooled, fit = naps_fit)
    centres <- t(pooled(naps_fit, "mu") + effects)
    colSums(dnorm(rows$extra - centres, 0, 2, log = TRUE))
  })
  local_block_values(3 * 600)
  expected <- plain_loo(unname(terms), 2)
  expect_estimate(loo::loo(naps_fit), expected, letters[1:10])

  fit <- naps_fit
  fit$likelihood$weights <- c(1, 0, 2, rep(1, 7))
  groups <- c(1, 3, 3:10)
  expected <- plain_loo(unname(terms)[, groups], 2)
  expect_estimate(loo::loo(fit), expected, letters[groups])
})

test_that("whole weights repeat a row, and others scale it", {
  weighted <- function(...) {
    fit <- stops_fit
    fit$likelihood$weights <- c(..., numeric(49))[1:49]
    loo::loo(fit)
  }
  local_block_values(2 * 2000)
  rows <- c(1, 1, 4, 5, 5, 5)
  expect_estimate(weighted(2, 0, 1, 3), plain_loo(stops_terms(rows), 8), rows)
  scaled <- stops_terms(c(1, 4, 5)) %*% diag(c(2, 0.5, 3))
  expect_estimate(weighted(2, 0, 0.5, 3), plain_loo(scaled, 8), c(1, 4, 5))
  expect_argument_error(weighted(1), "at least two rows")
  expect_argument_error(weighted(1e9, 1), "count 1,000,000,001 observations")
})

test_that("one warning counts the unreliable points of all the blocks", {
  fit <- stops_fit
  fit$likelihood$data$dist[c(9, 40)] <- 400
  local_block_values(16 * 2000)
  terms <- stops_terms(setdiff(1:50, c(3, 10, 41)))
  count <- 2 + sum(loo::pareto_k_values(plain_loo(terms, 8)) > 0.7)
  said <- capture_warnings(loo::loo(fit))
  expect_length(said, 1)
  expect_match(said, paste("for", count, "of 49 points.*first is row 10"))
})

test_that("`save_psis` keeps the weights of every point, if there is room", {
  fit <- stops_fit
  fit$likelihood$weights <- c(2, 0, 1, 3, numeric(45))
  local_block_values(2 * 2000)
  rows <- c(1, 1, 4, 5, 5, 5)
  expected <- plain_loo(stops_terms(rows), 8, save_psis = TRUE)
  expect_estimate(loo::loo(fit, save_psis = TRUE), expected, rows)

  local_room("cpu", 1e6)
  expect_error(
    loo::loo(stops_fit, save_psis = TRUE), "lower `max_draws`",
    class = "rcudaenv_error_memory"
  )
})

test_that("a likelihood with one group is told what to do", {
  fit <- naps_fit
  fit$likelihood$weights <- c(1, numeric(9))
  expect_argument_error(loo::loo(fit), "left out whole")
})

test_that("loo_compare() warns of different data, and only of that", {
  estimate <- function(model) suppressWarnings(loo::loo(short_mcmc(model)))
  ready <- function(formula, data) estimate(cuda_glm(formula, data = data))
  expect_same <- function(...) expect_no_warning(loo::loo_compare(...))
  expect_differ <- function(...) expect_warning(loo::loo_compare(...), "same y")
  own <- suppressWarnings(loo::loo(stops_fit, max_draws = 1))
  plain <- ready(dist ~ speed, stops)
  expect_same(own, plain, ready(dist ~ log(speed), cars[-3, ]))
  expect_differ(plain, ready(log(dist) ~ speed, stops))
  expect_differ(own, ready(dist ~ speed, cars[-4, ]))
  expect_differ(plain, ready(dist ~ speed, cars[c(50:4, 2:1), ]))

  # With its density written out, a likelihood's response is unknown.
  fit <- stops_fit
  body(fit$likelihood$fn) <- quote(-(dist - x %*% beta)^2 / sigma)
  attr(own, "yhash") <- data_signature(fit)
  expect_same(own, plain)
  gap <- transform(cars, speed = replace(speed, 4, NA))
  expect_differ(own, ready(dist ~ speed, gap))
})

test_that("a binomial response is its successes, however it is given", {
  signature <- function(model) {
    problem <- sampling_problem(model, NULL)
    record <- record_loglik(problem$ll, TRUE)
    data_signature(list(likelihood = record, report = problem$report))
  }
  own <- signature(cuda_loglik(
    function(hits, size, p) dbinom(hits, size, p, log = TRUE), plots, c(p = 0.5)
  ))
  ready <- function(formula) signature(cuda_glm(formula, binomial, plots))
  expect_true(all.equal(own, ready(cbind(hits, size - hits) ~ x)))
  expect_match(all.equal(own, ready(cbind(size - hits, hits) ~ x)), "differ")
})

test_that("a saved fit gives its draws, summary and loo() in a new process", {
  skip_if_not_installed("callr")
  report <- function(fit) {
    estimate <- suppressWarnings(loo::loo(fit))
    list(posterior::as_draws_array(fit), summary(fit), estimate)
  }
  expect_equal(in_new_process(report, naps_fit), report(naps_fit))
})
