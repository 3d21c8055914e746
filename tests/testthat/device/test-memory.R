test_on_devices("memory in use follows the arrays", {
  gc()
  before <- cuda_memory(device)
  expect_named(before, c("device", "used", "reserved", "free", "total"))
  expect_identical(before$device, device)
  expect_true(before$free > 0 && before$free <= before$total)

  x <- cuda_array(numeric(1e6), "float", device)
  during <- cuda_memory(device)
  expect_identical(during$used - before$used, 4e6)
  expect_gte(during$reserved, during$used)
  rm(x)
  gc()
  expect_identical(cuda_memory(device)$used, before$used)
})

test_on_devices("a failed allocation collects garbage and retries", {
  local_room(device, 2e6)
  for (i in 1:10) x <- cuda_array(rep(i, 2e5), device = device)
  expect_identical(as.vector(x), rep(10L, 2e5))
})

test_on_devices("replacing a large array needs no gc()", {
  skip_without_memory(device, 12e9)
  allowed <- cuda_memory(device)$total / 8 + 4e9
  gigabytes <- if (device == "cpu") ceiling(3 * allowed / 1e9) else 500
  source <- numeric(1.25e8)
  unwritten <- function() cuda_empty(length(source), device = device) # quicker
  most <- 0
  for (i in seq_len(gigabytes)) {
    x <- if (i %% 8 == 0) cuda_array(source, device = device) else unwritten()
    most <- max(most, cuda_memory(device)$used)
  }
  expect_gte(most, 1e9)
  expect_lt(most, allowed)
})

test_on_devices("exhaustion is a classed error, and work goes on", {
  kept <- cuda_array(1:3, device = device)
  expect_error(
    cuda_array(seq_len(2^45), device = device),
    "Can't allocate 281 TB",
    class = "rcudaenv_error_memory"
  )
  # Within the device's size, so that the device itself has to refuse.
  nearly_all <- seq_len((cuda_memory(device)$total - 1e8) / 4)
  expect_error(
    cuda_array(nearly_all, "float", device),
    class = "rcudaenv_error_memory"
  )
  withr::with_options(list(rcudaenv.memory_limit = 1000), expect_error(
    cuda_array(numeric(200), device = device),
    "rcudaenv.memory_limit",
    class = "rcudaenv_error_memory"
  ))
  expect_identical(cudaLog(0, 1, kept), 6)
  expect_identical(as.vector(cuda_array(1:2, device = device)), 1:2)
})

test_on_devices("a result that is too large is refused before it is begun", {
  x <- cuda_array(array(1, c(1, 1, 1)), device = device)
  i <- rep(1L, 2^21)
  half <- rep(1L, 2^20)
  # The first one's bytes, and the second's elements, come to 2^64 and 2^63.
  expect_argument_error(x[i, half, half], "2\\^52 elements")
  expect_argument_error(x[i, i, i], "2\\^52 elements")
  expect_argument_error(x[i, i, i] <- 0, "2\\^52 elements")
  empty <- function(...) cuda_empty(c(...), device = device)
  expect_argument_error(empty(2^31 - 1, 0) %*% empty(0, 2^30), "2\\^52")

  named <- cuda_array(c(a = 1), device = device)
  class <- "rcudaenv_error_memory"
  expect_error(named[1e13] <- 1, "computer's memory", class = class)
  expect_error(rep(named, 1e13), "40 TB", class = class)
  expect_error(rep(named, each = 1e13), "40 TB", class = class)
  expect_identical(rep(named, 1e13, len = 2)@length, 2)
})

test_that("a full GPU recovers, and gives its memory back", {
  skip_without_gpu()
  skip_without_memory("cuda", 12e9)
  source <- numeric(1.25e8)
  held <- list()
  expect_error(
    repeat held <- c(held, cuda_array(source, device = "cuda")),
    class = "rcudaenv_error_memory"
  )
  held[1:2] <- NULL
  for (i in 1:5) x <- cuda_array(source, device = "cuda")
  expect_identical(cudaLog(1, 1, x), 1.25e8)

  rm(held, x)
  gc()
  memory <- cuda_memory("cuda")
  expect_lt(memory$reserved, memory$total / 4)
})
