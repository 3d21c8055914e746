# A model's parameters. Users give them as a named list of vectors and matrices,
# and everything else works on one flat vector.

# Checks the user's `start`. The result has:
# - `start`, a named list of double vectors and matrices, which fixes the shapes
# - `flat`, the same numbers as one vector
# - `labels`, a name for each of those
new_parameters <- function(start) {
  if (is_numbers(start) && is.null(dim(start))) start <- as.list(start)
  is_list <- is.list(start) && !is.data.frame(start)
  if (!is_list || length(unlist(start, use.names = FALSE)) == 0) {
    abort_must_be(
      start, "start", "a named list or vector with at least one number"
    )
  }
  check_unique_names(start, "start")
  for (name in names(start)) {
    value <- start[[name]]
    if (!is_numbers(value) || anyNA(value)) {
      abort_argument(
        "{.code {name}} in {.arg start} must be numbers with no NA,
         not {describe(value)}."
      )
    }
    start[[name]] <- `attributes<-`(as.double(value), shape_of(value))
  }
  list(
    start = unclass(start), flat = unlist(start, use.names = FALSE),
    labels = parameter_labels(start)
  )
}

# "a", "b[1]", "B[2,1]", in the order of `unlist(start)`.
parameter_labels <- function(start) {
  label <- function(name, x) {
    if (length(dim(x)) > 1) {
      subscripts <- asplit(arrayInd(seq_along(x), dim(x)), 2)
      sprintf("%s[%s]", name, do.call(paste, c(subscripts, sep = ",")))
    } else if (length(x) == 1) {
      name
    } else {
      sprintf("%s[%d]", name, seq_along(x))
    }
  }
  unlist(Map(label, names(start), start), use.names = FALSE)
}

# A flat vector as a list with the shapes of `start`.
relist_like <- function(par, start) {
  owners <- factor(rep(names(start), lengths(start)), names(start))
  Map(function(old, new) replace(old, TRUE, new), start, split(par, owners))
}

# The positions of each of the parameters, in their flat vector.
parameter_places <- function(par) {
  relist_like(seq_len(sum(lengths(par))), par)
}

# The user's `par` as a flat vector.
flatten_par <- function(par, parameters) {
  if (is.list(par) && !is.data.frame(par)) {
    return(flatten_list(par, parameters$start))
  }
  count <- length(parameters$labels)
  if (!is_numbers(par) || length(par) != count) {
    abort_argument(
      "{.arg par} must be a list like {.arg start}, or
       {format_count(count)} {cli::qty(count)}number{?s}, not {describe(par)}."
    )
  }
  as.double(par)[order_by_name(names(par), parameters)]
}

flatten_list <- function(par, start) {
  if (length(par) != length(start) || !setequal(names(par), names(start))) {
    abort_argument(
      "{.arg par} must have the elements of {.arg start}:
       {.code {names(start)}}."
    )
  }
  for (name in names(start)) {
    given <- par[[name]]
    wanted <- start[[name]]
    fits <- is_numbers(given) && length(given) == length(wanted) &&
      (length(dim(given)) < 2 || NROW(given) == NROW(wanted))
    if (!fits) {
      size <- paste(dim(wanted) %||% length(wanted), collapse = " x ") # nolint
      abort_argument(
        "{.code {name}} in {.arg par} must be numbers of size {size},
         as in {.arg start}, not {describe(given)}."
      )
    }
  }
  as.double(unlist(par[names(start)], use.names = FALSE))
}

# A matrix of doubles with a row for each parameter set, and its columns in
# order. One that is so already isn't copied.
as_set_matrix <- function(par, parameters) {
  par <- as.matrix(par)
  count <- length(parameters$labels)
  if (!is_numbers(par) || ncol(par) != count) {
    abort_argument(
      "A matrix {.arg par} must be numeric, with a column for each of the
       {format_count(count)} {cli::qty(count)}parameter{?s}."
    )
  }
  if (is.double(par) && !is.object(par) && is.null(colnames(par))) {
    return(par)
  }
  ordered <- par[, order_by_name(colnames(par), parameters), drop = FALSE]
  matrix(as.double(ordered), nrow(par), count)
}

# The order in which to take a vector with these `names`. Our labels, or the
# names of `unlist(start)`, may come in any order. Other names are ignored,
# unless some of them suggest a different order.
order_by_name <- function(names, parameters) {
  labels <- parameters$labels
  if (is.null(names)) {
    return(seq_along(labels))
  }
  spellings <- list(labels, names(unlist(parameters$start)))
  for (known in spellings) {
    if (setequal(names, known) && !anyDuplicated(known)) {
      return(match(known, names))
    }
  }
  is_misplaced <- names %in% unlist(spellings) &
    names != spellings[[1]] & names != spellings[[2]]
  if (any(is_misplaced)) {
    abort_argument(c(
      "{.arg par} has {.code {names[is_misplaced][1]}} out of its place.",
      x = "It lacks {.code {setdiff(labels, names)}}."
    ))
  }
  seq_along(labels)
}

# The positions that a method's `parm` chooses. It may have numbers, the `names`
# that a fit shows, or any spelling of the elements of `start`.
match_parm <- function(parm, names, start = NULL, arg = "parm") {
  if (!is.atomic(parm) && !is.list(parm)) {
    abort_must_be(parm, arg, "names or positions")
  }
  if (is.numeric(parm) && all(abs(parm) %in% seq_along(names))) {
    if (any(parm < 0) && any(parm > 0)) {
      abort_argument("{.arg {arg}} can't mix positive and negative positions.")
    }
    return(seq_along(names)[parm])
  }
  spellings <- c(list(names), parameter_spellings(start))
  as.integer(unlist(find_parameters(as.character(parm), spellings, arg)))
}

# Three ways to name an element: by its whole vector `b`, by its label `b[1]`,
# and by unlist()'s `b1`.
parameter_spellings <- function(start) {
  list(
    rep(names(start), lengths(start)), parameter_labels(start),
    names(unlist(start))
  )
}

# The positions of each of the `wanted` names, in the first of the `spellings`
# that has it.
find_parameters <- function(wanted, spellings, arg) {
  keys <- unique(wanted)
  found <- vector("list", length(keys))
  for (names in spellings) {
    open <- which(lengths(found) == 0)
    key <- match(names, keys[open], incomparables = NA)
    found[open] <- split(seq_along(names), factor(key, seq_along(open)))
  }
  unknown <- keys[lengths(found) == 0]
  if (length(unknown) > 0) {
    abort_argument(
      "{.arg {arg}} has {.val {unknown[1]}}, which is no parameter."
    )
  }
  found[match(wanted, keys)]
}
