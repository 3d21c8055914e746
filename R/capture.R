# Copies of functions and formulas that keep only the helpers and constants that
# they use, so that a saved fit is complete, and no larger than it has to be.
#
# A read is a list of a `name`, the `env` and `mode` that it was looked up with,
# and its `value`. The compiler notes its own in a journal, as it makes them.

new_journal <- function() list2env(list(reads = list()), parent = emptyenv())

note_read <- function(journal, env, name, mode, value) {
  if (!is_saved_by_name(env)) {
    read <- list(env = env, name = name, mode = mode, value = value)
    journal$reads[[length(journal$reads) + 1]] <- read
  }
}

# Whether the name will find this value again, in any later version.
is_r_own <- function(read) {
  value <- without_dispatch(read$value)
  identical(value, r_own_value(read$name)) ||
    read$name %in% model_functions && identical(value, topenv()[[read$name]])
}

# A function of the user's own.
is_helper <- function(x) {
  typeof(x) == "closure" && !isS4(x) && !is_saved_by_name(environment(x))
}

is_saved_by_name <- function(env) {
  isNamespace(env) || identical(env, baseenv())
}

# `x`, with each function and formula in it moved to an environment that has
# just what `reads` found from the old one.
with_reads <- function(x, reads) {
  reads <- Filter(Negate(is_r_own), reads)
  originals <- list()
  copies <- list()
  stand_in_for <- function(env) {
    known <- Position(function(other) identical(other, env), originals)
    if (!is.na(known)) {
      return(copies[[known]])
    }
    # A call skips a variable of the same name, so functions stand behind those.
    functions <- new.env(parent = asNamespace("stats"))
    variables <- new.env(parent = functions)
    originals <<- c(originals, env)
    copies <<- c(copies, variables)
    for (read in Filter(function(read) identical(read$env, env), reads)) {
      home <- if (is.function(read$value)) functions else variables
      assign(read$name, move(read$value), home)
    }
    variables
  }
  move <- function(x) {
    if (typeof(x) == "list" && !is.data.frame(x)) {
      return(`attributes<-`(lapply(unclass(x), move), attributes(x)))
    }
    env <- if (is.function(x) || inherits(x, "formula")) environment(x)
    if (!is.null(env) && !is_saved_by_name(env)) {
      if (is.function(x)) x <- utils::removeSource(x)
      environment(x) <- stand_in_for(env)
    }
    x
  }
  move(x)
}

# `terms`, with what they and the expressions `also` use beside the data's
# `columns`. With `rows`, whatever could be data with that many is left out.
capture_terms <- function(terms, columns, rows = NULL, also = list()) {
  journal <- new_journal()
  visit <- function(fn, hidden = character()) {
    env <- environment(fn)
    used <- suppressWarnings(codetools::findGlobals(fn, merge = FALSE))
    for (name in used$functions) read(env, name, "function")
    for (name in setdiff(used$variables, hidden)) read(env, name, "any")
  }
  read <- function(env, name, mode) {
    value <- tryCatch(get0(name, env, mode), error = function(error) NULL)
    this <- list(env = env, name = name, mode = mode, value = value)
    is_known <- any(vapply(journal$reads, identical, NA, this))
    if (is.null(value) || is_known || has_rows(value, rows)) {
      return()
    }
    note_read(journal, env, name, mode, value)
    if (is_helper(value)) visit(value)
  }
  env <- environment(terms) %||% globalenv()
  visit(as.function(list(attr(terms, "variables")), env), columns)
  for (code in Filter(is.language, also)) {
    visit(as.function(list(code), env), columns)
  }
  with_reads(terms, journal$reads)
}

has_rows <- function(x, rows) {
  if (length(rows) == 0 || is.function(x)) {
    return(FALSE)
  }
  is.environment(x) || is.data.frame(x) || NROW(x) >= rows ||
    is.list(x) && any(vapply(unclass(x), has_rows, NA, rows))
}

# do.call() and bquote() put whole objects in a call, and data can be typed into
# one. Unless `keep_data`, only what is too short to be data stays.
compact_call <- function(call, name, keep_data) {
  call[[1]] <- if (is.function(call[[1]])) as.name(name) else call[[1]]
  for (arg in setdiff(names(call), "")) {
    x <- call[[arg]]
    if (inherits(x, "formula")) {
      call[[arg]] <- `attributes<-`(x, NULL)
    } else if (inherits(x, "cuda_loglik") || !keep_data && holds_data(x)) {
      call[[arg]] <- as.name(arg)
    }
  }
  call
}

holds_data <- function(code) {
  if (is.call(code)) {
    parts <- Filter(Negate(rlang::is_missing), as.list(code))
    sum(vapply(parts, is.atomic, NA)) > 4 || any(vapply(parts, holds_data, NA))
  } else {
    !is.symbol(code) && (!is.atomic(code) || length(code) > 4)
  }
}
