# Extracting and replacing elements of arrays.

#' @export
`[.cuda_array` <- function(x, ..., drop = TRUE) {
  subscripts <- subscripts_of(...)
  cpp_common_device(c(list(x), subscripts))
  check_flag(drop, "drop")
  if (length(subscripts) > 1) {
    positions <- positions_by_axis(x, subscripts)
    shape <- selected_shape(x, positions)
    return(gather(x, positions, dim(x), if (drop) dropped(shape) else shape))
  }
  if (length(subscripts) == 0 || is_everything(subscripts[[1]])) {
    return(copy_of(x))
  }
  positions <- list(vector_positions(x, subscripts[[1]]))
  shape <- if (length(dim(x)) == 1 && (length(positions[[1]]) > 1 || !drop)) {
    selected_shape(x, positions)
  } else if (!is.null(names(x))) {
    list(names = names(x)[positions[[1]]])
  }
  gather(x, positions, length(x), as.list(shape))
}

#' @export
`[[.cuda_array` <- function(x, ..., exact = TRUE) {
  if (!isTRUE(exact)) abort_argument("{.arg exact} must be TRUE.")
  element <- x[...]
  check_one_element(length(element))
  subscripts <- subscripts_of(...)
  if (length(subscripts) == 1) {
    position <- as.vector(vector_positions(x, subscripts[[1]]))
    if (!isTRUE(position <= length(x))) abort_out_of_bounds(subscripts[[1]], 1)
  }
  as.vector(element)
}

check_one_element <- function(count) {
  if (count != 1) {
    abort_argument("{.code [[} takes one element, not {format_count(count)}.")
  }
}

gather <- function(x, positions, extents, shape) {
  out <- cpp_new_array(x@type, x@device, prod(counts_of(positions)), shape)
  cpp_array_gather(x, Map(as_axis, positions, extents, x@device), out)
  out
}

selected_shape <- function(x, positions) {
  shape <- list(dim = as.integer(counts_of(positions)))
  names(shape$dim) <- names(dim(x))
  select <- function(names, i) if (length(names) > 0 && length(i) > 0) names[i]
  if (!is.null(dimnames(x))) {
    shape$dimnames <- Map(select, dimnames(x), positions)
  }
  shape
}

# The shape without its dimensions of extent 1, as drop() gives it.
dropped <- function(shape) {
  is_kept <- shape[["dim"]] != 1
  dimnames <- shape[["dimnames"]]
  if (all(is_kept)) {
    shape
  } else if (sum(is_kept) > 1) {
    new_shape(shape[["dim"]][is_kept], dimnames[is_kept])
  } else {
    if (!any(is_kept)) is_kept <- lengths(dimnames) > 0
    new_shape(names = if (sum(is_kept) == 1) dimnames[is_kept][[1]])
  }
}

#' @export
`[<-.cuda_array` <- function(x, ..., value) {
  subscripts <- subscripts_of(...)
  if (length(subscripts) == 0) subscripts <- list(everything)
  value <- value %||% logical()
  check_numbers_or_array(value, "value")
  cpp_common_device(c(list(x, value), subscripts))
  type <- common_type(list(x, value))

  if (length(subscripts) > 1) {
    positions <- positions_by_axis(x, subscripts)
    extents <- dim(x)
    out <- copy_of(x, type)
  } else {
    target <- stretched(x, subscripts[[1]], type)
    positions <- list(target$positions)
    out <- target$array
    extents <- length(out)
  }
  count <- prod(counts_of(positions))
  if (count > 2^52) abort_argument("R allows 2^52 elements in a subscript.")
  check_replacement(count, length(value), is_strict = length(subscripts) > 1)
  if (length(value) > 1) positions <- Map(last_of_each, positions, subscripts)
  axes <- Map(as_axis, positions, extents, x@device)
  cpp_array_scatter(value, axes, out)
  out
}

