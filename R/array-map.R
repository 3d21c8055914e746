# Applying a scalar function to each element of some vectors or arrays.

#' Apply a scalar function to each element, in one kernel
#'
#' `cuda_map()` is like `mapply()`, for a function in the R that [cuda_language]
#' lists. However long the function, each argument is read once and each result
#' written once. `cuda_vectorize()` returns the same as a function to keep.
#'
#' @details
#' The arguments recycle, and the result takes their dimensions and names, as in
#' R's arithmetic. There can be 64 arguments, and 64 results.
#'
#' A kernel is compiled for each set of argument types, and kept. A new value of
#' a numeric argument needs no new kernel. A new value of any other variable
#' that the function reads does, and so does one of a single logical or text. So
#' pass numbers that change as arguments.
#'
#' Floats compute in float32, by the rule in [cuda_arithmetic]: beside doubles
#' they become doubles. Distributions, gamma functions, powers, `%%`, `%in%`,
#' rounding to digits, sums of vectors and logarithms of sums of `exp()` work in
#' doubles within, and are then rounded.
#'
#' On a GPU the call returns without waiting, unless there is something to find
#' out: the kernel is new, or the function could fail (as `if` does on NA, and
#' `ifelse()` doesn't), has a loop of unknown length, or returns integers. Work
#' of over about 50 ms goes in slices, and waits for all but the last, so that
#' Ctrl-C can end it. A failure is an error that names the first element to
#' fail. It leaves `.out` partly written.
#'
#' @param .fn,fn A function that takes one element of each argument, and returns
#'   one number or logical, or a list of those, whose names are kept.
#' @param ... Its arguments, by position or name: arrays from [cuda_array()], or
#'   R vectors, matrices or arrays of numbers, logicals, factors or text. A time
#'   series is its numbers.
#' @param .out An array to write the result to in place, or for a list of
#'   results a list of arrays with the same names. It may be an argument too.
#' @param .device,device Where to work, if nothing is an array. See
#'   [rcudaenv-package].
#' @param .check,check Whether to compare a new kernel with plain R at up to 16
#'   elements, and to refuse a summary or lag of one element, such as
#'   `x - mean(x)`. It is as in [cuda_loglik()], and can't be made within a
#'   [cuda_capture()].
#' @returns `cuda_map()` returns `.out`, invisibly, if it is given. Otherwise
#'   the result is a `cuda_array` if any argument is one, and an R vector if
#'   none is; or a list of those.
#'
#'   `cuda_vectorize()` returns a function of `...` and `.out`. It can be saved,
#'   and then keeps the helpers and constants that it uses.
#' @examples
#' roots <- cuda_vectorize(function(a, b, c) {
#'   d <- sqrt(b^2 - 4 * a * c)
#'   list(low = (-b - d) / (2 * a), high = (-b + d) / (2 * a))
#' })
#' roots(1, c(3, 5), 2)
#'
#' x <- cuda_rnorm(5, type = "float")
#' cuda_map(function(x, leak) max(x, leak * x), x, leak = 0.1, .out = x)
#' x
#' @export
cuda_map <- function(.fn, ..., .out = NULL, .device = NULL, .check = TRUE) {
  check_function(.fn, ".fn")
  check_flag(.check, ".check")
  apply_map(.fn, substitute(.fn), list(...), .out, .device, .check)
}

#' @rdname cuda_map
#' @export
cuda_vectorize <- function(fn, device = NULL, check = TRUE) {
  check_function(fn, "fn")
  if (!is.null(device)) check_device_name(device, "`device`")
  check_flag(check, "check")
  # `namespace` makes readRDS() load the package, and with it the method below.
  vectorized <- structure(class = "rcudaenv_vectorized", list(
    format_version = vectorized_format, namespace = topenv(),
    fn = as_portable(fn), name = function_name(substitute(fn)), device = device,
    check = check
  ))
  rlang::new_function(
    alist(... = , .out = NULL),
    quote(as.function(vectorized)(..., .out = .out)),
    list2env(list(vectorized = vectorized), parent = topenv())
  )
}

