# How model.matrix() codes the variables of each term, worked out without making
# a matrix of contrasts for a factor of many levels.

# A row for each variable and a column for each term. A code of 1 asks for
# contrasts, and 2 for a column for each level. The first factor stands in for a
# missing intercept.
term_codes <- function(frame) {
  terms <- stats::terms(frame)
  codes <- attr(terms, "factors")
  if (length(codes) == 0) {
    return(matrix(0, 0, 0))
  }
  if (attr(terms, "intercept") == 0) {
    is_factor <- vapply(as.list(frame)[seq_len(nrow(codes))], has_levels, NA)
    codes[utils::head(which(codes > 0 & is_factor), 1)] <- 2
  }
  codes
}

has_levels <- function(x) is.factor(x) || is.character(x) || is.logical(x)

# The number of a variable's levels, or NA for numbers.
count_levels <- function(x) {
  if (is.factor(x)) {
    nlevels(x)
  } else if (is.character(x)) {
    sum(!is.na(unique(x)))
  } else if (is.logical(x)) {
    2
  } else {
    NA
  }
}

# The number of each term's `columns`, and of those `of_factors` alone.
term_sizes <- function(frame, contrasts) {
  codes <- term_codes(frame)
  columns <- of_factors <- rep(1, ncol(codes))
  for (i in which(rowSums(codes) > 0)) {
    x <- .subset2(frame, i)
    widths <- c(1, NCOL(x), NCOL(x))
    if (has_levels(x)) {
      given <- contrasts[[names(frame)[i]]] %||% attr(x, "contrasts")
      widths <- c(1, count_levels(x) - 1:0)
      if (!is.null(dim(given))) widths[2] <- ncol(given)
      of_factors <- of_factors * widths[codes[i, ] + 1]
    }
    columns <- columns * widths[codes[i, ] + 1]
  }
  list(columns = columns, of_factors = of_factors)
}

# How many columns model.matrix() would make.
matrix_width <- function(frame, contrasts = NULL,
                         sizes = term_sizes(frame, contrasts)) {
  attr(stats::terms(frame), "intercept") + sum(sizes$columns)
}

# The `variables` with text and logicals as factors, and the `contrasts` of each
# but the `response`, which are a name or a matrix, or NULL for numbers.
with_contrasts <- function(variables, response, contrasts) {
  for (name in setdiff(names(contrasts), names(variables))) {
    cli::cli_warn("{.arg contrasts} has {.code {name}}, which is no variable.")
  }
  found <- rlang::rep_named(names(variables), list(NULL))
  for (i in setdiff(seq_along(variables), response)) {
    x <- variables[[i]]
    given <- contrasts[[names(variables)[i]]]
    if (!has_levels(x) && is.null(given)) next
    if (is.character(x)) variables[[i]] <- x <- factor(x)
    if (is.logical(x)) variables[[i]] <- x <- factor(x, c(FALSE, TRUE))
    if (is.function(given)) check_few_levels(x, names(variables)[i])
    example <- x[0]
    if (is.matrix(given)) {
      stats::contrasts(example, ncol(given)) <- given
    } else if (!is.null(given)) {
      stats::contrasts(example) <- given
    }
    found[[i]] <- attr(example, "contrasts") %||%
      getOption("contrasts")[[1 + is.ordered(x)]]
  }
  list(variables = variables, contrasts = found)
}

# One variable's part in a term, with a label for each column. Numbers have a
# list of `columns`. A factor has each row's `index`, and a sparse `coding` with
# a row for each level.
code_variable <- function(x, name, code, contrasts) {
  if (!is.factor(x)) {
    if (NCOL(x) == 1) {
      return(list(labels = name, columns = list(as.double(x))))
    }
    numbers <- seq_len(ncol(x))
    return(list(
      labels = paste0(name, colnames(x) %||% numbers),
      columns = lapply(numbers, function(j) as.double(unclass(x)[, j]))
    ))
  }
  coded <- code_levels(x[0], name, if (code == 1) contrasts else "none")
  list(
    labels = paste0(name, coded$labels %||% seq_len(coded$coding$n)),
    index = as.integer(x), coding = coded$coding
  )
}

code_levels <- function(x, name, contrasts) {
  n <- nlevels(x)
  all <- seq_len(n)
  indicators <- function(levels) {
    coding <- sparse_from(levels, seq_along(levels), 1, c(n, length(levels)))
    list(coding = coding, labels = levels(x)[levels])
  }
  switch(if (is_string(contrasts)) contrasts else "matrix",
    none = indicators(all),
    contr.treatment = indicators(all[-1]),
    contr.SAS = indicators(all[-n]),
    contr.sum = list(coding = sparse_from(
      c(all[-n], rep(n, n - 1)), rep(all[-n], 2), rep(c(1, -1), each = n - 1),
      c(n, n - 1)
    )),
    {
      if (is_string(contrasts)) check_few_levels(x, name)
      matrix <- as.matrix(stats::contrasts(`attr<-`(x, "contrasts", contrasts)))
      list(coding = as_sparse(matrix), labels = colnames(matrix))
    }
  )
}

check_few_levels <- function(x, name) {
  if (nlevels(x) > max_coefficients) {
    abort_argument(c(
      "{.code {name}} has {format_count(nlevels(x))} levels, which is too many
       for a matrix of contrasts.",
      i = "Set its {.arg contrasts} to {.val contr.treatment}, as a string."
    ))
  }
}
