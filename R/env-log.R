# A rollout's log and record, as data frames. On the device, the log has a frame
# for the start and two for each step: see write_log() in agents/stages.h.

check_rows <- function(rows, arg) {
  if (rows >= 2^31) {
    abort_argument(
      "{.arg {arg}} would have {format_count(rows)} rows, and a data frame can
       have 2^31 - 1."
    )
  }
}

logged_sizes <- function(self) {
  vapply(self$fields[logged_fields(self)], function(x) prod(x$dim), 0)
}

new_log <- function(self, steps, logged) {
  frames <- (2 * steps + 1) * length(logged)
  check_rows(frames * max(self$spec$n_agents, prod(cell_dim(self$spec))), "log")
  cuda_zeros(frames * sum(logged_sizes(self)), device = self$device)
}

start_log <- function(self, program, outputs) {
  cuda_copy(
    self$arrays$.log_slot, match(seq_len(self$n_envs), outputs$logged, 0L)
  )
  cuda_copy(self$arrays$.selected, TRUE)
  run_stages(self, program, "log", outputs = outputs)
}

log_frames <- function(self, outputs) {
  sizes <- logged_sizes(self)
  values <- matrix(download(outputs$log), sum(sizes))
  n_logged <- length(outputs$logged)
  env <- rep_len(outputs$logged, ncol(values))
  frame <- (seq_along(env) - 1) %/% n_logged

  # An episode that began in the last step has no steps yet, and is left out.
  kept <- which(values[1, ] != 0 & (frame < max(frame) | frame == 0))
  kept <- kept[order(env[kept])]
  is_start <- frame[kept] %% 2 == 0
  keys <- list(
    env = env[kept],
    episode = as.integer(stats::ave(is_start + 0, env[kept], FUN = cumsum)),
    time = as.integer(values[2, kept])
  )
  rows <- split(seq_len(sum(sizes)), rep(seq_along(sizes), sizes))
  parts <- lapply(rows, function(rows) values[rows, kept, drop = FALSE])
  names(parts) <- names(sizes)
  for (name in intersect(c("action", "reward"), names(parts))) {
    parts[[name]][, is_start] <- NA
  }
  frames_of(self, keys, parts[-(1:2)])
}

# Each of `parts` has a column for each frame, in the device's order.
frames_of <- function(self, keys, parts) {
  is_cell <- vapply(
    self$fields[names(parts)], \(x) identical(x$level, "cell"), NA
  )
  agents <- list(agent = seq_len(self$spec$n_agents))
  frames <- list(log = log_frame(self, keys, agents, parts[!is_cell]))
  if (any(is_cell)) {
    dim <- c(cell_dim(self$spec), 1L)
    cells <- expand.grid(j = seq_len(dim[2]), i = seq_len(dim[1]))[c("i", "j")]
    frames$cells <- log_frame(self, keys, cells, parts[is_cell])
  }
  frames
}

log_frame <- function(self, keys, items, parts) {
  count <- length(items[[1]])
  columns <- c(
    lapply(keys, rep, each = count), lapply(items, rep, length(keys$env))
  )
  for (name in names(parts)) {
    field <- self$fields[[name]]
    is_env_level <- identical(field$level, "env")
    repeats <- if (is_env_level) count else 1
    width <- nrow(parts[[name]]) / (count / repeats)
    values <- matrix(parts[[name]], width)
    order <- if (is_env_level) {
      reversed(seq_len(width), rev(field$dim))
    } else {
      seq_len(width)
    }
    own <- lapply(order, function(k) {
      rep(as_type(values[k, ], field$type), each = repeats)
    })
    names(own) <- if (width == 1) {
      name
    } else {
      paste0(name, "_", field$names %||% seq_len(width))
    }
    columns <- c(columns, own)
  }
  list2DF(`names<-`(columns, make.unique(names(columns))))
}

record_frame <- function(self, record, outputs, steps) {
  width <- length(record$types)
  values <- matrix(download(outputs$record), width + 1)
  names <- if (width == 1) "value" else paste0("value", seq_len(width))
  is_named <- nzchar(record$names)
  names[which(is_named)] <- record$names[is_named]
  keys <- list(
    step = rep(seq_len(steps), each = self$n_envs),
    env = rep(seq_len(self$n_envs), steps), time = as.integer(values[1, ])
  )
  own <- lapply(seq_len(width), \(k) as_type(values[k + 1, ], record$types[k]))
  list2DF(`names<-`(c(keys, own), make.unique(c(names(keys), names))))
}

# Integers don't overflow in a phase, so values beyond R's range stay doubles.
as_type <- function(x, type) {
  if (type %in% real_types || !holds_exactly(type, x)) x else as.vector(x, type)
}
