# One column, on its way from R to a device and back.

# A stored column is a list of its `array`, its `shape` for the compiler, its
# `width`, `is_matrix`, and for dates and times the attributes that make up
# their `time`. `before` is the column that it replaces, whose codes it keeps.
upload_column <- function(x, name, device, before = NULL, streams = FALSE) {
  x <- match_time(x, name, before)
  time <- time_of(x)
  if (is_time(x)) x <- unclass(x)
  is_matrix <- length(dim(x)) == 2
  width <- if (is_matrix) dim(x)[2] else 1L
  shape <- if (is_cuda_array(x)) {
    list(kind = if (x@type == "float") "double" else x@type)
  } else {
    list(kind = kind_of(x), labels = labels_of(x))
  }
  if (!is.null(before)) shape <- match_shape(shape, width, before, x, name)
  if (is_matrix) shape$names <- dimnames(x)[[2]]

  if (!is.null(shape$labels)) {
    x <- if (is.factor(x)) {
      match(levels(x), shape$labels)[x]
    } else {
      `dim<-`(match(x, shape$labels), dim(x))
    }
  }
  array <- if (is_cuda_array(x)) x else bare_array(x, device, streams)
  list(
    array = array, shape = shape, width = width, time = time,
    is_matrix = is_matrix
  )
}

match_shape <- function(shape, width, before, x, name) {
  old <- before$shape$labels
  if (width != before$width || is.null(old) != is.null(shape$labels)) {
    abort_argument(
      "The new column {.code {name}} must be like the old:
       {if (is.null(old)) 'numbers' else 'a factor or text'},
       {before$width} to a row."
    )
  }
  if (is.null(old)) {
    return(shape)
  }
  new <- new_labels(x, old, name, may_grow = before$shape$kind == "text")
  list(kind = before$shape$kind, labels = c(old, new))
}

# The device for these `columns`. Work on arrays runs where they are.
data_device <- function(columns, device) {
  arrays <- Filter(is_cuda_array, columns)
  if (length(arrays) == 0) {
    return(resolve_device(device))
  }
  for (name in names(arrays)) {
    subject <- paste0("`", name, "`")
    check_array_device(arrays[[name]], device %||% "auto", subject)
    check_array_device(arrays[[name]], arrays[[1]]@device, subject)
  }
  arrays[[1]]@device
}

# The elements of a column in the `chosen` ones of its `rows`.
column_elements <- function(column, chosen, rows) {
  positions <- outer(chosen, rows * (seq_len(column$width) - 1), `+`)
  cpp_array_elements(column$array@pointer, c(positions))
}

# One row of a column, as the function takes it.
column_row <- function(column, row, rows) {
  x <- as_column_type(column_elements(column, row, rows), column)
  `names<-`(x, column$shape$names)
}

column_rows <- function(column, chosen, rows) {
  as_column(column_elements(column, chosen, rows), column, length(chosen))
}

# The column as R's vector or matrix, with all of its `rows` or the first
# `most`.
download_column <- function(column, rows, most = Inf) {
  if (most < rows) {
    return(column_rows(column, seq_len(most), rows))
  }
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
