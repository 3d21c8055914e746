# The store and evaluator (see loglik-store.R) for rows that are on workers.
#
# This process keeps the layout, the weights and the columns' types. Each worker
# has a local store of its partition, and a local evaluator for each model.
# Calls are forwarded to those, and their results joined in the workers' order.

# Gives each worker of the `place` a range of the layout's rows, with about
# equally many stored rows.
load_on_workers <- function(columns, layout, order, place) {
  # A fit saves these, so that it works without the workers.
  copies <- lapply(columns, function(x) {
    own_copy(take_rows(bare_column(clean_variable(x)), order))
  })
  sizes <- layout$groups$sizes
  ends <- cuts <- even_ends(stored_rows(layout), place$cluster)
  if (!is.null(sizes)) {
    so_far <- cumsum(as.double(sizes))
    ends <- findInterval(cuts, so_far - sizes / 2)
    cuts <- c(0, so_far)[ends + 1]
  }
  collect_dead_partitions()
  sent <- new_partitions(place$cluster, ranges_up_to(cuts))
  send_rows(sent, copies, cuts)
  examples <- lapply(copies, example_rows)
  owned <- ranges_up_to(ends)
  load_partitions(owned, sent, examples, layout, place, copies = copies)
}

# Sends worker number `w` the rows up to `ends[w]`, which it then holds as
# `columns`. They go in pieces, between which Ctrl-C works.
send_rows <- function(partitions, columns, ends) {
  step <- ceiling(2^22 / max(sum(vapply(columns, NCOL, 0)), 1))
  done <- c(0, ends[-length(ends)])
  while (any(done < ends)) {
    reached <- pmin(done + step, ends)
    piece <- function(w) {
      list(list(columns = lapply(columns, take_rows, (done[w] + 1):reached[w])))
    }
    busy <- partitions$cluster[done < ends]
    ask_partitions(partitions, hold_piece, piece, workers = busy)
    done <- reached
  }
  bind <- function(id, examples) {
    hold(id, list(columns = bind_columns(held(id)$pieces, examples)))
  }
  ask_all(partitions, bind, lapply(columns, take_rows, integer()))
}

# This runs on a worker.
hold_piece <- function(id, piece) {
  hold(id, list(pieces = c(held(id, NULL)$pieces, list(piece))))
}

# Enough rows of a column to show its type, and all its labels.
example_rows <- function(x) {
  firsts <- if (is.character(x)) which(!duplicated(c(x))) else integer()
  take_rows(x, unique((firsts - 1) %% NROW(x) + 1))
}

# Makes each worker load the `columns` that it holds for the partitions `sent`,
# and returns the store of them all. `owned` is as in new_partitions(). Each
# worker may have one of `orders`, in which to take its rows. The `examples`
# decide the codes that all of them use.
load_partitions <- function(owned, sent, examples, layout, place,
                            orders = NULL, copies = NULL) {
  partitions <- new_partitions(place$cluster, owned)
  columns <- sapply(names(examples), simplify = FALSE, function(name) {
    upload_column(examples[[name]], name, "cpu", place$columns[[name]])
  })
  types <- lapply(columns, function(x) x[names(x) != "array"])
  load <- function(id, sent, ...) {
    columns <- held(sent)$columns
    hold(sent, replace(held(sent), "columns", NULL))
    hold(id, load_here(columns, ...))
    held(id)$streams
  }
  streams <- ask_partitions(partitions, load, function(w) {
    list(
      sent$holding$id, partition_layout(layout, owned[[w]]), orders[[w]],
      list(device = place$cluster[[w]]$device, columns = types)
    )
  })
  doubles <- sum(vapply(columns, `[[`, 0, "width")) * stored_rows(layout)
  the$distributed_doubles <- sum(the$distributed_doubles, doubles)
  distributed_store(partitions, columns, layout, any(unlist(streams)), copies)
}

distributed_store <- function(partitions, columns, layout, streams, copies) {
  force(layout)
  force(copies)
  owned <- partitions$owned
  each <- function(name) unlist(lapply(partitions$workers, `[[`, name))
  new_store(
    columns, each("device")[1], streams,
    cluster = partitions$cluster,
    workers = data.frame(
      worker = each("number"), host = each("host"), pid = each("pid"),
      device = each("device"), rows = lengths(owned)[each("number")]
    ),
    row_values = function(row) call_holder(partitions, row, "row_values", list),
    download = function(names, most = Inf) {
      if (!is.null(copies)) lapply(copies[names], first_rows, most)
    },
    upload = function(weights) borrow_array(as.double(weights), "cpu"),
    answers = function() {
      tryCatch(
        is.list(ask_all(partitions, function(id) held(id)$answers())),
        rcudaenv_error_worker = function(error) FALSE
      )
    },
    subset = function(stays, remaining) {
      kept <- subset_partitions(partitions, stays, remaining)
      if (!is.null(copies)) {
        copies <- lapply(copies, take_rows, for_stored_rows(layout, stays))
      }
      distributed_store(kept, columns, remaining, streams, copies)
    },
    compile = function(fn, parameters, weights) {
      compile_on_workers(partitions, columns, layout, fn, parameters, weights)
    }
  )
}

subset_partitions <- function(partitions, stays, layout) {
  numbers <- cumsum(stays)
  owned <- lapply(partitions$owned, function(own) numbers[own[stays[own]]])
  kept <- new_partitions(partitions$cluster, owned)
  subset <- function(id, store, ...) hold(id, held(store)$subset(...))
  ask_partitions(kept, subset, function(w) {
    list(
      partitions$holding$id, stays[partitions$owned[[w]]],
      partition_layout(layout, owned[[w]])
    )
  })
  kept
}