#' @export
`[[<-.cuda_array` <- function(x, ..., value) {
  check_one_element(length(value))
  check_one_element(length(x[...]))
  x[...] <- value
  x
}

# The `positions` that `i` assigns to, and a copy of the `array`, lengthened if
# they are beyond its end.
stretched <- function(x, i, type) {
  if (is_cuda_array(i) && length(i) > length(x) && i@type == "logical") {
    i <- as.vector(i)
  }
  positions <- vector_positions(x, i)
  size <- length(x)
  added <- character()
  if (is.character(i) && anyNA(positions) && !has_coordinates(x, i)) {
    is_new <- is.na(positions)
    added <- unique(i[is_new], incomparables = c(NA, ""))
    positions[is_new] <- size + match(i[is_new], added)
    positions[is_new & i %in% c(NA, "")] <- size + which(added %in% c(NA, ""))
  }
  if (!is_cuda_array(positions)) {
    size <- max(size, last_position(positions), if (is.logical(i)) length(i))
  }
  if (size == length(x)) {
    is_flattened <- is.character(i) && length(dim(x)) == 1 && !is.matrix(i)
    shape <- if (is_flattened) new_shape(names = names(x)) else x@shape
    return(list(array = copy_of(x, type, shape), positions = positions))
  }

  check_dim(size)
  names <- if (length(added) > 0 || !is.null(names(x))) {
    cpp_check_host_memory(16 * size)
    blank <- character(size - length(names(x)) - length(added))
    c(names(x), blank, added)
  }
  out <- cpp_new_array(type, x@device, size, new_shape(names = names))
  cpp_array_gather(x, list(run_axis(1, size, length(x))), out)
  list(array = out, positions = positions)
}

check_replacement <- function(count, given, is_strict) {
  if (count == 0 || given > 0 && count %% given == 0) {
    return()
  }
  if (given == 0) abort_argument("The replacement has length zero.")
  problem <-
    "number of items to replace is not a multiple of replacement length"
  if (is_strict) {
    abort_argument(
      "The {problem}: {format_count(count)} and {format_count(given)}."
    )
  }
  warn_recycling(problem)
}

# In R, the last value for a repeated position wins. Threads write in any order,
# so the earlier repeats become NA, which they skip.
last_of_each <- function(positions, subscript) {
  if (anyNA(positions)) {
    abort_argument("NAs are not allowed in subscripted assignments.")
  }
  if (cpp_is_range(positions) || type_of(subscript) == "logical") {
    return(positions)
  }
  positions <- as.vector(positions)
  if (is.double(positions)) positions <- trunc(positions)
  if (!is.unsorted(positions, strictly = TRUE)) {
    return(positions)
  }
  replace(positions, duplicated(positions, fromLast = TRUE), NA)
}

#' @importFrom stats na.omit
#' @export
na.omit.cuda_array <- function(object, ...) {
  # An error inside a subscript would lose its class in S4's dispatch.
  is_missing <- is.na(object)
  if (is_2d(object)) {
    object[rowSums(is_missing) == 0, , drop = FALSE]
  } else {
    object[!is_missing]
  }
}

#' @export
rep.cuda_array <- function(x, ...) {
  positions <- with_classed_errors(problem = "Can't repeat `x`.", {
    cpp_check_host_memory(4 * repeated_length(length(x), ...))
    rep(seq_along(x), ...)
  })
  x[positions]
}

# The length of rep()'s result for `.size` elements, or 0 if rep() will refuse.
repeated_length <- function(.size, times = 1,
                            length.out = NA, # nolint: object_name_linter.
                            each = 1, ...) {
  count <- function(x) suppressWarnings(as.double(x))
  size <- count(length.out)[1]
  if (is.na(size)) {
    copies <- if (length(times) == 1) .size * count(each)[1] else 1
    size <- copies * sum(count(times))
  }
  if (is.finite(size)) size else 0
}
