# Users' own kernels and graphs, on a GPU. kernel_peers.py has the peers.
library(rcudaenv)
source("bench/timing.R")
options(rcudaenv.device = "cuda")
set.seed(1)

side <- 16
in_c <- cuda_module(file = "bench/kernels.cu", defines = list(SIDE = side))

add <- function(x, y, out) {
  for (i in grid_stride(length(x))) out[i] <- x[i] + y[i]
}

total <- function(x, out) {
  part <- shared_array(256, "double")
  t <- thread_idx()
  own <- 0
  for (i in grid_stride(length(x))) own <- own + x[i]
  part[t] <- own
  half <- block_dim() %/% 2
  while (half >= 1) {
    sync_threads()
    if (t <= half) part[t] <- part[t] + part[t + half]
    half <- half %/% 2
  }
  if (t == 1) atomic_add(out, 1, part[1])
}

tiled <- function(a, b, out) {
  left <- shared_array(c(side, side), "float")
  right <- shared_array(c(side, side), "float")
  x <- thread_idx(1)
  y <- thread_idx(2)
  row <- global_idx(1)
  col <- global_idx(2)
  sum <- 0
  for (tile in seq_len(ceiling(ncol(a) / side))) {
    k <- (tile - 1) * side
    left[x, y] <- if (row <= nrow(a) && k + y <= ncol(a)) a[row, k + y] else 0
    right[x, y] <- if (k + x <= nrow(b) && col <= ncol(b)) b[k + x, col] else 0
    sync_threads()
    for (j in 1:side) sum <- sum + left[x, j] * right[j, y]
    sync_threads()
  }
  if (row <= nrow(out) && col <= ncol(out)) out[row, col] <- sum
}

# Each of `...` is an array. The last is the result, which `is_right()` checks.
time_kernel <- function(name, blocks, threads, ..., sizes, is_right) {
  out <- ...elt(...length())
  time <- function(what, who, launch) {
    cuda_copy(out, 0)
    launch()
    stopifnot(is_right(out))
    report(name, what, who, function() cuda_sync(launch()), 20)
  }
  from_c <- in_c[[name]][blocks, threads]
  time("unchecked", "CUDA C", function() do.call(from_c, c(list(...), sizes)))
  for (checks in c(FALSE, TRUE)) {
    from_r <- cuda_kernel(get(name), checks)[blocks, threads]
    what <- if (checks) "checked" else "unchecked"
    time(what, "rcudaenv", function() do.call(from_r, list(...)))
  }
}

time_kernels <- function() {
  n <- 1e8
  x <- cuda_runif(n)
  y <- cuda_runif(n)
  time_kernel("add", ceiling(n / 256), 256, x, y, cuda_like(x),
    sizes = n, is_right = function(out) all(out == x + y)
  )
  time_kernel("total", 4096, 256, x, cuda_zeros(1),
    sizes = n, is_right = function(out) abs(out[[1]] / sum(x) - 1) < 1e-12
  )
  n <- 4096
  a <- cuda_rnorm(c(n, n), type = "float")
  b <- cuda_rnorm(c(n, n), type = "float")
  time_kernel("tiled", c(n, n) / side, c(side, side), a, b, cuda_like(a),
    sizes = c(n, n, n), is_right = function(out) max(abs(out - a %*% b)) < 0.01
  )
}

time_launches <- function() {
  x <- cuda_zeros(c(100, 100), "float")
  in_r <- cuda_kernel(function(x, n) {
    i <- (block_idx() - 1) * n + thread_idx()
    x[i] <- x[i] + (block_idx() + thread_idx() - 2)
  })
  launches <- function(bump, count) {
    for (i in seq_len(count)) bump[100, 100](x, 100L)
  }
  time <- function(workload, what, who, code, per) {
    report(workload, what, who, function() cuda_sync(code()), 9, per = per)
  }
  time("launch", "CUDA C", "rcudaenv", \() launches(in_c$bump, 1e4), 1e4)
  time("launch", "R", "rcudaenv", \() launches(in_r, 1e4), 1e4)
  kept <- in_c$bump[100, 100]
  time("launch", "brackets kept", "rcudaenv", per = 1e4, function() {
    for (i in seq_len(1e4)) kept(x, 100L)
  })

  graph <- cuda_capture(launches(in_c$bump, 100))
  replays <- function() for (i in 1:100) cuda_launch(graph)
  time("graph", "100 kernels", "rcudaenv", replays, 100)
  time("graph", "100 kernels", "launches", \() launches(in_c$bump, 1e4), 100)
}

# Each has a new constant, so that no cache has it.
time_compiling <- function() {
  x <- cuda_zeros(1000)
  report("compile", "first launch", "rcudaenv", repeats = 7, function() {
    shift <- as.numeric(Sys.time())
    kernel <- cuda_kernel(function(x, y, out) {
      for (i in grid_stride(length(x))) out[i] <- x[i] + y[i] + shift
    })
    cuda_sync(kernel[4, 256](x, x, x))
  })
}

report_machine()
time_launches()
time_kernels()
time_compiling()
