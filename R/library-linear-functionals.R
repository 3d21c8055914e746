# R's functions that take a function. sapply(), lapply(), mapply() and do.call()
# are built into the compiler.

# nolint start: object_name_linter.

lib_vapply <- function(X, FUN, FUN.VALUE, ..., USE.NAMES = TRUE) {
  results <- sapply(X, FUN, ..., USE.NAMES = USE.NAMES)
  if (is.list(results) || length(results) != length(X) * length(FUN.VALUE)) {
    stop("The results don't have the length of `FUN.VALUE`.")
  }
  if (length(FUN.VALUE) > 1 && is.array(FUN.VALUE)) {
    dim(results) <- c(dim(FUN.VALUE), length(X))
  }
  if (is.double(FUN.VALUE) && !is.double(results)) results <- results + 0
  if (USE.NAMES) results else unname(results)
}

lib_Map <- function(f, ...) mapply(FUN = f, ..., SIMPLIFY = FALSE)

lib_Vectorize <- function(FUN, vectorize.args, SIMPLIFY = TRUE,
                          USE.NAMES = TRUE) {
  if (!missing(vectorize.args)) {
    refuse("With `vectorize.args`, call `Vectorize()` outside the function.")
  }
  function(...) mapply(FUN, ..., SIMPLIFY = SIMPLIFY, USE.NAMES = USE.NAMES)
}

lib_Negate <- function(f) {
  f <- as_function(f)
  function(...) !f(...)
}

lib_match.fun <- function(FUN) as_function(FUN)

lib_Filter <- function(f, x) x[which(as.logical(unlist(lapply(x, f))))]

lib_Reduce <- function(f, x, init, right = FALSE, accumulate = FALSE,
                       simplify = TRUE) {
  if (!all(is_constant(c(right, accumulate, simplify)))) {
    refuse("Its options can't depend on the data or the parameters.")
  }
  f <- as_function(f)
  step <- if (right) function(total, element) f(element, total) else f
  x <- unname(if (is.list(x)) as.list(x) else x)
  if (right) x <- rev(x)
  if (missing(init)) {
    if (is_constant(length(x)) && length(x) == 0) {
      return(NULL)
    }
    init <- x[[1]]
    x <- x[-1]
  }
  if (accumulate) {
    totals <- running_totals(step, x, init, simplify)
    return(if (right) rev(totals) else totals)
  }
  for (element in x) init <- step(init, element)
  init
}

running_totals <- function(step, x, total, simplify) {
  is_long <- !is_constant(length(x)) || length(x) > 32
  if (is_long && !is.list(x) && is.atomic(total) && length(total) == 1) {
    totals <- rep(total[[1]], length(x) + 1)
    for (i in seq_along(x)) {
      total <- step(total, x[[i]])
      totals[i + 1] <- total
    }
    return(totals)
  }
  totals <- list(total)
  for (element in x) {
    total <- step(total, element)
    totals <- c(totals, list(total))
  }
  if (simplify && all(lengths(totals) == 1)) {
    unlist(totals, recursive = FALSE)
  } else {
    totals
  }
}

lib_apply <- function(X, MARGIN, FUN, ..., simplify = TRUE) {
  if (!is.array(X)) refuse("`X` must be a matrix or an array.")
  check_margin(X, MARGIN)
  f <- as_function(FUN)
  x <- if (is.null(dim(X))) as.matrix(X) else X # It may have one dimension.
  extents <- dim(x)
  slice <- slicer(x, MARGIN)
  count <- if (length(MARGIN) == 1) extents[MARGIN] else prod(extents[MARGIN])
  results <- sapply(
    seq_len(count), function(i) f(slice(i), ...),
    simplify = simplify
  )
  if (length(MARGIN) > 1) {
    if (is.list(results)) refuse("The results must all have one length.")
    dim(results) <- c(nrow(results), extents[MARGIN])
  }
  unname(results)
}

# nolint end

check_margin <- function(x, margin) {
  is_valid <- is.numeric(margin) && is_known(margin) &&
    all(margin %in% seq_len(max(1, length(dim(x))))) && !any(duplicated(margin))
  if (!is_valid) {
    refuse("The margin must be constant numbers of the array's dimensions.")
  }
}

# A function that gives the part of `x` at each position along the `margin`.
slicer <- function(x, margin) {
  if (is.matrix(x) && length(margin) == 1) {
    return(function(i) if (margin == 1) x[i, ] else x[, i])
  }
  others <- seq_along(dim(x))[-margin]
  extents <- dim(x)[others]
  columns <- matrix(aperm(x, c(others, margin)), prod(extents))
  function(i) {
    if (length(others) > 1) array(columns[, i], extents) else columns[, i]
  }
}

# nolint start: object_name_linter.

lib_outer <- function(X, Y, FUN = `*`, ...) {
  values <- as_function(FUN)(rep(X, length(Y)), rep(Y, each = length(X)), ...)
  dim(values) <- c(extents_of_array(X), extents_of_array(Y))
  values
}

`lib_%o%` <- function(X, Y) outer(X, Y)

lib_kronecker <- function(X, Y, FUN = `*`, make.dimnames = FALSE, ...) {
  if (length(dim(X)) > 2 || length(dim(Y)) > 2) {
    refuse("It takes vectors and matrices, not arrays.")
  }
  rows <- NROW(X) * NROW(Y)
  columns <- NCOL(X) * NCOL(Y)
  # `part` takes a row or column of the product to that of one factor.
  spread <- function(x, part) {
    rearrange(x, rows * columns, function(i) {
      row <- part(whole_remainder(i - 1, rows), NROW(Y))
      whole_cell(row, part(whole_quotient(i - 1, rows), NCOL(Y)), NROW(x)) + 1
    })
  }
  values <- as_function(FUN)(
    spread(X, whole_quotient), spread(Y, whole_remainder), ...
  )
  if (is.matrix(X) || is.matrix(Y)) {
    shaped(values, rows, columns)
  } else {
    unname(values)
  }
}

`lib_%x%` <- function(X, Y) kronecker(X, Y)

lib_sweep <- function(x, MARGIN, STATS, FUN = `-`, check.margin = TRUE, ...) {
  if (!is.array(x)) refuse("`x` must be a matrix or an array.")
  check_margin(x, MARGIN)
  spread <- if (length(dim(x)) < 2) {
    rep_len(STATS, length(x))
  } else if (is.matrix(x) && length(MARGIN) == 1) {
    matrix(STATS, nrow(x), ncol(x), byrow = MARGIN == 2)
  } else {
    turn <- c(MARGIN, seq_along(dim(x))[-MARGIN])
    aperm(array(STATS, dim(x)[turn]), order(turn))
  }
  as_function(FUN)(x, spread, ...)
}

# nolint end
