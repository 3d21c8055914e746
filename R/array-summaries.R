# Sums, extremes and cumulative functions of arrays.

#' @export
Summary.cuda_array <- function(..., na.rm = FALSE) { # nolint: object_name_linter, line_length_linter.
  check_flag(na.rm, "na.rm")
  name <- .Generic
  operands <- list(...)
  if (length(operands) > 1) {
    for (x in operands) check_numbers_or_array(x %||% 0, "...")
    cpp_common_device(operands)
  }

  # Each array is reduced to a few values on the device. Base R then combines
  # those, so the types and warnings are its own.
  if (name == "sum" || name == "prod") {
    if (length(operands) == 1) {
      return(total_of(..1, name, na.rm))
    }
    totals <- lapply(operands, total_of, name, na.rm)
    return(do.call(name, totals, envir = baseenv()))
  }
  finite <- name == "range" && isTRUE(operands[["finite"]])
  operands <- lapply(operands, function(x) {
    if (!is_cuda_array(x)) {
      return(x)
    }
    if (name %in% c("any", "all")) x <- on_device(x, x@device, "logical")
    extremes(x, finite)
  })
  do.call(name, c(operands, na.rm = na.rm), envir = baseenv())
}

total_of <- function(x, name, na_rm) {
  if (!is_cuda_array(x)) {
    return(baseenv()[[name]](x, na.rm = na_rm))
  }
  if (name == "prod") {
    return(cpp_array_product(x, na_rm))
  }
  total <- cpp_array_sum(x, na_rm, FALSE)
  is_whole <- x@type == "integer" || x@type == "logical"
  if (is_whole && !isTRUE(abs(total) >= 2^31)) as.integer(total) else total
}

#' @export
mean.cuda_array <- function(x, trim = 0, na.rm = FALSE, ...) { # nolint: object_name_linter, line_length_linter.
  check_flag(na.rm, "na.rm")
  check_number(trim, "trim")
  if (trim == 0) {
    cpp_array_sum(x, na.rm, TRUE)
  } else {
    mean(as.vector(x), trim, na.rm)
  }
}

#' @export
anyNA.cuda_array <- function(x, recursive = FALSE) anyNA(extremes(x))

# The back end identifies these by their position.
cumulations <- c("cumsum", "cumprod", "cummin", "cummax")

cumulate <- function(x, name) {
  run <- function(x, name, type) {
    out <- cpp_new_array(type, x@device, length(x), new_shape(names = names(x)))
    cpp_array_cumulate(x, match(name, cumulations) - 1L, out)
    out
  }
  if (x@type %in% real_types) {
    return(run(x, name, x@type))
  }
  if (name != "cumsum") {
    return(run(x, name, if (name == "cumprod") "double" else "integer"))
  }
  sums <- run(x, name, "double")
  if (all(abs(extremes(sums, finite = TRUE)) < 2^31)) {
    return(copy_of(sums, "integer"))
  }
  # Once a sum has overflowed, R gives NA for all the rest.
  warn_overflow()
  sums[cummax(abs(sums)) >= 2^31] <- NA
  copy_of(sums, "integer")
}

# The method for rowSums() or one of its three relatives.
line_method <- function(are_rows, takes_means) {
  function(x, na.rm = FALSE, dims = 1, ...) { # nolint: object_name_linter.
    check_no_dots(...)
    check_flag(na.rm, "na.rm")
    dim <- x@shape[["dim"]]
    if (length(dim) < 2) {
      abort_argument("{.arg x} must be an array of at least two dimensions.")
    }
    if (!is_count(dims) || dims < 1 || dims >= length(dim)) {
      abort_must_be(dims, "dims", "from 1 to {length(dim) - 1}")
    }
    is_kept <- (seq_along(dim) <= dims) == are_rows
    dimnames <- x@shape[["dimnames"]][is_kept]
    shape <- list()
    if (sum(is_kept) > 1) {
      shape <- new_shape(dim[is_kept], dimnames)
    } else {
      shape$names <- dimnames[[1]]
    }
    type <- if (x@type == "float") "float" else "double"
    out <- cpp_new_array(type, x@device, prod(dim[is_kept]), shape)
    count <- prod(dim[!is_kept])
    cpp_array_sum_lines(x, count, are_rows, na.rm, takes_means, out)
    out
  }
}

#' @include array.R
#' @exportMethod rowSums
setMethod("rowSums", "cuda_array", line_method(TRUE, FALSE))

#' @exportMethod colSums
setMethod("colSums", "cuda_array", line_method(FALSE, FALSE))

#' @exportMethod rowMeans
setMethod("rowMeans", "cuda_array", line_method(TRUE, TRUE))

#' @exportMethod colMeans
setMethod("colMeans", "cuda_array", line_method(FALSE, TRUE))
