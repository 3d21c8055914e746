# A likelihood's terms at many sets of parameters, a block of rows at a time.
# They leave out the prior, and are conditional on any random effects.

# The terms are the rows or groups that have weight, in the order of ll$rows().
# - `noun` is "row" or "group".
# - `labels` has the groups' labels, or the rows' numbers in the user's data. It
#   is NULL if those are the terms' own positions.
# - `weights` is NULL, or has one for each term.
# - `values(terms, sets)` gives a matrix of unweighted log-likelihoods, with a
#   column for each of those `terms`. It has a row for each of the `sets`, which
#   are a list of flat vectors. Its cost doesn't depend on the other terms.
pointwise_terms <- function(ll) {
  model <- model_of(ll)
  layout <- model$data$layout
  rows <- which(rep_len(has_weight(model$data), layout$rows))
  numbers <- original_row(layout, rows)
  is_renumbered <- any(numbers != seq_along(numbers))
  store_of <- block_stores(model$data$store, layout)
  list(
    count = length(rows), noun = row_noun(layout),
    labels = group_labels(layout)[rows] %||% if (is_renumbered) numbers,
    weights = weights_of(model$data)[rows],
    values = function(terms, sets) {
      block <- store_of(rows[terms])$compile(model$fn, model$parameters, NULL)
      values <- vapply(sets, block$evaluator$values, numeric(length(terms)))
      matrix(values, length(sets), byrow = TRUE)
    }
  )
}

# A function that gives a store of some of the layout's rows. The store's own
# subset() reads all rows each time, which is quadratic over many blocks.
block_stores <- function(store, layout) {
  columns <- store$download(names(store$columns))
  if (is.null(columns)) {
    abort_argument(
      "The log-likelihood of each row needs data that this process can read, but
       these are in shards on workers."
    )
  }
  place <- list(
    device = if (is.null(store$cluster)) store$device, columns = store$columns
  )
  sizes <- layout$groups$sizes
  starts <- cumsum(c(1, sizes))
  function(rows) {
    stored <- rows
    groups <- NULL
    if (!is.null(sizes)) {
      stored <- sequence(sizes[rows], starts[rows])
      groups <- list(labels = layout$groups$labels, sizes = sizes[rows])
    }
    block <- new_layout(length(rows), groups, kept = original_row(layout, rows))
    load_here(lapply(columns, take_rows, stored), block, NULL, place)
  }
}

# The sample_size() of a record that kept its data.
recorded_size <- function(record) {
  layout <- new_layout(record$rows, record[["groups"]])
  sample_size(list(layout = layout, weights = record$weights))
}
