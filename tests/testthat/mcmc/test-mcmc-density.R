# What chains see of a model, whichever kernels sum it, against plain R.
skip_on_cran_without_gpu()

# The derivatives are checked along one direction for each chain.
expect_density <- function(ll, plain, chains = 3, is_resident = TRUE) {
  start <- unlist(ll$start)
  p <- length(start)
  positions <- start + matrix(rnorm(p * chains, sd = 0.2), p)
  seen <- seen_by_chains(ll, positions)
  expect_identical(seen$is_resident, is_resident)
  at <- function(x) do.call(plain, relist_like(x, ll$start))
  for (k in unique(c(1, 2, chains))) {
    expect_equal(seen$values[k], at(positions[, k]), tolerance = 1e-11)
    along <- rnorm(p)
    slope <- numDeriv::grad(function(t) at(positions[, k] + t * along), 0)
    expect_equal(sum(seen$gradients[, k] * along), slope, tolerance = 1e-6)
  }
}

test_on_devices("products, look-ups and long priors stay on the device", {
  skip_without("numDeriv")
  withr::local_seed(1)
  n <- 3001
  x <- matrix(runif(n * 26), n)
  g <- sample(300, n, TRUE)
  y <- rnorm(n)
  w <- runif(n)
  scales <- seq(1, 2, length.out = 300)
  prior <- function(b, u, s) {
    sum(dnorm(u, 0, scales * exp(s), log = TRUE)) - sum(abs(b)) + sin(s)
  }
  make <- function(x) {
    cuda_loglik(
      function(y, x, g, b, u, s) {
        dnorm(y, sqrt(x) %*% (b * s) + u[g], exp(s), log = TRUE)
      },
      list(y = y, x = x, g = g), list(b = numeric(26), u = numeric(300), s = 1),
      weights = w, prior = prior, device = device, check = FALSE
    )
  }
  plain <- function(b, u, s) {
    mean <- sqrt(x) %*% (b * s) + u[g]
    sum(w * dnorm(y, mean, exp(s), log = TRUE)) + prior(b, u, s)
  }
  expect_density(make(x), plain, 9)
  expect_density(make(cuda_pinned(x, device = device)), plain, 9, FALSE)

  # With little memory, the chains and the rows go through in several parts.
  local_room(device, 6e7)
  expect_density(make(x), plain, 501)
})

test_on_devices("groups and hoisted matrices stay on the device", {
  skip_without("numDeriv")
  withr::local_seed(1)
  data <- data.frame(id = rep(1:5, c(1, 3, 40, 700, 2)))
  data$y <- rnorm(nrow(data))
  data$k <- sample(40, nrow(data), TRUE)
  group <- function(y, k, a, m) {
    root <- chol(crossprod(m) + diag(3))
    log1p(sum(exp(-(y - a[k])^2 * root[3, 3]))) + root[1, 2] * y[1]
  }
  ll <- cuda_loglik(
    group, data, list(a = numeric(40), m = diag(3)),
    group = "id", device = device, check = FALSE
  )
  expect_density(ll, function(a, m) {
    sum(vapply(split(data, data$id), function(x) group(x$y, x$k, a, m), 0))
  })
})

test_on_devices("the host serves a prior with a large matrix", {
  skip_without("numDeriv")
  withr::local_seed(1)
  apart <- abs(outer(1:20, 1:20, "-"))
  prior <- function(u, r) {
    root <- chol(exp(-apart * exp(r)))
    -sum(log(diag(root))) - sum(backsolve(root, u, transpose = TRUE)^2) / 2
  }
  ll <- cuda_loglik(
    function(i, u) -(u[i] - i)^2, list(i = 1:20), list(u = numeric(20), r = 0),
    prior = prior, device = device, check = FALSE
  )
  plain <- function(u, r) prior(u, r) - sum((u - 1:20)^2)
  expect_density(ll, plain, is_resident = FALSE)
  expect_identical(ncol(short_mcmc(ll, NULL, 2, 0)$draws), 4L)
})

test_on_devices("a position maps to the start, with the map's Jacobian", {
  skip_without("numDeriv")
  withr::local_seed(1)
  start <- list(
    a = c(2, -1, 0.3, 5), w = rbind(1:3 / 6, c(0.7, 0.2, 0.1)), o = c(-2, 0, 1),
    s = c(1, 3), r = cov2cor(crossprod(matrix(rnorm(24), 6)))
  )
  slopes <- rnorm(31)
  ll <- cuda_loglik(
    function(y, a, w, o, s, r) y * sum(slopes * c(a, w, o, s, r)),
    list(y = 1), start, device = device, check = FALSE
  )
  settings <- list(
    lower = list(a = c(1, -Inf, 0.1, -Inf)),
    upper = list(a = c(Inf, 2, 4, Inf)),
    constraints = list(
      r = "correlation", w = "simplex", o = "ordered", s = "positive_ordered"
    )
  )
  space <- sampling_space(sampling_target(ll), settings)
  position <- start_position(space, character(31))
  seen <- function(u) do.call(seen_by_chains, c(list(ll, cbind(u)), settings))

  # The free parameters decide the rest, and R maps them back to a position.
  free <- c(1:8, 11:15, 15 + which(lower.tri(start$r)))
  inverse <- function(x) {
    par <- relist_like(replace(space$start, free, x), start)
    par$w[, 3] <- 1 - rowSums(par$w[, 1:2])
    par$r[upper.tri(par$r)] <- t(par$r)[upper.tri(par$r)]
    start_position(replace(space, "start", list(unlist(par))), character(31))
  }
  jacobian <- numDeriv::jacobian(inverse, space$start[free])
  expect_equal(
    seen(position)$values, sum(slopes * space$start) - log(abs(det(jacobian)))
  )
  steps <- 1e-5 * diag(length(position))
  around <- do.call(
    seen_by_chains, c(list(ll, position + cbind(steps, -steps)), settings)
  )
  differences <- matrix(around$values, ncol = 2) %*% c(1, -1) / 2e-5
  expect_equal(seen(position)$gradients, differences, tolerance = 1e-7)
})

test_that("rows on workers give the same density", {
  skip_without("numDeriv")
  withr::local_seed(1)
  y <- rexp(50)
  ll <- cuda_loglik(
    function(y, rate) {
      if (rate <= 0) stop("The rate must be positive.")
      dexp(y, rate, log = TRUE)
    },
    list(y = y), list(rate = 1),
    prior = function(rate) -rate, workers = local_cluster(2), device = "cpu"
  )
  plain <- function(rate) sum(dexp(y, rate, log = TRUE)) - rate
  expect_density(ll, plain, is_resident = FALSE)
  expect_equal(seen_by_chains(ll, rbind(c(-1, 2)))$values, c(NaN, plain(2)))
})
