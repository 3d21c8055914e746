skip_on_cran_without_gpu()
skip_if_not_installed("numDeriv")

test_on_devices("a group's vectors work as in R", {
  expect_cases_by_group(device = device, cases(
    y * a, y[1] + y[length(y)] * a, rev(y)^a, y[-1] * a, diff(y * a),
    c(a, y, b), y[k == 2] * a, rev(y[k > 1]) * y[k > 1] * a,
    ifelse(f == "u", y, a), b[as.integer(f)] * y,
    c(mean(y * a), max(y * a), min(y), prod(y / 2), which.max(y)),
    c(any(k == 3), all(k > 1)), cumsum(exp(a * y)), rev(cumsum(rev(y * a))),
    cumprod(y * a), cummax(y * a), head(y, 2) * a, tail(y, -1) * a,
    if (length(y) > 1) var(y * a) else 0, rep(b, length(y)),
    sapply(seq_along(y), function(i) sum(exp(-a * y[seq_len(i)])))
  ))
})

test_on_devices("a group's matrices work as in R", {
  expect_cases_by_group(device = device, cases(
    x %*% b, dim(x), x[, "dose"] * a, x[nrow(x), ] * b, t(x) * b, x * y * a,
    colSums(x * a), rowSums(exp(x * a)), colMeans(x) * b, crossprod(x * a),
    crossprod(x, y * a), y %*% x * b, cbind(1, x) %*% c(a, b), outer(y, b),
    x %*% outer(b, b), x[k == 1, , drop = FALSE] %*% b,
    solve(crossprod(x) + diag(2), b), matrix(y * a, length(y), 2),
    drop(x %*% b) * y, drop(y %*% x) * b, drop(t(x %*% b)), drop(x * a),
    c(x %*% b) + as.vector(x %*% b) * as.numeric(x %*% b), (x %*% b)[, 1] * y,
    length(dim(drop(x %*% b))), diff(drop(x %*% b)), drop(crossprod(y)) * b
  ))
})

test_on_devices("elements of a group's vectors can be replaced", {
  expect_cases_by_group(device = device, cases(
    replace(y, 1, a), replace(y, length(y), a), replace(y, k == 2, a),
    replace(y, -1, a * y[-1]), replace(y, k == 2, a * y[k == 2]),
    replace(y, rev(seq_along(y)), a * y),
    {
      x[, 2] <- y * a
      x[1, ] <- b
      x
    }
  ))
})

test_on_devices("a loop can build a group's vector or matrix", {
  expect_cases_by_group(device = device, order = 2, cases(
    {
      p <- rep(NA, length(y))
      for (t in seq_along(y)) p[t] <- if (k[t] == 1) a else y[t]^a
      p
    },
    {
      h <- y
      for (t in seq_along(y)[-1]) {
        if (k[t] == 3) next
        h[t] <- sin(a * h[t - 1]) + b[1] * h[t] + h[1]
      }
      c(h[length(h)], h)
    },
    {
      h <- numeric(length(y) + 1)
      for (t in seq_along(y)) {
        if (t == 1) h[1] <- a else h[t] <- h[t] * y[t]
        h[t + 1] <- h[t] * b[2] + 1
      }
      rev(h)
    },
    {
      e <- y
      if (length(y) > 2) {
        for (t in 3:length(y)) e[t] <- y[t] - sum(b * e[t - 1:2])
      }
      diff(e)
    },
    {
      m <- matrix(0, length(y), 2)
      m[1, ] <- b
      for (t in seq_len(nrow(m) - 1)) m[t + 1, ] <- rev(m[t, ]) * a + x[t, ]
      c(m[nrow(m), ], rowSums(m))
    },
    {
      m <- matrix(1, 3, length(y))
      for (t in seq_along(y)[-1]) {
        for (j in 1:3) m[j, t] <- m[k[t], t - 1] * a + j
      }
      m
    }
  ))
})

test_on_devices("a loop vector of 200,000 is read in one pass", {
  garch <- function(y, w) {
    h <- numeric(length(y))
    h[1] <- 1
    for (t in 2:length(y)) h[t] <- w[1] + w[2] * y[t - 1]^2 + w[3] * h[t - 1]
    sum(dnorm(y, 0, sqrt(h), log = TRUE) - cumsum(h) / 1e6) +
      sum(w[1] * y[y > 1] * y[y > 1])
  }
  data <- grouped_rows(c(2e5, 2, 5))
  start <- list(w = c(0.2, 0.1, 0.7))
  expect_groups_like_r(garch, data, start, device, order = 1)
  expect_row_error(
    cuda_loglik(garch, grouped_rows(2:1), start, group = "id", device = device),
    "group \"g2\".*index 2 is out of range"
  )
})

