# The matrices and indices of a mixed model, from a frame of its variables.

# The `model`, from read_mixed_formulas(), with what the `frame` shows of it.
# - Each part and term gets its `contrasts` and the names of its `columns`.
# - A part has the columns that are `kept`, and the term to `assign` each to.
# - A term has the `size` of each cell's effects, and its number of `cells`. A
#   cell is a level of the group, or in an `ar1()` a level at one of the
#   `columns`, which are then its times.
# - `groups` has each grouping factor's `levels`, and their `values` in each of
#   its variables.
# The result is a list of that `model` and its `design`.
read_design <- function(model, frame, contrasts) {
  model$groups <- list()
  design <- list(parts = list(), terms = list())
  for (name in names(model$parts)) {
    part <- model$parts[[name]]
    x <- coded_matrix(part$fixed, frame, contrasts)
    check_width(ncol(x))
    coding <- c(coding_of(x), list(assign = attr(x, "assign")))
    model$parts[[name]] <- c(part, coding)
    design$parts[[name]] <- list(x = x)
  }
  indices <- list()
  for (k in seq_along(model$terms)) {
    term <- model$terms[[k]]
    if (is.null(indices[[term$group]])) {
      group <- new_group(frame[variable_names(term$variables)], term$group)
      indices[[term$group]] <- group$index
      model$groups[[term$group]] <- group[c("levels", "values")]
    }
    if (term$structure == "ar1") {
      term <- c(term, time_coding(term, frame))
    } else if (identical(term$coefficients, 1)) {
      term$columns <- "(Intercept)"
    } else {
      z <- coded_matrix(term$coefficients, frame, contrasts)
      term <- c(term, coding_of(z))
    }
    term$size <- if (term$structure == "ar1") 1L else length(term$columns)
    check_term_size(term)
    term$cells <- length(model$groups[[term$group]]$levels) *
      length(term$columns) / term$size
    model$terms[[k]] <- term
    design$terms[[k]] <- term_design(term, frame, indices[[term$group]])
  }
  list(model = model, design = with_offsets(design, model, frame))
}

# As model.matrix(), for some of the frame's variables.
coded_matrix <- function(code, frame, contrasts) {
  terms <- terms_of(code)
  names <- variable_names(variables_in(code))
  own <- structure(frame[names], terms = terms)
  contrasts <- contrasts[intersect(names(contrasts), names)]
  if (length(contrasts) == 0) contrasts <- NULL
  building("the model matrix", frame_matrix(own, contrasts))
}

coding_of <- function(x) {
  list(columns = colnames(x) %||% character(), contrasts = attr(x, "contrasts"))
}

time_coding <- function(term, frame) {
  name <- variable_names(variables_in(term$coefficients))
  times <- if (length(name) == 1) frame[[name]]
  if (!is.factor(times) || attr(terms_of(term$coefficients), "intercept") > 0) {
    abort_argument(c(
      "{.fn ar1} takes one factor and no intercept, as in
       {.code ar1(0 + factor(time) | {term$group})}.",
      i = "The factor's levels are the times, which are one step apart."
    ))
  }
  times <- levels(times)
  list(columns = paste0(name, times), times = times, time = name)
}

# A term of more would take minutes to compile.
most_coefficients <- 20

check_term_size <- function(term) {
  if (term$size == 0 || term$size > most_coefficients) {
    abort_argument(c(
      "A random term must have from 1 to {most_coefficients} coefficients, and
       {.code {describe_term(term)}} has {term$size}.",
      i = if (term$size > 0) {
        "{.code (1 | g:f)} gives the levels of {.code f} one variance."
      }
    ))
  }
}

describe_term <- function(term) {
  bar <- if (term$structure == "diag") "||" else "|"
  paste(deparse1(term$coefficients), bar, term$group)
}

# The combinations of the `variables` that occur, in the order of `a:b`.
new_group <- function(variables, name) {
  if (any(lengths(lapply(variables, dim)) > 0) || anyNA(variables)) {
    abort_argument("{.code {name}} must be a vector with no missing values.")
  }
  distinct <- function(x) {
    values <- if (is.factor(x)) levels(x) else sort(unique(x))
    index <- if (is.factor(x)) as.integer(x) else match(x, values)
    list(values = values, index = index)
  }
  each <- lapply(variables, distinct)
  index <- Reduce(init = each[[1]]$index, x = each[-1], function(index, x) {
    distinct((index - 1) * length(x$values) + x$index)$index
  })
  values <- lapply(each, `[[`, "values")
  if (length(each) > 1) {
    rows <- match(seq_len(max(index)), index)
    values <- lapply(each, function(x) x$values[x$index[rows]])
  }
  labels <- do.call(paste, c(lapply(unname(values), as_labels), sep = ":"))
  list(index = index, levels = make.unique(labels), values = values)
}

