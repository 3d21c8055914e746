# Checks on single columns, whose errors name the column and the row.

# A column as plain numbers, a factor, text, times or a cuda_array.
clean_column <- function(x, name) {
  x <- standard_column(if (is.data.frame(x)) as.matrix(x) else x, name)
  is_plain <- typeof(x) %in% c("double", "integer", "logical", "character")
  if (!(is_plain || is_cuda_array(x)) || length(dim(x)) > 2) {
    abort_argument(
      "The column {.code {name}} must be a vector or matrix of numbers,
       logicals, text or a factor, not {describe(x)}."
    )
  }
  keeps_class <- is.factor(x) || is_cuda_array(x) || is_time(x)
  if (is.object(x) && !keeps_class) unclass(x) else x
}

# `x` without what belongs to its rows: their names, or a series' times.
bare_column <- function(x) {
  if (inherits(x, c("ts", "zoo"))) x <- `attributes<-`(unclass(x), shape_of(x))
  if (inherits(x, "AsIs")) oldClass(x) <- setdiff(oldClass(x), "AsIs")
  x <- without_row_names(x)
  if (length(dim(x)) == 1) dim(x) <- NULL
  x
}

# The labels of `x` that aren't among the `old` ones. That is an error unless
# the labels `may_grow`, as those of text may.
new_labels <- function(x, old, name, may_grow = FALSE) {
  new <- setdiff(as.character(x), c(old, NA))
  if (length(new) > 0 && !may_grow) {
    abort_argument("The factor {.code {name}} has new level{?s} {.val {new}}.")
  }
  new
}

# A copy of `x` as plain doubles, which must be finite and from `least` to
# `most`. `rows` has the rows' names.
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

# The weights as counts of observations, or NULL if they aren't whole. Weights
# that were computed from proportions, even in floats, may be off by rounding.
whole_counts <- function(weights) {
  counts <- if (!is.null(weights)) round(weights)
  is_whole <- all(abs(weights - counts) <= 2e-7 * pmax(counts, 1))
  if (is_whole && sum(counts) > 0) counts
}

inform_omitted <- function(dropped, rows, noun = "row") {
  cli::cli_inform(
    "Dropped {format_count(dropped)} of {format_count(rows)} {noun}s for missing
     data.",
    class = "rcudaenv_message_omitted"
  )
}
