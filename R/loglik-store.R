# Where a likelihood's rows are. This file has the two interfaces, a store and
# an evaluator, and their implementation for rows in this process, on a device
# or streamed through it. loglik-workers.R has the one for rows on workers.

# A store has these facts:
# - `columns`, from upload_column(). Their types and labels are always there,
#   but their arrays need not have the rows.
# - `device`, where the work runs, and whether the data `streams` through it.
# - `cluster`, and `workers` as a user sees them, if the rows are on workers.
#
# And these functions, which take the numbers of the layout's rows:
# - `row_values(row)` gives the function's arguments for one row.
# - `extreme_rows(rows)` gives those in which a column is least or greatest, if
#   they are cheap to find.
# - `download(names, most)` gives a list of the first `most` stored rows of
#   those columns, or NULL if this process can't have them.
# - `upload(weights)` gives an array of them.
# - `subset(stays, layout)` gives a store of some rows, with their new layout.
# - `compile(fn, parameters, weights)` gives a `pointer` to a C++ model, the
#   compiler's `warnings`, and an `evaluator`.
# - `answers()` says whether the rows can still be reached.
new_store <- function(columns, device, streams, row_values, download, upload,
                      subset, compile, extreme_rows = function(rows) NULL,
                      answers = function() TRUE, cluster = NULL,
                      workers = NULL) {
  as.list(environment())
}

# An evaluator runs a model's kernels. `par` is a flat vector, and `row` is one
# of the layout's rows, or NULL for all.
# - `sums(par, order, row)` gives a list of the value and its derivatives. `par`
#   may be several sets, one after another.
# - `set_sums(sets, order)` does so for a matrix with a row for each set, up to
#   order 1. The gradients are in the same order.
# - `is_sparse()` says whether the Hessian is best kept sparse. If so,
#   `sparse_sums(par, first, end)` gives what `sums()` does at order 2, with the
#   Hessian from new_sparse(), for the rows after `first` up to `end`.
# - `values(par, row, allows_missing, is_literal)` gives each row's value.
# - `scores(par)` gives a matrix with each row's gradient.
# - `misses_data(par, values)` says in which rows missing data may be why the
#   `values` are NA.
# - `resampler(units, count, key)` gives the `draw` and `at_once` of
#   new_resamples().
# - `tasks` is the evaluate_tasks() of new_objective(), which also describes
#   `max_tasks` and `pointer`.
new_evaluator <- function(sums, set_sums, is_sparse, sparse_sums, values,
                          scores, misses_data, resampler, tasks, max_tasks,
                          pointer = NULL) {
  as.list(environment())
}

# A store of the `columns` on the `place`'s device, with their rows in this
# `order`.
load_here <- function(columns, layout, order, place) {
  device <- data_device(columns, place$device)
  is_array <- vapply(columns, is_cuda_array, NA)
  streams <- any(vapply(columns[is_array], cpp_is_pinned, NA)) ||
    !fits_on(device, sum(as.double(lengths(columns[!is_array]))))
  stored <- sapply(names(columns), simplify = FALSE, function(name) {
    x <- take_rows(columns[[name]], order)
    upload_column(x, name, device, place$columns[[name]], streams)
  })
  local_store(stored, layout, device, streams)
}

local_store <- function(columns, layout, device, streams) {
  sizes <- layout$groups$sizes
  rows <- stored_rows(layout)
  store <- new_store(
    columns, device, streams,
    row_values = function(row) {
      if (is.null(sizes)) {
        return(lapply(columns, column_row, row, rows))
      }
      own <- sum(as.double(sizes[seq_len(row - 1)])) + seq_len(sizes[row])
      lapply(columns, column_rows, own, rows)
    },
    extreme_rows = function(chosen) {
      vectors <- utils::head(Filter(function(x) !x$is_matrix, columns), 32)
      unlist(lapply(vectors, function(column) {
        x <- column_elements(column, chosen, rows)
        chosen[c(which.min(x), which.max(x))]
      }))
    },
    download = function(names, most = Inf) {
      lapply(columns[names], download_column, rows, most)
    },
    upload = function(weights) {
      # The weights of groups are few, and are always on the device.
      bare_array(
        weights, device,
        is.null(sizes) && (streams || !fits_on(device, length(weights)))
      )
    },
    subset = function(stays, remaining) {
      stays <- for_stored_rows(layout, stays)
      kept <- lapply(columns, function(column) {
        x <- matrix(as.vector(column$array), rows)[stays, ]
        column$array <- bare_array(x, device, streams)
        column
      })
      local_store(kept, remaining, device, streams)
    },
    compile = function(fn, parameters, weights) {
      compile_here(store, layout, fn, parameters, weights)
    }
  )
  store
}

