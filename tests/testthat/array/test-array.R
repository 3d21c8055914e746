test_on_devices("values survive the round trip, bit for bit", {
  vectors <- list(
    c(pi, NA, NaN, Inf, -Inf, -0, 5e-324, .Machine$double.xmax),
    c(1L, NA, -.Machine$integer.max, .Machine$integer.max),
    c(TRUE, NA, FALSE),
    numeric(), integer(), logical(), 1:10
  )
  for (x in vectors) {
    back <- as.vector(cuda_array(x, device = device))
    expect_true(identical(back, x, num.eq = FALSE))
  }
})

test_on_devices("long vectors survive, across every size of copy", {
  withr::local_seed(1)
  for (n in c(2^21 + -1:1, 2^24 + 3)) {
    x <- runif(n)
    expect_true(identical(as.vector(cuda_array(x, device = device)), x))
  }
  x <- seq_len(2^24 + 3)
  expect_true(identical(as.vector(cuda_array(x, device = device)), x))
  x <- c(numeric(2^24), 1:3)
  expect_true(identical(as.vector(cuda_array(x, "float", device)), x))
})

test_on_devices("a float is rounded to 24 bits, and NA becomes NaN", {
  x <- cuda_array(c(0.5, 1 + 2^-30, 2^24 + 1, NA, NaN, -Inf), "float", device)
  expect_same_missing(as.vector(x), c(0.5, 1, 2^24, NaN, NaN, -Inf))
  expect_identical(as.vector(x)[2], 1)
  expect_true(is.nan(as.vector(cuda_array(NA_integer_, "float", device))))
})

test_on_devices("types convert as in R", {
  doubles <- c(-2.9, 0, 0.1, 2^31 - 0.5, NA)
  for (x in list(doubles, c(-2L, 0L, NA), c(NA, TRUE))) {
    for (type in c("double", "integer", "logical")) {
      back <- as.vector(cuda_array(x, type, device))
      expect_true(identical(back, as.vector(x, type)))
    }
  }
})

test_on_devices("a value beyond the type gives a warning", {
  expect_warning(
    x <- cuda_array(c(1, 2^31, -2^31, NaN), "integer", device),
    "2 values too large"
  )
  expect_identical(as.vector(x), c(1L, NA, NA, NA))
  expect_warning(x <- cuda_array(c(1e39, Inf), "float", device), "1 value too")
  expect_identical(as.vector(x), c(Inf, Inf))
})

test_on_devices("an array has the shape and names of its source", {
  sources <- list(
    1:3, c(a = 1.5, b = 2), matrix(0, 0, 3), array(1:24, 2:4),
    matrix(1:4, 2, dimnames = list(row = c("x", "y"), NULL)),
    array(c(TRUE, NA), 2, list(c("p", "q")))
  )
  methods <- list(
    as.vector, as.array, as.matrix, as.numeric, as.integer, as.logical,
    dim, dimnames, names, length, NROW
  )
  for (source in sources) {
    x <- cuda_array(source, device = device)
    expect_s4_class(x, "cuda_array")
    for (method in methods) expect_identical(method(x), method(source))
  }
})

test_on_devices("an array is a copy", {
  source <- c(1, 2)
  x <- cuda_array(source, device = device)
  source[1] <- 0
  back <- as.vector(x)
  back[2] <- 0
  expect_identical(as.vector(x), c(1, 2))
})

test_on_devices("an array can be copied to another type or device", {
  x <- cuda_array(matrix(c(1.5, 2), 1), "float", device)
  expect_output(print(cuda_array(x, device = "cpu")), "float .1 x 2. on cpu")
  expect_identical(as.matrix(cuda_array(x, "integer", device)), matrix(1:2, 1))
})

test_on_devices("printing shows the type, size, device and first values", {
  small <- matrix(1:4, 2)
  expect_identical(
    capture.output(cuda_array(small, device = device)),
    c(paste("<cuda_array> integer [2 x 2] on", device), capture.output(small))
  )
  expect_output(
    print(cuda_array(1:1e5, "float", device)),
    "float \\[100,000\\].* 20\n... and 99,980 more"
  )
  large <- matrix(1:3000, 100, dimnames = list(NULL, paste0("c", 1:30)))
  expect_identical(
    capture.output(cuda_array(large, device = device))[-1],
    c(capture.output(large[1:6, 1:6]), "... and 2,964 more")
  )
})

test_on_devices("an array from readRDS() says what to do", {
  file <- withr::local_tempfile()
  saveRDS(cuda_array(1:3, device = device), file)
  x <- readRDS(file)
  expect_identical(length(x), 3L)
  for (use in list(as.vector, cuda_array, function(x) cudaLog(1, 1, x))) {
    expect_error(use(x), "as.array", class = "rcudaenv_error_array")
  }
})

test_that("a pointer that isn't ours is refused", {
  x <- cuda_array(1, device = "cpu")
  attr(x, "pointer") <- getLoadedDLLs()$stats[["handle"]]
  expect_error(as.vector(x), class = "rcudaenv_error_array")
})

test_that("only numbers and known types are taken", {
  expect_argument_error(cuda_array(letters), "`x` must be .* not text")
  expect_argument_error(cuda_array(factor(1)), "`x` must be .* a factor")
  expect_argument_error(cuda_array(cars), "`x` must be .* a data frame")
  for (type in list("single", "d", NA, 1, c("double", "float"))) {
    expect_argument_error(cuda_array(1, type), '`type` must be "double"')
  }
})

test_that("base functions answer for the data", {
  x <- cuda_array(c(1, NA), device = "cpu")
  expect_true(all.equal(x, c(1, NA)))
  expect_match(all.equal(x, cuda_array(c(9, NA))), "relative difference")
  expect_identical(order(cuda_array(c(3, 1, 2))), c(2L, 3L, 1L))
})
