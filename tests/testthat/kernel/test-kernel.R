test_on_devices("a kernel writes arrays in place, in any shape of launch", {
  local_device(device)
  x <- cuda_array(sqrt(1:1000))
  launches <- list(
    adding_kernel[1, 1], adding_kernel[3, 7], adding_kernel[50, 1024],
    adding_kernel[n = 1000], adding_kernel[n = 10, threads = 3],
    adding_kernel[threads = 32L, blocks = 2L]
  )
  for (launch in launches) {
    out <- cuda_zeros(1000)
    same <- out
    expect_null(expect_invisible(launch(x, x, out)))
    expect_identical(as.vector(same), 2 * sqrt(1:1000))
  }
  empty <- cuda_zeros(0)
  expect_null(adding_kernel[n = 0](empty, empty, empty))
  expect_null(adding_kernel[2, 2](empty, empty, empty))
})

test_on_devices("R's vectors are copied, and the written ones returned", {
  local_device(device)
  x <- c(1.5, NA, 3, 4)
  out <- matrix(0, 2, 2, dimnames = list(c("a", "b"), NULL))
  result <- expect_visible(adding_kernel[1, 8](out = out, x, 1:4))
  expect_identical(result, list(out = out + x + 1:4))
  expect_identical(sum(out), 0)
  expect_identical(adding_kernel[1, 8](1, TRUE, 0), list(out = 2))
  expect_identical(adding_kernel[1, 8](NA_integer_, 1L, 0L)$out, NA_integer_)
  expect_null(adding_kernel[1, 8](x, x, cuda_zeros(4)))
})

test_on_devices("threads know their place along three axes", {
  expect_kernel_as_in_r(
    device = device, blocks = c(2, 3, 2), threads = c(3, 2, 2),
    out = array(0, c(6, 6, 4, 5)),
    for (axis in 1:3) {
      at <- c(global_idx(1), global_idx(2), global_idx(3))
      facts <- c(
        thread_idx(axis), block_idx(axis), block_dim(axis), grid_dim(axis),
        grid_size(axis)
      )
      out[at[1], at[2], at[3], ] <- 10 * out[at[1], at[2], at[3], ] + facts
    }
  )
  expect_kernel_as_in_r(
    device = device, blocks = c(2, 2), threads = c(2, 3),
    m = matrix(as.double(1:70), 10), out = matrix(0, 7, 10),
    for (i in grid_stride(nrow(m))) {
      for (j in grid_stride(ncol(m), axis = 2)) out[j, i] <- m[i, j]
    }
  )
  cover <- cuda_kernel(device = device, function(m) {
    i <- global_idx(1)
    j <- global_idx(2)
    if (i <= nrow(m) && j <= ncol(m)) m[i, j] <- m[i, j] + 1
  })
  expect_identical(cover[n = c(70, 33)](matrix(0, 70, 33))$m, matrix(1, 70, 33))
})

test_on_devices("reads and writes keep their order, as in R", {
  x <- c(3, 1, 4, 1, 5, 9, 2, 6, 5, 3)
  expect_kernel_as_in_r(x = x, steps = 0, device = device, threads = 1, {
    if (block_idx() > 1) {
      return()
    }
    for (i in 2:length(x)) {
      j <- i
      while (j > 1 && x[j - 1] > x[j]) {
        x[c(j - 1, j)] <- x[c(j, j - 1)]
        j <- j - 1
        steps[1] <- steps[1] + 1
      }
    }
  })
  expect_kernel_as_in_r(x = x, out = 0 * x, n = 7, device = device, {
    for (i in grid_stride(n)) {
      before <- x[i]
      x[i] <- 0
      if (before == 4) next
      k <- 0
      repeat {
        k <- k + 1
        if (k * k > before) break
        out[i] <- out[i] + x[i] + k
        x[i] <- x[i] + 1
      }
      if (before == 5) return()
    }
  })
})

test_on_devices("rows, columns and the rest of the language work", {
  m <- matrix(sin(1:240), 6)
  expect_kernel_as_in_r(m = m, b = cos(1:40), out = m[, 1:6], device = device, {
    i <- global_idx()
    eta <- sum(m[i, ] * b)
    out[i, 1:3] <- c(plogis(eta), m[i, ] %*% b, max(m[i, -1]))
    out[cbind(i, 4)] <- dnorm(mean(b), sd = i, log = TRUE)
    out[i, 5] <- sum(sapply(seq_len(i), function(k) b[[k]]^k))
    out[i, 6] <- (i - 4) %% 3 + 10 * ((i - 4) %/% 2) + eta %/% 2 + i %% 0.7
    m[i, ] <- b * m[i, ] / eta
  })
})

test_on_devices("helpers write to the arrays that they are given", {
  bump <- function(v, i, by = 1) v[i] <- v[i] + by
  kernel <- cuda_kernel(device = device, function(x, f, how = "once") {
    inner <- function(i) x[i] <- f(x[i])
    bump(x, global_idx())
    if (how == "twice") bump(x, global_idx(), by = 10)
    inner(global_idx())
  })
  expect_identical(kernel[1, 2](c(3, 8), sqrt)$x, c(2, 3))
  expect_identical(kernel[1, 2](c(3, 8), \(x) -x, "twice")$x, c(-14, -19))
})

