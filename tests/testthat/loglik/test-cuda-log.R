test_on_devices("lists, with `iterations` by position, give R's answer", {
  withr::local_options(rcudaenv.device = device)
  withr::local_seed(1)
  a <- replicate(100, runif(100), simplify = FALSE)
  b <- replicate(100, runif(100), simplify = FALSE)
  t <- runif(10)
  expected <- mapply(plain_r, a, b, MoreArgs = list(t))

  expect_equal(cudaLog(a, b, t, 100), expected, tolerance = 1e-14)
  expect_equal(cudaLog(a, b, t), expected, tolerance = 1e-14)
  expect_equal(cudaLog(a, b, t, 3L), expected[1:3], tolerance = 1e-14)
  expect_identical(cudaLog(a, b, t, 0), numeric())
})

test_on_devices("vectors, matrices and lists of any numbers are the same", {
  a <- rbind(x = c(1L, 0L, 1L), y = c(0L, 1L, 1L))
  b <- rbind(c(0.5, -1, 2), c(3, 0, -0.25))
  t <- c(-1, 0.5, 2)
  expected <- c(plain_r(a[1, ], b[1, ], t), plain_r(a[2, ], b[2, ], t))
  run <- function(...) cudaLog(..., t = t, device = device)

  expect_equal(run(a, b), expected)
  expect_equal(run(a == 1, b), expected)
  expect_equal(run(asplit(a, 1), b), expected)
  expect_equal(run(I(list(ts(a[1, ]), a[2, ] == 1)), asplit(b, 1)), expected)
  expect_equal(run(a, b, iterations = 1), expected[1])
  expect_equal(run(a[2, ], b[2, ]), expected[2])
  expect_equal(run(1:3, list(3:1)), plain_r(1:3, 3:1, t))
  expect_identical(run(list(), list()), numeric())
})

test_on_devices("`t` is a vector or an array of any type", {
  a <- c(0.1, -0.4)
  b <- c(0.3, 0.02)
  for (t in list(-3:40, c(TRUE, FALSE, TRUE), matrix(c(0.5, 2, -1, 4), 2))) {
    expected <- plain_r(a, b, t)
    expect_relative(cudaLog(a, b, t, device = device), expected)
    for (type in c(typeof(t), "double", "float")) {
      expect_relative(cudaLog(a, b, cuda_array(t, type, device)), expected)
    }
  }
})

test_on_devices("no rows give zero", {
  a <- list(1, c(NA, 2))
  expect_identical(cudaLog(a, a, numeric(), device = device), c(0, 0))
  empty <- cuda_array(numeric(), device = device)
  expect_identical(cudaLog(a, a, empty), c(0, 0))
})

test_on_devices("every row counts once, whatever the shape of the work", {
  withr::local_seed(1)
  rows <- c(1:5, 16, 17, 31:33, 64, 65, 127:129, 511:513, 1025, 4999)
  for (sets in c(1, 3, 130, 3001)) {
    a <- matrix(as.double(sample(1000, sets, replace = TRUE)))
    b <- matrix(as.double(seq_len(sets)))
    for (n in c(rows, if (sets <= 3) c(140001, 1000003))) {
      t <- as.double(sample(1000, n, replace = TRUE))
      expect_identical(
        cudaLog(a, b, t, device = device),
        drop(a * n + b * sum(t))
      )
    }
  }
})

test_on_devices("sets may differ in length, up to 100,000 terms", {
  withr::local_seed(1)
  terms <- c(1:70, 255:257, 1e5, 2, 1000, 1)
  a <- random_sets(terms)
  b <- random_sets(terms)
  for (t in list(runif(1), runif(37))) {
    expected <- plain_r_sets(a, b, t)
    expect_relative(cudaLog(a, b, t, device = device), expected)
    alone <- mapply(cudaLog, a, b, MoreArgs = list(t = t, device = device))
    expect_relative(alone, expected)
  }
})

test_on_devices("a million sets keep their order", {
  withr::local_seed(1)
  a <- matrix(runif(3e6), ncol = 3)
  b <- matrix(runif(3e6), ncol = 3)
  expected <- log(rowSums(exp(a + b * 0.5))) + log(rowSums(exp(a + b * 2)))
  expect_relative(cudaLog(a, b, c(0.5, 2), device = device), expected)
  as_list <- as.list(a[, 1])
  expect_relative(cudaLog(as_list, as_list, 2, device = device), 3 * a[, 1])
})

test_on_devices("more than 2^31 rows all count", {
  skip_without_memory(device, 12e9)
  t <- (-2^30):(2^30 + 1000)
  expected <- length(t) + sum(2^30 + 1:1000)
  expect_identical(cudaLog(1, 1, t, device = device), expected)
  on_device <- cuda_array(t, "integer", device)
  expect_identical(length(on_device), length(t))
  expect_identical(cudaLog(1, 1, on_device), expected)
})

