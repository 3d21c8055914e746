test_on_devices("new arrays have the shape and type asked for", {
  expect_identical(on_host(cuda_zeros(3, device = device)), numeric(3))
  expect_identical(
    on_host(cuda_zeros(2:3, "integer", device)), matrix(0L, 2, 3)
  )
  expect_identical(dim(cuda_empty(c(2, 0, 4), "float", device)), c(2L, 0L, 4L))
  like <- cuda_like(cuda_array(c(a = TRUE), device = device))
  expect_identical(on_host(like), c(a = FALSE))
  expect_identical(like@device, device)

  for (dim in list(-1, 1.5, NA, NULL, "2", numeric())) {
    expect_argument_error(cuda_empty(dim), "`dim` must be whole numbers")
  }
  expect_argument_error(cuda_zeros(c(2^31, 1)), "too large")
  expect_error(
    cuda_zeros(1e15, device = device), class = "rcudaenv_error_memory"
  )
})

test_on_devices("a copy in place reaches every name, and no other array", {
  x <- cuda_array(matrix(1:4 / 2, 2), device = device)
  same <- x
  others <- list(cuda_clone(x), x[], +x, `dim<-`(x, dim(x)), t(t(x)))
  cuda_copy(x, 4:1)
  expect_identical(on_host(same), matrix(c(4, 3, 2, 1), 2))
  for (other in others) expect_identical(on_host(other), matrix(1:4 / 2, 2))

  expect_identical(as.vector(cuda_copy(x, x)), c(4, 3, 2, 1))
  expect_identical(as.vector(cuda_copy(x, x > 2)), c(1, 1, 0, 0))
  expect_identical(as.vector(cuda_copy(x, NA)), rep(NA_real_, 4))
})

test_on_devices("a copy that would lose something is refused", {
  x <- cuda_array(matrix(1:6, 2), device = device)
  expect_argument_error(cuda_copy(x, 1:3), "size 2 x 3, but `from` has size 3")
  expect_argument_error(cuda_copy(x, matrix(1:6, 3)), "size 3 x 2")
  for (from in list(0.5, 3e9, Inf, x / 2)) {
    expect_argument_error(cuda_copy(x, from), "can't hold")
  }
  expect_argument_error(cuda_copy(1:6, x), "`to` must be a <cuda_array>")
  expect_identical(as.vector(x), 1:6)
  expect_identical(as.vector(cuda_copy(x, c(NA, 2:6 + 0))), c(NA, 2:6))
})

test_on_devices("a freed array gives back its memory, and can't be used", {
  x <- cuda_zeros(c(100, 100), device = device)
  same <- x
  ll <- cuda_loglik(function(x, mu) sum(x) - mu^2, list(x = x), c(mu = 1))
  gc()
  before <- cuda_memory(device)$used
  cuda_free(x)
  expect_identical(before - cuda_memory(device)$used, 8e4)
  cuda_free(x)

  uses <- alist(
    as.vector(same), x + 1, sum(x), x[1], x[0], x[1] <- 0, t(x), x %*% x,
    solve(x), cuda_clone(x), cuda_like(x), cuda_copy(x, 1), cuda_map(exp, x),
    cuda_array(x), colSums(x), cumsum(x), cudaLog(1, 1, x), ll$value()
  )
  for (code in uses) {
    expect_error(eval(code), "freed", class = "rcudaenv_error_array")
  }
})

test_on_devices("a conversion on the device warns as an upload does", {
  x <- cuda_array(c(-1.9, 1e39, NA), device = device)
  expect_warning(y <- cuda_array(x, "integer", device), "1 value too large")
  expect_identical(as.vector(y), c(-1L, NA, NA))
  expect_warning(cuda_copy(cuda_zeros(2, "float", device), 1e39), "too large")
  expect_warning(cuda_array(x, "float", device), "1 value too large")
  expect_identical(as.vector(cuda_array(x[-2], "integer", device)), c(-1L, NA))
})

test_that("loading the package is silent, and R's functions still work", {
  calls <- alist(
    crossprod(1:2), solve(2), backsolve(2, 4), forwardsolve(diag(2), 1:2),
    backsolve(diag(3), 1:2, 2), rowSums(diag(2)), diag(c(a = 1, b = 2)),
    diag(nrow = 2), diag(2, 2, 3), diag(diag(2), names = FALSE), drop(t(1:2))
  )
  output <- callr::r(args = list(calls), function(calls) {
    said <- capture.output(library(rcudaenv), type = "message")
    list(said, lapply(calls, eval, globalenv()))
  })
  expect_identical(output, list(character(), lapply(calls, eval, baseenv())))
})

test_that("cuda_time() warms up, and takes the median in seconds", {
  runs <- 0
  pauses <- c(0.3, 0.02, 0.3, 0.02)
  seconds <- cuda_time(Sys.sleep(pauses[runs <- runs + 1]), times = 3)
  expect_identical(runs, 4)
  expect_gte(seconds, 0.019)
  expect_lt(seconds, mean(pauses[-1]))
  expect_argument_error(cuda_time(runs), "must be the code to time")
  expect_argument_error(cuda_time(1, times = 0), "`times` must be")
})

test_that("a GPU works while R goes on, and Ctrl-C ends a wait for it", {
  skip_without_gpu()
  skip_on_cran()
  started <- withr::local_tempfile()
  child <- in_new_process(run = callr::r_bg, function(started) {
    x <- cuda_rnorm(c(4096, 4096), device = "cuda")
    out <- cuda_like(x)
    for (i in 1:100) cuda_matmul(x, x, "grid", out)
    file.create(started)
    stopped <- tryCatch(sum(out), interrupt = function(x) Sys.time())
    stopifnot(inherits(stopped, "POSIXct"), is.finite(sum(out)))
    list(stopped = stopped)
  }, started)
  expect_quick_interrupt(child, started)
})

test_that("a borrowed vector outlives the ALTREP wrapper that lent it", {
  values <- sqrt(1:300)
  wrapper <- values
  attr(wrapper, "unit") <- "m"
  array <- borrow_array(wrapper, "cpu")
  cumsum(wrapper) # asks for a writable pointer, and so makes it take a copy
  values[] <- 0
  expect_identical(as.vector(array), sqrt(1:300))
})
