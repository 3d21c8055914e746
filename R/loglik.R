# The functions with which users make and change a likelihood.

#' Compile a log-likelihood
#'
#' Turns an R function of one row into a fused kernel for the sum over all rows,
#' with its exact gradient and Hessian. [cuda_language] lists what the function
#' may contain.
#'
#' @section The function:
#' Each argument of `fn` is matched by name to an element of `start`, `design`
#' or `data`, or else takes its default. Other columns are ignored. A vector
#' column gives the row's number, and a matrix its row, as a vector. Any other
#' variable is a constant, read from the function's environment once.
#'
#' A factor acts as in R: as an index or in `as.integer()` it is its code, while
#' `==`, `!=` and `%in%` compare its labels, as they do for text. So
#' `status == 1` means the label "1". Labelled columns are their numbers, and
#' SPSS's codes for missing values are NA. An `integer64` is its number, and is
#' refused if a double can't hold that. As `group` it may have any size. A
#' `design` sees every column with its class.
#'
#' Dates are days, date-times are seconds and a `difftime` is in its own units.
#' Sums, differences and comparisons convert units as R does. R picks the unit
#' of a difference of date-times from its size, so such a difference can be
#' compared with a `difftime`, but is refused as a number. Write
#' `as.numeric(exit - entry, units = "days")`.
#'
#' @section A function of the whole sample:
#' A function that was written for [optim()] can be used as it is if its value
#' is the sum of what it gives for each row, as `sum(dnorm(y, mu, log = TRUE))`
#' is. One that would mean something else for one row is refused:
#'
#' * A summary or lag of a column, as in `pop / mean(pop)` or `y[-1]`. Compute
#'   it beforehand, or give `group`.
#' * A total over the rows with further terms, such as a penalty, or with the
#'   number of rows as a constant.
#' * A total over a column that it reads from outside, and not as an argument.
#'
#' A row's own sums, as over components or the columns of a matrix, are not
#' affected. Nor are outside tables and constants, such as `mean(d$pop)`. With
#' `group`, the function is one group's, so its number of rows is `length(y)`.
#'
#' @section Groups:
#' With `group`, `fn` is called once for each value of that column. A vector
#' column gives the group's elements, and a matrix its rows, in their original
#' order. The rows needn't be sorted, and groups may have any sizes.
#'
#' All that this page says of a row then holds for a group: its log-likelihood
#' and scores, `na.omit`, and a fit's `nobs()` and sandwich errors. A single
#' group, such as one series, counts its rows in `nobs()`. Groups come
#' in sorted order, as from [split()], and their labels name the results.
#' `weights` still has an element for each row, which must be constant within a
#' group. A row without a label is an error, unless `na.omit` drops it.
#'
#' A GPU's threads share a large group's sums, and its sums over draws or nodes.
#' A recursion runs in one thread. See `vignette("subjects")`.
#'
#' @section Data larger than the device:
#' Data that would leave under 2 GB of a GPU free stay in the host's pinned
#' memory, at 8 bytes a number. Each evaluation then streams them through the
#' device, and copies one chunk while it computes on another. The answer is the
#' same to rounding, and the bus sets the speed. With the option
#' `rcudaenv.memory_limit`, data stream if they would leave under half of it, on
#' a CPU too. [cuda_limits] has what the device must still hold.
#'
#' @section The result:
#' In these, `par` is a list like `start`, or a vector in the order of
#' `unlist(start)`; it defaults to `start`. Results are labelled `a`, `b[1]`,
#' `B[2,1]`, and a vector with those names may be in any order.
#' `negate = TRUE` changes their sign, for a minimiser.
#'
#' * `ll$value(par, negate = FALSE)`, `ll$gradient()` and `ll$hessian()`.
#' * `ll$evaluate(par, order = 2, negate = FALSE)`: a list of the `value`,
#'   `gradient` and `hessian`, up to that order, from one pass over the data.
#' * `ll$rows(par)`: each row's log-likelihood. `ll$scores(par)`: a matrix of
#'   each row's gradient. Neither is multiplied by the weights.
#' * `ll$code(order = 0, exact = FALSE)`: the kernel's source.
#'   `ll$code("ir", order = 0, exact = FALSE)`: the compiler's intermediate
#'   representation, from which that source is written. Its format may change.
#' * `ll$start`, `ll$device`, `ll$n_rows`, and `ll$omitted`, the numbers of the
#'   rows that were dropped.
#' * `ll$streams`: whether the data are too large to stay on the device.
#' * `ll$workers`: `NULL`, or a data frame of each `worker` that has rows, with
#'   its `host`, `pid`, `device` and `rows`.
#' * `ll$column_names`: for each matrix column, such as a design's, the names
#'   of its own columns.
#'
#' For the value and gradient, `par` may be a matrix with a row for each
#' parameter set. They run together, and give an element or row for each.
#'
#' One device gives the same bits on every run, for any number of threads. Only
#' when its memory is short can they depend on how much is free.
#'
#' Each kernel is compiled at its first use, and kept on disk (see
#' [cuda_cache_clear()]). The object itself can't be saved or sent to another
#' process: call `cuda_loglik()` there.
#'
#' @section Missing values and errors:
#' A log-likelihood that is NA or NaN at `start` is an error that names the row.
#' An NA that the function never reads does no harm, and nor does anything but
#' an endless loop in a row of weight zero. At other parameters NaN and -Inf are
#' results, as in R.
#'
#' What would stop R, such as `stop()` or `if (NA)`, is an error that names the
#' row, and so is an index out of range.
#'
#' @param fn A function that returns one row's log-likelihood, or one group's.
#' @param data A data frame, or a named list of vectors and matrices with the
#'   same number of rows. Columns may be [cuda_array()]s. Or [cuda_shards()].
#' @param start The parameters: a named list of numbers, vectors and matrices,
#'   or a named vector. It fixes their shapes, and is where checks are made.
#' @param design A named list of one-sided formulas. Each gives a matrix column,
#'   by [model.matrix()]. Terms, levels and spline knots are reused by
#'   `update()`.
#' @param weights A vector of frequency weights, or the name of a column of
#'   them: how many times each row counts.
#' @param na.action `NULL` or [na.fail], or [na.omit] to drop the rows whose
#'   result is NA through missing data, with a message.
#' @param check Whether to compare 8 rows with plain R, at `start` and at a
#'   point near it, and to refuse a function of the whole sample. Columns keep
#'   their classes, and where one is another package's, 256 rows are compared. A
#'   difference above `1e-6 * (1 + abs(value))` is an error, unless it is R that
#'   lost the digits. The check draws no random numbers.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. If a column is a
#'   `cuda_array`, the work runs where it is. Otherwise see [rcudaenv-package]
#'   for the default.
#' @param group The name of a column of `data`: see "Groups".
#' @param workers A cluster from [parallel::makeCluster()], to share the rows
#'   among: see [cuda_workers].
#' @returns An object of class `cuda_loglik`: see "The result".
#' @seealso [cuda_mle()] fits it.
#' @examples
#' ll <- cuda_loglik(
#'   function(am, x, beta) dbinom(am, 1, plogis(x %*% beta), log = TRUE),
#'   data = mtcars, design = list(x = ~wt), start = list(beta = c(0, 0))
#' )
#' fit <- nlminb(c(0, 0), ll$value, ll$gradient, ll$hessian, negate = TRUE)
#' fit$par
#' sqrt(diag(solve(ll$hessian(fit$par, negate = TRUE))))
#'
#' update(ll, data = mtcars[1:10, ])$value(fit$par)
#' @export
cuda_loglik <- function(fn, data, start, design = NULL, weights = NULL,
                        na.action = NULL, check = TRUE, device = NULL,
                        group = NULL, workers = NULL) {
  check_required(fn)
  check_required(data)
  check_required(start)
  users_loglik(
    fn, data, start, design, weights, na.action, check, device, group, workers
  )
}