test_that("what a loop can't build is refused by name", {
  expect_refused <- function(code, pattern) {
    fn <- function_of(c("y", "k", "a"), substitute(code), globalenv())
    expect_error_of(
      cuda_loglik(fn, grouped_rows(2:3), c(a = 1), group = "id"),
      "compile", pattern
    )
  }
  expect_refused(pattern = "upwards at its counter", {
    for (t in length(y):1) y[t] <- a # nolint: seq_linter.
    sum(y)
  })
  expect_refused(pattern = "its counter plus a constant", {
    for (t in seq_along(y)) y[t] <- y[k[t]] * a
    sum(y)
  })
  expect_refused(det(outer(rep(y, 22), rep(y, 22))), "over 64 rows")
})

test_on_devices("a small matrix may have a row for each of the group's", {
  covariance <- function(y, a) exp(-a * abs(outer(y, y, "-"))) + diag(y * 0 + 1)
  normal <- function(y, k, a, b) {
    v <- covariance(y, a)
    -(log(det(v)) + sum((k - b) * solve(v, k - b))) / 2
  }
  start <- list(a = 0.5, b = 1)
  expect_groups_like_r(normal, grouped_rows(c(2, 3, 3)), start, device)
  expect_cases_by_group(device = device, sizes = 2:3, cases(
    solve(covariance(y, a)), solve(covariance(y, a), x),
    forwardsolve(t(chol(covariance(y, a))), y),
    chol2inv(chol(covariance(y, a))), matrix_exp(outer(y, k) / 4),
    determinant(diag(length(y)) + a)$modulus
  ))
})

test_on_devices("a vector may become a column on only one path", {
  filter <- function(y, a) {
    state <- c(0, 0)
    for (t in seq_along(y)) {
      if (y[t] > 1) state <- state + matrix(c(a, 1), 2, 1) * y[t]
      state <- rbind(c(a, 0.1), c(0, 0.5)) %*% state
    }
    sum(state)
  }
  expect_groups_like_r(filter, grouped_rows(1:5), list(a = 0.3), device, 1)
})

test_that("a determinant has no wrong derivative at a column of zeros", {
  derivatives <- function(m) {
    fn <- function(y, a) y * det(a)
    unname(cuda_loglik(fn, list(y = 1), list(a = m), check = FALSE)$gradient())
  }
  expect_equal(derivatives(matrix(c(0, 0, 3, 5), 2)), c(5, -3, 0, 0))
  expect_false(any(is.finite(derivatives(cbind(0, 1:3, c(2, 0, 1)))[1:3])))
})

test_on_devices("small matrices solve and factor as in R, with derivatives", {
  data <- list(x = c(-2, 0, 0.3, 5))
  par <- list(a = 0.7, b = c(0.2, -1, 0.5))
  general <- function(x, a, b) {
    rbind(c(x, 1, a), b * 2, c(a, x * b[1], 3))
  }
  positive <- function(x, a, b) crossprod(general(x, a, b)) + diag(3)
  expect_like_r(data = data, par = par, device = device, cases(
    solve(general(x, a, b)), solve(general(x, a, b), b),
    solve(positive(x, a, b), cbind(b, x)), det(general(x, a, b)),
    det(matrix(x, 2, 2)), determinant(general(x, a, b))$modulus,
    chol(positive(x, a, b)), chol2inv(chol(positive(x, a, b))),
    backsolve(positive(x, a, b), b, transpose = TRUE),
    forwardsolve(positive(x, a, b), b), solve(a, x),
    matrix_exp(general(x, a, b))
  ))
  expect_derivatives(data = data, par = par, device = device, cases(
    sum(solve(general(x, a, b), 1:3)), det(general(x, a, b)),
    sum(chol(positive(x, a, b)[1:2, 1:2])),
    matrix_exp(rbind(c(-a, a), c(0, -0.7)) * abs(x))[1, 2]
  ))
})

test_that("a matrix that can't be factored is an error that names the row", {
  data <- list(x = c(2, 1))
  try_with <- function(fn) cuda_loglik(fn, data, c(a = 1))
  expect_row_error(
    try_with(function(x, a) sum(solve(matrix(c(x, a, a, x), 2)))),
    "row 2.*singular"
  )
  expect_row_error(
    try_with(function(x, a) sum(chol(matrix(c(x, a, a, x), 2)))),
    "row 2.*positive definite"
  )
})
