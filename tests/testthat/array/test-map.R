root <- function(a, b, c) (-b + (b * b - 4 * a * c)^0.5) / (2 * a)

test_on_devices("a formula gives R's bits, as the kind that came in", {
  withr::local_seed(1)
  for (n in c(0, 2, 1025, 300001)) {
    a <- runif(n, 1, 2)
    b <- runif(n, 5, 6)
    expected <- (-b + sqrt(b * b - 4 * a * 1.5)) / (2 * a)
    expect_identical(cuda_map(root, a, b, 1.5, .device = device), expected)
    result <- cuda_map(root, c = 1.5, cuda_array(a, device = device), b)
    expect_identical(result@device, device)
    expect_identical(as.vector(result), expected)
  }
  expect_identical(cuda_map(root, 1, 3, 2, .device = device), -1)
})

test_on_devices("arguments recycle and lend their shape, as in arithmetic", {
  minus <- cuda_vectorize(function(x, y) x - y, device)
  x <- matrix(c(1:5, NA), 2, dimnames = list(c("p", "q"), NULL))
  expect_identical(minus(x, c(0.5, 2)), x - c(0.5, 2))
  expect_identical(minus(y = x, 1:2), 1:2 - x)
  expect_identical(minus(c(a = 1, b = 2), 1:2), c(a = 0, b = 0))
  expect_warning(minus(1:3, 1:2), "not a multiple")
  expect_argument_error(minus(x, t(x)), "non-conformable")
  least <- -.Machine$integer.max
  expect_warning(y <- minus(c(least, least), 0:1), "integer overflow")
  expect_identical(y, c(least, NA))
})

test_on_devices("the language has loops, helpers, tables, factors and text", {
  steps <- function(n) {
    count <- 0L
    while (n != 1) {
      n <- if (n %% 2 == 0) n / 2 else 3 * n + 1
      count <- count + 1L
    }
    count
  }
  expect_identical(
    cuda_map(steps, 1:999, .device = device), sapply(1:999, steps)
  )

  rates <- 1:500 / 7
  score <- function(x, g, kind, log, scale = 2) {
    if (kind == "b") x <- -x
    dnorm(x, rates[100 * as.integer(g)], scale, log = log) + (g == "high")
  }
  g <- gl(2, 3, labels = c("low", "high"))
  expected <- mapply(score, 11:16, g, c("b", "a"), log = TRUE)
  actual <- cuda_map(score, 11:16, g, c("b", "a"), log = TRUE, .device = device)
  expect_relative(actual, expected)
  chosen <- cuda_map(ifelse, c(TRUE, FALSE), no = 1:2, 0.5, .device = device)
  expect_identical(chosen, c(0.5, 2))
  expect_relative(
    cuda_map(pnorm, -3:3, sd = 2, .device = device), pnorm(-3:3, sd = 2)
  )
})

test_on_devices("a list gives several results, which can go in place", {
  parts <- cuda_vectorize(
    function(x) list(twice = 2 * x, whole = as.integer(x), positive = x > 0),
    device
  )
  x <- c(-1.5, NA, 2.5)
  expected <- list(twice = 2 * x, whole = as.integer(x), positive = x > 0)
  expect_identical(parts(x), expected)

  on <- cuda_array(x, device = device)
  out <- parts(on)
  expect_identical(on_host(out), expected)
  parts(on, .out = list(positive = out$positive, twice = on, whole = out$twice))
  expect_identical(on_host(list(on, out$twice)), list(2 * x, trunc(x)))

  expect_argument_error(parts(on, .out = on), "list of an array for each")
  expect_argument_error(parts(on, .out = list(on, on, on)), "same array twice")
  expect_argument_error(parts(on, .out = rev(unname(out))), "can't hold")
  expect_argument_error(parts(c(x, x), .out = out), "size 3, but the result")
  expect_argument_error(parts(on, .out = x), "must be a <cuda_array>")
})

test_on_devices("floats compute in float32", {
  withr::local_seed(1)
  x <- as_float(c(0.1, runif(999)))
  on <- cuda_array(x, "float", device)
  fn <- function(x, i, k) {
    s <- 0
    for (j in 1:50) s <- s + x * k
    lost <- (x + 1e8) - 1e8
    list(lost = lost, s = s, same = x == 0.1, i = i + 1L, p = pgamma(x, 2))
  }
  result <- cuda_map(fn, on, 2000000000L - 1:1000, 0.3)
  expect_identical(
    unname(sapply(result, type_of)),
    c("float", "float", "logical", "integer", "float")
  )
  s <- 0
  for (j in 1:50) s <- as_float(s + as_float(x * as_float(0.3)))
  expect_identical(
    on_host(result[1:4]),
    list(lost = 0 * x, s = s, same = x == x[1], i = 2000000000L - 0:999)
  )
  expect_relative(as.vector(result$p), pgamma(x, 2), 6e-8)
  mixed <- function(x) log(exp(x) + 0.5 * dnorm(x)) + log(sum(exp(x * 1:40)))
  expect_relative(
    as.vector(cuda_map(mixed, cuda_array(c(100, -200), "float", device))),
    c(4100, -400), 1e-7
  )
  others <- cuda_map(\(i) sum(c(1, 2, 4)[-i]), cuda_array(1:3, "float", device))
  expect_identical(as.vector(others), c(6, 5, 3))
  expect_identical(as.vector(cuda_map(`+`, on, x / 3)), x + x / 3)
})

