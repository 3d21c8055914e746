# What all fitted models share: a format, warnings, and intervals.

# Raise it when a stored field changes its meaning, and convert older fits in
# check_format().
fit_format <- 1L

check_format <- function(fit) {
  if (isTRUE(.subset2(fit, "format_version") > fit_format)) {
    abort_argument(c(
      "This fit was saved by a newer rcudaenv.",
      i = "Update rcudaenv to read it."
    ))
  }
  invisible(fit)
}

abort_no_rows <- function() {
  cli::cli_abort(
    c(
      "This needs the rows of the data, which the fit didn't keep.",
      i = "Fit it again with {.code keep_data = TRUE}."
    ),
    class = error_class("no_data"), call = entry_frame(sys.parent())
  )
}

abort_no_shards <- function() {
  cli::cli_abort(
    c(
      "This needs the rows of the data, which stayed with the workers that read
       them.",
      i = "Make the likelihood {.code ll} again, and call
           {.code update(fit, ll = ll, start = fit$par)}."
    ),
    class = error_class("no_data"), call = entry_frame(sys.parent())
  )
}

# For each kind of problem that maximise() found, the names that it concerns.
name_problems <- function(found, names) {
  Filter(length, lapply(found$problems, function(flags) names[flags]))
}

problem_messages <- list(
  separation = c(
    "The likelihood has no maximum: {.code {names}} {?runs/run} off towards
     infinity.",
    i = "This is separation, or a limit such as a variance of zero. Those
         estimates and their standard errors mean nothing."
  ),
  singular = c(
    "The Hessian is singular: the data don't determine {.code {names}}.",
    i = "A parameter may be redundant, a covariate may need centring, or the
         search may have gone where the likelihood is flat."
  ),
  bound = c(
    "{.code {names}} {?is/are} on a bound, or on an edge of the likelihood.",
    i = "Standard errors treat that as fixed, and the usual tests don't hold."
  ),
  unfinished = c(
    "The fit did not converge: it stopped while {.code {names}} could still
     improve.",
    i = "Another start or a higher {.code maxit} may help, unless the maximum is
         at a kink, or on an edge where several parameters together make the
         likelihood undefined."
  )
)

problem_text <- function(kind, names, lines = 1:2) {
  env <- list2env(list(names = cli::cli_vec(names, list("vec-trunc" = 12))))
  format <- function(text) {
    gsub("\\s+", " ", cli::format_inline(text, .envir = env))
  }
  vapply(problem_messages[[kind]][lines], format, "")
}

# Any `hints` are bullets that follow a failure.
warn_of_problems <- function(problems, hints = NULL) {
  for (kind in names(problems)) {
    rlang::warn(
      c(problem_text(kind, problems[[kind]]), if (kind != "bound") hints),
      class = c(paste0("rcudaenv_warning_", kind), "rcudaenv_warning_fit"),
      parameters = problems[[kind]]
    )
  }
}

print_problems <- function(problems) {
  for (kind in names(problems)) {
    writeLines(strwrap(problem_text(kind, problems[[kind]], 1), exdent = 2))
  }
}

wald_limits <- function(estimate, error, level) {
  check_fraction(level, "level")
  limits <- estimate + outer(error, stats::qnorm((1 + c(-1, 1) * level) / 2))
  dimnames(limits) <- list(names(estimate), limit_names(level))
  limits
}

limit_names <- function(level) {
  percent <- 50 * (1 + c(-1, 1) * level)
  paste(format(percent, trim = TRUE, scientific = FALSE, digits = 3), "%")
}

# The positions in `names` of `parm`, which may use any of the `spellings`.
match_parm <- function(parm, names, spellings = list(), arg = "parm") {
  if (!is.atomic(parm) && !is.list(parm)) {
    abort_argument(
      "{.arg {arg}} must be names or positions, not {describe(parm)}."
    )
  }
  if (is.numeric(parm) && all(abs(parm) %in% seq_along(names))) {
    if (any(parm < 0) && any(parm > 0)) {
      abort_argument("{.arg {arg}} can't mix positive and negative positions.")
    }
    return(seq_along(names)[parm])
  }
  as.integer(unlist(
    find_parameters(as.character(parm), c(list(names), spellings), arg)
  ))
}

# The positions of each of the `wanted`, in the first of `spellings` to have it.
find_parameters <- function(wanted, spellings, arg) {
  keys <- unique(wanted)
  found <- vector("list", length(keys))
  for (names in spellings) {
    open <- which(lengths(found) == 0)
    key <- match(names, keys[open], incomparables = NA)
    found[open] <- split(seq_along(names), factor(key, seq_along(open)))
  }
  unknown <- keys[lengths(found) == 0]
  if (length(unknown) > 0) {
    abort_argument(
      "{.arg {arg}} has {.val {unknown[1]}}, which is no parameter."
    )
  }
  found[match(wanted, keys)]
}
