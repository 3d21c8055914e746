# The start, bounds and fixed values of a fit's parameters, as flat vectors.

as_box <- function(model, names, start, lower, upper, fixed) {
  fill <- function(given, arg, default) {
    values <- spread_over(given, arg, model, names)
    ifelse(is.na(values), default, values)
  }
  start <- fill(start, "start", start_vector(model))
  lower <- fill(lower, "lower", -Inf)
  upper <- fill(upper, "upper", Inf)
  fixed <- fill(fixed, "fixed", NA_real_)

  refuse <- function(is_wrong, problem) {
    if (any(is_wrong, na.rm = TRUE)) {
      abort_argument("{problem}, for {.code {names[which(is_wrong)]}}.")
    }
  }
  refuse(lower > upper, "`lower` is above `upper`")
  refuse(fixed < lower | fixed > upper, "`fixed` is outside the bounds")
  start <- ifelse(is.na(fixed), pmin(pmax(start, lower), upper), fixed)
  refuse(is.na(fixed) & !is.finite(start), "`start` isn't finite")
  list(
    start = start, lower = lower, upper = upper,
    is_free = is.na(fixed) & lower < upper
  )
}

# A number for each parameter, which is NA where `given` has none.
spread_over <- function(given, arg, model, names) {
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
    abort_argument(
      "{.arg {arg}} must be a named list or vector, not {describe(given)}."
    )
  }
  check_unique_names(given, arg)
  spellings <- parameter_spellings(model$start)
  places <- find_parameters(names(given), c(list(names), spellings), arg)
  is_whole <- names(given) %in% names(model$start)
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
    values[at] <- in_order_of(value, model$start[[name]], names[at], name, arg)
  }
  values
}

# Within a vector, names pick its elements. A whole vector with none of their
# names, as from another fit, goes by position.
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

# Other ways to name the elements: all of a vector, `b[1]`, and unlist()'s `b1`.
parameter_spellings <- function(start) {
  list(
    rep(names(start), lengths(start)), parameter_labels(start),
    names(unlist(start))
  )
}

relist_like <- function(par, start) {
  owners <- factor(rep(names(start), lengths(start)), names(start))
  Map(function(old, new) replace(old, TRUE, new), start, split(par, owners))
}
