# The definition, in plain R.
plain_r <- function(a, b, t) {
  sum(vapply(t, function(x) log(sum(exp(a + b * x))), numeric(1)))
}

# The same, vectorised, for a list of sets.
plain_r_sets <- function(a, b, t) {
  one_set <- function(a, b) sum(log(colSums(exp(c(a) + outer(c(b), t)))))
  mapply(one_set, a, b, USE.NAMES = FALSE)
}

random_sets <- function(terms) {
  lapply(terms, rnorm)
}

expect_relative <- function(actual, expected, tolerance = 1e-13) {
  expect_length(actual, length(expected))
  expect_lte(max(abs(actual / expected - 1)), tolerance)
}

# expect_identical() doesn't tell NA from NaN.
expect_same_missing <- function(actual, expected) {
  expect_identical(is.nan(actual), is.nan(expected))
  expect_equal(actual, expected, tolerance = 1e-13)
}

compiled_fixtures <- new.env()

# Calls a function of fixtures/<file>.cpp, built against the installed headers.
call_fixture <- function(file, name, ...) {
  if (is.null(compiled_fixtures[[file]])) {
    compiled_fixtures[[file]] <- dyn.load(compile_fixture(file))
  }
  .C(getNativeSymbolInfo(name, compiled_fixtures[[file]]), ..., NAOK = TRUE)
}

compile_fixture <- function(file) {
  folder <- tempfile()
  dir.create(folder)
  source <- paste0(file, ".cpp")
  file.copy(dir(fixture(), full.names = TRUE), folder)
  include <- system.file("include", package = "rcudaenv")
  writeLines(
    c(
      "CXX_STD = CXX17", "PKG_CXXFLAGS = -fopenmp-simd",
      paste0("PKG_CPPFLAGS = -I", shQuote(include))
    ),
    file.path(folder, "Makevars")
  )
  callr::rcmd("SHLIB", source, wd = folder, fail_on_status = TRUE)
  file.path(folder, paste0(file, .Platform$dynlib.ext))
}

long_double_reference <- function(a, b, t) {
  skip_if(.Machine$sizeof.longdouble <= 8, "no long double")
  call_fixture(
    "reference", "log_sum_exp",
    as.double(a), as.double(b), length(a), as.double(t), length(t),
    total = 0
  )$total
}
