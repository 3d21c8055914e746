# The values and derivatives of cuda_delta()'s function, in each row of the
# `arguments` from delta_arguments().

call_on_row <- function(fn, arguments, row, start = arguments$start) {
  data <- arguments$data[names(arguments$data) != ".row"]
  values <- lapply(data, function(x) if (is.matrix(x)) x[row, ] else x[row])
  if (any(vapply(values, anyNA, NA))) {
    return(unless_failing(do.call(fn, c(start, values))) %||% NA)
  }
  value <- do.call(fn, c(start, values))
  if (!is_numbers(value) || length(value) == 0) {
    abort_argument("{.arg fn} must return numbers, not {describe(value)}.")
  }
  value
}

# The result for a complete row, if there is one, which shows the length of all.
first_result <- function(fn, arguments) {
  row <- which.max(do.call(stats::complete.cases, unname(arguments$data)))
  with_classed_errors(
    call_on_row(fn, arguments, row), "{.arg fn} fails at the estimates."
  )
}

# This and numerical_gradients() give, for each element of the function's
# `first` result, its `values` in every row and their `gradients`.
compiled_gradients <- function(fn, arguments, first, device) {
  given <- setdiff(c(names(arguments$start), names(arguments$data)), ".row")
  one_element <- rlang::new_function(
    rlang::rep_named(c(given, ".element"), list(rlang::missing_arg())),
    bquote(
      .fn(..(rlang::syms(rlang::set_names(given))))[[.element]],
      splice = TRUE
    ),
    list2env(list(.fn = fn), parent = baseenv())
  )
  lapply(seq_along(first), function(element) {
    data <- c(arguments$data, list(.element = rep(element, arguments$rows)))
    differentiate_rows(one_element, data, arguments$start, device)
  })
}

numerical_gradients <- function(fn, arguments, first) {
  par <- unlist(arguments$start, use.names = FALSE)
  all_rows <- function(par) {
    start <- relist_like(par, arguments$start)
    one_row <- function(row) {
      value <- as.double(call_on_row(fn, arguments, row, start))
      if (all(is.na(value))) NA * as.double(first) else value
    }
    c(vapply(seq_len(arguments$rows), one_row, numeric(length(first))))
  }
  # A step is small against the parameter's own uncertainty, whatever its units.
  errors <- arguments$errors[arguments$places]
  steps <- 1e-4 * ifelse(errors %in% c(0, NA), pmax(abs(par), 1e-3), errors)
  values <- all_rows(par)
  direction <- constrained_directions(arguments, par)
  gradients <- vapply(seq_along(par), FUN.VALUE = values, function(j) {
    step <- direction(j) * steps[j]
    (all_rows(par + step) - all_rows(par - step)) / (2 * steps[j])
  })
  dim(gradients) <- c(length(values), length(par))
  lapply(seq_along(first), function(element) {
    own <- seq(element, length(values), by = length(first))
    list(values = values[own], gradients = gradients[own, , drop = FALSE])
  })
}

# A function that gives the change in `par` for a step in its element `j`. The
# user's function may insist on a simplex or a correlation matrix, so other
# elements make up for the step. Those have no step of their own.
constrained_directions <- function(arguments, par) {
  blocks <- lapply(equalities(arguments$constraints), function(block) {
    replace(block, "places", list(match(block$places, arguments$places)))
  })
  coordinates <- new_coordinates(blocks, new_space(par))
  function(j) {
    step <- replace(0 * par, j, coordinates$space$is_free[j])
    sparse_times(coordinates$map, step)
  }
}
