# Checks of users' arguments. `arg` is the argument's name, for the error. Those
# that test for missing() need no check_required() before them.

# Like rlang::check_required(), but with our class of error.
check_required <- function(x) {
  if (missing(x)) {
    abort_argument("{.arg {deparse(substitute(x))}} is missing.")
  }
}

check_flag <- function(x, arg) {
  if (!is.logical(x) || length(x) != 1 || is.na(x)) {
    abort_must_be(x, arg, "TRUE or FALSE")
  }
}

check_function <- function(fn, arg) {
  if (missing(fn) || !is.function(fn)) abort_must_be(fn, arg, "a function")
}

check_closure <- function(fn) {
  if (missing(fn) || typeof(fn) != "closure") {
    abort_must_be(fn, "fn", "a function written in R")
  }
}

check_class <- function(x, class, arg) {
  if (missing(x) || !inherits(x, class)) {
    abort_must_be(x, arg, "a {.cls {class}}")
  }
}

check_number <- function(x, arg, least = -Inf) {
  is_number <- is_numbers(x) && !is.logical(x) && length(x) == 1
  if (!is_number || !is.finite(x) || x < least) {
    range <- if (least > -Inf) " from {least} up"
    abort_must_be(x, arg, paste0("one finite number", range))
  }
}

# Returns `x` as an integer.
check_size <- function(x, arg, most = 1e9, least = 1) {
  if (missing(x) || !is_count(x) || x < least || x > most) {
    abort_must_be(x, arg, "a whole number from {least} to {format_count(most)}")
  }
  as.integer(x)
}

check_digits <- function(digits) check_size(digits, "digits", 22)

check_fraction <- function(x, arg) {
  if (!is.numeric(x) || length(x) != 1 || !isTRUE(x > 0 & x < 1)) {
    abort_must_be(x, arg, "between 0 and 1")
  }
}

# Like match.arg(), but ignoring case. The first choice is the default.
check_choice <- function(x, choices, arg) {
  if (identical(x, choices)) {
    return(choices[1])
  }
  chosen <- if (is_string(x)) pmatch(tolower(x), tolower(choices)) else NA
  if (is.na(chosen)) abort_must_be(x, arg, "{.or {.val {choices}}}")
  choices[chosen]
}

# Each element of `x` must be one of the strings in `choices`.
check_among <- function(x, choices, arg) {
  if (!is.character(x) || !all(x %in% choices)) {
    abort_argument("{.arg {arg}} must be among {.val {choices}}.")
  }
}

check_named_list <- function(x, arg) {
  if (is.atomic(x) || is.data.frame(x)) x <- as.list(x)
  names <- if (is.list(x)) rlang::names2(x) else if (!is.null(x)) ""
  if (!all(nzchar(names)) || anyDuplicated(names)) {
    abort_argument(
      "{.arg {arg}} must be a list with a different name for each element."
    )
  }
  as.list(x)
}

check_no_dots <- function(...) {
  if (...length() > 0) {
    names <- setdiff(...names(), c("", NA))
    if (length(names) == 0) abort_argument("There are too many arguments.")
    abort_argument("There is no argument {.arg {names[1]}}.")
  }
}

check_has_columns <- function(available, wanted, arg = "data") {
  absent <- setdiff(wanted, available)
  if (length(absent) > 0) {
    abort_argument(
      "{.arg {arg}} has no {cli::qty(absent)}column{?s} {.code {absent}}."
    )
  }
}

# The `known` settings, with those of the user's `control` in their place.
with_control <- function(known, control) {
  if (!is.list(control)) abort_must_be(control, "control", "a list")
  if (length(control) > 0) check_unique_names(control, "control")
  unknown <- setdiff(names(control), names(known))
  if (length(unknown) > 0) {
    abort_argument(c(
      "{.arg control} has no setting{?s} {.code {unknown}}.",
      i = "It has {.code {names(known)}}."
    ))
  }
  known[names(control)] <- control
  known
}
