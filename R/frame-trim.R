# What a fit saves of the variables that its formula reads beside the data.

# The `recipe` as a fit saves it: its terms hold the free variables that they
# and the expressions `also` read, apart from the data's `columns`. A variable
# with as many `rows` as the data could be data itself, so it needs `keep_data`.
keep_recipe <- function(recipe, columns, rows, keep_data, also = list()) {
  terms <- with_constants(recipe$terms, columns, rows)
  reads <- terms_reads(terms, columns, also)
  home <- new.env(parent = asNamespace("stats"))
  is_saved <- vapply(reads, FUN.VALUE = NA, function(read) {
    if (!keep_data && has_rows(read$value, rows)) {
      leave_out_variable(read$name, read$value, read$paths, home)
    } else if (is.null(read$whole) && is.data.frame(read$value) &&
      nrow(read$value) >= rows) {
      lend_variable(read$name, read$value, home)
    }
    !read$name %in% names(home)
  })
  recipe$terms <- with_reads(terms, reads[is_saved], home)
  code <- variables_code(terms)
  needed <- if (all(vapply(arguments_of(code), is.symbol, NA))) {
    all.vars(code)
  } else {
    free_names(as.function(list(code)))$variables
  }
  recipe$columns <- intersect(recipe$columns, needed)
  recipe
}

# The `terms` of the fit itself. Other packages evaluate the fit's call in their
# environment, to reach more of the data. So until the fit is saved, that also
# has all that the call's argument `data` reads.
keep_call_terms <- function(terms, columns, rows, extras, data) {
  sources <- all.vars(data)
  columns <- setdiff(columns, sources)
  terms <- with_constants(terms, columns, rows)
  also <- c(extras, data, arguments_of(attr(terms, "variables")))
  reads <- terms_reads(terms, columns, also, spared = sources)
  home <- new.env(parent = asNamespace("stats"))
  is_lent <- vapply(reads, FUN.VALUE = NA, function(read) {
    is_source <- read$name %in% sources && !is.function(read$value) &&
      !rlang::is_scalar_atomic(read$value)
    is_source || !is.null(read$whole) || holds_table(read$value)
  })
  for (read in reads[is_lent]) {
    lend_variable(read$name, read$whole %||% read$value, home)
  }
  with_reads(terms, reads[!is_lent], home)
}

# The free variables of the terms and of `also`. Each is trimmed to the parts
# that the code reaches, unless its name is `spared`.
terms_reads <- function(terms, columns, also, spared = character()) {
  is_column <- function(x) is.symbol(x) && as.character(x) %in% columns
  code <- c(arguments_of(variables_code(terms)), also)
  code <- Filter(function(x) is.language(x) && !is_column(x), unname(code))
  functions <- lapply(code, function(x) {
    as.function(list(x), environment(terms))
  })
  reads <- find_reads(functions, columns)
  is_spared <- vapply(reads, `[[`, "", "name") %in% spared
  c(reads[is_spared], trim_reads(reads[!is_spared], functions))
}

# Replaces each call such as `coef(pilot)` by a variable that has its value and
# is named by its code. Such a call takes something from a table or a fit, and
# nothing from the rows, so the table or fit then needn't be saved.
with_constants <- function(terms, columns, rows) {
  env <- environment(terms)
  code <- variables_code(terms)
  outside <- rlang::set_names(setdiff(all.vars(code), columns))
  outside <- lapply(outside, function(name) unless_failing(get0(name, env)))
  sources <- Filter(holds_table, outside)
  if (length(sources) == 0) {
    return(terms)
  }
  is_long <- function(x) is.atomic(x) && has_rows(x, rows)
  value_of <- constant_finder(c(columns, names(Filter(is_long, outside))), env)
  constants <- new.env(parent = env)
  fold <- function(code) {
    used <- sources[intersect(all.vars(code), names(sources))]
    if (!is.call(code) || length(used) == 0) {
      return(code)
    }
    value <- value_of(code)
    # New data may bring another `d` for `d$x`.
    is_column <- is_long(value) && any(vapply(used, is.data.frame, NA))
    if (is.null(value) || !is.atomic(value) || is_column) {
      return(fold_arguments(code))
    }
    if (is_long(value)) value <- without_row_names(value)
    constants[[deparse1(code)]] <- value
    as.name(deparse1(code))
  }
  fold_arguments <- function(call) {
    scopes <- c("function", "~", "{", "quote", "with", "subset", "transform")
    if (rlang::is_call(call, scopes)) {
      return(call)
    }
    as.call(c(call[[1]], lapply(as.list(call)[-1], fold)))
  }
  attr(terms, "predvars") <- fold_arguments(code)
  `environment<-`(terms, constants)
}

# A function for the value of code in `env`, or NULL if it reads one of the
# `columns`. Only running it can tell, since `with(d, mean(x))` reads no `x`.
constant_finder <- function(columns, env) {
  mask <- new.env(parent = env)
  for (name in setdiff(columns, "")) {
    makeActiveBinding(name, function(...) invokeRestart("reads_column"), mask)
  }
  function(code) {
    withRestarts(
      unless_failing(suppressWarnings(suppressMessages(eval(code, mask)))),
      reads_column = function() NULL
    )
  }
}

holds_table <- function(x) {
  !is.function(x) && (is.data.frame(x) || is.environment(x) || isS4(x) ||
    is.list(x) && any(vapply(unclass(x), holds_table, NA)))
}

has_rows <- function(x, rows) {
  if (is.function(x)) {
    return(FALSE)
  }
  is.environment(x) || is.data.frame(x) || NROW(x) >= rows ||
    is.list(x) && any(vapply(unclass(x), has_rows, NA, rows))
}
