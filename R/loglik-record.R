# A cuda_loglik as plain R data, for a fit to keep: `start`, the `design`'s
# recipes, and `columns` with no rows, which show their types. With the data it
# also has `fn`, `data` and `weights`, the numbers of rows `omitted`, and the
# model's `group`, `groups` and `others`.

record_loglik <- function(ll, keep_data) {
  model <- model_of(ll)
  rows <- if (!keep_data) model$rows
  record <- list(
    start = model$start,
    design = lapply(model$design, function(recipe) {
      recipe$terms <- capture_terms(recipe$terms, recipe$columns, rows)
      recipe
    }),
    columns = lapply(model$columns, download_column, rows = 0)
  )
  if (!keep_data) {
    return(record)
  }
  c(record, list(
    fn = with_reads(model$fn, model$journal$reads),
    data = lapply(model$columns, download_column, data_rows(model)),
    weights = if (!is.null(model$weights)) as.vector(model$weights),
    rows = model$rows, omits = model$omits, omitted = model$omitted,
    group = model[["group"]], groups = model$groups, others = model$others
  ))
}

restore_loglik <- function(record, device) {
  if (is.null(record$fn)) abort_no_rows()
  data <- if (length(record$data) > 0) record$data
  model <- set_data(
    new_model(record$fn, record$start),
    data %||% list(.row = seq_len(record$rows)), device
  )
  if (!is.null(record$weights)) {
    model$weights <- borrow_array(record$weights, model$device)
  }
  for (name in c("group", "groups", "others")) {
    model[name] <- list(record[[name]])
  }
  model$rows <- record$rows %||% model$rows
  model$design <- record$design
  model$omits <- isTRUE(record$omits)
  new_loglik(compile_model(without_rows(model, record$omitted)))
}

# The model, told which rows were dropped before it was made.
without_rows <- function(model, omitted) {
  if (length(omitted) > 0) {
    model$omitted <- as.vector(omitted)
    model$kept <- seq_len(model$rows + length(omitted))[-omitted]
  }
  model
}