test_on_devices("a changed variable or helper is noticed, and a length isn't", {
  shift <- 1
  twist <- function(x) x
  kernel <- cuda_kernel(function(x, by) x[1] <- twist(x[1]) * by + shift)
  run <- function(...) kernel[1, 1](...)$x[1]
  local_device(device)
  expect_identical(run(c(2, 0), 3), 7)
  cache <- local_cache()
  expect_identical(run(c(1, 0, 0), 5), 6)
  expect_length(dir(cache), 0)
  shift <- 2
  expect_identical(run(c(2, 0), 3), 8)
  twist <- function(x) -x
  expect_identical(run(c(2, 0), 3), -4)
})

test_on_devices("shared memory and barriers give a tiled product", {
  side <- 4
  tiled <- function(a, b, out) {
    left <- shared_array(c(side, side), "double")
    right <- shared_array(c(side, side), "double")
    x <- thread_idx(1)
    y <- thread_idx(2)
    row <- global_idx(1)
    column <- global_idx(2)
    total <- 0
    for (tile in seq_len(ceiling(ncol(a) / side))) {
      k <- (tile - 1) * side
      left[x, y] <- if (row <= nrow(a) && k + y <= ncol(a)) a[row, k + y] else 0
      is_inside <- k + x <= nrow(b) && column <= ncol(b)
      right[x, y] <- if (is_inside) b[k + x, column] else 0
      sync_threads()
      for (j in 1:side) total <- total + left[x, j] * right[j, y]
      sync_threads()
    }
    if (row <= nrow(out) && column <= ncol(out)) out[row, column] <- total
  }
  a <- random_matrix(9, 14)
  b <- random_matrix(14, 6)
  for (checks in c(TRUE, FALSE)) {
    kernel <- cuda_kernel(tiled, checks, device)
    expect_equal(kernel[c(3, 2), c(4, 4)](a, b, a %*% b * 0)$out, a %*% b)
  }
  expect_identical(cuda_kernel_info(kernel)$shared_memory, 256L)
  if (cpp_has_nvrtc()) {
    log <- cpp_compile_cuda(cuda_kernel_info(kernel)$source, 90)
    expect_match(log, "0 bytes spill stores")
  }
})

test_on_devices("dynamic shared memory sums a block of any power of two", {
  block_sums <- cuda_kernel(device = device, function(x, sums, room) {
    part <- shared_array(type = "double")
    t <- thread_idx()
    part[t] <- sum(x[grid_stride(length(x))])
    half <- block_dim() %/% 2
    while (half >= 1) {
      sync_threads()
      if (t <= half) part[t] <- part[t] + part[t + half]
      half <- half %/% 2
    }
    if (t == 1) sums[block_idx()] <- part[1]
    room[1] <- length(part)
  })
  for (threads in c(1, 64, 1024)) {
    launch <- block_sums[3, threads, shared = 8 * threads]
    result <- launch(1:5000, numeric(3), 0)
    expect_identical(c(sum(result$sums), result$room), c(sum(1:5000), threads))
  }
  expect_identical(block_sums[1, 2, shared = 64000](1:9, 0, 0)$room, 8000)
})

test_on_devices("atomics lose no update, and return the old value", {
  local_device(device)
  accumulate <- cuda_kernel(function(x, bin, counts, extremes, turns, taken) {
    for (i in grid_stride(length(x))) {
      atomic_add(counts, c(bin[i], 2), 1)
      atomic_min(extremes, 1, x[i])
      atomic_max(extremes, 2, x[i])
      turns[i] <- atomic_add(taken, 1, 1L)
    }
  })
  x <- sample(-5000:4999)
  bin <- sample(7, 1e4, replace = TRUE)
  for (type in c("double", "float", "integer")) {
    counts <- cuda_zeros(c(7, 2), type)
    extremes <- cuda_zeros(2, type)
    result <- accumulate[40, 64](x, bin, counts, extremes, 0L * x, 0L)
    expect_equal(as.matrix(counts), cbind(0, tabulate(bin)))
    expect_equal(as.vector(extremes), range(x))
    expect_identical(sort(result$turns), 0:9999)
  }
  x[77] <- NA
  accumulate[40, 64](x, bin, counts, extremes, 0L * x, 0L)
  expect_identical(as.vector(extremes), c(NA_integer_, NA))
})

test_on_devices("floats compute in float32, and indices stay exact", {
  local_device(device)
  x <- as_float(runif(300))
  kernel <- cuda_kernel(function(x, d, out, n) {
    narrow <- 0
    wide <- 0
    for (i in seq_along(x)) {
      narrow <- narrow + 0.1 * x[i]
      wide <- wide + as.double(x[i])
    }
    whole <- floor(x[1] + 1) * n + 1
    out[1:4] <- c(narrow, wide, x[1] * d[1], whole)
  })
  step <- function(total, x) as_float(total + as_float(as_float(0.1) * x))
  out <- kernel[1, 1](cuda_array(x, "float"), c(pi, 0), numeric(4), 2^30)$out
  expect_identical(
    out, c(Reduce(step, x, 0), Reduce(`+`, x), x[1] * pi, 2^30 + 1)
  )
})

