# What all objects that can be saved have in common.
#
# A saved object has a `format_version`. It holds data, code in base R and the
# names of exports, but never the name or the code of an internal function.
# Where it must run our code, it calls as.function() on data with one of our
# classes. So its format is those classes and fields, and nothing else.

# The format of `x`, which must not be newer than the `latest`. `what` names its
# kind, for the error. An object without a version is older than every format.
saved_version <- function(x, latest, what) {
  version <- .subset2(x, "format_version") %||% attr(x, "format_version") %||% 0
  if (isTRUE(version > latest)) {
    abort_argument(c(
      "The {what} has format {version}, from a newer rcudaenv. This one reads up
       to format {latest}.",
      i = "Update rcudaenv to read it."
    ))
  }
  version
}

# `x` in the `latest` format.
open_saved <- function(x, latest, what) {
  if (isTRUE(saved_version(x, latest, what) < latest)) {
    x <- migrate(x)
    if (is.environment(x) || !is.null(.subset2(x, "format_version"))) {
      x[["format_version"]] <- latest
    }
  }
  x
}

# Converts an object of any older format. Environments are converted in place.
# The methods are in rcudaenv-released.R.
migrate <- function(x) UseMethod("migrate")

# A function with a `class` and a `state`, which passes its arguments to the
# function that the class's as.function() method returns. It refers to the
# namespace, so readRDS() loads the package, and with it the method.
new_callable <- function(class, state) {
  structure(call_by_class, class = class, state = state)
}

call_by_class <- function(...) as.function(sys.function())(...)

# A token that holds `x` in this process. A saved copy of it holds nothing.
until_saved <- function(x) {
  list2env(list(hidden = cpp_unsaved(x, NULL)), parent = emptyenv())
}

# What the token holds, or NULL if it was saved.
unless_saved <- function(token) cpp_unsaved_value(token$hidden)
