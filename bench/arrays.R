# Arrays, products and cuda_map(). Usage: arrays.R cuda | cpu | ladder
library(rcudaenv)
source("bench/timing.R")
set.seed(1)

time_array <- function(workload, what, call, ..., who = "rcudaenv") {
  report(workload, what, who, function() cuda_sync(call()), ...)
}

root <- function(a, b, c) (-b + (b * b - 4 * a * c)^0.5) / (2 * a)

check_product <- function(a, b, product) {
  expected <- as.matrix(a[1:4, ]) %*% as.matrix(b[, 1:4])
  stopifnot(all.equal(product[1:4, 1:4], expected, tolerance = 1e-5))
}

square <- function(n, type) cuda_rnorm(c(n, n), type = type)

time_products <- function() {
  types <- c(float64 = "double", float32 = "float")
  for (name in names(types)) {
    for (n in c(512, 8192)) {
      a <- square(n, types[[name]])
      b <- square(n, types[[name]])
      check_product(a, b, a %*% b)
      repeats <- if (n == 512) 300 else 20
      call <- function() cuda_sync(a %*% b)
      report("matmul", paste(name, n), "rcudaenv", call, repeats)
    }
  }
  a <- square(4096, "float")
  b <- square(4096, "float")
  check_product(a, b, cuda_matmul(a, b, "tiled"))
  time_array("tiled", "float32 4096", function() cuda_matmul(a, b, "tiled"))
  time_array("tiled", "float32 4096", function() a %*% b, who = "cuBLAS")
}

time_elementwise <- function() {
  x <- lapply(c(1, 5, 1), function(low) cuda_runif(1e8, low, low + 1))
  first <- lapply(x, function(x) as.vector(x[1:100]))
  call <- function() cuda_map(root, x[[1]], x[[2]], x[[3]])
  stopifnot(all.equal(call()[1:100], do.call(root, first), tolerance = 1e-14))
  time_array("quadratic", "value", call)
  time_array("x + y", "1e8", function() x[[1]] + x[[2]])
}

time_sums <- function() {
  x <- cuda_runif(1e8)
  stopifnot(all.equal(sum(x), sum(as.vector(x)), tolerance = 1e-14))
  report("sum", "1e8", "rcudaenv", function() sum(x))
  for (size in c("1e4 x 1e4", "1e7 x 10", "10 x 1e7")) {
    dim(x) <- as.numeric(strsplit(size, " x ")[[1]])
    stopifnot(all.equal(sum(colSums(x)), sum(rowSums(x)), tolerance = 1e-14))
    time_array("colSums", size, function() colSums(x))
    time_array("rowSums", size, function() rowSums(x))
  }
}

time_on_cpu <- function() {
  x <- lapply(c(1, 5, 1), function(low) runif(1e8, low, low + 1))
  ours <- function() cuda_map(root, x[[1]], x[[2]], x[[3]])
  stopifnot(all.equal(ours(), do.call(root, x), tolerance = 1e-14))
  # R is slow at `^0.5`, so it gets sqrt().
  by_r <- function(a, b, c) (-b + sqrt(b * b - 4 * a * c)) / (2 * a)
  time <- function(who, call) report("quadratic", "value", who, call, 5, 1, gc)
  time("rcudaenv", ours)
  time("base R", function() by_r(x[[1]], x[[2]], x[[3]]))
}

# The figures of the vignette on matrix products.
time_ladder <- function() {
  for (n in 2^(4:13)) {
    a <- square(n, "float")
    b <- square(n, "float")
    out <- cuda_like(a)
    for (method in c(if (n <= 32) "block", "grid", "tiled", "blas")) {
      call <- function() cuda_matmul(a, b, method, out)
      check_product(a, b, call())
      time_array(method, n, call, if (n > 1024) 5 else 100, warm_up = 1)
    }
  }
}

job <- commandArgs(TRUE)[1]
options(rcudaenv.device = if (job == "cpu") "cpu" else "cuda")
if (job == "cpu") options(rcudaenv.threads = 2)
report_machine()
switch(job,
  cuda = {
    time_products()
    time_elementwise()
    time_sums()
  },
  cpu = time_on_cpu(),
  ladder = time_ladder()
)
