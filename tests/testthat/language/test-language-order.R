# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

data <- list(
  x = c(0.5, NA, 2, -Inf), n = c(1, 0, 4, 5), f = factor(c("u", "v", NA, "w")),
  m = rbind(c(2, 0.5, -1, 7, 3), c(1, NA, 1, Inf, NaN), c(0, 4, 0, 4, -Inf), NA)
)
par <- list(a = 0.7, b = c(0.2, -0.4, 1.1))

test_on_devices("order and ranks follow R's rules for ties and NA", {
  long <- round(10 * sin(1:40))
  expect_like_r(data = data, par = par, device = device, tells_na = FALSE, cases(
    order(m), order(m, decreasing = TRUE, na.last = FALSE), order(m, na.last = NA), order(is.na(m), -m),
    sort(b * a), sort(m, TRUE, TRUE), sort(m[seq_len(n)]), sort(c(v = 2, u = 1))["u"], rank(m),
    rank(m, "keep", "min"), median(m), median(m[-1], na.rm = TRUE), quantile(m, c(0.3, NA), na.rm = TRUE),
    quantile(b)["25%"], median(long * a), is.unsorted(c(0, n, 4), strictly = TRUE)
  ))
})

test_that("the sorting network and quickselect put any vector in order", {
  for (n in 0:10) {
    x <- t(outer(seq_len(2^n) - 1, seq_len(n) - 1, function(u, k) u %/% 2^k %% 2))
    pairs <- sorting_network(n)
    for (k in seq_len(ncol(pairs))) {
      x[pairs[, k], ] <- rbind(x[pairs[1, k], ] & x[pairs[2, k], ], x[pairs[1, k], ] | x[pairs[2, k], ])
    }
    expect_true(all(diff(x) >= 0))
  }
  withr::local_seed(1)
  for (n in c(2, 33, 50)) {
    x <- sample(c(1:9, NA), n, replace = TRUE)
    expect_identical(sorted_positions(x, TRUE), order(x))
  }
})

test_on_devices("values are found as in R", {
  cuts <- c(-1, 0, 0.5, 0.5, 4)
  day <- as.Date("2020-01-01")
  many <- seq(-2, 4, 0.01)
  expect_like_r(data = data, par = par, device = device, cases(
    match(x, m), match(x, c(1, NA, 2, 2), 0), match(f, c("w", "u", NA)), match("v", f), match(n, 500:1),
    duplicated(m[1:3]), unique(m[1:3]), setdiff(n, 4:5), tabulate(n, 2), findInterval(x, many),
    findInterval(n, cuts, left.open = TRUE), findInterval(n, cuts, rightmost.closed = TRUE),
    findInterval(x, cuts, all.inside = TRUE), findInterval(x, sort(b)), cut(n, c(0, 1, 4), include.lowest = TRUE),
    cut(x, c(-Inf, 0.5, 2), right = FALSE) == "[0.5,2)", findInterval(day + n, day + 0:2)
  ))
})

test_on_devices("what is sorted has derivatives", {
  skip_if_not_installed("numDeriv")
  rows <- list(x = c(0.5, 2), n = c(3, 6))
  expect_derivatives(data = rows, par = par, device = device, order = 1L, cases(
    sum(sort(b * x)^2 * 1:3), quantile(b^2, a)[[1]], median(sin(a * seq_len(n)))
  ))
})

test_that("what can't be ordered is refused by name", {
  expect_refusal(order(as.character(f)), "not text")
  expect_refusal(rank(b, ties.method = "random")[1], "at random")
  expect_refusal(quantile(b, 0.5, type = 2), "`type = 7`")
  expect_refusal(sort(b, partial = 1)[1], "`partial`")
  expect_refusal(match(x, b, incomparables = 1), "`incomparables`")
  fails <- function(fn, message) {
    expect_error(cuda_loglik(fn, list(x = c(1, NaN)), list(b = c(2, 1)), device = "cpu"), message)
  }
  fails(function(x, b) sort(b / (b - 2) * 0)[1], "would drop an NA")
  fails(function(x, b) findInterval(1, b), "must be sorted")
})

# nolint end
