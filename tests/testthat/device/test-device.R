test_that("the suite runs on the device that RCUDAENV_DEVICE asks for", {
  expect_true(cuda_memory()$device %in% devices)
})

test_that("the argument beats the option, which beats the variable", {
  withr::local_envvar(RCUDAENV_DEVICE = "cpu")
  expect_identical(cuda_memory()$device, "cpu")
  withr::local_options(rcudaenv.device = "cuda:99")
  expect_error(cuda_memory(), class = "rcudaenv_error_device")
  expect_identical(cuda_memory("cpu")$device, "cpu")
})

test_that("a wrong device name is blamed on its source", {
  for (bad in list("gpu", "cuda:", "cuda:-1", "cuda:1x", "", NA, 0)) {
    expect_argument_error(cuda_memory(bad), '`device` must be "auto"')
  }
  withr::local_envvar(RCUDAENV_DEVICE = "tpu")
  expect_argument_error(cuda_memory(), "variable `RCUDAENV_DEVICE` must be")
  withr::local_options(rcudaenv.device = 1)
  expect_argument_error(cuda_memory(), "option `rcudaenv.device` must be")
})

test_that("only \"auto\" falls back, with one warning if there is a GPU", {
  result <- in_new_process(env = c(CUDA_VISIBLE_DEVICES = "-1"), function() {
    warnings <- 0
    used <- withCallingHandlers(
      replicate(3, cuda_memory("auto")$device),
      rcudaenv_warning_fallback = function(w) warnings <<- warnings + 1
    )
    error <- tryCatch(cudaLog(1, 1, 1, device = "cuda"), error = identity)
    list(used = used, warnings = warnings, error = error, gpus = cuda_devices())
  })
  expect_identical(result$used, rep("cpu", 3))
  expect_equal(result$warnings, as.numeric(has_nvidia_gpu()))
  expect_s3_class(result$error, "rcudaenv_error_device")
  expect_identical(result$gpus, cuda_devices()[0, ])
})

test_that("a GPU with no driver is seen on the bus", {
  root <- withr::local_tempdir()
  add_card <- function(slot, vendor, class) {
    folder <- file.path(root, "sys/bus/pci/devices", slot)
    dir.create(folder, recursive = TRUE)
    writeLines(vendor, file.path(folder, "vendor"))
    writeLines(class, file.path(folder, "class"))
  }
  add_card("intel-graphics", "0x8086", "0x030000")
  add_card("nvidia-audio", "0x10de", "0x040300")
  expect_false(has_nvidia_gpu(root))
  add_card("nvidia-gpu", "0x10de", "0x030200")
  expect_true(has_nvidia_gpu(root))
})

test_that("loading is silent, and touches no GPU", {
  skip_on_os(c("windows", "mac"))
  result <- callr::r(function() {
    said <- capture.output(library(rcudaenv), type = "message")
    list(said = said, maps = readLines("/proc/self/maps"))
  })
  expect_identical(result$said, character())
  expect_false(any(grepl("libcuda.so", result$maps, fixed = TRUE)))
})

test_on_devices("a device or an array can be waited for", {
  x <- cuda_array(1:3, device = device)
  expect_identical(expect_invisible(cuda_sync(x)), x)
  expect_identical(cuda_sync(device), device)
  expect_argument_error(cuda_sync(1), "`x` must be")
})
