# Refuses a function that was written for the whole sample, as for optim(), and
# would mean something else for one row. The compiler finds the `signs` of that,
# in src/compiler/frontend/programs/whole_sample.h. Plain R then shows whether
# they matter.

# The function is tried at the parameters `par`, and near them.
check_model_is_for_rows <- function(model, par) {
  layout <- model$data$layout
  if (!model$is_checked || layout$rows == 1) {
    return()
  }
  signs <- model$warnings$signs
  check_outside_sample(model$fn$journal, layout, signs)
  if (is.null(layout$groups)) {
    reads <- model$fn$journal$reads
    call <- whole_sample_call(
      signs, with_step_limit(model$fn$closure, reads, is_as_read = TRUE),
      row_trials(model, par)
    )
    if (!is.null(call)) {
      abort_as("compile", c(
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

# The arguments for some rows, apart and together, at `par` and near it.
row_trials <- function(model, par) {
  store <- model$data$store
  # A column may be the same in most rows, so its extremes are tried too.
  count <- model$data$layout$rows
  extremes <- store$extreme_rows(across(count, min(count, 1e5)))
  each <- lapply(sort(unique(c(across(count, 8), extremes))), store$row_values)
  each <- Filter(function(values) !anyNA(values, recursive = TRUE), each)
  if (length(each) < 2) {
    return(list())
  }
  whole <- Map(names(store$columns), store$columns, f = function(name, column) {
    do.call(if (column$is_matrix) rbind else c, lapply(each, `[[`, name))
  })
  points <- list(par, away_from(par, 0.1), away_from(par, 1e-4))
  lapply(points, function(par) {
    at <- function(values) arguments_at(model, par, values)
    list(each = lapply(each, at), whole = at(whole))
  })
}

# The value of `code`, which compiles the row function `fn`. Meanwhile its
# journal has the user's `source` of the `data`, so that the compiler can tell
# whether a free variable is one of those columns.
with_data_in_view <- function(fn, data, source, code) {
  journal <- fn$journal
  journal$data <- if (!inherits(source, "cuda_shards")) as.list(source)
  journal$rows <- given_rows(data$layout)
  journal$arguments <- c(names(data$store$columns), data$schema$group)
  on.exit(journal$data <- NULL)
  code
}

check_outside_sample <- function(journal, layout, signs) {
  calls <- signs$calls[signs$kinds == "outside"]
  is_repeated <- if (signs$reads_row) {
    length(calls) > 0 && !signs$relates_rows
  } else {
    isTRUE(journal$longest >= min(journal$rows, 20))
  }
  if (is_repeated) {
    abort_as("compile", c(
      "{quote_code(c(calls, list(NULL))[[1]])} takes the whole sample from
       outside {.arg fn}, so it would count once for each {row_noun(layout)}.",
      i = "{.arg fn} gives one {row_noun(layout)}'s log-likelihood. Put each
           column that it needs in {.arg data}, and make it an argument.",
      i = "A parameter with an element for each {row_noun(layout)} needs a
           column to index it, as in {.code u[t]}.",
      i = "If that is what you mean, {.code check = FALSE} accepts it."
    ))
  }
}