test_on_devices("a failure names the first element", {
  check <- function(x, most) {
    if (x > most) stop("Too large.")
    c(10, 20)[x]
  }
  x <- rep(1, 1e5)
  fails <- function(x, pattern) {
    expect_error(cuda_map(check, x = x, 5, .device = device), pattern,
      class = "rcudaenv_error_row"
    )
  }
  error <- fails(replace(x, 70001:1e5, c(3, 9)), "70,001.*3.*`x = 3, 5`")
  expect_identical(error$row, 70001)
  fails(replace(x, c(5, 9), c(9, NA)), "element 5.*Too large")
  fails(c(1, NA), "element 2.*condition is NA")
  expect_identical(cuda_map(check, x = 2:1 + 0, 5, .device = device), c(20, 10))

  on <- cuda_array(c(1, 9), device = device)
  error <- expect_error(cuda_map(check, x = on, 5, .out = on), "element 2")
  expect_false(grepl("the arguments are", conditionMessage(error)))

  endless <- function(x) {
    while (x > 0) x <- x + 1
    x
  }
  expect_error(cuda_map(endless, c(0, 1), .device = device), "without ending")
})

test_that("what can't be mapped is refused by name", {
  refuses <- function(fn, pattern) {
    expect_error(cuda_map(fn, 1:3), pattern, class = "rcudaenv_error_compile")
  }
  refuses(function(x) ptukey(x, 2, 9), "ptukey")
  refuses(function(x) c(x, x), "must be one number")
  refuses(function(x) list(a = x, b = "text"), "needs numbers")
  refuses(function(x) list(), "from 1 to 64")
  refuses(function(x, y) x + y, "`y`")
  on <- cuda_array(1:3, device = "cpu")
  refuses(function(x) x + on, "must be an argument")
  hour <- as.difftime(1, units = "hours")
  expect_argument_error(cuda_map(`-`, hour, 1), "Choose its units")
  expect_argument_error(cuda_map("exp", 1), "`.fn` must be a function")
  expect_argument_error(cuda_map(exp), "from 1 to 64 arguments")
  expect_argument_error(cuda_map(exp, x = list(1)), "`x` must be numbers")
})

test_that("a kept kernel follows changes to what its function reads", {
  withr::local_options(rcudaenv.device = "cpu")
  k <- 2
  helper <- function(x) x * k
  scaled <- cuda_vectorize(function(x, y) helper(x) + y)
  expect_identical(scaled(1:2, 0.5), c(2.5, 4.5))
  kept <- the$maps
  expect_identical(scaled(3:5, 1), c(7, 9, 11))
  expect_identical(the$maps, kept)

  k <- 3
  expect_identical(scaled(1:2, 0), c(3, 6))
  helper <- local({
    k <- 2
    function(x) x * k
  })
  expect_identical(scaled(1:2, 0), c(2, 4))
  `*` <- function(x, y) x / y
  expect_identical(scaled(1:2, 0), c(0.5, 1))
  expect_identical(reread(scaled)(1:2, 0), c(0.5, 1))
})

test_that("a kept kernel doesn't keep its caller's arrays", {
  work <- function() {
    x <- cuda_zeros(1e6, device = "cpu")
    negate <- function(x) -x
    sum(cuda_map(function(x) negate(x), x))
  }
  gc()
  before <- cuda_memory("cpu")$used
  work()
  gc()
  expect_identical(cuda_memory("cpu")$used, before)
})

test_on_devices("Ctrl-C ends a long map, and the next one works", {
  skip_on_cran()
  started <- withr::local_tempfile()
  child <- in_new_process(run = callr::r_bg, function(device, started) {
    slow <- cuda_vectorize(device = device, function(x, n) {
      for (i in seq_len(n)) x <- sin(x)
      x
    })
    slow(1:2 / 2, 1)
    file.create(started)
    stopped <- tryCatch(slow(1:1e6 / 2, 9e8), interrupt = \(x) Sys.time())
    stopifnot(slow(c(0, 0), 2) == 0)
    list(stopped = stopped)
  }, device, started)
  expect_quick_interrupt(child, started)
})