test_on_devices("print() and cat() reach R's console, as text", {
  kernel <- cuda_kernel(device = device, function(x) {
    if (global_idx() == 2) {
      print(x[1:4])
      cat('%s"); \\ \u00e9', x[1] > 1, 1e5, "\n", sep = "|")
      print("done")
    }
  })
  shown <- capture.output({
    kernel[2, 1](c(pi, NA, -Inf, 3))
    cuda_sync(device)
  })
  Encoding(shown) <- "UTF-8"
  expect_identical(shown, c(
    "[1] 3.141593 NA -Inf 3", '%s"); \\ \u00e9|TRUE|100000|', '[1] "done"'
  ))

  flood <- cuda_kernel(function() print(global_idx()), device = device)
  shown <- capture.output(file = file <- withr::local_tempfile(), {
    flood[100, 1000]()
    cuda_sync(device)
  })
  expect_match(utils::tail(readLines(file), 1), "The rest was dropped")
})

test_on_devices("a saved kernel compiles again, and describes itself", {
  local_device(device)
  add <- function(x, y, out) out[1] <- x[1] + y[1]
  kernel <- cuda_kernel(`environment<-`(add, globalenv()))
  kernel[1, 1](1, 2, 0)
  kernel <- reread(kernel)
  expect_argument_error(cuda_kernel_info(kernel), "hasn't been compiled")
  expect_identical(kernel[1, 1](1, 2, 0)$out, 3)
  expect_output(print(kernel), paste0("in R, on ", device, "\n.x, y, out."))

  info <- cuda_kernel_info(kernel, 1:2, 1:2, 1:2, .threads = 128)
  expect_identical(info$device, device)
  expect_identical(info$threads, 128L)
  expect_output(print(info), "Shared memory: 0 bytes")
  if (device == "cpu") {
    expect_identical(c(info$registers, info$occupancy), c(NA_real_, NA))
  } else {
    expect_true(info$registers %in% 4:64 && info$occupancy > 0.4)
    expect_lte(info$occupancy, 1)
    expect_match(info$ptx, ".entry r_kernel", fixed = TRUE)
  }
})

test_on_devices("a branch can choose which array to read", {
  expect_kernel_as_in_r(
    {
      i <- global_idx()
      from <- if (i %% 2 == 0) a else b
      other <- a
      if (i > 4) other <- b
      pick <- function(j) if (j > 2) return(a) else switch(j, b, a)
      out[i, ] <- c(from[i], other[i], pick(i)[7 - i])
    },
    a = 1:6, b = 11:16, out = matrix(0, 6, 3), device = device
  )
})

test_on_devices("a matrix of indices is read as R reads it", {
  code <- quote({
    out[1] <- sum(m[at])
    m[at] <- 0
  })
  for (at in list(cbind(2:3, 3:4), matrix(2:7, 2))) {
    expect_kernel_as_in_r(
      !!code,
      m = matrix(1:12, 3), at = at, out = 0, blocks = 1, threads = 1,
      device = device
    )
  }
  add <- cuda_kernel(function(a, b) a[1] <- sum(a + b), device = device)
  expect_identical(add[1, 1](diag(2), diag(2))$a[1], 4)
  expect_failure_of(
    add[1, 1](matrix(0, 2, 3), matrix(0, 3, 2)), "different dimensions",
    device = device
  )
})

test_on_devices("a single number of R's is copied by `<-`, and as an operand", {
  expect_kernel_as_in_r(
    {
      old <- n
      n[1] <- n + 1
      copy <- m
      copy[1] <- 7
      out[] <- c(old, n, copy, m, n + (n[1] <- 100))
    },
    n = 5, m = 2, out = numeric(5), blocks = 1, threads = 1, device = device
  )
})

test_on_devices("as.double() makes a sum of floats a sum in doubles", {
  total <- cuda_kernel(device = device, function(x, out) {
    s <- as.double(0)
    for (i in seq_along(x)) s <- s + x[i]
    out[] <- c(s, as.double(thread_idx() + 2) * x[1])
  })
  x <- cuda_array(rep(0.1, 1e5), "float", device)
  expect_equal(total[1, 1](x, c(0, 0))$out, c(1e5, 3) * as_float(0.1),
    tolerance = 1e-12
  )
})

test_that("a kernel sees a name that is masked or removed later", {
  kernel <- cuda_kernel(function(x) x[1] <- gamma(x[1]) + pi, device = "cpu")
  expect_equal(kernel[1, 1](4)$x, 6 + pi)
  pi <- 3
  gamma <- "no function"
  expect_equal(kernel[1, 1](4)$x, 9)
  gamma <- function(x) extra
  extra <- 100
  expect_equal(kernel[1, 1](4)$x, 103)
  rm(extra)
  expect_failure_of(kernel[1, 1](4), "`extra` isn't found", "compile")
})
