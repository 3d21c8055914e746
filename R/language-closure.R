# Copies of functions and formulas that keep only the helpers and constants that
# they use, so that what is saved is complete, and no larger than it has to be.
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
  !is.null(value) && identical(value, r_own_value(read$name))
}

is_our_export <- function(read) {
  read$name %in% getNamespaceExports(topenv()) &&
    identical(read$value, topenv()[[read$name]])
}

# The version that opens the file supplies the function, attached or not.
bind_our_export <- function(name, env) {
  finder <- call("::", quote(rcudaenv), as.name(name))
  makeActiveBinding(name, as.function(list(finder), baseenv()), env)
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
with_reads <- function(x, reads, home = asNamespace("stats")) {
  reads <- Filter(Negate(is_r_own), reads)
  originals <- list()
  copies <- list()
  stand_in_for <- function(env) {
    known <- Position(function(other) identical(other, env), originals)
    if (!is.na(known)) {
      return(copies[[known]])
    }
    # A call skips a variable of the same name, so functions stand behind those.
    functions <- new.env(parent = home)
    variables <- new.env(parent = functions)
    originals <<- c(originals, env)
    copies <<- c(copies, variables)
    for (read in Filter(function(read) identical(read$env, env), reads)) {
      place <- if (is.function(read$value)) functions else variables
      if (exists(read$name, place, inherits = FALSE)) next
      if (is_our_export(read)) {
        bind_our_export(read$name, place)
      } else {
        assign(read$name, move(read$value), place)
      }
    }
    variables
  }
  move <- function(x) {
    if (typeof(x) == "list" && !is.data.frame(x)) {
      return(`attributes<-`(lapply(unclass(x), move), attributes(x)))
    }
    if (is.data.frame(x) && !is.null(attr(x, "terms"))) {
      attr(x, "terms") <- move(attr(x, "terms"))
    }
    env <- if (is.function(x) || inherits(x, "formula")) environment(x)
    if (!is.null(env) && !is_saved_by_name(env)) {
      x <- without_source(x)
      environment(x) <- stand_in_for(env)
    }
    x
  }
  move(x)
}

# A function or formula without source references, which hold the whole script.
without_source <- function(x) {
  if (is.function(x)) {
    return(utils::removeSource(x))
  }
  parts <- lapply(attributes(x), rlang::zap_srcref)
  `attributes<-`(rlang::zap_srcref(x), parts)
}

# `terms`, with what they use beside the data's `columns`.
capture_terms <- function(terms, columns) {
  env <- environment(terms) %||% globalenv()
  variables <- as.function(list(attr(terms, "variables")), env)
  with_reads(terms, find_reads(list(variables), columns))
}

# data.table acts as a data frame for code that seems to be another package's.
capture_function <- function(fn) {
  if (is_helper(fn)) with_reads(fn, find_reads(list(fn)), globalenv()) else fn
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
    this <- tryCatch(error = function(error) NULL, list(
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
