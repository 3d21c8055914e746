# Model frames and matrices, for a `design` and for the ready-made models.
#
# A recipe gives the same matrix columns for new data: it has the `terms` with
# their knots, the data's `columns` that those use and the `times` among them,
# and the `levels` and `contrasts` of factors.

# The named `columns` of `data` as R's modelling functions expect them.
clean_variables <- function(data, columns, times = list()) {
  if (is.data.frame(data)) data <- as.data.frame(data)
  for (name in intersect(columns, names(data))) {
    x <- data[[name]]
    if (is_time(x) && !is.null(times[[name]])) {
      x <- match_time(x, name, list(time = times[[name]]))
    }
    clean <- clean_variable(x)
    if (!identical(clean, data[[name]])) data[[name]] <- clean
  }
  data
}

# Times keep their classes, since a formula may ask for their months or units.
clean_variable <- function(x) {
  if (is_cuda_array(x)) download(x) else standard_column(x)
}

# `make(data)`. R has no logarithm or power of a difftime, so if that fails,
# those become numbers, unless `code` seems to rely on their units.
with_durations <- function(data, code, make) {
  is_duration <- if (is.list(data)) vapply(data, inherits, NA, "difftime")
  if (!any(is_duration) || any(grepl("difftime|units", deparse(code)))) {
    return(make(data))
  }
  tryCatch(make(data), error = function(error) {
    data[is_duration] <- lapply(data[is_duration], as.double)
    make(data)
  })
}

used_columns <- function(data, ...) {
  used <- unlist(lapply(list(...), all.vars))
  if ("." %in% used) names(data) else intersect(used, names(data))
}

new_recipe <- function(frame, x, data, also = NULL) {
  terms <- stats::delete.response(stats::terms(frame))
  columns <- intersect(all.vars(terms), names(data) %||% character())
  used <- rlang::set_names(c(columns, used_columns(data, also)))
  times <- lapply(used, function(name) time_of(data[[name]]))
  list(
    terms = terms, columns = columns, times = Filter(length, times),
    levels = stats::.getXlevels(terms, frame), contrasts = attr(x, "contrasts")
  )
}

# The `frame` and `matrix` of `data`, with every row. `what` names the matrix.
follow_recipe <- function(recipe, data, what, arg = "data") {
  # model.frame() would look for them in the formula's environment.
  check_has_columns(names(data), recipe$columns, arg)
  used <- used_columns(data, recipe$terms)
  if (!is.data.frame(data)) data <- data[used]
  data <- clean_variables(data, used, recipe$times)
  if (!is.null(recipe$contrasts)) data <- without_contrasts(data)
  building(what, {
    frame <- with_durations(data, recipe$terms, function(data) {
      stats::model.frame(
        recipe$terms, data,
        na.action = stats::na.pass, xlev = recipe$levels
      )
    })
    frame <- clean_variables(frame, names(frame))
    # A number can stand for a time.
    classes <- attr(recipe$terms, "dataClasses")
    is_number <- vapply(frame, is.numeric, NA)[names(classes)]
    is_lenient <- classes == "other" & is_number
    if (!is.null(classes)) stats::.checkMFClasses(classes[!is_lenient], frame)
    if (is.data.frame(data) && nrow(frame) != nrow(data)) {
      stop("Its variables don't all come from `", arg, "`.")
    }
    x <- stats::model.matrix(stats::terms(frame), frame, recipe$contrasts)
  })
  list(frame = frame, matrix = x)
}

# A recipe has its own, and model.frame() would warn of dropping these.
without_contrasts <- function(data) {
  for (i in which(vapply(data, is.factor, NA))) {
    attr(data[[i]], "contrasts") <- NULL
  }
  data
}

new_rows <- function(recipe, newdata) {
  if (!is.list(newdata)) {
    abort_argument(
      "{.arg newdata} must be a data frame, not {describe(newdata)}."
    )
  }
  follow_recipe(recipe, newdata, "the model matrix", "newdata")
}

# The value of `code`, whose errors are the user's.
building <- function(what, code) {
  failure <- rlang::catch_cnd(code, "error")
  if (!is.null(failure)) {
    abort_argument(c("Can't build {what}.", x = "{conditionMessage(failure)}"))
  }
  code
}
