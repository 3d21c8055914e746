# A column is a list of its `array` on the device, its `shape` for the compiler,
# its `width`, `is_matrix`, and for dates and times the attributes that make up
# their `time`.

max_columns <- 2500

check_data <- function(data, arg = "data") {
  if (!is.list(data) || length(data) == 0 || is.null(names(data))) {
    abort_argument(c(
      "{.arg {arg}} must be a data frame or a named list of columns,
       not {describe(data)}.",
      i = if (is.matrix(data)) "Use {.code list(x = data)} to read it by rows."
    ))
  }
}

required_arguments <- function(fn) {
  formals <- as.list(formals(fn))
  setdiff(names(formals)[vapply(formals, rlang::is_missing, NA)], "...")
}

# Which of the function's arguments are columns.
column_names <- function(fn, start, available) {
  arguments <- setdiff(names(formals(fn)), "...")
  unused <- setdiff(names(start), arguments)
  if (length(unused) > 0) {
    abort_argument(
      "{.arg fn} has no argument for {.code {unused}} of {.arg start}."
    )
  }
  both <- intersect(names(start), available)
  if (length(both) > 0) {
    abort_argument(
      "{.code {both}} {?is/are} in both {.arg start} and {.arg data}."
    )
  }
  absent <- setdiff(required_arguments(fn), c(names(start), available))
  if (length(absent) > 0) {
    abort_argument(c(
      "The argument{?s} {.code {absent}} of {.arg fn} {?is/are} in neither
       {.arg start} nor {.arg data}.",
      i = "Give {.arg fn} an argument for each parameter, and for each column,
           by its name."
    ))
  }
  names <- intersect(arguments, available)
  twice <- intersect(names, available[duplicated(available)])
  if (length(twice) > 0) {
    abort_argument("{.arg data} has more than one column {.code {twice}}.")
  }
  if (length(names) > max_columns) {
    abort_argument(c(
      "{.arg fn} can take at most {format_count(max_columns)} columns.",
      i = "A matrix of any width counts as one."
    ))
  }
  names
}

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

# `before` is the column that this one replaces, whose codes it keeps.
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

# The labels of `x` that aren't among the `old`. A factor may have none.
new_labels <- function(x, old, name, may_grow = FALSE) {
  new <- setdiff(as.character(x), c(old, NA))
  if (length(new) > 0 && !may_grow) {
    abort_argument("The factor {.code {name}} has new level{?s} {.val {new}}.")
  }
  new
}

# The columns that aren't `used`, and that could name the clusters of a
# bootstrap. Measurements with no ties couldn't.
label_columns <- function(data, used, rows) {
  could_label <- function(x) {
    if (!is.atomic(x) || length(x) != rows || NCOL(x) != 1) {
      return(FALSE)
    }
    is_double <- is.double(x) && !inherits(x, "integer64")
    some <- if (is_double) .subset(x, seq_len(min(rows, 1e4))) else 0
    all(some == floor(some), na.rm = TRUE) || anyDuplicated(some) > 0
  }
  Filter(could_label, as.list(data)[setdiff(names(data), c(used, ""))])
}

# Work on arrays runs where they are.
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

# The columns that the function doesn't read, and that could name the clusters
# of a bootstrap. Each has its `values`, and a `sample` that shows whether they
# are changed in place, since they are copied only if that costs little.
other_columns <- function(data, used, rows) {
  columns <- label_columns(data, used, rows)
  if (rows * length(columns) <= 2^20) columns <- lapply(columns, own_copy)
  lapply(columns, function(x) list(values = x, sample = sample_of(x)))
}

other_column <- function(model, name) {
  column <- model$others[[name]]
  if (!is.null(column) && !identical(sample_of(column$values), column$sample)) {
    abort_changed_data(name)
  }
  column$values
}
