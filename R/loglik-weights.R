# A model's `weights`: NULL, or an array with an element for each of its rows.

# `weights` may name a column of `data`.
upload_weights <- function(model, weights, data = NULL) {
  if (is.null(weights)) {
    return(NULL)
  }
  if (is_string(weights) && !is.null(data)) {
    check_has_columns(names(data), weights)
    weights <- data[[weights]]
  }
  weights <- as_row_numbers(weights, "weights", given_rows(model), least = 0)
  weights_array(model, from_given_rows(model, c(weights), "weights"))
}

weights_array <- function(model, weights) {
  if (is_spread(model)) {
    return(borrow_array(as.double(weights), "cpu"))
  }
  streams <- is.null(model$groups) &&
    (model$streams || !fits_on(model$device, length(weights)))
  bare_array(weights, model$device, streams)
}

has_weight <- function(model) {
  if (is.null(model$weights)) TRUE else as.vector(model$weights) > 0
}

# How many observations the rows stand for.
model_size <- function(model) {
  if (is.null(model$weights)) model$rows else sum(as.vector(model$weights))
}
