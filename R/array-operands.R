# The types, shapes and devices of operands, which are arrays or R's vectors.
# The rules for arithmetic are in src/bindings/map.cpp.

# A shape from its parts, of which any may be NULL.
new_shape <- function(dim = NULL, dimnames = NULL, names = NULL) {
  shape <- list()
  shape$dim <- dim
  if (any(lengths(dimnames) > 0)) shape$dimnames <- dimnames
  shape$names <- names
  shape
}

is_2d <- function(x) length(dim(x)) == 2

type_rank <- function(type) {
  switch(type,
    logical = 1,
    integer = 2,
    3
  )
}

# The addresses of the operands that are arrays, to tell when two are the same.
addresses_of <- function(operands) {
  vapply(Filter(is_cuda_array, operands), function(x) format(x@pointer), "")
}

# The narrowest type that holds the values of all the operands.
common_type <- function(operands) {
  types <- vapply(operands, type_of, "")
  type <- types[[which.max(vapply(types, type_rank, 0))]]
  if (type %in% real_types) cpp_real_type(operands) else type
}

# Where the arrays among the operands are, or else the `device` asked for.
working_device <- function(operands, device, arg = "device") {
  found <- cpp_common_device(operands)
  if (is.null(found)) {
    return(resolve_device(device, paste0("`", arg, "`")))
  }
  if (!is.null(device)) {
    check_array_device(Find(is_cuda_array, operands), device, "An array", arg)
  }
  found
}

# `x` as an array of the `type`, for reading: it may be `x` itself.
on_device <- function(x, device, type = type_of(x)) {
  if (is_cuda_array(x)) {
    if (x@type == type) x else copy_of(x, type)
  } else if (device == "cpu" && typeof(x) == type) {
    cpp_array_borrow(x, shape_of(x))
  } else {
    upload(x, cpp_new_array(type, device, length(x), shape_of(x)))
  }
}

warn_recycling <- function(message) {
  rlang::warn(message, class = "rcudaenv_warning_recycling")
}

format_dim <- function(dim) paste(format_count(dim), collapse = " x ")

# Checks that `out` has this `length` and `dim`, which are those of `source`.
check_fits <- function(out, length, dim, arg, source) {
  is_other_shape <- !is.null(dim) && !is.null(dim(out)) &&
    !identical(unname(dim), unname(dim(out)))
  if (length(out) != length || is_other_shape) {
    abort_argument(
      "{.arg {arg}} has size {format_dim(dim(out) %||% length(out))}, but
       {source} has size {format_dim(dim %||% length)}."
    )
  }
}

check_holds <- function(out, type, arg, source) {
  if (type_rank(out@type) < type_rank(type)) {
    abort_argument(c(
      "{.arg {arg}} is {.val {out@type}}, which can't hold {source} of type
       {.val {type}}.",
      i = "If you mean to lose digits, convert it first."
    ))
  }
}
