# The formula interface of the ready-made models.

# The arguments that are looked for in the data first, as in glm().
row_arguments <- c("subset", "weights", "offset", "etastart", "mustart")

# A ready-made model's inputs: its `frame`, the code of its `extras`, its
# `contrasts`, and the `width` of its matrix.
read_formula <- function(formula, data, call, na_action, contrasts, env) {
  if (is_string(formula)) {
    formula <- with_classed_errors(
      stats::as.formula(formula, env),
      "{.arg formula} can't be {describe(formula)}."
    )
  }
  if (!inherits(formula, "formula") || length(formula) != 3) {
    abort_argument(
      "{.arg formula} must be a formula with a response, such as {.code y ~ x}."
    )
  }
  has_columns <- is.null(data) || is.list(data) || is.environment(data)
  if (!has_columns || inherits(data, "cuda_shards")) {
    abort_must_be(data, "data", "a data frame")
  }
  na_action <- as_na_action(na_action, env)
  contrasts <- if (!is.null(contrasts)) check_named_list(contrasts, "contrasts")
  frame <- read_frame(formula, data, call, na_action)
  check_frame(frame, formula)
  list(
    frame = frame, extras = extras_of(call), contrasts = contrasts,
    width = matrix_width(frame, contrasts)
  )
}

extras_of <- function(call) as.list(call)[names(call) %in% row_arguments]

read_frame <- function(formula, data, call, na_action) {
  # na.omit() takes longer than a fit, even with nothing to omit.
  omit <- function(frame) if (anyNA(frame)) na_action(frame) else frame
  frame <- building("the model frame", model_frame(
    model_terms(formula, data), data, extras_of(call),
    na.action = omit, drop.unused.levels = TRUE
  ))
  terms <- stats::terms(frame)
  frame[which(!is_used_variable(terms))] <- NULL
  `attr<-`(frame, "terms", used_terms(terms))
}

# The `inputs` with their model `matrix` and its `recipe`. Each column has a
# coefficient in so many linear `predictors`.
with_matrix <- function(inputs, data, predictors = 1) {
  check_width(inputs$width * predictors)
  frame <- inputs$frame
  inputs$matrix <- building(
    "the model matrix", frame_matrix(frame, inputs$contrasts)
  )
  inputs$recipe <- new_recipe(frame, inputs$matrix, data, inputs$extras$offset)
  inputs
}

as_na_action <- function(x, env) {
  action <- if (is_string(x) && nzchar(x)) {
    get0(x, env, "function") %||% get0(x, asNamespace("stats"), "function")
  } else {
    x %||% stats::na.pass
  }
  if (!is.function(action)) {
    abort_must_be(
      x, "na.action", "a function such as {.fn na.omit}, or its name"
    )
  }
  action
}

check_frame <- function(frame, formula) {
  if (nrow(frame) == 0) {
    abort_argument(c(
      "There are no rows of {.code {all.vars(formula)}} to fit.",
      i = if (length(attr(frame, "na.action")) > 0) "Each has a missing value."
    ))
  }
  for (name in setdiff(names(frame)[-1], paste0("(", row_arguments, ")"))) {
    x <- frame[[name]]
    if (!is.factor(x) && !is.character(x)) next
    levels <- count_levels(x)
    if (levels > max_coefficients || levels < 2) {
      abort_argument(c(
        "{.code {name}} has {format_count(levels)} {cli::qty(levels)}level{?s},
         and must have from 2 to {format_count(max_coefficients)}.",
        i = if (is.character(x) && levels > 1) "It is text. Is it a number?"
      ))
    }
  }
}

# The numbers of one of the `row_arguments`, or NULL if it wasn't given. Those
# of `offset` are added to the formula's own offsets.
frame_numbers <- function(inputs, arg, least = -Inf) {
  frame <- inputs$frame
  code <- inputs$extras[[arg]]
  name <- if (is.language(code)) paste(arg, "=", short_call(code)) else arg
  given <- which(names(frame) == paste0("(", arg, ")"))
  names <- replace(names(frame), given, name)
  parts <- c(if (arg == "offset") attr(stats::terms(frame), "offset"), given)
  Reduce(`+`, lapply(parts, function(i) {
    as_row_numbers(frame[[i]], names[i], nrow(frame), row.names(frame), least)
  }))
}

# What a fit keeps of with_matrix()'s `inputs`: its `terms`, `recipe`, the rows
# that were `omitted`, and with the data its `frame` and any `row_names`.
keep_formula <- function(inputs, data, call, keep_data) {
  frame <- inputs$frame
  terms <- stats::terms(frame)
  recipe <- keep_recipe(
    inputs$recipe, names(data), nrow(frame), keep_data, inputs$extras["offset"]
  )
  omitted <- attr(frame, "na.action")
  if (!keep_data) {
    environment(terms) <- environment(recipe$terms)
    return(list(terms = terms, recipe = recipe, omitted = unname(omitted)))
  }
  if (!identical(environment(terms), globalenv())) {
    terms <- keep_call_terms(
      terms, names(data), nrow(frame), inputs$extras, call$data
    )
  }
  parts <- attributes(frame)
  parts$terms <- terms
  parts$row.names <- .row_names_info(frame, 0L) # compact, if they are 1 to n
  row_names <- NULL
  if (is.character(parts$row.names)) {
    row_names <- until_saved(
      list(kept = parts$row.names, omitted = names(omitted))
    )
    parts$row.names <- setdiff(seq_len(nrow(frame) + length(omitted)), omitted)
    parts$na.action <- omitted <- stats::setNames(omitted, omitted)
  }
  columns <- lapply(frame, function(x) own_copy(without_row_names(x)))
  list(
    terms = terms, recipe = recipe, omitted = omitted,
    frame = `attributes<-`(columns, parts), row_names = row_names
  )
}

# Row names can identify people, so a fit has them only until it is saved. This
# gives `x` those of the rows that were "kept" or "omitted".
with_row_names <- function(x, fit, which = "kept") {
  names <- unless_saved(.subset2(fit, "row_names"))[[which]]
  if (is.null(names)) {
    x
  } else if (is.null(dim(x))) {
    `names<-`(x, names)
  } else {
    `rownames<-`(x, names)
  }
}

omitted_rows <- function(fit) {
  with_row_names(.subset2(fit, "na.action"), fit, "omitted")
}
