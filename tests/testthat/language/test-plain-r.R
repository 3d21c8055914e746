noon <- as.POSIXct("2020-01-01 12:00", tz = "UTC")
visits <- data.frame(
  entry = noon + 0:3 * 3600, exit = noon + 86400 * c(2, 0.1, 4, 0.3),
  took = as.difftime(1:4, units = "hours"),
  allowed = as.difftime(c(90, 45, 200, 90), units = "mins"),
  day = as.Date("2020-01-01") + c(0, 3, 9, 27)
)

test_on_devices("times in different units are converted as R converts them", {
  first <- as.Date("2019-12-25")
  closing <- noon + 3 * 86400
  fn <- function(entry, exit, took, allowed, day, b) {
    b * ((took > allowed) + 2 * (exit - entry > 3 * took) +
      as.numeric(took - allowed) + as.numeric(entry + took) / 1e3 +
      as.numeric(day - first) +
      as.numeric(closing - noon) + as.numeric(2 * took) +
      as.numeric(exit - entry, units = "days"))
  }
  ll <- cuda_loglik(fn, visits, c(b = 0), device = device)
  expect_equal(ll$rows(1), do.call(fn, c(visits, b = 1)), tolerance = 1e-13)
})

test_that("a number whose unit R would pick from the data is refused", {
  expect_unit_error <- function(fn, ...) {
    expect_error(
      cuda_loglik(fn, transform(visits, id = 1), c(b = 0), ...),
      "unit", class = "rcudaenv_error_compile"
    )
  }
  expect_unit_error(function(entry, exit, b) b * as.numeric(exit - entry))
  expect_unit_error(function(entry, exit, b) b * (abs(exit - entry) > 30))
  expect_unit_error(function(entry, exit, b) -b * (exit - entry))
  expect_unit_error(function(entry, exit, b) b * ifelse(b > 0, exit - entry, 0))
  expect_unit_error(function(exit, b) b * sum(exp(diff(exit))), group = "id")
  expect_unit_error(function(day, exit, b) b * (day < exit))
  expect_unit_error(function(took, allowed, b) b * max(took, allowed))
})

test_on_devices("a class with its own methods is compared with them", {
  registerS3method("as.double", "percent", function(x, ...) unclass(x) / 100)
  part <- structure(c(10, 50, 70), class = "percent")
  fn <- function(part, b) b * as.numeric(part)
  withr::local_seed(1)
  seed <- .Random.seed
  expect_row_error(
    cuda_loglik(fn, list(part = part), c(b = 0), device = device),
    "differs from plain R in row 1 near `start`"
  )
  expect_identical(.Random.seed, seed)

  harmless <- structure(c(10, 50, 70), class = "tagged")
  ll <- cuda_loglik(fn, list(part = harmless), c(b = 0), device = device)
  expect_identical(ll$value(2), 260)
  expect_row_error(update(ll, list(part = part)), "differs from plain R")

  expect_identical(cuda_map(fn, harmless, 2, .device = device), c(20, 100, 140))
  expect_row_error(cuda_map(fn, part, 2, .device = device), "at element 1")
  fee <- structure(5, class = "percent")
  charge <- function(x) x * fee
  x <- cuda_array(c(1, 2), device = device)
  for (again in 1:2) expect_row_error(cuda_map(charge, x), "R gives 5")
})

test_that("the check finds a point where a steep function isn't at a limit", {
  registerS3method("as.double", "percent", function(x, ...) unclass(x) / 100)
  part <- structure(c(1e7, 5e7), class = "percent")
  fn <- function(part, b) dbinom(0, 1, plogis(b * as.numeric(part)), TRUE)
  expect_row_error(cuda_loglik(fn, list(part = part), c(b = 0)), "differs")
})

test_on_devices("cuda_map() isn't refused where R or a float loses digits", {
  tiny <- function(x) log(sum(exp(x + c(-745, -744.5))))
  expect_relative(
    cuda_map(tiny, c(0, 0), .device = device),
    rep(-744.5 + log1p(exp(-0.5)), 2)
  )
  x <- cuda_array(c(1, 2), type = "float", device = device)
  expect_identical(as.vector(cuda_map(function(x) x + 1e9 - 1e9, x)), c(0, 0))
})

test_that("cancellation between large counts is R's loss of digits", {
  fn <- function(y, a, b) {
    size <- exp(b)
    lgamma(y + size) - lgamma(size) - lgamma(y + 1) + size * b + y * a -
      (y + size) * log(size + exp(a))
  }
  y <- round(1e10 * exp(sin(1:8)))
  ll <- cuda_loglik(fn, list(y = y), c(a = log(1e10), b = 0))
  expected <- sum(dnbinom(y, 1, mu = 1e10, log = TRUE))
  expect_equal(ll$value(), expected, tolerance = 1e-5)
})

test_that("a class that keeps values in slots is refused", {
  span <- methods::setClass(
    "span", contains = "numeric", slots = c(days = "numeric"),
    where = environment()
  )
  data <- list(took = span(c(1, 2), days = c(3, 4)))
  fn <- function(took, b) b * took
  expect_argument_error(cuda_loglik(fn, data, c(b = 1)), "<span>.*slots")
})
