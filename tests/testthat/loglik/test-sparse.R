# Hessians in looked-up parameters, against the same models with their factors
# written out as columns.

crossed_row <- function(y, x, a, b, beta, u, v, slope) {
  eta <- sum(x * beta) + u[a] + v[b] + slope[a] * x[1]
  y * eta - exp(eta)
}

crossed_data <- function(rows) {
  list(
    y = rpois(rows, 2), x = matrix(rnorm(rows * 2), rows),
    a = sample(120, rows, TRUE, prob = c(60, rep(1, 118), 0)),
    b = sample(20, rows, TRUE)
  )
}

crossed_start <- function() {
  lapply(c(beta = 2, u = 120, v = 20, slope = 120), function(n) sin(1:n) / 5)
}

indicators <- function(level, levels) diag(levels)[level, , drop = FALSE]

# The value, gradient and Hessian of crossed_row().
crossed_sums <- function(data, par, weights = 1) {
  a <- indicators(data$a, 120)
  z <- cbind(data$x, a, indicators(data$b, 20), a * data$x[, 1])
  eta <- drop(z %*% par)
  list(
    sum(weights * (data$y * eta - exp(eta))),
    drop(crossprod(z, weights * (data$y - exp(eta)))),
    -crossprod(z * sqrt(weights * exp(eta)))
  )
}

# Checks the form of a sparse Hessian, and gives it as an ordinary matrix.
written_out <- function(hessian) {
  expect_s3_class(hessian, "rcudaenv_sparse")
  n <- hessian$n
  cells <- cbind(hessian$i + 1L, rep(seq_len(n), diff(hessian$p)))
  expect_false(is.unsorted(cells[, 2] * n + cells[, 1], strictly = TRUE))
  expect_identical(cells[hessian$p[-1], 1], seq_len(n))
  out <- matrix(0, n, n)
  out[cells] <- out[cells[, 2:1]] <- hessian$x
  out
}

expect_sums <- function(found, expected) {
  found[[3]] <- written_out(found[[3]])
  expect_equal(found, expected, tolerance = 1e-11)
}

test_on_devices("crossed factors and slopes give a sparse Hessian", {
  withr::local_seed(1)
  par <- unlist(crossed_start(), use.names = FALSE)
  for (rows in c(1, 37, 3000)) {
    data <- crossed_data(rows)
    weights <- seq_len(rows) %% 3
    ll <- cuda_loglik(
      crossed_row, data, crossed_start(),
      weights = weights, device = device
    )
    objective <- as_objective(ll)
    expect_true(objective$is_sparse)
    expected <- crossed_sums(data, par, weights)
    found <- objective$evaluate(par, 2L)
    expect_sums(found, expected)
    expect_equal(unname(ll$hessian()), expected[[3]], tolerance = 1e-11)
    expect_equal(unname(ll$gradient()), expected[[2]], tolerance = 1e-11)
  }
  nonzero <- crossed_sums(data, par)[[3]] != 0 | diag(262) == 1
  expect_length(found[[3]]$x, sum(nonzero[upper.tri(nonzero, diag = TRUE)]))
  at_zero <- objective$evaluate(0 * par, 2L)[[3]]
  expect_identical(at_zero[c("p", "i")], found[[3]][c("p", "i")])

  is_in_range <- seq_len(rows) %in% 101:2500
  expect_sums(
    objective$evaluate_rows(par, 100, 2500),
    crossed_sums(data, par, weights * is_in_range)
  )
  for (threads in c(1, 3)) {
    withr::local_options(rcudaenv.threads = threads)
    expect_identical(objective$evaluate(par, 2L), found)
  }
})

test_on_devices("look-ups take many parameter sets at once", {
  withr::local_seed(1)
  data <- crossed_data(300)
  ll <- cuda_loglik(crossed_row, data, crossed_start(), device = device)
  sets <- matrix(rnorm(9 * 262) / 9, 9)
  expected <- apply(sets, 1, function(par) crossed_sums(data, par)[[2]])
  expect_equal(unname(ll$gradient(sets)), t(expected), tolerance = 1e-11)
})

test_on_devices("sparse sums stream, in many tiles", {
  withr::local_seed(1)
  data <- crossed_data(3000)
  par <- unlist(crossed_start(), use.names = FALSE)
  local_room(device, 1e5)
  ll <- cuda_loglik(crossed_row, data, crossed_start(), device = device)
  expect_true(ll$streams)
  expect_sums(as_objective(ll)$evaluate(par, 2L), crossed_sums(data, par))
})

test_that("workers' patterns are joined", {
  withr::local_seed(1)
  data <- crossed_data(200)
  par <- unlist(crossed_start(), use.names = FALSE)
  objective <- as_objective(cuda_loglik(
    crossed_row, data, crossed_start(),
    device = "cpu", workers = local_cluster(2)
  ))
  expect_sums(objective$evaluate(par, 2L), crossed_sums(data, par))
  expect_sums(
    objective$evaluate_rows(par, 10, 60),
    crossed_sums(data, par, 1:200 %in% 11:60)
  )
})

