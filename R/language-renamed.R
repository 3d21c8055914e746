capture_function <- function(fn) self_contained(fn)
capture_terms <- function(terms, columns) self_contained_terms(terms, columns)
check_saved_format <- function(x, latest, what) open_saved(x, latest, what)
fill_in <- function(problem, detail) with_detail(problem, detail)
abort_environment <- function(message) abort_as("environment", message)
abort_meaning <- function(message, env = parent.frame()) {
  abort_as("compile", message, env = env)
}