# The function is first compiled here, for no rows. That finds the user's
# mistakes and the function's free variables, and gives a C++ model that can
# report its code and the names of its coefficients.
compile_on_workers <- function(stores, columns, layout, fn, parameters,
                               weights) {
  sizes <- layout$groups$sizes
  groups <- if (!is.null(sizes)) list(sizes = max(sizes))
  empty <- new_layout(0, groups, layout$parts)
  here <- local_store(columns, empty, "cpu", FALSE)
  compiled <- here$compile(fn, parameters, NULL)

  compile <- function(id, store, closure, start, weights) {
    store <- held(store)
    hold(id, store$compile(
      new_row_function(closure), new_parameters(start),
      if (!is.null(weights)) store$upload(weights)
    )$evaluator)
  }
  closure <- function_as_read(fn)
  weights <- as.vector(weights)
  evaluators <- new_partitions(stores$cluster, stores$owned)
  ask_partitions(evaluators, compile, function(w) {
    own_weights <- weights[stores$owned[[w]]]
    list(stores$holding$id, closure, parameters$start, own_weights)
  })
  compiled$evaluator <- distributed_evaluator(
    evaluators, parameters$labels, compiled$pointer
  )
  compiled
}

distributed_evaluator <- function(partitions, labels, pointer) {
  force(partitions)
  force(labels)
  force(pointer)
  # Each partition's result, or with `row` only its holder's.
  ask <- function(method, par, row, arguments) {
    check_not_stale(pointer)
    if (!is.null(row)) {
      return(list(call_holder(partitions, row, method, arguments)))
    }
    for_all <- function(w) arguments(NULL)
    call_partitions(partitions, method, for_all, label_sets(par, labels))
  }
  join <- function(parts) {
    all <- if (is.matrix(parts[[1]])) do.call(rbind, parts) else unlist(parts)
    owned <- unlist(partitions$owned)
    take_rows(all, if (is.unsorted(owned)) order(owned))
  }
  add_up <- function(sums) Reduce(function(x, y) Map(`+`, x, y), sums)
  new_evaluator(
    sums = function(par, order, row = NULL) {
      add_up(ask("sums", par, row, function(row) list(par, order, row)))
    },
    set_sums = function(sets, order) {
      add_up(ask("set_sums", t(sets), NULL, function(row) list(sets, order)))
    },
    is_sparse = function() {
      all(unlist(call_partitions(partitions, "is_sparse", function(w) list())))
    },
    sparse_sums = distributed_sparse_sums(partitions, labels),
    values = function(par, row = NULL, ...) {
      values <- ask("values", par, row, function(row) list(par, row, ...))
      if (is.null(row)) join(values) else values[[1]]
    },
    scores = function(par) join(ask("scores", par, NULL, \(row) list(par))),
    misses_data = function(par, values) {
      join(call_partitions(partitions, "misses_data", function(w) {
        list(par, values[partitions$owned[[w]]])
      }))
    },
    resampler = function(...) distributed_resampler(partitions, ...),
    tasks = function(...) distributed_tasks(partitions, labels, ...),
    max_tasks = 2^16 # Each round costs a message.
  )
}

# Parameter sets as a user would give them, for the error of a lost worker.
label_sets <- function(par, labels) {
  if (length(par) > length(labels)) {
    t(matrix(par, length(labels), dimnames = list(labels, NULL)))
  } else {
    stats::setNames(c(par), labels)
  }
}

# A worker gets only the tasks that have rows in its partition.
distributed_tasks <- function(partitions, labels, tasks, drawn) {
  p <- length(labels)
  par <- matrix(tasks$par, p)
  own <- lapply(partitions$owned, function(owned) {
    if (length(owned) > 0) {
      first <- count_up_to(owned, tasks$first)
      end <- count_up_to(owned, tasks$end)
      chosen <- which(end > first)
      list(
        chosen = chosen, par = par[, chosen], first = first[chosen],
        end = end[chosen], resample = tasks$resample[chosen]
      )
    }
  })
  busy <- Filter(\(x) length(own[[x$number]]$chosen) > 0, partitions$workers)
  job <- function(id, tasks, drawn) {
    held(id)$tasks(tasks, if (!is.null(drawn)) held(drawn)$drawn)
  }
  arguments <- function(w) list(own[[w]][-1], drawn)
  found <- ask_partitions(
    partitions, job, arguments, label_sets(par, labels), busy
  )

  lapply(1:3, function(k) {
    sums <- matrix(0, p^(k - 1), ncol(par))
    for (i in seq_along(busy)) {
      chosen <- own[[busy[[i]]$number]]$chosen
      sums[, chosen] <- sums[, chosen] + found[[i]][[k]]
    }
    sums
  })
}

# Each worker makes all the draws, so they are the same as in one process. It
# keeps them, and draw() gives the id by which it finds them.
distributed_resampler <- function(partitions, units, count, key) {
  resamplers <- new_partitions(partitions$cluster, partitions$owned)
  prepare <- function(id, evaluator, ...) {
    hold(id, held(evaluator)$resampler(...))
    held(id)$at_once
  }
  at_once <- ask_partitions(resamplers, prepare, function(w) {
    owned <- partitions$owned[[w]]
    units$of_row <- if (is.null(units$of_row)) owned else units$of_row[owned]
    list(partitions$holding$id, units, count, key)
  })
  keep_draws <- function(id, numbers) {
    hold(id, `[[<-`(held(id), "drawn", held(id)$draw(numbers)))
  }
  list(at_once = min(unlist(at_once)), draw = function(numbers) {
    ask_all(resamplers, keep_draws, numbers)
    resamplers$holding$id
  })
}
