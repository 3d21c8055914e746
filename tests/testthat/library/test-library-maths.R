test_that("maths functions match R in every mode", {
  expect_grids_match(maths_grids)
  expect_grids_match(maths_grids, quick = TRUE)
  expect_grids_match(maths_grids, quick = TRUE, constant = TRUE)
})

test_that("every function of the grids has R's signature", {
  names <- vapply(c(maths_grids, edge_grids), `[[`, "", "name")
  ours <- grep("^lib_[a-z]", unique(paste0("lib_", names)), value = TRUE)
  ours <- intersect(ours, ls(environment(lib_dnorm)))
  expect_gt(length(ours), 40)
  for (name in ours) {
    theirs <- formals(args(sub("^lib_", "", name)))
    theirs$... <- NULL # Newer versions of R add it to round().
    expect_identical(formals(name), theirs, label = name)
  }
})

test_that("whole results are exact", {
  for (quick in c(FALSE, TRUE)) {
    in_library_mode(quick = quick, {
      expect_identical(lib_lgamma(1:2), c(0, 0))
      expect_identical(lib_factorial(0:22), cumprod(c(1, 1:22)))
      expect_identical(lib_choose(52, 0:52), choose(52, 0:52))
      expect_identical(lib_lchoose(7, c(0, 7)), c(0, 0))
      expect_identical(lib_log(c(1000, 8), c(10, 2)), c(3, 3))
      expect_identical(elementwise(power, -2, 0:40), (-2)^(0:40))
      expect_identical(lib_tanpi(c(0.25, 1, 2.75)), c(1, 0, -1))
    })
  }
})

test_that("rounding gives R's bits", {
  withr::local_seed(1)
  digits <- sample(-3:8, 2000, replace = TRUE)
  ties <- (sample(1e5, 2000) + 0.5) / 10^digits
  expect_identical(lib_round(ties, digits), round(ties, digits))
  expect_identical(lib_signif(ties, digits), signif(ties, digits))
})

test_that("quick log1p() and expm1() keep their relative accuracy", {
  x <- c(10^-(1:20), seq(0.01, 0.9, by = 0.01))
  x <- c(x, -x)
  expect_relative(in_library_mode(lib_log1p(x), TRUE), log1p(x), 2e-15)
  expect_relative(in_library_mode(lib_expm1(x), TRUE), expm1(x), 2e-15)
})
