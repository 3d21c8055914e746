# Checking a generalised linear model's response.

# The response as numbers `y`, with the `weights` that go with it. A binomial
# one may have `trials`. For counts, the result says whether y `is_whole`.
glm_rows <- function(y, name, weights, spec, rows = NULL) {
  range <- response_range(spec)
  is_binomial <- spec$variance == "mu(1-mu)"
  trials <- NULL
  if (is_binomial && is.factor(y)) y <- y != levels(y)[1]
  if (is_binomial && NCOL(y) == 2) {
    counts <- as_finite(y, name, rows, least = 0)
    trials <- unname(counts[, 1] + counts[, 2])
    y <- ifelse(trials == 0, 0, counts[, 1] / trials)
    weights <- trials * (weights %||% 1)
  } else if (NCOL(y) != 1) {
    abort_argument("{.code {name}} must be one column, not {NCOL(y)}.")
  }
  is_whole <- !is.double(y)
  y <- as_finite(y, name, rows, range[1], range[2])
  if (!is.null(weights) && max(weights) == 0) {
    abort_argument("All the weights of {.code {name}} are zero.")
  }
  if (is_binomial) y[weights == 0] <- 0

  if (spec$name %in% c("binomial", "poisson") || spec$has_free_theta) {
    is_whole <- is_whole || all(y == floor(y))
    counts <- if (!is_whole) y
    if (is_binomial && !is.null(weights)) counts <- y * weights
    check_counts(counts, name, spec)
  }
  list(y = y, weights = weights, trials = trials, is_whole = is_whole)
}

check_counts <- function(counts, name, spec) {
  tolerance <- if (spec$name == "binomial") 1e-3 else 1e-7
  if (is.null(counts) || all(abs(counts - round(counts)) <= tolerance)) {
    return()
  }
  if (spec$has_free_theta) {
    abort_argument("{.code {name}} must be whole numbers, for {.val negbin}.")
  }
  cli::cli_warn(
    c(
      "{.code {name}} has counts that aren't whole, so the AIC means nothing.",
      i = "{.code quasi{spec$name}} gives the same estimates."
    ),
    class = "rcudaenv_warning_counts"
  )
}
