# A cluster's workers as the rest of the package uses them: they run functions,
# and hold objects between calls.

#' Share a likelihood's rows among workers
#'
#' With `workers = cl`, [cuda_loglik()] and [cuda_mle_many()] divide the rows
#' among the processes of a cluster from the parallel package: PSOCK, fork, MPI
#' or mirai. Groups stay whole. Each worker keeps its partition on its own
#' device, and an evaluation sends only parameters and sums. The answer is that
#' of one process, to rounding, and [cuda_mle()], its methods and [cuda_boot()]
#' work as usual. The ready-made models, such as [cuda_glm()], take neither
#' workers nor shards.
#'
#' @section Workers and devices:
#' Each worker needs the same version of rcudaenv. The function travels with the
#' helpers and constants that it uses, so nothing has to be exported.
#'
#' With `device = "auto"` or `"cuda"`, the workers of a host take its GPUs in
#' turn, so start one for each. Workers on one host divide its CPU threads. One
#' that has set `rcudaenv.threads` or `rcudaenv.memory_limit` keeps its own, and
#' the others take this process's.
#'
#' mirai can't address one worker, so each is sent what all are. Give it large
#' data as [cuda_shards()].
#'
#' A partition is freed after its `cuda_loglik` and fits are collected, with the
#' next request to that worker.
#'
#' @section What this process holds:
#' With [cuda_shards()] it never sees the columns, but for the weights and the
#' labels of `group` and `by`. `ll$rows()`, `ll$scores()`, sandwich errors and
#' [cuda_boot()] bring it a number for each row and parameter, and missing data
#' a few for each row. MPI limits a worker's part of those to 2 GB.
#'
#' A fit uses the workers while they last. One from ordinary data also keeps
#' those, and works anywhere. One from shards doesn't, so after [saveRDS()] it
#' is like a fit with `keep_data = FALSE`.
#'
#' @section A lost worker:
#' There is never a partial sum, but an error of class `rcudaenv_error_worker`.
#' Its `worker` is the number in the cluster, and its `par` has the last
#' parameters: give them as `start`, with a new cluster or the rest of the old.
#' Where many searches ran together, it has a row for each that was unfinished.
#' mirai needs a new cluster. It doesn't say which worker on another host has
#' gone, so there `worker` has all that had yet to answer.
#'
#' A worker whose process ends is reported within 2 seconds. One that falls
#' silent, as when its host fails, is reported after the option
#' `rcudaenv.worker_timeout`: 300 seconds by default, for each evaluation or
#' shard. An MPI library may itself end the whole job when one process dies.
#'
#' After Ctrl-C or a lost worker, the others finish their call, and our next one
#' skips their late replies. `clusterApply()` and its kin would take those for
#' their own, so don't use them first. The same holds after [setTimeLimit()]
#' ends a call. But R can raise that error in the middle of a message of over
#' 4 kB, and that worker is then lost.
#'
#' @seealso `vignette("scale")` has measurements and a script for Slurm.
#' @examples
#' cl <- parallel::makeCluster(2)
#' ll <- cuda_loglik(
#'   function(mag, mu, sd) dnorm(mag, mu, sd, log = TRUE),
#'   quakes, c(mu = 5, sd = 1),
#'   workers = cl
#' )
#' ll$workers
#' ll$value()
#' parallel::stopCluster(cl)
#' @name cuda_workers
NULL

# A list of workers, each with its `host`, `pid`, a `key` made of both, whether
# it `is_here` on this host, its `cores`, its `device` and its `options`.
open_cluster <- function(cluster, device) {
  if (!inherits(cluster, "cluster") || !is.list(cluster) || !length(cluster)) {
    abort_argument(
      "{.arg workers} must be a cluster from {.fn parallel::makeCluster}, not
       {describe(cluster)}."
    )
  }
  request <- device_request(device)
  workers <- if (inherits(cluster, "miraiCluster")) {
    pooled_workers(cluster)
  } else {
    lapply(seq_along(cluster), function(number) {
      list(node = cluster[[number]], number = number)
    })
  }
  workers <- Map(introduce, workers, greet(workers))
  twice <- anyDuplicated(vapply(workers, `[[`, "", "key"))
  if (twice > 0) abort_argument("Worker {twice} is in {.arg workers} twice.")

  hasten_sockets(lapply(workers, function(worker) worker$node[["con"]]))
  hosts <- vapply(workers, `[[`, "", "host")
  shared <- lapply(
    rlang::set_names(c("rcudaenv.threads", "rcudaenv.memory_limit")), getOption
  )
  settled <- ask_workers(workers, configure_worker, function(worker) {
    neighbours <- which(hosts == worker$host)
    cores <- lapply(workers[neighbours], `[[`, "cores")
    sharers <- sum(vapply(cores, identical, NA, worker$cores))
    list(request, match(worker$number, neighbours), sharers, shared)
  })
  Map(c, workers, settled)
}

