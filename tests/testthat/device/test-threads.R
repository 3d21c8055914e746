threads_in_use <- function() cpp_setup()$threads

test_that("the option sets the threads, but R CMD check gets two", {
  withr::local_options(rcudaenv.threads = 5)
  variables <- c("_R_CHECK_PACKAGE_NAME_", "_R_CHECK_LIMIT_CORES_")
  withr::local_envvar(setNames(c(NA, NA), variables))
  expect_identical(threads_in_use(), 5L)
  for (variable in variables) {
    withr::with_envvar(setNames("TRUE", variable), {
      expect_identical(threads_in_use(), 2L)
    })
  }
})

test_that("a container's quota is the least at any level of its group", {
  quota <- function(membership, ...) {
    root <- withr::local_tempdir()
    files <- c(list(...), membership)
    names(files) <- c(
      file.path("sys/fs/cgroup", ...names()), "proc/self/cgroup"
    )
    for (name in names(files)) {
      path <- file.path(root, name)
      dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
      writeLines(files[[name]], path)
    }
    cpp_cpu_quota(root)
  }
  expect_identical(quota("0::/", cpu.max = "150000 100000"), 1.5)
  expect_identical(quota("0::/", cpu.max = "max 100000"), Inf)
  expect_identical(quota(
    "0::/pod/job:1/step",
    "pod/cpu.max" = "800000 100000", "pod/job:1/cpu.max" = "100000 50000",
    "pod/job:1/step/cpu.max" = "max 100000", "other/cpu.max" = "1000 100000"
  ), 2)
  expect_identical(quota(
    "5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/",
    "cpu/cpu.cfs_quota_us" = "-1", "cpu/cpu.cfs_period_us" = "100000",
    "cpu/job/cpu.cfs_quota_us" = "3000", "cpu/job/cpu.cfs_period_us" = "1000",
    "cpu/other/cpu.cfs_quota_us" = "1", "cpu/other/cpu.cfs_period_us" = "1000"
  ), 3)

  withr::local_options(rcudaenv.threads = NULL)
  expect_lte(threads_in_use(), ceiling(cpp_cpu_quota("")))
})

test_that("a wrong option is an error", {
  for (bad in list(0, 1.5, NA, "2", 1:2, 1e6)) {
    withr::local_options(rcudaenv.threads = bad)
    expect_argument_error(cudaLog(1, 1, 1, device = "cpu"), "rcudaenv.threads")
  }
})

test_that("CPU work and arrays carry on in a forked child", {
  skip_on_os("windows")
  withr::local_options(rcudaenv.threads = 2)
  t <- cuda_array(seq(0, 1, length.out = 1e6), device = "cpu")
  in_parent <- cudaLog(1:8, 8:1, t)
  expect_identical(in_forked_child(cudaLog(1:8, 8:1, t)), in_parent)
  expect_identical(cudaLog(1:8, 8:1, t), in_parent)
})

test_that("a forked child is refused the GPU, and leaves it unharmed", {
  skip_without_gpu()
  t <- cuda_array(1:3, device = "cuda")
  child <- in_forked_child({
    errors <- list(
      tryCatch(as.vector(t), error = identity),
      tryCatch(cudaLog(0, 1, t), error = identity),
      tryCatch(cuda_array(1, device = "cuda"), error = identity)
    )
    rm(t)
    gc()
    auto <- suppressWarnings(cudaLog(0, 1, 1:3, device = "auto"))
    list(errors = errors, auto = auto)
  })
  expect_identical(child$auto, 6)
  for (error in child$errors) {
    expect_s3_class(error, "rcudaenv_error_device")
    expect_match(conditionMessage(error), "forked child")
  }
  expect_identical(cudaLog(0, 1, t), 6)
})
