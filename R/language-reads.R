# The values that a function reads from outside itself.
#
# A read is a list of a `name`, the `env` and `mode` that it was looked up with,
# and its `value`. The compiler notes its reads in a journal as it makes them.
# For a function that isn't compiled, find_reads() finds them from the code.

new_journal <- function() list2env(list(reads = list()), parent = emptyenv())

note_read <- function(journal, env, name, mode, value) {
  if (!is_saved_by_name(env)) {
    read <- list(env = env, name = name, mode = mode, value = value)
    journal$reads[[length(journal$reads) + 1]] <- read
  }
}

# Whether the read found R's own value of its name, which needn't be saved.
is_r_own <- function(read) {
  value <- without_dispatch(read$value)
  !is.null(value) && identical(value, r_own_value(read$name))
}

# What `functions` and their helpers could read, apart from the data's
# `columns`.
find_reads <- function(functions, columns = character()) {
  journal <- new_journal()
  visit <- function(fn, hidden = character()) {
    env <- environment(fn)
    used <- free_names(fn)
    for (name in used$functions) read(env, name, "function")
    for (name in setdiff(used$variables, hidden)) read(env, name, "any")
  }
  visit_helpers <- function(x) {
    if (is_helper(x)) visit(x)
    is_list <- typeof(x) == "list" && !is.data.frame(x)
    if (is_list) lapply(unclass(x), visit_helpers)
  }
  read <- function(env, name, mode) {
    this <- unless_failing(list(
      env = env, name = name, mode = mode, value = get(name, env, mode = mode)
    ))
    is_known <- any(vapply(journal$reads, identical, NA, this))
    if (is.null(this) || is_known) {
      return()
    }
    note_read(journal, env, name, mode, this$value)
    visit_helpers(this$value)
    if (is_string(this$value)) read(env, this$value, "function")
  }
  for (fn in functions) visit(fn, columns)
  journal$reads
}
