# Of the variables that a function or formula reads (see language-closure.R), the parts
# that are saved.
#
# A path has the subscripts by which code reaches into a variable: `d$a$b` has
# "a" and "b", and `d` by itself has none. Two subscripts reach no part.
size_only <- 0
row_names_only <- -1

# The `reads` of `functions`. Each gains its `paths`, and its value is a copy of
# what they reach. If that leaves something out, it also has the `whole`.
trim_reads <- function(reads, functions) {
  lapply(reads, function(read) {
    if (is.function(read$value) || is.null(read$value)) {
      return(read)
    }
    paths <- if (is.list(read$value)) paths_of_read(read, functions, reads)
    if (is_trimmed(read$value, paths)) read$whole <- read$value
    read[c("paths", "value")] <- list(paths, trim(read$value, paths))
    read
  })
}

# Those taken by `functions`, and by the helpers among all their `reads`.
paths_of_read <- function(read, functions, reads) {
  helpers_in <- function(x) {
    if (is_helper(x)) {
      if (identical(environment(x), read$env)) list(x)
    } else if (typeof(x) == "list" && !is.data.frame(x)) {
      flat_map(unclass(x), helpers_in)
    }
  }
  readers <- helpers_in(c(functions, lapply(reads, `[[`, "value")))
  flat_map(unique(readers), paths_into, read$name)
}

flat_map <- function(x, f, ...) do.call(c, unname(lapply(x, f, ...)))

# A path goes on in a helper that the variable is passed to, unless that is one
# of the `callers`.
paths_into <- function(fn, name, callers = list()) {
  uses <- Filter(function(use) use$name == name, free_names(fn)$uses)
  unique(flat_map(uses, function(use) {
    rest <- if (!is.null(use$passed_to)) {
      unless_failing(paths_in_helper(use, environment(fn), callers))
    }
    lapply(rest %||% list(list()), function(path) c(use$path, path))
  }))
}

# NULL if the call isn't of a helper that names the argument.
paths_in_helper <- function(use, env, callers) {
  call <- use$passed_to
  helper <- get0(as.character(call[[1]]), env, "function")
  if (!is_helper(helper) || any(vapply(callers, identical, NA, helper)) ||
    any(c("...", "UseMethod") %in% all.names(body(helper)))) {
    return(NULL)
  }
  call[-1] <- as.list(seq_along(call[-1]))
  places <- unlist(as.list(match.call(helper, call))[-1])
  name <- names(which(places == use$place))
  callers <- c(callers, helper)
  formals(helper)[name] <- NULL
  paths_into(helper, name, callers)
}

# The uses that a subscript or a question of size makes of the first of its
# `args`, where its result has this `use`.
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

# Other classes, such as data.table, give `[` meanings of their own.
is_trimmed <- function(x, paths) {
  length(paths) > 0 && all(lengths(paths) > 0) &&
    (is.data.frame(x) || is_ordinary_list(x)) &&
    (!reaches(paths, row_names_only) || all(oldClass(x) == "data.frame"))
}

reaches <- function(paths, subscript) {
  any(vapply(paths, function(path) identical(path[1], list(subscript)), NA))
}

# A plain list, or one such as a fit from lm().
is_ordinary_list <- function(x) {
  has_method <- function(generic, class) {
    !is.null(utils::getS3method(generic, class, optional = TRUE))
  }
  generics <- c("$", "[[", "[", "length")
  typeof(x) == "list" && !isS4(x) && is.null(dim(x)) &&
    !any(unlist(lapply(oldClass(x), Map, f = has_method, generic = generics)))
}

# The parts that no path reaches become NULL, so the others keep their places.
trim <- function(x, paths) {
  if (!is_trimmed(x, paths)) {
    # glm() keeps all of its `data`, which its predictions don't need.
    if (inherits(x, "glm") && !reaches(paths, "data")) x$data <- NULL
    return(if (is.data.frame(x)) rlang::duplicate(x) else own_copy(x))
  }
  places <- vapply(paths, FUN.VALUE = 0, function(path) {
    if (is.character(path[[1]])) pmatch(path[[1]], names(x), 0) else path[[1]]
  })
  parts <- lapply(seq_along(x), function(i) {
    if (i %in% places) trim(x[[i]], lapply(paths[places == i], `[`, -1))
  })
  names(parts) <- names(x)
  if (!is.data.frame(x)) {
    return(parts)
  }
  frame <- as_frame(parts, nrow(x))
  if (reaches(paths, row_names_only)) row.names(frame) <- attr(x, "row.names")
  frame
}
