shaped_row <- function(y, a, b, slopes) -(y - a - b[2] * slopes[2, 1])^2
shaped_start <- list(a = 1, b = c(2, 3), slopes = matrix(1:4, 2))

test_that("results are labelled, and `par` takes every form", {
  ll <- cuda_loglik(shaped_row, list(y = 1:3), shaped_start)
  labels <- c("a", "b[1]", "b[2]", sprintf("slopes[%d,%d]", 1:2, c(1, 1, 2, 2)))
  expect_named(ll$gradient(), labels)
  expect_identical(dimnames(ll$hessian()), list(labels, labels))
  expect_identical(colnames(ll$scores()), labels)
  expect_named(ll$evaluate(order = 1), c("value", "gradient"))

  flat <- unlist(shaped_start)
  forms <- list(
    flat, unname(flat), as.integer(flat), rev(shaped_start), matrix(flat),
    rev(setNames(flat, labels)), t(flat), as.data.frame(t(flat))
  )
  for (par in forms) expect_identical(ll$value(par), -sum((1:3 - 7)^2))
})

test_that("`negate` changes every sign", {
  ll <- normal_loglik(c(1, 2, 4))
  for (f in ll[c("value", "gradient", "hessian", "rows", "scores")]) {
    expect_identical(f(c(1, 0.5), negate = TRUE), -f(c(1, 0.5)))
  }
  expect_identical(ll$evaluate(negate = TRUE), lapply(ll$evaluate(), `-`))
})

test_that("wrong parameters are named", {
  ll <- cuda_loglik(shaped_row, list(y = 1:3), shaped_start)
  expect_argument_error(ll$value(1:3), "or 7 numbers, not a numeric vector")
  expect_argument_error(ll$value(list(a = 1)), "the elements of `start`")
  longer <- replace(shaped_start, "b", list(1:3))
  expect_argument_error(ll$rows(longer), "`b` in `par` must be .* size 2")
  expect_argument_error(ll$value(matrix(0, 2, 3)), "each of the 7 parameters")
  expect_argument_error(ll$hessian(matrix(0, 2, 7)), "one parameter set")
  misspelt <- c(sigma = 5, mu = 20)
  expect_argument_error(normal_loglik(1)$value(misspelt), "`mu` out of its")
  expect_argument_error(ll$evaluate(order = 3), "`order` must be 0, 1 or 2")
  expect_argument_error(ll$value(negate = NA), "`negate` must be TRUE or")
})

test_that("wrong arguments are named", {
  run <- function(fn = normal_row, data = list(y = 1:3),
                  start = c(mu = 0, log_sd = 0), ...) {
    cuda_loglik(fn, data, start, ...)
  }
  expect_argument_error(run(fn = sum), "`fn` must be a function written in R")
  expect_argument_error(run(data = 1:3), "`data` must be a data frame")
  expect_argument_error(run(data = list(x = 1)), "`y` of `fn` is in neither")
  expect_argument_error(run(data = list(y = 1, mu = 1)), "`mu` is in both")
  expect_argument_error(run(data = list(y = 1, y = 2)), "more than one column")
  expect_argument_error(run(data = list(y = numeric())), "no rows")
  expect_argument_error(run(data = list(y = list(1))), "column `y` must be")
  expect_argument_error(run(start = c(0, 0)), "must have a name")
  expect_argument_error(run(start = c(mu = NA, log_sd = 0)), "`mu` in `start`")
  expect_argument_error(run(start = c(mu = 0, log_sd = 0, z = 1)), "for `z`")
  expect_argument_error(run(weights = 1:2), "each of the 3 rows")
  expect_argument_error(run(weights = c(1, -1, 1)), "is -1 in row 2")
  expect_argument_error(run(na.action = na.pass), "`na.action` must be")
  expect_argument_error(run(design = list(z = ~y)), "for `z` of `design`")
  expect_argument_error(run(design = ~y), "named list of one-sided formulas")
  expect_argument_error(
    run(function(x, y, mu) mu, list(x = 1:2, y = 1:3), c(mu = 0)),
    "`x` has 2 and `y` has 3"
  )
})

test_that("constants are read once", {
  shift <- 1
  ll <- cuda_loglik(function(y, a) a * (y + shift), list(y = 1:2), c(a = 1))
  shift <- 100
  expect_identical(ll$gradient(), c(a = 5))
  expect_identical(update(ll, data = list(y = 3))$value(), 4)
})

test_that("a difference from plain R is an error, unless R lost the digits", {
  calls <- 0
  makeActiveBinding("moving", function() calls <<- calls + 1, environment())
  fn <- function(y, a) a * y + moving
  expect_row_error(cuda_loglik(fn, list(y = 1), c(a = 1)), "differs from plain")
  expect_no_error <- function(code) expect_s3_class(code, "cuda_loglik")
  expect_no_error(cuda_loglik(fn, list(y = 1), c(a = 1), check = FALSE))

  tiny <- function(y, a) log(sum(exp(a * y + c(-745, -744.5))))
  ll <- cuda_loglik(tiny, list(y = 0), c(a = 1))
  expect_relative(ll$value(), -744.5 + log1p(exp(-0.5)))
})

