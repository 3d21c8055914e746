# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

test_that("what isn't supported is refused, and quoted", {
  expect_refusal(ptukey(x, 3, a), "`ptukey(x, 3, a)`", "isn't supported")
  expect_refusal(1 + sum(sapply(1:n, function(i) rnorm(i))), "`rnorm(i)`")
  expect_refusal(if (x > 9) print(x) else 0, "`print(x)`")
  expect_refusal(no_such_function(x), "`no_such_function` isn't found")
  expect_refusal(x + no_such_name, "`x + no_such_name`", "isn't found")
  expect_refusal(!!str2lang("nopackage::f(x)"), "nopackage", "isn't installed")
  expect_refusal(a <<- x, "`a <<- x`", "outside itself")
  expect_refusal(dt(x, 3, ncp = a), "`dt(x, 3, ncp = a)`", "ncp")
  expect_refusal(dnorm(x, sigma = a), "`dnorm(x, sigma = a)`", "`sigma`")
  expect_refusal(pnorm(x, l = TRUE), "more than one")
  expect_refusal(dpois(x), "`dpois(x)`", "`lambda` is missing")
  expect_refusal(mean(b, trim = 0.1), "`trim`")
  expect_refusal(f * a, "`f * a`", "a factor")
  expect_refusal(f > "u", "ordered")
  expect_refusal(x + "1", "text")
  expect_refusal(x + 1i, "`x + (0+1i)`")
  expect_refusal(b * x, "one number", "length 3")
  expect_refusal(if (b > x) 1 else 0, "A condition must be one number")
  expect_refusal(m %*% b, "`m %*% b`", "1 x 2 and 3 x 1 don't conform")
  expect_refusal(sum(matrix(x, 2, 2) + matrix(a, 4, 2)), "different dimensions")
  expect_refusal(b[1, 2], "2 subscripts")
  expect_refusal(b[c(-1, 2)], "mix")
  expect_refusal(b$u, "needs a list")
  expect_refusal(sum(matrix(0, n, n)), "size of a matrix")
  expect_refusal(sum(b, na.rm = x > 0), "`na.rm` can't depend")
  expect_refusal(break, "inside a loop")
  expect_refusal({ v <- NULL; for (i in 1:n) v <- c(v, i); sum(v) }, "`v`", "one length")
  expect_refusal({ v <- 1; while (sum(v) < x) v <- c(v, 1); sum(v) }, "`v`", "one length")
  expect_refusal({ v <- 1; repeat v <- c(v, 1) }, "`v`", "one length")
})

test_that("recursion is refused", {
  fact <- function(k) if (k <= 1) 1 else k * fact(k - 1)
  is_even <- function(k) if (k == 0) TRUE else is_odd(k - 1)
  is_odd <- function(k) if (k == 0) FALSE else is_even(k - 1)
  again <- function(g, k) g(g, k)
  own_default <- function(u = u) u
  expect_refusal(fact(n), "`fact(k - 1)`", "Recursion")
  expect_refusal(is_even(n), "Recursion")
  expect_refusal(again(again, n), "Recursion")
  expect_refusal(own_default(), "depends on itself")
})

test_on_devices("a mistake in one row is an error that names it", {
  check_range <- function(u) if (u > 1) stop("too large: ", u) else u
  long <- 1:100 / 2
  # Each fails where `bad` is 1, and its name is part of the message.
  mistakes <- cases(
    "index 4 is out of range, which is 1 to 3" = b[3 + bad],
    "index 0 is out" = b[1 - bad],
    "index 3 is out" = diag(2)[1, 2 + bad],
    "index 101 is out" = sum(long[1:(100 + bad)]),
    "index 101 is out" = sum(long[1:100 + bad]),
    "index 101 is out" = { s <- 0; for (i in 1:100) s <- s + long[i + bad]; s },
    "index 101 is out" = { v <- long[1:100 + bad]; s <- 0L; for (i in 1:50) s <- s + v[100]; s },
    "index 4 is out" = { b[3 + bad] <- 1; 0 },
    "index 4 is out" = sum(sapply(1:(3 + bad), function(i) b[i])),
    "index 3 is out" = list(1, 2)[[2 + bad]],
    "mix negative numbers with 1" = sum(b[-(1:(1 - 2 * bad))]),
    "no multiple" = { b[seq_len(2 + bad)] <- 1:2; 0 },
    "too large" = check_range(1 + bad),
    "not TRUE" = { stopifnot(bad == 0); 0 },
    "condition is NA" = if (sqrt(-bad) > 0) 1 else 0,
    "condition is NA" = { i <- 0; while (log(1 - 2 * bad) + i < 2) i <- i + 1; i },
    "not -1" = sum(seq_len(-bad)),
    "`y` isn't found" = { if (bad == 0) y <- 1; y },
    "one number, not 0" = if (bad == 0) 1,
    "give `NULL`" = { s <- 0; for (i in seq_len(2 + bad)) s <- s + switch(i, 1, 2); s }
  )
  rows <- list(bad = c(0, 0, 1, 1), .case = rep(1, 4))
  par <- list(b = 1:3 / 2)
  ll <- gated_loglik(switch_among(mistakes), rows, par, device, environment())
  for (i in seq_along(mistakes)) {
    rows$.case[] <- i
    chosen <- update(ll, data = rows)
    for (run in chosen[c("value", "rows", "gradient")]) {
      error <- expect_error(run(c(par, .on = 1)), class = "rcudaenv_error_row")
      expect_match(one_line(error), "in row 3.", fixed = TRUE)
      expect_match(one_line(error), names(mistakes)[i], fixed = TRUE)
    }
  }
})

test_on_devices("an endless loop ends in an error", {
  fn <- function(x, a) {
    while (x != 0) x <- x - a
    0
  }
  ll <- cuda_loglik(fn, list(x = c(2, 3)), c(a = 1), device = device)
  expect_error(ll$value(2), "row 2", class = "rcudaenv_error_row")

  on_parameters <- function(x, a) {
    while (a > 0) a <- a + 1
    x
  }
  expect_error(
    cuda_loglik(on_parameters, list(x = 1), c(a = 1), device = device),
    "without ending"
  )
})

test_that("?cuda_language names every supported function", {
  page <- tools::Rd_db("rcudaenv")[["cuda_language.Rd"]]
  skip_if(is.null(page), "installed without help")
  code <- function(x) {
    if (identical(attr(x, "Rd_tag"), "\\code") || identical(attr(x, "Rd_tag"), "\\verb")) {
      paste(unlist(x), collapse = "")
    } else if (is.list(x)) {
      unlist(lapply(x, code))
    }
  }
  expect_identical(setdiff(names(supported_functions()), code(page)), character())
})

test_that("a matrix column is said to be one row, and a date not to be text", {
  expect_refusal(-nrow(m) * a, "one row of the matrix `m`")
  expect_refusal(sum(m[1:ncol(m)]), "`length(m)`") # nolint: seq_linter.
  expect_refusal(m[, 1], "one row of the matrix `m`", "`m[j]`")
  expect_error(
    cuda_loglik(function(day, a) a * (day > "2021-09-01"), list(day = Sys.Date()), c(a = 1), device = "cpu"),
    "as.Date", class = "rcudaenv_error_compile"
  )
})

# nolint end
