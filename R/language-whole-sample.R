# Finds out whether a function was written for whole vectors, and would mean
# something else for one element. The compiler finds the `signs` of that
# (src/compiler/frontend/whole_sample.h), and plain R shows whether they matter.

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

# Of those that can tell.
in_every_trial <- function(trials, holds) {
  verdicts <- vapply(trials, holds, NA)
  if (all(is.na(verdicts))) NA else all(verdicts, na.rm = TRUE)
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
