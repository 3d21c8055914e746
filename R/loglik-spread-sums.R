# Evaluating a model whose rows are on workers (see loglik-spread.R).

# How many of `places` are at most each of `rows`. A run is never written out.
count_up_to <- function(places, rows) {
  n <- length(places)
  if (places[n] - places[1] == n - 1) {
    pmin(pmax(rows - places[1] + 1, 0), n)
  } else {
    as.double(findInterval(rows, places))
  }
}

# Calls `job` on the share that has `row`, with `arguments()` of its number
# there.
ask_holder <- function(model, row, job, arguments) {
  for (worker in holders(model)) {
    counts <- count_up_to(model$places[[worker$number]], c(row - 1, row))
    if (counts[2] > counts[1]) {
      own <- function(w) arguments(counts[2])
      return(ask_shares(model, job, own, workers = list(worker))[[1]])
    }
  }
}

# Joins the shares' vectors or matrices, which have their rows.
gather_rows <- function(model, job, arguments, par = NULL) {
  check_not_stale(model)
  pieces <- ask_shares(model, job, arguments, par)
  all <- if (is.matrix(pieces[[1]])) do.call(rbind, pieces) else unlist(pieces)
  places <- unlist(model$places)
  take_rows(all, if (is.unsorted(places)) order(places))
}

spread_sums <- function(model, par, order, row) {
  check_not_stale(model)
  if (!is.null(row)) {
    return(ask_holder(model, row, "model_sums", function(row) {
      list(par, order, row)
    }))
  }
  sums <- ask_shares(model, "model_sums", function(w) list(par, order), par)
  Reduce(function(x, y) Map(`+`, x, y), sums)
}

spread_values <- function(model, par, row, allows_missing, is_literal) {
  arguments <- function(row) list(par, row, allows_missing, is_literal)
  if (is.null(row)) {
    gather_rows(model, "model_values", function(w) arguments(NULL), par)
  } else {
    ask_holder(model, row, "model_values", arguments)
  }
}

# As cpp_model_tasks() does. A worker gets the tasks that have rows of its own.
spread_tasks <- function(model, tasks, draws) {
  p <- length(model$labels)
  par <- matrix(tasks$par, p)
  own <- lapply(model$places, function(places) {
    if (length(places) > 0) {
      first <- count_up_to(places, tasks$first)
      end <- count_up_to(places, tasks$end)
      chosen <- which(end > first)
      list(
        chosen = chosen, par = par[, chosen], first = first[chosen],
        end = end[chosen], resample = tasks$resample[chosen]
      )
    }
  })
  busy <- Filter(function(x) length(own[[x$number]]$chosen), holders(model))
  arguments <- function(w) list(own[[w]][-1], draws$holding$id)
  found <- ask_shares(model, "share_tasks", arguments, par, busy)

  lapply(1:3, function(k) {
    sums <- matrix(0, p^(k - 1), ncol(par))
    for (i in seq_along(busy)) {
      chosen <- own[[busy[[i]]$number]]$chosen
      sums[, chosen] <- sums[, chosen] + found[[i]][[k]]
    }
    sums
  })
}

# Each worker makes all the draws, so they are those of one process.
spread_resampler <- function(model, units, count, key) {
  holding <- new_holding(holders(model))
  at_once <- ask_shares(model, "hold_resampler", function(w) {
    places <- model$places[[w]]
    units$of_row <- if (is.null(units$of_row)) places else units$of_row[places]
    list(holding$id, units, count, key)
  })
  make <- function(numbers) {
    arguments <- function(worker) list(holding$id, numbers)
    ask_workers(holders(model), "draw_resamples", arguments)
    NULL
  }
  list(at_once = min(unlist(at_once)), make = make, holding = holding)
}
