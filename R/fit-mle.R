# Fitting a cuda_loglik by maximum likelihood.

#' Fit a model by maximum likelihood
#'
#' Maximises a [cuda_loglik()], using its exact gradient and Hessian. The search
#' doesn't depend on the units of the parameters, so you needn't rescale them.
#' It backs away from values at which the log-likelihood is NaN or infinite, or
#' at which your function raises an error. A fit that takes more than two
#' seconds shows its progress, and you can stop it with Ctrl-C.
#'
#' @section Convergence:
#' `fit$converged` is `TRUE` only at a maximum where the Hessian is negative
#' definite and has stopped changing between steps. It may be a local maximum.
#' Each of the problems below gives a warning that names the parameters
#' concerned. Those are also listed in `fit$problems`.
#'
#' | Problem | Meaning | Converged |
#' |---|---|---|
#' | `separation` | The likelihood keeps rising as they go to infinity | No |
#' | `singular` | The data don't determine them | No |
#' | `unfinished` | The search ran out of iterations, or can't go on | No |
#' | `bound` | They are on a bound, or on an edge (see below) | Yes |
#'
#' Each warning has the class `rcudaenv_warning_fit`, and a class for its
#' problem, such as `rcudaenv_warning_separation`. With `separation` and
#' `singular`, the parameters that the warning doesn't name still have valid
#' estimates and standard errors. Parameters that are singular or on a bound
#' have no standard errors, and the standard errors of the others treat a
#' parameter on a bound as fixed.
#'
#' An *edge* is a place where the likelihood is still rising, but beyond which
#' it is undefined. The search can find and follow two kinds of edge. One is
#' where a row's probability reaches 1, as in a log-binomial model. The other is
#' where a single parameter reaches a limit, such as the end point of a uniform
#' distribution. The standard errors are then conditional on staying on the
#' edge.
#'
#' If the computed log-likelihood disagrees with its derivatives, the search
#' estimates its rounding error, and ignores any increase or curvature that
#' rounding could explain. At a flat place, which may be a saddle point or a
#' plateau, it looks for higher values before it stops. If the likelihood isn't
#' concave and the search finds no maximum, it is repeated up to twice from
#' `start`, first with longer steps and then with shorter ones.
#'
#' The likelihood must be smooth at its maximum. A kink, as in least absolute
#' deviations, is reported as a failure. So is a covariate whose spread is less
#' than about a millionth of its mean. Centring the covariate solves that.
#'
#' @section Constraints:
#' `constraints` names parameters whose elements are tied together, as in
#' `list(p = "simplex")`.
#'
#' | Constraint | The parameter is | Degrees of freedom |
#' |---|---|---|
#' | `"simplex"` | \eqn{K} numbers from 0 up that add up to 1 | \eqn{K - 1} |
#' | `"ordered"` | \eqn{K} numbers that never decrease | \eqn{K} |
#' | `"positive_ordered"` | The same, and none is negative | \eqn{K} |
#' | `"correlation"` | A correlation matrix with \eqn{K} rows | \eqn{K(K-1)/2} |
#'
#' If a simplex is a matrix, each of its rows is one. The start must satisfy the
#' constraint. A constrained parameter can't have bounds too, and can be fixed
#' only as a whole.
#'
#' Your function gets the parameter in its usual form, and the fit reports every
#' element of it. No Jacobian is added, so the estimates maximise the likelihood
#' itself. The covariance matrix of a simplex or a correlation is singular, and
#' the ones on a correlation's diagonal count as fixed. Profiles and
#' [cuda_boot()] keep to the constraints, but a Wald interval may cross them.
#'
#' The maximum may be on the boundary, which gives the `bound` warning. An
#' element that is zero then has no standard error, and elements that are tied
#' have that of their common value. If the likelihood is highest at a singular
#' correlation matrix, the estimate is a positive definite one just beside it.
#' The degrees of freedom stay as in the table. If the data don't determine an
#' ordered element, others may be reported as `singular` with it.
#'
#' @section Many parameters:
#' Where each row uses only a few of the parameters, as with `alpha[g]`, the
#' Hessian is stored and factored by its pattern, and there may be any number of
#' them. The fit then stores no covariance matrix. `summary()` and `confint()`
#' need only its diagonal, and `vcov()` computes the whole. Two such vectors
#' that are indexed within a group's rows give a dense Hessian.
#'
#' A dense Hessian can be computed for at most 5,000 parameters. With more, the
#' fit has no standard errors, and `converged` is either NA or `FALSE`. The
#' parameters should then be on similar scales.
#'
#' @section Priors and random effects:
#' If the likelihood has a `prior` and no `random` effects, the fit is
#' *penalised*: it maximises the log-likelihood plus the prior. Standard errors
#' and profiles come from that sum. `logLik()` leaves the prior out, and
#' `fit$log_prior` has its value.
#'
#' With `random` effects, the fit maximises Laplace's approximation to the
#' marginal likelihood. Its coefficients are the other parameters, and only
#' those can be given in `start`, `lower`, `upper`, `fixed`, `starts` and
#' `constraints`. [ranef()][ranef.cuda_mle] gives the effects. The Hessian comes
#' from differences of the exact gradient, which takes at least one gradient for
#' each coefficient.
#'
#' [cuda_mle-methods] says which methods these two kinds of fit lack.
#'
#' @section Many starts:
#' If you give `starts`, the searches from all of them run together, and the fit
#' is the highest maximum that they find. `fit$maxima` is a data frame of the
#' distinct maxima, with the best first. It has the `logLik` of each, the number
#' of `starts` that reached it, and the parameters. Maxima that differ only by
#' switching the labels of mixture components count as distinct. `fit$starts`
#' has the log-likelihood that each start reached, or NA if it found no maximum.
#' There is a warning if such a start reached a higher value than every maximum.
#' For a penalised fit, these values include the prior.
#'
#' @section Names:
#' Parameters are labelled as in [cuda_loglik()]. However, parameters that
#' multiply the columns of a matrix, as in `x %*% beta`, are named after those
#' columns. The name is simply `age`, for example, unless that would be
#' ambiguous. Then the names are like `beta[age]` and `gamma[age]`.
#'
#' @section Saving:
#' A fit is plain R data, with a format version. If you save it with
#' [saveRDS()], it opens in any R process that has this package, with or without
#' a GPU. The file holds the columns that the model used, and your function with
#' only the helper functions and constants that it needs. No other columns and
#' no row names are saved.
#'
#' With `keep_data = FALSE`, the fit holds neither the data nor the function.
#' Summaries, Wald intervals, tests and [cuda_delta()] still work. Profiles,
#' sandwich standard errors and `update()` give an error of class
#' `rcudaenv_error_no_data`.
#'
#' @param ll A [cuda_loglik()].
#' @param start,lower,upper,fixed `start` replaces the starting values in
#'   `ll$start`, `lower` and `upper` are bounds, and `fixed` holds parameters at
#'   the values that it gives. A starting value outside its bounds is moved to
#'   the nearest bound.
#'
#'   Each is a named list or vector like `ll$start`, but needs only the
#'   parameters that you want to set. A single number applies to every element
#'   of a vector, and NA leaves an element as it is, as in `list(b = c(0, NA))`.
#'   You can also set one element by its label, as in `c("b[1]" = 0)`. Without
#'   names, give all the parameters in order, or one bound for all of them.
#' @param keep_data Whether the fit keeps a copy of the data. See "Saving" in
#'   [cuda_mle()].
#' @param control A list with any of these settings, which are shown with their
#'   defaults:
#'   * `maxit = 1000` is the maximum number of iterations in one search.
#'   * `epsilon = 1e-14` ends the search when a further step would add less than
#'     this to the log-likelihood. If the absolute value of the log-likelihood
#'     is below 1, the tolerance is relative to it.
#'   * `trace = FALSE` says whether to give a message at each iteration.
#'   * `progress = TRUE` says whether a long fit shows a progress bar.
#' @param starts Several starting points, for a model with up to 1,000
#'   parameters. Give a matrix or data frame with a row for each, or a list
#'   whose elements are each like `start`. You can also give just their number.
#'   The first is then `start` and the others are random, so use [set.seed()]. A
#'   parameter with two finite bounds is drawn uniformly between them. Any other
#'   is drawn from a normal distribution centred on `start`, whose standard
#'   deviation is the larger of 1 and the absolute starting value.
#'   Ordered elements are then sorted, and simplexes and correlation matrices
#'   are uniform.
#' @param constraints A named list or vector that makes parameters a
#'   `"simplex"`, `"ordered"`, `"positive_ordered"` or a `"correlation"` matrix.
#'   See "Constraints" in [cuda_mle()].
#' @returns An object of class `cuda_mle`, for use with [cuda_mle-methods] and
#'   [cuda_delta()]. Its element `par` has the estimates, as a list like
#'   `start`. It also has the elements `converged`, `problems`, `iterations` and
#'   `device`.
#' @seealso [cuda_glm()], [cuda_glmm()], [cuda_multinom()] and [cuda_mixture()]
#'   fit ready-made models. [cuda_mle_many()] and [cuda_boot()] make many fits
#'   at once.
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
#'
#' # Proportions that add up to 1
#' ll <- cuda_loglik(
#'   function(feed, p) log(p[feed]), chickwts, list(p = rep(1, 6) / 6)
#' )
#' confint(cuda_mle(ll, constraints = c(p = "simplex")), method = "profile")
#' @export
cuda_mle <- function(ll, start = NULL, lower = NULL, upper = NULL, fixed = NULL,
                     keep_data = TRUE, control = list(), starts = NULL,
                     constraints = NULL) {
  if (missing(ll) || !inherits(ll, "cuda_loglik")) {
    abort_must_be(ll, "ll", "from {.fn cuda_loglik}")
  }
  check_flag(keep_data, "keep_data")
  control <- check_control(control)
  objective <- as_objective(ll)
  parameters <- objective$parameters
  size <- objective$size()
  if (size == 0) abort_argument("All the {.arg weights} are zero.")
  names <- coefficient_names(ll)
  check_not_random(ll, list(
    start = start, lower = lower, upper = upper, fixed = fixed,
    constraints = constraints
  ))
  space <- as_space(parameters, names, start, lower, upper, fixed)
  blocks <- as_constraints(constraints, parameters, space, TRUE)

  tried <- if (!is.null(starts)) {
    columns <- as_starts(starts, parameters, names, space, blocks)
    try_starts(objective, space, control, columns, names, blocks)
  }
  from <- replace(space, "start", list(tried$best %||% space$start))
  final <- if (length(blocks) == 0) {
    search_from(objective, from, control)
  } else {
    constrained_search(objective, from, control, blocks)
  }
  found <- final$found
  found$iterations <- sum(found$iterations, tried$iterations)
  space$is_free <- found$is_free
  effects <- if (has_random_effects(ll)) effects_at(final$objective, found$par)
  # A penalty within `fn` may be zero at `start`.
  check_is_for_rows(ll, c(unlist(effects$modes, use.names = FALSE), found$par))
  if (isFALSE(final$report$settled)) found$converged <- FALSE
  likelihood <- record_loglik(final$objective$origin, keep_data)
  likelihood$start <- relist_like(space$start, ll$start)
  if (!keep_data) likelihood$digest <- loglik_digest(ll)
  fit <- new_mle(found, names, likelihood, space, size, ll$device, control)
  fit$effects <- effects
  fit$log_prior <- penalty_at(ll, found$par)
  fit$loglik <- fit$loglik - (fit$log_prior %||% 0)
  fit$call <- compact_call(match.call(), "cuda_mle", keep_data)
  fit$settings <- list(lower = lower, upper = upper, fixed = fixed)
  fit$settings$starts <- starts
  fit$settings$constraints <- constraints
  fit$constraints <- if (length(blocks) > 0) blocks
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

# The search from the start of the `space`, as settle_nodes() gives it.
search_from <- function(objective, space, control) {
  settle_nodes(objective, function(objective, before) {
    start <- before$par %||% space$start
    found <- maximise_inside(objective, space, control, start)
    found$iterations <- sum(found$iterations, before$iterations)
    found
  })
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
    vcov = name_covariance(found$vcov, free),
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
#' The new search begins at the same starting values as the original one. Any
#' argument that you don't give keeps its old value. To remove bounds, fixed
#' values, constraints or weights, set them to `NULL`.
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
