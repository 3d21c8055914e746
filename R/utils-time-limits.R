# For a handler that takes any error for a failure of its own code. R raises a
# time limit's only once, and gives it no class. Returns NULL for other errors.
pass_on_time_limit <- function(error) {
  messages <- gettext(domain = "R", c(
    "reached elapsed time limit", "reached session elapsed time limit",
    "reached CPU time limit", "reached session CPU time limit"
  ))
  if (conditionMessage(error) %in% messages) stop(error)
}

# The value of `code`, or NULL if it fails.
unless_failing <- function(code) tryCatch(code, error = pass_on_time_limit)

now <- function() unclass(Sys.time())