# A worker may not have the package, so this is all base R.
greet <- function(workers) {
  hello <- function(request, library) {
    version <- tryCatch(error = conditionMessage, getNamespaceVersion(
      loadNamespace("rcudaenv", lib.loc = c(library, .libPaths()))
    ))
    list(
      request = request, version = version, pid = Sys.getpid(),
      host = Sys.info()[["nodename"]],
      # Windows has no such export.
      cores = if (Sys.info()[["sysname"]] == "Linux") {
        getExportedValue("parallel", "mcaffinity")()
      }
    )
  }
  library <- dirname(getNamespaceInfo(topenv(), "path"))
  exchange(workers, bare_function(hello), function(worker) list(library))
}

introduce <- function(worker, reply) {
  worker[c("host", "pid", "cores")] <- reply[c("host", "pid", "cores")]
  version <- getNamespaceVersion(topenv())
  if (!identical(reply$version, version)) {
    abort_as("worker", worker = worker$number, c(
      "{name_worker(worker)} needs rcudaenv {version}.",
      x = "It has: {reply$version}"
    ))
  }
  worker$key <- paste(worker$host, worker$pid)
  worker$is_here <- worker$host == Sys.info()[["nodename"]] &&
    is_running(worker$pid)
  worker
}

# Calls `job` on each worker with the list `arguments(worker)`, and returns
# their values. Their warnings and errors become this process's. `job` sees its
# package's namespace, but not the frame that made it. `par` goes into the error
# if a worker is lost.
ask_workers <- function(workers, job, arguments, par = NULL) {
  # serve() itself would travel with all its code.
  caller <- bare_function(function(...) serve(...), topenv())
  job <- bare_function(job, topenv(environment(job)))
  replies <- exchange(workers, caller, par = par, function(worker) {
    dropped <- cluster_state$dropped[[worker$key]]
    cluster_state$dropped[[worker$key]] <- NULL
    list(worker$pid, job, arguments(worker), worker$options, dropped)
  })
  for (warning in unique(do.call(c, lapply(replies, `[[`, "warnings")))) {
    rlang::warn(warning$message, class = warning$class)
  }
  failed <- Position(function(reply) !is.null(reply$error), replies)
  if (!is.na(failed)) {
    abort_on_worker(workers[[failed]], replies[[failed]]$error)
  }
  lapply(replies, `[[`, "value")
}

# Calls `fn(request, ...)` on each worker, with `arguments(worker)` for the
# dots. It must return a list that has that `request`.
exchange <- function(workers, fn, arguments, par = NULL) {
  timeout <- worker_timeout()
  keys <- unlist(lapply(workers, `[[`, "key"))
  if (any(keys %in% cluster_state$unanswered)) drain_replies(workers, keys, par)
  request <- new_request()
  cluster_state$unanswered <- c(cluster_state$unanswered, keys)
  replies <- if (length(workers) > 0 && !is.null(workers[[1]]$pool)) {
    exchange_in_pool(workers, fn, arguments, request, timeout, par)
  } else {
    sent <- lapply(workers, function(worker) {
      send_request(worker, fn, c(request, arguments(worker)), timeout)
    })
    await_replies(workers, sent, request, timeout)
  }
  note_answered(keys[vapply(replies, is.list, NA)])
  lost <- Position(is.character, replies)
  if (!is.na(lost)) abort_lost(workers[[lost]], replies[[lost]], par)
  replies
}

note_answered <- function(keys) {
  cluster_state$unanswered <- setdiff(cluster_state$unanswered, keys)
}

# A worker that is stuck sending an old reply can't take a large request. So a
# small one goes first, and waiting for its answer reads the old replies.
drain_replies <- function(workers, keys, par) {
  note_answered(keys)
  echo <- bare_function(function(request) list(request = request))
  exchange(workers, echo, function(worker) list(), par)
}

abort_on_worker <- function(worker, error) {
  is_users <- any(grepl("_error_(row|argument)$", error$class))
  rlang::abort(
    c(
      error$message,
      i = if (!is_users) paste(name_worker(worker), "reported this.")
    ),
    class = if (length(error$class) > 0) error$class else error_class("worker"),
    row = error$row, worker = worker$number, call = entry_frame(sys.parent())
  )
}

# A handle to something that the `workers` hold() under its `id`. They free that
# after the handle is collected. A finaliser can run in the middle of a message,
# so it only notes the id, which goes with the next request.
new_holding <- function(workers) {
  id <- as.character(new_request())
  holding <- list2env(parent = emptyenv(), list(
    id = id, keys = vapply(workers, `[[`, "", "key")
  ))
  reg.finalizer(holding, drop_holding)
  holding
}

drop_holding <- function(holding) {
  for (key in holding$keys) {
    cluster_state$dropped[[key]] <- c(cluster_state$dropped[[key]], holding$id)
  }
}
