sample_rows <- data.frame(
  y = c(2, 0, 5, 9, 1, 3), x = c(0.5, 1.5, 2, 4, 1, 3),
  won = c(1, 0, 0, 1, 0, 1)
)

# The model that cuda_loglik() would have, before it compiles any kernel.
row_model <- function(fn, data = sample_rows, start = list(b = 0), ...) {
  users_model(fn, data, start, device = "cpu", ...)
}

expect_whole_sample <- function(fn, quoted, ...) {
  error <- expect_error(row_model(fn, ...), class = "rcudaenv_error_compile")
  message <- gsub("\\s+", " ", conditionMessage(error))
  expect_match(message, paste0("`", quoted, "`"), fixed = TRUE)
}

expect_for_rows <- function(fn, ...) {
  expect_error(row_model(fn, ...), NA)
}

test_that("a summary or lag of a lone column is refused", {
  centre <- function(v) v - mean(v)
  refused <- list(
    "mean(x)" = function(y, x, b) dpois(y, exp(b) * x / mean(x), log = TRUE),
    "mean(v)" = function(y, x, b) -(y - b * centre(log(x)))^2,
    "sum(x)" = function(y, x, b) if (y > 0) y * b * x / sum(x) else 0,
    "sd(x)" = function(y, x, b) -(y - b * x / sd(x))^2,
    "max(y)" = function(y, b) -(y / max(y) - b)^2,
    "cumsum(x)" = function(y, x, b) -(y - b * cumsum(x))^2,
    "diff(y)" = function(y, b) -sum((diff(y) - b)^2),
    "y[-1]" = function(y, b) -sum((y[-1] - b * y[-length(y)])^2),
    "head(y, -1)" = function(y, b) -(y - b * c(0, head(y, -1)))^2,
    "x[1]" = function(y, x, b) -(y - b * (x - x[1]))^2,
    "length(y)" = function(y, b) -(y - b)^2 / length(y)
  )
  for (call in names(refused)) expect_whole_sample(refused[[call]], call)

  rare <- list(y = rep(1, 5000), x = replace(numeric(5000), 1234, 1))
  expect_whole_sample(function(y, x, b) -(y - b * centre(x))^2, "mean(v)", rare)
})

test_that("a total that isn't the sum of its rows is refused", {
  n <- 6
  expect_whole_sample(
    function(y, b) -n * b - sum(y^2 / exp(2 * b)) / 2, "sum(y^2/exp(2 * b))"
  )
  expect_whole_sample(
    function(y, b) -n / 2 * log(sum((y - b)^2) / n), "sum((y - b)^2)"
  )
  expect_whole_sample(function(y, x, b) y * (x + mean(b * x)), "mean(b * x)")
  expect_whole_sample(function(y, b) {
    r <- y - b
    -n * b^2 - t(r) %*% r
  }, "t(r) %*% r")
  expect_whole_sample(function(y, b) -mean((y - b)^2), "mean((y - b)^2)")
  penalised <- function(y, b) {
    if (b > 10) {
      return(-Inf)
    }
    -sum((y - b)^2) - b^2
  }
  expect_whole_sample(penalised, "sum((y - b)^2)")
})

test_that("a forgotten `group` is named", {
  choice <- function(won, x, b) won * (b * x - log(sum(exp(b * x))))
  expect_whole_sample(choice, "sum(exp(b * x))")
  expect_whole_sample(choice, "group")
  expect_whole_sample(function(won, x, b) {
    e <- exp(b * x)
    sum(won * log(e / sum(e)))
  }, "sum(e)")
  expect_whole_sample(function(y, b) {
    normal_expectation(function(u) sum(-(y - b - u)^2), log = TRUE)
  }, "sum(-(y - b - u)^2)")
  expect_whole_sample(function(y, b) {
    level <- total <- 0
    for (t in seq_along(y)) {
      total <- total - (y[t] - level)^2
      level <- level + b * (y[t] - level)
    }
    total
  }, "seq_along(y)")
})