compile_here <- function(store, layout, fn, parameters, weights) {
  groups <- if (!is.null(layout$groups)) {
    list(
      sizes = layout$groups$sizes, keeps_order = !is.null(layout$parts),
      team = the$team # NULL, except in tests
    )
  }
  arguments <- c(
    compiler_parameters(parameters, fn$closure),
    compiler_columns(store$columns, groups)
  )
  bytes <- working_bytes(store$device)
  compiled <- cpp_model(
    fn$reader, fn$source, arguments, if (!is.null(weights)) weights@pointer,
    layout$rows, groups, store$device, bytes,
    list(layout = layout, store = store) # for abort_row()
  )
  pointer <- compiled$pointer
  c(compiled, list(evaluator = new_evaluator(
    sums = function(par, order, row = NULL) {
      cpp_model_evaluate(pointer, par, order, row)
    },
    set_sums = function(sets, order) cpp_model_sets(pointer, sets, order),
    is_sparse = function() cpp_model_is_sparse(pointer),
    sparse_sums = local_sparse_sums(pointer),
    values = function(par, row = NULL, allows_missing = FALSE,
                      is_literal = FALSE) {
      cpp_model_rows(pointer, par, row, allows_missing, is_literal)
    },
    scores = function(par) {
      `dim<-`(cpp_model_scores(pointer, par), c(layout$rows, length(par)))
    },
    misses_data = function(par, values) {
      misses_data(store, layout, values, function(store) {
        evaluator <- store$compile(fn, parameters, weights)$evaluator
        evaluator$values(par, allows_missing = TRUE)
      })
    },
    resampler = function(units, count, key) {
      local_resampler(units, count, key, store$device, bytes)
    },
    tasks = function(tasks, drawn) cpp_model_tasks(pointer, tasks, drawn),
    # A GPU pays for each round, so it takes many searches at once. A CPU is
    # faster with so few that they stay in its cache.
    max_tasks = if (store$device == "cpu") 2^11 else 2^16,
    pointer = pointer
  )))
}

# The parameters as cpp_model() takes them, for this `closure`.
compiler_parameters <- function(parameters, closure) {
  start <- parameters$start
  Map(names(start), start, f = function(name, x) {
    list(
      name = enc2utf8(name), shape = shape_for_compiler(x), length = length(x),
      is_unused = !name %in% names(formals(closure)),
      is_random = name %in% parameters$random
    )
  })
}

compiler_columns <- function(columns, groups) {
  column <- function(name, x) {
    if (!is.null(groups) && x$is_matrix) x$shape$dim <- c(0L, x$width)
    if (!is.null(x$time)) {
      x$shape$time <- time_for_compiler(with_class(0, x$time))
    }
    list(
      name = name, shape = x$shape, length = x$width,
      pointer = x$array@pointer, is_matrix = x$is_matrix
    )
  }
  Map(column, enc2utf8(names(columns) %||% character()), columns)
}

# Stops if the model was saved and read back, and so has lost its data.
check_not_stale <- function(pointer) {
  cpp_model_evaluate(pointer, numeric(), 0L, NULL)
}

# Missing data make a row's value NA, while invalid arithmetic makes it NaN.
# Data that are NaN count as missing too, so if there are any, the `values` are
# computed again by `values_in()` a store that has NA in their place.
misses_data <- function(store, layout, values, values_in) {
  columns <- store$columns
  has_missing <- logical(stored_rows(layout))
  has_nan <- FALSE
  for (name in names(columns)) {
    x <- matrix(as.vector(columns[[name]]$array), length(has_missing))
    has_missing <- has_missing | rowSums(is.na(x)) > 0
    if (any(is.nan(x))) {
      has_nan <- TRUE
      x[is.nan(x)] <- NA
      columns[[name]]$array <- bare_array(x, store$device, store$streams)
    }
  }
  if (has_nan) {
    with_na <- local_store(columns, layout, store$device, store$streams)
    values <- values_in(with_na)
  }
  if (!is.null(layout$groups)) {
    so_far <- cumsum(has_missing)[cumsum(layout$groups$sizes)]
    has_missing <- diff(c(0, so_far)) > 0
  }
  has_missing & !is.nan(values)
}

# `count` resamples of the `units`, from resampled_units(). Each is a count for
# every unit, which follows from the `key` and the resample's number. Those that
# exist at once take at most so many `bytes`.
local_resampler <- function(units, count, key, device, bytes) {
  at_once <- min(count, max(1, min(2^24, bytes / 4) %/% units$count))
  draws <- new_integers(units$count * at_once, device)
  ends <- if (!is.null(units$counts)) borrow_array(cumsum(units$counts), device)
  of_row <- if (!is.null(units$of_row)) {
    upload(units$of_row - 1L, new_integers(length(units$of_row), device))
  }
  draw <- function(numbers) {
    cpp_draw_resamples(
      draws, ends, units$count, units$draws, numbers[1], length(numbers), key
    )
    list(draws = draws, units = of_row, unit_count = units$count)
  }
  list(at_once = at_once, draw = draw)
}
