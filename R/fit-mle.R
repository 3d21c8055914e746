# Fitting a cuda_loglik by maximum likelihood.

#' Fit a model by maximum likelihood
#'
#' Maximises a [cuda_loglik()] with its exact gradient and Hessian. The search
#' doesn't depend on the parameters' units, and backs away from wherever the
#' log-likelihood is NaN or infinite, or its function stops. A fit that takes
#' more than two seconds shows its progress, and Ctrl-C stops it.
#'
#' @section Convergence:
#' `fit$converged` is `TRUE` only at a maximum whose Hessian is negative
#' definite and has stopped changing. It may be a local one. Each of these gives
#' a warning that names the parameters, which are also in `fit$problems`:
#'
#' | Problem | Meaning | Converged |
#' |---|---|---|
#' | `separation` | The likelihood keeps rising as they go to infinity | No |
#' | `singular` | The data don't determine them | No |
#' | `unfinished` | The search ran out of iterations, or can't go on | No |
#' | `bound` | They are on a bound, or on an edge | Yes |
#'
#' A warning's classes are `rcudaenv_warning_fit` and, for instance,
#' `rcudaenv_warning_separation`. Under `separation` and `singular`, the
#' parameters that aren't named still have their estimates and standard errors.
#' Parameters that are singular or on a bound have no standard errors. Those of
#' the others treat a bound as fixed.
#'
#' An edge is where the likelihood stops being defined while it still rises. The
#' search finds and follows two kinds: where a row's probability reaches 1, as
#' in a log-binomial model, and where one parameter reaches a limit, as the end
#' of a uniform distribution does. Standard errors are then those along the
#' edge.
#'
#' Where the log-likelihood's values disagree with its derivatives, the search
#' measures their rounding error, and counts no rise or curvature that this
#' could explain. At a level place that may be a saddle or a plateau, it looks
#' for higher ground before it gives a verdict. If the likelihood isn't concave
#' and the search finds no maximum, up to two more are made from `start`, with
#' longer and shorter steps.
#'
#' The likelihood must be smooth at its maximum: a kink, as in a least absolute
#' deviation, counts as a failure. So does a covariate whose spread is under
#' about a millionth of its mean, until you centre it.
#'
#' A Hessian takes at most 5,000 parameters. With more, a fit has no standard
#' errors, the parameters should be of similar sizes, and `converged` is NA at
#' best.
#'
#' @section Many starts:
#' With `starts`, searches from all of them run together, and the fit is at the
#' highest maximum. `fit$maxima` is a data frame of the distinct ones, best
#' first: the `logLik`, how many `starts` reached it, and the parameters. Those
#' that only swap the labels of components count as distinct. `fit$starts` has
#' the log-likelihood that each start reached, or NA if it found no maximum. If
#' one of those went higher than every maximum, there is a warning.
#'
#' @section Names:
#' Parameters are labelled as in [cuda_loglik()]. Those that multiply the
#' columns of a matrix, as in `x %*% beta`, take the columns' names: `age`, or
#' where that would be ambiguous, `beta[age]` and `gamma[age]`.
#'
#' @section Saving:
#' A fit is plain R data with a format version. After [saveRDS()] it opens in
#' any R process that has this package, with a GPU or without. It keeps the
#' columns that were used, and the function with just its helpers and constants.
#' It saves no other column, and no row names.
#'
#' With `keep_data = FALSE` it has neither rows nor function. Summaries, Wald
#' intervals, tests and [cuda_delta()] still work. Profiles, sandwich errors and
#' `update()` give an error of class `rcudaenv_error_no_data`.
#'
#' @param ll A [cuda_loglik()].
#' @param start,lower,upper,fixed Each is a named list or vector like
#'   `ll$start`, with only the parameters that you need. One number serves a
#'   whole vector, and NA leaves an element alone: `list(b = c(0, NA))`. A
#'   single element can go by its label, as `c("b[1]" = 0)`. Without names, give
#'   all the parameters in order, or one bound for them all.
#'
#'   `start` replaces `ll$start`, `lower` and `upper` are bounds, and `fixed`
#'   holds parameters at its values. A start outside its bounds is moved to
#'   them.
#' @param keep_data Whether the fit keeps the data: see "Saving".
#' @param control A list of any of these:
#'   * `maxit = 1000`: the most iterations of one search.
#'   * `epsilon = 1e-14`: the search ends when a further step would add less to
#'     the log-likelihood, or a smaller fraction of one of size under 1.
#'   * `trace = FALSE`: whether to give a message at each iteration.
#'   * `progress = TRUE`: whether a long fit shows a progress bar.
#' @param starts For up to 1,000 parameters: a matrix or data frame with a row
#'   for each start, or a list of starts, each as for `start`. Or a count: the
#'   first is then `start`, and the others are random, so use [set.seed()].
#'   Those are uniform between finite bounds, and otherwise normal about
#'   `start`, with its size or 1 as the standard deviation, whichever is more.
#' @returns An object of class `cuda_mle`, for [cuda_mle-methods] and
#'   [cuda_delta()]. Its `par` has the estimates as a list like `start`. It also
#'   has `converged`, `problems`, `iterations` and `device`.
#' @seealso [cuda_glm()], [cuda_multinom()] and [cuda_mixture()] are ready-made.
#'   [cuda_mle_many()] and [cuda_boot()] make many fits at once.
#' @examples
#' ll <- cuda_loglik(
#'   function(dist, x, beta, shape) {
#'     dgamma(dist, shape, rate = shape / exp(x %*% beta), log = TRUE)
#'   },
#'   data = cars, design = list(x = ~ log(speed)),
#'   start = list(beta = c(0, 1), shape = 1)
#' )
#' fit <- cuda_mle(ll, lower = c(shape = 0))
#' summary(fit)
#'
#' # Is distance proportional to the square of speed?
#' anova(update(fit, fixed = list(beta = c(NA, 2))), fit)
#' @export
cuda_mle <- function(ll, start = NULL, lower = NULL, upper = NULL, fixed = NULL,
                     keep_data = TRUE, control = list(), starts = NULL) {
  check_required(ll)
  if (!inherits(ll, "cuda_loglik")) {
    abort_argument(
      "{.arg ll} must be from {.fn cuda_loglik}, not {describe(ll)}."
    )
  }
  check_flag(keep_data, "keep_data")
  control <- check_control(control)
  objective <- as_objective(ll)
  parameters <- objective$parameters
  size <- objective$size()
  if (size == 0) abort_argument("All the {.arg weights} are zero.")
  names <- coefficient_names(ll)
  space <- as_space(parameters, names, start, lower, upper, fixed)

  tried <- if (!is.null(starts)) {
    columns <- as_starts(starts, parameters, names, space)
    try_starts(objective, space, control, columns, names)
  }
  final <- settle_nodes(objective, function(objective, before) {
    start <- before$par %||% tried$best %||% space$start
    found <- maximise(objective, space, control, start)
    found$iterations <- sum(found$iterations, (before %||% tried)$iterations)
    found
  })
  found <- final$found
  check_is_for_rows(ll, found$par) # A penalty may be zero at `start`.
  if (isFALSE(final$report$settled)) found$converged <- FALSE
  likelihood <- record_loglik(final$objective$origin, keep_data)
  likelihood$start <- relist_like(space$start, ll$start)
  if (!keep_data) likelihood$digest <- loglik_digest(ll)
  fit <- new_mle(found, names, likelihood, space, size, ll$device, control)
  fit$call <- compact_call(match.call(), "cuda_mle", keep_data)
  fit$settings <- list(lower = lower, upper = upper, fixed = fixed)
  fit$settings$starts <- starts
  fit$maxima <- tried$maxima
  fit$starts <- tried$reached
  fit$quadrature <- final$report
  warn_of_problems(fit$problems, failure_hints(fit))
  warn_of_quadrature(fit$quadrature)
  if (is.null(fit$vcov)) {
    warn_of_fit(
      "There are too many parameters for a Hessian, so the fit has no standard
       errors, and can't be shown to be at a maximum."
    )
  }
  fit
}

