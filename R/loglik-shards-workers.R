# Shards that workers read, so that no process sees them together.
#
# A `source` is like the partitions of new_partitions(), where a worker owns
# the rows that it has read. It also has `examples` of the columns, and the
# `shards` for new_layout(). What a worker holds for it is first `pieces`, and
# then `data`.

# As read_columns(). Only the groups, the parts and the weights come to this
# process.
read_shards_on_workers <- function(shards, schema, weights, place) {
  collect_dead_partitions()
  source <- new_source(shards, wanted_columns(schema, weights), place$cluster)
  names <- argument_columns(schema, names(source$examples), place$columns)
  designs <- Map(
    distributed_design, schema$design, names(schema$design),
    list(source_table(source)), length(schema$parameters$labels)
  )
  schema$design <- lapply(designs, `[[`, "recipe")
  needed <- c(schema$group, schema$by, if (is_string(weights)) weights)
  check_has_columns(names(source$examples), needed)
  needed <- gather_columns(source, unique(needed))
  rows <- sum(source$shards$rows)
  arranged <- arrange_rows(needed, rows, schema, source$shards)

  build <- function(id, names, design) {
    data <- held(id)$data
    columns <- build_columns(data, names, design)$columns
    others <- label_columns(data, NULL, nrow(data))
    hold(id, list(columns = columns, data = others))
    lapply(columns, example_rows)
  }
  built <- ask_all(source, build, names, lapply(designs, `[[`, "remote"))
  examples <- sapply(names, simplify = FALSE, function(name) {
    parts <- lapply(built, `[[`, name)
    example_rows(bind_column(parts, take_rows(parts[[1]], integer())))
  })
  layout <- arranged$layout
  own <- lapply(source$owned, partition_rows, layout, arranged$order)
  store <- load_partitions(
    lapply(own, `[[`, "owned"), source, examples, layout, place,
    lapply(own, `[[`, "order")
  )
  weights <- users_weights(weights, layout, needed)
  new_data(schema, layout, store, source_columns(source), weights)
}

# Each worker reads a range of the shards. A request is for one shard, so that
# the time allowed for an answer needn't cover them all.
new_source <- function(shards, wanted, cluster) {
  names <- shard_names(shards$items)
  ranges <- ranges_up_to(even_ends(length(names), cluster))
  source <- new_partitions(cluster, ranges)
  read <- self_contained(shards$read)
  read_one <- function(id, ...) {
    piece <- read_shard(...)
    hold_piece(id, piece)
    outline_shard(piece)
  }
  outlines <- vector("list", length(names))
  for (turn in seq_len(max(lengths(ranges)))) {
    numbers <- vapply(ranges, `[`, 0, turn)
    outlines[numbers[!is.na(numbers)]] <- ask_partitions(
      source, read_one,
      function(w) {
        list(read, shards$items[[numbers[w]]], names[numbers[w]], wanted)
      },
      workers = cluster[!is.na(numbers)]
    )
  }

  counts <- vapply(outlines, `[[`, 0, "rows")
  ends <- cumsum(vapply(ranges, function(i) sum(counts[i]), 0))
  source <- new_partitions(cluster, ranges_up_to(ends), source$holding)
  source$examples <- common_columns(outlines, names, wanted)
  source$shards <- list(names = names, rows = counts)
  bind <- function(id, examples) {
    hold(id, list(data = bind_shards(held(id)$pieces, examples)))
  }
  ask_all(source, bind, source$examples)
  source
}

# NULL unless every worker still has the column.
gather_column <- function(source, name) {
  parts <- ask_all(source, function(id, name) held(id)$data[[name]], name)
  if (!any(vapply(parts, is.null, NA))) {
    bind_column(parts, source$examples[[name]])
  }
}

gather_columns <- function(source, names) {
  sapply(names, gather_column, source = source, simplify = FALSE)
}

# The other() of new_data(). Workers keep the columns that could name clusters.
source_columns <- function(source) {
  force(source)
  function(name) {
    if (name %in% names(source$examples)) gather_column(source, name)
  }
}

# The source as distributed_design() takes it.
source_table <- function(source) {
  add <- function(id, name, values) {
    hold(id, list(data = as_frame(`[[<-`(c(held(id)$data), name, values))))
  }
  sample <- function(id, ...) rows_with_all_levels(held(id)$data, ...)
  list(
    examples = source$examples, rows = sum(source$shards$rows),
    gather = function(names) gather_columns(source, names),
    add = function(name, values) {
      own <- function(w) list(name, take_rows(values, source$owned[[w]]))
      ask_partitions(source, add, own)
    },
    sample = function(...) {
      pieces <- ask_all(source, sample, ...)
      bind_shards(pieces, lapply(pieces[[1]]$columns, take_rows, integer()))
    }
  )
}

# For a worker that read this range of the given `rows`: those `owned` in the
# layout, and the `order` in which it takes them.
partition_rows <- function(rows, layout, order) {
  if (length(rows) == 0 || is.null(layout$groups) && is.null(order)) {
    return(list(owned = rows, order = NULL))
  }
  order <- order %||% seq_len(given_rows(layout))
  is_own <- order >= rows[1] & order <= rows[length(rows)]
  owned <- if (is.null(layout$groups)) {
    which(is_own)
  } else {
    unique(layout$groups$of_row[order[is_own]])
  }
  list(owned = owned, order = order[is_own] - rows[1] + 1)
}
