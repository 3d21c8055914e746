# Portable functions, which an object can hold and be saved with.
#
# In the process that made it, a portable function calls the user's own, and so
# sees every change in the variables outside it. What R saves in its place is a
# self-contained copy, which is made at the moment of saving.

portable_format <- 2L

# `x`, with the functions in it made portable, also those in its lists. R's own
# functions and other packages' are left as they are.
as_portable <- function(x) {
  map_leaves(x, function(fn) {
    export <- export_name(fn)
    if (!is.null(export)) {
      new_reference(export_code(export))
    } else if (is_helper(fn) || is_our_function(fn)) {
      new_portable(fn)
    } else {
      fn
    }
  })
}

# `x`, with ordinary functions in place of the portable ones.
from_portable <- function(x) {
  if (is_portable(x)) {
    as.function(x)
  } else if (typeof(x) == "list") {
    map_leaves(x, from_portable)
  } else {
    x
  }
}

map_leaves <- function(x, f) rapply(list(x), f, how = "replace")[[1]]

is_portable <- function(x) inherits(x, "rcudaenv_portable")

new_portable <- function(fn) {
  saved <- list2env(list(format_version = portable_format), parent = emptyenv())
  live <- cpp_unsaved(fn, function() {
    reads <- trim_reads(find_reads(list(fn)), list(fn))
    saved$fn <- with_reads(fn, reads)
  })
  # R writes a list in order. Writing `live` runs the function above, so `saved`
  # has its copy just before it is written.
  state <- new.env(parent = emptyenv())
  state$parts <- list(live = live, saved = saved)
  new_callable("rcudaenv_portable", state)
}

#' @export
as.function.rcudaenv_portable <- function(x, ...) {
  parts <- attr(x, "state")$parts
  saved <- open_saved(parts$saved, portable_format, "function")
  cpp_unsaved_value(parts$live) %||% saved$fn
}

#' @export
print.rcudaenv_portable <- function(x, ...) {
  print(as.function(x), ...)
  invisible(x)
}