test_on_devices("large terms neither overflow nor underflow", {
  run <- function(...) cudaLog(..., device = device)
  expect_identical(run(1000, 0, 1), 1000)
  expect_identical(run(0, 1, -1000), -1000)
  expect_equal(run(c(1000, 1000), c(0, 0), 1:3), 3 * (1000 + log(2)))
  expect_relative(run(c(0, -1), c(1, 1), -1000), -1000 + log1p(exp(-1)))
  expect_identical(run(c(0, 0), c(1, -1), c(1000, -1000)), 2000)
  expect_identical(run(c(1e300, -1e300, 0), c(0, 0, 0), 1), 1e300)
  expect_identical(run(c(1.7e308, -1.7e308), c(0, 0), 1), 1.7e308)
  expect_relative(run(c(-745, -744.5), c(0, 0), 1), -744.5 + log1p(exp(-0.5)))
})

test_on_devices("terms far below the largest keep their digits", {
  gaps <- -c(20, 40, 300, 700)
  actual <- cudaLog(cbind(0, gaps), matrix(0, 4, 2), 1, device = device)
  expect_relative(actual, log1p(exp(gaps)), 1e-15)
})

test_on_devices("rows near zero, or near overflow, keep their digits", {
  t <- seq(-1, 1, length.out = 3001)
  for (a in list(c(1e-9, -25), c(-0.3, -1.35), c(689, 688), c(-689, -690))) {
    for (b in list(c(0, 0), c(1e-10, 0.5), c(30, -30))) {
      rows <- pmax(a[1] + b[1] * t, a[2] + b[2] * t) +
        log1p(exp(-abs(a[1] - a[2] + (b[1] - b[2]) * t)))
      expect_relative(cudaLog(a, b, t, device = device), sum(rows))
    }
  }
  many <- rep(689, 1e5)
  expect_relative(cudaLog(many, 0 * many, 1, device = device), 689 + log(1e5))
})

test_on_devices("a large row doesn't hide the rounding of those near zero", {
  t <- rep_len(c(0.3, rep(0, 31)), 6400)
  sets <- list(
    list(a = c(0, rep(-36.8, 255)), b = c(1, rep(0, 255))),
    list(a = c(0, rep(-36.8, 31)), b = c(1, rep(0, 31))),
    list(a = rep(0.001 - log(256), 256), b = rep(1, 256))
  )
  for (set in sets) {
    expected <- long_double_reference(set$a, set$b, t)
    expect_relative(cudaLog(set$a, set$b, t, device = device), expected)
  }
})

test_on_devices("tied terms all count", {
  run <- function(a) cudaLog(a, 0 * a, c(-1, 1), device = device)
  expect_relative(run(c(0, -0, 0)), 2 * log(3))
  expect_relative(run(c(-0, 0)), 2 * log(2))
  expect_relative(run(numeric(1e5)), 2 * log(1e5))
  many <- c(0, rep(-11.1, 99999))
  expect_relative(run(many), 2 * log1p(99999 * exp(-11.1)), 2e-14)
})

test_on_devices("every mix of NaN and infinities gives what R gives", {
  values <- c(-Inf, -1.5, 0, 2, Inf, NaN)
  grid <- as.matrix(expand.grid(values, values, values, values))
  a <- grid[, 1:2]
  b <- grid[, 3:4]
  for (t in c(values, combn(values, 2, simplify = FALSE))) {
    expected <- plain_r_sets(asplit(a, 1), asplit(b, 1), t)
    expect_same_missing(cudaLog(a, b, t, device = device), expected)
  }
})

test_on_devices("NA gives NA, even beside NaN, and only in its own set", {
  a <- list(c(1, NA), c(1, 2), c(NaN, NA), c(1L, NA), c(Inf, 1), NA, c(1, NaN))
  b <- list(c(1, 1), c(1, 2), c(1, 1), c(1, 1), c(1, NA), 1, c(1, 1))
  expect_same_missing(
    cudaLog(a, b, 1:3, device = device),
    c(NA, plain_r(1:2, 1:2, 1:3), NA, NA, NA, NA, NaN)
  )
})

test_on_devices("one odd row among many decides the sum", {
  run <- function(odd, at) {
    cudaLog(0:1, 1:2, replace(numeric(3e5), at, odd), device = device)
  }
  for (at in c(1, 150001, 3e5)) {
    for (odd in c(NA, NaN, Inf, -Inf)) expect_same_missing(run(odd, at), odd)
    expect_same_missing(run(c(NaN, NA), c(77, at)), NA_real_)
    expect_same_missing(run(c(Inf, -Inf), c(77, at)), NaN)
  }
  expect_same_missing(cudaLog(0, 1, c(1L, NA), device = device), NA_real_)
})

