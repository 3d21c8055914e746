# Finds out whether a function was written for whole vectors, and would mean
# something else when called for one element. The compiler finds the `signs` of
# that (src/compiler/frontend/programs/whole_sample.h), and plain R shows
# whether they matter.

# The call in `fn` that combines elements, or NULL. Each of the `trials` has the
# arguments for `each` of some elements, and for the `whole` of them together.
# They are evaluated only if there is a sign. Where R can't tell whether it
# matters, only a summary counts, since that is useless for one element.
whole_sample_call <- function(signs, fn, trials) {
  is_useless <- signs$kinds == "summary"
  is_vector <- signs$kinds == "vector"
  if (any(is_useless)) {
    if (!isTRUE(are_apart(fn, trials))) signs$calls[is_useless][[1]]
  } else if (any(is_vector) && !signs$is_for_one_row) {
    if (isFALSE(are_apart(fn, trials))) signs$calls[is_vector][[1]]
  }
}

# Whether the elements' results are independent of each other in every trial.
# Trials that give NA are ignored, unless all do.
are_apart <- function(fn, trials) {
  verdicts <- vapply(trials, gives_same_together, NA, fn)
  if (all(is.na(verdicts))) NA else all(verdicts, na.rm = TRUE)
}

# Whether `fn` gives the same for the `whole` as for `each` element in turn, or
# else the sum of those results. NA if R can't tell.
gives_same_together <- function(trial, fn) {
  together <- r_answer(fn, trial$whole, is_strict = TRUE)
  apart <- do.call(rbind, lapply(trial$each, r_answer, fn = fn))
  if (length(together) == 1) apart <- sum(apart)
  is_comparable <- length(together) == length(apart) && any(is.finite(together))
  if (is_comparable) agree(c(apart), together, 1e-9) else NA
}

# How closely an outside vector resembles the data. The codes are those of
# `Likeness` in src/compiler/frontend/source.h.
likenesses <- c(none = 0L, as_long = 1L, column = 2L, argument = 3L)

# Gives each vector in the `description` of a free variable its `likeness` to
# the data in the `journal`. `field` is the vector's name, if it is in a list.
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
      identical(numbers_of(unclass(x)), numbers)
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
