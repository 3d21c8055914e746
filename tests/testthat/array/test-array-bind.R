parts <- list(
  7L, c(a = 0.5, b = 2), 1:3, logical(), matrix(1:4, 2),
  matrix(1:6, 3, dimnames = list(c("p", "q", "r"), c("u", "v")))
)

test_on_devices("arrays join as in R", {
  for (x in parts) {
    for (y in parts) {
      expect_as_in_r(c(x, z = y, NULL), x = x, y = y, device = device)
      expect_as_in_r(cbind(y, x), x = x, device = device)
      expect_as_in_r(rbind(x[], z = y), x = x, y = y, device = device)
    }
  }
  floats <- cuda_zeros(c(2, 2), "float", device)
  expect_identical(type_of(cbind(1, floats)), "float")
  expect_argument_error(c(floats, "a"), "must be numeric")
})

test_on_devices("other base functions see the data, and not the handle", {
  square <- matrix(c(1, NA, 3, 4), 2, dimnames = list(c("p", "q"), c("p", "q")))
  for (x in c(parts[-1], list(square, array(1:2, c(1, 2, 1))))) {
    for (f in c(drop, diag, format, as.character, function(x) rep(x, 2))) {
      expect_as_in_r(f(x), x = x, device = device)
    }
    on <- cuda_array(x, device = device)
    expect_identical(as.list(on), as.list(x))
    expect_identical(summary(on), summary(x))
    expect_identical(quantile(on, na.rm = TRUE), quantile(x, na.rm = TRUE))
  }
  expect_as_in_r(na.omit(x)[, 1], x = square, device = device)
  expect_as_in_r(mean(na.omit(x)), x = c(1, NA, 5), device = device)
})
