# The free variables of a function: the names that it may look up outside
# itself. codetools takes a name that is assigned anywhere for a local one, and
# so misses the outer `rate` in `rate <- 2 * rate`.

# A path is the list of constant subscripts by which code reaches into a
# variable: `d$a$b` has "a" and "b", and `d` by itself has none. These two
# special subscripts stand for code that needs none of the variable's elements.
size_only <- 0
row_names_only <- -1

# Returns the names of the `variables` and `functions`, and the variables'
# `uses`. Any text may be a function's name, as in `sapply(x, "helper")`. A use
# has the variable's `name` and the `path` into it. If it is an argument, it
# also has the call that it is `passed_to`, and its `place` among the arguments.
free_names <- function(fn) {
  uses <- list()
  functions <- character()

  # `bound` has an element for each name that is certain to be local before
  # `code` runs. It is TRUE if the value is certain to be a function, which
  # matters because a call skips other values. Returns `bound` for after `code`.
  visit <- function(code, bound, use = list()) {
    if (is.name(code) && !as.character(code) %in% c("", names(bound))) {
      uses[[length(uses) + 1]] <<- c(use, name = as.character(code))
    } else if (is_string(code)) {
      note_call(code, bound)
    } else if (is.call(code)) {
      return(visit_call(code, bound, use))
    }
    bound
  }
  note_call <- function(name, bound) {
    if (!isTRUE(bound[name])) functions <<- c(functions, name)
  }
  visit_call <- function(call, bound, use) {
    head <- call[[1]]
    args <- as.list(call)[-1]
    name <- if (is.name(head) || is_string(head)) as.character(head) else ""
    if (nzchar(name)) note_call(name, bound) else visit(head, bound)
    switch(name,
      "::" = , ":::" = NULL,
      "@" = visit(args[[1]], bound),
      "$" = , "[[" = , "[" = ,
      "nrow" = , "NROW" = , "ncol" = , "dim" = , "length" = {
        for (inner in uses_through(name, args, use)) {
          lapply(utils::head(args, 1), visit, bound, inner)
        }
        if (name != "$") lapply(args[-1], visit, bound)
      },
      "function" = visit_function(args[[1]], args[[2]], bound),
      "{" = , "(" = for (k in seq_along(args)) bound <- visit(args[[k]], bound),
      "<-" = , "=" = bound <- visit_assignment(args[[1]], args[[2]], bound),
      "for" = {
        bound <- bind(visit(args[[2]], bound), args[[1]])
        visit(args[[3]], bound)
      },
      "if" = {
        bound <- visit(args[[1]], bound)
        sides <- lapply(c(args[-1], list(NULL))[1:2], visit, bound)
        both <- intersect(names(sides[[1]]), names(sides[[2]]))
        bound <- sides[[1]][both] & sides[[2]][both]
      },
      "<<-" = {
        visit_target(args[[1]], logical())
        visit(args[[2]], bound)
      },
      "get" = , "get0" = {
        names <- lapply(Filter(is_string, args), rlang::sym)
        lapply(c(args, names), visit, bound)
      },
      visit_passed(call, nzchar(name) & !name %in% names(bound), bound)
    )
    bound
  }
  visit_passed <- function(call, is_outside, bound) {
    lapply(seq_along(as.list(call)[-1]), function(k) {
      visit(call[[k + 1]], bound, list(passed_to = call, place = k)[is_outside])
    })
  }
  visit_function <- function(formals, body, bound) {
    lapply(c(as.list(formals), list(body)), visit, bind(bound, names(formals)))
  }
  visit_assignment <- function(target, value, bound) {
    if (is.call(target)) {
      bound <- visit(value, bound)
      return(bind(bound, visit_target(target, bound)))
    }
    if (rlang::is_call(value, "function")) {
      visit(value, bind(bound, target, TRUE))
    } else {
      bind(visit(value, bound), target)
    }
  }
  # `f(x) <- value` reads all of `x`, and calls `f<-`. Returns the `x`.
  visit_target <- function(target, bound) {
    visit(target, bound)
    while (is.call(target)) {
      note_call(paste0(deparse1(target[[1]], backtick = FALSE), "<-"), bound)
      target <- target[[2]]
    }
    visit(target, bound)
    target
  }
  bind <- function(bound, names, is_function = FALSE) {
    `[<-`(bound, as.character(names), is_function)
  }

  visit_function(formals(fn), body(fn), logical())
  variables <- unique(vapply(uses, `[[`, "", "name"))
  list(variables = variables, functions = unique(functions), uses = uses)
}

# How a call of `name`, which is a subscript operator or a function like nrow(),
# uses the first of its `args`, given that the call's result has this `use`.
uses_through <- function(name, args, use) {
  last <- if (length(args) > 1 && is.null(names(args))) args[[length(args)]]
  last <- rlang::maybe_missing(last, NULL)
  if (name == "$") last <- as.character(last)
  ending_in <- function(...) lapply(list(...), \(x) list(path = list(x)))
  if (!name %in% c("$", "[[", "[")) {
    ending_in(size_only)
  } else if (!is_string(last) && !is_count(last)) {
    list(list())
  } else if (name == "[" && !rlang::is_missing(args[[2]])) {
    ending_in(last, row_names_only)
  } else if (name == "[[" && length(args) > 2) {
    list(list())
  } else {
    list(`[[<-`(use, "path", c(list(last), use$path)))
  }
}
