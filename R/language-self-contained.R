# Self-contained copies of functions and formulas. A copy's environment has just
# the helpers and constants that it uses, so it can be saved or sent to a worker
# whole, and no larger than it has to be.

# The copy sits on the global environment, because data.table acts as a plain
# data frame for code that seems to be another package's.
self_contained <- function(fn) {
  with_reads(fn, if (is_helper(fn)) find_reads(list(fn)), globalenv())
}

# A copy of `terms`, with what they use beside the data's `columns`.
self_contained_terms <- function(terms, columns) {
  env <- environment(terms) %||% globalenv()
  variables <- as.function(list(attr(terms, "variables")), env)
  with_reads(terms, find_reads(list(variables), columns))
}

# `x`, with each function and formula in it moved to a new environment on top of
# `home`, which has just what `reads` found from the old one.
with_reads <- function(x, reads, home = asNamespace("stats")) {
  reads <- Filter(Negate(is_r_own), reads)
  originals <- list()
  copies <- list()
  stand_in_for <- function(env) {
    known <- Position(function(other) identical(other, env), originals)
    if (!is.na(known)) {
      return(copies[[known]])
    }
    # A function and a variable may have the same name, so they are kept apart.
    functions <- new.env(parent = home)
    variables <- new.env(parent = functions)
    originals <<- c(originals, env)
    copies <<- c(copies, variables)
    for (read in Filter(function(read) identical(read$env, env), reads)) {
      place <- if (is.function(read$value)) functions else variables
      if (exists(read$name, place, inherits = FALSE)) next
      code <- code_that_finds(read$value)
      if (is.null(code)) {
        assign(read$name, move(read$value), place)
      } else {
        bind_call(read$name, code, place)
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
    if (!takes_environment_along(x)) {
      return(without_namespace(x))
    }
    `environment<-`(without_source(x), stand_in_for(environment(x)))
  }
  move(x)
}

# Whether `x` is code that R would save with all that is in its environment. The
# S4 generics that the compiler knows are such code too, but are saved by name.
takes_environment_along <- function(x) {
  env <- if (is.function(x) || inherits(x, "formula")) environment(x)
  !is.null(env) && !is_saved_by_name(env) && is.null(code_that_finds(x))
}

# What is saved in place of one of our functions. An export becomes a reference
# by name. An internal function that needs only base R, such as a helper of a
# built-in environment, becomes an ordinary helper. Other values are unchanged.
without_namespace <- function(x) {
  export <- export_name(x)
  if (!is.null(export)) {
    return(new_reference(export_code(export)))
  }
  if (is_our_function(x)) {
    used <- unlist(free_names(x)[c("variables", "functions")])
    ours <- c(names(topenv()), names(parent.env(topenv())))
    if (!any(setdiff(used, names(baseenv())) %in% ours)) {
      x <- `environment<-`(without_source(x), new.env(parent = baseenv()))
    }
  }
  x
}

# Makes `name` in `env` a variable that evaluates `call` in `home` whenever it
# is read. `call` is saved with it, so must name no internal function.
bind_call <- function(name, call, env, home = baseenv()) {
  makeActiveBinding(name, as.function(list(call), home), env)
}

# A function or formula without source references, which hold the whole script.
without_source <- function(x) {
  if (is.function(x)) {
    return(utils::removeSource(x))
  }
  parts <- lapply(attributes(x), rlang::zap_srcref)
  `attributes<-`(rlang::zap_srcref(x), parts)
}
