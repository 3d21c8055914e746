# The functions with which users make and change a likelihood.

#' Compile a log-likelihood
#'
#' You write an R function that gives the log-likelihood of one row of data.
#' `cuda_loglik()` compiles it to a *kernel*: native code for a GPU or the CPU,
#' which adds up the log-likelihood over all the rows. It also derives the exact
#' gradient and Hessian. [cuda_language] lists what the function may contain.
#'
#' @section The function:
#' Each argument of `fn` is matched by name to an element of `start`, `design`
#' or `data`. An argument with no match takes its default value, and columns
#' with no argument are ignored. For a column that is a vector, the function
#' receives the row's value. For a matrix, it receives the row as a vector. Any
#' other variable is read once from the function's environment, and is then
#' treated as a constant.
#'
#' Factors behave as they do in R. Used as an index or in `as.integer()`, a
#' factor gives its integer code, while `==`, `!=` and `%in%` compare its
#' labels, as they do for text. So `status == 1` tests for the label "1".
#' Labelled columns, such as haven's, give their numbers, and SPSS's codes for
#' missing values become NA. An `integer64` column gives its number, and is
#' refused if a double can't hold that exactly, although the `group` column may
#' have values of any size. The formulas in `design` see every column with its
#' original class.
#'
#' Dates are counted in days, date-times in seconds, and a `difftime` in its own
#' units. Sums, differences and comparisons convert units as R does. R chooses
#' the units of a difference between date-times according to its size. You can
#' therefore compare such a difference with a `difftime`, but you can't use it
#' as a number without stating the units, as in
#' `as.numeric(exit - entry, units = "days")`.
#'
#' @section A function of the whole sample:
#' A log-likelihood that was written for [optim()] works on whole columns. You
#' can use it unchanged if its value for the whole sample is the sum of its
#' values for each row, as with `sum(dnorm(y, mu, log = TRUE))`. A function that
#' would mean something different when applied to one row is refused. That is
#' the case if it contains:
#'
#' * A summary or lag of a column, as in `pop / mean(pop)` or `y[-1]`. Compute
#'   it beforehand, or use `group`.
#' * A sum over the rows that is combined with further terms, such as a penalty,
#'   or with the number of rows as a constant. Put a penalty in `prior`.
#' * A sum over a column that is read from outside the function, instead of
#'   being one of its arguments.
#'
#' Sums within one row, such as over mixture components or the columns of a
#' matrix, are allowed. So are look-up tables and constants from outside the
#' function, such as `mean(d$pop)`. With `group`, the function receives one
#' group at a time, so `length(y)` is the number of rows in that group.
#'
#' @section Groups:
#' With `group`, `fn` is called once for each distinct value of that column. It
#' receives the group's elements of each vector, and the group's rows of each
#' matrix, in their original order. The data don't have to be sorted, and the
#' groups may have any sizes.
#'
#' Whatever this page says about a row then applies to a group. Log-likelihoods
#' and scores are given for each group, `na.omit` drops whole groups, and a
#' fit's `nobs()` and sandwich standard errors count groups. The exception is a
#' single group, such as one time series, for which `nobs()` counts the rows.
#' Results are in the sorted order of the groups, as from [split()], and are
#' named by the groups' labels. `weights` still needs an element for each row,
#' and must be constant within a group. A row whose group is missing is an
#' error, unless `na.omit` drops it.
#'
#' On a GPU, many threads work together on the sums within a large group, and on
#' sums over draws or quadrature nodes. A recursion has to run in a single
#' thread. See `vignette("subjects")`.
#'
#' @section Priors:
#' `prior` is a function that returns one number, such as a log density or the
#' negative of a penalty. It is added once to the sum over the rows, whatever
#' their weights are. Its arguments are matched by name to `start`, and a
#' parameter may appear in it alone. It takes no columns, but can read constants
#' from its environment. It is compiled, differentiated and checked as `fn` is,
#' and can also use larger matrices: see [cuda_language].
#'
#' Without `random`, the value, gradient and Hessian include the prior, so
#' [cuda_mle()] gives a penalised fit or a posterior mode. `ll$rows()` and
#' `ll$scores()` leave the prior out.
#'
#' @section Random effects:
#' The parameters that `random` names are integrated out by Laplace's method, as
#' in TMB. `fn` then gives the log density of a row given the effects, and
#' `prior` gives that of the effects, including any normalising term that
#' depends on a parameter. Every effect needs a density in `prior`, unless the
#' data alone determine it. [cuda_glmm()] writes the usual models for you, and
#' `vignette("mixed")` has examples of both ways.
#'
#' * `ll$start` and `par` have only the other parameters. The effects' values in
#'   `start` give their shapes, and begin the first search for their mode.
#' * `ll$value()` is the approximate marginal log-likelihood, and
#'   `ll$gradient()` is its exact gradient. They are NaN where the effects have
#'   no mode.
#' * `ll$hessian()` takes differences of that gradient. It has about seven
#'   digits, and costs at least three gradients for each parameter.
#' * `ll$rows()` gives each row's log density with the effects at their mode.
#'   These don't add up to the value.
#' * `workers` is refused. So is `ll$scores()`, because rows that share effects
#'   aren't independent.
#'
#' Each search for the mode starts from the previous one, so the last digits of
#' a result can depend on the calls before it. If the effects have several
#' modes, then which one is found can too. Once the search has met a density
#' that isn't concave, it also tries from `start`, and keeps the higher mode.
#'
#' The compiler finds from your code which effects appear together, and their
#' Hessian is stored and factored by that pattern. It is sparse for crossed and
#' nested factors, autoregressions, random walks and sparse precision matrices.
#' However, two factors that are looked up within the rows of a `group` give a
#' dense block, so write crossed effects without `group`. So does a density of
#' `sum(u)`, which links all of `u`. For more than about a thousand effects,
#' drop the intercept in place of such a constraint.
#'
#' @section Data larger than the device:
#' If the data would leave less than 2 GB of a GPU's memory free, they stay in
#' the computer's main memory (as pinned memory, at 8 bytes for each number).
#' Each evaluation then *streams* them through the GPU, which copies one chunk
#' while it computes on another. The result is the same apart from rounding, but
#' the speed is limited by the connection to the GPU. If you set the option
#' `rcudaenv.memory_limit`, the data are streamed whenever they would leave less
#' than half of that limit free, even on a CPU. [cuda_limits] says what must
#' still fit on the device.
#'
#' @section The result:
#' The result is a list of the functions and values below. In the functions,
#' `par` is a list with the same structure as `start`, or a vector in the order
#' of `unlist(start)`. Its default is `start`. Parameters are labelled like `a`,
#' `b[1]` and `B[2,1]`, and a vector that has those names may be in any order.
#' `negate = TRUE` changes the sign of the result, for use with a minimiser.
#'
#' * `ll$value(par, negate = FALSE)`, `ll$gradient()` and `ll$hessian()` give
#'   the log-likelihood and its derivatives. With over 5,000 parameters, most of
#'   the Hessian must be always zero, as it is for `alpha[g]`. It is then a
#'   symmetric sparse matrix from the Matrix package.
#' * `ll$evaluate(par, order = 2, negate = FALSE)` gives a list of the `value`,
#'   `gradient` and `hessian`, up to derivatives of that order, from one pass
#'   over the data.
#' * `ll$rows(par)` gives each row's log-likelihood, and `ll$scores(par)` gives
#'   a matrix of each row's gradient. Neither is multiplied by the weights.
#' * `ll$code(order = 0, exact = FALSE)` gives the kernel's source code.
#'   `ll$code("ir", order = 0, exact = FALSE)` gives the compiler's intermediate
#'   representation, from which that code is generated. Its format may change.
#' * `ll$start`, `ll$device` and `ll$n_rows` are the starting values, the device
#'   and the number of rows. `ll$omitted` has the numbers of any rows that were
#'   dropped.
#' * `ll$streams` is `TRUE` if the data are too large to stay on the device.
#' * `ll$workers` is `NULL` without workers. Otherwise it is a data frame that
#'   describes each `worker` that has data, with its `host`, `pid`, `device` and
#'   number of `rows`.
#' * `ll$column_names` has the column names of each matrix that the function
#'   uses, such as those from `design`.
#'
#' For the value and the gradient, `par` may also be a matrix with a row for
#' each of several parameter sets. The sets are evaluated together, and the
#' result has an element or a row for each.
#'
#' A given device returns exactly the same result on every run, for any number
#' of threads. The only exception is when the device is short of memory, in
#' which case the rounding can depend on how much is free.
#'
#' Each kernel is compiled when it is first needed, and is then cached on disk
#' (see [cuda_cache_clear()]). The `cuda_loglik` itself can't be saved or sent
#' to another process. Call `cuda_loglik()` again there.
#'
#' @section Missing values and errors:
#' If a row's log-likelihood is NA or NaN at `start`, you get an error that
#' names the row. An NA in the data does no harm if the function never reads it.
#' A row of weight zero can't cause an error either, unless the function loops
#' for ever on it. At other parameter values, NaN and -Inf are returned as
#' results, as they are in R.
#'
#' Anything that would be an error in R, such as `stop()` or `if (NA)`, gives an
#' error that names the row. So does an index that is out of range.
#'
#' @param fn A function that returns the log-likelihood of one row, or of one
#'   group.
#' @param data A data frame, or a named list of vectors and matrices that have
#'   the same number of rows. Its columns may be [cuda_array()]s. For data that
#'   are read in parts, use [cuda_shards()].
#' @param start The parameters, as a named list of numbers, vectors and
#'   matrices, or as a named vector. It determines their shapes, and the
#'   function is checked at these values.
#' @param design A named list of one-sided formulas. Each is turned into a
#'   matrix by [model.matrix()], and `fn` receives a row of that matrix in the
#'   argument of the same name. `update()` reuses the terms, factor levels and
#'   spline knots. A factor of over 20 levels with treatment contrasts is stored
#'   as an index, and not as columns, if `fn` uses the matrix only as
#'   `x %*% beta` or `sum(x * beta)`, where `beta` is an element of `start`.
#' @param weights Frequency weights, which say how many times each row counts.
#'   Give a vector, or the name of a column.
#' @param na.action With `NULL` or [na.fail], a row whose log-likelihood is NA
#'   because of missing data is an error. With [na.omit], such rows are dropped,
#'   with a message.
#' @param check Whether to check the compiled function. If so, its results for 8
#'   rows are compared with plain R's, at `start` and at a nearby point, and a
#'   function of the whole sample is refused. Plain R sees the columns with
#'   their classes, and if any class comes from another package, 256 rows are
#'   compared. A difference of more than `1e-6 * (1 + abs(value))` is an error,
#'   unless it is R that has lost accuracy. The check uses no random numbers.
#' @param device `"auto"`, `"cpu"`, `"cuda"` or `"cuda:N"`. If a column is a
#'   `cuda_array`, the work runs on its device. Otherwise, see
#'   [rcudaenv-package] for the default.
#' @param group The name of a column of `data` that divides the rows into
#'   groups, such as subjects. See "Groups".
#' @param workers A cluster from [parallel::makeCluster()], among whose
#'   processes the rows are divided. See [cuda_workers].
#' @param prior A function of the parameters, whose value is added once to the
#'   log-likelihood. See "Priors".
#' @param random The names of the elements of `start` that are random effects,
#'   and are to be integrated out. At least one parameter must remain. See
#'   "Random effects".
#' @returns An object of class `cuda_loglik`, which is described under "The
#'   result".
#' @seealso [cuda_mle()] maximises the likelihood.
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
#'
#' # A Poisson model with a random intercept for each spray.
#' mixed <- cuda_loglik(
#'   function(count, spray, mu, u) dpois(count, exp(mu + u[spray]), log = TRUE),
#'   InsectSprays, list(mu = 2, log_sd = 0, u = numeric(6)),
#'   prior = function(u, log_sd) sum(dnorm(u, 0, exp(log_sd), log = TRUE)),
#'   random = "u"
#' )
#' mixed$gradient(c(mu = 2, log_sd = -0.2))
#' @export
cuda_loglik <- function(fn, data, start, design = NULL, weights = NULL,
                        na.action = NULL, check = TRUE, device = NULL,
                        group = NULL, workers = NULL, prior = NULL,
                        random = NULL) {
  check_required(fn)
  check_required(data)
  check_required(start)
  users_loglik(
    fn, data, start, design, weights, na.action, check, device, group, workers,
    prior = prior, random = random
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
  if (!is.null(model$prior)) {
    check_prior_start(model)
    if (model$is_checked) check_prior_against_r(model)
  }
  new_loglik(model)
}

# Checks the arguments of cuda_loglik(), and compiles them. No kernel runs.
users_model <- function(fn, data, start, design = NULL, weights = NULL,
                        na_action = NULL, check = TRUE, device = NULL,
                        group = NULL, workers = NULL, by = NULL, prior = NULL,
                        random = NULL) {
  check_flag(check, "check")
  check_closure(fn)
  parameters <- model_parameters(start, prior, random)
  if (!is.null(parameters$random) && !is.null(workers)) {
    abort_argument("{.arg random} effects can't be shared by {.arg workers}.")
  }
  start <- parameters$start
  design <- with_coefficients(check_design(design), fn, start, !is.null(group))
  schema <- new_schema(
    fn, parameters, design, check_column_name(group, "group"),
    check_column_name(by, "by"), omits_missing(na_action)
  )
  cluster <- if (!is.null(workers)) open_cluster(workers, device)
  stored <- read_data(
    data, schema, weights, list(device = device, cluster = cluster)
  )
  row_function <- new_row_function(
    for_packed_design(fn, stored$schema$design, start, !is.null(group))
  )
  if (!is.null(prior)) {
    prior <- compile_prior(new_row_function(prior), parameters, stored$store)
    copy_reads(prior$fn)
    warn_of_slips(prior$warnings)
  }
  model <- with_data_in_view(
    row_function, stored, data,
    new_model(row_function, parameters, stored, check, prior)
  )
  copy_reads(row_function)
  check_model_is_for_rows(model, parameters$flat)
  warn_of_slips(model$warnings)
  model
}

# For a function and columns that are known to be sound. No kernel runs. The
# `weights` are borrowed, and `omitted` has the numbers of any rows that were
# dropped beforehand. `fn` may be from new_row_function(). A `prior` must be.
unchecked_loglik <- function(fn, columns, start, weights, device,
                             omitted = NULL, prior = NULL, random = NULL) {
  parameters <- model_parameters(start, prior$closure, random)
  row <- if (is.function(fn)) new_row_function(fn) else fn
  schema <- new_schema(row$closure, parameters)
  data <- arranged_data(columns, schema, device, omitted = omitted)
  if (!is.null(weights)) {
    data$weights <- borrow_array(weights, data$store$device)
  }
  if (!is.null(prior)) {
    prior <- compile_prior(prior, parameters, data$store)
  }
  new_loglik(new_model(row, parameters, data, prior = prior))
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
#' This returns a new likelihood, and leaves the old one unchanged. The compiled
#' code is normally reused. It is compiled again only if a column becomes a
#' `cuda_array` of another type, if a column changes between integer and double
#' and that affects the result, or if a text column that the function compares
#' has new values.
#'
#' @param object A [cuda_loglik()].
#' @param data New data, with the columns that the function and `design` use. A
#'   factor's levels keep their old integer codes, and a new level is an error.
#'   A `difftime` is converted to the units of the old column.
#' @param weights New weights, or `NULL` for none. Give one for each row of the
#'   data as you supplied them, including any rows that were dropped. If you
#'   leave this out, the old weights are kept, which is possible only with the
#'   old data.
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
