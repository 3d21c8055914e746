# Finding one maximum of an objective.

# Maximises the `objective` over the free parameters of the `space`, from
# `start`. The search sees the objective divided by `unit`, which sets the scale
# of its tolerances. If the user's parameters are not those searched, they are
# `basis` times each block of those in turn.
#
# The result has `par`, `value`, `iterations`, `converged` and `is_free`. For
# the free parameters, it has `vcov` and the flags `problems` in the user's
# terms, and the `information` in the search's. If that is sparse, `vcov` is
# from implied_covariance(), and there can be no `basis`. Unless it
# `wants_errors`, those two may be approximate.
maximise <- function(objective, space, control, start = space$start, unit = 1,
                     basis = NULL, wants_errors = TRUE) {
  is_free <- space$is_free
  space$start <- as.double(start)
  search <- new_search(objective, space, control, unit, basis)
  x <- search$par[is_free]
  found <- if (!is.null(objective$sketch)) {
    maximise_sketched(search, x, wants_errors)
  } else if (length(x) > max_newton_parameters && !objective$is_sparse) {
    maximise_large(search, x)
  } else {
    ascend(search, x)
  }
  is_failure <- has_failed(found$problems)
  list(
    par = replace(search$par, is_free, found$x), value = found$value * unit,
    vcov = found$vcov, information = found$information, is_free = is_free,
    problems = found$problems, iterations = search$iterations,
    converged = if (is.null(found$vcov) && !is_failure) NA else !is_failure
  )
}

# A search's state. It moves only the free parameters, so `lower` and `upper`
# are for those, while `par` has all. Its progress bar ends with the caller.
new_search <- function(objective, space, control, unit, basis = NULL) {
  is_free <- space$is_free
  objective$move_only(is_free)
  list2env(parent = emptyenv(), list(
    objective = objective, par = space$start, is_free = is_free,
    lower = space$lower[is_free], upper = space$upper[is_free],
    control = control, unit = unit, basis = basis, iterations = 0,
    take_free = part_taker(is_free),
    frame = parent.frame(), began = proc.time()[[3]]
  ))
}

has_failed <- function(problems) {
  any(unlist(problems[names(problems) != "bound"]))
}

# `message` is a cli template, which is evaluated in `env`.
warn_of_fit <- function(message, env = parent.frame()) {
  cli::cli_warn(message, class = "rcudaenv_warning_fit", .envir = env)
}

# maximise() from the best row of `starts`, or NULL if none is possible.
maximise_from_best <- function(objective, space, control, starts) {
  values <- apply(starts, 1, function(par) {
    unless_undefined(objective$evaluate(par, 0L)[[1]]) %||% NA
  })
  if (any(is.finite(values))) {
    best <- starts[which.max(values), ]
    unless_undefined(
      maximise_inside(objective, space, control, best, wants_errors = FALSE)
    )
  }
}

# The user's `control`, with the defaults for what it leaves out.
check_control <- function(control) {
  known <- list(maxit = 1000, epsilon = 1e-14, trace = FALSE, progress = TRUE)
  if ("iter.max" %in% names(control)) { # as in nlminb()
    names(control)[names(control) == "iter.max"] <- "maxit"
  }
  known <- with_control(known, control)
  if (!is_count(known$maxit)) abort_must_be(known$maxit, "maxit", "a count")
  check_fraction(known$epsilon, "epsilon")
  check_flag(known$trace, "trace")
  check_flag(known$progress, "progress")
  known
}
