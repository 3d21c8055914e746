# A cuda_mcmc's methods for the generics of posterior, bayesplot and broom. R
# registers each when its package loads.

#' Use a posterior with other packages
#'
#' A [cuda_mcmc()] fit works with the packages that are used with Stan.
#'
#' @section posterior:
#' `as_draws()` gives a `draws_array`, and `as_draws_df()` and its relatives
#' give the other formats. `summarise_draws()` takes the fit itself. As in Stan,
#' the draws include `lp__`, the log density that was sampled.
#'
#' For a ready-made model, `as_draws_rvars()` gives the effects of each random
#' term as a matrix, whose rows are named by the levels. The term's standard
#' deviations are a named vector, and so are its correlations, with one for each
#' pair. Each coefficient is a variable of its own.
#'
#' @section bayesplot:
#' Functions such as `mcmc_trace()` and `mcmc_pairs()` take the fit itself.
#' `nuts_params()` and `log_posterior()` give the sampler's record of each draw,
#' for their `np` and `lp` arguments. `rhat()` gives the R-hat of each variable,
#' and `neff_ratio()` its bulk effective sample size divided by the number of
#' draws.
#'
#' @section broom:
#' `tidy()` gives a row for each `term`, with its posterior mean as `estimate`
#' and its posterior standard deviation as `std.error`. `glance()` gives one row
#' with the numbers of `chains`, of `draws` and `warmup` iterations in each
#' chain, of observations (`nobs`), and of `divergences`. Its `converged` is
#' `FALSE` if the sampler reported any problem.
#'
#' @param x,object A `cuda_mcmc`.
#' @param variables The names or positions of variables, as in
#'   [summary.cuda_mcmc()]. The default is all of them, except that `tidy()`
#'   leaves out random effects.
#' @param pars The same as `variables`, under bayesplot's name. For
#'   `nuts_params()`, any of `"accept_stat__"`, `"stepsize__"`, `"treedepth__"`,
#'   `"n_leapfrog__"`, `"divergent__"` and `"energy__"`.
#' @param conf.int Whether to add the limits of a credible interval, as
#'   `conf.low` and `conf.high`.
#' @param conf.level The posterior probability of that interval.
#' @param exponentiate Whether to exponentiate the estimate and the limits. For
#'   a ready-made model, this applies only to coefficients and random effects.
#' @param ... Not used.
#' @returns What the generic's own package describes.
#' @seealso [loo.cuda_mcmc()] for the loo package.
#' @examples
#' ll <- cuda_loglik(
#'   function(dist, x, beta, sigma) dnorm(dist, x %*% beta, sigma, log = TRUE),
#'   cars, list(beta = c(0, 0), sigma = 10), design = list(x = ~speed)
#' )
#' fit <- cuda_mcmc(ll, lower = list(sigma = 0))
#' posterior::as_draws_rvars(fit)$beta
#'
#' if (requireNamespace("bayesplot", quietly = TRUE)) {
#'   bayesplot::mcmc_trace(fit, "sigma", np = bayesplot::nuts_params(fit))
#' }
#' @name cuda_mcmc-ecosystem
NULL

# nolint start: object_name_linter.

#' @rdname cuda_mcmc-ecosystem
#' @method as_draws cuda_mcmc
#' @exportS3Method posterior::as_draws cuda_mcmc
as_draws.cuda_mcmc <- function(x, variables = NULL, ...) {
  check_no_dots(...)
  chosen <- chosen_variables(x, variables, with_log_density(all_variables(x)))
  with_classed_errors(
    posterior::as_draws_array(draws_by_chain(x, chosen)),
    "Can't convert the draws."
  )
}

# posterior's default methods would ignore `variables`.

#' @exportS3Method posterior::as_draws_array
as_draws_array.cuda_mcmc <- function(x, ...) as_draws.cuda_mcmc(x, ...)

#' @exportS3Method posterior::as_draws_df
as_draws_df.cuda_mcmc <- function(x, ...) {
  posterior::as_draws_df(as_draws.cuda_mcmc(x, ...))
}

#' @exportS3Method posterior::as_draws_list
as_draws_list.cuda_mcmc <- function(x, ...) {
  posterior::as_draws_list(as_draws.cuda_mcmc(x, ...))
}

#' @exportS3Method posterior::as_draws_matrix
as_draws_matrix.cuda_mcmc <- function(x, ...) {
  posterior::as_draws_matrix(as_draws.cuda_mcmc(x, ...))
}

