summaries <- c(sum, prod, min, max, range, any, all, mean)
cumulatives <- c(cumsum, cumprod, cummin, cummax)

test_on_devices("summaries have R's values, types and warnings", {
  most <- .Machine$integer.max
  vectors <- list(
    c(a = 1.5, b = -2, c = 4), c(1, NA, 0), c(NaN, 2), c(Inf, 1), c(Inf, -Inf),
    c(NA_real_, NA), c(3L, NA, -5L), c(most, 1L, -5L), c(most, most),
    c(TRUE, NA), c(FALSE, NA), c(TRUE, TRUE), matrix(1:6, 2), array(1:2, 2),
    numeric(), integer(), logical(), c(1e308, 1e308, -1e308),
    c(1e200, 1e200, 1e-300), c(1e-200, 5e-324, 1e300, 1e300), rep(0.1, 3)
  )
  for (x in vectors) {
    for (f in summaries) {
      expect_as_in_r(f(x), x = x, device = device, tolerance = 4e-16)
      expect_as_in_r(
        f(x, na.rm = TRUE), x = x, device = device, tolerance = 4e-16
      )
    }
    for (f in c(cumulatives, anyNA)) {
      expect_as_in_r(f(x), x = x, device = device, tolerance = 4e-16)
    }
    expect_as_in_r(range(x, finite = TRUE), x = x, device = device)
    expect_as_in_r(max(x, 2L, y), x = x, y = 1:3, device = device)
  }
  expect_as_in_r(max(x), x = c(NaN, NA, NaN), device = device)
  expect_as_in_r(mean(x), x = rep(0.1, 3), device = device)
  expect_as_in_r(mean(x, trim = 0.25), x = c(1, 2, 4, 99), device = device)
  expect_as_in_r(median(x), x = c(4, 2, 1, 99), device = device)
})

test_on_devices("long vectors lose no element and no digits", {
  withr::local_seed(1)
  for (n in c(7, 8, 33, 2047, 2049, 70001, 3e6 + 1)) {
    whole <- sample(-50:50, n, replace = TRUE)
    for (f in c(sum, range, cumsum, cummax)) {
      expect_as_in_r(f(x), x = whole, device = device)
    }
    expect_as_in_r(x[x > 10], x = whole, device = device)
    factors <- exp(whole / 1e3)
    expect_as_in_r(cumprod(x), x = factors, device = device, tolerance = 1e-12)
  }
  expect_as_in_r(prod(x), x = rep(2^c(30, -30), 1e5), device = device)
  x <- cuda_array(rep(1 + 2^-20, 2^20), device = device)
  expect_relative(prod(x), exp(2^20 * log1p(2^-20)), 5e-16)
  expect_relative(as.vector(cumprod(x)), exp(1:2^20 * log1p(2^-20)), 1e-15)

  # The exact sum is 1e6, and a plain one is far from it.
  large <- rnorm(1e6) * 1e12
  x <- cuda_array(sample(c(large, -large, rep(1, 1e6))), device = device)
  expect_relative(sum(x), 1e6, 1e-15)
  expect_identical(sum(cuda_array(rep(1, 2^24 + 5), "float", device)), 2^24 + 5)
})

test_on_devices("sums and means by line are R's, for any shape", {
  withr::local_seed(1)
  sizes <- list(
    c(1, 1), c(3, 5), c(0, 4), c(4, 0), c(31, 33), c(257, 129), c(3, 70001),
    c(70001, 3), c(1, 9000), c(40, 5000)
  )
  for (size in sizes) {
    x <- array(runif(prod(size)), size)
    x[sample(length(x), min(length(x), 2))] <- NA
    for (f in c(rowSums, colSums, rowMeans, colMeans)) {
      expect_as_in_r(f(x), x = x, device = device, tolerance = 1e-15)
      expect_as_in_r(f(x, TRUE), x = x, device = device, tolerance = 1e-15)
    }
  }
  cube <- array(1:24, 2:4, list(a = c("p", "q"), b = NULL, c = letters[1:4]))
  for (f in c(rowSums, colMeans)) {
    for (dims in 0:3) {
      expect_as_in_r(f(x, dims = dims), x = cube, device = device)
    }
    expect_as_in_r(f(x), x = cube[, , 1] > 2, device = device)
    expect_as_in_r(f(x), x = 1:3, device = device)
  }
  expect_identical(type_of(colSums(cuda_array(cube, "float", device))), "float")
})

test_that("sums have the same bits on every device and any threads", {
  withr::local_seed(1)
  x <- random_matrix(3001, 301)
  sums <- function(device, threads) {
    withr::local_options(rcudaenv.threads = threads)
    on <- cuda_array(x, device = device)
    on_host(list(sum(on), prod(1 + on / 100), rowSums(on), colMeans(on)))
  }
  for (device in devices) expect_identical(sums(device, 3), sums("cpu", 1))
})
