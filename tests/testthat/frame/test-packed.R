# A `design` with a factor of many levels, which is packed.

visits <- withr::with_seed(1, {
  data <- data.frame(z = rnorm(300), g = gl(25, 12), id = rep(1:100, each = 3))
  transform(data, y = rpois(300, exp(1 + z / 4 + rnorm(25, 0, 0.3)[g])))
})

stored_width <- function(ll) model_of(ll)$data$store$columns$x$width

counts_row <- function(y, x, beta) dpois(y, exp(x %*% beta), log = TRUE)

test_on_devices("a packed design fits, updates and saves as its columns do", {
  formula <- y ~ g * z
  expected <- tight_glm(formula, poisson, visits)
  ll <- cuda_loglik(
    counts_row, visits, list(beta = numeric(50)), list(x = formula[-2]),
    device = device
  )
  expect_lt(stored_width(ll), 10)
  expect_identical(ll$column_names$x, names(coef(expected)))
  fit <- unserialize(serialize(cuda_mle(ll), NULL))
  expect_equal(coef(fit), coef(expected), tolerance = 1e-7)
  expect_equal(vcov(fit), vcov(expected), tolerance = 1e-6)
  expect_equal(coef(update(fit)), coef(expected), tolerance = 1e-7)
  expect_equal(
    cuda_delta(fit, function(x, beta) x %*% beta, visits[1:3, ])$std.error,
    unname(predict(expected, visits[1:3, ], se.fit = TRUE)$se.fit),
    tolerance = 1e-6
  )

  some <- visits[c(300, 1, 150), ]
  rows <- dpois(some$y, predict(expected, some, "response"), log = TRUE)
  expect_equal(update(ll, data = some)$rows(unname(coef(expected))), rows)
  some$g[2] <- NA
  expect_error(update(ll, data = some), "row 2", class = "rcudaenv_error_row")
  delta <- cuda_delta(fit, function(x, beta) x %*% beta, some)
  expect_identical(is.na(delta$estimate), c(FALSE, TRUE, FALSE))
})

test_that("errors show the code and the row as the user has them", {
  make <- function(fn) {
    cuda_loglik(fn, visits, list(beta = numeric(25)), list(x = ~g))
  }
  expect_error(
    make(function(x, beta) exp(x %*% beta)[[3]]), "`exp(x %*% beta)[[3]]`",
    fixed = TRUE
  )
  error <- expect_error(make(function(id, x, beta) {
    if (id == 5) NaN else x %*% beta
  }))
  expect_match(one_line(error), "x = c(1, 1, 0, 0, 0, 0, ...)", fixed = TRUE)
})

test_that("only products with the coefficients are rewritten", {
  withr::local_seed(1)
  x <- model.matrix(~ 0 + g, visits)
  beta <- rnorm(25)
  eta <- c(x %*% beta)
  both <- cbind(beta, 1:25)
  check <- function(fn, expected, is_packed, start = beta, ...) {
    ll <- cuda_loglik(fn, visits, list(b = start), list(x = ~ 0 + g), ...)
    expect_identical(stored_width(ll) < 25, is_packed)
    expect_equal(unname(ll$rows()), unname(expected))
  }
  check(function(x, b) sum(b * x)^2 + x %*% b, eta^2 + eta, TRUE)
  check(function(x, b) prod(x %*% b), eta * as.integer(visits$g), TRUE, both)
  check(
    function(x, b) sum(exp(x %*% b)), c(rowsum(exp(eta), visits$id)), TRUE,
    group = "id"
  )
  check(function(x, b) x %*% b + x[2], eta + x[, 2], FALSE)

  is_rewritten <- function(fn) {
    design <- with_coefficients(list(x = list()), fn, list(b = beta), FALSE)
    !is.null(design$x$coefficients)
  }
  expect_true(is_rewritten(function(x, b) x %*% b))
  unsafe <- list(
    function(x, b) (b <- rev(b))[1] + x %*% b,
    function(x, b) sapply(list(2 * b), function(b) x %*% b),
    function(x, b, z = x[1]) z + x %*% b,
    function(x, b) (function(z = x) z[1])() + x %*% b,
    local({
      sum <- max
      function(x, b) sum(x * b)
    })
  )
  for (fn in unsafe) expect_false(is_rewritten(fn))
})

test_that("workers pack the designs of their shards alike", {
  skip_on_cran()
  workers <- parallel::makeCluster(2)
  withr::defer(parallel::stopCluster(workers))
  expected <- tight_glm(y ~ g * z, poisson, visits)
  ll <- cuda_loglik(
    counts_row, cuda_shards(split(visits, visits$id > 50), identity),
    list(beta = numeric(50)), list(x = ~ g * z),
    workers = workers, device = "cpu"
  )
  expect_lt(stored_width(ll), 10)
  expect_equal(coef(cuda_mle(ll)), coef(expected), tolerance = 1e-7)
})
