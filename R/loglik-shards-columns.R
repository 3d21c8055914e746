# Joining the columns of many shards, whose types must agree. An example is a
# column with no rows, which shows its type.

# A shard's number of `rows`, an example of each of its `columns`, and for each
# whether it `is_blank`: all NA, and so of no particular type.
outline_shard <- function(piece) {
  list(
    rows = piece$rows, columns = lapply(piece$columns, example_of),
    is_blank = vapply(piece$columns, is_blank, NA)
  )
}

# `[` would drop a class that has no method here.
example_of <- function(x) {
  example <- take_rows(unclass(x), integer())
  `attributes<-`(example, c(shape_of(example), meaning_of(x)))
}

# The attributes that say what the values mean.
meaning_of <- function(x) {
  all <- as.list(attributes(x))
  all[sort(setdiff(names(all), c("dim", "dimnames", "names")))]
}

is_blank <- function(x) is.logical(x) && all(is.na(x))

# An example of each column that has one type in all the shards. For a column
# that is `wanted`, anything else is an error.
common_columns <- function(outlines, names, wanted) {
  has_rows <- vapply(outlines, `[[`, 0, "rows") > 0
  if (!any(has_rows)) abort_argument("None of the shards has any rows.")
  outlines <- stats::setNames(outlines, names)[has_rows]
  seen <- unique(unlist(lapply(outlines, function(x) names(x$columns))))
  if (!any(is_wanted(seen, wanted))) {
    abort_argument("The shards have no column that the model uses.")
  }
  common <- sapply(seen, simplify = FALSE, function(name) {
    if (is_wanted(name, wanted)) {
      common_column(outlines, name)
    } else {
      tryCatch(common_column(outlines, name), rcudaenv_error = function(e) NULL)
    }
  })
  Filter(Negate(is.null), common)
}

common_column <- function(outlines, name) {
  examples <- lapply(outlines, function(x) x$columns[[name]])
  lacks <- vapply(examples, is.null, NA)
  if (any(lacks)) {
    abort_argument(
      "The column {.code {name}} is in {names(examples)[!lacks][1]}, but not in
       {names(examples)[lacks][1]}."
    )
  }
  is_blank <- vapply(outlines, function(x) x$is_blank[[name]], NA)
  if (!all(is_blank)) examples <- examples[!is_blank]
  kinds <- vapply(examples, describe_column, "")
  odd <- match(TRUE, kinds != kinds[1])
  if (!is.na(odd)) {
    abort_argument(
      "The column {.code {name}} is {kinds[1]} in {names(examples)[1]}, but
       {kinds[odd]} in {names(examples)[odd]}."
    )
  }
  example <- examples[[1]]
  if (is.factor(example)) {
    check_same_contrasts(examples, name)
    return(`attr<-`(example, "levels", common_levels(examples, name)))
  }
  if (!is_time(example)) example <- common_class(examples, name)
  if (any(vapply(examples, is.double, NA))) storage.mode(example) <- "double"
  example
}

# An example with a class that all the shards can take. Where their attributes
# differ, as in their value labels, the class's own c() decides.
common_class <- function(examples, name) {
  examples <- examples[order(!vapply(examples, is.object, NA))]
  first <- examples[[1]]
  is_alike <- vapply(examples, has_meaning_of, NA, first)
  if (all(is_alike) || !is.object(first)) {
    return(first)
  }
  if (inherits(first, "integer64")) {
    # fread() gives integers for a file whose values are all small.
    is_double <- !is_alike & vapply(examples, is.double, NA)
    return(if (any(is_double)) examples[is_double][[1]] else first)
  }
  joined <- unless_failing(do.call(c, unname(examples)))
  if (!identical(class(joined), class(first))) {
    abort_argument(c(
      "The column {.code {name}} is a {.cls {class(first)[1]}} in
       {names(examples)[1]}, which can't be joined to that of
       {names(examples)[!is_alike][1]}.",
      i = "Make {.arg read} give it one class, with the same attributes."
    ))
  }
  joined
}

# A variable's `label` only describes it.
has_meaning_of <- function(x, example) {
  meaning <- function(x) replace(meaning_of(x), "label", NULL)
  identical(meaning(x), meaning(example))
}

describe_column <- function(x) {
  kind <- if (is_time(x)) {
    paste0("of class <", intersect(class(x), time_classes)[1], ">")
  } else {
    switch(kind_of(x),
      double = ,
      integer = "numbers",
      factor = "a factor",
      ordered = "an ordered factor",
      kind_of(x)
    )
  }
  if (!is.matrix(x)) {
    return(kind)
  }
  named <- if (!is.null(colnames(x))) paste0(" (", toString(colnames(x)), ")")
  paste0(kind, " in ", ncol(x), " columns", named)
}

# A matrix of contrasts suits only the levels that it was made for.
check_same_contrasts <- function(examples, name) {
  each <- lapply(examples, function(x) {
    contrasts <- attr(x, "contrasts")
    list(contrasts, if (!is.null(dim(contrasts))) levels(x))
  })
  odd <- match(FALSE, vapply(each, identical, NA, each[[1]]))
  if (!is.na(odd)) {
    abort_argument(c(
      "The factor {.code {name}} has other contrasts in {names(each)[odd]} than
       in {names(each)[1]}.",
      i = "Make {.arg read} give every part the same levels and contrasts."
    ))
  }
}

common_levels <- function(examples, name) {
  each <- lapply(examples, levels)
  seen <- unique(unlist(each, use.names = FALSE))
  follows <- function(order) {
    vapply(each, function(x) identical(order[order %in% x], x), NA)
  }
  fullest <- which.max(lengths(each))
  is_within <- follows(each[[fullest]])
  if (all(is_within)) {
    return(each[[fullest]])
  }
  if (is.ordered(examples[[1]])) {
    abort_argument(
      "The ordered factor {.code {name}} has other levels in
       {names(each)[!is_within][1]} than in {names(each)[fullest]}."
    )
  }
  by_number <- seen[order(suppressWarnings(as.double(seen)), seen)]
  Find(function(x) all(follows(x)), list(by_number, sort(seen))) %||% seen
}

# A data frame with the columns of `examples`.
bind_shards <- function(pieces, examples) {
  pieces <- Filter(function(piece) piece$rows > 0, pieces)
  as_frame(bind_columns(pieces, examples))
}

bind_columns <- function(pieces, examples) {
  sapply(names(examples), simplify = FALSE, function(name) {
    parts <- lapply(pieces, function(piece) piece$columns[[name]])
    bind_column(parts, examples[[name]])
  })
}

bind_column <- function(parts, example) {
  parts <- lapply(parts, function(x) {
    if (inherits(example, "integer64")) {
      x <- bit64::as.integer64(x)
    } else if (is_blank(x)) {
      x <- take_rows(unclass(example), rep(NA_integer_, NROW(x)))
    } else if (is.factor(x)) {
      x <- match(levels(x), levels(example))[x]
    } else if (inherits(x, "difftime")) {
      units(x) <- units(example)
    } else if (!is.object(example)) {
      x <- standard_column(x)
    } else if (!is_time(x) && !has_meaning_of(x, example)) {
      x <- c(example, x)
    }
    unclass(x)
  })
  parts <- c(list(unclass(example)), unname(parts))
  if (is.matrix(example)) {
    x <- do.call(rbind, parts)
    return(`attributes<-`(x, c(shape_of(x), meaning_of(example))))
  }
  `attributes<-`(unlist(parts, use.names = FALSE), attributes(example))
}

is_wanted <- function(names, wanted) names %in% wanted | "." %in% wanted
