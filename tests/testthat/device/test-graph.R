test_on_devices("a graph runs nothing until launched, and sees new contents", {
  local_device(device)
  m <- matrix(c(2, 1, 0.5, 3), 2)
  steps <- function(a, b) {
    product <- crossprod(a %*% m + 1:2)
    b[2, ] <- colSums(t(product))
    cumsum(cuda_map(function(x, k) if (x > 0) sqrt(x) * k else 0, b, 2))
  }
  a <- cuda_array(m)
  count <- cuda_zeros(1)
  graph <- cuda_capture({
    result <- steps(a, a)
    adding_kernel[1, 1](count, 1, count)
    gc()
  })
  expect_identical(as.vector(count), 0)
  expect_failure_of(as.vector(result), "no values until", "capture")
  for (values in list(m, -m, m + c(Inf, 0))) {
    cuda_copy(a, values)
    expect_identical(expect_invisible(cuda_launch(graph)), graph)
    if (all(is.finite(values))) {
      expect_equal(as.vector(result), steps(values, values))
    }
  }
  cuda_launch(graph, times = 0)
  cuda_copy(a, m)
  cuda_launch(graph, cuda_stream(), times = 4)
  expect_identical(as.vector(count), 7)
})

test_on_devices("a graph keeps its arrays and kernels, until it is freed", {
  local_device(device)
  out <- cuda_zeros(1e4)
  gc()
  before <- cuda_memory()$used
  graph <- local({
    x <- cuda_array(as.double(1:1e4))
    new <- cuda_kernel(function(x, y) y[global_idx()] <- x[global_idx()] - 1)
    graph <- cuda_capture({
      new[100, 100](x + 1, out)
      code <- "__global__ void f(double* x, float by) { x[0] += by; }"
      cuda_module(code)$f[1, 1](out, 0.5)
    })
    cuda_free(x)
    graph
  })
  gc()
  others <- lapply(1:5, function(i) cuda_zeros(1e4))
  cuda_launch(graph)
  cuda_free(graph)
  expect_identical(as.vector(out), c(1.5, 2:1e4))
  rm(others)
  gc()
  expect_identical(cuda_memory()$used, before)
  expect_failure_of(cuda_launch(graph), "<cuda_graph> was freed", "array")
})

test_on_devices("the example's two streams give both roots", {
  local_device(device)
  example <- new.env()
  file <- system.file("examples", "quadratic.R", package = "rcudaenv")
  expect_output(source(file, example), "7 nodes")
  with(example, {
    roots <- sort(Re(polyroot(c(c0[[7]], b[[7]], a[[7]]))))
    expect_equal(c(low[[7]], high[[7]]), roots)
  })
})

test_on_devices("random numbers differ between replays, and follow the seed", {
  local_device(device)
  total <- cuda_zeros(5)
  graph <- cuda_capture({
    u <- cuda_runif(5)
    z <- cuda_rnorm(5)
    cuda_copy(total, total + u)
  })
  draws <- function(times = 1) {
    cuda_copy(total, 0)
    cuda_launch(graph, times = times)
    c(as.vector(u), as.vector(z))
  }
  first <- withr::with_seed(1, draws())
  expect_length(unique(c(first, draws(), draws())), 30)
  expect_identical(withr::with_seed(1, draws()), first)
  withr::with_seed(1, draws(times = 200))
  expect_lt(max(abs(as.vector(total) / 200 - 0.5)), 0.08)
})

test_on_devices("what can't be captured is an error that leaves all usable", {
  local_device(device)
  stream <- cuda_stream()
  other <- cuda_stream()
  x <- cuda_array(diag(2))
  outside <- cuda_record(cuda_event())
  inside <- cuda_event()
  ll <- cuda_loglik(function(y, mu) -(y - mu)^2, list(y = 1:3), c(mu = 0))
  refuses <- function(code, pattern) {
    expect_failure_of(cuda_capture(code, stream), pattern, "capture")
    expect_identical(with_stream(stream, sum(x + 1)), 6)
  }
  refuses(as.vector(x), "waits for the device")
  refuses(sum(x), "waits for the device")
  refuses(solve(x), "waits for the device")
  refuses(x[x > 0], "waits for the device")
  refuses(ll$value(), "waits for the device")
  refuses(cuda_map(sqrt, 1:3), "waits for the device")
  refuses(cuda_sync(stream), "waits for the device")
  refuses(cuda_sync(outside), "waits for the device")
  refuses(adding_kernel[1, 1](x, x, 0), "may write to `out`")
  refuses(cuda_capture(1), "inside another")
  refuses(with_stream(other, x + 1), "isn't part of the capture")
  refuses(cuda_wait(stream, outside), "from outside it")
  refuses(pattern = "isn't joined: nothing waits for its `sqrt`", {
    cuda_wait(other, cuda_record(inside, stream))
    with_stream(other, sqrt(x))
  })
  expect_failure_of(cuda_sync(inside), "in a capture", "capture")
  expect_failure_of(cuda_wait(other, inside), "in a capture", "capture")
  expect_error(cuda_capture(stop("oops"), stream), "oops")
  expect_identical(with_stream(other, sum(x)), 2)

  graph <- cuda_capture(stream = stream, mode = "relaxed", {
    y <- x * with_stream(other, sum(x))
    try(sum(y), silent = TRUE)
  })
  cuda_launch(graph)
  expect_identical(sum(y), 4)
})