test_on_devices("1e7 rows are within 1e-13 of long double", {
  skip_on_cran()
  withr::local_seed(1)
  t <- runif(1e7 / 128, -2, 2)
  on_device <- cuda_array(rep(t, 128), device = device)
  a <- list(rnorm(6), c(0, -9, -10), c(900, 901))
  b <- list(rnorm(6), c(0, 1, -1), c(30, -30))
  expected <- 128 * mapply(long_double_reference, a, b, MoreArgs = list(t))
  expect_relative(cudaLog(a, b, on_device), expected, 2e-15)

  # Equal rows round a running sum the same way each time.
  expect_relative(
    cudaLog(a[[1]], b[[1]], rep(0.1, 1e7), device = device),
    1e7 * long_double_reference(a[[1]], b[[1]], 0.1), 2e-15
  )
})

test_on_devices("every run and number of threads gives the same bits", {
  withr::local_seed(1)
  a <- random_sets(c(5, 32, 200))
  b <- random_sets(c(5, 32, 200))
  t <- rnorm(400001)
  first <- cudaLog(a, b, t, device = device)
  for (threads in c(1, 2, 3, 7)) {
    withr::local_options(rcudaenv.threads = threads)
    expect_identical(cudaLog(a, b, t, device = device), first)
  }
})

test_that("every instruction set gives R's answer", {
  withr::local_seed(1)
  a <- c(random_sets(c(1, 9, 300)), list(c(-Inf, 1), c(NA, 1), c(Inf, 1)))
  b <- random_sets(lengths(a))
  t <- runif(1001)
  for (simd in c("baseline", "avx2", "avx512")) {
    actual <- in_new_process(env = c(RCUDAENV_SIMD = simd), function(...) {
      options(rcudaenv.device = "cpu")
      cancelled <- cudaLog(c(Inf, 0), c(-1e200, 0), 1e200)
      list(sums = cudaLog(...), cancelled = cancelled)
    }, a, b, t)
    expect_same_missing(actual$sums, plain_r_sets(a, b, t))
    expect_true(actual$cancelled %in% c(NaN, Inf))
  }
})

test_on_devices("an array's rows need no more device memory", {
  t <- cuda_array(numeric(5e6), device = device)
  local_room(device, 0)
  expect_relative(cudaLog(c(0, 0), c(1, 2), t), 5e6 * log(2))
})

test_that("a CPU reads a pinned array where it is", {
  t <- cuda_pinned(1:100, "double", "cpu")
  local_room("cpu", 8)
  expect_identical(cudaLog(0, 1, t), 5050)
})

test_that("a CPU's sum doesn't depend on the memory limit", {
  t <- sin(1:1e5)
  expected <- cudaLog(0:1, 1:2, t, device = "cpu")
  local_room("cpu", 1000)
  expect_identical(cudaLog(0:1, 1:2, t, device = "cpu"), expected)
  expect_relative(expected, sum(log(exp(t) + exp(1 + 2 * t))))
})

test_on_devices("a vector or a pinned array streams through a small device", {
  n <- 100003
  columns <- list(1:n, 1:n + 0, cuda_pinned(1:n, "double", device))
  local_room(device, 1e5)
  for (t in columns) {
    expect_identical(cudaLog(1, 2, t, device = device), n + n * (n + 1))
  }
})

test_on_devices("an interrupt stops a long call, and the next call works", {
  skip_on_cran()
  skip_on_os("windows")
  started <- withr::local_tempfile()
  child <- in_new_process(run = callr::r_bg, function(device, started) {
    t <- cuda_array(runif(1e7), device = device)
    a <- matrix(runif(5e6), 50)
    file.create(started)
    stopped <- tryCatch(cudaLog(a, a, t), interrupt = function(e) Sys.time())
    list(stopped = stopped, after = cudaLog(1, 2, 1:3, device = device))
  }, device, started)
  withr::defer(child$kill())

  expect_quick_interrupt(child, started)
  expect_identical(child$get_result()$after, 15)
})

test_that("`t` must be numbers", {
  expect_argument_error(cudaLog(1, 1, "2"), '`t` must be .* not the text "2"')
  expect_argument_error(cudaLog(1, 1, factor(2)), "`t` must be .* a factor")
  expect_argument_error(cudaLog(1, 1, Sys.Date()), "`t` must be .*<Date>")
  expect_argument_error(cudaLog(1, 1, list(2)), "`t` must be .* a list")
  expect_argument_error(cudaLog(1, 1, NULL), "`t` must be .* `NULL`")
  big <- structure(1, class = "integer64")
  expect_argument_error(cudaLog(1, 1, big), "`t` must be .*<integer64>")
})

test_that("work on an array stays on its device", {
  t <- cuda_array(1:3, device = "cpu")
  withr::local_options(rcudaenv.device = "cuda")
  expect_identical(cudaLog(0, 1, t), 6)
  expect_identical(cudaLog(0, 1, t, device = "auto"), 6)
  expect_argument_error(
    cudaLog(0, 1, t, device = "cuda"),
    '`t` is on "cpu", but `device` is "cuda"'
  )
})
