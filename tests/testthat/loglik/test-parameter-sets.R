test_that("unequal lengths name the set", {
  expect_argument_error(
    cudaLog(list(1, 1:3), list(1, 1:2), 1),
    "In set 2, `a` has length 3 and `b` has length 2"
  )
  expect_argument_error(cudaLog(1:2, 1, 1), "In set 1, `a` has length 2")
  expect_argument_error(
    cudaLog(matrix(0, 2, 3), matrix(0, 2, 4), 1),
    "`a` has length 3 and `b` has length 4"
  )
  expect_argument_error(
    cudaLog(list(1, 2), list(1), 1),
    "Set 2 is missing from `b`"
  )
})

test_that("a set that isn't numbers is named", {
  for (bad in list("1", factor(1), NULL, list(1), Sys.Date(), 1i, sum)) {
    expect_argument_error(
      cudaLog(list(1, 2), list(1, bad), 1),
      "Set 2, `b\\[\\[2\\]\\]`, is"
    )
  }
  late <- c(as.list(1:99999), "x")
  expect_argument_error(cudaLog(late, late, 1), "`a\\[\\[100000\\]\\]`")
})

test_that("`a` and `b` must hold numbers", {
  expect_argument_error(cudaLog(c("1", "2"), 1:2, 1), "`a` must be .* not text")
  expect_argument_error(cudaLog(1, factor(1), 1), "`b` must be .* a factor")
  expect_argument_error(cudaLog(NULL, 1, 1), "`a` must be .* `NULL`")
  expect_argument_error(cudaLog(array(0, 1:3), 1, 1), "higher rank")
  expect_argument_error(cudaLog(data.frame(x = 1), 1, 1), "`as.matrix\\(\\)`")
  on_device <- cuda_array(1, device = "cpu")
  expect_argument_error(cudaLog(on_device, 1, 1), "`a` must be .*<cuda_array>")
})

test_that("a set has from 1 to 100,000 terms", {
  empty <- list(1, numeric())
  expect_argument_error(cudaLog(empty, empty, 1), "In set 2, .* have 0")
  expect_argument_error(cudaLog(1:1e10, 1:1e10, 1), "1 to 100,000 terms")
  expect_argument_error(cudaLog(0:1e5, 0:1e5, 1), "have 100,001")
})

test_that("`iterations` is a count within the sets", {
  a <- list(1, 2)
  expect_argument_error(cudaLog(a, a, 1, 3), "`iterations` is 3.* no set 3")
  for (bad in list(-1, 1.5, NA, Inf, "1", 1:2, TRUE, factor(1))) {
    expect_argument_error(cudaLog(a, a, 1, bad), "`iterations` must be one")
  }
})

test_that("sets beyond `iterations` are not read", {
  a <- list(1, NULL, "later")
  expect_identical(cudaLog(a, a, 2, 1, device = "cpu"), 3)
})
