# Reads the formulas of a mixed model, as lme4 and glmmTMB write them.

# The model that the formulas of its *parts* describe. Those are "cond" for the
# mean, "zi" for zero inflation and "disp" for the dispersion. The result has
# - `parts`, each with the code of its `fixed` terms. An empty one is left out.
# - `terms`, which are random. Each has its `part`, its `structure`, the code of
#   its `coefficients`, its `group`, the `variables` of that, and a `name`.
read_mixed_formulas <- function(formulas, data) {
  model <- list(parts = list(), terms = list())
  for (part in names(formulas)) {
    formula <- formulas[[part]]
    split <- split_bars(formula[[length(formula)]])
    formula[[length(formula)]] <- split$fixed %||% 1
    fixed <- building("the model frame", fixed_code(formula, data))
    terms <- lapply(split$bars, random_terms, part = part)
    terms <- unlist(terms, recursive = FALSE)
    is_empty <- length(terms) == 0 && length(all.vars(fixed)) == 0 &&
      attr(terms_of(fixed), "intercept") == 0
    if (is_empty && part != "cond") next
    names <- make.unique(vapply(terms, `[[`, "", "group"))
    model$parts[[part]] <- list(fixed = fixed)
    terms <- Map(c, terms, name = names, USE.NAMES = FALSE)
    model$terms <- c(model$terms, terms)
  }
  model
}

fixed_code <- function(formula, data) {
  if ("." %in% all.vars(formula)) {
    formula <- stats::formula(used_terms(model_terms(formula, data)))
  }
  formula[[length(formula)]]
}

# They serve only for a frame that is already built.
terms_of <- function(code) {
  stats::terms(stats::as.formula(call("~", code), baseenv()))
}

variables_in <- function(code) arguments_of(attr(terms_of(code), "variables"))

# As a model frame names its columns.
variable_names <- function(variables) {
  vapply(unname(variables), FUN.VALUE = "", function(x) {
    deparse1(x, backtick = !is.symbol(x))
  })
}

is_bar <- function(code) rlang::is_call(code, c("|", "||"))

# A list of the `fixed` code, or NULL for none, and the random terms as `bars`.
split_bars <- function(code) {
  if (rlang::is_call(code, c("+", "-"), n = 2)) {
    left <- split_bars(code[[2]])
    is_sum <- rlang::is_call(code, "+")
    right <- if (is_sum) split_bars(code[[3]]) else list(fixed = code[[3]])
    fixed <- if (is.null(right$fixed)) {
      left$fixed
    } else if (is.null(left$fixed) && is_sum) {
      right$fixed
    } else {
      as.call(list(code[[1]], left$fixed %||% 1, right$fixed))
    }
    return(list(fixed = fixed, bars = c(left$bars, right$bars)))
  }
  is_wrapped <- is.call(code) && length(code) == 2 && is_bar(code[[2]])
  if (is_bar(code) || is_wrapped && !rlang::is_call(code, "I")) {
    return(list(bars = list(if (is_wrapped) code else call("(", code))))
  }
  if (rlang::is_call(code, "(") && has_bars(code)) {
    return(split_bars(code[[2]]))
  }
  if (has_bars(code)) {
    abort_argument(c(
      "{.code {short_call(code)}} has a random term within another term.",
      i = "Add each on its own, as in {.code y ~ x + (x | g)}."
    ))
  }
  list(fixed = code)
}

has_bars <- function(code) {
  is_bar(code) || rlang::is_call(code, c("(", "+", "-", "*", ":", "/", "^")) &&
    any(vapply(arguments_of(code), has_bars, NA))
}

# The terms that one bar stands for.
random_terms <- function(code, part) {
  bar <- code[[2]]
  structure <- deparse1(code[[1]])
  if (structure == "(") {
    structure <- if (rlang::is_call(bar, "||")) "diag" else "us"
  }
  if (!structure %in% c("us", "diag", "ar1")) {
    abort_argument(c(
      "The covariance structure of {.code {short_call(code)}} isn't supported.",
      i = "Use {.code |}, {.code ||} or {.fn ar1}, or write any other as the
           {.arg prior} of a {.fn cuda_loglik}."
    ))
  }
  lapply(nested_groups(bar[[3]]), function(group) {
    list(
      part = part, structure = structure, coefficients = bar[[2]],
      group = deparse1(group), variables = crossed_variables(group)
    )
  })
}

# `a / b` is `b:a` and `a`.
nested_groups <- function(code) {
  if (rlang::is_call(code, "(")) {
    nested_groups(code[[2]])
  } else if (rlang::is_call(code, "/")) {
    outer <- nested_groups(code[[2]])
    within <- function(inner) call(":", inner, outer[[1]])
    c(lapply(nested_groups(code[[3]]), within), outer)
  } else {
    list(code)
  }
}

crossed_variables <- function(code) {
  if (rlang::is_call(code, c("(", ":"))) {
    return(unlist(lapply(unname(arguments_of(code)), crossed_variables)))
  }
  if (!is.language(code) || rlang::is_call(code, c("+", "-", "*", "/", "|"))) {
    abort_argument(c(
      "{.code {short_call(code)}} can't be the grouping factor of a term.",
      i = "Give each factor its own term, as in {.code (1 | a) + (1 | b)}."
    ))
  }
  list(code)
}

# The variables that these parts and terms need. Those that are only for
# `grouping` may have any levels in new data.
model_variables <- function(parts, terms) {
  codes <- c(lapply(parts, `[[`, "fixed"), lapply(terms, `[[`, "coefficients"))
  coded <- unique(unlist(lapply(unname(codes), variables_in)))
  all <- unique(c(coded, unlist(lapply(terms, `[[`, "variables"))))
  grouping <- setdiff(variable_names(all), variable_names(coded))
  list(all = all, grouping = grouping)
}

# A formula of just these variables.
formula_of_variables <- function(variables, env, response = NULL) {
  add <- function(sum, x) call("+", sum, x)
  sides <- c(response, Reduce(add, variables, 1))
  stats::as.formula(as.call(c(quote(`~`), sides)), env)
}
