# What a fit can reach in the process that made it, and doesn't save.

# A token for `x`. A saved copy of it stands for nothing.
until_saved <- function(x) {
  list2env(list(hidden = cpp_unsaved(x, NULL)), parent = emptyenv())
}

# The token's value, or NULL.
unless_saved <- function(token) cpp_unsaved_value(token$hidden)

# Makes `name` in `env` a variable that evaluates `call`. Saved fits have such
# calls of lent_variable() and global_variable(), which must keep their names
# and arguments.
bind_call <- function(name, call, env) {
  makeActiveBinding(name, as.function(list(call), topenv()), env)
}

lend_variable <- function(name, value, env) {
  bind_call(name, call("lent_variable", name, until_saved(list(value))), env)
}

lent_variable <- function(name, token) {
  (unless_saved(token) %||% abort_not_kept(name, "wasn't saved with it"))[[1]]
}

# For a variable that a fit without data leaves out. A global of that name will
# do if the `paths` into it (see language-closure-paths.R) have the fitted values.
leave_out_variable <- function(name, value, paths, env) {
  bind_call(name, call("global_variable", name, paths, sample_hash(value)), env)
}

global_variable <- function(name, paths, hash) {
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

# Enough of a vector to tell it from another, or from itself once sorted.
sample_of <- function(x) {
  places <- seq(1, length(x), length.out = min(length(x), 1e4))
  c(.subset(x, places), use.names = FALSE)
}

sample_hash <- function(x) {
  rlang::hash(if (is.list(x)) {
    vapply(Filter(length, unclass(x)), sample_hash, "")
  } else if (is.atomic(x) && length(x) > 0) {
    list(length(x), levels(x), sample_of(x))
  } else {
    rlang::obj_address(x)
  })
}
