# `message` is a cli template. Put the user's text in `{}`, never in the
# template, so that it stays text.
abort_argument <- function(message, env = parent.frame()) {
  cli::cli_abort(
    message,
    class = error_class("argument"),
    call = entry_frame(sys.parent()),
    .envir = env
  )
}

# For `code` that hands the user's arguments on to another package, which
# checks them. `problem` is a cli template.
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

# The frame of the function that the user called: from frame number `frame`,
# up through callers for as long as they are ours, or base R's such as lapply().
entry_frame <- function(frame) {
  parents <- sys.parents()
  entry <- frame
  while (parents[frame] %in% seq_len(frame - 1L)) {
    frame <- parents[frame]
    home <- topenv(environment(sys.function(frame)) %||% globalenv())
    if (identical(home, topenv())) {
      entry <- frame
    } else if (!identical(home, .BaseNamespaceEnv)) {
      break
    }
  }
  # The back end has called this one, from the frame before it.
  is_called_back <- identical(sys.function(entry), add_variant)
  if (is_called_back) entry_frame(entry - 1L) else sys.frame(entry)
}

# What `x` is, to end a sentence such as "`t` must be numeric, not ...".
describe <- function(x) {
  if (is.null(x)) {
    "`NULL`"
  } else if (is.factor(x)) {
    "a factor"
  } else if (is.data.frame(x)) {
    "a data frame"
  } else if (is.object(x)) {
    paste0("an object of class <", class(x)[1], ">")
  } else if (is.list(x)) {
    "a list"
  } else if (is.character(x) && length(x) == 1) {
    paste("the text", encodeString(x, quote = '"'))
  } else if (is.character(x)) {
    "text"
  } else if (is.atomic(x) && length(x) == 1) {
    paste0("`", format(x, digits = 15), "`")
  } else if (is.atomic(x)) {
    paste("a", mode(x), "vector of length", format_count(length(x)))
  } else {
    paste("an object of type", typeof(x))
  }
}

describe_boxed <- function(boxed) describe(boxed[[1]])

format_count <- function(n) {
  format(n, big.mark = ",", decimal.mark = ".", scientific = FALSE, trim = TRUE)
}

abort_environment <- function(message) {
  cli::cli_abort(
    message,
    class = error_class("environment"), call = entry_frame(sys.parent())
  )
}