vectorized_format <- 1L

#' @export
as.function.rcudaenv_vectorized <- function(x, ...) {
  # Without its class, `$` needn't search for a method in every call.
  x <- unclass(open_saved(x, vectorized_format, "function"))
  function(..., .out = NULL) {
    apply_map(from_portable(x$fn), x$name, list(...), .out, x$device, x$check)
  }
}

function_name <- function(code) {
  if (rlang::is_call(code, "::")) code[[3]] else if (is.name(code)) code
}

# `code` is the expression that the user wrote for `fn`.
apply_map <- function(fn, code, values, out, device, check) {
  inputs <- map_inputs(values)
  result <- cpp_combine(inputs$values)
  gives_arrays <- !is.null(result$device) || !is.null(out)
  outs <- if (is.list(out)) out else if (!is.null(out)) list(out)
  for (x in outs) check_array(x, ".out")
  device <- working_device(c(inputs$values, outs), device, ".device")
  # The check waits for the device, which a capture can't.
  check <- check && result$length > 0 && !cpp_is_capturing()
  key <- list(result$key, device, names(values), inputs$descriptions, check)
  map <- kept_map(fn, key)
  is_new <- is.null(map)
  if (is_new) {
    journal <- new_journal()
    closure <- as_closure(fn, code, rlang::names2(values))
    map <- compile_map(
      closure, map_arguments(inputs), result$real_type, device, journal
    )
    sample <- if (check) {
      sample_elements(values, inputs$is_scalar, result$length, device)
    }
  }

  results <- if (!is.null(out)) {
    match_outs(outs, is.list(out), map, result)
  } else if (gives_arrays || device != "cpu") {
    lapply(map$types, cpp_new_array, device, result$length, result$shape)
  } else {
    lapply(map$types, fresh_vector, result$length, result$shape)
  }
  outcome <- run_map(map, inputs, results)
  if (!is.null(outcome)) report_outcome(outcome, map, values, outs)
  if (is_new) {
    if (check) check_map(closure, journal$reads, map, sample, results)
    keep_map(fn, key, map, journal)
  }

  if (!is.null(out)) {
    return(invisible(out))
  }
  if (!gives_arrays && device != "cpu") results <- lapply(results, take_back)
  if (any(nzchar(map$names))) names(results) <- map$names
  if (map$is_list) results else results[[1]]
}

# A package's function is wrapped in a call to it, for errors to quote.
as_closure <- function(fn, code, tags) {
  if (is_helper(without_dispatch(fn))) {
    return(fn)
  }
  name <- as.character(function_name(code) %||% "fn")
  formals <- ifelse(nzchar(tags), tags, paste0(".x", seq_along(tags)))
  env <- list2env(`names<-`(list(fn), name), parent = baseenv())
  calling_function(name, formals, tags, env)
}

# An uninitialised R vector, which a kernel on the CPU writes in place.
fresh_vector <- function(type, length, shape) {
  `attributes<-`(cpp_fresh_vector(type, length), shape)
}

# The arrays of `.out`, in the order of the results.
match_outs <- function(outs, is_list, map, result) {
  types <- map$types
  is_named <- !is.null(names(outs))
  order <- if (is_named) match(map$names, names(outs)) else seq_along(types)
  matches <- is_list == map$is_list && length(outs) == length(types) &&
    !anyNA(order) && !anyDuplicated(order)
  if (!matches) {
    abort_argument(if (map$is_list) {
      "{.arg .out} must be a list of an array for each result:
       {.code {map$names}}."
    } else {
      "{.arg .out} must be one array, since the function has one result."
    })
  }
  outs <- unname(outs[order])
  if (anyDuplicated(addresses_of(outs))) {
    abort_argument("{.arg .out} has the same array twice.")
  }
  dim <- result$shape[["dim"]]
  for (i in seq_along(outs)) {
    check_fits(outs[[i]], result$length, dim, ".out", "the result")
    check_holds(outs[[i]], types[i], ".out", "a result")
  }
  outs
}
