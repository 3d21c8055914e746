# The names that a function may look up outside itself. codetools takes a name
# that is assigned anywhere for a local one, and so misses the outer `rate` in
# `rate <- 2 * rate`.

# A list of `variables` and `functions`. Any text may be a function's name, as
# in `sapply(x, "helper")`. Each of the `uses` of a variable has its name, the
# `path` that it takes (see language-closure-paths.R), and the call that it is
# `passed_to`, with its `place` there.
free_names <- function(fn) {
  uses <- list()
  functions <- character()

  # `bound` has the names that are sure to be local by now. Each is TRUE if it
  # is sure to be a function, since a call looks past other values. Returns the
  # same for after `code`.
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
