# Families and links as code for cuda_loglik().

# log(p) and log(1 - p), written so that neither loses its tail.
binary_link <- function(cdf) {
  list(
    mean = function(eta) cdf(eta),
    log_mean = function(eta) cdf(eta, log.p = TRUE),
    log_rest = function(eta) cdf(-eta, log.p = TRUE)
  )
}

# log(1 + exp(-abs(eta))), which both logarithms of a logit subtract. At zero,
# its derivative is from the same side as that of their other terms.
logit_excess <- function(eta) log(1 + exp((1 - 2 * (eta > 0)) * eta))

# The logarithms are NaN wherever the mean isn't allowed.
plain_link <- function(mean, log_mean = function(eta) log(mean(eta))) {
  list(
    mean = mean, log_mean = log_mean, log_rest = function(eta) log1p(-mean(eta))
  )
}

glm_links <- function() {
  list(
    logit = list(
      mean = function(eta) stats::plogis(eta),
      log_mean = function(eta) (eta <= 0) * eta - logit_excess(eta),
      log_rest = function(eta) -(eta > 0) * eta - logit_excess(eta)
    ),
    probit = binary_link(stats::pnorm),
    cauchit = binary_link(stats::pcauchy),
    cloglog = list(
      mean = function(eta) -expm1(-exp(eta)),
      # Beyond these limits the formulas overflow, and change no digit.
      log_mean = function(eta) {
        clamped <- min(max(eta, -40), 6.5)
        stats::pexp(exp(clamped), log.p = TRUE) + min(eta + 40, 0)
      },
      log_rest = function(eta) -exp(min(eta, 300))
    ),
    identity = plain_link(function(eta) eta),
    log = plain_link(function(eta) exp(eta), function(eta) eta),
    sqrt = plain_link(function(eta) eta^2, function(eta) 2 * log(eta)),
    inverse = plain_link(function(eta) 1 / eta, function(eta) -log(eta)),
    `1/mu^2` = plain_link(
      function(eta) 1 / sqrt(eta), function(eta) -0.5 * log(eta)
    )
  )
}

# y log(mean / y), which is 0 where y is.
relative_log <- function(y, log_mean) y * (log_mean - log(y + (y == 0)))

# By the name of the variance function: minus half a row's deviance, the
# canonical link, and the least and most that a response may be.
glm_variances <- list(
  constant = list(
    fit = function(y, eta, link, theta) -0.5 * (y - link$mean(eta))^2,
    canonical = "identity", range = c(-Inf, Inf)
  ),
  `mu(1-mu)` = list(
    fit = function(y, eta, link, theta) {
      relative_log(y, link$log_mean(eta)) +
        relative_log(1 - y, link$log_rest(eta))
    },
    canonical = "logit", range = c(0, 1)
  ),
  mu = list(
    fit = function(y, eta, link, theta) {
      relative_log(y, link$log_mean(eta)) + (y - link$mean(eta))
    },
    canonical = "log", range = c(0, Inf)
  ),
  `mu^2` = list(
    fit = function(y, eta, link, theta) {
      # A quasi-likelihood may have zeros, whose deviance has no constant.
      log_ratio <- log(y + (y == 0)) - link$log_mean(eta)
      log_ratio - ((y > 0) * exp(log_ratio) - (y > 0))
    },
    canonical = "inverse", range = c(.Machine$double.xmin, Inf)
  ),
  `mu^3` = list(
    fit = function(y, eta, link, theta) {
      -(y * exp(-link$log_mean(eta)) - 1)^2 / (2 * y)
    },
    canonical = "1/mu^2", range = c(.Machine$double.xmin, Inf)
  ),
  negbin = list(
    fit = function(y, eta, link, theta) {
      relative_log(y, link$log_mean(eta)) -
        (y + theta) * log1p((link$mean(eta) - y) / (y + theta))
    },
    canonical = "none", range = c(0, Inf)
  )
)

response_range <- function(spec) {
  has_zeros <- spec$name == "quasi" && spec$variance == "mu^2"
  if (has_zeros) c(0, Inf) else glm_variances[[spec$variance]]$range
}

# Minus half the deviance. Without `x`, the one coefficient is an intercept.
deviance_row <- function(spec) {
  variance <- if (identical(spec$theta, Inf)) "mu" else spec$variance
  fit <- glm_variances[[variance]]$fit
  link <- glm_links()[[spec$link]]
  if (spec$variance == "negbin") {
    function(y, beta, theta, x = 1, offset = 0) {
      fit(y, sum(x * beta) + offset, link, theta)
    }
  } else {
    function(y, beta, x = 1, offset = 0) fit(y, sum(x * beta) + offset, link, 0)
  }
}

# Least squares for the logarithms of counts, with their working weights. A
# negative binomial's are those of a theta of 1. A Poisson's favour the high
# counts, so 1 / mu is subtracted. That leaves a bias of about 0.2 at most for
# any mean above 0.1, and saves two iterations.
log_counts_row <- function(spec) {
  is_poisson <- spec$variance == "mu"
  function(y, beta, x = 1, offset = 0) {
    mu <- y + 0.5
    gap <- log(mu) - (sum(x * beta) + offset)
    -0.5 * if (is_poisson) mu * (gap - 1 / mu)^2 else mu / (1 + mu) * gap^2
  }
}

# What a fit maximises. To estimate theta, that must be the log density, since a
# deviance leaves out terms that depend on theta.
searched_row <- function(spec) {
  if (!spec$has_free_theta) {
    return(deviance_row(spec))
  }
  link <- glm_links()[[spec$link]]
  function(y, beta, log_theta, x = 1, offset = 0) {
    mu <- exp(link$log_mean(sum(x * beta) + offset))
    stats::dnbinom(y, size = exp(log_theta), mu = mu, log = TRUE)
  }
}

# Reading that takes a good part of a small fit's time, so it is read once.
row_functions <- new.env()

searched_row_function <- function(spec) {
  spec <- list(
    link = spec$link, variance = spec$variance,
    has_free_theta = spec$has_free_theta, theta = intersect(spec$theta, Inf)
  )
  rlang::env_cache(
    row_functions, paste(spec, collapse = " "),
    new_row_function(searched_row(spec))
  )
}

# Its parameters beside the coefficients, at their start. A given theta is
# fixed.
searched_others <- function(spec) {
  c(log_theta = if (spec$has_free_theta) 0, theta = spec$theta)
}
