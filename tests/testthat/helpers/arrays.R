# Arrays, also within a list, as R's own objects.
on_host <- function(x) {
  if (is.list(x)) lapply(x, on_host) else if (isS4(x)) download(x) else x
}

# Makes our errors quick, for code that signals many and reads none. Their
# messages are still put together, but get no backtrace and aren't wrapped.
local_quick_errors <- function(env = parent.frame()) {
  rlang::local_options("rlang:::disable_trace_capture" = TRUE, .frame = env)
  rlang::local_bindings(
    conditionMessage.rcudaenv_error = function(c) "",
    .env = globalenv(), .frame = env
  )
}

# The `value` of `code` or its `error`, and whether it `warns` with a message
# that matches the `pattern`.
outcome_of <- function(code, pattern = "") {
  local_quick_errors()
  warns <- FALSE
  note <- function(warning) {
    warns <<- warns || grepl(pattern, conditionMessage(warning))
    invokeRestart("muffleWarning")
  }
  result <- tryCatch(
    list(value = withCallingHandlers(on_host(code), warning = note)),
    error = function(error) list(error = error)
  )
  c(result, warns = warns)
}

# Equal in type, attributes and missing values, and within a relative
# `tolerance` in each element. NA and NaN differ, if `is_strict`.
is_same_result <- function(x, y, tolerance, is_strict) {
  tidy <- function(x) {
    attributes <- as.list(attributes(x))
    attributes[order(names(attributes) %||% character())]
  }
  is_near <- function() {
    abs(x - as.double(y)) <= tolerance * pmin(abs(x), abs(y))
  }
  identical(typeof(x), typeof(y)) && identical(tidy(x), tidy(y)) &&
    identical(c(is.na(x)), c(is.na(y))) &&
    (!is_strict || identical(c(is.nan(x)), c(is.nan(y)))) &&
    (identical(x, y) || all(x == y | is_near(), na.rm = TRUE))
}

# With base R as the oracle: `code` has the same outcome where the variables in
# `...` are arrays on the `device`.
expect_as_in_r <- function(code, ..., device, tolerance = 0, is_strict = TRUE) {
  code <- substitute(code)
  values <- list(...)
  arrays <- lapply(values, cuda_array, device = device)
  env <- parent.frame()
  # Arrays don't repeat R's warnings of NaN and of lost digits.
  repeated <- "multiple|overflow|non-missing"
  expected <- outcome_of(eval(code, values, env), repeated)
  actual <- outcome_of(eval(code, arrays, env))
  agrees <- if (is.null(expected$error)) {
    is.null(actual$error) && actual$warns == expected$warns &&
      is_same_result(actual$value, expected$value, tolerance, is_strict)
  } else {
    inherits(actual$error, "rcudaenv_error_argument")
  }
  show <- function(x) {
    if (!is.null(x$error)) x$error <- conditionMessage(x$error)
    strtrim(paste(deparse(x, nlines = 20), collapse = ""), 1000)
  }
  expect(agrees, if (agrees) {
    ""
  } else {
    paste(
      deparse1(code), "with", show(values), "gives", show(actual),
      "but R gives", show(expected),
      sep = "\n"
    )
  })
}

# The nearest floats.
as_float <- function(x) {
  x[] <- readBin(writeBin(as.double(x), raw(), 4), "double", length(x), 4)
  x
}

random_matrix <- function(rows, columns) {
  matrix(rnorm(rows * columns), rows, columns)
}
