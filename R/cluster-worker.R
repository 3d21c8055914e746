# What runs on a cluster's workers.

# Runs one `job`, and replies with its value, warnings and error.
serve <- function(request, pid, job, arguments, settings, dropped) {
  if (length(dropped) > 0) cluster_state$held[dropped] <- NULL
  if (length(settings) > 0) {
    before <- options(settings)
    on.exit(options(before))
  }
  reply <- list(request = request)
  note_warning <- function(warning) {
    reply$warnings <<- c(reply$warnings, list(bare_condition(warning)))
    invokeRestart("muffleWarning")
  }
  tryCatch(
    withCallingHandlers(
      value <- if (pid == Sys.getpid()) {
        do.call(job, arguments, quote = TRUE)
      } else {
        stop("The cluster sent its work to another process.")
      },
      warning = note_warning
    ),
    error = function(error) reply$error <<- bare_condition(error)
  )
  if (is.null(reply$error)) reply$value <- value
  reply
}

# A condition without its call and trace, which can hold all the data.
bare_condition <- function(condition) {
  list(
    message = conditionMessage(condition), row = condition[["row"]],
    class = grep("^rcudaenv_", class(condition), value = TRUE)
  )
}

# Chooses the `device` and `options` of the worker that is number `rank` on its
# host, and one of `sharers` that run on the same cores. `shared` has the
# master's options. Asking whether a GPU works opens it, so a worker asks only
# about its own.
configure_worker <- function(request, rank, sharers, shared) {
  hasten_sockets(lapply(getAllConnections(), getConnection))
  device <- if (request == "auto") device_request(NULL) else request
  if (device %in% c("auto", "cuda")) {
    gpu <- gpu_for_rank(rank, length(cpp_gpus()$name))
    device <- if (device == "auto") auto_device(gpu) else gpu
  }
  shared$rcudaenv.threads <- shared$rcudaenv.threads %||%
    max(cpp_threads() %/% sharers, 1)
  is_unset <- vapply(names(shared), function(x) is.null(getOption(x)), NA)
  list(device = device, options = Filter(length, shared[is_unset]))
}

gpu_for_rank <- function(rank, gpus) paste0("cuda:", (rank - 1) %% max(gpus, 1))

# A job keeps `x` under the `id` of a holding, and a later one finds it there.
hold <- function(id, x) {
  cluster_state$held[[id]] <- x
  NULL
}

held <- function(id, otherwise = stop("It no longer has these data.")) {
  cluster_state$held[[id]] %||% otherwise
}
