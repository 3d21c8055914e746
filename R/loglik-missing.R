# Rows whose log-likelihood is NA at the start.

# The model, without the rows that miss data if the user asked to drop those.
# Any other row that is NA or NaN at the start is an error, if `is_strict`.
settle_missing <- function(model, is_strict = TRUE) {
  par <- model$parameters$flat
  data <- model$data
  evaluator <- model$evaluator
  if (!is.na(unless_undefined(evaluator$sums(par, 0L)[[1]]) %||% NA)) {
    return(model)
  }
  values <- evaluator$values(par, allows_missing = TRUE)
  bad <- is.na(values) & has_weight(data)
  is_missing <- bad & evaluator$misses_data(par, values)
  noun <- row_noun(data$layout)
  if (is_strict) {
    if (!any(bad)) {
      abort_rows("The log-likelihood at {.arg start} is NaN, since it is Inf in
                  some {noun}s and -Inf in others.")
    }
    if (data$schema$omits) bad <- bad & !is_missing
    if (any(bad)) abort_missing(data, values, bad, is_missing)
  }
  if (!any(is_missing)) {
    return(model)
  }
  if (all(is_missing)) abort_rows("Every {noun} is missing data.")
  inform_omitted(sum(is_missing), length(is_missing), noun)
  with_data(model, keep_rows(data, !is_missing))
}
