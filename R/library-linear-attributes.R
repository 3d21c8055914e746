# R's functions on types and attributes. In a kernel, a value has no attribute
# but its names, dimensions and labels.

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

lib_lengths <- function(x, use.names = TRUE) {
  counts <- as.integer(sapply(x, length))
  if (use.names) lib_setNames(counts, names(x)) else counts
}

lib_setNames <- function(object = nm, nm) {
  names(object) <- nm
  object
}

lib_identical <- function(x, y) {
  if (is.function(x) || is.function(y) || is.list(x) && is.list(y)) {
    refuse("It can't compare functions or lists inside a kernel.")
  }
  mode(x) == mode(y) && are_same(class(x), class(y)) &&
    is.double(x) == is.double(y) && are_same(names(x), names(y)) &&
    are_same(dim(x), dim(y)) && are_same(levels(x), levels(y)) && are_same(x, y)
}

are_same <- function(x, y) {
  is_same <- function(x, y) x %in% y
  length(x) == length(y) && all(unlist(mapply(is_same, x, y, USE.NAMES = FALSE)))
}

# No other attribute can be read in a kernel, so none need be kept.
`lib_attr<-` <- function(x, which, value) {
  switch(which,
    dim = `dim<-`(x, value),
    names = `names<-`(x, value),
    class = ,
    levels = ,
    tsp = refuse("That attribute can't be set inside a kernel."),
    x
  )
}

`lib_dimnames<-` <- function(x, value) {
  if (is.list(x)) refuse("It takes a matrix, not a data frame.")
  x
}

`lib_colnames<-` <- `lib_dimnames<-`

`lib_rownames<-` <- `lib_dimnames<-`

`lib_storage.mode<-` <- function(x, value) {
  switch(value,
    double = ,
    numeric = x + 0,
    integer = as_integers(x),
    logical = x != 0,
    refuse("That mode isn't supported inside a kernel.")
  )
}

lib_suppressWarnings <- function(expr, classes = "warning") expr

lib_suppressMessages <- function(expr, classes = "message") expr

# nolint end
