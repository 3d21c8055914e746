vector_subscripts <- list(
  2, c(3, 1, 1), 0, c(0, 2.9), -1, -(1:2), -c(6, 5), c(-2, 0, -99), -(1:6),
  c(-1, 2), c(-1, NA), 9, c(1, NA), NA, NA_integer_, TRUE, FALSE, Inf, -0.5,
  c(TRUE, NA, FALSE), 1:6 > 2, rep(c(TRUE, FALSE), 4), integer(), NULL, 2:8,
  "b", c("c", "zz", "a", "zz"), "", factor(c("x", "y")), list(1),
  cbind(2:1, c(3, 1)), cbind(c(0, NA, 1), 1), cbind(3, 1), cbind(-1, 1),
  cbind("p", "w"), cbind("p", "zz"), matrix(1:3, 1), matrix(1:6 > 4, 2)
)
sources <- list(
  c(1.5, NA, 3, 4, 5, 6), c(a = 1L, b = 2L, c = 3L, 4:6), logical(),
  matrix(1:6, 2, dimnames = list(r = c("p", "q"), c = c("u", "v", "w"))),
  array(1:6, 6, list(k = letters[1:6]))
)

test_on_devices("one subscript selects as in R", {
  for (x in sources) {
    for (i in vector_subscripts) {
      expect_as_in_r(x[i], x = x, device = device)
      if (is_numbers(i)) expect_as_in_r(x[i], x = x, i = i, device = device)
    }
    expect_as_in_r(x[], x = x, device = device)
    expect_as_in_r(rev(x), x = x, device = device)
    expect_as_in_r(tail(x, 2, keepnums = FALSE), x = x, device = device)
    for (i in list(2, "b", 9, 1:2)) {
      expect_as_in_r(x[[i]], x = x, device = device)
    }
  }
})

test_on_devices("one subscript assigns as in R", {
  for (x in sources) {
    for (i in vector_subscripts) {
      for (value in list(NA, c(0.5, 8), numeric())) {
        if (length(x) + length(value) == 0) next # R ignores the subscript
        expect_as_in_r(`[<-`(x, i, value = value), x = x, device = device)
        if (!is_numbers(i)) next
        expect_as_in_r(`[<-`(x, i, value = value),
          x = x, i = i, value = value, device = device
        )
      }
    }
    expect_as_in_r(`[<-`(x, , value = 1:2), x = x, device = device)
    expect_as_in_r(`[[<-`(x, 2, value = 0.5), x = x, device = device)
  }
})

test_on_devices("several subscripts select and assign as in R", {
  choices <- list(
    rlang::missing_arg(), 1, c(2, 2, 1), -1, 0, c(TRUE, FALSE), NA, "q"
  )
  matrices <- list(
    sources[[4]], matrix(1:6 / 2, 2, dimnames = list(NULL, c("p", "q", "r")))
  )
  for (x in matrices) {
    for (i in seq_along(choices)) {
      for (j in seq_along(choices)) {
        at <- function(f, x, ...) do.call(f, c(list(x), choices[c(i, j)], ...))
        expect_as_in_r(at(`[`, x), x = x, device = device)
        expect_as_in_r(at(`[`, x, drop = FALSE), x = x, device = device)
        expect_as_in_r(at(`[<-`, x, value = 9L), x = x, device = device)
        expect_as_in_r(at(`[<-`, x, list(value = 7:9)), x = x, device = device)
      }
    }
  }
  cube <- array(1:24, 2:4, list(c("p", "q"), NULL, letters[1:4]))
  expect_as_in_r(x[, 2, c("d", "a")], x = cube, device = device)
  expect_as_in_r(x[2, , 1], x = cube, device = device)
  expect_as_in_r(x[1, 1], x = cube, device = device)
  expect_as_in_r(x[3, 1, 1], x = cube, device = device)
  expect_as_in_r(x[rep(TRUE, 3), 1, 1], x = cube, device = device)
  expect_as_in_r(x[[2, 3, "b"]], x = cube, device = device)
  expect_as_in_r(
    x[rowSums(x) > 5, i], x = matrices[[1]], i = 3:2, device = device
  )
})

test_on_devices("the last of many equal positions wins", {
  withr::local_seed(1)
  i <- sample(100, 1e5, replace = TRUE)
  expect_as_in_r(replace(x, i, 1:1e5), x = 1:100, i = i, device = device)
})

test_on_devices("assignment leaves other names alone, and floats floats", {
  x <- cuda_array(1:3, "float", device)
  y <- x
  y[1] <- 0.5
  expect_identical(on_host(list(x, y)), list(c(1, 2, 3), c(0.5, 2, 3)))
  expect_identical(type_of(y), "float")
})

test_on_devices("shapes change as in R", {
  for (x in c(sources, list(array(1:6, 3:1), matrix(1:3300 / 2, 33)))) {
    expect_as_in_r(t(x), x = x, device = device)
    for (value in list(NULL, 6, 3:2, c(2, 2), c(-2, -3), NA)) {
      expect_as_in_r(`dim<-`(x, value), x = x, device = device)
    }
    expect_as_in_r(`names<-`(x, c("m", "n")), x = x, device = device)
    expect_as_in_r(`dimnames<-`(x, list(c("m", "n"))), x = x, device = device)
    expect_as_in_r(unname(x), x = x, device = device)
  }
})
