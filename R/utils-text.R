# Values as they appear in messages and in printed output.

# What `x` is, to end a sentence such as "`t` must be numeric, not ...".
describe <- function(x) {
  if (is.null(x)) {
    "`NULL`"
  } else if (is.factor(x)) {
    "a factor"
  } else if (is.data.frame(x)) {
    "a data frame"
  } else if (is.object(x)) {
    paste0("an object of class <", class(x)[1], ">")
  } else if (is.list(x)) {
    "a list"
  } else if (is.character(x) && length(x) == 1) {
    paste("the text", encodeString(x, quote = '"'))
  } else if (is.character(x)) {
    "text"
  } else if (is.atomic(x) && length(x) == 1) {
    paste0("`", format(x, digits = 15), "`")
  } else if (is.atomic(x)) {
    paste("a", mode(x), "vector of length", format_count(length(x)))
  } else {
    paste("an object of type", typeof(x))
  }
}

# The back end passes a value in a list, so that R does not evaluate it.
describe_boxed <- function(boxed) describe(boxed[[1]])

# One row's entry in a column, as short R code.
describe_entry <- function(x) {
  shown <- x[seq_len(min(length(x), 6))]
  texts <- if (is_numbers(x)) {
    vapply(shown, format, "")
  } else {
    encodeString(as.character(shown), quote = '"')
  }
  if (length(x) > 6) texts <- c(texts, if (anyNA(x[-(1:6)])) "..., NA", "...")
  if (length(x) == 1) texts else paste0("c(", toString(texts), ")")
}

format_count <- function(n) {
  format(n, big.mark = ",", decimal.mark = ".", scientific = FALSE, trim = TRUE)
}

# Ends a print() method: it writes the lines in `...`, and returns `x`.
print_lines <- function(x, ...) {
  writeLines(c(...))
  invisible(x)
}
