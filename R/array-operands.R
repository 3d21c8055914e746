# What work on arrays asks of its operands, which are arrays or R's own vectors.

type_of <- function(x) if (is_cuda_array(x)) x@type else typeof(x)

# The attributes that an array keeps.
shape_of <- function(x) {
  if (is_cuda_array(x)) {
    return(x@shape)
  }
  shape <- attributes(x)
  as.list(shape[names(shape) %in% c("dim", "dimnames", "names")])
}

# A shape from its parts, of which any may be NULL.
new_shape <- function(dim = NULL, dimnames = NULL, names = NULL) {
  shape <- list()
  shape$dim <- dim
  if (any(lengths(dimnames) > 0)) shape$dimnames <- dimnames
  shape$names <- names
  shape
}

type_rank <- function(type) switch(type, logical = 1, integer = 2, 3)

# Floats stay floats, unless they meet doubles. One number from R isn't enough.
is_float32 <- function(operands) {
  has_floats <- FALSE
  for (x in operands) {
    if (is_cuda_array(x)) {
      if (x@type == "double") {
        return(FALSE)
      }
      has_floats <- has_floats || x@type == "float"
    } else if (is.double(x) && length(x) > 1) {
      return(FALSE)
    }
  }
  has_floats
}

real_type <- function(operands) if (is_float32(operands)) "float" else "double"

# The device of the operands that are arrays, or NULL if none is.
common_device <- function(operands) {
  device <- NULL
  for (x in operands) {
    if (!is_cuda_array(x)) next
    if (!is.null(device) && x@device != device) {
      abort_argument(c(
        "The arrays are on different devices: {.val {device}} and
         {.val {x@device}}.",
        i = "Move one with {.code cuda_array(x, device = )}."
      ))
    }
    device <- x@device
  }
  device
}

# As common_device(), where the user may name a `device` too.
working_device <- function(operands, device, arg = "device") {
  found <- common_device(operands)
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
    wrap_array(cpp_array_borrow(x), type, device, length(x), shape_of(x))
  } else {
    upload(x, new_array(type, device, length(x), shape_of(x)))
  }
}

# For the back end, which takes a single number without an array.
operand_pointer <- function(x, device) {
  if (is_cuda_array(x)) {
    x@pointer
  } else if (length(x) == 1) {
    as.double(x)
  } else {
    on_device(x, device)@pointer
  }
}

# The `length` and `shape` that R's arithmetic gives its result.
recycled_shape <- function(operands) {
  sizes <- numeric(length(operands))
  for (i in seq_along(operands)) sizes[i] <- length(operands[[i]])
  size <- if (any(sizes == 0)) 0 else max(sizes)

  shape <- list()
  for (i in seq_along(operands)) {
    own <- shape_of(operands[[i]])
    if (length(own) > 0) shape <- merge_shapes(shape, own, sizes[i] == size)
  }
  if (!is.null(shape[["dim"]])) shape <- fit_dim(shape, size)
  if (size > 0 && any(size %% sizes != 0)) {
    warn_recycling(
      "longer object length is not a multiple of shorter object length"
    )
  }
  list(length = size, shape = shape)
}

merge_shapes <- function(shape, own, is_whole) {
  dim <- shape[["dim"]] %||% own[["dim"]]
  if (!is.null(own[["dim"]]) && !identical(unname(dim), unname(own[["dim"]]))) {
    abort_argument(
      "These are non-conformable arrays: {format_dim(dim)} and
       {format_dim(own[['dim']])}."
    )
  }
  shape$dim <- dim
  shape$dimnames <- shape[["dimnames"]] %||% own[["dimnames"]]
  if (is_whole) shape$names <- shape[["names"]] %||% own[["names"]]
  shape
}

fit_dim <- function(shape, size) {
  elements <- prod(shape[["dim"]])
  if (elements == size) {
    shape$names <- NULL
  } else if (size == 0 || elements == 1) {
    shape[c("dim", "dimnames")] <- NULL
  } else {
    abort_argument(
      "The dims {format_dim(shape[['dim']])} do not match the length of the
       other operand, {format_count(size)}."
    )
  }
  shape
}

warn_recycling <- function(message) {
  rlang::warn(message, class = "rcudaenv_warning_recycling")
}

format_dim <- function(dim) paste(format_count(dim), collapse = " x ")

# That the array `out` has room for just what `source` describes.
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