test_on_devices("NaN at `start` names the first row and its values", {
  data <- data.frame(y = c(1, -2, -3), x = c(0, 0.4, 1), unused = NA)
  fn <- function(y, x, a) a * log(y) + x
  error <- expect_row_error(
    cuda_loglik(fn, data, c(a = 1), na.action = na.omit, device = device),
    "NaN at `start` in 2 of 3 rows.* row 2, where `y = -2` and `x = 0.4`"
  )
  expect_identical(error$row, 2L)
})

test_on_devices("only the missing data that is read matters", {
  data <- data.frame(
    dead = c(TRUE, FALSE, NA, TRUE, TRUE),
    died = c(2, NA, 1, NA, 4), seen = c(NA, 3, 1, 1, NA)
  )
  fn <- function(dead, died, seen, rate) {
    if (dead) dexp(died, rate, log = TRUE) else -rate * seen
  }
  run <- function(data, ...) {
    cuda_loglik(fn, data, c(rate = 2), ..., device = device)
  }
  expect_equal(run(data[1:2, ])$gradient(), c(rate = 1 / 2 - 5))
  expect_row_error(run(data), "NA at `start` in 2 of 5.*`dead = NA`.*na.omit")
  expect_message(
    ll <- run(data, na.action = na.omit, weights = 1:5),
    "Dropped 2 of 5 rows"
  )
  expect_identical(ll$omitted, 3:4)
  expect_equal(ll$rows(), c(log(2) - 4, -6, log(2) - 8))
  expect_equal(ll$value(), sum(c(1, 2, 5) * ll$rows()))
  expect_equal(update(ll, weights = 5:1)$value(), sum(c(5, 4, 1) * ll$rows()))
  expect_row_error(run(data[3:4, ], na.action = na.omit), "Every row")
})

test_on_devices("away from `start`, NaN is a result and `stop()` an error", {
  fn <- function(y, sd) {
    if (y > 10 * abs(sd)) stop("too far out")
    dnorm(y, 0, sd, log = TRUE)
  }
  ll <- cuda_loglik(fn, list(y = c(0, 1, 5)), c(sd = 1), device = device)
  expect_true(all(is.nan(unlist(ll$evaluate(-1)))))
  expect_row_error(ll$value(0.2), "fails in row 3.*too far out.*`y = 5`")
  expect_row_error(ll$value(cbind(c(1, 0.01))), "row 2 with parameter set 2")
  expect_equal(ll$value(2), sum(dnorm(c(0, 1, 5), 0, 2, log = TRUE)))
})

test_that("it prints what it is, and its code shows the user's names", {
  odd <- function(`my */ y`, beta) -sum((`my */ y` - beta)^2) # nolint
  data <- list(`my */ y` = diag(2))
  ll <- cuda_loglik(odd, data, list(beta = 1:2), device = "cpu")
  expect_output(print(ll), "2 rows on cpu.*beta \\[2\\].*my \\*/ y \\[2\\]")
  expect_output(print(ll$code()), "// beta\\[2\\]")
  expect_match(ll$code(1), "// my __ y")
})

test_that("a saved likelihood says what to do", {
  ll <- reread(normal_loglik(1:3))
  expect_error(ll$value(), "cuda_loglik", class = "rcudaenv_error_array")
  expect_error(update(ll, weights = 1:3), class = "rcudaenv_error_array")
  for (ll in list(ll, readRDS(fixture("workspace-1.rds"))$ll)) {
    expect_error(cuda_mle(ll), "cuda_loglik", class = "rcudaenv_error_array")
  }
})

test_that("it compiles and runs in a forked child", {
  skip_on_os("windows")
  ll <- cuda_loglik(function(y, a) a^3 * y, list(y = 1:3), c(a = 2),
    device = "cpu"
  )
  expect_identical(in_forked_child(ll$gradient()), c(a = 72))
})

test_that("its data are freed, even if its function can see it", {
  used <- function() {
    gc()
    cuda_memory("cpu")$used
  }
  before <- used()
  local({
    fn <- function(y, a) a * y
    ll <- cuda_loglik(fn, list(y = numeric(1e5)), c(a = 1), device = "cpu")
    expect_identical(used() - before, 8e5)
  })
  gc()
  expect_identical(used(), before)
})

test_that("a NaN in the data is missing only where it is read", {
  fn <- function(y, d, a) if (y > 0) a * d else a * log(y)
  run <- function(y) {
    cuda_loglik(fn, list(y = y, d = c(1, NaN)), c(a = 1), na.action = na.omit)
  }
  expect_message(run(c(1, 2)), "Dropped 1 of 2")
  expect_row_error(run(c(1, -2)), "NaN at `start`.* row 2")
})

test_that("an endless loop names its parameter set", {
  fn <- function(z, a) {
    while (z > 0) z <- z - a
    z
  }
  ll <- cuda_loglik(fn, list(z = 3), c(a = 1))
  expect_row_error(ll$value(cbind(c(1, 2, 0))), "row 1 with parameter set 3")
})

test_that("code() takes an order and a flag, with or without \"ir\"", {
  ll <- normal_loglik(1:3)
  expect_identical(ll$code(1, TRUE), ll$code(exact = TRUE, order = 1))
  expect_false(identical(ll$code(1), ll$code()))
  expect_argument_error(ll$code("kernel"), "`order` must be")
  expect_argument_error(ll$code("ir", order = 3), "`order` must be")
  expect_argument_error(ll$code("ir", 1, NA), "`exact` must be")
})
