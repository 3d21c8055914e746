# A cluster's workers as the rest of the package uses them: they run functions,
# and hold objects between calls.

#' Divide a likelihood's rows among worker processes
#'
#' If you give `workers = cl` to [cuda_loglik()] or [cuda_mle_many()], the rows
#' of the data are divided among the processes of that cluster. It may be a
#' PSOCK, fork, MPI or mirai cluster, as used by the parallel package. A group
#' is never split between workers. Each worker keeps its rows on its own device,
#' so an evaluation sends only the parameters to the workers, and their sums
#' back.
#'
#' The results are the same as in one process, apart from rounding.
#' [cuda_mle()], its methods and [cuda_boot()] work as usual. The ready-made
#' models, such as [cuda_glm()], can't use workers or [cuda_shards()].
#'
#' @section Workers and devices:
#' Every worker must have the same version of rcudaenv. Your function is sent to
#' the workers together with the helper functions and constants that it uses, so
#' you don't need to export anything.
#'
#' With `device = "auto"` or `"cuda"`, the workers on a host are assigned to its
#' GPUs in turn, so start one worker for each GPU. They also divide the host's
#' CPU threads among themselves. A worker that has set the option
#' `rcudaenv.threads` or `rcudaenv.memory_limit` keeps its own value. The other
#' workers use the value in the main R process.
#'
#' mirai can't send a message to one particular worker, so every worker receives
#' the data of all of them. With mirai, give large data as [cuda_shards()].
#'
#' A worker frees its rows once the `cuda_loglik` and its fits have been garbage
#' collected, when it receives its next request.
#'
#' @section What the main process holds:
#' With [cuda_shards()], the only columns that reach the main process are the
#' weights and the labels in `group` and `by`. However, `ll$rows()`,
#' `ll$scores()`, sandwich standard errors and [cuda_boot()] send it a number
#' for each row and parameter, and missing data cause a few numbers to be sent
#' for each row. With MPI, one worker can send at most 2 GB of these.
#'
#' A fit goes on using the workers for as long as they are running. A fit to an
#' ordinary data frame also keeps a copy of the data, so it works without them.
#' A fit to shards has no such copy, so after [saveRDS()] it behaves like a fit
#' with `keep_data = FALSE`.
#'
#' @section A lost worker:
#' If a worker is lost, you get an error of class `rcudaenv_error_worker`, and
#' never a sum over only some of the rows. The error's element `worker` is the
#' worker's number in the cluster. Its element `par` has the latest parameter
#' values. To carry on, give those as `start`, with a new cluster or with the
#' remaining workers. If many searches were running together, `par` has a row
#' for each unfinished one. With mirai you need a new cluster. mirai doesn't say
#' which worker on another host was lost, so in that case `worker` lists all
#' those that had not yet answered.
#'
#' A worker whose process ends is reported within 2 seconds. A worker that stops
#' answering, for example because its host has failed, is reported after the
#' time in the option `rcudaenv.worker_timeout`. The default is 300 seconds for
#' each evaluation or shard. Some MPI libraries end the whole job when one
#' process dies.
#'
#' After Ctrl-C or a lost worker, the other workers finish their current call.
#' The next call from this package discards their late replies. Functions such
#' as `clusterApply()` would mistake those replies for their own, so don't use
#' them on the cluster before then. The same applies when [setTimeLimit()] ends
#' a call. In addition, R can raise that error partway through sending a message
#' of over 4 kB, and the worker that was receiving it is then lost.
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
    abort_must_be(
      cluster, "workers", "a cluster from {.fn parallel::makeCluster}"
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
