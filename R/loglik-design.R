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

# The model matrix, and its recipe (see frame-model.R). `some_column` counts the rows
# for a formula with no variables. The model has this many `parameters`.
build_design <- function(recipe, data, name, some_column, parameters = 0) {
  if (!is.data.frame(data) && length(all.vars(recipe$terms)) == 0) {
    data <- data.frame(row = seq_len(NROW(some_column)))
  }
  is_new <- is.null(recipe$columns)
  is_limited <- is_new && parameters > 0
  built <- follow_recipe(
    recipe, data, paste0("`", name, "` of `design`"),
    most = if (is_limited) max(parameters, max_coefficients) else Inf
  )
  if (!is.null(attr(stats::terms(built$frame), "offset"))) {
    abort_argument(c(
      "The formula for {.code {name}} has an offset, which is no column.",
      i = "Add it to the linear predictor in {.arg fn}."
    ))
  }
  if (is_new) recipe <- new_recipe(built$frame, built$matrix, data)
  list(matrix = built$matrix, recipe = recipe)
}
