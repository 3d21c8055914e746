# Model frames and matrices, for a `design` and for the ready-made models.
#
# A recipe is what it takes to build the same matrix columns from new data. It
# has the `terms` with their knots, the data's `columns` that those use, the
# units of the `times` among them, and the `levels` and `contrasts` of factors.
# If the matrix is packed, it has the `packing` (see frame-packed.R).

# The most parameters of which a dense Hessian can be computed.
max_coefficients <- 5000

check_width <- function(coefficients, most = max_coefficients) {
  if (coefficients >= most) {
    abort_argument(
      "The model has {format_count(coefficients)} coefficients, and must have
       under {format_count(most)}."
    )
  }
}

# The terms of `formula`, where a dot stands for the other columns of `data`.
model_terms <- function(formula, data) {
  columns <- if (is.list(data) && "." %in% all.vars(formula)) {
    structure(lapply(data, function(x) logical()), class = "data.frame")
  }
  terms <- stats::terms(formula, data = columns)
  environment(terms) <- environment(formula) %||% globalenv()
  without_source(terms)
}

# As model.frame(), which takes the `...`. `extras` has the code of arguments
# such as `subset`.
model_frame <- function(terms, data, extras = list(), recipe = NULL, ...) {
  mask <- data_mask(data, environment(terms))
  evaluate <- function(code) evaluate_variable(code, mask, recipe$times)
  clean <- function(x, code) clean_variable(x, short_call(code))
  code <- as.list(variables_code(terms))[-1]
  is_new <- is.null(attr(terms, "predvars"))
  if (is_new) check_no_bars(terms, evaluate)
  values <- lapply(code, evaluate)
  if (is_new) code <- Map(stats::makepredictcall, values, code)
  values <- Map(clean, values, code)
  if (!is.null(recipe$contrasts)) {
    # The recipe has its own, and model.frame() would warn of dropping these.
    is_factor <- vapply(values, is.factor, NA)
    values[is_factor] <- lapply(values[is_factor], `attr<-`, "contrasts", NULL)
  }
  extras <- Map(clean, lapply(extras, evaluate), extras)

  frame <- eval(rlang::call2(
    quote(stats::model.frame), quote(with_values(terms, values)), quote(data),
    !!!extras, ...,
    xlev = recipe$levels
  ))
  attr(attr(frame, "terms"), "predvars") <- as.call(c(quote(list), code))
  frame
}

variables_code <- function(terms) {
  attr(terms, "predvars") %||% attr(terms, "variables")
}

# Terms whose variables have these values, whatever the data.
with_values <- function(terms, values) {
  `attr<-`(terms, "predvars", as.call(c(quote(list), unname(values))))
}

# R takes `(1 | g)` for a logical "or", which is TRUE in every row.
check_no_bars <- function(terms, evaluate) {
  variables <- as.list(attr(terms, "variables"))[-1]
  is_logical <- function(code) {
    x <- if (is.language(code)) clean_variable(evaluate(code))
    is.logical(x) || is.numeric(x) && all(x == 0 | x == 1, na.rm = TRUE)
  }
  for (code in variables[seq_along(variables) != attr(terms, "response")]) {
    is_bar <- rlang::is_call(code, "||") || rlang::is_call(code, "|") &&
      !(is_logical(code[[2]]) && is_logical(code[[3]]))
    is_series <- rlang::is_call(code, "ar1") && rlang::is_call(code[[2]], "|")
    if (is_bar || is_series) {
      abort_argument(c(
        "The term {.code {short_call(code)}} looks like a random effect, which
         this formula can't have.",
        i = "{.fn cuda_glmm} fits mixed models. For a logical {.q or}, use
             {.fn I}."
      ))
    }
  }
}

# In `y ~ . - name`, `name` is among the variables, and isn't used.
is_used_variable <- function(terms) {
  factors <- attr(terms, "factors")
  used <- c(
    attr(terms, "response"), attr(terms, "offset"),
    if (length(factors) > 0) which(rowSums(factors) > 0)
  )
  seq_len(length(attr(terms, "variables")) - 1) %in% used
}

used_terms <- function(terms) {
  is_used <- is_used_variable(terms)
  if (all(is_used)) {
    return(terms)
  }
  parts <- attributes(terms)
  parts$variables <- parts$variables[c(TRUE, is_used)]
  parts$predvars <- parts$predvars[c(TRUE, is_used)]
  parts$dataClasses <- parts$dataClasses[-which(!is_used)]
  parts$offset <- if (!is.null(parts$offset)) cumsum(is_used)[parts$offset]
  if (length(parts$factors) > 0) {
    parts$factors <- parts$factors[is_used, , drop = FALSE]
  }
  `attributes<-`(stats::terms(stats::formula(terms), simplify = TRUE), parts)
}

