# A cuda_loglik as plain R data, which a fit keeps as its `likelihood`.
#
# Every record has `start`, the name of any `group`, the recipes of the
# `design`, and `columns` with no rows, which show their types. One that keeps
# the data also has `fn`, `data`, `weights`, `omits`, and the layout's `rows`,
# `groups` and `omitted`.
#
# With a prior it also has `prior`. With random effects, `start` has the other
# parameters, and `effects` has those.
#
# Two parts last only until the record is saved. `unsaved` has the data's other
# columns. If the rows are on workers, `live` has their model. Shards that were
# read there leave no `data`.

record_loglik <- function(ll, keep_data) {
  model <- model_of(ll)
  data <- model$data
  layout <- data$layout
  store <- data$store
  record <- list(
    start = open_parameters(model)$start, group = data$schema$group,
    design = lapply(data$schema$design, function(recipe) {
      keep_recipe(recipe, recipe$columns, stored_rows(layout), keep_data)
    }),
    columns = lapply(store$columns, download_column, rows = 0)
  )
  if (!keep_data) {
    return(record)
  }
  saved <- function(fn) {
    with_reads(fn$closure, trim_reads(fn$journal$reads, list(fn$closure)))
  }
  if (!is.null(model$prior)) record$prior <- saved(model$prior$fn)
  record$effects <- model$marginal$effects
  c(record, list(
    fn = saved(model$fn),
    data = store$download(names(store$columns)),
    live = if (!is.null(store$cluster)) until_saved(model),
    weights = weights_of(data), rows = layout$rows, omits = data$schema$omits,
    omitted = layout$omitted, groups = layout$groups,
    unsaved = until_saved(data$other)
  ))
}

# Part of a record: the function, the weights and groups, and the first `most`
# rows of the columns that are at most `widest` and no model matrix.
record_first_rows <- function(ll, most, widest) {
  model <- model_of(ll)
  data <- model$data
  narrow <- Filter(function(x) x$width <= widest, data$store$columns)
  names <- setdiff(names(narrow), names(data$schema$design))
  list(
    fn = model$fn$closure, data = data$store$download(names, most),
    weights = weights_of(data), groups = data$layout$groups
  )
}

# The likelihood of a record that kept its data, or NULL if those stayed with
# workers that it can no longer reach.
restore_loglik <- function(record, device) {
  parameters <- model_parameters(
    c(record$effects, record$start), record$prior, names(record$effects)
  )
  live <- unless_saved(record$live)
  if (!is.null(live) && (is.null(record$data) || live$data$store$answers())) {
    return(new_loglik(replace(live, "parameters", list(parameters))))
  }
  if (is.null(record$data)) {
    return(NULL)
  }
  schema <- new_schema(
    record$fn, parameters, record$design, record[["group"]],
    omits = isTRUE(record$omits)
  )
  columns <- if (length(record$data) > 0) record$data
  # Fits of format 1 may have saved the `others`.
  other <- unless_saved(record$unsaved) %||%
    other_columns(record$others, NULL, length(record$others[[1]]))
  data <- arranged_data(
    columns %||% list(.row = seq_len(record$rows)), schema, device,
    record[["groups"]], record$omitted, other, record$weights
  )
  prior <- if (!is.null(record$prior)) {
    compile_prior(new_row_function(record$prior), parameters, data$store)
  }
  fn <- new_row_function(record$fn)
  new_loglik(new_model(fn, parameters, data, prior = prior))
}
