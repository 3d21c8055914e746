# What a function reads from outside itself: tables, settings and other code.

skip_on_cran() # many kernels to compile

# The cases are R as users write it, a program to a line.
# nolint start: brace_linter, line_length_linter, semicolon_linter.

test_on_devices("outside data frames and tables have R's shapes", {
  d <- data.frame(u = c(2, 5, 7), v = 4:6)
  nested <- list(d = d, none = d[0, ])
  counts <- table(c(1, 1, 2, 5))
  fit <- stats::lm(v ~ u, d)
  expect_like_r(data = list(i = 1:2), par = list(a = 1), device = device, cases(
    nrow(d), NROW(d), ncol(d), NCOL(d), dim(d), length(d), d[["u"]][i], d$v[i],
    d[[i]], sapply(d, sum), dim(nested$d), dim(nested$none), is.null(dim(d)),
    { d$w <- d$u * a; c(dim(d), d$w) }, { d$u <- NULL; dim(d) },
    nrow(counts), ncol(counts), dim(counts), NROW(counts), NCOL(counts),
    dim(counts / a), dim(as.vector(counts)), counts[i], cbind(counts, 1),
    fit$coefficients[i], dim(fit$model)
  ))
})

test_that("a list that isn't what it seems is refused", {
  d <- data.frame(u = c(2, 5, 7))
  version <- numeric_version("1.2.3")
  expect_refusal(d[1, 1] * a, "`d[1, 1]`", "a data frame")
  expect_refusal({ d$w <- a; sum(d$w) }, "one value for each row")
  expect_refusal(length(version[[1]]) * a, "`version`", "<numeric_version>")
})

test_that("numbers become labels as in R, whatever the decimal mark", {
  for (mark in c(".", ",")) {
    withr::local_options(OutDec = mark)
    dose <- factor(c(0.5, 1.5, 1e5))
    fn <- function(dose, a) a * (dose == 0.5) + 2 * (dose %in% 1e5)
    ll <- cuda_loglik(fn, list(dose = dose), c(a = 1), check = FALSE, device = "cpu")
    expect_equal(ll$rows(), fn(dose, 1))
  }
})

test_that("a locale with a decimal comma changes no source and no number", {
  text <- c("0.5", "1,5", " 2e1 ", "0x10", "1d2")
  read <- function(text, a) { x <- as.numeric(text); if (is.na(x)) 0.25 else a * x }
  build <- function() cuda_loglik(read, list(text = text), c(a = 1), device = "cpu")
  code <- build()$code()

  folder <- withr::local_tempdir()
  arguments <- c("-i de_DE -f ISO-8859-1", file.path(folder, "de_DE"))
  skip_if(!nzchar(Sys.which("localedef")) || system2("localedef", arguments, stderr = FALSE) != 0)
  withr::defer(Sys.setlocale("LC_NUMERIC", "C"))
  withr::with_envvar(c(LOCPATH = folder), suppressWarnings(Sys.setlocale("LC_NUMERIC", "de_DE")))
  expect_identical(Sys.localeconv()[["decimal_point"]], ",")
  ll <- build()
  expect_identical(ll$code(), code)
  expect_equal(ll$rows(), unname(suppressWarnings(sapply(text, read, 1))))
})

test_that("an error in another package's code quotes the user's call", {
  expect_refusal(a * tools::toTitleCase("a"), "`tools::toTitleCase(\"a\")`", "code of tools")

  positive <- function(x, f) { if (x < 0) stop("It is negative."); f(x) }
  environment(positive) <- asNamespace("tools")
  fn <- function(x) positive(x, function(y) c(1, 2)[y])
  expect_error(cuda_map(fn, -1, .device = "cpu"), "`positive(x, ", fixed = TRUE, class = "rcudaenv_error_row")
  expect_error(cuda_map(fn, 3, .device = "cpu"), "`c(1, 2)[y]`", fixed = TRUE, class = "rcudaenv_error_row")
})

# nolint end