# It takes the arguments of users_model(). With `by`, a part whose value is NA
# is left for its own fit to report.
users_loglik <- function(..., by = NULL) {
  model <- users_model(..., by = by)
  if (is.null(by) || model$data$schema$omits) {
    model <- settle_missing(model, is_strict = is.null(by))
  }
  if (model$is_checked) check_against_r(model)
  new_loglik(model)
}

# Checks the arguments of cuda_loglik(), and compiles them. No kernel runs.
users_model <- function(fn, data, start, design = NULL, weights = NULL,
                        na_action = NULL, check = TRUE, device = NULL,
                        group = NULL, workers = NULL, by = NULL) {
  check_flag(check, "check")
  check_closure(fn)
  parameters <- new_parameters(start)
  schema <- new_schema(
    fn, parameters, check_design(design), check_column_name(group, "group"),
    check_column_name(by, "by"), omits_missing(na_action)
  )
  cluster <- if (!is.null(workers)) open_cluster(workers, device)
  stored <- read_data(
    data, schema, weights, list(device = device, cluster = cluster)
  )
  row_function <- new_row_function(fn)
  model <- with_data_in_view(
    row_function, stored, data,
    new_model(row_function, parameters, stored, check)
  )
  copy_reads(row_function)
  check_model_is_for_rows(model, parameters$flat)
  warn_of_slips(model$warnings)
  model
}