test_on_devices("over 5,000 parameters, users get a sparse matrix", {
  skip_if_not_installed("Matrix")
  withr::local_seed(1)
  data <- list(y = rnorm(1e5), g = sample(6e4, 1e5, TRUE))
  fn <- function(y, g, a, b) -(y - b * a[g])^2
  ll <- cuda_loglik(fn, data, list(a = rep(1, 6e4), b = 3), device = device)
  hessian <- ll$hessian()
  expect_s4_class(hessian, "dsCMatrix")
  expect_equal(colnames(hessian)[60001], "b")
  counts <- tabulate(data$g, 6e4)
  expect_equal(unname(Matrix::diag(hessian)), c(-18 * counts, -2e5))
  sums <- rowsum(2 * data$y - 12, data$g)
  expect_equal(unname(hessian[which(counts > 0), 60001]), c(sums))
})

# The Hessian of the `ll`, times a few directions, against differences of the
# gradient of `total()`, which takes a flat vector.
expect_curvature <- function(ll, total) {
  par <- unlist(ll$start, use.names = FALSE)
  found <- as_objective(ll)$evaluate(par, 2L)
  hessian <- written_out(found[[3]])
  directions <- outer(seq_along(par), 1:3, function(i, j) sin(i * j))
  along <- function(steps) total(par + drop(directions %*% steps))
  expect_equal(found[[1]], total(par))
  expect_equal(
    drop(found[[2]] %*% directions), numDeriv::grad(along, numeric(3))
  )
  expect_equal(
    crossprod(directions, hessian %*% directions),
    numDeriv::hessian(along, numeric(3), method.args = list(eps = 0.01)),
    tolerance = 1e-6
  )
}

test_on_devices("hoisted values, priors and loops keep a Hessian sparse", {
  skip_if_not_installed("numDeriv")
  withr::local_seed(1)
  fn <- function(y, g, items, log_sd, u, scale) {
    sd <- exp(log_sd)
    walk <- sum(diff(u)^2) * exp(scale)
    dnorm(y, exp(scale) * mean(u[items]), sd[g], log = TRUE) - walk / 100
  }
  data <- list(
    y = rnorm(50), g = sample(40, 50, TRUE),
    items = matrix(sample(400, 50 * 33, TRUE), 50)
  )
  start <- list(log_sd = rnorm(40) / 5, u = rnorm(400), scale = 0.1)
  ll <- cuda_loglik(fn, data, start, device = device)
  expect_curvature(ll, function(par) sum(plain_rows(fn, data, start, par)))
})

test_on_devices("groups look up parameters once, and in each of their rows", {
  skip_if_not_installed("numDeriv")
  withr::local_seed(1)
  fn <- function(y, item, clinic, u, v, b) {
    sum(dnorm(y, b * u[item], log = TRUE)) - (sum(y) * b - v[clinic[1]])^2
  }
  id <- sample(60, 400, TRUE)
  data <- data.frame(
    id = id, y = rnorm(400), item = sample(200, 400, TRUE),
    clinic = id %% 30 + 1
  )
  start <- list(u = rnorm(200), v = rnorm(30), b = 0.5)
  ll <- cuda_loglik(fn, data, start, group = "id", device = device)
  expect_curvature(ll, function(par) {
    sum(vapply(split(data, id), function(x) {
      fn(x$y, x$item, x$clinic, par[1:200], par[201:230], par[231])
    }, 0))
  })
  sets <- rbind(unlist(start), 0.1, 0.2)
  expect_equal(ll$gradient(sets), t(apply(sets, 1, ll$gradient)))
})

test_that("a Hessian with few zeros, or few parameters, stays dense", {
  is_sparse <- function(fn, levels) {
    start <- list(a = numeric(levels))
    model <- model_of(cuda_loglik(fn, list(g = 1:9), start, check = FALSE))
    model$evaluator$is_sparse()
  }
  expect_true(is_sparse(function(g, a) -a[g]^2, 300))
  expect_false(is_sparse(function(g, a) -a[g]^2, 100))
  expect_false(is_sparse(function(g, a) -(a[g] - mean(a))^2, 300))
})

test_on_devices("keys follow an index that is changed in place", {
  g <- cuda_array(c(1, 2, 2, 20), device = device)
  fn <- function(y, g, a) y * a[g]
  ll <- cuda_loglik(fn, list(y = 1:4, g = g), list(a = numeric(20)))
  expect_equal(unname(ll$gradient()), c(1, 5, numeric(17), 4))
  cuda_copy(g, cuda_array(c(20, 19, 19, 1), device = device))
  expect_equal(unname(ll$gradient()), c(4, numeric(17), 5, 1))
})

test_on_devices("many look-ups in a short vector need no lists of rows", {
  withr::local_seed(1)
  rows <- 8e4
  i <- matrix(sample(20, 16 * rows, TRUE), rows)
  fn <- function(i, a) -sum(a[i])^2 / 2
  ll <- cuda_loglik(fn, list(i = i), list(a = numeric(20)), device = device)
  before <- cuda_memory(device)$used
  counts <- sapply(1:20, function(level) rowSums(i == level))
  expect_equal(unname(ll$hessian()), -crossprod(counts))
  expect_lt(cuda_memory(device)$used - before, 4 * length(i))
})
