# The search space: where the parameters start, their bounds, and which of them
# are fixed.

# Each field is a flat vector. A parameter that isn't free stays at its `start`.
new_space <- function(start, lower = -Inf, upper = Inf, is_free = TRUE) {
  count <- length(start)
  list(
    start = as.double(start), lower = rep_len(lower, count),
    upper = rep_len(upper, count), is_free = rep_len(is_free, count)
  )
}

# The space that cuda_mle()'s arguments describe. `names` are those that the fit
# shows for the flat vector's elements.
as_space <- function(parameters, names, start, lower, upper, fixed) {
  flatten <- function(given, arg, default) {
    values <- flatten_partial(given, arg, parameters, names)
    ifelse(is.na(values), default, values)
  }
  start <- flatten(start, "start", parameters$flat)
  lower <- flatten(lower, "lower", -Inf)
  upper <- flatten(upper, "upper", Inf)
  fixed <- flatten(fixed, "fixed", NA_real_)

  refuse <- function(is_wrong, problem) {
    if (any(is_wrong, na.rm = TRUE)) {
      abort_argument("{problem}, for {.code {names[which(is_wrong)]}}.")
    }
  }
  refuse(lower > upper, "`lower` is above `upper`")
  refuse(fixed < lower | fixed > upper, "`fixed` is outside the bounds")
  start <- ifelse(is.na(fixed), pmin(pmax(start, lower), upper), fixed)
  refuse(is.na(fixed) & !is.finite(start), "`start` isn't finite")
  new_space(start, lower, upper, is_free = is.na(fixed) & lower < upper)
}

# The values that are `given` for some of the parameters, as a flat vector with
# NA for the others.
flatten_partial <- function(given, arg, parameters, names) {
  start <- parameters$start
  values <- rep(NA_real_, length(names))
  if (length(given) == 0) {
    return(values)
  }
  if (is_numbers(given) && is.null(names(given))) {
    is_bound <- arg %in% c("lower", "upper")
    if (length(given) != length(values) && !(is_bound && length(given) == 1)) {
      abort_argument(
        "{.arg {arg}} must have names, or all {length(values)} parameters."
      )
    }
    return(rep_len(as.double(given), length(values)))
  }
  if (!is.list(given) && !is_numbers(given)) {
    abort_must_be(given, arg, "a named list or vector")
  }
  check_unique_names(given, arg)
  spellings <- parameter_spellings(start)
  places <- find_parameters(names(given), c(list(names), spellings), arg)
  is_whole <- names(given) %in% names(start)
  places[is_whole] <- find_parameters(names(given)[is_whole], spellings, arg)
  for (k in seq_along(given)) {
    name <- names(given)[k]
    at <- places[[k]]
    value <- given[[k]]
    is_sized <- length(value) %in% c(1, length(at)) ||
      length(at) > 1 && rlang::is_named(value)
    if (!is_numbers(value) || !is_sized) {
      abort_argument(
        "{.code {name}} in {.arg {arg}} must be
         {.or {unique(c(1, length(at)))}} {cli::qty(length(at))}number{?s},
         not {describe(value)}."
      )
    }
    values[at] <- in_order_of(value, start[[name]], names[at], name, arg)
  }
  values
}

# The values for one vector of parameters, whose elements are `shown` by these
# names. Names pick elements. A whole vector that has none of their names, as
# when it comes from another fit, is matched by position.
in_order_of <- function(value, start, shown, name, arg) {
  if (is.null(names(value)) || length(shown) == 1) {
    return(as.double(value))
  }
  spellings <- list(names(start), shown, sub("^[^[]*\\[(.*)\\]$", "\\1", shown))
  known <- Find(function(known) all(names(value) %in% known), spellings)
  if (!is.null(known)) {
    return(as.double(value)[match(known, names(value))])
  }
  unknown <- setdiff(names(value), unlist(spellings))
  if (length(value) != length(shown) || !all(names(value) %in% unknown)) {
    abort_argument(c(
      "{.code {name}} in {.arg {arg}} has no element
       {.val {c(unknown, names(value))[1]}}.",
      i = "It has {.val {shown}}."
    ))
  }
  as.double(value)
}

# cuda_mle()'s `starts`, as a matrix with a column for each, within the `space`
# and the `constraints`.
as_starts <- function(starts, parameters, names, space, constraints) {
  if (is_numbers(starts) && length(starts) == 1 && is.null(dim(starts))) {
    check_size(starts, "starts", 1e6)
    columns <- random_starts(starts, space)
    columns[, -1] <- redraw_within(constraints, columns[, -1, drop = FALSE])
    return(columns)
  }
  if (is.matrix(starts) || is.data.frame(starts)) {
    rows <- as.matrix(starts)
    starts <- lapply(seq_len(nrow(rows)), function(i) {
      stats::setNames(rows[i, ], colnames(rows))
    })
  }
  if (!is.list(starts) || length(starts) == 0) {
    abort_must_be(
      starts, "starts",
      "a count, a matrix with a row for each, or a list of them"
    )
  }
  if (any(names(starts) %in% names(parameters$start))) {
    abort_argument(c(
      "{.arg starts} is named like one start, and must be a list of them.",
      i = "A data frame can have a column for each parameter."
    ))
  }
  columns <- vapply(starts, FUN.VALUE = space$start, function(start) {
    given <- flatten_partial(start, "starts", parameters, names)
    ifelse(is.na(given) | !space$is_free, space$start, given)
  })
  if (!all(is.finite(columns))) abort_argument("{.arg starts} must be finite.")
  columns <- pmin(pmax(columns, space$lower), space$upper)
  columns <- matrix(columns, length(names))
  for (block in constraints) {
    apply(columns, 2, check_constraint, block = block, TRUE, "starts")
  }
  columns
}

# The first start is the space's own. A draw beyond a bound is reflected in it.
random_starts <- function(count, space) {
  p <- length(space$start)
  draws <- matrix(stats::rnorm(p * count), p)
  width <- space$upper - space$lower
  x <- space$start + pmax(abs(space$start), 1) * draws
  x <- ifelse(x < space$lower, 2 * space$lower - x, x)
  x <- ifelse(x > space$upper, 2 * space$upper - x, x)
  is_closed <- is.finite(width)
  x[is_closed, ] <- (space$lower + width * stats::pnorm(draws))[is_closed, ]
  x[, 1] <- space$start
  x[!space$is_free, ] <- space$start[!space$is_free]
  x
}