# Hardly any density is as high as exp(30) at an average observation.
failure_hints <- function(fit) {
  c(
    i = if (fit$loglik > 30 * fit$nobs) {
      "If `fn` is a negative log-likelihood, as for `optim()`, change its sign."
    },
    i = if (!is.null(fit$quadrature)) {
      "A `normal_expectation()` may need more `nodes`."
    }
  )
}

# `found` is from maximise() in this `space`, and `likelihood` is a record (see
# loglik-record.R). `size` is the number of observations.
new_mle <- function(found, names, likelihood, space, size, device, control) {
  free <- names[space$is_free]
  omitted <- likelihood$omitted
  structure(class = "cuda_mle", list(
    format_version = fit_format,
    # readRDS() then loads the package, and with it the methods.
    namespace = topenv(),
    coefficients = stats::setNames(found$par, names),
    par = relist_like(found$par, likelihood$start),
    vcov = if (!is.null(found$vcov)) `dimnames<-`(found$vcov, list(free, free)),
    loglik = found$value, nobs = size,
    converged = found$converged, problems = name_problems(found, free),
    iterations = found$iterations, device = device,
    lower = space$lower, upper = space$upper, is_free = space$is_free,
    control = control, likelihood = likelihood,
    na.action = if (length(omitted) > 0) structure(omitted, class = "omit")
  ))
}

#' Fit a model again, with changes
#'
#' The search starts where the first did. What you don't give stays as it was,
#' and `NULL` removes bounds, fixed values or weights.
#'
#' @param object A fit from [cuda_mle()].
#' @param ... Any of the arguments of [cuda_mle()], or `data` and `weights` as
#'   in [update.cuda_loglik()].
#' @returns A new fit.
#' @examples
#' ll <- cuda_loglik(
#'   function(mpg, mu, sd) dnorm(mpg, mu, sd, log = TRUE),
#'   mtcars, c(mu = 20, sd = 5)
#' )
#' fit <- cuda_mle(ll)
#' update(fit, fixed = c(mu = 18))
#' update(fit, data = mtcars[mtcars$am == 1, ])
#' @export
update.cuda_mle <- function(object, ...) {
  check_format(object)
  changes <- list(...)
  if (length(changes) > 0) check_unique_names(changes, "...")
  is_for_loglik <- names(changes) %in% c("data", "weights")
  do.call(check_no_dots, changes[
    !is_for_loglik & !names(changes) %in% names(formals(cuda_mle))
  ])

  ll <- changes[["ll"]] %||% loglik_of(object)
  if (any(is_for_loglik)) {
    ll <- do.call(update, c(list(ll), changes[is_for_loglik]), quote = TRUE)
  }
  arguments <- c(object$settings, list(
    keep_data = !is.null(object$likelihood$fn), control = object$control
  ))
  arguments[names(changes)[!is_for_loglik]] <- changes[!is_for_loglik]
  arguments <- lapply(arguments, function(x) {
    if (is.language(x)) enquote(x) else x
  })
  arguments$ll <- quote(ll)
  fit <- do.call("cuda_mle", arguments)

  call <- as.list(object$call)
  written <- as.list(match.call())[names(changes)]
  call[names(written)] <- written
  fit$call <- compact_call(as.call(call), "cuda_mle", arguments$keep_data)
  fit
}