# As factor() labels them, unless numbers need more digits to differ.
as_labels <- function(x) {
  is_vague <- is.double(x) && !is.object(x) &&
    anyDuplicated(as.character(unique(x))) > 0
  if (is_vague) sprintf("%.17g", x) else as.character(x)
}

# The level of each row of the `frame`, or NA.
match_levels <- function(group, frame) {
  known <- found <- 1
  for (name in names(group$values)) {
    values <- unique(group$values[[name]])
    x <- frame[[name]]
    if (is.numeric(values) && !is.numeric(x)) x <- read_numbers(as.character(x))
    # Numbering the pairs afresh keeps the codes small.
    pairs <- (known - 1) * length(values) + match(group$values[[name]], values)
    found <- match((found - 1) * length(values) + match(x, values), pairs)
    known <- match(pairs, pairs)
  }
  found
}

# Each row's `cell`, and unless the term is a bare intercept its covariates `z`.
term_design <- function(term, frame, level) {
  if (term$structure == "ar1") {
    time <- match(frame[[term$time]], term$times)
    list(cell = (level - 1) * length(term$times) + time)
  } else if (identical(term$columns, "(Intercept)")) {
    list(cell = level)
  } else {
    z <- coded_matrix(term$coefficients, frame, term$contrasts)
    list(cell = level, z = z)
  }
}

# The sum of a part's `offset()` terms, or NULL.
part_offset <- function(part, frame) {
  terms <- terms_of(part$fixed)
  names <- variable_names(variables_in(part$fixed))[attr(terms, "offset")]
  Reduce(`+`, lapply(frame[names], as.double))
}

# The design for any frame, as read_design() made it. Only the `chosen` terms
# have one.
design_for <- function(model, frame, chosen = seq_along(model$terms)) {
  terms <- vector("list", length(model$terms))
  terms[chosen] <- lapply(model$terms[chosen], function(term) {
    term_design(term, frame, match_levels(model$groups[[term$group]], frame))
  })
  parts <- lapply(model$parts, function(part) {
    list(x = coded_matrix(part$fixed, frame, part$contrasts))
  })
  with_offsets(list(parts = parts, terms = terms), model, frame)
}

with_offsets <- function(design, model, frame) {
  for (name in names(model$parts)) {
    offset <- part_offset(model$parts[[name]], frame)
    given <- if (name == "cond") frame[["(offset)"]]
    offsets <- Filter(length, list(offset, given))
    design$parts[[name]]$offset <- Reduce(`+`, offsets)
  }
  design
}

# A search works on columns that are orthogonal, and whose mean squares are
# `unit` squared. This gives the `kept` columns of `x`, and the `basis` that
# turns the search's coefficients into theirs. The coefficient of the column
# `last` is then a multiple of the search's last one.
search_basis <- function(x, is_counted, unit, last = NULL) {
  order <- c(setdiff(seq_len(ncol(x)), last), last)
  if (!is.null(last)) x <- x[, order, drop = FALSE]
  found <- decompose_design(x, is_counted)
  kept <- order[found$kept]
  if (length(kept) == 0) {
    return(list(kept = kept, basis = diag(0)))
  }
  size <- unit * sqrt(sum(is_counted %||% nrow(x))) * sign(diag(found$basis))
  basis <- found$basis * rep(size, each = length(kept))
  list(kept = sort(kept), basis = basis[order(kept), , drop = FALSE])
}

# The model, with a `basis` for each part and term.
with_bases <- function(model, design, is_counted, unit) {
  unit_of <- function(part) if (part == "cond") unit else 1
  for (name in names(model$parts)) {
    x <- design$parts[[name]]$x
    model$parts[[name]][c("kept", "basis")] <-
      search_basis(x, is_counted, unit_of(name))
  }
  for (k in seq_along(model$terms)) {
    term <- model$terms[[k]]
    model$terms[[k]]$basis <-
      term_basis(term, design$terms[[k]]$z, is_counted, unit_of(term$part))
  }
  model
}

# Uncorrelated coefficients can only be scaled. So can collinear ones, whose
# covariance the data then don't determine.
term_basis <- function(term, z, is_counted, unit) {
  if (is.null(z)) {
    return(matrix(unit))
  }
  found <- search_basis(z, is_counted, unit)
  if (term$structure == "us" && length(found$kept) == ncol(z)) {
    return(found$basis)
  }
  sizes <- sqrt(colMeans(z^2))
  diag(unit / replace(sizes, sizes == 0, 1), ncol(z))
}
