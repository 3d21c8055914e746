# Joining arrays. R's default methods would return lists of the arrays.

#' @export
c.cuda_array <- function(...) {
  parts <- parts_to_join(list(...))
  sizes <- counts_of(parts)
  # R finds the names, from stand-ins that have the parts' lengths and names.
  is_named <- !is.null(names(parts)) ||
    any(vapply(parts, function(x) !is.null(names(x)), NA))
  names <- if (is_named) {
    names(unlist(lapply(parts, \(x) `names<-`(raw(length(x)), names(x)))))
  }
  out <- joined_array(parts, sum(sizes), new_shape(names = names))
  firsts <- cumsum(sizes) - sizes + 1
  for (i in seq_along(parts)) {
    place <- run_axis(firsts[i], sizes[i], length(out))
    cpp_array_scatter(parts[[i]], list(place), out)
  }
  out
}

# nolint start: object_name_linter.
#' @export
cbind.cuda_array <- function(..., deparse.level = 1) {
  bind(list(...), substitute(list(...)), along = 2)
}

#' @export
rbind.cuda_array <- function(..., deparse.level = 1) {
  bind(list(...), substitute(list(...)), along = 1)
}
# nolint end

bind <- function(parts, code, along) {
  labels <- vapply(code[-1], \(x) if (is.name(x)) as.character(x) else "", "")
  tags <- rlang::names2(parts)
  names(parts) <- ifelse(nzchar(tags), tags, labels)
  parts <- parts_to_join(parts)
  across <- 3 - along
  side <- common_side(parts, across)
  is_used <- vapply(parts, \(x) is_2d(x) || length(x) > 0 || side == 0, NA)
  used <- parts[is_used]
  counts <- vapply(used, function(x) if (is_2d(x)) dim(x)[along] else 1, 0)

  order <- c(along, across)
  dim <- c(sum(counts), side)[order]
  check_dim(dim)
  dimnames <- bound_names(used, counts, side, along)[order]
  out <- joined_array(parts, prod(dim), new_shape(as.integer(dim), dimnames))
  firsts <- cumsum(counts) - counts + 1
  for (i in seq_along(used)) {
    axes <- list(
      run_axis(firsts[i], counts[i], dim[along]), run_axis(1, side, side)
    )
    cpp_array_scatter(used[[i]], axes[order], out)
  }
  out
}

# The extent that the matrices share, and that vectors are recycled to.
common_side <- function(parts, across) {
  is_matrix <- vapply(parts, is_2d, NA)
  sides <- unique(vapply(parts[is_matrix], function(x) dim(x)[across], 0))
  what <- c("rows", "columns")[across]
  if (length(sides) > 1) {
    abort_argument("The number of {what} of matrices must match, not {sides}.")
  }
  sizes <- counts_of(parts[!is_matrix])
  side <- c(sides, max(0, sizes))[1]
  if (side > 0 && any(side %% sizes[sizes > 0] != 0)) {
    warn_recycling(
      paste("number of", what, "of result is not a multiple of vector length")
    )
  }
  side
}

# The names along the joined dimension, and those across it.
bound_names <- function(parts, counts, side, along) {
  own <- unlist(use.names = FALSE, Map(function(x, label, count) {
    if (is_2d(x)) dimnames(x)[[along]] %||% character(count) else label
  }, parts, names(parts), counts))
  shared <- lapply(parts, function(x) {
    if (is_2d(x)) dimnames(x)[[3 - along]] else if (length(x) == side) names(x)
  })
  list(if (any(nzchar(own))) own, Find(Negate(is.null), shared))
}

parts_to_join <- function(parts) {
  parts <- Filter(Negate(is.null), parts)
  for (x in parts) check_numbers_or_array(x, "...")
  parts
}

joined_array <- function(parts, length, shape) {
  cpp_new_array(common_type(parts), cpp_common_device(parts), length, shape)
}
