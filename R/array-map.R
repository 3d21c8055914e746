# Applying a scalar function to each element of some vectors or arrays.

#' Apply a scalar function to each element, in one kernel
#'
#' `cuda_map()` is like `mapply()`, but compiles the function and runs it on a
#' device. The function can use the parts of R that are listed in
#' [cuda_language]. However long it is, each argument is read from memory once
#' and each result is written once. `cuda_vectorize()` returns a vectorised
#' version of the function, which calls `cuda_map()` for you.
#'
#' @details
#' As in R's arithmetic, the arguments are recycled, and the result takes their
#' dimensions and names. There can be up to 64 arguments and 64 results.
#'
#' A kernel is compiled for each combination of argument types, and is kept for
#' later calls. Changing the value of a numeric argument doesn't need a new
#' kernel. Changing a variable that the function reads from outside does, and so
#' does changing an argument that is a single logical or string. So if a number
#' changes from call to call, pass it as an argument.
#'
#' Arithmetic on "float" arrays is done in single precision, unless they are
#' combined with doubles: see [cuda_arithmetic] for the rule. Some operations
#' are computed in double precision and then rounded. These are distributions,
#' gamma functions, powers, `%%`, `%in%`, rounding to a number of digits, sums
#' of vectors, and logarithms of sums of `exp()`.
#'
#' On a GPU, the call normally returns without waiting for the result. It does
#' wait if the kernel is new, or if the function has a loop of unknown length,
#' returns integers, or could fail. For example, `if` can fail because its
#' condition may be NA, while `ifelse()` can't. Work that takes more than about
#' 50 ms is divided into slices, and the call waits for all but the last, so
#' that Ctrl-C can stop it.
#'
#' If the function fails, the error names the first element at which it did.
#' `.out` may then have been partly overwritten.
#'
#' @param .fn,fn A function that takes one element of each argument. It must
#'   return a single number or logical, or a list of those. The list's names are
#'   kept.
#' @param ... The function's arguments, by position or by name. Each is a
#'   [cuda_array()], or an R vector, matrix or array of numbers, logicals,
#'   factors or strings. A time series is treated as plain numbers.
#' @param .out An array to write the result to, in place. If the function
#'   returns a list, this is a list of arrays with the same names. An array can
#'   be both `.out` and one of the arguments.
#' @param .device,device The device to use if none of the arguments is a
#'   `cuda_array`. See [rcudaenv-package].
#' @param .check,check Whether to check each new kernel, as [cuda_loglik()]
#'   does. The check compares the kernel with plain R at up to 16 elements. It
#'   also refuses a function that takes a summary or lag of its single element,
#'   such as `x - mean(x)`. It is skipped inside [cuda_capture()].
#' @returns If `.out` is given, `cuda_map()` returns it invisibly. Otherwise the
#'   result is a `cuda_array` if any argument is one, and an R vector if none
#'   is. If the function returns a list, the result is a list of these.
#'
#'   `cuda_vectorize()` returns a function with the arguments `...` and `.out`.
#'   You can save it, and the saved copy includes the helper functions and
#'   constants that it uses.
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
