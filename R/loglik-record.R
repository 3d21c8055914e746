# A cuda_loglik as plain R data, for a fit to keep: `start`, the `design`'s
# recipes, and `columns` with no rows, which show their types. With the data it
# also has `fn`, `data` and `weights`, the numbers of rows `omitted`, and the
# model's `group`, `groups` and `others`.
#
# If the rows are on workers it is also `live`, which holds their model until it
# is saved. From shards, it then has no `data`.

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
    data = if (is_spread(model)) {
      model$given
    } else {
      lapply(model$columns, download_column, data_rows(model))
    },
    live = if (is_spread(model)) until_saved(model),
    weights = if (!is.null(model$weights)) as.vector(model$weights),
    rows = model$rows, omits = model$omits, omitted = model$omitted,
    group = model[["group"]], groups = model$groups, others = model$others
  ))
}

# R saves a weak reference as an empty one.
until_saved <- function(x) {
  key <- new.env(parent = emptyenv())
  list(key = key, reference = rlang::new_weakref(key, x))
}

restore_loglik <- function(record, device) {
  if (is.null(record$fn)) abort_no_rows()
  if (!is.null(record$live)) {
    model <- rlang::wref_value(record$live$reference)
    if (!is.null(model) && (is.null(record$data) || all_answer(model))) {
      model$start <- record$start
      return(new_loglik(model))
    }
    if (is.null(record$data)) abort_no_shards()
  }
  data <- if (length(record$data) > 0) record$data
  model <- set_data(
    new_model(record$fn, record$start),
    data %||% list(.row = seq_len(record$rows)), device
  )
  for (name in c("group", "groups", "others")) {
    model[name] <- list(record[[name]])
  }
  if (!is.null(record$weights)) {
    model$weights <- weights_array(model, record$weights)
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
