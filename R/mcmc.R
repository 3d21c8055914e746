# Sampling a posterior: the arguments of cuda_mcmc().

#' Sample a posterior
#'
#' `cuda_mcmc()` draws from the posterior of a [cuda_loglik()] with the
#' No-U-Turn sampler. The density is the likelihood times its `prior`, and is
#' flat within the bounds for any parameter that the prior leaves out.
#' Parameters named in `random` are sampled with the rest. It also samples a
#' [cuda_glm()] or a [cuda_glmm()], and continues one of its own fits.
#'
#' Write the prior for the parameters as you see them. The sampler moves on an
#' unconstrained scale, and adds the Jacobian of that change itself.
#'
#' # Defaults
#'
#' A CPU runs 4 chains of 1,000 draws. A GPU runs 8 to 32 chains of 500, since
#' those take hardly longer than one, and thousands of chains give it the most
#' effective draws in a second. The warm-up takes from 150 iterations for many
#' chains to 500 for four.
#'
#' Where you leave a setting out, the sampler works harder if it needs to:
#'
#' * Without `warmup`, it lengthens the warm-up while the chains are still
#'   climbing towards the posterior.
#' * Without `adapt_delta`, divergences make it raise that from 0.8 to 0.95. If
#'   they come after the warm-up, it tunes the step again and starts the draws
#'   afresh.
#' * Without `draws`, it doubles them up to three times, while R-hat is above
#'   1.01 or an effective sample size is below 400.
#'
#' # Warm-up
#'
#' Chains start at random points near `start`. One whose log-density stays far
#' below the others' is moved to one of them, with a warning if it had settled
#' there. To look for several modes, give each chain a start of its own, far
#' from the others. Chains then start exactly there, and are never moved.
#'
#' All chains share one step size and one metric, which they estimate together.
#' The first metric comes from the Hessian, and the later ones from the draws
#' and their gradients. With up to 150 parameters it is dense, so scales and
#' linear correlations cost nothing. With more, it is diagonal apart from the
#' longest and the shortest directions, unless there are many of those and at
#' most 600 parameters.
#'
#' # Problems
#'
#' Each of these gives a warning of class `rcudaenv_warning_mcmc` that names a
#' cure, and is shown whenever the fit or its summary is printed: divergent
#' trajectories, chains that haven't mixed, too few effective draws,
#' trajectories that are often cut off, slow movement between levels of energy,
#' and a posterior that appears to be improper. The limit for R-hat is 1.01, or
#' `1 + 3 / draws` for chains of under 300 draws, whose R-hat is above 1 even if
#' they have mixed. No check can prove that the chains have found the whole
#' posterior.
#'
#' A proposal at which your code gives NaN or calls `stop()`, as `chol()` does
#' on a matrix that isn't positive definite, is rejected for that chain alone.
#' The fit counts these and keeps the first cause, and warns if any came after
#' the warm-up. Any other failure, such as an index out of bounds, stops the run
#' with an error. So does a start at which the density or its gradient isn't
#' finite.
#'
#' # Interrupting, saving and continuing
#'
#' Ctrl-C after the warm-up returns the draws that all chains have finished.
#' `cuda_mcmc(fit)` adds as many draws as the fit has, or `draws` more, with the
#' same tuning. A fit is plain data, which include the rows of the likelihood,
#' so one that was saved with [saveRDS()] can be continued on any device.
#'
#' [set.seed()] gives the same draws on one device, and on a CPU for any number
#' of threads. A draw takes 8 bytes for each variable and 36 for diagnostics, in
#' R and on a GPU, and a run that wouldn't fit is refused before it starts.
#'
#' # Speed
#'
#' A GPU gains most with many rows or many chains. A few chains of a model with
#' little data are as fast on a CPU. The host does part of each step, one chain
#' after another, if the data are streamed or on workers, or if the prior
#' factors or multiplies a matrix of over 256 elements. The default is then 4
#' chains.
#'
#' @param ll A [cuda_loglik()], a fit from [cuda_glm()] or [cuda_glmm()], or a
#'   fit from `cuda_mcmc()` to continue.
#' @param chains The number of chains.
#' @param draws,warmup The number of iterations that each chain keeps, and the
#'   number before those that tune the sampler.
#' @param lower,upper,fixed Bounds, and values at which to hold parameters, as
#'   in [cuda_mle()].
#' @param constraints A named list that says which parameters are a `"simplex"`,
#'   `"ordered"`, `"positive_ordered"` or a `"correlation"` matrix. Each row of
#'   a matrix is a simplex of its own. Such a parameter has no other bounds, and
#'   can be fixed only as a whole.
#' @param derived A function of some of the parameters that returns a named list
#'   of numbers, vectors or matrices. It is called for each draw, and its
#'   results are kept as further variables. It may draw random numbers, as for a
#'   posterior predictive check. If it fails at a draw or is interrupted, its
#'   new results are NA until the fit is continued.
#' @param start Values that replace some or all of the likelihood's `start`, or
#'   an unnamed list with such values for each chain. They must be strictly
#'   inside the bounds and constraints.
#' @param control A list with any of these settings:
#'   * `adapt_delta` is the mean probability of acceptance to aim at. A higher
#'     one gives smaller steps, and fewer divergences.
#'   * `max_treedepth`, 10 by default, limits a trajectory to `2^max_treedepth`
#'     points.
#'   * `metric` is `"auto"`, `"diagonal"`, or `"dense"` for up to 2,000
#'     parameters.
#'   * `progress = FALSE` hides the progress bar.
#' @param prior For a ready-made model, replacements for its default priors. See
#'   [cuda_mcmc_priors]. Such a model takes none of the arguments from `lower`
#'   to `start`.
#' @return A `cuda_mcmc`, for [summary()][summary.cuda_mcmc],
#'   [plot()][plot.cuda_mcmc], [loo()][loo.cuda_mcmc], the
#'   [usual methods][cuda_mcmc-methods] and
#'   [other packages][cuda_mcmc-ecosystem]. It is a list with these elements:
#'   * `draws` is an array of iterations, chains and variables, which are named
#'     as in Stan. Fixed parameters are left out.
#'   * `sampler` has a matrix for each of `lp`, `accept_stat`, `energy`,
#'     `treedepth`, `n_leapfrog` and `divergent`.
#'   * `problems` has the text of each warning.
#'   * `rejections` has the counts in `warmup` and in `sampling`, and the first
#'     `cause`.
#'   * `step_size`, `adapt_delta` and `warmup` are what the sampler used, and
#'     `seconds` is the time that it took.
#' @seealso `vignette("bayes")` takes a data set from prior to model comparison.
#'   [ddirichlet()] and [dlkj()] are priors for constrained parameters.
#' @references Hoffman, M. D. and Gelman, A. (2014). The No-U-Turn sampler.
#'   *Journal of Machine Learning Research* 15, 1593-1623.
#'
#'   Vehtari, A., Gelman, A., Simpson, D., Carpenter, B. and Buerkner, P.-C.
#'   (2021). Rank-normalization, folding, and localization: an improved R-hat
#'   for assessing convergence of MCMC. *Bayesian Analysis* 16, 667-718.
#' @examples
#' \donttest{
#' # The effects of coaching in eight schools (Rubin, 1981).
#' schools <- data.frame(
#'   y = c(28, 8, -3, 7, -1, 1, 18, 12),
#'   sigma = c(15, 10, 16, 11, 9, 11, 10, 18),
#'   school = 1:8
#' )
#' ll <- cuda_loglik(
#'   function(y, sigma, school, mu, tau, z) {
#'     dnorm(y, mu + tau * z[school], sigma, log = TRUE)
#'   },
#'   schools, start = list(mu = 0, tau = 1, z = numeric(8)),
#'   prior = function(mu, tau, z) {
#'     dnorm(mu, 0, 5, log = TRUE) + dcauchy(tau, 0, 5, log = TRUE) +
#'       sum(dnorm(z, log = TRUE))
#'   }
#' )
#' set.seed(1)
#' fit <- cuda_mcmc(
#'   ll, lower = list(tau = 0),
#'   derived = function(mu, tau, z) list(theta = mu + tau * z)
#' )
#' summary(fit, variables = c("mu", "tau", "theta"))
#' }
#' @export
cuda_mcmc <- function(ll, chains = NULL, draws = NULL, warmup = NULL,
                      lower = NULL, upper = NULL, fixed = NULL,
                      constraints = NULL, derived = NULL, start = NULL,
                      control = list(), prior = NULL) {
  check_required(ll)
  if (!is.null(chains)) check_size(chains, "chains", 1e6)
  if (!is.null(draws)) check_size(draws, "draws", 1e8)
  if (!is.null(warmup)) check_size(warmup, "warmup", 1e7, least = 0)
  given <- list(
    lower = lower, upper = upper, fixed = fixed, constraints = constraints,
    start = start
  )
  call <- compact_call(match.call(), "cuda_mcmc", TRUE)
  fit <- keeping_draws(if (inherits(ll, "cuda_mcmc")) {
    others <- list(
      chains = chains, warmup = warmup, derived = derived, prior = prior
    )
    continue_mcmc(check_mcmc(ll), draws, control, c(given, others))
  } else {
    control <- check_mcmc_control(control)
    problem <- with_settings(sampling_problem(ll, prior), given, derived)
    run_mcmc(problem, chains, draws, warmup, control, call)
  })
  warn_of_sampling(fit$problems)
  fit
}

