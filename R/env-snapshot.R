# An environment's state as plain R data. tests/testthat/fixtures has a snapshot
# of each format, which must always open.

snapshot_format <- 1L

# The fields that a snapshot holds. Each of the others is constant, or is set
# by whatever uses it.
snapshot_fields <- function(self) {
  c(unname(public_fields(self)), ".ticks", ".returns")
}

# The observations and masks can be computed again from these.
essential_fields <- function(self) {
  setdiff(snapshot_fields(self), c("obs", "final_obs", "action_mask"))
}

# The settings as plain vectors and lists, without functions.
saved_settings <- function(self) {
  plain <- function(x) {
    if (is.list(x)) {
      lapply(x, plain)
    } else if (is.numeric(x)) {
      as.double(x)
    } else if (is.atomic(x)) {
      as.vector(x)
    }
  }
  lapply(self$settings, function(setting) plain(setting$value))
}

take_snapshot <- function(self) {
  check_env_is_sound(self)
  snapshot_of(self, self$arrays[snapshot_fields(self)])
}

snapshot_of <- function(self, arrays) {
  structure(class = "cuda_env_snapshot", list(
    format_version = snapshot_format, name = self$spec$name,
    n_envs = self$n_envs, auto_reset = self$auto_reset,
    config = saved_settings(self), key = self$key,
    arrays = lapply(arrays, pull_replicated)
  ))
}

restore_snapshot <- function(self, snapshot, names = snapshot_fields(self)) {
  check_env_is_here(self)
  snapshot <- open_snapshot(self, snapshot, names)
  values <- lapply(names, function(name) {
    array <- self$arrays[[name]]
    what <- paste0("The snapshot's `", name, "`")
    value <- snapshot$arrays[[name]]
    dim <- replicated_dim(array)
    check_replicated_shape(value, dim, what, may_be_one = FALSE)
    as_replicated(value, dim, array@type, what)
  })
  set_auto_reset(self, snapshot$auto_reset)
  forget_failure(self)
  suspendInterrupts({
    Map(upload, values, self$arrays[names])
    self$key <- snapshot$key
  })
}

# Restores a snapshot that has only the essential fields.
restore_essentials <- function(self, snapshot) {
  restore_snapshot(self, snapshot, essential_fields(self))
  observe_anew(self)
}

# Goes back to `copies` of the essential arrays, whatever has failed since.
roll_back_env <- function(self, copies) {
  suspendInterrupts({
    suppressWarnings(forget_failure(self), "rcudaenv_warning_interrupted")
    Map(cpp_array_copy, copies, self$arrays[names(copies)])
  })
  observe_anew(self)
}

observe_anew <- function(self) {
  cuda_copy(self$arrays$.selected, TRUE)
  run_stages(self, self$program, "observe")
}

# Returns the snapshot, if it suits the environment and has the fields `names`.
open_snapshot <- function(self, snapshot, names) {
  is_snapshot <- is.list(snapshot) && is_count(snapshot$format_version)
  if (is_snapshot) snapshot <- open_saved(snapshot, snapshot_format, "snapshot")
  is_key <- function(x) {
    is.double(x) && length(x) == 2 && all(vapply(x, is_count, NA) & x < 2^32)
  }
  if (!is_snapshot || !is_key(snapshot$key) || !is.list(snapshot$arrays)) {
    abort_argument(
      "{.arg snapshot} must come from {.code env$snapshot()}, and be whole."
    )
  }
  if (!identical(snapshot$name, self$spec$name) ||
    !setequal(names(snapshot$arrays), names)) {
    kind <- if (!is.null(snapshot$name)) "{.val {snapshot$name}}."
    abort_argument(paste(
      "The snapshot is of another kind of environment:",
      kind %||% "its state differs."
    ))
  }
  if (!identical(snapshot$n_envs, self$n_envs)) {
    abort_argument(
      "The snapshot has {snapshot$n_envs} environment{?s}, not {self$n_envs}."
    )
  }
  can_follow <- self$snapshot_sets_reset && rlang::is_bool(snapshot$auto_reset)
  if (!can_follow && !identical(snapshot$auto_reset, self$auto_reset)) {
    abort_argument(
      "The snapshot needs {.code auto_reset = {!self$auto_reset}}."
    )
  }
  settings <- saved_settings(self)
  for (name in names(snapshot$config)) {
    if (identical(snapshot$config[[name]], settings[[name]])) next
    abort_argument(c(
      "The snapshot has another value of the setting {.code {name}}.",
      i = "{.code snapshot$config} has its settings."
    ))
  }
  snapshot
}

#' @export
print.cuda_env_snapshot <- function(x, ...) {
  print_lines(x, paste(
    "<cuda_env_snapshot>", format_count(x$n_envs), "x", x$name %||% "a model"
  ))
}
