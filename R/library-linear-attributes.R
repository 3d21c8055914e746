# R's functions on types and attributes.

# nolint start: object_name_linter.

lib_is.vector <- function(x, mode = "any") {
  is_bare(x) && switch(mode,
    any = TRUE,
    double = is.double(x),
    integer = is.integer(x),
    mode == mode(x)
  )
}

lib_as.vector <- function(x, mode = "any") {
  switch(mode,
    any = if (is.list(x)) as.list(x) else bare_numbers(x),
    double = ,
    numeric = as.numeric(x),
    integer = as.integer(x),
    logical = as.logical(x),
    list = as.list(x),
    refuse("That `mode` isn't supported inside a kernel.")
  )
}

lib_inherits <- function(x, what) any(class(x) %in% what)

lib_unclass <- function(x) {
  if (is.factor(x)) as.integer(x) else if (is.list(x)) as.list(x) else x
}

lib_lengths <- function(x, use.names = TRUE) {
  counts <- as.integer(sapply(x, length))
  if (use.names) lib_setNames(counts, names(x)) else counts
}

lib_setNames <- function(object = nm, nm) {
  names(object) <- nm
  object
}

lib_identical <- function(x, y) {
  if (typeof(x) != typeof(y)) {
    return(FALSE)
  }
  if (is.function(x) || is.list(x)) {
    refuse("It can't compare functions or lists inside a kernel.")
  }
  has_same <- function(part) are_same(part(x), part(y))
  parts <- list(class, names, dim, rownames, colnames, levels)
  all(sapply(parts, has_same)) && are_same(x, y)
}

are_same <- function(x, y) {
  is_same <- function(x, y) x %in% y
  length(x) == length(y) &&
    all(unlist(mapply(is_same, x, y, USE.NAMES = FALSE)))
}

lib_attr <- function(x, which, exact = FALSE) {
  if (which == "dim") dim(x) else own_attribute(x, which)
}

`lib_attr<-` <- function(x, which, value) {
  switch(which,
    dim = `dim<-`(x, value),
    names = `names<-`(x, value),
    dimnames = `dimnames<-`(x, value),
    class = ,
    levels = ,
    tsp = refuse("That attribute can't be set inside a kernel."),
    with_own_attribute(x, which, value)
  )
}

lib_colnames <- function(x) {
  if (is.data.frame(x)) names(x) else names_of_columns(x)
}

lib_rownames <- function(x) {
  if (is.data.frame(x)) refuse("A data frame has no row names in a kernel.")
  names_of_rows(x)
}

lib_dimnames <- function(x) {
  names <- list(rownames(x), colnames(x))
  if (any(lengths(names) > 0)) names
}

# An array of more than two dimensions keeps none.
`lib_dimnames<-` <- function(x, value) {
  if (length(dim(x)) > 2 || is.null(dim(x)) && is.null(value)) {
    return(x)
  }
  value <- c(unname(value), list(NULL, NULL))
  named_matrix(x, value[[1]], value[[2]])
}

`lib_colnames<-` <- function(x, value) named_matrix(x, names_of_rows(x), value)

`lib_rownames<-` <- function(x, value) {
  named_matrix(x, value, names_of_columns(x))
}

`lib_storage.mode<-` <- function(x, value) {
  switch(value,
    double = ,
    numeric = x + 0,
    integer = as_integers(x),
    logical = x != 0,
    refuse("That mode isn't supported inside a kernel.")
  )
}

# It gives FALSE where R gives text that describes the difference.
lib_all.equal <- function(target, current, tolerance = 2^-26,
                          check.attributes = TRUE, check.names = TRUE) {
  if (!is.numeric(target) || !is.numeric(current)) {
    return(computed_in_r("all.equal", target, current))
  }
  is_alike <- length(target) == length(current) &&
    is.matrix(target) == is.matrix(current) && (!check.attributes ||
    are_same(dim(target), dim(current)) &&
      are_same(rownames(target), rownames(current)) &&
      are_same(colnames(target), colnames(current)) &&
      (!check.names || are_same(names(target), names(current))))
  is_alike &&
    is_nearly_same(bare_numbers(target), bare_numbers(current), tolerance)
}

# As ?all.equal describes: the mean difference of the elements that differ,
# relative to their size unless that is tiny.
is_nearly_same <- function(x, y, tolerance) {
  x <- stop_gradient(x)
  differs <- x != stop_gradient(y)
  count <- sum(differs, na.rm = TRUE)
  gap <- sum(abs(x - stop_gradient(y)), na.rm = TRUE)
  size <- sum(ifelse(differs, abs(x), 0), na.rm = TRUE)
  scale <- if (size > tolerance * count && size < Inf) size else count
  all(is_surely_missing(x) == is_surely_missing(y)) &&
    (count == 0 || gap <= tolerance * scale)
}

lib_suppressWarnings <- function(expr, classes = "warning") expr

lib_suppressMessages <- function(expr, classes = "message") expr

# nolint end
