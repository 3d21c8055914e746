# Functions that an object can hold and be saved with.
#
# In the process that made it, a portable function is the user's own, and sees
# every change in the variables outside it. What R saves in its place is a copy
# with the helpers and constants that it uses at that moment (see language-closure.R),
# and nothing else of its environment.

# tests/testthat/fixtures has objects of each format, which must always open.
portable_format <- 1L

# `x`, with the user's functions made portable, also those in its lists.
as_portable <- function(x) {
  map_leaves(x, function(fn) if (is_helper(fn)) new_portable(fn) else fn)
}

# `x`, with ordinary functions in place of the portable ones.
unwrapped <- function(x) {
  map_leaves(x, function(fn) if (is_portable(fn)) function_in(fn) else fn)
}

map_leaves <- function(x, f) rapply(list(x), f, how = "replace")[[1]]

is_portable <- function(x) inherits(x, "rcudaenv_portable")

new_portable <- function(fn) {
  saved <- list2env(list(format_version = portable_format), parent = emptyenv())
  live <- cpp_unsaved(fn, function() {
    saved$fn <- with_reads(fn, trim_reads(find_reads(list(fn)), list(fn)))
  })
  # R writes a list in order, so `saved` is filled just before its turn.
  state <- new.env(parent = emptyenv())
  state$parts <- list(live = live, saved = saved)
  structure(call_portable, class = "rcudaenv_portable", state = state)
}

call_portable <- function(...) function_in(sys.function())(...)

function_in <- function(x) {
  parts <- attr(x, "state")$parts
  check_saved_format(parts$saved, portable_format, "function")
  cpp_unsaved_value(parts$live) %||% parts$saved$fn
}

#' @export
print.rcudaenv_portable <- function(x, ...) {
  print(function_in(x), ...)
  invisible(x)
}

# An object without a `format_version` is older than every format.
check_saved_format <- function(x, latest, what) {
  if (isTRUE(x[["format_version"]] > latest)) {
    abort_argument(c(
      "The {what} has format {x$format_version}, from a newer rcudaenv. This one
       reads up to format {latest}.",
      i = "Update rcudaenv to read it."
    ))
  }
}
