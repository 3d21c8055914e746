# The bootstrap: many refits of one model, each to a resample.

#' Bootstrap a fit
#'
#' Refits a model to each of `R` resamples of its rows, or of clusters of rows.
#' The refits run together. Each starts from the original estimates, and uses
#' the original bounds, fixed values and constraints.
#'
#' Each resample draws as many units as the data have, with replacement. The
#' data are not copied. Instead, the device counts how often each unit was
#' drawn, and weights the rows by those counts. At most 64 MB of counts exist at
#' a time, unless a single resample needs more. [set.seed()] makes the resamples
#' reproducible. They are the same on every device, and a larger `R` begins with
#' the same resamples as a smaller one.
#'
#' Without `cluster`, the unit is a row, or a group if the likelihood has
#' groups. If the frequency weights are whole numbers, a row with weight `w`
#' counts as `w` separate units, and the same goes for the counts of a
#' multinomial model. There may then be up to 2e9 units, and the time to draw a
#' resample is proportional to their number. Other weights stay attached to
#' their rows, as do all the weights of a [cuda_glm()].
#'
#' A resample may not determine every coefficient, for example if it lacks a
#' rare factor level or has separation. Those coefficients are NA in that
#' replicate, and the others are kept. Intervals and covariances leave out the
#' NAs, which may bias them, so there is a warning.
#'
#' @param fit A fit from [cuda_mle()], [cuda_glm()], [cuda_multinom()] or
#'   [cuda_mixture()]. It must have kept its data, and have at most 1,000
#'   parameters and no `random` effects.
#' @param R The number of resamples.
#' @param cluster For a cluster bootstrap, the name of a column of the data, or
#'   a vector with an element for each row. Rows with the same value are drawn
#'   together, and the value must be constant within a group. The column needn't
#'   be one that the model uses, unless the fit has been saved and read back.
#'   For a fit from a formula, the column is looked up in the `data` of the
#'   fit's call, whose rows must not have changed since, and a vector must match
#'   the rows that `subset` selected.
#' @inheritParams cuda_mle
#' @returns An object of class `cuda_boot`, for use with
#'   [its methods][cuda_boot-methods]. It is plain R data. It has the fit's
#'   `coefficients`, a matrix of `replicates` with a row for each resample, and
#'   `converged`, which says for each refit whether every coefficient converged.
#'   Don't pass it to `boot::boot.ci()`, which would generate different
#'   resamples.
#' @seealso `vignette("subjects")`
#' @examples
#' ll <- cuda_loglik(
#'   function(weight, x, beta, log_sd) {
#'     dnorm(log(weight), x %*% beta, exp(log_sd), log = TRUE)
#'   },
#'   ChickWeight, list(beta = c(4, 0), log_sd = 0),
#'   design = list(x = ~Time)
#' )
#' set.seed(1)
#' boot <- cuda_boot(cuda_mle(ll), 500, cluster = "Chick")
#' boot
#' confint(boot, type = "bca")
#' plot(boot)
#' @export
cuda_boot <- function(fit, R = 1000, # nolint: object_name_linter.
                      cluster = NULL, control = list()) {
  check_required(fit)
  check_size(R, "R", 1e7)
  control <- check_control(control)
  if (is.list(fit)) check_dense(length(fit$coefficients))
  problem <- refit_problem(fit, by_case = is.null(cluster))
  if (isFALSE(fit$converged)) {
    warn_of_fit(
      "{.arg fit} did not converge, so its bootstrap may mean little."
    )
  }
  is_named <- is_string(cluster)
  resamples <- problem$objective$resample(
    R, if (is_named) problem$column(cluster) else cluster,
    if (is_named) cluster else "cluster", problem$has_frequencies
  )

  space <- problem$space
  found <- maximise_together_inside(
    resamples$objective, space, control,
    matrix(space$start, length(space$start), R),
    resamples = resamples, basis = problem$basis
  )
  is_known <- t(problem$is_estimated(found$is_estimated))
  converged <- rowSums(!is_known[, problem$is_free, drop = FALSE]) == 0
  replicates <- t(problem$report(found$par))
  replicates[!is_known] <- NA
  replicates[, is.na(fit$coefficients)] <- NA
  colnames(replicates) <- names(fit$coefficients)
  if (!all(converged)) {
    is_lost <- problem$is_free & colSums(!is_known) > 0
    warn_of_refits(found$outcome[!converged], R, colnames(replicates)[is_lost])
  }
  structure(class = "cuda_boot", list(
    format_version = fit_format, namespace = topenv(),
    coefficients = fit$coefficients,
    replicates = replicates, converged = converged, par = fit[["par"]],
    is_free = problem$is_free, acceleration = acceleration(problem, resamples),
    units = resamples$units$draws, noun = resamples$units$noun,
    device = problem$objective$device
  ))
}

