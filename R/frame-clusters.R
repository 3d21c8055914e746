# Finding the column that names the clusters of a bootstrap, which a model
# needn't have read.

# Labels of groups or clusters. An integer64 keeps its class, and so its digits.
clean_labels <- function(x) {
  if (!inherits(x, "integer64")) {
    return(clean_variable(x))
  }
  rlang::check_installed("bit64")
  x
}

# The columns that aren't `used`, and that could name clusters. Measurements
# with no ties couldn't.
label_columns <- function(data, used, rows) {
  could_label <- function(x) {
    if (!is.atomic(x) || length(x) != rows || NCOL(x) != 1) {
      return(FALSE)
    }
    is_double <- is.double(x) && !inherits(x, "integer64")
    some <- if (is_double) .subset(x, seq_len(min(rows, 1e4))) else 0
    all(some == floor(some), na.rm = TRUE) || anyDuplicated(some) > 0
  }
  Filter(could_label, as.list(data)[setdiff(names(data), c(used, ""))])
}

# A function that gives one of those columns by its name, or NULL. They are
# copied only if that costs little, so a sample of each shows whether it has
# since been changed in place.
other_columns <- function(data, used, rows) {
  columns <- label_columns(data, used, rows)
  if (rows * length(columns) <= 2^20) columns <- lapply(columns, own_copy)
  watch_columns(columns, lapply(columns, sample_of))
}

# It is apart from other_columns() so that the function doesn't hold the data.
watch_columns <- function(columns, samples) {
  force(columns)
  force(samples)
  function(name) {
    x <- columns[[name]]
    if (!is.null(x) && !identical(sample_of(x), samples[[name]])) {
      abort_changed_data(name)
    }
    x
  }
}

# The column for a fit from a formula. As R's own tools do, it evaluates the
# call's `data` and `subset` again.
called_column <- function(fit, name) {
  if (name %in% names(fit[["model"]])) {
    return(fit[["model"]][[name]])
  }
  env <- environment(fit$terms)
  data <- unless_failing(eval(fit$call$data, env))
  if (!is.list(data) || !name %in% names(data)) abort_no_column(name)
  extras <- c(extras_of(fit$call), list(row = seq_len(NROW(data[[name]]))))
  again <- unless_failing(model_frame(
    model_terms(stats::formula(fit$terms), data), data, extras,
    na.action = NULL
  ))
  again <- take_rows(again, if (length(fit$na.action) > 0) -c(fit$na.action))
  values <- function(frame) lapply(frame[names(fit[["model"]])], as.vector)
  if (is.null(again) || !identical(values(again), values(fit[["model"]]))) {
    abort_changed_data(name)
  }
  take_rows(data[[name]], again[["(row)"]])
}

cluster_hint <-
  "{.arg cluster} can also be a vector with an element for each row."

abort_no_column <- function(name) {
  abort_argument(c(
    "The fit can't reach a column {.code {name}} that could name clusters.",
    i = "A saved fit has only the columns that its model uses.",
    i = cluster_hint
  ))
}

abort_changed_data <- function(name) {
  abort_argument(c(
    "The fit's {.arg data} have changed, so {.code {name}} may not match its
     rows.",
    i = cluster_hint
  ))
}
