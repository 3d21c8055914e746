# Signalling classed errors from the user's own call, and handling other code's.

# Signals an error of class `rcudaenv_error_<kind>`, with the fields in `...`.
# `message` is a cli template, which is evaluated in `env`. Put the user's text
# in `{}`, never in the template, so that it stays text.
abort_as <- function(kind, message, ..., env = parent.frame()) {
  cli::cli_abort(
    message, ...,
    class = error_class(kind), call = entry_frame(sys.nframe()), .envir = env
  )
}

abort_argument <- function(message, env = parent.frame()) {
  abort_as("argument", message, env = env)
}

# Like abort_as(), for a `message` that is plain text and not a template.
abort_with_text <- function(kind, message, ...) {
  rlang::abort(
    message, ...,
    class = error_class(kind), call = entry_frame(sys.nframe())
  )
}

# Says what the argument `arg` must be, and that it is `x` or is missing.
# `wanted` and the bullets in `...` are templates, as for abort_as().
abort_must_be <- function(x, arg, wanted, ..., env = parent.frame()) {
  if (missing(x)) abort_argument("{.arg {arg}} is missing.")
  env <- list2env(list(the_arg = arg, the_value = describe(x)), parent = env)
  problem <- paste0("{.arg {the_arg}} must be ", wanted, ", not {the_value}.")
  abort_argument(c(problem, ...), env)
}

# Runs `code` that hands the user's arguments on to another package, and gives
# that package's errors our class. `problem` is a cli template.
with_classed_errors <- function(code, problem, env = parent.frame()) {
  frame <- sys.nframe()
  withCallingHandlers(code, error = function(error) {
    pass_on_time_limit(error)
    if (!inherits(error, "rcudaenv_error")) {
      cli::cli_abort(
        problem,
        class = error_class("argument"), parent = error,
        call = entry_frame(frame), .envir = env
      )
    }
  })
}

# The back end calls this.
abort_native <- function(kind, problem, cure, cause) {
  bullets <- c(x = cause, i = cure)
  abort_with_text(kind, c(problem, bullets[nzchar(bullets)]))
}

error_class <- function(kind) {
  c(paste0("rcudaenv_error_", kind), "rcudaenv_error")
}

# The frame of the function that the user called. From frame number `frame`, it
# follows the callers for as long as they are ours, or base R's like lapply().
entry_frame <- function(frame) {
  home_of <- function(frame) {
    topenv(environment(sys.function(frame)) %||% globalenv())
  }
  parents <- sys.parents()
  entry <- frame
  while (parents[frame] %in% seq_len(frame - 1L)) {
    frame <- parents[frame]
    home <- home_of(frame)
    if (identical(home, topenv())) {
      entry <- frame
    } else if (!identical(home, .BaseNamespaceEnv)) {
      break
    }
  }
  # A call from the back end has no calling frame, and holds the function itself
  # in place of its name. The frame before it is the one that entered C++.
  is_callback <- entry > 1 && is.function(sys.call(entry)[[1]]) &&
    identical(home_of(entry - 1L), topenv())
  if (is_callback) entry_frame(entry - 1L) else sys.frame(entry)
}

# Signals `error` again if it comes from setTimeLimit(), and otherwise returns
# NULL. A handler that catches every error must call this, because R signals a
# time limit only once, and gives it no class.
pass_on_time_limit <- function(error) {
  messages <- gettext(domain = "R", c(
    "reached elapsed time limit", "reached session elapsed time limit",
    "reached CPU time limit", "reached session CPU time limit"
  ))
  if (conditionMessage(error) %in% messages) stop(error)
}

# The value of `code`, or NULL if it fails.
unless_failing <- function(code) tryCatch(code, error = pass_on_time_limit)

# An interrupt within cli's first drawing of a bar would make its removal fail.
update_progress <- function(..., env = parent.frame()) {
  suspendInterrupts(cli::cli_progress_update(..., .envir = env))
}
