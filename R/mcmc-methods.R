# A cuda_mcmc's methods for R's own generics: its draws, and estimates from
# them.

#' Draws and estimates from a posterior
#'
#' These methods give the draws of a [cuda_mcmc()] fit as ordinary R objects,
#' and the usual estimates from them. None includes the warm-up. Variables are
#' named as in Stan, such as `sigma`, `beta[1]` and `B[2,1]`.
#'
#' @param x,object A `cuda_mcmc`.
#' @param variables,parm The names or positions of variables, as in
#'   [summary.cuda_mcmc()]. By default the draws have all the variables, and the
#'   estimates have those that aren't random effects. Both include derived
#'   quantities.
#' @param level The posterior probability of the interval.
#' @param component The part of a mixed model: `"cond"`, `"zi"` or `"disp"`.
#' @param row.names,optional See [as.data.frame()].
#' @param ... Not used.
#' @returns
#'   * `as.array()` gives an array of iterations, chains and variables.
#'   * `as.matrix()` and `as.data.frame()` give a column for each variable and a
#'     row for each draw, with one chain after another.
#'   * `coef()` gives the posterior means, and `vcov()` the posterior
#'     covariance matrix.
#'   * `confint()` gives credible intervals that have the same probability in
#'     each tail.
#'   * `nobs()` counts the rows or groups, each as often as its weight says.
#'   * For a ready-made model, `fixef()` and `ranef()` give posterior means in
#'     the shapes that they have for [cuda_glmm()]. The `std.error` of the
#'     random effects is their posterior standard deviation.
#'
#'   `fitted()` and `residuals()` are errors. Use `derived` in [cuda_mcmc()], or
#'   for a ready-made model, see the example in [cuda_mcmc_priors].
#' @seealso [cuda_mcmc-ecosystem] for the formats of other packages.
#' @examples
#' ll <- cuda_loglik(
#'   function(dist, x, beta, sigma) dnorm(dist, x %*% beta, sigma, log = TRUE),
#'   cars, list(beta = c(0, 0), sigma = 10), design = list(x = ~speed)
#' )
#' fit <- cuda_mcmc(ll, lower = list(sigma = 0))
#' confint(fit, "beta", level = 0.9)
#'
#' # The probability that the slope is over 3.
#' mean(as.matrix(fit, "beta[2]") > 3)
#' @name cuda_mcmc-methods
NULL

#' @rdname cuda_mcmc-methods
#' @export
as.array.cuda_mcmc <- function(x, variables = NULL, ...) {
  check_no_dots(...)
  draws_by_chain(x, chosen_variables(x, variables))
}

#' @rdname cuda_mcmc-methods
#' @export
as.matrix.cuda_mcmc <- function(x, variables = NULL, ...) {
  check_no_dots(...)
  pooled_draws(x, chosen_variables(x, variables))
}

# data.frame() passes `stringsAsFactors` in the dots.
#' @rdname cuda_mcmc-methods
#' @export
as.data.frame.cuda_mcmc <- function(x, row.names = NULL, optional = FALSE, ...,
                                    variables = NULL) {
  if (!identical(...names(), "stringsAsFactors")) check_no_dots(...)
  chosen <- chosen_variables(x, variables)
  frame <- as_frame(lapply(chosen, function(i) c(variable_draws(x, i))))
  with_classed_errors(
    as.data.frame(frame, row.names, optional),
    "{.arg row.names} must have a different name for each draw."
  )
}

#' @rdname cuda_mcmc-methods
#' @export
coef.cuda_mcmc <- function(object, variables = NULL, ...) {
  check_no_dots(...)
  chosen <- chosen_variables(object, variables, main_variables(object))
  for_variables(object, chosen, mean)
}

#' @rdname cuda_mcmc-methods
#' @export
vcov.cuda_mcmc <- function(object, variables = NULL, ...) {
  check_no_dots(...)
  chosen <- chosen_variables(object, variables, main_variables(object))
  stats::cov(pooled_draws(object, chosen))
}

#' @rdname cuda_mcmc-methods
#' @export
confint.cuda_mcmc <- function(object, parm = NULL, level = 0.95, ...) {
  check_no_dots(...)
  check_fraction(level, "level")
  chosen <- chosen_variables(object, parm, main_variables(object), "parm")
  tails <- (1 + c(-1, 1) * level) / 2
  limits <- for_variables(
    object, chosen, function(x) posterior::quantile2(x, tails), numeric(2)
  )
  `colnames<-`(limits, limit_names(level))
}

#' @rdname cuda_mcmc-methods
#' @export
nobs.cuda_mcmc <- function(object, ...) {
  recorded_size(check_mcmc(object)$likelihood)
}
