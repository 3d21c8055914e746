# Users' functions that are called so often that they are compiled once.
skip_on_cran() # many kernels to compile
skip_if_not_installed("numDeriv")

test_on_devices("code grows with the helpers, and not with their calls", {
  model <- function(depth) {
    helpers <- lapply(seq_len(depth), function(k) {
      below <- as.name(paste0("f", k - 1))
      bquote(.(as.name(paste0("f", k))) <- function(u) {
        half_way <- .(below)(u)
        .(below)(half_way)
      })
    })
    function_of(c("x", "a"), env = globalenv(), bquote(splice = TRUE, {
      f0 <- function(u) {
        if (u > 8) stop("Too large.")
        u + sin(a * u + x) / 1e3
      }
      ..(helpers)
      .(as.name(paste0("f", depth)))(x)
    }))
  }
  lls <- lapply(c(11, 14), function(depth) {
    unchecked_loglik(model(depth), list(x = c(1, 2)), c(a = 1), NULL, device)
  })
  sizes <- vapply(lls, function(ll) nchar(ll$code("ir")), 0)
  expect_lt(sizes[2], 1.5 * sizes[1])
  fn <- model(11)
  plain <- function(a) fn(1, a) + fn(2, a)
  expect_equal(unname(lls[[1]]$gradient()), numDeriv::grad(plain, 1))
  expect_error(
    update(lls[[1]], data = list(x = c(1, 7.5)))$gradient(),
    "Too large", class = "rcudaenv_error_row"
  )
})

test_that("a helper's densities don't underflow, however many there are", {
  steps <- rep(list(quote(mean <- mean + (mean - x) / 999)), 32)
  density <- function_of(c("x", "mean"), env = globalenv(), as.call(
    c(quote(`{`), steps, quote(dnorm(x, mean)))
  ))
  calls <- lapply(60:1, function(k) bquote(density(x, x / .(k + 1))))
  total <- Reduce(function(x, y) call("+", x, y), calls)
  fn <- function_of("x", call("log", total), environment())
  expected <- dnorm(49.5 * (1000 / 999)^32, log = TRUE) # the largest by far
  expect_equal(as.vector(cuda_map(fn, 99, .device = "cpu")), expected)
})
