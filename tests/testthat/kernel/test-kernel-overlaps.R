test_on_devices("an array that is also the output keeps its values as input", {
  local_device(device)
  flip <- cuda_kernel(function(m, out) {
    out[global_idx(), ] <- rev(m[global_idx(), ])
  })
  plain <- matrix(as.double(1:8), 2)
  m <- cuda_array(plain)
  flip[1, 2](m, m)
  expect_identical(as.matrix(m), plain[, 4:1])
  graph <- cuda_capture(flip[1, 2](out = m, m = m))
  cuda_launch(graph, times = 3)
  expect_identical(as.matrix(m), plain)

  smooth <- cuda_kernel(function(x, out) {
    for (i in grid_stride(length(x) - 1)) out[i + 1] <- x[i] + x[i + 1]
  })
  values <- as.double(1:5000)
  x <- cuda_array(values)
  smooth[8, 32](x, x)
  expect_identical(as.vector(x), values + c(0, values[-5000]))

  twice <- cuda_kernel(function(x, out) {
    i <- global_idx()
    out[i] <- x[i] + 1
    out[i] <- out[i] * x[i]
  })
  x <- cuda_array(c(2, 3))
  twice[1, 2](x, x)
  expect_identical(as.vector(x), c(6, 12))
})

test_on_devices("elementwise work in place takes no copy", {
  local_device(device)
  add <- cuda_kernel(function(x, y, out) {
    i <- global_idx()
    if (i <= length(x)) out[i] <- x[i] + y[i]
  })
  x <- cuda_zeros(1e6) + 1
  for (kernel in list(add, adding_kernel)) {
    kernel[1, c(2, 3)](x, x, x) # three threads have each element
  }
  expect_identical(as.vector(x[1:3]), c(4, 4, 2))
  local_room(device, 1e6)
  for (kernel in list(add, adding_kernel)) kernel[n = 1e6](x, x, x)
  expect_identical(as.vector(x[1:3]), c(16, 16, 8))
})

test_on_devices("one array as two outputs is refused where it matters", {
  local_device(device)
  swap <- cuda_kernel(function(a, b) {
    first <- a[1]
    a[1] <- b[2]
    b[2] <- first
  })
  x <- cuda_array(c(1, 2))
  expect_argument_error(swap[1, 1](x, x), "`a` and `b` are the same memory")
  fill <- cuda_kernel(function(a, b) {
    a[1] <- 5
    b[2] <- 6
  })
  fill[1, 1](x, x)
  expect_identical(as.vector(x), c(5, 6))
})

test_on_devices("CUDA C shares memory as C does, but for `__restrict__`", {
  local_device(device)
  module <- cuda_module("
    #define FLIP out[0] = x[1]; out[1] = x[0];
    __global__ void plain(const double* x, double* out) { FLIP }
    __global__ void apart(const double* __restrict__ x, double* out) { FLIP }
    __global__ void both(double* x, double* __restrict__ out) { FLIP }")
  after <- function(kernel) {
    x <- cuda_array(c(1, 2))
    kernel[1, 1](x, x)
    as.vector(x)
  }
  expect_identical(after(module$plain), c(2, 2))
  expect_identical(after(module$apart), c(2, 1))
  expect_argument_error(after(module$both), "same memory.*__restrict__")
})
