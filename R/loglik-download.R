# A model's columns (see loglik-data.R), as R's vectors again.

# One row of a column, as the function takes it.
column_row <- function(column, row, rows) {
  positions <- row + rows * (seq_len(column$width) - 1)
  x <- cpp_array_elements(column$array@pointer, positions)
  `names<-`(as_column_type(x, column), column$shape$names)
}

column_rows <- function(column, chosen, rows) {
  positions <- outer(chosen, rows * (seq_len(column$width) - 1), `+`)
  x <- cpp_array_elements(column$array@pointer, c(positions))
  as_column(x, column, length(chosen))
}

# A column with all its `rows`, or with none.
download_column <- function(column, rows) {
  x <- cpp_array_download(column$array@pointer, rows * column$width)
  as_column(x, column, rows)
}

as_column <- function(x, column, rows) {
  if (column$shape$kind != "double" || !is.null(column$time)) {
    x <- as_column_type(x, column)
  }
  if (column$is_matrix) {
    dim(x) <- c(rows, column$width)
    dimnames(x) <- list(NULL, column$shape$names)
  }
  x
}

as_column_type <- function(numbers, column) {
  shape <- column$shape
  x <- switch(shape$kind,
    text = shape$labels[numbers],
    factor = ,
    ordered = structure(
      as.integer(numbers),
      levels = shape$labels, class = unique(c(shape$kind, "factor"))
    ),
    as.vector(numbers, shape$kind)
  )
  attributes(x) <- c(attributes(x), column$time)
  x
}
