# Model matrices whose terms with many levels are indices, and not columns.
#
# Such a term divides the rows into cells, one for each combination of its
# factors' levels that occurs. An indexed matrix has:
# - `dense`, a matrix of the other terms' columns.
# - `lookups`, each with every row's `index` among so many `cells`. That of a
#   slope also has the `values` that multiply it.
# - `map`, a sparse matrix with a row for each dense column and then each cell.
#   The model matrix is the dense columns and the cells' indicators, times that.
#   It holds the contrasts.
# - the `names` of its columns.
# Like a model matrix, it has the attributes `assign` and `contrasts`.

# A term with no more columns than this is faster as columns.
most_dense_columns <- 20

is_indexed <- function(x) inherits(x, "rcudaenv_indexed")

#' @export
dim.rcudaenv_indexed <- function(x) c(nrow(x$dense), length(x$names))

#' @export
dimnames.rcudaenv_indexed <- function(x) list(rownames(x$dense), x$names)

# Only columns can be chosen.
#' @export
`[.rcudaenv_indexed` <- function(x, i, j, ...) {
  columns <- seq_along(x$names)[j]
  x$map <- take_sparse_columns(x$map, columns)
  x$names <- x$names[columns]
  `attr<-`(x, "assign", attr(x, "assign")[columns])
}

#' @export
as.matrix.rcudaenv_indexed <- function(x, ...) {
  dense <- as_dense(indexed_as_sparse(x))
  owners <- lookup_of_rows(x)[sparse_rows(x$map)]
  for (k in seq_along(x$lookups)) {
    dense[is.na(x$lookups[[k]]$index), unique(x$map$i[owners == k]) + 1] <- NA
  }
  `dimnames<-`(dense, dimnames(x))
}

wide_terms <- function(frame, contrasts, sizes = term_sizes(frame, contrasts)) {
  sizes$columns > most_dense_columns & sizes$of_factors > 4
}

# A cell that never occurs still has a coefficient. Where nearly all are such,
# the formula is a mistake, and just naming them could take minutes.
check_indexed_width <- function(coefficients, frame) {
  check_width(coefficients, max(max_coefficients, 10 * nrow(frame)))
}

# The matrix that a formula is fitted with.
formula_matrix <- function(frame, contrasts) {
  sizes <- term_sizes(frame, contrasts)
  check_indexed_width(matrix_width(frame, sizes = sizes), frame)
  indexed_matrix(frame, contrasts, sizes)
}

# As frame_matrix(), without making the contrasts of any factor of many levels.
expanded_matrix <- function(frame, contrasts) {
  is_wide <- any(wide_terms(frame, contrasts))
  as.matrix((if (is_wide) indexed_matrix else frame_matrix)(frame, contrasts))
}

# As frame_matrix(), but indexed if any term has many levels.
indexed_matrix <- function(frame, contrasts,
                           sizes = term_sizes(frame, contrasts)) {
  codes <- term_codes(frame)
  is_wide <- wide_terms(sizes = sizes)
  has_intercept <- attr(stats::terms(frame), "intercept") > 0
  response <- attr(stats::terms(frame), "response")
  check_width(has_intercept + sum(sizes$columns[!is_wide]))
  if (!any(is_wide) || any(codes[response, ] > 0)) {
    check_width(matrix_width(frame, sizes = sizes))
    return(frame_matrix(frame, contrasts))
  }

  variables <- as.list(frame)[seq_len(nrow(codes))]
  coded <- with_contrasts(variables, response, contrasts)
  terms <- lapply(seq_len(ncol(codes)), function(j) {
    used <- which(codes[, j] > 0)
    Map(
      code_variable, coded$variables[used], rownames(codes)[used],
      codes[used, j], coded$contrasts[used]
    )
  })
  labels <- lapply(terms, function(parts) {
    Reduce(crossing(paste, sep = ":"), lapply(parts, `[[`, "labels"))
  })
  assign <- c(if (has_intercept) 0L, rep(seq_along(terms), lengths(labels)))
  names <- c(if (has_intercept) "(Intercept)", unlist(labels))

  dense_columns <- which(!assign %in% which(is_wide))
  dense <- cpp_model_matrix(
    as.list(flat_map(terms[!is_wide], term_columns)), nrow(frame),
    list(row.names(frame), names[dense_columns]), assign[dense_columns]
  )
  lookups <- flat_map(which(is_wide), function(j) {
    term_lookups(terms[[j]], match(j, assign) - 1)
  })
  maps <- c(
    list(sparse_identity(length(names), dense_columns)),
    lapply(lookups, `[[`, "map")
  )
  part <- function(f) unlist(lapply(maps, f))
  map <- new_sparse(
    c(0, cumsum(part(function(x) diff(x$p)))), part(function(x) x$i),
    part(function(x) x$x), length(names)
  )
  structure(
    list(
      dense = dense, lookups = lapply(lookups, `[[<-`, "map", NULL), map = map,
      names = names
    ),
    class = "rcudaenv_indexed", assign = assign,
    contrasts = Filter(length, coded$contrasts)
  )
}

