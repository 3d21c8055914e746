# The errors and warnings of compiled code, in the user's own terms.

# `boxed` is a list that holds the user's expression, or is empty if unknown.
quote_code <- function(boxed) {
  if (length(boxed) == 0) {
    return("`fn`")
  }
  code <- map_calls(boxed[[1]], "(", as_written)
  lines <- deparse(code, width.cutoff = 70L, nlines = 2L)
  paste0("`", strtrim(lines[1], 100), if (length(lines) > 1) " ...", "`")
}

# Code that runs as `code` does, and that errors quote as `written`.
in_place_of <- function(written, code) call("(", call("if", 1L, code, written))

as_written <- function(code) {
  inner <- code[[2]]
  is_replaced <- rlang::is_call(inner, "if", 3) && identical(inner[[2]], 1L)
  if (is_replaced) inner[[4]] else code
}

# The back end calls this.
abort_compile <- function(problem, boxed) {
  abort_with_text("compile", c(
    paste0("Can't compile ", quote_code(boxed), "."),
    x = problem,
    i = if (grepl("^`(threadIdx|blockIdx|blockDim|gridDim)", problem)) {
      "In R, it is a call such as `thread_idx()`: see `?cuda_threads`."
    } else if (grepl("^`.*` isn't found", problem)) {
      "To use a column or parameter, make it an argument of `fn`."
    },
    i = "`?cuda_language` lists what a kernel can do."
  ))
}

# A failure's message has `{}` where the kernel's number belongs.
with_detail <- function(problem, detail) {
  sub("{}", format(detail, digits = 15), problem, fixed = TRUE)
}

# An error in the values of the data, and where known in this `row`.
abort_rows <- function(message, row = NULL, env = parent.frame()) {
  abort_as("row", message, row = row, env = env)
}

# The compiler's `warnings` about code that is valid, but probably a mistake.
warn_of_slips <- function(warnings) {
  for (lengths in names(warnings$recycled)) {
    cli::cli_warn(
      "{quote_code(warnings$recycled[[lengths]])} recycles vectors of lengths
       {lengths}, which don't divide.",
      class = "rcudaenv_warning_recycling"
    )
  }
  labels <- `Encoding<-`(warnings$unknown_labels, "UTF-8")
  if (length(labels) > 0) {
    cli::cli_warn(
      "{.arg fn} compares a column with {.val {labels}}, which {?is/are} not
       among its labels.",
      class = "rcudaenv_warning_label"
    )
  }
}
