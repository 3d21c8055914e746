test_on_devices("kernels see the data row-major, with its sizes defined", {
  data <- cuda_data(3, 4, 10, device)
  x <- array(1:24 + 0, c(3, 4, 2))
  data$add("x", x)
  data$add("gain", 0.1, "double")
  data$add("calls", 0L)
  module <- data$module("
    // get_flattened_array_index(a, b) { is only in a comment
    __global__ void mark(float* x, double gain, int num_agents, int* calls) {
      const int dim[] = {N_ENVS, num_agents, 2};
      const int index[] = {(int)blockIdx.x, (int)threadIdx.x, 1};
      x[get_flattened_array_index(index, dim, 3)] =
          gain * (100 * blockIdx.x + threadIdx.x + EPISODE_LENGTH);
      atomicAdd(calls, 1);
    }")
  data$launch(module$mark)
  data$push("gain", 1)
  data$launch(module$mark, args = c("x", "gain", "n_agents", "calls"))
  x[, , 2] <- outer(100 * 0:2, 0:3 + 10, "+")
  expect_identical(data$pull("x"), x)
  expect_identical(data$pull("calls"), 24L)
  expect_identical(as.array(data$array("x")), aperm(x))
  expect_identical(
    data$meta, list(n_envs = 3L, n_agents = 4L, episode_length = 10L)
  )
  expect_output(
    print(data), "3 environments of 4 agents.*x: float \\[3 x 4 x 2\\]"
  )

  own <- data$module("
    __device__ int get_flattened_array_index(const int* i, const int* d, int n)
    { return 7; }
    __global__ void set(int* calls, int to) {
      *calls = to * get_flattened_array_index(0, 0, 0);
    }")
  data$add("to", 2)
  data$launch(own$set, threads = 1)
  cuda_copy(data$array("to"), 3)
  data$launch(own$set, threads = 1)
  expect_identical(data$pull("calls"), 21L)
  expect_error_of(data$module("\nint x = y;"), "compile", "Line 2")
})

test_on_devices("a reset restores the environments that are chosen", {
  data <- cuda_data(3, 2, 10, device)
  start <- matrix(1:6, 3)
  data$add("done", c(0L, 0L, 0L), reset = TRUE)
  data$add("x", start, reset = TRUE)
  data$add("kept", start)
  after_reset <- function(which) {
    for (name in c("x", "kept")) data$push(name, -start)
    data$push("done", c(0, 1, 1))
    data$reset(which)
    expect_identical(data$pull("kept"), -start)
    sign(data$pull("x") / start)[, 2]
  }
  expect_identical(after_reset(NULL), c(1, 1, 1))
  expect_identical(after_reset("done"), c(-1, 1, 1))
  expect_identical(data$pull("done"), integer(3))
  expect_identical(after_reset(data$array("done")), c(-1, 1, 1))
  expect_identical(after_reset(2), c(-1, 1, -1))
  expect_identical(after_reset(c(TRUE, FALSE, FALSE)), c(1, -1, -1))
})

test_on_devices("the log gives back an episode", {
  data <- cuda_data(2, 3, 4, device)
  x <- array(1:12, c(2, 3, 2))
  data$add("x", x, log = TRUE)
  data$add("done", c(FALSE, TRUE), log = TRUE)
  for (step in c(0, 1, 2, 4)) {
    data$push("x", x * step)
    data$log(step)
  }
  expect_equal(data$pull_log("x", 2), outer(c(0:2, NA, 4), x[2, , ]))
  expect_identical(data$pull_log("done", 2), c(TRUE, TRUE, TRUE, NA, TRUE))
  data$log(0)
  expect_equal(data$pull_log("x"), outer(4, x[1, , ]))
  expect_argument_error(
    data$log(5), "`step` must be a whole number from 0 to 4"
  )
})

test_that("wrong data are named", {
  data <- cuda_data(2, 2000, 4)
  data$add("x", matrix(0L, 2, 3))
  expect_argument_error(data$add("x", 1), "already")
  expect_argument_error(data$add("y", "a"), "`value` must be numeric")
  expect_argument_error(
    data$add("y", 1:3, reset = TRUE), "first dimension of 2"
  )
  expect_argument_error(data$add("y", 0.5, "integer"), "`0.5` isn't one")
  expect_argument_error(data$pull("y"), 'nothing named "y"')
  expect_argument_error(data$push("x", matrix(0, 3, 2)), "2 x 3, not .* 3 x 2")
  expect_argument_error(data$pull_log("x"), "log = TRUE")
  expect_argument_error(data$launch(cuda_kernel(\(x) NULL)), "2,000 agents")
  expect_argument_error(cuda_data(1, 1.5, 1), "`n_agents` must")
})

test_on_devices("the example adds each cell's environment and agent", {
  local_device(device)
  example <- new.env()
  sys.source(system.file("examples", "agents.R", package = "rcudaenv"), example)
  result <- example$time_launches(3, 4, launches = 10)
  expect_identical(result$x, 11 * outer(0:2, 0:3, "+"))
})