#' @exportS3Method posterior::as_draws_rvars
as_draws_rvars.cuda_mcmc <- function(x, variables = NULL, ...) {
  check_no_dots(...)
  if (is.null(check_mcmc(x)$report)) {
    return(posterior::as_draws_rvars(as_draws.cuda_mcmc(x, variables)))
  }
  regression_rvars(
    x, chosen_variables(x, variables, with_log_density(all_variables(x)))
  )
}

#' @rdname cuda_mcmc-ecosystem
#' @method nuts_params cuda_mcmc
#' @exportS3Method bayesplot::nuts_params cuda_mcmc
nuts_params.cuda_mcmc <- function(object, pars = NULL, ...) {
  check_no_dots(...)
  sampler <- check_mcmc(object)$sampler
  records <- list(
    accept_stat__ = sampler$accept_stat, stepsize__ = object$step_size,
    treedepth__ = sampler$treedepth, n_leapfrog__ = sampler$n_leapfrog,
    divergent__ = sampler$divergent, energy__ = sampler$energy
  )
  pars <- pars %||% names(records)
  check_among(pars, names(records), "pars")
  check_some_parameters(pars, "pars")
  pars <- unique(pars)
  count <- count_draws(object)
  data.frame(
    draw_numbers(object),
    Parameter = gl(length(pars), count, labels = pars),
    Value = as.double(flat_map(records[pars], rep_len, count))
  )
}

#' @rdname cuda_mcmc-ecosystem
#' @method log_posterior cuda_mcmc
#' @exportS3Method bayesplot::log_posterior cuda_mcmc
log_posterior.cuda_mcmc <- function(object, ...) {
  check_no_dots(...)
  data.frame(draw_numbers(check_mcmc(object)), Value = c(object$sampler$lp))
}

#' @rdname cuda_mcmc-ecosystem
#' @method rhat cuda_mcmc
#' @exportS3Method bayesplot::rhat cuda_mcmc
rhat.cuda_mcmc <- function(object, pars = NULL, ...) {
  check_no_dots(...)
  measure_variables(object, pars, "rhat")
}

#' @rdname cuda_mcmc-ecosystem
#' @method neff_ratio cuda_mcmc
#' @exportS3Method bayesplot::neff_ratio cuda_mcmc
neff_ratio.cuda_mcmc <- function(object, pars = NULL, ...) {
  check_no_dots(...)
  measure_variables(object, pars, "ess_bulk") / count_draws(object)
}

#' @rdname cuda_mcmc-ecosystem
#' @method tidy cuda_mcmc
#' @exportS3Method generics::tidy cuda_mcmc
tidy.cuda_mcmc <- function(x, conf.int = FALSE, conf.level = 0.95,
                           exponentiate = FALSE, variables = NULL, ...) {
  check_no_dots(...)
  check_flag(conf.int, "conf.int")
  check_fraction(conf.level, "conf.level")
  check_flag(exponentiate, "exponentiate")
  chosen <- chosen_variables(x, variables, main_variables(x))
  is_logged <- exponentiate & is_effect(x, chosen)
  # The flags are recycled over both columns of the limits.
  scale <- function(values) replace(values, is_logged, exp(values[is_logged]))
  tidy <- data.frame(
    term = names(chosen), estimate = scale(coef(x, variables)),
    std.error = for_variables(x, chosen, stats::sd), row.names = NULL
  )
  if (conf.int) {
    limits <- confint(x, variables, conf.level)
    tidy[c("conf.low", "conf.high")] <- scale(unname(limits))
  }
  as_tidy(tidy)
}

#' @rdname cuda_mcmc-ecosystem
#' @method glance cuda_mcmc
#' @exportS3Method generics::glance cuda_mcmc
glance.cuda_mcmc <- function(x, ...) {
  check_no_dots(...)
  check_mcmc(x)
  as_tidy(data.frame(
    chains = count_chains(x), draws = count_iterations(x), warmup = x$warmup,
    nobs = nobs(x), divergences = sum(x$sampler$divergent),
    converged = length(x$problems) == 0
  ))
}

# nolint end

# The columns by which bayesplot knows each draw.
draw_numbers <- function(fit) {
  shape <- dim(fit$draws)[1:2]
  list(Chain = c(.col(shape)), Iteration = c(.row(shape)))
}

measure_variables <- function(fit, pars, measure) {
  chosen <- chosen_variables(fit, pars, arg = "pars")
  for_variables(fit, chosen, function(x) measure_draws(x, measure))
}
