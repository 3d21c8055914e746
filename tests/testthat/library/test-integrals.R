test_that("normal_expectation() agrees with formulas and integrate()", {
  expect_equal(normal_expectation(function(u) u^4 - u, nodes = 3), 3)
  expect_equal(normal_expectation(function(u) exp(3 * u)), exp(4.5))
  expect_equal(
    normal_expectation(function(u) plogis(1 + u), nodes = 40),
    integrate(function(u) plogis(1 + u) * dnorm(u), -Inf, Inf,
              rel.tol = 1e-12)$value,
    tolerance = 1e-10
  )
  # Narrow, far from zero, and far below the least double.
  for (y in c(-300, 0.5, 60)) {
    narrow <- function(u) dnorm(y, 2 * u, 0.01, log = TRUE) - 5000
    expect_equal(
      normal_expectation(narrow, nodes = 5, log = TRUE),
      dnorm(y, 0, sqrt(4.0001), log = TRUE) - 5000,
      tolerance = 1e-11
    )
  }
  expect_identical(normal_expectation(function(u) -Inf, log = TRUE), -Inf)
  inner <- function(u) normal_expectation(function(v) exp(u + u * v / 2))
  expect_equal(normal_expectation(inner), exp(2 / 3) / sqrt(0.75))
})

test_on_devices("the peak is found where the integrand underflows at zero", {
  counts <- function(y, a) {
    log(normal_expectation(function(u) prod(dpois(y, exp(a + 2 * u)))))
  }
  data <- list(id = rep(1:3, each = 3), y = c(400, 420, 380, 0:2, 9000 + 1:3))
  expected <- vapply(split(data$y, data$id), function(y) {
    f <- Vectorize(function(u) prod(dpois(y, exp(1 + 2 * u))) * dnorm(u))
    ends <- (log(mean(y)) - 1) / 2 + c(-6, 6) / sqrt(sum(y))
    log(integrate(f, ends[1], ends[2], abs.tol = 0, rel.tol = 1e-10)$value)
  }, 0)
  ll <- cuda_loglik(counts, data, c(a = 1), group = "id", device = device)
  expect_equal(ll$rows(), expected, tolerance = 1e-6)
})

test_that("halton_normal() has the Halton points", {
  expect_equal(
    pnorm(halton_normal(4, 3)),
    cbind(c(4, 2, 6, 1) / 8, c(3, 6, 1, 4) / 9, 1:4 / 5)
  )
  expect_identical(dim(halton_normal(1, 2)), 1:2)
})

test_that("matrix_exp() agrees with formulas, also for equal rates", {
  rates <- rbind(c(-1, 1, 0), c(0, -1, 1), 0)
  for (time in c(0, 1e-9, 0.5, 40)) {
    expect_equal(
      matrix_exp(rates * time)[1, 1:2], dpois(0:1, time), tolerance = 1e-13
    )
  }
  expect_equal(
    matrix_exp(rbind(c(0, -7), c(7, 0))),
    rbind(c(cos(7), -sin(7)), c(sin(7), cos(7))),
    tolerance = 1e-13
  )
  expect_true(is.na(matrix_exp(NA_real_)))
})

test_that("bad arguments of the integrals are named", {
  expect_argument_error(normal_expectation(1), "`f` must be a function")
  expect_argument_error(normal_expectation(function(u) 1:2), "one number")
  expect_argument_error(normal_expectation(exp, 0), "`nodes`.* 1 to 200")
  expect_argument_error(halton_normal(1e8, 2), "`dim`")
  expect_argument_error(matrix_exp(matrix(1:6, 2)), "square")
  expect_refusal(normal_expectation(exp, nodes = n), "`nodes` can't depend")
  expect_refusal(halton_normal(-1), "`n` must be")
})

test_on_devices("an integral's derivatives are those of the closed form", {
  data <- grouped_rows(c(1, 3, 3, 8, 500))
  by_nodes <- function(y, mu, sd) {
    normal_expectation(nodes = 5, log = TRUE, function(u) {
      sum(dnorm(y, mu + sd * u, log = TRUE))
    })
  }
  closed <- function(y, mu, sd) {
    spread <- 1 + length(y) * sd^2
    sum(dnorm(y, mu, log = TRUE)) - log(spread) / 2 +
      sum(y - mu)^2 * sd^2 / spread / 2
  }
  both <- lapply(c(by_nodes, closed), function(fn) {
    ll <- cuda_loglik(fn, data, c(mu = -3, sd = 2), group = "id",
                      device = device)
    c(ll$evaluate(order = 2), list(ll$rows()))
  })
  expect_equal(both[[1]], both[[2]], tolerance = 1e-9)
})

test_on_devices("a fit with few nodes ends where its derivatives vanish", {
  skip_without("MASS")
  patient <- function(y, week, a, b, log_sd) {
    normal_expectation(nodes = 3, log = TRUE, function(u) {
      eta <- a + b * week + exp(log_sd) * u
      sum(dbinom(y == "y", 1, plogis(eta), log = TRUE))
    })
  }
  data <- transform(MASS::bacteria, all = 1)
  start <- c(a = 0, b = 0, log_sd = 0)
  ll <- cuda_loglik(patient, data, start, group = "ID", device = device)
  is_rough <- "rcudaenv_warning_quadrature"
  expect_warning(fit <- cuda_mle(ll), class = is_rough)
  expect_true(fit$converged)
  expect_lt(max(abs(ll$gradient(fit$par))), 1e-4)
  expect_warning(class = is_rough, many <- cuda_mle_many(
    patient, data, start, "all", group = "ID", device = device
  ))
  expect_equal(many$estimate, unname(coef(fit)), tolerance = 1e-5)
})
