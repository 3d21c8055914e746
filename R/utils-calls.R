# R's calls and their arguments.

short_call <- function(call) {
  lines <- deparse(call, width.cutoff = 200L, nlines = 2L)
  paste0(lines[1], if (length(lines) > 1) " ...")
}

arguments_of <- function(call) {
  Filter(Negate(rlang::is_missing), as.list(call)[-1])
}

# `code`, with `f()` applied to each call of one of the `names` in it, innermost
# first.
map_calls <- function(code, names, f) {
  if (!is.call(code) || !any(names %in% all.names(code))) {
    return(code)
  }
  for (i in which(vapply(code, is.call, NA))) {
    code[[i]] <- map_calls(code[[i]], names, f)
  }
  if (rlang::is_call(code, names)) f(code) else code
}

required_arguments <- function(fn) {
  formals <- as.list(formals(fn))
  setdiff(names(formals)[vapply(formals, rlang::is_missing, NA)], "...")
}

check_unique_names <- function(x, arg) {
  if (!rlang::is_named(x)) {
    abort_argument("Every element of {.arg {arg}} must have a name.")
  }
  twice <- names(x)[anyDuplicated(names(x))]
  if (length(twice) > 0) {
    abort_argument("{.arg {arg}} has two elements named {.code {twice}}.")
  }
}
