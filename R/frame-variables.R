# The variables of a formula, `subset` or `weights`. Their code sees columns
# with their classes, as it does in R, and only its result is made plain.

# The environment in which eval() would run code for `data`.
data_mask <- function(data, env) eval(as.call(list(environment)), data, env)

# The value of `code`. `times` has the units that columns must be in.
evaluate_variable <- function(code, mask, times = list()) {
  if (!is.language(code)) {
    return(code)
  }
  if (is.symbol(code)) {
    value <- eval(code, mask)
    if (!is.object(value) || is.factor(value)) {
      return(value)
    }
  }
  find <- function(name) unless_failing(get0(name, mask))
  columns <- Filter(is.object, sapply(all.vars(code), find, simplify = FALSE))
  columns <- Map(
    column_for_code, columns, names(columns), list(code), list(times)
  )
  if (any(vapply(columns, inherits, NA, "integer64"))) {
    # R's own would compare the bits of integers with those of doubles.
    columns[c("%in%", "match")] <- list(bit64::`%in%`, bit64::match)
  }
  numbers <- Filter(length, lapply(columns, as_plain_numbers, code))
  value <- if (length(numbers) > 0) unless_failing(eval(code, columns, mask))
  value %||% eval(code, replace(columns, names(numbers), numbers), mask)
}

column_for_code <- function(x, name, code, times) {
  if (is_cuda_array(x)) {
    download(x)
  } else if (inherits(x, "integer64")) {
    rlang::check_installed("bit64")
    if (suits_integer64(code, name, x)) x else standard_column(x, name)
  } else if (inherits(x, "haven_labelled_spss")) {
    # Arithmetic would take the codes for missing values as numbers.
    has_codes <- "as_factor" %in% all.names(code)
    if (has_codes) x else `attributes<-`(standard_column(x), attributes(x))
  } else if (is_time(x) && !is.null(times[[name]])) {
    match_time(x, name, list(time = times[[name]]))
  } else {
    x
  }
}

# R has no logarithm of a difftime, and no poly() of labelled numbers. So code
# that fails on such a column is tried again on its plain numbers, unless the
# code seems to rely on the units or labels.
as_plain_numbers <- function(x, code) {
  mentions <- function(pattern) any(grepl(pattern, deparse(code)))
  if (inherits(x, "difftime") && !mentions("difftime|units")) {
    as.double(x)
  } else if (is_labelled(x) && !mentions("as_factor|\"")) {
    standard_column(x)
  }
}

integer64_readers <- c(
  "factor", "as.factor", "ordered", "interaction", "as.character", "paste",
  "paste0", "substr", "substring", "grepl", "==", "!=", "<", "<=", ">", ">=",
  "%in%", "match", "is.na", "duplicated", "as.numeric", "as.double", "$"
)

# Whether the integer64 `x`, by its `name`, reaches only functions that know the
# class. Others would read its bits as doubles. bit64's arithmetic drops the
# fractions of constants, so it is only for numbers too long to print as
# doubles.
suits_integer64 <- function(code, name, x) {
  keepers <- c("(", "I", "offset")
  readers <- integer64_readers
  if (any(abs(x) >= 1e15, na.rm = TRUE)) {
    keepers <- c(keepers, "+", "-", "%%", "%/%", "abs", "min", "max")
    readers <- c(readers, "/", "log", "sqrt", "scale")
  }
  in_arguments <- function(code, test) {
    is.call(code) && any(vapply(arguments_of(code), test, NA))
  }
  is_integer64 <- function(code) {
    identical(code, as.name(name)) ||
      rlang::is_call(code, keepers) && in_arguments(code, is_integer64)
  }
  is_misread <- function(code) {
    in_arguments(code, is_misread) || in_arguments(code, is_integer64) &&
      !rlang::is_call(code, c(keepers, readers))
  }
  !is_misread(code)
}

# A variable as R's modelling functions expect it. Times keep their classes.
clean_variable <- function(x, name = NULL) {
  if (is_cuda_array(x)) download(x) else standard_column(x, name, FALSE)
}
