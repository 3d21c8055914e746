# Trimming a list or data frame that a function reads to the parts that its code
# can reach, so that only those are saved. language-free-variables.R defines a
# path, and language-reads.R a read.

# Trims the `reads` that `functions` made. Each gains its `paths`, and its value
# becomes a copy of what they reach. If that leaves something out, the original
# value is kept as `whole`.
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

# The paths into the variable of one `read`, in `functions` and in the helpers
# among all their `reads`.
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

# The paths into the free variable `name` of `fn`. A path continues inside a
# helper that the variable is passed to. `callers` stops that at a recursion.
paths_into <- function(fn, name, callers = list()) {
  uses <- Filter(function(use) use$name == name, free_names(fn)$uses)
  unique(flat_map(uses, function(use) {
    rest <- if (!is.null(use$passed_to)) {
      unless_failing(paths_in_helper(use, environment(fn), callers))
    }
    lapply(rest %||% list(list()), function(path) c(use$path, path))
  }))
}

# The paths into an argument inside the function that it is passed to, or NULL
# unless that is a helper which takes it as a named parameter.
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

# Whether these `paths` let `x` be trimmed. Rows can be subscripted only in a
# plain data frame, since classes like data.table give `[` other meanings.
is_trimmed <- function(x, paths) {
  length(paths) > 0 && all(lengths(paths) > 0) &&
    (is.data.frame(x) || is_ordinary_list(x)) &&
    (!reaches(paths, row_names_only) || all(oldClass(x) == "data.frame"))
}

reaches <- function(paths, subscript) {
  any(vapply(paths, function(path) identical(path[1], list(subscript)), NA))
}

# Whether `x` is a list without methods for subscripts, as a fit from lm() is.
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
