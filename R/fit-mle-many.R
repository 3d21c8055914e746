# Fitting one likelihood to each part of the data.

#' Fit one model to each of many groups
#'
#' Splits the data by the values of a column, and fits the same likelihood
#' separately to each part. The fits run together, but each takes its own Newton
#' steps, and its convergence is judged separately, by the rules of
#' [cuda_mle()]. Unlike `cuda_mle()`, this function doesn't repeat a failed
#' search with other step sizes. So `cuda_mle()` may succeed on a group that
#' fails here.
#'
#' A failed fit doesn't affect the others. It has `converged = FALSE`, and a
#' single warning says how many fits failed. Its estimates are the values at
#' which the search ended. They are NA if the log-likelihood wasn't finite at
#' `start`, for example because of missing data or because `fn` raised an error.
#' Parameters that diverge to infinity, or that the data don't determine, have
#' no standard errors, while the fit's other parameters keep theirs. A fit whose
#' search didn't finish has no standard errors at all.
#'
#' The matrices in `design` are built once, from all the data. So if a group
#' lacks one level of a factor, its fit is singular in the coefficient of that
#' level.
#'
#' The model may have up to 1,000 parameters, and the fits are fastest with
#' fewer than 25.
#'
#' @inheritParams cuda_loglik
#' @inheritParams cuda_mle
#' @param by The name of the column of `data` to split by. There is one fit for
#'   each of its values.
#' @param lower,upper,fixed Bounds and fixed values, as in [cuda_mle()]. They
#'   apply to every fit.
#' @param group As in [cuda_loglik()], the name of a column that identifies
#'   subjects. The subjects are nested within the values of `by`.
#' @returns A data frame with a row for each fit and parameter. It is sorted by
#'   the column `group`, which has the values of `by`. The other columns are
#'   `term`, `estimate`, `std.error`, `logLik` and `converged`. Its attribute
#'   `problems` is a data frame that gives each failed `group` and its
#'   `problem`. That is `"separation"`, `"singular"` or `"unfinished"`, as in
#'   [cuda_mle()], or `"impossible"` if the search couldn't begin at `start`.
#' @seealso `vignette("subjects")`
#' @examples
#' cuda_mle_many(
#'   function(breaks, x, beta) dpois(breaks, exp(x %*% beta), log = TRUE),
#'   warpbreaks, list(beta = c(3, 0)),
#'   by = "tension", design = list(x = ~wool)
#' )
#' @export
cuda_mle_many <- function(fn, data, start, by, design = NULL, weights = NULL,
                          group = NULL, lower = NULL, upper = NULL,
                          fixed = NULL, na.action = NULL, check = TRUE,
                          control = list(), device = NULL, workers = NULL) {
  check_required(fn)
  check_required(data)
  check_required(start)
  check_required(by)
  if (is.null(by)) {
    abort_argument("{.arg by} must name the column whose values to fit apart.")
  }
  control <- check_control(control)
  check_dense(length(new_parameters(start)$flat))
  ll <- users_loglik(
    fn, data, start, design, weights, na.action, check, device, group, workers,
    by = by
  )
  objective <- as_objective(ll)
  terms <- coefficient_names(ll)
  space <- as_space(objective$parameters, terms, NULL, lower, upper, fixed)
  parts <- loglik_parts(ll)

  search <- function(objective, before) {
    maximise_parts(objective, space, control, parts$sizes, before)
  }
  final <- settle_nodes(objective, search, compare_by_search)
  found <- final$found
  found$outcome[which(!(final$report$settled %||% TRUE))] <- "unfinished"
  if (all(found$outcome == "impossible")) check_start(ll)
  labels <- parts$labels
  converged <- found$outcome == "converged"
  each <- function(x) rep(x, each = length(terms))
  errors <- sqrt(c(found$variance))
  errors[is.na(errors) | !found$is_estimated] <- NA
  fits <- data.frame(
    group = each(labels), term = terms, estimate = c(found$par),
    std.error = errors, logLik = each(found$value), converged = each(converged)
  )
  attr(fits, "problems") <- problems <- data.frame(
    group = labels[!converged], problem = found$outcome[!converged]
  )
  if (!all(converged)) warn_of_failed_parts(problems, length(labels))
  attr(fits, "quadrature") <- final$report
  warn_of_quadrature(final$report)
  fits
}

# A search for each consecutive range of rows with these `sizes`. Those that
# converged `before` go on from there.
maximise_parts <- function(objective, space, control, sizes, before) {
  ends <- cumsum(as.double(sizes))
  starts <- matrix(space$start, length(space$start), length(sizes))
  goes_on <- before$outcome == "converged"
  starts[, goes_on] <- before$par[, goes_on]
  found <- maximise_together(
    objective, space, control, starts, ends - sizes, ends
  )
  found$outcome[sizes == 0] <- "impossible"
  found$is_estimated[, sizes == 0] <- FALSE
  found$par[, found$outcome == "impossible"] <- NA
  found$value[found$outcome == "impossible"] <- NA
  found
}

warn_of_failed_parts <- function(problems, count) {
  shown <- seq_len(min(nrow(problems), 5))
  first <- vapply(shown, function(i) describe_entry(problems$group[i]), "")
  if (nrow(problems) > 5) first <- c(first, "...")
  warn_of_fit(c(
    "{format_count(nrow(problems))} of {format_count(count)} fits did not
     converge: {toString(first)}.",
    count_failures(problems$problem),
    i = "They have {.code converged = FALSE}, and the attribute {.code problems}
         lists them."
  ))
}
