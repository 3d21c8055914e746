test_that("the report names the GPU, or the problem and its cure", {
  withr::local_options(rcudaenv.device = "auto", rcudaenv.threads = 1)
  expect_output(cuda_sitrep(), "CPU: +1 thread, ")
  expect_output(
    cuda_sitrep(),
    if (cuda_available()) {
      "GPU: +cuda:0, .*Default: +cuda:0"
    } else {
      "Problem: +\\w.*Cure: +\\w.*Default: +cpu"
    }
  )
})

test_that("wrong options are reported, not raised", {
  withr::local_options(rcudaenv.device = "gpu", rcudaenv.threads = 0)
  expect_output(cuda_sitrep(), "rcudaenv.threads.*rcudaenv.device")
})
