# From R's subscripts to positions: whole numbers from 1, or NA, in an R vector
# or an array on the device.

# The arguments in `...`, with `everything` for an empty one.
subscripts_of <- function(...) {
  frame <- environment()
  lapply(seq_len(...length()), function(i) {
    is_empty <- eval(call("missing", as.name(paste0("..", i))), frame)
    if (is_empty) everything else ...elt(i)
  })
}

everything <- structure(list(), class = "rcudaenv_everything")

is_everything <- function(i) inherits(i, "rcudaenv_everything")

# A list of positions, one for each subscript.
positions_by_axis <- function(x, subscripts) {
  if (length(subscripts) != length(dim(x))) {
    abort_argument(
      "There is an incorrect number of dimensions: {length(subscripts)}
       subscripts for an array of size {format_dim(dim(x) %||% length(x))}."
    )
  }
  lapply(seq_along(subscripts), function(k) {
    axis_positions(subscripts[[k]], dim(x)[k], dimnames(x)[[k]], k)
  })
}

axis_positions <- function(i, extent, names, axis) {
  if (type_of(i) == "logical" && length(i) > extent) {
    abort_argument("In dimension {axis}, the logical subscript is too long.")
  }
  positions <- positions_of(i, extent, names)
  if (is_cuda_array(positions)) {
    return(positions)
  }
  if (is.character(i) && anyNA(positions)) {
    abort_out_of_bounds(i[is.na(positions)][1], axis)
  }
  last <- last_position(positions)
  if (last > extent) abort_out_of_bounds(last, axis)
  positions
}

last_position <- function(positions) {
  if (cpp_is_range(positions)) positions <- positions[length(positions)]
  max(0, positions, na.rm = TRUE)
}

abort_out_of_bounds <- function(i, axis) {
  abort_argument(
    "There is a subscript out of bounds: dimension {axis} has no {.val {i}}."
  )
}

# A single subscript indexes `x` as a vector, unless it is a matrix whose rows
# are coordinates.
vector_positions <- function(x, i) {
  if (has_coordinates(x, i)) {
    coordinate_positions(x, as.matrix(i))
  } else {
    positions_of(i, length(x), names(x))
  }
}

has_coordinates <- function(x, i) {
  is_2d(i) && dim(i)[2] == length(dim(x)) && type_of(i) != "logical"
}

coordinate_positions <- function(x, i) {
  if (is.numeric(i) && any(i <= -1, na.rm = TRUE)) {
    abort_argument("Negative values are not allowed in a matrix subscript.")
  }
  # As in R, the first zero or NA in a row of coordinates decides its result.
  places <- rep(1, nrow(i))
  for (k in seq_len(ncol(i))) {
    open <- which(places > 0)
    along <- i[open, k]
    is_zero <- if (is.numeric(i)) trunc(along) %in% 0 else FALSE
    places[open[is_zero]] <- 0
    places[open[is.na(along)]] <- NA
    is_used <- !is_zero & !is.na(along)
    along <- axis_positions(along[is_used], dim(x)[k], dimnames(x)[[k]], k)
    stride <- prod(dim(x)[seq_len(k - 1)])
    places[open[is_used]] <- places[open[is_used]] + stride * (along - 1)
  }
  places[!places %in% 0]
}

# If the result is an R vector, its positions may be beyond the `extent`. If it
# is an array, they are all within it.
positions_of <- function(i, extent, names) {
  if (is_cuda_array(i)) {
    positions <- if (is.null(names)) device_positions(i, extent)
    if (!is.null(positions)) {
      return(positions)
    }
    i <- as.vector(i)
  }
  if (is_everything(i)) {
    seq_len(extent)
  } else if (is.character(i)) {
    match(i, names, incomparables = c(NA, ""))
  } else if (is.logical(i)) {
    seq_len(max(extent, length(i)))[i]
  } else if (is.null(i) || is.factor(i) || is_numbers(i)) {
    numeric_positions(as.vector(unclass(i)) %||% integer(), extent)
  } else {
    abort_argument("A subscript can't be {describe(i)}.")
  }
}

numeric_positions <- function(i, extent) {
  if (cpp_is_range(i) && i[1] >= 1) {
    return(i)
  }
  if (is.double(i)) i <- replace(trunc(i), is.infinite(i), NA)
  least <- min(1, i, na.rm = TRUE)
  if (least >= 0) {
    return(if (least == 0) i[!i %in% 0] else i)
  }
  if (anyNA(i) || max(i) > 0) {
    abort_argument("Only zeros may be mixed with negative subscripts.")
  }
  # Dropping one end, as in x[-1], leaves a range, which takes no memory.
  dropped <- sort(unique(-i[i < 0 & i >= -extent]))
  count <- length(dropped)
  if (count > 0 && count < extent && dropped[count] == count) {
    (count + 1):extent
  } else if (count == 0 || dropped[1] == extent - count + 1) {
    seq_len(extent - count)
  } else {
    cpp_check_host_memory(12 * extent)
    seq_len(extent)[i]
  }
}

# The positions of an array subscript, found on the device. NULL if it needs R's
# rules for zeros, recycling and the like.
device_positions <- function(i, extent) {
  if (i@type != "logical") {
    found <- extremes(i)
    return(if (all(found >= 1 & found <= extent, na.rm = TRUE)) i)
  }
  if (length(i) == extent) {
    type <- if (extent < 2^31) "integer" else "double"
    out <- cpp_new_array(type, i@device, cpp_array_count_selected(i), list())
    cpp_array_find_selected(i, out)
    out
  }
}

# Positions as the back end takes them.
as_axis <- function(positions, extent, device) {
  count <- length(positions)
  is_single <- count == 1 && !is_cuda_array(positions) &&
    isTRUE(positions <= extent)
  if (is_single || cpp_is_range(positions)) {
    return(run_axis(positions[1], count, extent))
  }
  list(positions = on_device(positions, device), count = count, extent = extent)
}

# An axis of `count` evenly spaced positions, which needs no array of them.
run_axis <- function(first, count, extent, step = 1) {
  list(first = first, step = step, count = count, extent = extent)
}

counts_of <- function(positions) vapply(positions, length, numeric(1))
