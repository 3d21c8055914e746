# Requests to a mirai cluster, where a message can't be addressed: it goes to
# whichever process is next. So each message has the inputs of all the workers,
# and a process takes its own. Rounds of messages go out until all have
# answered. Such a worker has the whole cluster as its `pool`, and its `key`
# from the start.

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
  inputs <- lapply(workers, arguments)
  replies <- lapply(inputs, function(input) NULL)

  # Quick workers answer within a second, and then can't be the one that left.
  explain <- function(node, waited, timeout) {
    is_short <- waited > 1 && is_missing_any(workers[names(inputs)])
    if (is_short) left_pool else why_silent(node, waited, timeout)
  }
  for (round in seq_len(max_rounds)) {
    answers <- post_round(pool, fn, inputs, request, timeout, explain)
    for (answer in Filter(function(x) is.list(x) && length(x$reply), answers)) {
      replies[[answer$key]] <- answer$reply
      inputs[[answer$key]] <- NULL
    }
    if (length(inputs) == 0) {
      return(unname(replies))
    }
    problem <- Find(is.character, answers)
    if (!is.null(problem)) break
  }
  lost <- Find(has_died, workers) %||% one_of(workers[names(inputs)])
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

post_round <- function(pool, fn, inputs, request, timeout,
                       explain = why_silent) {
  relay <- function(request, fn, inputs) {
    key <- paste(Sys.info()[["nodename"]], Sys.getpid())
    is_new <- !identical(options(rcudaenv.request = request)[[1]], request)
    reply <- if (is_new && key %in% names(inputs)) {
      do.call(fn, c(request, inputs[[key]]), quote = TRUE)
    }
    list(request = request, key = key, reply = reply)
  }
  nodes <- lapply(unclass(pool), function(node) list(node = node))
  relay <- bare_function(relay)
  arguments <- list(request, fn, inputs)
  answers <- lapply(nodes, send_request, relay, arguments, timeout)
  await_replies(nodes, answers, request, timeout, explain)
}
