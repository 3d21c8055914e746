# A model is a list of all that a cuda_loglik knows: `fn`, with the `reader`
# that holds its constants and the `journal` that lists them, `start`, `labels`,
# `design`, `columns`, `weights`, `rows`, `device`, and the `pointer` to its
# kernels. If rows were dropped, `kept` has the original numbers of the others,
# and `omitted` theirs. It may have the names `group` and `by`, and with them
# what loglik-groups.R describes. `others` are from other_columns().

new_model <- function(fn, start) {
  start <- as_start(start)
  journal <- new_journal()
  list(
    fn = fn, source = describe_closure(fn),
    reader = cpp_source_reader(journal), journal = journal,
    start = start, labels = parameter_labels(start), design = list(),
    omits = FALSE
  )
}

set_data <- function(model, data, device) {
  check_data(data)
  designed <- names(model$design)
  available <- c(names(data)[!names(data) %in% designed], designed)
  names <- names(model$columns) %||%
    column_names(model$fn, model$start, available)
  unused <- setdiff(designed, names)
  if (length(unused) > 0) {
    abort_argument(
      "{.arg fn} has no argument for {.code {unused}} of {.arg design}."
    )
  }
  check_has_columns(available, names)

  some_column <- data[[c(setdiff(names, designed), names(data))[1]]]
  columns <- list()
  for (name in names) {
    if (name %in% designed) {
      built <- build_design(model$design[[name]], data, name, some_column)
      model$design[[name]] <- built$recipe
      columns[[name]] <- built$matrix
    } else {
      columns[name] <- list(clean_column(data[[name]], name))
    }
  }
  rows <- count_rows(columns, data)
  model <- arrange_rows(model, data, rows)
  model$device <- data_device(columns, device)
  model$columns <- sapply(names, simplify = FALSE, function(name) {
    x <- take_rows(columns[[name]], model$order)
    upload_column(x, name, model$device, model$columns[[name]])
  })
  model$others <- other_columns(data, names, rows)
  model$order <- NULL
  model
}

compile_model <- function(model) {
  groups <- if (!is.null(model$groups)) {
    list(
      sizes = model$groups$sizes, keeps_order = !is.null(model$parts),
      team = the$team # NULL, except in tests
    )
  }
  parameter <- function(name, x) {
    list(name = name, shape = shape_for_compiler(x), length = length(x))
  }
  column <- function(name, x) {
    pointer <- x$array@pointer
    if (!is.null(groups) && x$is_matrix) x$shape$dim <- c(0L, x$width)
    list(name = name, shape = x$shape, length = x$width, pointer = pointer)
  }
  arguments <- c(
    Map(parameter, enc2utf8(names(model$start)), model$start),
    Map(column, enc2utf8(names(model$columns) %||% character()), model$columns)
  )
  compiled <- cpp_model(
    model$reader, model$source, arguments,
    if (!is.null(model$weights)) model$weights@pointer,
    model$rows, groups, model$device,
    model[c("columns", "rows", "kept", "groups")]
  )
  model$pointer <- compiled$pointer
  model$warnings <- compiled$warnings
  model
}

start_vector <- function(model) unlist(model$start, use.names = FALSE)

# The model, once its value at `start` is known not to be NA. Unless
# `is_strict`, it only drops the rows that miss data.
settle_missing <- function(model, is_strict = TRUE) {
  par <- start_vector(model)
  value <- tryCatch(
    cpp_model_evaluate(model$pointer, par, 0L, NULL)[[1]],
    rcudaenv_error_row = function(error) NA
  )
  if (!is.na(value)) {
    return(model)
  }
  values <- cpp_model_rows(model$pointer, par, NULL, TRUE, FALSE)
  bad <- is.na(values) & has_weight(model)
  is_missing <- bad & through_missing_data(model, values)
  if (!is_strict) {
    if (any(is_missing)) model <- compile_model(omit_rows(model, is_missing))
    return(model)
  }
  if (!any(bad)) {
    abort_rows("The log-likelihood at {.arg start} is NaN, since it is Inf in
                some {row_noun(model)}s and -Inf in others.")
  }
  if (any(bad & !is_missing) || !model$omits) {
    if (model$omits) bad <- bad & !is_missing
    abort_missing(model, values, bad, is_missing)
  }
  compile_model(omit_rows(model, is_missing))
}

# Missing data give NA, and arithmetic gives NaN. So that this holds for data
# with NaN too, those are tried as NA.
through_missing_data <- function(model, values) {
  has_missing <- logical(data_rows(model))
  has_nan <- FALSE
  for (name in names(model$columns)) {
    x <- matrix(as.vector(model$columns[[name]]$array), data_rows(model))
    has_missing <- has_missing | rowSums(is.na(x)) > 0
    if (any(is.nan(x))) {
      has_nan <- TRUE
      x[is.nan(x)] <- NA
      model$columns[[name]]$array <- bare_array(x, model$device)
    }
  }
  if (has_nan) {
    pointer <- compile_model(model)$pointer
    values <- cpp_model_rows(pointer, start_vector(model), NULL, TRUE, FALSE)
  }
  if (!is.null(model$groups)) {
    so_far <- cumsum(has_missing)[cumsum(model$groups$sizes)]
    has_missing <- diff(c(0, so_far)) > 0
  }
  has_missing & !is.nan(values)
}

omit_rows <- function(model, is_missing) {
  if (all(is_missing)) abort_rows("Every {row_noun(model)} is missing data.")
  rows <- model$rows
  stays <- rep(!is_missing, model$groups$sizes %||% rep(1, rows))
  if (!is.null(model$groups)) {
    model$groups$sizes <- model$groups$sizes[!is_missing]
  }
  dropped <- original_row(model, which(is_missing))
  model$omitted <- sort(c(model$omitted, dropped))
  model$kept <- original_row(model, which(!is_missing))
  model$rows <- length(model$kept)
  for (name in names(model$columns)) {
    array <- model$columns[[name]]$array
    model$columns[[name]]$array <- keep_rows(array, stays, length(stays))
  }
  if (!is.null(model$weights)) {
    model$weights <- keep_rows(model$weights, !is_missing, rows)
  }
  inform_omitted(sum(is_missing), rows, row_noun(model))
  model
}

inform_omitted <- function(dropped, rows, noun = "row") {
  cli::cli_inform(
    "Dropped {format_count(dropped)} of {format_count(rows)} {noun}s for missing
     data.",
    class = "rcudaenv_message_omitted"
  )
}

original_row <- function(model, row) {
  if (is.null(model$kept)) row else model$kept[row]
}

has_weight <- function(model) {
  if (is.null(model$weights)) TRUE else as.vector(model$weights) > 0
}

# How many observations the rows stand for.
model_size <- function(model) {
  if (is.null(model$weights)) model$rows else sum(as.vector(model$weights))
}
