# A model whose rows are spread over the workers of its `cluster`.
#
# It knows all that a model does of rows, groups and weights, but its `columns`
# have only the rows that show their types and labels, and its `pointer` is for
# names and code. Each worker has a model of its own, a share, which `shares`
# stands for. `places` lists each worker's rows of the whole, in rising order.
# Of ordinary data, a fit will keep the columns that were `given`.

is_spread <- function(model) !is.null(model$cluster)

holders <- function(model) model$cluster[lengths(model$places) > 0]

working_device_of <- function(model) {
  if (is_spread(model)) holders(model)[[1]]$device else model$device
}

describe_workers <- function(model) {
  if (is_spread(model)) {
    each <- function(name) unlist(lapply(holders(model), `[[`, name))
    data.frame(
      worker = each("number"), host = each("host"), pid = each("pid"),
      device = each("device"), rows = lengths(model$places)[each("number")]
    )
  }
}

# Gives each worker a run of the model's rows, with a like share of the data's.
spread_columns <- function(model) {
  model$given <- lapply(model$built, function(x) {
    own_copy(take_rows(bare_column(clean_variable(x)), model$order))
  })
  sizes <- model$groups$sizes
  cuts <- ceiling(data_rows(model) * seq_along(model$cluster) /
    length(model$cluster))
  ends <- cuts
  if (!is.null(sizes)) {
    so_far <- cumsum(as.double(sizes))
    ends <- findInterval(cuts, so_far - sizes / 2)
    cuts <- c(0, so_far)[ends + 1]
  }
  model$places <- runs_up_to(ends)
  model$source_shards <- NULL
  collect_dead_shares()
  sent <- send_rows(holders(model), model$given, cuts)
  load_shares(model, lapply(model$given, example_rows), sent)
}

# Returns the holding of what is `built`. Worker number `w` has the rows up to
# `ends[w]`. They go in pieces, between which Ctrl-C works.
send_rows <- function(workers, columns, ends) {
  holding <- new_holding(workers)
  step <- ceiling(2^22 / max(sum(vapply(columns, NCOL, 0)), 1))
  done <- c(0, ends[-length(ends)])
  while (any(done < ends)) {
    busy <- Filter(function(x) done[x$number] < ends[x$number], workers)
    reached <- pmin(done + step, ends)
    ask_workers(busy, "hold_piece", function(worker) {
      rows <- (done[worker$number] + 1):reached[worker$number]
      list(holding$id, list(columns = lapply(columns, take_rows, rows)))
    })
    done <- reached
  }
  examples <- lapply(columns, take_rows, integer())
  ask_workers(workers, "bind_held_pieces", function(worker) {
    list(holding$id, examples)
  })
  holding
}

# R's collector can't see what workers hold.
collect_dead_shares <- function() {
  if (the$spread_doubles > spare_bytes() / 128) {
    the$spread_doubles <- 0
    gc()
  }
}

runs_up_to <- function(ends) {
  run <- function(before, end) if (end > before) (before + 1):end else integer()
  Map(run, c(0, ends[-length(ends)]), ends)
}

# Enough to show its type, and all its labels.
example_rows <- function(x) {
  firsts <- if (is.character(x)) which(!duplicated(c(x))) else integer()
  take_rows(x, unique((firsts - 1) %% NROW(x) + 1))
}

# The columns are `built` in the `holding`. Each worker may have one of
# `orders`, in which to take their rows.
load_shares <- function(model, examples, holding, orders = NULL) {
  model$device <- "cpu"
  model$columns <- sapply(names(examples), simplify = FALSE, function(name) {
    upload_column(examples[[name]], name, "cpu", model$columns[[name]])
  })
  columns <- lapply(model$columns, function(x) x[names(x) != "array"])
  model$shares <- new_holding(holders(model))
  streams <- ask_workers(holders(model), "load_share", function(worker) {
    places <- model$places[[worker$number]]
    share <- list(columns = columns, rows = length(places))
    share$order <- orders[[worker$number]]
    if (!is.null(model$groups)) {
      share$groups <- list(sizes = model$groups$sizes[places])
    }
    list(model$shares$id, share, worker$device, holding$id)
  })
  width <- sum(vapply(columns, `[[`, 0, "width"))
  the$spread_doubles <- the$spread_doubles + width * data_rows(model)
  model$streams <- any(unlist(streams))
  model
}

# Calls `job` on each share, with `arguments(w)` for worker number `w`.
ask_shares <- function(model, job, arguments, par = NULL,
                       workers = holders(model)) {
  ask_workers(
    workers, "with_held",
    function(worker) list(model$shares$id, job, arguments(worker$number)),
    par = label_sets(par, model$labels)
  )
}

# As a user would give them.
label_sets <- function(par, labels) {
  if (length(par) > length(labels)) {
    t(matrix(par, length(labels), dimnames = list(labels, NULL)))
  } else if (!is.null(par)) {
    stats::setNames(c(par), labels)
  }
}

all_answer <- function(model) {
  tryCatch(
    is.list(ask_shares(model, "length", function(w) list())),
    rcudaenv_error_worker = function(error) FALSE
  )
}

# Compiling here first finds the user's mistakes, and what the function reads.
compile_shares <- function(model) {
  empty <- model
  empty[c("rows", "weights", "streams")] <- list(0, NULL, FALSE)
  if (!is.null(model$groups)) empty$groups$sizes <- max(model$groups$sizes)
  compiled <- c("pointer", "warnings")
  model[compiled] <- compile_here(empty)[compiled]

  fn <- function_as_read(model)
  weights <- if (!is.null(model$weights)) as.vector(model$weights)
  shares <- new_holding(holders(model))
  ask_shares(model, "compile_share", function(w) {
    places <- model$places[[w]]
    naming <- list(
      kept = original_row(model, places), labels = model$groups$labels,
      parts = if (!is.null(model$parts)) list(), shards = model$shards
    )
    list(shares$id, fn, model$start, weights[places], naming)
  })
  model$shares <- shares
  model
}

keep_spread_rows <- function(model, stays, data_stays) {
  places <- model$places
  numbers <- cumsum(stays)
  model$places <- lapply(places, function(own) numbers[own[stays[own]]])
  shares <- new_holding(holders(model))
  ask_shares(model, "keep_share_rows", function(w) {
    list(shares$id, stays[places[[w]]])
  })
  model$shares <- shares
  if (!is.null(model$given)) {
    model$given <- lapply(model$given, take_rows, data_stays)
  }
  model
}
