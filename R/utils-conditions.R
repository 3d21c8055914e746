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

# Runs `code` that hands the user's arguments on to another package, and gives
# that package's errors our class. `problem` is a cli template.
with_classed_errors <- function(code, problem, env = parent.frame()) {
  withCallingHandlers(code, error = function(error) {
    pass_on_time_limit(error)
    if (!inherits(error, "rcudaenv_error")) {
      cli::cli_abort(
        problem,
        class = error_class("argument"), parent = error,
        call = entry_frame(frame_number(env)), .envir = env
      )
    }
  })
}

frame_number <- function(env) {
  Position(function(frame) identical(frame, env), sys.frames())
}

# The back end calls this, from beneath one of the `cpp_*()` functions.
abort_native <- function(kind, problem, cure, cause) {
  rlang::abort(
    c(problem, x = if (nzchar(cause)) cause, i = if (nzchar(cure)) cure),
    class = error_class(kind),
    call = entry_frame(sys.nframe() - 1L)
  )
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
