# A design for shards that no process sees together.
#
# A worker computes the variables that surely depend on one row alone. The
# others, such as poly(x, 2), are computed here from whole columns, and each
# worker gets its rows of them as one more column. A new recipe (see frame-model.R)
# is then made from a few of each worker's rows, which have every level of every
# factor.

# The `recipe` for the model, and the one `for_workers`.
share_design <- function(recipe, name, source, parameters) {
  what <- paste0("`", name, "` of `design`")
  columns <- names(source$examples)
  check_has_columns(columns, recipe$columns)
  is_new <- is.null(recipe$columns)
  terms <- building(what, model_terms(recipe$terms, source$examples))
  terms <- used_terms(terms)
  whole <- function(code) {
    whole_variable(code, terms, source, recipe$times, what)
  }
  if (is_new) building(what, check_no_bars(terms, whole))
  fixed <- sent <- variables_code(terms)
  for (i in seq_along(fixed)[-1]) {
    if (is_by_row(fixed[[i]], source$examples, environment(terms))) next
    values <- whole(fixed[[i]])
    if (is_new) fixed[[i]] <- stats::makepredictcall(values, fixed[[i]])
    column <- paste(".variable", i, "of", name)
    send_column(source, column, building(what, clean_variable(values)))
    sent[[i]] <- as.name(column)
  }
  attr(terms, "predvars") <- sent
  terms <- capture_terms(terms, columns)
  if (is_new) {
    recipe <- sampled_recipe(terms, name, source, parameters)
    attr(recipe$terms, "predvars") <- fixed
  }
  for_workers <- recipe
  for_workers$terms <- terms
  for_workers$contrasts <- portable_contrasts(recipe)
  list(recipe = recipe, for_workers = for_workers)
}

# A recipe may name a function that only this process has.
portable_contrasts <- function(recipe) {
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

# A factor() has only a worker's levels, so nothing may be computed from it.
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

whole_variable <- function(code, terms, source, times, what) {
  used <- used_columns(source$examples, code)
  mask <- data_mask(gather_columns(source, used), environment(terms))
  building(what, {
    values <- evaluate_variable(code, mask, times)
    if (NROW(values) != sum(as.double(lengths(source$rows)))) {
      stop(quote_code(list(code)), " doesn't have an element for each row.")
    }
    values
  })
}

send_column <- function(source, name, values) {
  ask_workers(source$workers, "hold_column", function(worker) {
    rows <- source$rows[[worker$number]]
    list(source$holding$id, name, take_rows(values, rows))
  })
}

sampled_recipe <- function(terms, name, source, parameters) {
  pieces <- ask_sources(source, "sample_held_shards", terms, name)
  examples <- lapply(pieces[[1]]$columns, take_rows, integer())
  data <- bind_shards(pieces, examples)
  build_design(list(terms = terms), data, name, data[[1]], parameters)$recipe
}

# The rest runs on workers.

hold_column <- function(id, name, values) {
  data <- as.list(held(id)$data)
  data[[name]] <- values
  hold(id, list(data = as_frame(data)))
}

sample_held_shards <- function(id, terms, name) {
  data <- held(id)$data
  frame <- building(
    paste0("`", name, "` of `design`"),
    model_frame(terms, data, na.action = NULL)
  )
  has_levels <- function(x) is.factor(x) || is.character(x)
  firsts <- lapply(Filter(has_levels, frame), function(x) which(!duplicated(x)))
  rows <- unique(c(1, unlist(firsts)))
  list(rows = length(rows), columns = lapply(data, take_rows, rows))
}
