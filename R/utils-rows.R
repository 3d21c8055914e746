# Tables of columns, each of which is a vector or a matrix.

check_data <- function(data, arg = "data") {
  if (!is.list(data) || length(data) == 0 || is.null(names(data))) {
    abort_must_be(
      data, arg, "a data frame or a named list of columns",
      i = if (is.matrix(data)) "Use {.code list(x = data)} to read it by rows."
    )
  }
}

# The number of rows that the `columns` all have. If there are no columns, the
# first of `data` is counted.
count_rows <- function(columns, data) {
  if (length(columns) == 0) columns <- data[1]
  rows <- vapply(columns, NROW, numeric(1))
  odd <- match(TRUE, rows != rows[1])
  if (!is.na(odd)) {
    abort_argument(
      "Columns must have the same number of rows, but {.code {names(rows)[1]}}
       has {format_count(rows[1])} and {.code {names(rows)[odd]}} has
       {format_count(rows[odd])}."
    )
  }
  if (rows[1] == 0) {
    abort_argument("There are no rows of {.code {names(rows)}}.")
  }
  rows[[1]]
}

# The `rows` of a vector or matrix. NULL stands for all of them.
take_rows <- function(x, rows) {
  if (is.null(rows)) {
    x
  } else if (length(dim(x)) == 2) {
    x[rows, , drop = FALSE]
  } else {
    x[rows]
  }
}

first_rows <- function(x, most) take_rows(x, if (NROW(x) > most) seq_len(most))

without_row_names <- function(x) {
  if (!is.null(names(x))) names(x) <- NULL
  if (!is.null(rownames(x))) rownames(x) <- NULL
  x
}