test_on_devices("a replay reports failures and overflows", {
  local_device(device)
  x <- cuda_array(c(1, 2, 3))
  whole <- cuda_array(1:2)
  graph <- cuda_capture({
    y <- cuda_map(function(x) if (x > 0) x else stop("negative"), x)
    cuda_map(function(x) repeat if (x < 10) return(x), x)
    doubled <- whole * 2L
  })
  replay <- function() cuda_sync(cuda_launch(graph, times = 2))
  cuda_copy(x, c(1, -2, -3))
  expect_failure_of(replay(), 'stop."negative".` fails at element 2')
  cuda_copy(x, c(1, 2, 30))
  expect_failure_of(replay(), "at element 3.*end")
  cuda_copy(x, 1:3)
  expect_silent(replay())
  cuda_copy(whole, .Machine$integer.max)
  expect_warning(cuda_sync(cuda_launch(graph)), "overflow")

  graph <- cuda_capture(adding_kernel[1, 4](x, whole, x))
  expect_failure_of(replay(), "index 3 is out of range for `y`")
})

test_on_devices("explicit graphs follow `after` and their arrays, and nest", {
  local_device(device)
  x <- cuda_array(c(1, 2))
  graph <- cuda_graph()
  left <- cuda_node(graph, low <- x - 1)
  right <- cuda_node(graph, {
    slow_copy[1, 1](x, high <- cuda_like(x), 1e5)
    high <- high + 1
  })
  alone <- cuda_node(graph, "a \\ \"label\"", after = c(left, right))
  cuda_node(graph, cuda_copy(x, low + high), after = left)
  cuda_launch(graph, times = 2)
  expect_identical(as.vector(x), c(4, 8))
  expect_identical(
    graph_outline(graph)[c("from", "to")],
    list(from = c(1L, 2L, 1L, 2L), to = c(3L, 3L, 4L, 4L))
  )

  expect_error(cuda_node(graph, stop("oops")), "oops")
  cuda_node(graph, cuda_copy(x, -x), after = list(alone))
  cuda_launch(cuda_capture(cuda_launch(graph, times = 3)))
  expect_identical(as.vector(x), c(-32, -64))
  expect_argument_error(cuda_node(cuda_graph(), 1, after = left), "a node of")
  expect_argument_error(cuda_launch(graph, times = -1), "`times` must be")

  expect_output(print(graph), "5 nodes, 6 edges\n 1  low <- x - 1")
  file <- withr::local_tempfile()
  cuda_dot(graph, file)
  label <- r"(  n3 [label="\"a \\\\ \\\"label\\\"\""];)"
  expect_true(all(c(label, "  n2 -> n4;") %in% readLines(file)))
  withr::local_pdf(withr::local_tempfile())
  expect_silent(plot(graph))
  expect_silent(plot(cuda_launch(cuda_graph())))
})

test_that("a capture takes the device of its first work, and keeps to it", {
  skip_without_gpu()
  local_device("cuda")
  x <- cuda_zeros(1, device = "cpu")
  expect_output(print(cuda_capture(x + 1)), "on cpu: 1 node,")
  expect_failure_of(
    cuda_capture(list(x + 1, cuda_zeros(1))), 'capture is on "cpu"', "capture"
  )
})

test_that("a node that CUDA refuses is named", {
  skip_without_gpu()
  skip_if(as.numeric(cuda_devices()$compute_capability[1]) < 9, "no clusters")
  local_device("cuda")
  pairs <- cuda_module("__global__ void __cluster_dims__(2, 1, 1) f() {}")$f
  graph <- cuda_graph()
  cuda_node(graph, pairs[2, 1]())
  cuda_node(graph, pairs[3, 1]())
  expect_failure_of(cuda_launch(graph), "node 2 .`pairs.3, 1.", "capture")
  expect_identical(sum(cuda_zeros(1) + 1), 1)
})

test_on_devices("a capture starts on the stream that is current", {
  local_device(device)
  a <- cuda_zeros(1)
  b <- cuda_zeros(1)
  other <- cuda_stream()
  bump <- function(x) cuda_copy(x, x + 1)
  graph <- cuda_capture(mode = "relaxed", {
    with_stream(other, bump(a))
    bump(b)
  })
  cuda_launch(graph, times = 5)
  expect_identical(c(as.vector(a), as.vector(b)), c(1, 5))
  expect_failure_of(
    cuda_capture(with_stream(other, bump(a))), "isn't part of", "capture"
  )
  with_stream(other, cuda_launch(cuda_capture(bump(a))))
  expect_identical(as.vector(a), 2)

  first <- cuda_capture(twice <- 2 * a)
  second <- cuda_capture(more <- twice + 1)
  expect_failure_of(cuda_launch(second), "has no values", "capture")
  expect_failure_of(as.vector(more), "has no values", "capture")
  cuda_launch(first)
  cuda_launch(second)
  expect_identical(as.vector(more), 5)
})

test_that("a function in place of its code is an error", {
  expect_argument_error(cuda_capture(function() NULL), "the code itself")
})
