# Checks on a response, weights or offset, which name the column and the row.

# `x` as plain doubles of its own, which are all finite and at least `least`.
# `rows` has the rows' names.
as_finite <- function(x, name, rows = NULL, least = -Inf, most = Inf) {
  x <- clean_variable(x, name)
  if (is_time(x)) x <- unclass(x)
  if (!is_numbers(x)) {
    abort_argument("{.code {name}} must be numbers, not {describe(x)}.")
  }
  if (is.double(x)) x <- own_copy(x)
  x <- if (NCOL(x) > 1) `storage.mode<-`(unclass(x), "double") else as.double(x)
  is_allowed <- function(x) is.finite(x) & x >= least & x <= most
  if (length(x) > 0 && !all(is_allowed(c(min(x), max(x))))) {
    bad <- which.min(is_allowed(x))
    row <- (bad - 1) %% NROW(x) + 1 # nolint: object_usage_linter.
    allowed <- c( # nolint: object_usage_linter.
      "finite", if (least == 0) "not negative", if (least > 0) "positive",
      if (most < Inf) paste("at most", most)
    )
    abort_argument(
      "{.code {name}} must be {allowed}, but is {x[bad]} in row
       {rows[row] %||% format_count(row)}."
    )
  }
  x
}

# NULL, or a number for each of `n` rows.
as_row_numbers <- function(x, name, n, rows = NULL, least = -Inf) {
  if (is.null(x)) {
    return(NULL)
  }
  x <- as_finite(x, name, rows, least)
  if (length(x) != n) {
    abort_argument(
      "{.code {name}} must have a number for each of the {format_count(n)}
       {cli::qty(n)}row{?s}, not {format_count(length(x))}."
    )
  }
  x
}
