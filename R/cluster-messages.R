# Sending a request to a worker, and waiting for its reply.
#
# parallel::clusterCall() can't say which worker failed, waits for ever, and
# after Ctrl-C takes the old replies for the new ones. So this uses the two
# functions beneath it, which every kind of cluster has, and numbers each
# request. A worker is a list with its `node` and `number`, and what
# open_cluster() adds.

# - `requests` counts those that this process has made.
# - `unanswered` has the keys of the workers that may still send an old reply.
# - `cut_off` has the keys of those that got only part of a message.
# - `dropped` has, by key, the ids of the holdings that each is to free.
# - `held` has what this process keeps as a worker, by id.
cluster_state <- list2env(parent = emptyenv(), list(
  requests = 0, unanswered = character(), cut_off = character(),
  dropped = list(), held = list()
))

from_parallel <- function(name) utils::getFromNamespace(name, "parallel")

# `fn` without the frame that made it or its byte code, which would make a
# message large.
bare_function <- function(fn, env = baseenv()) {
  as.function(c(formals(fn), body(fn)), env)
}

new_request <- function() {
  cluster_state$requests <- cluster_state$requests + 1
}

worker_timeout <- function() {
  timeout <- getOption("rcudaenv.worker_timeout", 300)
  if (!is.numeric(timeout) || length(timeout) != 1 || !isTRUE(timeout > 0)) {
    abort_argument(
      "The option {.code rcudaenv.worker_timeout} must be a positive number of
       seconds, not {describe(timeout)}."
    )
  }
  timeout
}

# Returns NULL, or text that says what went wrong.
send_request <- function(worker, fn, arguments, timeout) {
  force(arguments)
  if (any(worker$key %in% cluster_state$cut_off)) {
    return("A time limit ended a long message to it in the middle.")
  }
  # R writes to a socket 4 kB at a time, and looks at its time limits between.
  note_cut <- function(error) {
    if (length(serialize(list(fn, arguments), NULL)) > 3800) {
      cluster_state$cut_off <- c(cluster_state$cut_off, worker$key)
    }
  }
  withCallingHandlers(error = note_cut, whole_message(worker$node, timeout, {
    from_parallel("sendCall")(worker$node, fn, arguments)
    NULL
  }))
}

# The value of `code`, or text that says what went wrong. Half a message would
# spoil the connection, so Ctrl-C has to wait. A time limit can't be made to.
whole_message <- function(node, timeout, code) {
  if (has_socket(node)) {
    if (!is_same_connection(node$con)) {
      return("Its cluster has been stopped.")
    }
    before <- socketTimeout(node$con, min(ceiling(timeout), 1e9))
    on.exit(socketTimeout(node$con, before))
  }
  tryCatch(suspendInterrupts(code), error = function(error) {
    pass_on_time_limit(error)
    paste0("The connection to it failed: ", conditionMessage(error), ".")
  })
}

has_socket <- function(node) inherits(node[["con"]], "sockconn")

# Sets TCP_NODELAY, without which a message of over 4 kB can take 40 ms.
hasten_sockets <- function(connections) {
  addresses <- vapply(connections, function(con) {
    if (inherits(con, "sockconn")) summary(con)$description else ""
  }, "")
  ports <- sub(".*:", "", grep(":[0-9]+$", addresses, value = TRUE))
  for (port in unique(ports)) cpp_send_at_once(as.integer(port))
}

# R gives a closed connection's number to the next one, which may be a file.
is_same_connection <- function(con) {
  con %in% getAllConnections() &&
    identical(attr(getConnection(con), "conn_id"), attr(con, "conn_id"))
}

# Waits for the `replies` that are still NULL. That of a lost worker is text
# that says why, and the others then have one more second. `explain` gives that
# text for a silent worker, or NULL to go on waiting.
await_replies <- function(workers, replies, request, timeout,
                          explain = why_silent) {
  started <- now()
  deadline <- Inf
  repeat {
    waited <- now() - started
    if (any(vapply(replies, is.character, NA))) {
      deadline <- min(deadline, waited + 1)
    }
    pending <- which(vapply(replies, is.null, NA))
    if (length(pending) == 0 || waited > deadline) break
    is_ready <- poll_nodes(lapply(workers[pending], `[[`, "node"), waited)
    for (i in pending[is_ready]) {
      replies[i] <- list(receive_reply(workers[[i]], request, timeout))
    }
    for (i in pending[!is_ready & waited > 0.01]) {
      replies[i] <- list(explain(workers[[i]], waited, timeout))
    }
  }
  replies
}

# Which of them have a reply. It may wait a moment for one.
poll_nodes <- function(nodes, waited) {
  if (all(vapply(nodes, has_socket, NA))) {
    return(socketSelect(lapply(nodes, `[[`, "con"), timeout = 0.05))
  }
  if (waited > 0.01) Sys.sleep(min(waited / 20, 0.05))
  vapply(nodes, has_reply, NA)
}

# For a kind of cluster that can't be asked, receiving will wait.
has_reply <- function(node) {
  if (has_socket(node)) {
    socketSelect(list(node$con), timeout = 0)
  } else if (inherits(node, "MPInode")) {
    as.logical(Rmpi::mpi.iprobe(node$rank, node$RECVTAG, node$comm))
  } else if (inherits(node, "miraiNode")) {
    !mirai::unresolved(node[["mirai"]])
  } else {
    TRUE
  }
}

# Returns NULL if what came was the reply to an earlier request.
receive_reply <- function(worker, request, timeout) {
  whole_message(worker$node, timeout, {
    reply <- from_parallel("recvResult")(worker$node)
    if (inherits(reply, "errorValue")) stop("it was reset")
    if (is.list(reply) && identical(reply[["request"]], request)) reply
  })
}

why_silent <- function(worker, waited, timeout) {
  if (has_died(worker)) {
    "Its process has ended."
  } else if (waited > timeout) {
    paste(
      "It hasn't answered in", format_count(timeout),
      "seconds, which the option `rcudaenv.worker_timeout` allows."
    )
  }
}

has_died <- function(worker) isTRUE(worker$is_here) && !is_running(worker$pid)

# Windows can't be asked, since there any signal would end the process.
is_running <- function(pid) {
  .Platform$OS.type == "unix" && tools::pskill(pid, 0) && !is_zombie(pid)
}

# A process that has ended still takes signals until its parent waits for it,
# which in a container may be never. See proc(5).
is_zombie <- function(pid) {
  status <- suppressWarnings(tryCatch(
    readLines(file.path("/proc", pid, "status")),
    error = pass_on_time_limit
  ))
  any(grepl("^State:\\s+Z", status, useBytes = TRUE))
}

name_worker <- function(worker) {
  paste0(
    "Worker ", paste(worker$number, collapse = " or "),
    if (!is.null(worker$pid)) {
      paste0(" (process ", worker$pid, " on ", worker$host, ")")
    }
  )
}

abort_lost <- function(worker, problem, par) {
  abort_with_text("worker", worker = worker$number, par = par, c(
    paste(name_worker(worker), "is lost."),
    x = problem,
    i = if (!is.null(par)) {
      "This error's `par` has the last parameters, to start again from."
    }
  ))
}
