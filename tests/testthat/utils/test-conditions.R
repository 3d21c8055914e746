test_that("an error names the function that the user called", {
  called <- function(code) expect_error(code, class = "rcudaenv_error")$call
  expect_identical(called(cudaLog(list("x"), 1, 1))[[1]], quote(cudaLog))
  expect_identical(called(cuda_sync("cuda:99"))[[1]], quote(cuda_sync))
  expect_identical(
    called(cudaLog(1, 1, cuda_array("x")))[[1]],
    quote(cuda_array)
  )

  # The back end reports these by calling R.
  expect_identical(called(cuda_map(ptukey, 1, 2))[[1]], quote(cuda_map))
  kernel <- cuda_kernel(function() ptukey(1, 2, 9))
  expect_identical(called(kernel[1, 1]()), quote(kernel[1, 1]()))
  expect_identical(called(cuda_module("?"))[[1]], quote(cuda_module))
})

test_that("the user's text is shown, not run", {
  text <- "{stop('run')}"
  expect_argument_error(cuda_array(1, device = text), "\\{stop\\('run'\\)\\}")
  expect_argument_error(cudaLog(structure(list(text)), 1, 1), "\\{stop")
})
