# An indexed model matrix as one narrow matrix, for a row function that only
# multiplies it by its coefficients. Those products are rewritten as look-ups.
#
# A packed matrix has the dense columns, then for each look-up the number of
# the one column in which a row isn't zero, and then the values there. Its
# `packing` has the `names` of the model matrix's columns, the numbers of the
# `dense` ones, and the count of `lookups`.

# As frame_matrix(), but packed if that is possible. The result then has the
# attribute `packing`.
packed_matrix <- function(frame, contrasts) {
  x <- if (any(wide_terms(frame, contrasts))) indexed_matrix(frame, contrasts)
  (if (is_indexed(x)) pack(x)) %||% frame_matrix(frame, contrasts)
}

# NULL unless the contrasts give each level at most one column.
pack <- function(x) {
  if (!is_selection(x$map)) {
    return(NULL)
  }
  owners <- lookup_of_rows(x)
  columns <- replace(integer(length(owners)), sparse_rows(x$map), x$map$i + 1L)
  found <- lapply(seq_along(x$lookups), function(k) {
    columns[owners == k][x$lookups[[k]]$index]
  })
  # A row without a column has a value of 0 or NA in the first.
  numbers <- lapply(found, pmax, 1L, na.rm = TRUE)
  values <- Map(function(at, x) (at > 0) * (x$values %||% 1), found, x$lookups)
  has_dense <- ncol(x$dense) > 0
  dense <- if (has_dense) unname(x$dense) else 0
  structure(
    do.call(cbind, c(list(dense), numbers, values)),
    dimnames = list(rownames(x), NULL), contrasts = attr(x, "contrasts"),
    packing = list(
      names = x$names, dense = if (has_dense) columns[owners == 0] else 1L,
      lookups = length(found)
    )
  )
}

# The code for `x %*% beta`, where `x` names one packed row or a matrix of them,
# and `beta` names a vector or a matrix.
packed_product <- function(packing, x, beta, is_one_row, is_vector) {
  each <- rlang::missing_arg
  pick <- function(...) rlang::call2("[", ...)
  part <- function(j, ...) {
    if (is_one_row) pick(x, j) else pick(x, each(), j, ...)
  }
  rows <- function(i, ...) {
    if (is_vector) pick(beta, i) else pick(beta, i, each(), ...)
  }
  k <- length(packing$dense)
  total <- call(
    "%*%", part(seq_len(k), drop = FALSE), rows(packing$dense, drop = FALSE)
  )
  for (j in k + seq_len(packing$lookups)) {
    term <- call("*", rows(part(j)), part(j + packing$lookups))
    total <- call("+", total, term)
  }
  call("(", total)
}

# x %*% beta, for a matrix `x` that has this `packing`, or none.
packed_times <- function(x, packing, beta) {
  if (is.null(packing)) {
    return(x %*% beta)
  }
  eval(packed_product(packing, quote(x), quote(beta), FALSE, FALSE))
}

# The model matrix's row, from one that has this `packing`, or none.
unpacked_row <- function(row, packing) {
  if (is.null(packing) || is.matrix(row)) {
    return(row)
  }
  at <- length(packing$dense) + seq_len(packing$lookups)
  whole <- numeric(length(packing$names))
  whole[packing$dense] <- row[seq_along(packing$dense)]
  for (j in at) whole[row[j]] <- whole[row[j]] + row[j + packing$lookups]
  whole
}

# The name of the other factor, if `code` is `x %*% beta` or `sum(x * beta)`.
multiplier_of <- function(code, x) {
  is_sum <- rlang::is_call(code, "sum", 1, "") && is.null(names(code))
  factors <- if (is_sum && rlang::is_call(code[[2]], "*", 2, "")) {
    arguments_of(code[[2]])
  } else if (rlang::is_call(code, "%*%", 2, "")) {
    arguments_of(code)
  }
  if (length(factors) == 2 && all(vapply(factors, is.symbol, NA))) {
    names <- as.character(factors)
    if (names[1] == x) names[2] else if (is_sum && names[2] == x) names[1]
  }
}

# The body of `fn`, with `replace(code, beta)` for each of those products.
map_products <- function(fn, x, replace) {
  map_calls(body(fn), c("%*%", "sum"), function(code) {
    beta <- multiplier_of(code, x)
    if (is.null(beta)) code else replace(code, beta)
  })
}

# The `design`, where a recipe has the names of its `coefficients` in `start` if
# `fn` uses its matrix only to multiply those, and their number of `rows`.
with_coefficients <- function(design, fn, start, is_grouped) {
  for (x in names(design)) {
    used <- character()
    rest <- map_products(fn, x, function(code, beta) {
      is_plain <- rlang::is_call(code, "%*%") ||
        !is_grouped && is.null(dim(start[[beta]]))
      if (!is_plain) {
        return(code)
      }
      used <<- union(used, beta)
      0
    })
    rows <- unique(vapply(start[used], NROW, 0))
    is_only_use <- length(rows) == 1 && rows > most_dense_columns &&
      all(lengths(lapply(start[used], dim)) <= 2) &&
      !x %in% unlist(lapply(c(formals(fn), rest), all.names)) &&
      has_plain_products(fn, c(x, used))
    if (is_only_use) design[[x]]$coefficients <- list(names = used, rows = rows)
  }
  design
}

# Whether the `arguments` mean the same throughout `fn`, and so do the functions
# of a product and of its replacement.
has_plain_products <- function(fn, arguments) {
  operators <- c("%*%", "sum", "*", "+", "[", "(", "if")
  locals <- character()
  map_calls(body(fn), c("function", "<-", "=", "<<-", "for"), function(code) {
    target <- code[[2]]
    while (is.call(target)) target <- target[[2]]
    defaults <- if (is.pairlist(target)) unlist(lapply(target, all.vars))
    locals <<- c(locals, defaults, names(target) %||% as.character(target))
    code
  })
  is_own <- function(name) {
    value <- get0(name, environment(fn), "function")
    identical(without_dispatch(value), baseenv()[[name]])
  }
  !any(c(arguments, operators) %in% locals) &&
    !any(c("get", "get0", "assign") %in% all.names(body(fn))) &&
    all(vapply(operators, is_own, NA))
}

# `fn` for the matrices of the completed `design`, some of which may be packed.
for_packed_design <- function(fn, design, start, is_grouped) {
  for (x in names(Filter(function(recipe) length(recipe$packing), design))) {
    body(fn) <- map_products(fn, x, function(code, beta) {
      product <- packed_product(
        design[[x]]$packing, as.name(x), as.name(beta), !is_grouped,
        length(dim(start[[beta]])) < 2
      )
      if (rlang::is_call(code, "sum")) product <- call("sum", product)
      in_place_of(code, product)
    })
  }
  fn
}

# The names of the columns that the parameter of this `name` multiplies, if
# their matrix is packed.
packed_names <- function(design, name) {
  is_its <- function(recipe) {
    !is.null(recipe$packing) && name %in% recipe$coefficients$names
  }
  Find(is_its, design)$packing$names
}
