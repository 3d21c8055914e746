# The model, once its value at `start` is known not to be NA. Unless
# `is_strict`, it only drops the rows that miss data.
settle_missing <- function(model, is_strict = TRUE) {
  par <- start_vector(model)
  value <- tryCatch(
    model_sums(model, par, 0L)[[1]],
    rcudaenv_error_row = function(error) NA
  )
  if (!is.na(value)) {
    return(model)
  }
  values <- model_values(model, par, allows_missing = TRUE)
  bad <- is.na(values) & has_weight(model)
  is_missing <- bad & through_missing_data(model, values)
  if (!is_strict) {
    if (any(is_missing)) model <- compile_model(omit_rows(model, is_missing))
    return(model)
  }
  if (!any(bad)) {
    abort_rows("The log-likelihood at {.arg start} is NaN, since it is Inf in
                some {row_noun(model)}s and -Inf in others.")
  }
  if (any(bad & !is_missing) || !model$omits) {
    if (model$omits) bad <- bad & !is_missing
    abort_missing(model, values, bad, is_missing)
  }
  compile_model(omit_rows(model, is_missing))
}

# Missing data give NA, and arithmetic gives NaN. So that this holds for data
# with NaN too, those are tried as NA.
through_missing_data <- function(model, values) {
  if (is_spread(model)) {
    own_values <- function(w) list(values[model$places[[w]]])
    return(gather_rows(model, "through_missing_data", own_values))
  }
  has_missing <- logical(data_rows(model))
  has_nan <- FALSE
  for (name in names(model$columns)) {
    x <- matrix(as.vector(model$columns[[name]]$array), data_rows(model))
    has_missing <- has_missing | rowSums(is.na(x)) > 0
    if (any(is.nan(x))) {
      has_nan <- TRUE
      x[is.nan(x)] <- NA
      model$columns[[name]]$array <- bare_array(x, model$device, model$streams)
    }
  }
  if (has_nan) {
    model <- compile_model(model)
    values <- model_values(model, start_vector(model), allows_missing = TRUE)
  }
  if (!is.null(model$groups)) {
    so_far <- cumsum(has_missing)[cumsum(model$groups$sizes)]
    has_missing <- diff(c(0, so_far)) > 0
  }
  has_missing & !is.nan(values)
}

omit_rows <- function(model, is_missing) {
  if (all(is_missing)) abort_rows("Every {row_noun(model)} is missing data.")
  inform_omitted(sum(is_missing), model$rows, row_noun(model))
  keep_rows(model, !is_missing)
}

keep_rows <- function(model, stays) {
  data_stays <- rep(stays, model$groups$sizes %||% 1)
  if (is_spread(model)) {
    model <- keep_spread_rows(model, stays, data_stays)
  } else {
    model$columns <- lapply(model$columns, function(column) {
      x <- matrix(as.vector(column$array), length(data_stays))[data_stays, ]
      column$array <- bare_array(x, model$device, model$streams)
      column
    })
  }
  if (!is.null(model$groups)) model$groups$sizes <- model$groups$sizes[stays]
  model$omitted <- sort(c(model$omitted, original_row(model, which(!stays))))
  model$kept <- original_row(model, which(stays))
  model$rows <- length(model$kept)
  if (!is.null(model$weights)) {
    model$weights <- weights_array(model, as.vector(model$weights)[stays])
  }
  model
}

inform_omitted <- function(dropped, rows, noun = "row") {
  cli::cli_inform(
    "Dropped {format_count(dropped)} of {format_count(rows)} {noun}s for missing
     data.",
    class = "rcudaenv_message_omitted"
  )
}
