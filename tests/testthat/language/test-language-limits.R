skip_if(is_sanitized(), "a sanitizer needs more stack")
skip_on_cran() # many kernels to compile

# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

test_that("code that is too large or deep is refused quickly", {
  deep <- Reduce(function(code, i) call("sin", code), 1:3000, quote(x))
  f0 <- function(u) sin(u)
  for (i in 1:40) {
    inner <- as.name(paste0("f", i - 1))
    body <- bquote(.(inner)(u) + .(inner)(u + 1))
    assign(paste0("f", i), function_of("u", body, environment()))
  }
  nested <- Reduce(function(code, i) bquote(while (x > 0) .(code)), 1:8, quote(print(x)))
  time <- system.time({
    expect_refusal(!!deep, "2,500 deep")
    expect_refusal(f40(x), "expands to over")
    expect_refusal(!!nested, "`print(x)`")
    expect_refusal(sum(cumsum(x * 1:1e7)), "200,000")
    expect_refusal({ v <- 1; for (i in 1:1e8) v[i] <- x; v[1] }, "over")
    expect_refusal(sum(1:1e10), "1e9")
  })
  expect_lt(time[["user.self"]], 20)
})

test_that("a kernel that would take minutes is refused, and its cause quoted", {
  expect_too_large <- function(code, quoted) {
    error <- expect_error(code, class = "rcudaenv_error_compile")
    for (text in c(quoted, "too long to compile", "?cuda_limits")) expect_match(one_line(error), text, fixed = TRUE)
  }
  spread <- cuda_kernel(function(v) { h <- cumsum(rep(c(v[1], 1), 9000)); v[1] <- sum(h * rev(h)) })
  expect_too_large(spread[1, 1](cuda_array(1, device = "cpu")), "`rep(c(v[1], 1), 9000)`")
})

test_that("a thread may have many loads and stores", {
  lines <- lapply(1:400, function(k) bquote(out[i, .(k)] <- x[i, .(k)] * 2))
  double <- function_of(c("x", "out"), bquote({ i <- global_idx(); ..(lines) }, splice = TRUE), globalenv())
  out <- cuda_array(matrix(0, 2, 400), device = "cpu")
  cuda_kernel(double)[1, 2](cuda_array(matrix(1:800 / 2, 2), device = "cpu"), out)
  expect_equal(as.vector(out), 1:800)
})

test_on_devices("a sum of 2,000 terms is within the limits", {
  terms <- lapply(1:2000, function(i) bquote(.(i / 7) * a * x))
  body <- Reduce(function(sum, term) call("+", sum, term), terms)
  fn <- function_of(c("x", "a"), body, globalenv())
  ll <- cuda_loglik(fn, list(x = 1:2), c(a = 2), device = device)
  expect_equal(ll$value(), 6 * sum(1:2000) / 7)
})

# nolint end
