# Refuses training that can't fit on its device, and says what would.

check_learners_fit <- function(self, learners, other_bytes) {
  bytes_for <- function(steps) {
    layouts <- do.call(
      c, lapply(unname(learners), learner_layout, self = self, steps = steps)
    )
    other_bytes +
      sum(vapply(
        layouts, \(x) x$length * (if (x$type == "double") 8 else 4), 0
      ))
  }
  steps <- learners[[1]]$settings$steps
  needed <- bytes_for(steps)
  if (needed <= available_bytes(self$device)) {
    return()
  }
  gc()
  room <- available_bytes(self$device)
  if (needed <= room) {
    return()
  }
  fitting <- floor((room - bytes_for(0)) / (bytes_for(1) - bytes_for(0)))
  fixed <- sum(vapply(
    learners,
    function(x) {
      4 *
        (sum(unlist(x$lengths[c("gradient", "partial_gradients", "tiles")])) +
          6 * attr(x$positions, "size"))
    },
    0
  ))
  n_envs <- floor(self$n_envs * (room - fixed) / (needed - fixed))
  size <- function(bytes) {
    format(
      structure(bytes, class = "object_size"), units = "auto", standard = "SI"
    )
  }
  cures <- c(
    if (fitting >= 1) paste0("`steps = ", fitting, "`"),
    if (n_envs >= 1) paste(format_count(n_envs), "environments")
  )
  rlang::abort(
    class = error_class("memory"), call = entry_frame(sys.parent()),
    c(
      paste0(
        "Training needs ", size(needed), " on ", self$device, ", which has ",
        size(room), " to spare."
      ),
      i = if (length(cures) > 0) {
        paste0("It would fit with ", paste(cures, collapse = ", or with "), ".")
      } else {
        "Use narrower `hidden` layers."
      }
    )
  )
}

available_bytes <- function(device) {
  memory <- cpp_memory(device)
  limit <- getOption("rcudaenv.memory_limit") %||% Inf
  max(0, min(memory$free + memory$reserved, limit) - memory$used)
}
