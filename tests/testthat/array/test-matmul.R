products <- c(`%*%`, crossprod, tcrossprod)

test_on_devices("products have R's shapes, names and errors", {
  operands <- list(
    2, 1:3, c(a = 1, b = 2), numeric(), matrix(1:3, 1), matrix(1:3), matrix(4),
    matrix(0, 0, 3), matrix(0, 3, 0), array(1:3, c(1, 3, 1)),
    matrix(1:6 > 2, 2, dimnames = list(r = c("p", "q"), c = 1:3)),
    matrix(1:6 / 2, 3, dimnames = list(NULL, c("u", "v")))
  )
  for (f in products) {
    for (x in operands) {
      for (y in operands) {
        expect_as_in_r(f(x, y), x = x, y = y, device = device)
      }
      expect_as_in_r(f(x, 1:3), x = x, device = device)
      expect_as_in_r(f(diag(3), x), x = x, device = device)
    }
  }
  for (x in operands) {
    expect_as_in_r(crossprod(x), x = x, device = device)
    expect_as_in_r(tcrossprod(x), x = x, device = device)
  }
})

test_on_devices("missing and infinite values spread as in R", {
  x <- matrix(c(0, NA, 1, Inf, 0, 2, 0, 0, 3), 3)
  for (f in products) {
    expect_as_in_r(f(x, x), x = x, device = device, is_strict = FALSE)
    expect_as_in_r(f(x, diag(3)), x = x, device = device, is_strict = FALSE)
  }
})

test_on_devices("every method is right at sizes that fit no tile", {
  withr::local_seed(1)
  sizes <- list(
    c(1, 1, 1), c(32, 7, 32), c(3, 0, 2), c(5, 40000, 3), c(17, 9, 15),
    c(129, 65, 257), c(300, 1, 2)
  )
  for (size in sizes) {
    a <- as_float(random_matrix(size[1], size[2]))
    b <- as_float(random_matrix(size[2], size[3]))
    scale <- abs(a) %*% abs(b) + 1e-300
    methods <- c("blas", "grid", "tiled", if (length(scale) <= 1024) "block")
    for (method in methods) {
      product <- cuda_matmul(a, b, method, device = device)
      expect_true(is.matrix(product) && !isS4(product))
      expect_lt(max(abs(product - a %*% b) / scale), 2e-15)

      out <- cuda_copy(cuda_empty(dim(scale), "float", device), NaN)
      floats <- lapply(list(a, b), cuda_array, "float", device)
      cuda_matmul(floats[[1]], floats[[2]], method, out)
      expect_lt(max(abs(as.matrix(out) - a %*% b) / scale), 1e-6)
    }
  }
})

test_on_devices("floats keep all their digits", {
  withr::local_seed(1)
  x <- as_float(random_matrix(512, 512))
  product <- cuda_array(x, "float", device) %*%
    cuda_array(diag(512), "float", device)
  expect_identical(type_of(product), "float")
  expect_identical(as.matrix(product), x)
  square <- as.matrix(crossprod(product))
  expect_identical(square, t(square))
})

test_that("TF32 stays off where the environment asks for it", {
  skip_without_gpu()
  is_exact <- in_new_process(env = c(NVIDIA_TF32_OVERRIDE = "1"), function() {
    x <- cuda_rnorm(c(512, 512), type = "float", device = "cuda")
    all(x %*% cuda_array(diag(512), "float", "cuda") == x)
  })
  expect_true(is_exact)
})

test_on_devices("`out` is written in place, even if it is a factor", {
  x <- matrix(1:4 / 2, 2)
  for (method in c("blas", "block", "grid", "tiled")) {
    a <- cuda_array(x, device = device)
    same <- a
    cuda_matmul(a, a, method, out = a)
    expect_identical(as.matrix(same), x %*% x)
  }
  expect_argument_error(
    cuda_matmul(x, 1:2, out = a), "size 2 x 2, but the product"
  )
  expect_argument_error(cuda_matmul(x, x, out = a > 0), "can't hold")
  expect_argument_error(
    cuda_matmul(x, x, out = x), "`out` must be a <cuda_array>"
  )
})

test_that("one block's limit is explained", {
  expect_argument_error(
    cuda_matmul(diag(33), diag(33), "block"), "1089 elements.* 1024 threads"
  )
  expect_argument_error(cuda_matmul(1, 1, "fast"), "`method` must be")
  expect_argument_error(cuda_matmul(cars, 1:2), "`a` must be .* a data frame")
})
