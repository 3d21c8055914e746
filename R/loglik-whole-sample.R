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

abort_meaning <- function(message, env = parent.frame()) {
  cli::cli_abort(
    message,
    class = error_class("compile"), call = entry_frame(sys.parent()),
    .envir = env
  )
}

# `are_apart` is from gives_same_together(). Where that is no guide, only a call
# that is of no use in one row counts.
offending_call <- function(signs, are_apart) {
  is_useless <- signs$kinds == "summary"
  if (any(is_useless)) {
    if (!isTRUE(are_apart)) signs$calls[is_useless][[1]]
  } else if (any(signs$kinds == "vector") && !signs$is_for_one_row) {
    if (isFALSE(are_apart)) signs$calls[signs$kinds == "vector"][[1]]
  }
}

# Whether `fn` gives for the `whole` of some items what it gives for `each`, or
# the sum of that. Both are lists of arguments. NA if R can't tell.
gives_same_together <- function(fn, each, whole) {
  together <- r_answer(fn, whole, is_strict = TRUE)
  apart <- do.call(rbind, lapply(each, r_answer, fn = fn))
  if (length(together) == 1) apart <- sum(apart)
  is_comparable <- length(together) == length(apart) && any(is.finite(together))
  if (is_comparable) agree(c(apart), together, 1e-9) else NA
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

# Of those that can tell.
in_every_trial <- function(trials, holds) {
  verdicts <- vapply(trials, holds, NA)
  if (all(is.na(verdicts))) NA else all(verdicts, na.rm = TRUE)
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

# As `Likeness` in src/compiler/frontend/source.h.
likenesses <- c(none = 0L, as_long = 1L, column = 2L, argument = 3L)

# `description` is describe_object()'s, of something that the function reads
# from outside. Its vectors get their `likeness` to the sample. `field` is its
# name in a list.
mark_samples <- function(description, journal, field = "") {
  if (is.null(journal$data)) {
    return(description)
  }
  if (length(description$fields) > 0) {
    description$fields <- Map(
      mark_samples, description$fields, list(journal),
      description$names %||% ""
    )
  }
  numbers <- description$numbers
  rows <- description$dim[1] %||% length(numbers)
  journal$longest <- max(journal$longest, rows)
  if (rows >= journal$rows) {
    likeness <- likeness_of(numbers, rows, field, journal)
    description$likeness <- likenesses[[likeness]]
  }
  description
}

likeness_of <- function(numbers, rows, field, journal) {
  is_same <- function(x) {
    length(x) == length(numbers) && is.atomic(x) &&
      identical(describe_vector(unclass(x), "")$numbers, numbers)
  }
  # The data may be some of the rows of an outside data frame.
  same <- intersect(field, names(journal$data))
  if (rows == journal$rows) {
    same <- c(same, names(Filter(is_same, journal$data)))
  }
  if (length(same) > 0) {
    return(if (any(same %in% journal$arguments)) "argument" else "column")
  }
  # A few constants, or cut points, may have that length by chance.
  is_table <- rows <= 4 || rows <= 32 && isFALSE(is.unsorted(numbers))
  if (rows == journal$rows && !is_table) "as_long" else "none"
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
