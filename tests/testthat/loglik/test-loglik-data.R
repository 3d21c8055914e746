test_on_devices("columns of every kind give the result of the clean data", {
  skip_if_not_installed("bit64")
  y <- c(1, 0, 1)
  columns <- list(
    as.integer(y), y == 1, I(y), ts(y), matrix(y), array(y), data.frame(y),
    as.difftime(y, units = "days"), .Date(y), bit64::as.integer64(y),
    structure(y, label = "Outcome", class = "labelled"),
    cuda_array(y, "float", device), cuda_array(y, "logical", device)
  )
  for (column in columns) {
    ll <- normal_loglik(column, device = device)
    expect_equal(ll$rows(c(0.2, 0)), dnorm(y, 0.2, log = TRUE))
  }
})

test_that("a column's array decides the device", {
  y <- cuda_array(1:3, device = "cpu")
  expect_identical(normal_loglik(y)$device, "cpu")
  expect_argument_error(normal_loglik(y, device = "cuda"), '`y` is on "cpu"')
})

linear_row <- function(y, x, beta) -(y - sum(x * beta))^2

test_on_devices("a design keeps its levels and knots for new data", {
  formula <- ~ splines::ns(wt, 2) + poly(hp, 2) + factor(cyl)
  fit <- lm(update(formula, mpg ~ .), mtcars)
  data <- transform(mtcars, y = mpg)
  ll <- cuda_loglik(linear_row, data, list(beta = coef(fit)),
    design = list(x = formula), device = device
  )
  expect_equal(ll$rows(), -unname(resid(fit))^2)

  cache <- local_cache()
  few <- data[data$cyl == 8, ][1:3, ]
  expect_equal(
    update(ll, data = few)$rows(),
    -unname(few$y - predict(fit, few))^2
  )
  expect_length(dir(cache), 0)
  expect_argument_error(update(ll, data = transform(few, cyl = 5)), "new level")
})

test_that("a design's missing values stay in their rows", {
  data <- list(y = 1:4, age = c(1, NA, 3, 4), other = 1:2)
  run <- function(formula, ...) {
    cuda_loglik(linear_row, data, list(beta = 0:1), list(x = formula), ...)
  }
  expect_message(ll <- run(~age, na.action = na.omit), "Dropped 1 of 4")
  expect_identical(ll$rows(), c(0, 0, 0))
  intercept <- cuda_loglik(linear_row, data, c(beta = 1), list(x = ~1))
  expect_identical(intercept$rows(), -(0:3)^2)
  expect_argument_error(run(~height), "Can't build `x`.*height")
  expect_argument_error(run(~ age + offset(y)), "has an offset")
})

test_on_devices("new data keep a factor's codes, and compile nothing", {
  fn <- function(g, word, y, alpha) alpha[g] * y + (word == "b")
  data <- data.frame(g = factor(c("u", "v")), word = c("a", "b"), y = 1:2)
  ll <- cuda_loglik(fn, data, list(alpha = c(10, 20)), device = device)
  expect_identical(ll$value(), 51)

  cache <- local_cache()
  new <- data.frame(y = c(0.5, 1, 1), word = c("b", "c", "b"), g = "v")
  expect_identical(update(ll, data = new)$value(), 52)
  expect_length(dir(cache), 0)
  expect_identical(ll$value(), 51)

  expect_argument_error(update(ll, data = new[1:2]), "no column `g`")
  expect_argument_error(update(ll, data = transform(new, g = "w")), '"w"')
  expect_argument_error(update(ll, data = transform(new, g = 1)), "a factor")
  expect_argument_error(update(ll, start = 1), "Only `data` and `weights`")
})

test_that("weights are replaced or removed, never carried to other rows", {
  ll <- normal_loglik(1:3, weights = c(2, 0, 1))
  rows <- dnorm(1:3, log = TRUE)
  cache <- local_cache()
  expect_equal(update(ll, weights = 3:1)$value(), sum(3:1 * rows))
  expect_equal(update(ll, weights = NULL)$value(), sum(rows))
  expect_length(dir(cache), 0)
  expect_equal(update(ll)$value(), sum(c(2, 0, 1) * rows))
  expect_argument_error(update(ll, data = list(y = 3:1)), "had weights")
})

test_that("times keep their meaning, or are refused", {
  fn <- function(t, m) m * as.numeric(t)
  days <- as.difftime(c(7, 14), units = "days")
  ll <- cuda_loglik(fn, list(t = days), c(m = 1))
  weeks <- as.difftime(3, units = "weeks")
  expect_identical(update(ll, data = list(t = weeks))$value(), 21)
  expect_argument_error(update(ll, data = list(t = Sys.Date())), "<difftime>")

  cut_off <- as.Date("2020-01-02")
  dates <- list(t = as.Date("2020-01-01") + 0:3)
  ll <- cuda_loglik(function(t, m) m * (t > cut_off), dates, c(m = 1))
  expect_identical(ll$rows(), c(0, 0, 1, 1))

  times <- list(from = .POSIXct(0), to = .POSIXct(3 * 86400))
  elapsed <- function(from, to, m) m * as.numeric(to - from)
  expect_error(
    cuda_loglik(elapsed, times, c(m = 1)), "unit",
    class = "rcudaenv_error_compile"
  )
})

test_that("a design names its columns, and wants them again", {
  data <- data.frame(y = 1:3, age = c(2, 4, 9))
  run <- function(beta) {
    cuda_loglik(linear_row, data, list(beta = beta), list(x = ~age))
  }
  ll <- run(c(0, 1))
  expect_identical(ll$column_names$x, c("(Intercept)", "age"))
  age <- numeric(3)
  expect_argument_error(update(ll, data = data["y"]), "no column `age`")
  expect_warning(run(1:3), "2 and 3", class = "rcudaenv_warning_recycling")
})
