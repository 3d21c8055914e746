# What runs on a cluster's workers. Each keeps its things in `the$held`, by id.

serve <- function(request, pid, job, arguments, settings, dropped) {
  if (length(dropped) > 0) the$held[dropped] <- NULL
  if (length(settings) > 0) {
    before <- options(settings)
    on.exit(options(before))
  }
  reply <- list(request = request)
  note_warning <- function(warning) {
    reply$warnings <<- c(reply$warnings, list(portable(warning)))
    invokeRestart("muffleWarning")
  }
  tryCatch(
    withCallingHandlers(
      value <- if (pid == Sys.getpid()) {
        do.call(job, arguments, quote = TRUE, envir = topenv())
      } else {
        stop("The cluster sent its work to another process.")
      },
      warning = note_warning
    ),
    error = function(error) reply$error <<- portable(error)
  )
  if (is.null(reply$error)) reply$value <- value
  reply
}

# A condition's call and trace can hold all the data.
portable <- function(condition) {
  list(
    message = conditionMessage(condition), row = condition[["row"]],
    class = grep("^rcudaenv_", class(condition), value = TRUE)
  )
}

# The `device` and `options` of the worker that is number `rank` on its host,
# and one of `sharers` on its cores. Asking whether a GPU works opens it, so
# only its own is asked.
settle_in <- function(request, rank, sharers, shared) {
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

hold <- function(id, x) {
  the$held[[id]] <- x
  NULL
}

held <- function(id) the$held[[id]] %||% stop("It no longer has these data.")

# Calls `job` on what is held.
with_held <- function(id, job, arguments) {
  do.call(job, c(list(held(id)), arguments), quote = TRUE, envir = topenv())
}

hold_piece <- function(id, piece) {
  hold(id, list(pieces = c(the$held[[id]]$pieces, list(piece))))
}

bind_held_pieces <- function(id, examples) {
  hold(id, list(built = bind_columns(held(id)$pieces, examples)))
}

# `share` is a model with no function yet, and no arrays in its `columns`. It
# takes what is `built` from the holding `source`. Returns whether it streams.
load_share <- function(id, share, device, source) {
  share$built <- held(source)$built
  the$held[[source]]$built <- NULL
  share <- upload_columns(share, device)
  share[c("built", "order")] <- NULL
  hold(id, share)
  share$streams
}

keep_share_rows <- function(share, id, stays) {
  share$weights <- NULL
  hold(id, keep_rows(share, stays))
}

compile_share <- function(share, id, fn, start, weights, naming) {
  model <- new_model(fn, start)
  own <- c("columns", "device", "streams", "rows", "groups")
  model[own] <- lapply(own, function(name) share[[name]])
  model[c("kept", "parts", "shards")] <- naming[c("kept", "parts", "shards")]
  if (!is.null(model$groups)) model$groups$labels <- naming$labels
  if (!is.null(weights)) model$weights <- weights_array(model, weights)
  hold(id, compile_here(model))
}

share_tasks <- function(share, tasks, draws) {
  cpp_model_tasks(share$pointer, tasks, if (!is.null(draws)) held(draws)$drawn)
}

hold_resampler <- function(share, id, units, count, key) {
  hold(id, resampler(share, units, count, key))
  held(id)$at_once
}

draw_resamples <- function(id, numbers) {
  the$held[[id]]$drawn <- held(id)$make(numbers)
  NULL
}