# What it takes to fit a model again, from new_refit_problem(). `by_case` is as
# in likelihood_of().
refit_problem <- function(fit, by_case) UseMethod("refit_problem")

# - `objective` is maximised over the `space`, which starts at the maximum.
#   `vcov` is that of its free parameters, to a constant factor.
# - `column(name)` finds a column of the data, to name clusters.
# - `has_frequencies` says whether weights count observations.
# - `report(par)` is the linear map from columns of the searched parameters to
#   the fit's coefficients, of which some are `is_free`. It may involve a
#   `basis`. `is_estimated(flags)` maps maximise_together()'s flags likewise.
# - `row_scores(effect)`, if given, is each row's gradient times a vector of the
#   free parameters. It saves making a matrix of the gradients.
new_refit_problem <- function(objective, space, vcov, column,
                              has_frequencies = TRUE, report = identity,
                              is_estimated = identity, is_free = space$is_free,
                              basis = NULL, row_scores = NULL) {
  as.list(environment())
}

#' @export
refit_problem.default <- function(fit, by_case) {
  abort_must_be(fit, "fit", "a fit such as {.fn cuda_mle}'s")
}

#' @export
refit_problem.cuda_mle <- function(fit, by_case) {
  ll <- loglik_of(fit, likelihood_of(fit, by_case))
  column <- function(x) {
    if (is.null(fit$terms)) loglik_column(ll, x) else called_column(fit, x)
  }
  if (!is.null(fit$constraints)) {
    return(constrained_refit(fit, as_objective(ll), column))
  }
  new_refit_problem(as_objective(ll), space_of(fit), fit$vcov, column)
}

warn_of_refits <- function(outcomes, count, lost) {
  lost <- cli::cli_vec(lost, list("vec-trunc" = 12))
  warn_of_fit(c(
    "{format_count(length(outcomes))} of {format_count(count)} refits did not
     converge in every coefficient.",
    count_failures(outcomes),
    i = "Some replicates of {.code {lost}} are NA, and are left out."
  ))
}

# BCa's constant: a sixth of the skewness of the units' influence on each
# estimate (Efron, 1987).
acceleration <- function(problem, resamples) {
  space <- problem$space
  units <- resamples$units
  influence_of <- if (is.null(problem$row_scores)) {
    scores <- resamples$scores(space$start)[, space$is_free, drop = FALSE]
    function(effect) c(scores %*% effect)
  } else if (is.null(units$of_row)) {
    problem$row_scores
  } else {
    function(effect) c(rowsum(problem$row_scores(effect), units$of_row))
  }
  vcov <- covariance_matrix(problem$vcov)
  effects <- matrix(0, length(space$start), sum(space$is_free))
  effects[space$is_free, ] <- replace(vcov, is.na(vcov), 0)
  counts <- units$counts %||% 1
  apply(problem$report(effects), 1, function(effect) {
    influence <- influence_of(effect)
    influence <- influence - sum(counts * influence) / units$draws
    squares <- counts * influence * influence
    if (isTRUE(all(squares == 0))) {
      return(0)
    }
    sum(squares * influence) / (6 * sum(squares)^1.5)
  })
}
