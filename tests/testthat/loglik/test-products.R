# Models whose products of data and parameters run as matrix products.

has_predictors <- function(ll, order = 2) {
  grepl("$predictor0 = design0", ll$code("ir", order), fixed = TRUE)
}

# `expected` has the value, gradient and Hessian at the start.
expect_at_start <- function(ll, expected) {
  expect_true(has_predictors(ll))
  found <- unname(lapply(ll$evaluate(), unname))
  expect_equal(found, expected, tolerance = 1e-11)
}

# Those of sum(y * eta - exp(eta)), where eta = z %*% beta.
poisson_sums <- function(y, z, beta) {
  eta <- drop(z %*% beta)
  list(
    sum(y * eta - exp(eta)), drop(crossprod(z, y - exp(eta))),
    -crossprod(z * exp(eta / 2))
  )
}

random_matrix <- function(rows, columns) matrix(rnorm(rows * columns), rows)

test_that("a product is found however it is written", {
  products <- expression(
    x %*% b, sum(x * b), crossprod(x, b), drop(b %*% x), sum(b * x * 2),
    x %*% matrix(c(b, b), 40)[, 2], b[1] + x[-1] %*% b[-1], x %*% exp(b),
    c(1, x[-1]) %*% b, ((x - 1) / 2) %*% b, x %*% b + b[x[1]],
    {
      eta <- 0
      for (j in seq_along(x)) eta <- eta + b[j] * x[j]
      eta
    },
    x[1:20] %*% b[1:20] + x[21:40] %*% b[21:40]
  )
  for (product in products) {
    fn <- function_of(c("x", "b"), bquote(-exp(.(product))), globalenv())
    ll <- cuda_loglik(
      fn, list(x = matrix(1, 2, 40)), list(b = numeric(40)),
      device = "cpu", check = FALSE
    )
    expect_true(has_predictors(ll), label = deparse1(product))
  }
})

test_on_devices("products of every shape count each row and column once", {
  withr::local_seed(1)
  fn <- function(y, x, beta) y * sum(x * beta) - exp(sum(x * beta))
  for (rows in c(1, 33, 257, 2500)) {
    data <- list(y = rpois(rows, 1), x = random_matrix(rows, 131))
    beta <- rnorm(131) / 20
    ll <- cuda_loglik(fn, data, list(beta = beta), device = device)
    expect_at_start(ll, poisson_sums(data$y, data$x, beta))
    sets <- random_matrix(70, 131) / 20
    eta <- data$x %*% t(sets)
    expect_equal(ll$value(sets), colSums(data$y * eta - exp(eta)))
    expect_equal(
      unname(ll$gradient(sets)), crossprod(data$y - exp(eta), data$x),
      tolerance = 1e-11
    )
  }
})

test_on_devices("a predictor takes computed columns, look-ups and links", {
  withr::local_seed(1)
  fn <- function(y, x, z, g, beta, log_gamma, u, first) {
    eta <- first + (x / 2) %*% beta + z %*% exp(log_gamma) + u[g]
    y * eta - exp(eta)
  }
  data <- list(
    y = rpois(900, 1), x = random_matrix(900, 35),
    z = random_matrix(900, 4) / 4, g = sample(20, 900, TRUE)
  )
  start <- lapply(c(beta = 35, log_gamma = 4, u = 20, first = 1), \(n) {
    rnorm(n) / 9
  })
  slopes <- c(rep(1, 35), exp(start$log_gamma), rep(1, 21))
  inner <- poisson_sums(
    data$y, cbind(data$x / 2, data$z, diag(20)[data$g, ], 1),
    replace(unlist(start), 36:39, slopes[36:39])
  )
  gradient <- inner[[2]] * slopes
  curvature <- diag(gradient * 1:60 %in% 36:39)
  expected <- list(
    inner[[1]], gradient, inner[[3]] * outer(slopes, slopes) + curvature
  )
  expect_at_start(cuda_loglik(fn, data, start, device = device), expected)

  local_room(device, 2.5e5)
  streamed <- cuda_loglik(fn, data, start, device = device)
  expect_true(streamed$streams)
  expect_at_start(streamed, expected)
})

test_on_devices("a matrix of coefficients gives a multinomial's Hessian", {
  withr::local_seed(1)
  fn <- function(y, x, beta) {
    eta <- drop(x %*% beta)
    eta[y] - max(eta) - log(sum(exp(eta - max(eta))))
  }
  # The classes are unrolled, and then they are a loop.
  for (shape in list(c(35, 3), c(12, 7), c(4, 34))) {
    classes <- shape[2]
    data <- list(
      y = sample(classes, 300, TRUE), x = random_matrix(300, shape[1])
    )
    beta <- random_matrix(shape[1], classes) / 5
    shares <- proportions(exp(data$x %*% beta), 1)
    is_chosen <- diag(classes)[data$y, ]
    class_of <- c(col(beta))
    x <- data$x[, c(row(beta))]
    z <- x * shares[, class_of]
    expect_at_start(
      cuda_loglik(fn, data, list(beta = beta), device = device),
      list(
        sum(is_chosen * log(shares)), c(crossprod(data$x, is_chosen - shares)),
        crossprod(z) - crossprod(z, x) * outer(class_of, class_of, "==")
      )
    )
  }
})

test_on_devices("a row may choose a column that no product has", {
  withr::local_seed(1)
  fn <- function(y, x, beta) x %*% beta[, y] - sum(exp(x %*% beta[, 1:33]))
  data <- list(y = 1:35, x = random_matrix(35, 33) / 9)
  beta <- random_matrix(33, 35)
  ll <- cuda_loglik(fn, data, list(beta = beta), device = device)
  expect_true(has_predictors(ll, 1))
  means <- exp(data$x %*% beta) * (col(diag(35)) <= 33)
  expect_equal(unname(ll$gradient()), c(crossprod(data$x, diag(35) - means)))
})

test_on_devices("tasks of a wide model may have their own rows", {
  withr::local_seed(1)
  fn <- function(y, x, beta) y * sum(x * beta) - exp(sum(x * beta))
  data <- list(y = rpois(300, 1), x = random_matrix(300, 35))
  objective <- as_objective(
    cuda_loglik(fn, data, list(beta = numeric(35)), device = device)
  )
  sets <- random_matrix(35, 18) / 20
  first <- c(rep(0, 17), 100)
  tasks <- list(
    par = c(sets), first = first, end = rep(300, 18), resample = integer(18)
  )
  # The first tasks decide whether all will be staged.
  objective$evaluate_tasks(
    list(par = sets[, 1], first = 0, end = 300, resample = 0L), NULL
  )
  found <- objective$evaluate_tasks(tasks, NULL)
  for (task in c(1, 17, 18)) {
    rows <- (first[task] + 1):300
    expected <- poisson_sums(data$y[rows], data$x[rows, ], sets[, task])
    own <- lapply(found, function(x) matrix(x, ncol = 18)[, task])
    expect_equal(own, lapply(expected, c), tolerance = 1e-11)
  }
})
