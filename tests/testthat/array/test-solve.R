named <- matrix(c(4, 1, 1, 3), 2, dimnames = list(c("p", "q"), c("u", "v")))
hilbert <- function(n) 1 / (outer(1:n, 1:n, "+") - 1)
squares <- list(
  named, matrix(c(0L, 2L, 3L, 1L), 2), 4, 0, c(a = 2), 1:2, matrix(1:6, 2),
  matrix(0, 0, 0), matrix(c(1, 2, 2, 4), 2), matrix(c(1, 2, 2, 1), 2),
  diag(c(1, 1e-17)), 1e-300 * named, 1e300 * named, matrix(c(2, 99, 1, 2), 2)
)

test_on_devices("solvers have R's values, names and errors", {
  sides <- list(
    1:2, c(m = 1, n = 2), 1:3, 5, matrix(0, 2, 0),
    matrix(1:6, 2, dimnames = list(NULL, letters[1:3]))
  )
  for (a in squares) {
    expect_as_in_r(solve(a), a = a, device = device, tolerance = 1e-14)
    expect_as_in_r(chol(a), a = a, device = device, tolerance = 1e-14)
    for (b in sides) {
      expect_as_in_r(solve(a, b), a = a, device = device, tolerance = 1e-14)
      expect_as_in_r(solve(a, b), b = b, device = device, tolerance = 1e-14)
      if (!is.matrix(a)) next
      expect_as_in_r(backsolve(a, b), a = a, device = device, tolerance = 1e-14)
    }
  }
  expect_as_in_r(solve(a, tol = 0), a = diag(c(1, 1e-17)), device = device)
  # As in the reference LAPACK. With OpenBLAS, R lets the NA through.
  missing <- cuda_array(matrix(c(1, NA, NA, 1), 2), device = device)
  expect_argument_error(chol(missing), "order 2 is not positive")
})

test_on_devices("errors have R's words, and leave the matrix alone", {
  on <- function(x) cuda_array(x, device = device)
  singular <- on(matrix(c(1, 2, 2, 4), 2))
  expect_argument_error(solve(singular), "exactly singular: U\\[2,2\\] = 0")
  expect_argument_error(chol(singular), "order 2 is not positive definite")
  expect_identical(as.vector(singular), c(1, 2, 2, 4))
  expect_argument_error(solve(on(hilbert(13))), "computationally singular")
  expect_argument_error(solve(on(named * c(1, NA))), "missing or infinite")
  expect_argument_error(
    backsolve(on(diag(1:0)), 1:2), "singular matrix.*\\[2\\]"
  )
  expect_argument_error(chol(singular, pivot = TRUE), "`pivot` must be FALSE")
  expect_argument_error(
    solve(cuda_array(hilbert(8), "float", device)), "singular"
  )
})

test_on_devices("the condition number is LAPACK's estimate", {
  withr::local_seed(1)
  tiny <- 1e-9 * random_matrix(5, 5)
  for (a in list(hilbert(7), random_matrix(60, 60), tiny)) {
    on <- cuda_array(a, device = device)
    expect_error(solve(on, tol = 1.01 * rcond(a)), "computationally singular")
    expect_s4_class(solve(on, tol = 0.99 * rcond(a)), "cuda_array")
  }
})

test_on_devices("large systems are solved to the precision of their type", {
  withr::local_seed(1)
  a <- as_float(crossprod(random_matrix(600, 300)))
  a[lower.tri(a)] <- as_float(0.5 * a[lower.tri(a)])
  b <- as_float(random_matrix(300, 7))
  calls <- alist(
    solve(a), solve(a, b), chol(a), backsolve(a, b), forwardsolve(a, b[, 1]),
    backsolve(a, b, k = 100, upper.tri = FALSE, transpose = TRUE)
  )
  for (type in c("double", "float")) {
    arrays <- lapply(list(a = a, b = b), cuda_array, type, device)
    for (code in calls) {
      result <- eval(code, arrays)
      expect_identical(type_of(result), type)
      expect_equal(on_host(result), eval(code),
        tolerance = if (type == "float") 1e-5 else 1e-13
      )
    }
  }
})

test_that("work that the CPU cuts into parts gives R's answers", {
  skip_on_cran()
  withr::local_seed(1)
  on_cpu <- function(x) cuda_array(x, device = "cpu")
  expect_close <- function(ours, theirs) {
    expect_equal(as.matrix(ours), theirs, tolerance = 1e-9)
  }
  # Each is too much for one call of the reference BLAS, along another extent.
  for (extents in list(c(3e4, 70, 70), c(70, 3e4, 70), c(70, 70, 3e4))) {
    a <- matrix(rnorm(extents[1] * extents[2]), extents[1])
    b <- matrix(rnorm(extents[2] * extents[3]), extents[2])
    product <- a %*% b
    expect_close(on_cpu(a) %*% on_cpu(b), product)
    expect_close(crossprod(on_cpu(t(a)), on_cpu(b)), product)
    expect_close(tcrossprod(on_cpu(a), on_cpu(t(b))), product)
  }

  n <- 951
  a <- matrix(rnorm(n^2), n)
  b <- matrix(rnorm(n * 310), n)
  expect_close(solve(on_cpu(a), b), solve(a, b))
  a[, 900] <- 0
  expect_argument_error(solve(on_cpu(a), b), "U\\[900,900\\]")

  a <- toeplitz(0.9^(1:n))
  r <- chol(a)
  expect_close(chol(on_cpu(a)), r)
  for (transpose in c(FALSE, TRUE)) {
    expect_close(
      backsolve(on_cpu(r), b, transpose = transpose),
      backsolve(r, b, transpose = transpose)
    )
  }
  a[800, 800] <- -1
  expect_argument_error(chol(on_cpu(a)), "order 800")
})
