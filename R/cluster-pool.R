# mirai's nodes are no particular processes: a message goes to whichever is
# next. So each message has every worker's letter, from which a process takes
# its own, and rounds of them go out until all have answered. Such a worker has
# the whole cluster as its `pool`, and its `key` from the start.

is_pool <- function(cluster) inherits(cluster, "miraiCluster")

# Messages are dealt in turn, so a process that this many rounds miss is gone.
max_rounds <- 20

pooled_workers <- function(pool) {
  keys <- character()
  for (round in seq_len(max_rounds)) {
    answers <- post_round(pool, NULL, list(), new_request(), worker_timeout())
    keys <- union(keys, unlist(lapply(Filter(is.list, answers), `[[`, "key")))
    problem <- Find(is.character, answers)
    if (!is.null(problem) || length(keys) == length(pool)) break
  }
  if (length(keys) < length(pool)) {
    abort_lost(list(number = length(keys) + 1L), problem %||% left_pool, NULL)
  }
  lapply(seq_along(keys), function(number) {
    list(pool = pool, key = keys[number], number = number)
  })
}

left_pool <- "It has left the cluster."

# Every worker's reply, or else an error.
exchange_in_pool <- function(workers, fn, arguments, request, timeout, par) {
  pool <- workers[[1]]$pool
  names(workers) <- vapply(workers, `[[`, "", "key")
  letters <- lapply(workers, arguments)
  replies <- lapply(letters, function(letter) NULL)

  # The first second lets quick workers answer, which clears them of suspicion.
  explain <- function(node, waited, timeout) {
    is_short <- waited > 1 && is_missing_any(workers[names(letters)])
    if (is_short) left_pool else why_silent(node, waited, timeout)
  }
  for (round in seq_len(max_rounds)) {
    answers <- post_round(pool, fn, letters, request, timeout, explain)
    for (answer in Filter(function(x) is.list(x) && length(x$reply), answers)) {
      replies[[answer$key]] <- answer$reply
      letters[[answer$key]] <- NULL
    }
    if (length(letters) == 0) {
      return(unname(replies))
    }
    problem <- Find(is.character, answers)
    if (!is.null(problem)) break
  }
  lost <- Find(has_died, workers) %||% one_of(workers[names(letters)])
  abort_lost(lost, problem %||% left_pool, par)
}

is_missing_any <- function(workers) {
  any(vapply(workers, has_died, NA)) ||
    mirai::status(workers[[1]]$pool)$connections < length(workers)
}

# On other hosts, a dead worker can't be told from those that are still busy.
one_of <- function(silent) {
  if (length(silent) == 1) {
    return(silent[[1]])
  }
  list(number = unname(vapply(silent, `[[`, 0L, "number")))
}

post_round <- function(pool, fn, letters, request, timeout,
                       explain = why_silent) {
  relay <- function(request, fn, letters) {
    key <- paste(Sys.info()[["nodename"]], Sys.getpid())
    is_new <- !identical(options(rcudaenv.request = request)[[1]], request)
    reply <- if (is_new && key %in% names(letters)) {
      do.call(fn, c(request, letters[[key]]), quote = TRUE)
    }
    list(request = request, key = key, reply = reply)
  }
  nodes <- lapply(unclass(pool), function(node) list(node = node))
  arguments <- list(request, fn, letters)
  answers <- lapply(nodes, send_request, travelling(relay), arguments, timeout)
  await_replies(nodes, answers, request, timeout, explain)
}
