# What a likelihood takes from a data frame, which is the same for any new data.

max_columns <- 2500

# For the closure `fn` with these `parameters`.
# - `design` has a recipe for each model matrix (see frame-model.R).
# - `group` and `by` are NULL, or the names of the columns that split the rows.
# - `omits` says whether rows that miss data are dropped.
# Reading data completes the recipes, and adds the foreign_class() of each
# column that has one to `classes`.
new_schema <- function(fn, parameters, design = list(), group = NULL, by = NULL,
                       omits = FALSE) {
  list(
    arguments = setdiff(names(formals(fn)), "..."),
    required = required_arguments(fn), parameters = parameters, design = design,
    group = group, by = by, omits = omits, classes = list()
  )
}

check_column_name <- function(name, arg) {
  if (!is.null(name) && !is_string(name)) {
    abort_must_be(name, arg, "the name of a column, as one string")
  }
  name
}

# Which of the columns `in_data` and in the design the function takes. New data
# must have those of the columns from `before`.
argument_columns <- function(schema, in_data, before = NULL) {
  designed <- names(schema$design)
  available <- c(in_data[!in_data %in% designed], designed)
  names <- names(before) %||% match_arguments(schema, available)
  check_takes(names, designed, "design")
  check_has_columns(available, names)
  names
}

# Stops unless the function's `arguments` have all the `names` of `arg`.
check_takes <- function(arguments, names, arg) {
  unused <- setdiff(names, arguments)
  if (length(unused) > 0) {
    abort_argument(
      "{.arg fn} has no argument for {.code {unused}} of {.arg {arg}}."
    )
  }
}

match_arguments <- function(schema, available) {
  start <- schema$parameters$start
  in_prior <- schema$parameters$in_prior
  check_takes(c(schema$arguments, in_prior), names(start), "start")
  both <- intersect(names(start), available)
  if (length(both) > 0) {
    abort_argument(
      "{.code {both}} {?is/are} in both {.arg start} and {.arg data}."
    )
  }
  absent <- setdiff(schema$required, c(names(start), available))
  if (length(absent) > 0) {
    abort_argument(c(
      "The argument{?s} {.code {absent}} of {.arg fn} {?is/are} in neither
       {.arg start} nor {.arg data}.",
      i = "Give {.arg fn} an argument for each parameter, and for each column,
           by its name."
    ))
  }
  names <- intersect(schema$arguments, available)
  twice <- intersect(names, available[duplicated(available)])
  if (length(twice) > 0) {
    abort_argument("{.arg data} has more than one column {.code {twice}}.")
  }
  if (length(names) > max_columns) {
    abort_argument(c(
      "{.arg fn} can take at most {format_count(max_columns)} columns.",
      i = "A matrix of any width counts as one."
    ))
  }
  names
}

# The `columns` of these `names` as R's vectors and matrices, with the completed
# `design` and the `classes`. `p` is the number of parameters.
build_columns <- function(data, names, design = list(), p = 0) {
  some_column <- data[[c(setdiff(names, names(design)), names(data))[1]]]
  columns <- classes <- list()
  for (name in names) {
    if (name %in% names(design)) {
      built <- build_design(design[[name]], data, name, some_column, p)
      design[[name]] <- built$recipe
      columns[[name]] <- built$matrix
    } else {
      columns[name] <- list(clean_column(data[[name]], name))
      classes[[name]] <- foreign_class(standard_column(data[[name]]))
    }
  }
  list(columns = columns, design = design, classes = classes)
}

# The user's formulas, as recipes that have only their `terms`.
check_design <- function(design) {
  is_formula <- function(x) inherits(x, "formula") && length(x) == 2
  if (is.null(design)) {
    return(list())
  }
  if (!is.list(design) || !all(vapply(design, is_formula, NA))) {
    abort_argument(
      "{.arg design} must be a named list of one-sided formulas,
       such as {.code list(x = ~ age + stage)}."
    )
  }
  if (length(design) > 0) check_unique_names(design, "design")
  lapply(design, function(formula) list(terms = formula))
}
