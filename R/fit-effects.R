# The random effects of a fit, as effects_at() gives them.

#' The random effects of a fit
#'
#' For a fit whose likelihood has `random` effects, `ranef()` gives their modes
#' at the estimates of the other parameters.
#'
#' The standard errors are those of prediction, as in TMB's `sdreport()`. They
#' include the uncertainty of the other parameters (Kass and Steffey, 1989). For
#' a function of the effects, or of both kinds of parameter, use [cuda_delta()].
#'
#' @param object A fit from [cuda_mle()].
#' @param ... Not used.
#' @returns A list with the names and shapes that the effects had in `start`.
#'   Its attribute `std.error` is a list of the same form.
#' @examples
#' ll <- cuda_loglik(
#'   function(count, spray, mu, u) dpois(count, exp(mu + u[spray]), log = TRUE),
#'   InsectSprays, list(mu = 0, log_sd = 0, u = numeric(6)),
#'   prior = function(u, log_sd) sum(dnorm(u, 0, exp(log_sd), log = TRUE)),
#'   random = "u"
#' )
#' ranef(cuda_mle(ll))
#' @importFrom nlme ranef
#' @method ranef cuda_mle
#' @export
ranef.cuda_mle <- function(object, ...) {
  check_no_dots(...)
  effects <- check_format(object)$effects %||%
    abort_argument("The likelihood of this fit has no {.arg random} effects.")
  covariance <- spread_covariance(object$vcov, object$is_free)
  errors <- effect_errors(effects, covariance)
  structure(effects$modes, std.error = relist_like(errors, effects$modes))
}

#' @export
nlme::ranef

# The covariance of all the parameters, from the `vcov` of those that are free.
# One that has no standard error counts as fixed.
spread_covariance <- function(vcov, is_free) {
  whole <- matrix(0, length(is_free), length(is_free))
  whole[is_free, is_free] <- replace(vcov, is.na(vcov), 0)
  whole
}

# `vcov` is that of all the other parameters.
effect_errors <- function(effects, vcov) {
  slopes <- effects$slopes
  sqrt(variances_of(effects$covariance) + rowSums((slopes %*% vcov) * slopes))
}

# What is `known`, from new_estimates(), with the `effects` after its own.
with_effects <- function(known, effects) {
  p <- length(known$names)
  vcov <- known$covariance(seq_len(p))
  is_unknown <- is.na(diag(vcov))
  vcov[is.na(vcov)] <- 0
  slopes <- rbind(diag(p), effects$slopes)
  known$par <- c(known$par, effects$modes)
  known$errors <- c(known$errors, effect_errors(effects, vcov))
  known$covariance <- function(places) {
    own <- slopes[places, , drop = FALSE]
    block <- own %*% vcov %*% t(own)
    is_effect <- places > p
    block[is_effect, is_effect] <- block[is_effect, is_effect] +
      covariance_matrix(effects$covariance, places[is_effect] - p)
    diag(block)[places %in% which(is_unknown)] <- NA
    block
  }
  known
}
