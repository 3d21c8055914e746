skip_if_not_installed("numDeriv")

frailty <- function(k, x, beta, shape) {
  mean <- exp(x %*% beta)
  sum(k * log(mean)) + lgamma(shape + sum(k)) - lgamma(shape) +
    shape * log(shape) - (shape + sum(k)) * log(shape + sum(mean))
}
frailty_start <- list(beta = c(0.1, -0.2), shape = 1.5)

by_id <- function(data, ..., device = "cpu") {
  cuda_loglik(frailty, data, frailty_start, group = "id", ..., device = device)
}

test_on_devices("groups of any sizes give plain R's answer", {
  sizes <- c(1e5, rep(3, 600), 1, 31:34, 127:129, 1000, 5000)
  data <- grouped_rows(sizes)
  ll <- expect_groups_like_r(frailty, data, frailty_start, device)
  expect_output(print(ll), "611 groups with 108,315 rows")
  expect_identical(ll$hessian(), by_id(data, device = device)$hessian())
  sets <- rbind(c(0, 0, 1), c(0.3, 0.1, 2))
  expect_equal(ll$value(sets), apply(sets, 1, ll$value), tolerance = 1e-13)
})

test_on_devices("a few groups with heavy work give plain R's answer", {
  draws <- halton_normal(150, 2)
  simulated <- function(k, x, beta, sd) {
    log(mean(sapply(seq_len(150), function(r) {
      prod(plogis(x %*% (beta + sd * draws[r, ])) * k)
    })))
  }
  data <- grouped_rows(c(1:9, 40, 200))
  expect_groups_like_r(simulated, data, list(beta = 1:2 / 4, sd = 0.5), device)
})

test_on_devices("a group can look up parameters", {
  lookup <- function(y, k, alpha, rho) {
    r <- y - alpha[k]
    state <- total <- 0
    for (t in seq_along(y)) {
      total <- total - (r[t] - state)^2
      state <- rho * (state + r[t])
    }
    total - sum(r^2)^2 / 100
  }
  data <- grouped_rows(c(1, 4, 4, 70, 300))
  data$k <- data$k + (3 * seq_along(data$k)) %% 36
  start <- list(alpha = cos(1:36), rho = 0.3)
  expect_groups_like_r(lookup, data, start, device)
})

test_that("teams of any shape give a CPU's answer", {
  skip_without_gpu()
  withr::defer(the$team <- NULL)
  data <- grouped_rows(c(1:5, 33, 200, 700))
  data$k <- data$k + 3 * (seq_along(data$k) %% 12)
  data$z <- outer(data$y, sin(1:90)) / 10
  fn <- function(y, k, z, alpha, gamma, sd) {
    extremes <- max(y * sd) + min(alpha[k]) + any(y > 1.9) - all(k > 1)
    extremes + normal_expectation(log = TRUE, function(u) {
      sum(dnorm(y, sum(z[1, ] * gamma) + alpha[k] + sd * u, log = TRUE))
    })
  }
  start <- list(alpha = cos(1:36), gamma = sin(1:90), sd = 0.5)
  results <- function(device) {
    ll <- cuda_loglik(fn, data, start, group = "id", device = device)
    list(ll$value(), ll$gradient(), ll$rows(), ll$scores())
  }
  expected <- results("cpu")
  for (rows in c(1L, 4L, 32L, 128L, 512L, 8192L)) {
    for (draws in unique(pmax(c(1L, 8L, 32L, 128L) %/% rows, 1L))) {
      the$team <- c(rows, draws)
      expect_equal(results("cuda:0"), expected, tolerance = 1e-9)
    }
  }
})

test_that("the sums by group don't depend on the number of threads", {
  data <- grouped_rows(rep(1:40, 500))
  results <- lapply(1:2, function(threads) {
    withr::local_options(rcudaenv.threads = threads)
    by_id(data)$evaluate(order = 2)
  })
  expect_identical(results[[1]], results[[2]])
})

test_that("labels of any kind name the groups, in sorted order", {
  data <- grouped_rows(c(2, 3, 1))
  codes <- match(data$id, sort(unique(data$id)))
  kinds <- list(
    c(10, -1, 2.5), c(7L, 3L, 1000L), c(3L, 1L, 5L), c("b", "é", "a b"),
    factor(c("z", "y", "x"), c("z", "w", "y", "x")),
    as.Date("2020-01-31") - 1:3
  )
  for (labels in kinds) {
    data$id <- labels[codes]
    expected <- plain_groups(
      frailty, replace(data, "id", list(factor(data$id))), frailty_start
    )
    expect_equal(by_id(data)$rows(), expected)
  }
  data$id <- 1e15 + codes
  expect_named(by_id(data)$rows(), paste0("100000000000000", 1:3))
})

test_on_devices("weights and missing data count by group", {
  data <- grouped_rows(c(2, 3, 1, 4))
  each <- plain_groups(frailty, data, frailty_start)
  weights <- c(g1 = 2, g2 = 1, g3 = 0, g4 = 0.5)
  ll <- by_id(data, weights = weights[data$id], device = device)
  expect_equal(ll$value(), sum(weights * each))
  expect_argument_error(
    update(ll, weights = seq_along(data$id)), "constant within a group"
  )

  data$x[which(data$id == "g2")[2], 1] <- NA
  expect_error(by_id(data, device = device), "1 of 4 groups.*g2")
  expect_message(
    ll <- by_id(data, weights = weights[data$id], na.action = na.omit,
                device = device),
    "1 of 4 groups"
  )
  expect_equal(ll$rows(), each[-2])
  expect_equal(ll$value(), sum((weights * each)[-2]))
  expect_equal(
    update(ll, data = grouped_rows(5:6), weights = NULL)$rows(),
    plain_groups(frailty, grouped_rows(5:6), frailty_start)
  )
})

test_that("a row without a label is an error, or is dropped", {
  data <- grouped_rows(c(2, 3))
  expected <- plain_groups(frailty, take_rows(data, -4), frailty_start)
  data$id[4] <- NA
  expect_argument_error(by_id(data), "`id` is missing in row 4")
  expect_message(ll <- by_id(data, na.action = na.omit), "1 of 5 rows")
  expect_equal(ll$rows(), expected)
  expect_argument_error(by_id(data[-1]), "id")
  expect_argument_error(
    cuda_loglik(frailty, data, frailty_start, group = data$id), "name of a col"
  )
})

test_that("a fit by groups has clustered errors, and opens again", {
  skip_without("sandwich")
  data <- grouped_rows(rep(1:6, 10))
  counts <- function(k, x, beta) sum(dpois(k, exp(x %*% beta), log = TRUE))
  fit <- cuda_mle(cuda_loglik(counts, data, list(beta = 0:1), group = "id"))
  expected <- tight_glm(k ~ x - 1, poisson, data)
  clustered <- sandwich::vcovCL(expected, data$id, "HC0", cadjust = FALSE)
  expect_equal(nobs(fit), 60)
  for (x in list(fit, reread(fit))) {
    expect_equal(unname(sandwich::sandwich(x)), unname(clustered),
                 tolerance = 1e-6)
    expect_named(coef(x), c("age", "dose"))
  }
})

test_that("text labels are in the locale's order", {
  labels <- list(c("k2", NA, "k10", "k1"), c("b", "A", "\u00e9", "a", "_z", ""))
  for (collation in c("C", Sys.getenv("LANG", "C"))) {
    suppressWarnings(withr::local_collate(collation))
    for (x in labels) expect_identical(sort_labels(x), sort(x))
  }
})
