# A likelihood's data: the columns that it reads, how their rows are arranged
# and weighted, and where they are kept.

# - `schema` says what was taken from the user's data (loglik-schema.R).
# - `layout` says how the rows are grouped and numbered (loglik-layout.R).
# - `store` has the columns, here or on workers (loglik-store.R).
# - `other(name)` is a column that the function doesn't read and that could name
#   the clusters of a bootstrap, or NULL.
# - `weights` is as in with_weights(), and is kept as an array.
new_data <- function(schema, layout, store, other, weights) {
  data <- list(schema = schema, layout = layout, store = store, other = other)
  with_weights(data, weights)
}

# From the user's `source` and `weights`. The columns go to the `place`'s
# `cluster` if it has one, and otherwise to its `device`. An earlier store can
# be the place, and the new columns then keep the codes and units of its own.
read_data <- function(source, schema, weights, place) {
  if (!inherits(source, "cuda_shards")) {
    read_columns(source, schema, weights, place)
  } else if (is.null(place$cluster)) {
    bound <- read_shards(source, wanted_columns(schema, weights))
    read_columns(bound$data, schema, weights, place, bound$shards)
  } else {
    read_shards_on_workers(source, schema, weights, place)
  }
}

read_columns <- function(source, schema, weights, place, shards = NULL) {
  check_data(source)
  names <- argument_columns(schema, names(source), place$columns)
  p <- length(schema$parameters$labels)
  built <- build_columns(source, names, schema$design, p)
  schema[c("design", "classes")] <- built[c("design", "classes")]
  rows <- count_rows(built$columns, source)
  arranged <- arrange_rows(source, rows, schema, shards)
  load <- if (is.null(place$cluster)) load_here else load_on_workers
  store <- load(built$columns, arranged$layout, arranged$order, place)
  new_data(
    schema, arranged$layout, store, other_columns(source, names, rows),
    users_weights(weights, arranged$layout, source)
  )
}

# From columns that need no arranging, such as those that a fit has kept. Any
# model matrix is among them, and each group's rows are together.
arranged_data <- function(source, schema, device, groups = NULL, omitted = NULL,
                          other = no_other_column, weights = NULL) {
  built <- build_columns(source, argument_columns(schema, names(source)))
  rows <- length(groups$sizes %||% seq_len(count_rows(built$columns, source)))
  layout <- new_layout(rows, groups, omitted = if (length(omitted)) omitted)
  store <- load_here(built$columns, layout, NULL, list(device = device))
  new_data(schema, layout, store, other, weights)
}

# As a default argument, it would keep the `source` alive.
no_other_column <- function(name) NULL

# The data with only the layout's rows for which `stays` is TRUE.
keep_rows <- function(data, stays) {
  layout <- subset_layout(data$layout, stays)
  store <- data$store$subset(stays, layout)
  new_data(data$schema, layout, store, data$other, weights_of(data)[stays])
}

# `weights` is NULL, or has a number for each of the layout's rows.
with_weights <- function(data, weights) {
  data["weights"] <- list(if (!is.null(weights)) data$store$upload(weights))
  data
}

# The user's `weights` as with_weights() takes them. They may name a column of
# the `source`.
users_weights <- function(weights, layout, source = NULL) {
  if (is.null(weights)) {
    return(NULL)
  }
  if (is_string(weights) && !is.null(source)) {
    check_has_columns(names(source), weights)
    weights <- source[[weights]]
  }
  weights <- as_row_numbers(weights, "weights", given_rows(layout), least = 0)
  from_given_rows(layout, c(weights), "weights")
}

weights_of <- function(data) as.vector(data$weights)

has_weight <- function(data) (weights_of(data) %||% 1) > 0

# How many observations the rows stand for. A single group is taken for a series
# of observations, so then its rows count.
sample_size <- function(data) {
  weights <- weights_of(data)
  sizes <- data$layout$groups$sizes
  if (!is.null(sizes) && sum(rep_len(weights %||% 1, length(sizes)) > 0) == 1) {
    return(sum(sizes * (weights %||% 1)))
  }
  if (is.null(weights)) data$layout$rows else sum(weights)
}
