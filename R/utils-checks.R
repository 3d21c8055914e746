# Checks of users' arguments. `arg` is the argument's name, for the error.

# Like rlang::check_required(), but with our class of error.
check_required <- function(x) {
  if (missing(x)) {
    abort_argument("{.arg {deparse(substitute(x))}} is missing.")
  }
}

check_flag <- function(x, arg) {
  if (!is.logical(x) || length(x) != 1 || is.na(x)) {
    abort_argument("{.arg {arg}} must be TRUE or FALSE, not {describe(x)}.")
  }
}

check_function <- function(fn, arg) {
  if (!is.function(fn)) {
    abort_argument("{.arg {arg}} must be a function, not {describe(fn)}.")
  }
}

check_closure <- function(fn) {
  if (typeof(fn) != "closure") {
    abort_argument(
      "{.arg fn} must be a function written in R, not {describe(fn)}."
    )
  }
}

check_number <- function(x, arg, least = -Inf) {
  is_number <- is_numbers(x) && !is.logical(x) && length(x) == 1
  if (!is_number || !is.finite(x) || x < least) {
    abort_argument(paste(
      "{.arg {arg}} must be one finite",
      if (least > -Inf) "number from {least} up," else "number,",
      "not {describe(x)}."
    ))
  }
}

# Returns `x` as an integer.
check_size <- function(x, arg, most = 1e9, least = 1) {
  if (!is_count(x) || x < least || x > most) {
    abort_argument(
      "{.arg {arg}} must be a whole number from {least} to {format_count(most)},
       not {describe(x)}."
    )
  }
  as.integer(x)
}

check_digits <- function(digits) check_size(digits, "digits", 22)

check_fraction <- function(x, arg) {
  if (!is.numeric(x) || length(x) != 1 || !isTRUE(x > 0 & x < 1)) {
    abort_argument("{.arg {arg}} must be between 0 and 1, not {describe(x)}.")
  }
}

# Like match.arg(), but ignoring case. The first choice is the default.
check_choice <- function(x, choices, arg) {
  if (identical(x, choices)) {
    return(choices[1])
  }
  chosen <- if (is_string(x)) pmatch(tolower(x), tolower(choices)) else NA
  if (is.na(chosen)) {
    abort_argument(
      "{.arg {arg}} must be {.or {.val {choices}}}, not {describe(x)}."
    )
  }
  choices[chosen]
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
    abort_argument(c(
      if (length(names) > 0) "There is no argument {.arg {names[1]}}.",
      if (length(names) == 0) "There are too many arguments."
    ))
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