# For a function and columns that are known to be sound. No kernel runs. The
# `weights` are borrowed, and `omitted` has the numbers of any rows that were
# dropped beforehand.
unchecked_loglik <- function(fn, columns, start, weights, device,
                             omitted = NULL) {
  parameters <- new_parameters(start)
  schema <- new_schema(fn, parameters)
  data <- arranged_data(columns, schema, device, omitted = omitted)
  if (!is.null(weights)) {
    data$weights <- borrow_array(weights, data$store$device)
  }
  new_loglik(new_model(new_row_function(fn), parameters, data))
}

# The `values` of any function of one row at `start`, and their `gradients`. A
# row that misses data has the value NA, and no error.
differentiate_rows <- function(fn, columns, start, device) {
  model <- model_of(unchecked_loglik(fn, columns, start, NULL, device))
  par <- model$parameters$flat
  values <- model$evaluator$values(par, allows_missing = TRUE)
  complete <- with_data(model, with_weights(model$data, !is.na(values)))
  list(values = values, gradients = complete$evaluator$scores(par))
}

omits_missing <- function(action) {
  is <- function(name) {
    identical(action, name) ||
      identical(action, getExportedValue("stats", name))
  }
  if (!is.null(action) && !is("na.omit") && !is("na.fail")) {
    abort_argument(
      "{.arg na.action} must be {.code NULL}, {.code na.fail} or
       {.code na.omit}."
    )
  }
  is("na.omit")
}

#' Give a log-likelihood new data or weights
#'
#' Nothing is compiled again, unless a column changes to another type of
#' `cuda_array`, or between integer and double where that matters, or has text
#' that the function compares and that it didn't have before. The old object is
#' left as it is.
#'
#' @param object A [cuda_loglik()].
#' @param data New data, with the columns that the function and `design` use. A
#'   factor's labels keep their old codes, and a new level is an error. A
#'   `difftime` is converted to the old one's units.
#' @param weights New weights, with one for each row of the data as it was
#'   given, or `NULL` for none. Weights that you don't replace are kept, but
#'   only with the old data.
#' @param ... Not used.
#' @returns A new `cuda_loglik`.
#' @examples
#' ll <- cuda_loglik(function(mpg, mu) -(mpg - mu)^2, mtcars, c(mu = 20))
#' update(ll, weights = mtcars$am)$value()
#' @importFrom stats update
#' @export
update.cuda_loglik <- function(object, data = NULL, weights = NULL, ...) {
  if (...length() > 0) {
    abort_argument("Only {.arg data} and {.arg weights} can be updated.")
  }
  model <- model_of(object)
  check_not_stale(model$pointer)
  stored <- model$data
  if (!is.null(data)) {
    if (!is.null(stored$weights) && missing(weights)) {
      abort_argument(
        "The old data had weights. Give new {.arg weights}, or {.code NULL}."
      )
    }
    stored <- read_data(data, stored$schema, weights, stored$store)
  } else if (!missing(weights)) {
    stored <- with_weights(stored, users_weights(weights, stored$layout))
  }
  model <- settle_missing(with_data(model, stored))
  if (model$is_checked && length(stored$schema$classes) > 0) {
    check_against_r(model, new_row_function(function_as_read(model$fn)))
  }
  new_loglik(model)
}