# A function that applies `f` to each pair of elements, the first's fastest.
crossing <- function(f, ...) {
  function(a, b) f(rep(a, length(b)), rep(b, each = length(a)), ...)
}

multiply_lists <- function(a, b) Map(`*`, a, b)

# The columns of a term, as a list, from the `parts` that code its variables.
term_columns <- function(parts) {
  Reduce(crossing(multiply_lists), lapply(parts, function(part) {
    if (is.null(part$index)) {
      return(part$columns)
    }
    coding <- as_dense(part$coding)
    lapply(seq_len(ncol(coding)), function(j) coding[, j][part$index])
  }))
}

# A term has a look-up for each product of its numeric columns, each with its
# rows of the `map`. So many columns come `before` the term's.
term_lookups <- function(parts, before) {
  widths <- lengths(lapply(parts, `[[`, "labels"))
  strides <- cumprod(c(1, widths))[seq_along(parts)]
  is_factor <- !vapply(parts, function(part) is.null(part$index), NA)
  cells <- term_cells(parts[is_factor])

  # Each factor in turn multiplies a cell's elements by those of its level.
  rows <- seq_len(cells$count)
  columns <- rep(before + 1, cells$count)
  values <- rep(1, cells$count)
  for (k in seq_len(sum(is_factor))) {
    coding <- parts[is_factor][[k]]$coding
    own <- take_sparse_rows(coding, cells$levels[[k]][rows])
    of <- sparse_rows(own)
    rows <- rows[of]
    columns <- columns[of] + own$i * strides[is_factor][k]
    values <- values[of] * own$x
  }

  shifts <- Map(seq, 0, by = strides, length.out = widths)
  slopes <- Reduce(
    crossing(multiply_lists), lapply(parts[!is_factor], `[[`, "columns")
  )
  Map(
    function(shift, slope) {
      map <- sparse_from(rows, columns + shift, values, c(cells$count, 0))
      list(index = cells$index, cells = cells$count, values = slope, map = map)
    },
    Reduce(crossing(`+`), shifts[!is_factor], 0), slopes %||% list(NULL)
  )
}

# Each row's `index` among the `count` of cells, and for each factor the
# `levels` of those.
term_cells <- function(factors) {
  count <- sparse_height(factors[[1]]$coding)
  if (length(factors) == 1) {
    levels <- list(seq_len(count))
    return(list(index = factors[[1]]$index, count = count, levels = levels))
  }
  key <- factors[[1]]$index
  for (part in factors[-1]) {
    key <- key + as.double(count) * (part$index - 1)
    count <- as.double(count) * sparse_height(part$coding)
  }
  first <- which(!duplicated(key) & !is.na(key))
  first <- first[order(key[first])]
  list(
    index = match(key, key[first]), count = length(first),
    levels = lapply(factors, function(part) part$index[first])
  )
}

# For each row of the map, 0 if it is a dense column's, or else its look-up.
lookup_of_rows <- function(x) {
  counts <- c(ncol(x$dense), vapply(x$lookups, `[[`, 0, "cells"))
  rep(seq_along(counts) - 1L, counts)
}

# x %*% beta, as a vector, for either kind of matrix.
matrix_times <- function(x, beta) {
  if (!is_indexed(x)) {
    return(c(x %*% beta))
  }
  effects <- sparse_times(x$map, beta)
  owners <- lookup_of_rows(x)
  sums <- c(x$dense %*% effects[owners == 0])
  for (k in seq_along(x$lookups)) {
    lookup <- x$lookups[[k]]
    sums <- sums + effects[owners == k][lookup$index] * (lookup$values %||% 1)
  }
  sums
}

# The model matrix as a sparse one. A missing level has no elements.
indexed_as_sparse <- function(x) {
  n <- nrow(x)
  k <- ncol(x$dense)
  shifts <- match(seq_along(x$lookups), lookup_of_rows(x)) - 2L
  cells <- Map(function(lookup, shift) lookup$index + shift, x$lookups, shifts)
  slopes <- lapply(x$lookups, function(lookup) lookup$values %||% rep(1, n))
  columns <- do.call(rbind, c(list(array(seq_len(k) - 1L, c(k, n))), cells))
  values <- do.call(rbind, c(list(t(unname(x$dense))), slopes))
  counts <- rep(nrow(columns), n)
  if (anyNA(columns)) {
    counts <- colSums(!is.na(columns))
    values <- values[!is.na(columns)]
    columns <- columns[!is.na(columns)]
  }
  ends <- c(0, cumsum(as.double(counts)))
  sparse_times(new_sparse(ends, columns, values, sparse_height(x$map)), x$map)
}
