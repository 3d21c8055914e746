edges <- list(
  double = c(-Inf, -7.5, -2, -0, 0, 0.375, 1, 2, 3, 1e300, Inf, NaN, NA),
  integer = c(-.Machine$integer.max, -7L, -1L, 0L, 1L, 2L, 50000L, NA),
  logical = c(TRUE, FALSE, NA)
)

test_on_devices("each operator has R's values and types, for every pair", {
  groups <- lapply(c("Arith", "Compare", "Logic"), getGroupMembers)
  for (name in unlist(groups)) {
    op <- get(name)
    for (left in edges) {
      for (right in edges) {
        pairs <- expand.grid(x = left, y = right)
        # R's remainder of a huge quotient is inexact, and NA may meet NaN.
        pairs <- subset(pairs, !(name %in% c("%%", "%/%") & x %in% 1e300))
        pairs <- subset(pairs, !(is.na(x) & is.na(y)))
        expect_as_in_r(op(x, y),
          x = pairs$x, y = pairs$y, device = device,
          tolerance = if (name %in% c("^", "%%")) 1e-15 else 0,
          is_strict = !name %in% c("%%", "%/%", "^")
        )
      }
    }
  }
  for (x in edges) {
    for (op in c(`-`, `+`, `!`, is.na, is.nan, is.finite, is.infinite)) {
      expect_as_in_r(op(x), x = x, device = device)
    }
    expect_as_in_r(x^2, x = x, device = device)
    expect_as_in_r(x + NULL, x = x, device = device)
  }
})

test_on_devices("operands recycle, and pass on their shapes, as in R", {
  shapes <- list(
    2, 1:2, c(a = 1, b = 2, c = 3), c(z = 5), 1:6 / 2, 1:12, numeric(),
    matrix(1:6, 2), matrix(1:6, 3), matrix(0, 0, 3), array(1:6, 6),
    matrix(6:1, 2, dimnames = list(r = c("p", "q"), NULL)),
    array(1:2, 2, list(c("u", "v")))
  )
  for (x in shapes) {
    for (y in shapes) {
      expect_as_in_r(x - y, x = x, y = y, device = device)
      expect_as_in_r(x - y, x = x, device = device)
      expect_as_in_r(x > y, y = y, device = device)
    }
  }
  withr::local_seed(1)
  expect_as_in_r(x * y, x = runif(300007), y = 1:1001, device = device)
  expect_as_in_r(x * y, x = 1:3, y = matrix(2), device = device)
})

test_on_devices("the Math group has R's values and types", {
  skip_on_cran()
  x <- c(a = -2.5, -1, -0.3, 0, 0.5, 1, 1.5, 2.675, 30, Inf, NaN, NA)
  names <- grep("^cum", getGroupMembers("Math"), invert = TRUE, value = TRUE)
  for (f in mget(c(names, "round"), baseenv())) {
    expect_as_in_r(f(x), x = x, device = device, tolerance = 2e-14)
    expect_as_in_r(
      f(x), x = matrix(c(3L, NA)), device = device, tolerance = 2e-14
    )
  }
  expect_as_in_r(round(x, 2), x = x, device = device)
  expect_as_in_r(signif(x, digits = 1:2), x = x[1:10], device = device)
  expect_as_in_r(log(x, base = 3), x = x, device = device, tolerance = 1e-15)
  on <- cuda_array(x, device = device)
  expect_argument_error(trunc(on, 2), "too many")
  expect_argument_error(log(base = 2, on), "must be the first")
  expect_argument_error(log(on, x = on + 1), "must be the first")
})

test_on_devices("floats stay floats, and are rounded at each step", {
  withr::local_seed(1)
  x <- as_float(c(0.1, runif(1000)))
  on <- cuda_array(x, "float", device)
  tenth <- as_float(0.1)
  expect_identical(as.vector(on * 0.1 + on), as_float(as_float(x * tenth) + x))
  expect_identical(as.vector(sqrt(on) / 3L), as_float(as_float(sqrt(x)) / 3))
  expect_identical(as.vector(on == 0.1), x == tenth)
  expect_relative(as.vector(exp(on)), exp(x), 3e-7)

  types <- lapply(
    list(on + on, -on, on^2, on + 1:1001, cumsum(on), on + x, on > 1),
    type_of
  )
  expect_identical(unlist(types), c(rep("float", 5), "double", "logical"))
  expect_identical(as.vector(on + cuda_array(0.1, device = device)), x + 0.1)
})

test_that("what isn't a number is refused", {
  x <- cuda_array(1:3, device = "cpu")
  expect_argument_error(x + "a", "`\\+` needs numbers, not the text")
  expect_argument_error(list(1) > x, "needs numbers, not a list")
  expect_argument_error(x * 1i, "needs numbers")
})

test_that("arrays from two devices are refused", {
  x <- cuda_array(diag(2), device = "cpu")
  y <- cuda_array(diag(2), device = tail(devices, 1))
  if (y@device == "cpu") y@device <- "cuda:7"
  calls <- alist(
    x + y, solve(x, y), x[y], x[1] <- y, sum(x, y), cuda_copy(x, y),
    cuda_map(`+`, x, y), cuda_map(exp, x, .out = y), backsolve(x, y)
  )
  if (cuda_available()) calls <- c(calls, quote(x %*% y))
  for (code in calls) expect_argument_error(eval(code), "different devices")
})
