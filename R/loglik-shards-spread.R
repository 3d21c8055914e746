# Shards that workers read. The model's `source_shards` has the `holding` for
# what they read, each one's `rows`, the `workers` that have any, and `examples`
# of the columns.

spread_shards <- function(model, shards, wanted, weights) {
  names <- shard_names(shards$items)
  runs <- runs_up_to(ceiling(
    length(names) * seq_along(model$cluster) / length(model$cluster)
  ))
  collect_dead_shares()
  source <- list(holding = new_holding(model$cluster))
  outlines <- read_on_workers(
    model$cluster, source, shards, names, runs, wanted
  )
  rows <- vapply(outlines, `[[`, 0, "rows")
  model$shards <- list(names = names, rows = rows)
  source$rows <- runs_up_to(cumsum(vapply(runs, function(i) sum(rows[i]), 0)))
  source$workers <- model$cluster[lengths(source$rows) > 0]
  source$examples <- common_columns(outlines, names, wanted)
  ask_sources(source, "bind_held_shards", source$examples)
  model$source_shards <- source

  arguments <- argument_columns(model, names(source$examples))
  designs <- Map(
    share_design, model$design, names(model$design), list(source),
    length(model$labels)
  )
  model$design <- lapply(designs, `[[`, "recipe")
  labels <- c(model[["group"]], model[["by"]], if (is_string(weights)) weights)
  check_has_columns(names(source$examples), labels)
  labels <- gather_columns(source, unique(labels))
  model <- arrange_rows(model, labels, sum(rows))

  design <- lapply(designs, `[[`, "for_workers")
  built <- ask_sources(source, "build_held_shards", design, arguments)
  examples <- sapply(arguments, simplify = FALSE, function(name) {
    parts <- lapply(built, `[[`, name)
    example_rows(bind_column(parts, take_rows(parts[[1]], integer())))
  })
  shares <- lapply(source$rows, share_of_rows, model)
  model$places <- lapply(shares, `[[`, "places")
  orders <- lapply(shares, `[[`, "order")
  model <- load_shares(model, examples, source$holding, orders)
  model$weights <- upload_weights(model, weights, labels)
  model[c("order", "given", "others")] <- NULL
  model
}

# Each request is for one shard, so that the time allowed needn't cover them
# all.
read_on_workers <- function(workers, source, shards, names, runs, wanted) {
  read <- capture_function(shards$read)
  outlines <- vector("list", length(names))
  for (turn in seq_len(max(lengths(runs)))) {
    numbers <- vapply(runs, `[`, 0, turn)
    outlines[numbers[!is.na(numbers)]] <- ask_workers(
      workers[!is.na(numbers)], "hold_shard", function(worker) {
        i <- numbers[worker$number]
        list(source$holding$id, read, shards$items[[i]], names[i], wanted)
      }
    )
  }
  outlines
}

ask_sources <- function(source, job, ...) {
  arguments <- list(source$holding$id, ...)
  ask_workers(source$workers, job, function(worker) arguments)
}

gather_columns <- function(source, names) {
  sapply(names, simplify = FALSE, function(name) {
    parts <- ask_sources(source, "held_column", name)
    bind_column(parts, source$examples[[name]])
  })
}

# NULL unless the workers kept it, as one that could name clusters.
shards_column <- function(model, name) {
  source <- model$source_shards
  if (name %in% names(source$examples)) {
    parts <- ask_sources(source, "held_column", name)
    if (!any(vapply(parts, is.null, NA))) {
      bind_column(parts, source$examples[[name]])
    }
  }
}

# For a worker that has this run of the data's `rows`: its `places` in the
# model, and the `order` in which it takes them.
share_of_rows <- function(rows, model) {
  if (length(rows) == 0 || is.null(model$groups) && is.null(model$order)) {
    return(list(places = rows, order = NULL))
  }
  order <- model$order %||% seq_len(given_rows(model))
  is_own <- order >= rows[1] & order <= rows[length(rows)]
  places <- if (is.null(model$groups)) {
    which(is_own)
  } else {
    unique(model$groups$of_row[order[is_own]])
  }
  list(places = places, order = order[is_own] - rows[1] + 1)
}

# The rest runs on workers. What they hold has `pieces`, and then `data`.

hold_shard <- function(id, read, item, name, wanted) {
  piece <- read_shard(read, item, name, wanted)
  hold_piece(id, piece)
  outline_shard(piece)
}

bind_held_shards <- function(id, examples) {
  hold(id, list(data = bind_shards(held(id)$pieces, examples)))
}

held_column <- function(id, name) held(id)$data[[name]]

build_held_shards <- function(id, design, names) {
  data <- held(id)$data
  built <- build_columns(list(design = design), data, names)$built
  hold(id, list(built = built, data = label_columns(data, NULL, nrow(data))))
  lapply(built, example_rows)
}
