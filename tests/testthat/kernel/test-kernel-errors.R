test_on_devices("a bad index names the array, the index and the first thread", {
  local_device(device)
  x <- cuda_zeros(100)
  expect_failure_of(
    adding_kernel[40, 32](cuda_zeros(1000), x, x),
    paste(
      "`y.i.` fails in thread 5 of block 4.*",
      "index 101 is out of range for `y`, which has length 100"
    ),
    device = device
  )
  expect_identical(adding_kernel[1, 1](1, 2, 0)$out, 3)

  poke <- cuda_kernel(function(m, i, j) {
    tile <- shared_array(4)
    tile[thread_idx(2)] <- 1
    m[i, j] <- 1
  })
  m <- matrix(0, 2, 3)
  expect_failure_of(poke[1, 1](m, 3, 1), "index 3 .* `m`, which has 2 rows")
  expect_failure_of(poke[1, 1](m, 1, 0), "index 0 .* which has 3 columns")
  expect_failure_of(poke[1, 1](m, -1, 1), "index -1 ")
  expect_failure_of(poke[1, 1](m, NA_real_, 1), "index NA ")
  expect_failure_of(poke[1, 1](m, 1e300, 1), "index 1e.300 ")
  expect_failure_of(poke[1, 1](m, 1, 3:4), "index 4 .* which has 3 columns")
  expect_failure_of(poke[1, 1](m, 1, c(1L, NA)), "An index of `m` is NA")
  expect_failure_of(
    poke[1, c(2, 5)](m, 1, 1), "thread .1, 5. of block 1.* for `tile`"
  )
  expect_identical(poke[1, 1](m, 2.9, 1)$m[2, 1], 1)
})

test_on_devices("what R would stop at, or an array can't hold, is an error", {
  kernel <- cuda_kernel(device = device, function(x, out) {
    if (x > 100) stop("too large")
    while (x == 7) out[2] <- 0
    out[1] <- x
    if (x == 9) atomic_add(out, 2, 1L)
  })
  expect_failure_of(kernel[1, 1](101, 1:2), "too large")
  expect_failure_of(kernel[1, 1](NA_real_, 1:2), "The condition is NA")
  expect_failure_of(kernel[1, 1](1.5, 1:2), "`out` holds integers, and 1.5")
  expect_failure_of(kernel[1, 1](9, c(1L, .Machine$integer.max)), "2147483648")
  expect_failure_of(kernel[1, 1](7, 1:2), "The loop doesn't end")
})

test_on_devices("threads that disagree at a barrier are an error", {
  kernel <- cuda_kernel(device = device, function(steps, out) {
    for (step in seq_len(steps[thread_idx()])) sync_threads()
    out[thread_idx()] <- 1
  })
  expect_identical(kernel[2, 64](rep(2, 64), numeric(64))$out, rep(1, 64))
  for (steps in list(rep(0:1, 32), rep(2:3, each = 32))) {
    expect_failure_of(
      kernel[2, 64](steps, numeric(64)), "`sync_threads..` fails.*Only some"
    )
  }
  expect_failure_of(kernel[2, 64](rep(2, 40), 0), "index 41 .* `steps`")
})

test_on_devices("a shape beyond a limit names it", {
  local_device(device)
  refuses <- function(launch, pattern) {
    expect_argument_error(launch(1, 2, 0), pattern)
  }
  refuses(adding_kernel[1, 1025], "1025 threads in a block.* limit is 1024")
  refuses(adding_kernel[1, c(32, 33)], "1056 threads")
  refuses(adding_kernel[1, c(1, 1, 65)], "axis 3, but the limit is 64")
  refuses(adding_kernel[c(1, 65536), 1], "axis 2, but the limit is 65535")
  refuses(adding_kernel[2^31, 1], "limit is 2147483647")
  refuses(adding_kernel[1, 1, shared = 1e6], "shared memory.* limit is")
  for (bad in list(0, 1.5, NA, "1", TRUE, 1:4, Inf, factor(1))) {
    refuses(adding_kernel[bad, 1], "`blocks` must be one to three whole")
  }
  refuses(adding_kernel[4], "needs `blocks` and `threads`")
  refuses(adding_kernel[4, n = 2], "or else `n`")
  refuses(adding_kernel[1, 1, stream = 0], "`stream` must be")
  refuses(adding_kernel[1, 1, block_size = 2], "no argument `block_size`")
  refuses(adding_kernel, "needs the shape")
})

