# Refuses a function that was written for the whole sample, as for optim(), and
# would mean something else for one row. The compiler finds the `signs` of that
# (src/compiler/frontend/whole_sample.h), and plain R shows whether they matter.

# It is tried at the parameters `par`, and near them.
check_is_for_rows <- function(model, par = start_vector(model)) {
  if (!isTRUE(model$is_checked) || model$rows == 1) {
    return()
  }
  signs <- model$warnings$signs
  check_outside_sample(model, signs)
  if (is.null(model$groups)) {
    call <- offending_call(signs, rows_are_apart(model, par))
    if (!is.null(call)) {
      abort_meaning(c(
        "{quote_code(call)} sees one row, and not the whole column.",
        x = "{.arg fn} is called for each row, and would give another answer for
             the whole sample.",
        i = "Compute a summary or a lag beforehand, as a constant or a column.",
        i = "For a series or a subject, name its column in {.arg group}. One
             group for all rows gives {.arg fn} the whole sample.",
        i = "If one row is what you mean, {.code check = FALSE} accepts it."
      ))
    }
  }
}

rows_are_apart <- function(model, par) {
  each <- lapply(telling_rows(model), row_values, model = model)
  each <- Filter(function(values) !anyNA(values, recursive = TRUE), each)
  if (length(each) < 2) {
    return(NA)
  }
  whole <- Map(names(model$columns), model$columns, f = function(name, column) {
    do.call(if (column$is_matrix) rbind else c, lapply(each, `[[`, name))
  })
  points <- list(par, away_from(par, 0.1), away_from(par, 1e-4))
  fn <- with_step_limit(model$fn, model$journal$reads, is_as_read = TRUE)
  in_every_trial(points, function(par) {
    at <- function(values) arguments_at(model, par, values)
    gives_same_together(fn, lapply(each, at), at(whole))
  })
}

# A column may be the same in most rows, so its extremes are among these.
telling_rows <- function(model) {
  rows <- across(model$rows, min(model$rows, 1e5))
  columns <- if (!is_spread(model)) Filter(\(x) !x$is_matrix, model$columns)
  extremes <- lapply(utils::head(columns, 32), function(column) {
    x <- cpp_array_elements(column$array@pointer, rows)
    rows[c(which.min(x), which.max(x))]
  })
  sort(unique(c(across(model$rows, 8), unlist(extremes))))
}

# The value of `code`, while the model's journal has the `data`, the number of
# its `rows`, and the names of the columns that are `arguments`.
with_data_in_view <- function(model, data, code) {
  journal <- model$journal
  journal$data <- if (!inherits(data, "cuda_shards")) as.list(data)
  journal$rows <- given_rows(model)
  journal$arguments <- c(names(model$columns), model[["group"]])
  on.exit(journal$data <- NULL)
  code
}

check_outside_sample <- function(model, signs) {
  calls <- signs$calls[signs$kinds == "outside"]
  is_repeated <- if (signs$reads_row) {
    length(calls) > 0 && !signs$relates_rows
  } else {
    isTRUE(model$journal$longest >= min(model$journal$rows, 20))
  }
  if (is_repeated) {
    abort_meaning(c(
      "{quote_code(c(calls, list(NULL))[[1]])} takes the whole sample from
       outside {.arg fn}, so it would count once for each {row_noun(model)}.",
      i = "{.arg fn} gives one {row_noun(model)}'s log-likelihood. Put each
           column that it needs in {.arg data}, and make it an argument.",
      i = "If that is what you mean, {.code check = FALSE} accepts it."
    ))
  }
}