# As model.matrix(). Terms that are just numbers are copied with all threads and
# huge pages, since R would take a good part of a GPU fit's time.
frame_matrix <- function(frame, contrasts) {
  terms <- stats::terms(frame)
  labels <- attr(terms, "term.labels")
  is_plain <- function(x) is.numeric(x) && is.null(attributes(x))
  response <- names(frame)[attr(terms, "response")]
  columns <- .subset(frame, setdiff(labels, response))
  if (length(contrasts) > 0 || length(labels) == 0 ||
    sum(vapply(columns, is_plain, NA)) < length(labels)) {
    return(stats::model.matrix(terms, frame, contrasts))
  }
  has_intercept <- attr(terms, "intercept") > 0
  names <- c(if (has_intercept) "(Intercept)", labels)
  cpp_model_matrix(
    lapply(columns, as.double), nrow(frame), list(row.names(frame), names),
    seq_along(names) - has_intercept
  )
}

used_columns <- function(data, ...) {
  used <- unlist(lapply(list(...), all.vars))
  if ("." %in% used) names(data) else intersect(used, names(data))
}

# For the model matrix `x` of a `frame`. `offset` is the code of that argument.
new_recipe <- function(frame, x, data, offset = NULL) {
  terms <- stats::delete.response(stats::terms(frame))
  columns <- intersect(all.vars(terms), names(data) %||% character())
  offset_columns <- used_columns(data, offset)
  used <- rlang::set_names(c(columns, offset_columns))
  times <- lapply(used, function(name) time_of(data[[name]]))
  list(
    terms = terms, columns = columns, offset_columns = offset_columns,
    times = Filter(length, times), levels = stats::.getXlevels(terms, frame),
    contrasts = attr(x, "contrasts"), packing = attr(x, "packing")
  )
}

# The `frame` and `matrix` of `data`, with every row. `what` names the matrix,
# which may have at `most` so many columns, and which `build` makes.
follow_recipe <- function(recipe, data, what, arg = "data", most = Inf,
                          build = frame_matrix) {
  # model.frame() would look for them in the formula's environment.
  check_has_columns(names(data), recipe$columns, arg)
  building(what, {
    terms <- used_terms(model_terms(recipe$terms, data))
    frame <- model_frame(terms, data, recipe = recipe, na.action = NULL)
    # A number can stand for a time.
    classes <- attr(terms, "dataClasses")
    is_number <- vapply(frame, is.numeric, NA)[names(classes)]
    is_lenient <- classes == "other" & is_number
    if (!is.null(classes)) stats::.checkMFClasses(classes[!is_lenient], frame)
    if (is.data.frame(data) && nrow(frame) != nrow(data)) {
      stop("Its variables don't all come from `", arg, "`.")
    }
    width <- if (most < Inf) matrix_width(frame, recipe$contrasts)
    if (isTRUE(width > most)) {
      stop(
        "It would have ", format_count(width), " columns. With over ",
        format_count(max_coefficients), ", `start` needs as many coefficients."
      )
    }
    list(frame = frame, matrix = build(frame, recipe$contrasts))
  })
}

new_rows <- function(recipe, newdata, build = frame_matrix) {
  if (!is.list(newdata)) abort_must_be(newdata, "newdata", "a data frame")
  follow_recipe(recipe, newdata, "the model matrix", "newdata", build = build)
}

# The values of the `code` of a fit's argument `offset`, for so many new `rows`.
new_offset <- function(recipe, code, newdata, rows) {
  check_has_columns(names(newdata), recipe$offset_columns, "newdata")
  building("the offset", {
    mask <- data_mask(newdata, environment(recipe$terms))
    offset <- clean_variable(evaluate_variable(code, mask, recipe$times))
    if (length(offset) != rows) {
      stop("`", short_call(code), "` doesn't come from `newdata`.")
    }
  })
  as.double(offset)
}

# The value of `code`, whose errors are reported as the user's mistakes.
building <- function(what, code) {
  tryCatch(code, error = function(error) {
    pass_on_time_limit(error)
    if (inherits(error, "rcudaenv_error")) stop(error)
    abort_argument(c("Can't build {what}.", x = "{conditionMessage(error)}"))
  })
}
