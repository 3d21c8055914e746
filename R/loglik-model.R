# A model is a list of all that a cuda_loglik knows: `fn`, with the `reader`
# that holds its constants and the `journal` that lists them, `start`, `labels`,
# `design`, `columns`, `weights`, `rows`, `device`, and the `pointer` to its
# kernels. If rows were dropped, `kept` has the original numbers of the others,
# and `omitted` theirs. It may have the names `group` and `by`, and with them
# what loglik-groups.R describes. `others` are from other_columns(). `classes`
# has the foreign_class() of the columns with one. If it `streams`, its columns
# are in pinned memory. With a `cluster`, see
# loglik-spread.R, and for its `shards`, loglik-shards.R.

new_model <- function(fn, start) {
  start <- as_start(start)
  set_function(fn = fn, list(
    start = start, labels = parameter_labels(start), design = list(),
    omits = FALSE, streams = FALSE
  ))
}

set_function <- function(model, fn) {
  journal <- new_journal()
  journal$doublings <- attr(fn, "doublings")
  model[c("fn", "source", "reader", "journal")] <- list(
    fn, describe_closure(fn), cpp_source_reader(journal), journal
  )
  model
}

# Its function, with the helpers and constants as the compiler read them.
function_as_read <- function(model) with_reads(model$fn, model$journal$reads)

set_data <- function(model, data, device, weights = NULL, shards = NULL) {
  if (inherits(data, "cuda_shards")) {
    return(set_shards(model, data, device, weights))
  }
  check_data(data)
  model["shards"] <- list(shards)
  model <- build_columns(model, data, argument_columns(model, names(data)))
  rows <- count_rows(model$built, data)
  model <- arrange_rows(model, data, rows)
  model$others <- other_columns(data, names(model$built), rows)
  model <- if (is_spread(model)) {
    spread_columns(model)
  } else {
    upload_columns(model, device)
  }
  model$weights <- upload_weights(model, weights, data)
  model[c("built", "order")] <- NULL
  model
}

# Those of the data's columns and the design's that the function takes.
argument_columns <- function(model, in_data) {
  designed <- names(model$design)
  available <- c(in_data[!in_data %in% designed], designed)
  names <- names(model$columns) %||%
    column_names(model$fn, model$start, available)
  unused <- setdiff(designed, names)
  if (length(unused) > 0) {
    abort_argument(
      "{.arg fn} has no argument for {.code {unused}} of {.arg design}."
    )
  }
  check_has_columns(available, names)
  names
}

# The model, with those columns `built` as R's vectors and matrices.
build_columns <- function(model, data, names) {
  designed <- names(model$design)
  some_column <- data[[c(setdiff(names, designed), names(data))[1]]]
  model$built <- model$classes <- list()
  for (name in names) {
    if (name %in% designed) {
      design <- build_design(
        model$design[[name]], data, name, some_column, length(model$labels)
      )
      model$design[[name]] <- design$recipe
      model$built[[name]] <- design$matrix
    } else {
      model$built[name] <- list(clean_column(data[[name]], name))
      model$classes[[name]] <- foreign_class(standard_column(data[[name]]))
    }
  }
  model
}

upload_columns <- function(model, device) {
  built <- model$built
  model$device <- data_device(built, device)
  is_array <- vapply(built, is_cuda_array, NA)
  model$streams <- any(vapply(built[is_array], cpp_is_pinned, NA)) ||
    !fits_on(model$device, sum(as.double(lengths(built[!is_array]))))
  model$columns <- sapply(names(built), simplify = FALSE, function(name) {
    x <- take_rows(built[[name]], model$order)
    upload_column(x, name, model$device, model$columns[[name]], model$streams)
  })
  model
}

compile_model <- function(model) {
  if (is_spread(model)) compile_shares(model) else compile_here(model)
}

compile_here <- function(model) {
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
    if (!is.null(x$time)) {
      x$shape$time <- time_for_compiler(with_class(0, x$time))
    }
    list(
      name = name, shape = x$shape, length = x$width, pointer = pointer,
      is_matrix = x$is_matrix
    )
  }
  arguments <- c(
    Map(parameter, enc2utf8(names(model$start)), model$start),
    Map(column, enc2utf8(names(model$columns) %||% character()), model$columns)
  )
  model$working_bytes <- working_bytes(model$device)
  compiled <- cpp_model(
    model$reader, model$source, arguments,
    if (!is.null(model$weights)) model$weights@pointer,
    model$rows, groups, model$device, model$working_bytes,
    model[c("columns", "rows", "kept", "groups", "shards")]
  )
  model$pointer <- compiled$pointer
  model$warnings <- compiled$warnings
  model
}

check_not_stale <- function(model) {
  cpp_model_evaluate(model$pointer, numeric(), 0L, NULL)
}

# A list of the values and derivatives for the sets in `par`, summed over all
# rows or from one `row`.
model_sums <- function(model, par, order, row = NULL) {
  if (is_spread(model)) {
    spread_sums(model, par, order, row)
  } else {
    cpp_model_evaluate(model$pointer, par, order, row)
  }
}

# Each row's value, or with `row` just that one's.
model_values <- function(model, par, row = NULL, allows_missing = FALSE,
                         is_literal = FALSE) {
  if (is_spread(model)) {
    spread_values(model, par, row, allows_missing, is_literal)
  } else {
    cpp_model_rows(model$pointer, par, row, allows_missing, is_literal)
  }
}

model_scores <- function(model, par) {
  if (is_spread(model)) {
    return(gather_rows(model, "model_scores", function(w) list(par), par))
  }
  `dim<-`(cpp_model_scores(model$pointer, par), c(model$rows, length(par)))
}

start_vector <- function(model) unlist(model$start, use.names = FALSE)

original_row <- function(model, row) {
  if (is.null(model$kept)) row else model$kept[row]
}