test_that("arguments and code that can't work are refused by name", {
  launch <- adding_kernel[1, 1]
  expect_argument_error(launch(1, 2, 3, 4), "takes 3 arguments")
  expect_argument_error(launch(factor(1:2), 1, 0), "`x` must be.*a factor")
  expect_argument_error(launch(1, Sys.Date(), 0), "`y` must be")
  expect_failure_of(launch(1, 2), "`out` is missing", "compile")
  freed <- cuda_zeros(1)
  cuda_free(freed)
  expect_failure_of(launch(freed, 1, 0), "was freed", "array")
  expect_argument_error(thread_idx(), "only inside")
  expect_failure_of(
    cuda_map(function(x) x + thread_idx(), 1:2),
    "only in a `cuda_kernel", "compile"
  )

  refuses <- function(code, pattern) {
    formals <- list(m = NULL, n = NULL)
    kernel <- cuda_kernel(rlang::new_function(formals, substitute(code)))
    expect_failure_of(kernel[1, 1](diag(50), 2), pattern, "compile")
  }
  refuses(m[1, 1, 1], "3 subscripts, for 2 dimensions")
  refuses(thread_idx(4), "`axis` must be 1, 2 or 3")
  refuses(shared_array(n), "known when the kernel is compiled")
  refuses(atomic_add(shared_array(7000), 1, 1), "56000 bytes.* limit is 49152")
  refuses(atomic_add(c(1, 2), 1, 1), "must be an argument")
  refuses(m[1] <- m %*% m[1, ], "a row or a column at a time")
  refuses(sapply(seq_len(n), function(i) m[i] <- 0), "Use a `for` loop")
  refuses(m[1, ] <- rev(m[1, ]), "used after that has changed")
  refuses(
    m[] <- sapply(seq_along(m), function(i) m[i] / sum(m)),
    "used after that has changed"
  )
  refuses(pattern = "used after that has changed", {
    twice <- sapply(seq_along(m), function(i) 2 * m[i])
    m[2] <- 0
    m[1] <- sum(twice)
  })
  refuses(for (value in m) m[2] <- value, "used after that has changed")
  refuses(pattern = "used after that has changed", {
    row <- 2 * m[1, ]
    for (turn in seq_len(n)) m[1, ] <- row
  })
  refuses(pattern = "depends on a condition", {
    tile <- if (n > 1) shared_array(2) else shared_array(2)
    tile[1] <- 0
  })
})

test_on_devices("Ctrl-C ends a kernel's loops, and the next launch works", {
  skip_on_cran()
  skip_on_os("windows")
  started <- withr::local_tempfile()
  work <- function(device, started) {
    kernel <- cuda_kernel(device = device, function(out, n) {
      for (i in seq_len(n)) for (j in seq_len(n)) out[1] <- out[1] + 1
    })
    kernel[1, 1](0, 1)
    file.create(started)
    stopped <- tryCatch(kernel[64, 32](0, 9e8), interrupt = \(e) Sys.time())
    list(stopped = stopped, after = suppressWarnings(kernel[1, 1](0, 3)$out))
  }
  child <- in_new_process(work, device, started, run = callr::r_bg)
  expect_quick_interrupt(child, started)
  expect_identical(child$get_result()$after, 9)
})

test_that("arrays from two devices are an error", {
  skip_without_gpu()
  on_gpu <- cuda_zeros(1, device = "cuda")
  on_cpu <- cuda_zeros(1, device = "cpu")
  expect_argument_error(adding_kernel[1, 1](on_gpu, on_cpu, on_gpu), "cpu")
  launch <- adding_kernel[1, 1, cuda_stream("cpu")]
  expect_argument_error(launch(on_gpu, on_gpu, on_gpu), "`stream` is on")
})

test_on_devices("threads at different barriers are an error", {
  kernel <- cuda_kernel(device = device, function(x, split) {
    if (thread_idx() <= split) {
      sync_threads()
    } else if (thread_idx() <= 2 * split) {
      sync_threads()
    } else {
      sync_threads()
    }
    x[1] <- 1
  })
  for (split in c(0, 64)) expect_identical(kernel[2, 64](0, split)$x, 1)
  for (split in c(1, 32)) {
    expect_failure_of(kernel[2, 64](0, split), "sync_threads", device = device)
  }
})

test_on_devices("a thread that fails between barriers is the one named", {
  kernel <- cuda_kernel(device = device, function(x, steps, culprit) {
    at <- shared_array(64)
    t <- thread_idx()
    at[t] <- 0
    for (step in seq_len(steps)) {
      sync_threads()
      at[t] <- x[if (t == culprit && step == 3) 100 else t]
      sync_threads()
      x[t] <- x[at[65 - t]]
      sync_threads()
      at[t] <- 0
    }
  })
  expect_identical(kernel[1, 64](rep(1, 64), 5, 0)$x, rep(1, 64))
  for (culprit in c(1, 40, 64)) {
    expect_failure_of(
      kernel[1, 64](rep(1, 64), 5, culprit),
      paste("thread", culprit, "of block 1.*index 100"),
      device = device
    )
  }
})

test_that("a GPU counts threads at a barrier unless all are sure to come", {
  counts <- function(code) {
    fn <- function(x, n) NULL
    body(fn) <- substitute(code)
    info <- cuda_kernel_info(cuda_kernel(fn, device = "cpu"), c(1, 2), 3)
    grepl("meets_all", info$source)
  }
  expect_false(counts(for (i in seq_len(n + block_idx())) sync_threads()))
  expect_false(counts(while ((n <- n / 2) > 1) sync_threads()))
  expect_true(counts(while ((n <- n / thread_idx()) > 1) sync_threads()))
  expect_true(counts(for (i in grid_stride(n)) sync_threads()))
  expect_true(counts(if (x[1] > 0) sync_threads()))
  expect_true(counts({
    for (i in seq_len(thread_idx())) n <- n + 1
    if (n > 5) sync_threads()
  }))
  expect_true(counts(for (i in seq_len(n)) {
    sync_threads()
    if (i == thread_idx()) break
  }))
})
