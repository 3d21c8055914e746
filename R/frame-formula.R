# The formula interface of the ready-made models.

# The arguments that are looked for in the data first, as in glm().
row_arguments <- c("subset", "weights", "offset", "etastart", "mustart")

# A ready-made model's inputs: its `frame`, the code of its `extras`, and
# its `contrasts`. The variables that are only for `grouping` may have any
# number of levels, and the factors named `whole` keep their unused levels.
read_formula <- function(formula, data, call, na_action, contrasts, env,
                         grouping = NULL, whole = NULL) {
  formula <- as_model_formula(formula, env)
  check_model_data(data)
  na_action <- as_na_action(na_action, env)
  contrasts <- if (!is.null(contrasts)) check_named_list(contrasts, "contrasts")
  frame <- read_frame(formula, data, call, na_action, whole)
  check_frame(frame, formula, grouping)
  list(frame = frame, extras = extras_of(call), contrasts = contrasts)
}

as_model_formula <- function(formula, env) {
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
  formula
}

check_model_data <- function(data) {
  has_columns <- is.null(data) || is.list(data) || is.environment(data)
  if (!has_columns || inherits(data, "cuda_shards")) {
    abort_must_be(data, "data", "a data frame")
  }
}

extras_of <- function(call) as.list(call)[names(call) %in% row_arguments]

read_frame <- function(formula, data, call, na_action, whole = NULL) {
  # na.omit() takes longer than a fit, even with nothing to omit.
  omit <- function(frame) if (anyNA(frame)) na_action(frame) else frame
  frame <- building("the model frame", model_frame(
    model_terms(formula, data), data, extras_of(call),
    na.action = omit
  ))
  terms <- stats::terms(frame)
  frame[which(!is_used_variable(terms))] <- NULL
  `attr<-`(without_unused_levels(frame, whole), "terms", used_terms(terms))
}

# model.frame() takes ten times as long to find that there are none.
without_unused_levels <- function(frame, whole = NULL) {
  for (i in which(vapply(frame, is.factor, NA) & !names(frame) %in% whole)) {
    x <- frame[[i]]
    if (all(tabulate(x, nlevels(x)) > 0)) next
    frame[[i]] <- x[, drop = TRUE]
    if (!identical(attr(frame[[i]], "contrasts"), attr(x, "contrasts"))) {
      cli::cli_warn(
        "{.code {names(frame)[i]}} has unused levels, so its contrasts were
         dropped."
      )
    }
  }
  frame
}

# The `inputs` with their model `matrix`, which may be indexed, and its
# `recipe`.
with_matrix <- function(inputs, data, build = formula_matrix) {
  frame <- inputs$frame
  inputs$matrix <- building("the model matrix", build(frame, inputs$contrasts))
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

check_frame <- function(frame, formula, grouping = NULL) {
  if (nrow(frame) == 0) {
    abort_argument(c(
      "There are no rows of {.code {all.vars(formula)}} to fit.",
      i = if (length(attr(frame, "na.action")) > 0) "Each has a missing value."
    ))
  }
  for (name in setdiff(names(frame)[-1], paste0("(", row_arguments, ")"))) {
    x <- frame[[name]]
    if (!is.factor(x) && !is.character(x) || name %in% grouping) next
    levels <- count_levels(x)
    if (levels < 2) {
      abort_argument(
        "{.code {name}} has {levels} level{?s}, and must have at least 2."
      )
    }
    if (is.character(x) && levels > max(max_coefficients, length(x) / 2)) {
      abort_argument(c(
        "{.code {name}} has {format_count(levels)} levels in
         {format_count(length(x))} rows.",
        i = "It is text. Is it a number? If not, make it a factor."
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
