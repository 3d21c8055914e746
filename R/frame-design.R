# The model matrices of a likelihood's `design`.

design_name <- function(name) paste0("`", name, "` of `design`")

# The model `matrix`, and its complete `recipe`. `some_column` counts the rows
# for a formula with no variables. The model has this many `parameters`.
build_design <- function(recipe, data, name, some_column, parameters = 0) {
  if (!is.data.frame(data) && length(all.vars(recipe$terms)) == 0) {
    data <- data.frame(row = seq_len(NROW(some_column)))
  }
  is_new <- is.null(recipe$columns)
  is_limited <- is_new && parameters > 0
  build <- function(frame, contrasts) {
    is_packed <- if (is_new) {
      identical(matrix_width(frame, contrasts), recipe$coefficients$rows)
    } else {
      !is.null(recipe$packing)
    }
    (if (is_packed) packed_matrix else frame_matrix)(frame, contrasts)
  }
  built <- follow_recipe(
    recipe, data, design_name(name),
    build = build,
    most = if (is_limited) max(parameters, max_coefficients) else Inf
  )
  if (!is.null(attr(stats::terms(built$frame), "offset"))) {
    abort_argument(c(
      "The formula for {.code {name}} has an offset, which is no column.",
      i = "Add it to the linear predictor in {.arg fn}."
    ))
  }
  if (is_new) {
    recipe <- c(
      new_recipe(built$frame, built$matrix, data),
      list(coefficients = recipe$coefficients)
    )
  }
  list(matrix = built$matrix, recipe = recipe)
}

# A design for rows that no process sees together. The result has the `recipe`,
# and the `remote` one that the processes follow.
#
# Each process computes the variables that surely depend on one row alone. The
# others, such as poly(x, 2), are computed here from whole columns, and are sent
# as one more column. A new recipe is then made from a few rows that have every
# level of every factor.
#
# The `table` has `examples` of its columns, and its number of `rows`.
# `gather(names)` brings whole columns here, `add(name, values)` sends one, and
# `sample(terms, name)` joins each process's rows_with_all_levels().
distributed_design <- function(recipe, name, table, parameters) {
  what <- design_name(name)
  columns <- names(table$examples)
  check_has_columns(columns, recipe$columns)
  is_new <- is.null(recipe$columns)
  terms <- used_terms(building(what, model_terms(recipe$terms, table$examples)))
  whole <- function(code) whole_variable(code, terms, table, recipe$times, what)
  if (is_new) building(what, check_no_bars(terms, whole))
  fixed <- sent <- variables_code(terms)
  for (i in seq_along(fixed)[-1]) {
    if (is_by_row(fixed[[i]], table$examples, environment(terms))) next
    values <- whole(fixed[[i]])
    if (is_new) fixed[[i]] <- stats::makepredictcall(values, fixed[[i]])
    column <- paste(".variable", i, "of", name)
    table$add(column, building(what, clean_variable(values)))
    sent[[i]] <- as.name(column)
  }
  attr(terms, "predvars") <- sent
  terms <- self_contained_terms(terms, columns)
  if (is_new) {
    few <- table$sample(terms, name)
    recipe$terms <- terms
    recipe <- build_design(recipe, few, name, few[[1]], parameters)$recipe
    attr(recipe$terms, "predvars") <- fixed
  }
  remote <- recipe
  remote$terms <- terms
  remote$contrasts <- explicit_contrasts(recipe)
  list(recipe = recipe, remote = remote)
}

whole_variable <- function(code, terms, table, times, what) {
  used <- used_columns(table$examples, code)
  mask <- data_mask(table$gather(used), environment(terms))
  building(what, {
    values <- evaluate_variable(code, mask, times)
    if (NROW(values) != table$rows) {
      stop(quote_code(list(code)), " doesn't have an element for each row.")
    }
    values
  })
}

# The number of `rows` and the `columns` of a few rows of `data`, which have all
# its levels of each factor in the `terms`.
rows_with_all_levels <- function(data, terms, name) {
  frame <- building(
    design_name(name), model_frame(terms, data, na.action = NULL)
  )
  firsts <- lapply(Filter(has_levels, frame), function(x) which(!duplicated(x)))
  rows <- unique(c(1, unlist(firsts)))
  list(rows = length(rows), columns = lapply(data, take_rows, rows))
}

# A recipe may name a function for contrasts that only this process has. Those
# are replaced by their matrices.
explicit_contrasts <- function(recipe) {
  contrasts <- recipe$contrasts
  for (name in names(Filter(is.character, contrasts))) {
    if (contrasts[[name]] %in% getNamespaceExports("stats")) next
    x <- factor(levels = recipe$levels[[name]] %||% c(FALSE, TRUE))
    attr(x, "contrasts") <- contrasts[[name]]
    contrasts[[name]] <- stats::contrasts(x)
  }
  contrasts
}

elementwise_functions <- c(
  "(", "I", "+", "-", "*", "/", "^", "%%", "%/%", "==", "!=", "<", "<=", ">",
  ">=", "!", "&", "|", "abs", "sign", "floor", "ceiling", "round", "sqrt",
  "exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tanh",
  "plogis", "qlogis", "pmin", "pmax", "is.na", "as.numeric", "as.integer"
)

# Whether each row's value of `code` surely depends on that row alone. A
# factor() would have only one process's levels, so it must be outermost.
is_by_row <- function(code, examples, env, is_outermost = TRUE) {
  if (!is.call(code)) {
    column <- if (is.symbol(code)) examples[[as.character(code)]]
    if (!is.null(column)) {
      return(is_outermost || acts_by_row(column))
    }
    value <- if (is.symbol(code)) get0(as.character(code), env) else code
    is_scalar <- is.atomic(value) && length(value) == 1
    return(!is_outermost && is_scalar && acts_by_row(value))
  }
  name <- deparse1(code[[1]])
  known <- c(
    elementwise_functions,
    if (is_outermost && length(code) == 2) c("factor", "as.factor")
  )
  name %in% known &&
    is_r_own(list(name = name, value = get0(name, env, "function"))) &&
    all(vapply(as.list(code)[-1], is_by_row, NA, examples, env, FALSE))
}

# Other classes' methods may look at every element. Date-times do, to choose the
# units of their differences and the format of their labels.
acts_by_row <- function(x) {
  !is.object(x) || inherits(x, c("factor", "Date", "difftime"))
}