# What to sample for `x`: a likelihood `ll` with its prior, and any `lower`,
# `upper`, `fixed`, `constraints` and `start`. A ready-made model adds its
# `priors` in words, and a `report`, from which reported_draws() gives the
# variables that users see for a matrix with a row for each parameter set.
sampling_problem <- function(x, prior) UseMethod("sampling_problem")

reported_draws <- function(report, parameters) UseMethod("reported_draws")

#' @export
sampling_problem.default <- function(x, prior) {
  abort_must_be(
    x, "ll",
    "from {.fn cuda_loglik}, {.fn cuda_glm}, {.fn cuda_glmm} or {.fn cuda_mcmc}"
  )
}

#' @export
sampling_problem.cuda_loglik <- function(x, prior) {
  if (!is.null(prior)) {
    abort_argument(
      "Give the {.arg prior} of your own likelihood to {.fn cuda_loglik}."
    )
  }
  list(ll = x, is_users = TRUE)
}

# The `problem` with the user's settings, which a ready-made model makes itself.
with_settings <- function(problem, given, derived) {
  given <- c(given, list(derived = derived))
  if (isTRUE(problem$is_users)) {
    return(c(problem, given))
  }
  refuse_given(given, "a ready-made model")
  c(problem, given[setdiff(names(given), names(problem))])
}

refuse_given <- function(arguments, what) {
  given <- names(Filter(Negate(is.null), arguments))
  if (length(given) > 0) {
    abort_argument("{.arg {given}} can't be given for {what}.")
  }
}

# In the order of `MetricKind` in C++.
metrics <- c("auto", "diagonal", "dense")

# The time to estimate a dense metric grows as the cube of its size.
check_metric_size <- function(metric, size, most = 2000) {
  if (metric == "dense" && size > most) {
    abort_argument(
      "A dense {.arg metric} takes at most {format_count(most)} parameters, not
       {format_count(size)}."
    )
  }
}

check_mcmc_control <- function(control) {
  known <- list(
    adapt_delta = NULL, max_treedepth = 10, metric = "auto", progress = TRUE
  )
  known <- with_control(known, control)
  if (!is.null(known$adapt_delta)) {
    check_fraction(known$adapt_delta, "adapt_delta")
  }
  check_size(known$max_treedepth, "max_treedepth", 20)
  known$metric <- check_choice(known$metric, metrics, "metric")
  check_flag(known$progress, "progress")
  known
}
