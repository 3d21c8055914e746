# The formula interface of the ready-made models.

# The `frame`, `matrix` and `recipe` of a ready-made model. As in glm(), the
# `call`'s subset, weights and offset are looked for in the data first.
read_formula <- function(formula, data, call, na_action, contrasts, env) {
  if (is_string(formula)) formula <- parsed_formula(formula, env)
  if (!inherits(formula, "formula") || length(formula) != 3) {
    abort_argument(
      "{.arg formula} must be a formula with a response, such as {.code y ~ x}."
    )
  }
  is_data <- is.null(data) || is.list(data) || is.environment(data)
  if (!is_data || inherits(data, "cuda_shards")) {
    abort_argument("{.arg data} must be a data frame, not {describe(data)}.")
  }
  if (!is.null(na_action)) na_action <- as_na_action(na_action, env)
  contrasts <- if (!is.null(contrasts)) check_named_list(contrasts, "contrasts")
  extras <- as.list(call)[names(call) %in% c("subset", "weights", "offset")]
  clean <- data
  if (is.list(data)) {
    used <- do.call(used_columns, c(list(data, formula), extras), quote = TRUE)
    clean <- clean_variables(data, used)
  }
  # na.omit() takes longer than a fit, even with nothing to omit.
  omit <- function(frame) {
    is_needed <- anyNA(frame) && !is.null(na_action)
    if (is_needed) na_action(frame) else frame
  }
  request <- rlang::call2(
    quote(stats::model.frame), quote(formula), quote(data), !!!extras,
    na.action = omit, drop.unused.levels = TRUE
  )
  frame <- building("the model frame", with_durations(
    clean, c(formula, extras), function(data) eval(request)
  ))
  frame <- clean_variables(frame, names(frame))
  check_frame(frame, formula)
  x <- building(
    "the model matrix",
    stats::model.matrix(stats::terms(frame), frame, contrasts)
  )
  list(
    frame = frame, matrix = x,
    recipe = new_recipe(frame, x, data, extras$offset), extras = extras
  )
}

parsed_formula <- function(text, env) {
  with_classed_errors(
    stats::as.formula(text, env), "{.arg formula} can't be {describe(text)}."
  )
}

as_na_action <- function(x, env) {
  action <- if (is_string(x) && nzchar(x)) {
    get0(x, env, "function") %||% get0(x, asNamespace("stats"), "function")
  } else {
    x %||% stats::na.pass
  }
  if (!is.function(action)) {
    abort_argument(
      "{.arg na.action} must be a function such as {.fn na.omit}, or its name,
       not {describe(x)}."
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
  for (name in setdiff(names(frame)[-1], c("(weights)", "(offset)"))) {
    x <- frame[[name]]
    if (!is.factor(x) && !is.character(x)) next
    levels <- if (is.factor(x)) nlevels(x) else length(unique(x))
    if (levels > max_coefficients || levels < 2) {
      abort_argument(c(
        "{.code {name}} has {format_count(levels)} {cli::qty(levels)}level{?s},
         and must have from 2 to {format_count(max_coefficients)}.",
        i = if (is.character(x) && levels > 1) "It is text. Is it a number?"
      ))
    }
  }
}

frame_weights <- function(model) {
  frame <- model$frame
  as_row_numbers(
    frame[["(weights)"]], name_of(model$extras$weights, "weights"),
    nrow(frame), row.names(frame), 0
  )
}

frame_offset <- function(frame, code) {
  parts <- c(
    attr(stats::terms(frame), "offset"), which(names(frame) == "(offset)")
  )
  names <- replace(
    names(frame), names(frame) == "(offset)", name_of(code, "offset")
  )
  Reduce(`+`, lapply(parts, function(i) {
    as_row_numbers(frame[[i]], names[i], nrow(frame), row.names(frame))
  }))
}

# What to call an argument that was written as `code`.
name_of <- function(code, arg) {
  if (is.language(code)) paste(arg, "=", short_call(code)) else arg
}

# What a fit keeps of read_formula()'s `model`: `terms`, `recipe` and `omitted`.
keep_formula <- function(model, data, call, keep_data) {
  omitted <- attr(model$frame, "na.action")
  terms <- stats::terms(model$frame)
  recipe <- model$recipe
  recipe$terms <- capture_terms(
    recipe$terms, names(data),
    rows = if (!keep_data) nrow(model$frame), also = model$extras["offset"]
  )
  if (!keep_data) {
    names(omitted) <- NULL
    environment(terms) <- environment(recipe$terms)
  } else if (!identical(environment(terms), globalenv())) {
    # Other packages evaluate the call again here, to reach more of the data.
    columns <- setdiff(names(data), all.vars(call$data))
    terms <- capture_terms(terms, columns, also = c(model$extras, call$data))
  }
  list(terms = terms, recipe = recipe, omitted = omitted)
}
