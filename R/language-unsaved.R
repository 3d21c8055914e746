# Variables of a fit's formula whose values aren't saved with it. Each is an
# active binding, which finds the value or says why it can't.

variable_format <- 1L

# Gives `env` a variable that has the `value` until it is saved.
lend_variable <- function(name, value, env) {
  bind_unsaved(name, env, token = until_saved(list(value)))
}

# Gives `env` a variable that a fit without data leaves out. A global variable
# of that name takes its place if it has the same values at the `paths`.
leave_out_variable <- function(name, value, paths, env) {
  bind_unsaved(name, env, paths = paths, hash = sample_hash(value))
}

bind_unsaved <- function(name, env, ...) {
  fields <- list(format_version = variable_format, name = name, ...)
  variable <- structure(fields, class = "rcudaenv_variable")
  bind_call(name, as.call(list(call("as.function", variable))), env, topenv())
}

#' @export
as.function.rcudaenv_variable <- function(x, ...) {
  x <- open_saved(x, variable_format, "formula")
  function() {
    if (is.null(x$token)) {
      left_out_value(x$name, x$paths, x$hash)
    } else {
      lent_value(x$name, x$token)
    }
  }
}

lent_value <- function(name, token) {
  (unless_saved(token) %||% abort_not_kept(name, "wasn't saved with it"))[[1]]
}

left_out_value <- function(name, paths, hash) {
  value <- get0(name, globalenv())
  if (is.null(value) || sample_hash(trim(value, paths)) != hash) {
    abort_not_kept(name, "it left out under {.code keep_data = FALSE}")
  }
  value
}

abort_not_kept <- function(name, reason) {
  cli::cli_abort(
    c(
      paste0("This needs the fit's {.code {name}}, which ", reason, "."),
      i = "Give its values with the new data or as a vector, or fit again."
    ),
    class = error_class("no_data"), call = NULL
  )
}

# Enough of a vector's elements to notice that it has been replaced or sorted.
sample_of <- function(x) {
  places <- seq(1, length(x), length.out = min(length(x), 1e4))
  c(.subset(x, places), use.names = FALSE)
}

# Saved fits hold these hashes, so the method is part of their format.
sample_hash <- function(x) {
  rlang::hash(if (is.list(x)) {
    vapply(Filter(length, unclass(x)), sample_hash, "")
  } else if (is.atomic(x) && length(x) > 0) {
    list(length(x), levels(x), sample_of(x))
  } else {
    rlang::obj_address(x)
  })
}