test_that("the whole sample, read from outside, is refused", {
  d <- sample_rows
  y <- d$y
  expect_whole_sample(function(b) -sum((y - b)^2), "sum((y - b)^2)")
  expect_whole_sample(function(y, b) -sum((d$y - b)^2), "sum((d$y - b)^2)")
  expect_whole_sample(function(x, b) -sum((y - b * x)^2), "sum((y - b * x)^2)")
  m <- cbind(1, d$x)
  regression <- function(y, b) -sum((y - m %*% b)^2)
  expect_whole_sample(regression, "sum((y - m %*% b)^2)", start = list(b = 0:1))
  logged <- log1p(y)
  expect_whole_sample(function(b) -3 * log(sum((logged - b)^2)), "fn")
  expect_whole_sample(function(x, b) {
    total <- 0
    for (i in 1:6) total <- total - (y[i] - b * x)^2
    total
  }, "y[i]")
  expect_whole_sample(
    function(x, b) log(prod(dnorm(y, b * x))), "prod(dnorm(y, b * x))"
  )

  long <- data.frame(y = cos(1:60), x = sin(1:60))
  scaled <- function(x, b) -sum((long$y - b * x)^2) / sd(long$x)
  expect_whole_sample(scaled, "sum((long$y - b * x)^2)", long)
  expect_whole_sample(scaled, "sum((long$y - b * x)^2)", long[-1, ])
  z <- exp(long$y)
  expect_whole_sample(function(x, b) -sum(z * b * x), "sum(z * b * x)", long)
  expect_whole_sample(data = long, quoted = "long$y[i]", function(x, b) {
    sum(sapply(1:60, function(i) -(long$y[i] - b * x)^2))
  })
})

test_that("a row's own sums, and outside tables and constants, are accepted", {
  d <- sample_rows
  careful <- function(v, mu) {
    n <- max(length(v), length(mu))
    if (any(v < 0)) stop("negative")
    dnorm(rep_len(v, n), mu)
  }
  fine <- list(
    function(y, b) sum(dnorm(y, b, log = TRUE)),
    function(y, b) sum(y) * b - length(y) * exp(b),
    function(y, b) sum(y[y > 0] * b) - sum(exp(b + 0 * y)),
    function(y, x, b) y * b * x - max(b * x, 0) - min(x, y),
    function(y, b) y * b - sum(log(seq_len(y))),
    function(y, x, b) sum(-(y - b * mean(c(x, y)))^2),
    function(y, x, b) y * sum(x * b) - exp(sum(x * b)),
    function(y, x, b) -0.5 * (y - sum(x * b))^2,
    function(y, b) log(sum(0.5 * careful(y, b + 0:1))),
    function(y, b) log(sum(sapply(0:1, function(k) careful(y, b + k)))),
    function(y, b) if (y > 1) log(careful(y, b)) else 0,
    function(y, x, b) -(y - b * x / mean(d$x))^2 - b^2 / length(d$y),
    function(y, b) -(y - b * d$x[y %% 6 + 1])^2,
    function(y, b) log(mean(dnorm(y, d$y, exp(b)))),
    function(x, b) b * x - log(sum(exp(b * d$x[d$x >= x]))),
    function(x, b) b - sum(exp(b * (d$x - x)) * (d$x < x))
  )
  for (fn in fine) expect_for_rows(fn)

  # Code for any number of components or covariates, with one.
  expect_for_rows(start = list(w = 1, mu = 0), function(y, w, mu) {
    each <- log(w) + dnorm(y, mu, log = TRUE)
    max(each) + log(sum(exp(each - max(each))))
  })
  expect_for_rows(
    function(y, x, b) sum(-(y - sum(x * b) / max(x))^2),
    list(y = d$y, x = cbind(d$x))
  )
})

test_on_devices("what is accepted has the whole sample's value", {
  fn <- function(y, b) sum(y) * b - length(y) * exp(b)
  ll <- cuda_loglik(fn, sample_rows, c(b = 0), device = device)
  expect_equal(ll$value(0.3), fn(sample_rows$y, 0.3))
})

test_that("a penalty that is zero at `start` is found at the estimate", {
  fn <- function(y, b) -sum((y - b)^2) - max(0, b - 1)^2
  ll <- cuda_loglik(fn, sample_rows, c(b = 0))
  expect_error(cuda_mle(ll), "one row", class = "rcudaenv_error_compile")
})

test_that("the check at the estimate uses the constants as they were read", {
  exposure <- 2
  fn <- function(y, b) sum(y) * b - exposure * length(y) * exp(b)
  ll <- cuda_loglik(fn, sample_rows, c(b = 0))
  rm(exposure)
  expect_equal(coef(cuda_mle(ll)), c(b = log(mean(sample_rows$y) / 2)))
})

test_that("cuda_map() refuses a summary of one element", {
  centre <- function(x) x - mean(x)
  for (x in list(3, c(1, 1), replace(numeric(100), 3, 5))) {
    expect_error(cuda_map(centre, x), "mean", class = "rcudaenv_error_compile")
  }
  expect_error(cuda_map(function(x) x / length(x), 1:3), "one element")
  expect_identical(cuda_map(centre, 1:3, .check = FALSE), c(0, 0, 0))
})
