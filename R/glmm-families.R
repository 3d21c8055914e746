# The families of a mixed model. `phi` is the exponential of the dispersion's
# linear predictor, and `n` is a row's trials or precision.

# Each has its log `density` as code for cuda_loglik(), its `variance`, and a
# function to `draw` from it. One with a dispersion has `sigma(phi)` as glmmTMB
# defines that, and a `guess` of phi from the response. If phi only scales the
# variance, that is the family's variance function where phi is `neutral`.
mixed_families <- list(
  gaussian = list(
    density = function(y, eta, link, phi, n) {
      stats::dnorm(y, link$mean(eta), phi / sqrt(n), log = TRUE)
    },
    variance = function(mu, phi, n) phi^2 / n,
    draw = function(mu, phi, n) stats::rnorm(length(mu), mu, phi / sqrt(n)),
    sigma = identity, neutral = 1,
    guess = function(mean, variance) sqrt(variance)
  ),
  binomial = list(
    density = function(y, eta, link, phi, n) {
      n * (y * link$log_mean(eta) + (1 - y) * link$log_rest(eta))
    },
    variance = function(mu, phi, n) mu * (1 - mu) / n,
    draw = function(mu, phi, n) {
      stats::rbinom(length(mu), round(n), mu) / pmax(round(n), 1)
    },
    is_discrete = TRUE
  ),
  poisson = list(
    density = function(y, eta, link, phi, n) {
      y * link$log_mean(eta) - link$mean(eta)
    },
    variance = function(mu, phi, n) mu,
    draw = function(mu, phi, n) stats::rpois(length(mu), mu),
    is_discrete = TRUE
  ),
  negbin = list(
    density = function(y, eta, link, phi, n) {
      stats::dnbinom(y, size = phi, mu = exp(link$log_mean(eta)), log = TRUE)
    },
    variance = function(mu, phi, n) mu + mu^2 / phi,
    draw = function(mu, phi, n) stats::rnbinom(length(mu), phi, mu = mu),
    sigma = identity, guess = function(mean, variance) 1, is_discrete = TRUE
  ),
  Gamma = list(
    density = function(y, eta, link, phi, n) {
      ratio <- log(y) - link$log_mean(eta)
      phi * (ratio - exp(ratio) + log(phi)) - lgamma(phi) - log(y)
    },
    variance = function(mu, phi, n) mu^2 / phi,
    draw = function(mu, phi, n) stats::rgamma(length(mu), phi, phi / mu),
    sigma = function(phi) 1 / sqrt(phi), neutral = 1,
    guess = function(mean, variance) mean^2 / variance
  ),
  inverse.gaussian = list(
    density = function(y, eta, link, phi, n) {
      gap <- (y * exp(-link$log_mean(eta)) - 1) / phi
      -0.5 * (gap^2 / y + log(2 * pi * y^3)) - log(phi)
    },
    variance = function(mu, phi, n) phi^2 * mu^3,
    draw = function(mu, phi, n) {
      simulate_wald(list(fitted = mu, dispersion = phi^2, weights = 1), 1)
    },
    sigma = identity, neutral = 1,
    guess = function(mean, variance) sqrt(variance / mean^3)
  ),
  beta = list(
    density = function(y, eta, link, phi, n) {
      a <- phi * exp(link$log_mean(eta))
      stats::dbeta(y, a, phi * exp(link$log_rest(eta)), log = TRUE)
    },
    variance = function(mu, phi, n) mu * (1 - mu) / (1 + phi),
    draw = function(mu, phi, n) {
      stats::rbeta(length(mu), mu * phi, (1 - mu) * phi)
    },
    sigma = identity, neutral = 0, guess = function(mean, variance) {
      max(mean * (1 - mean) / variance - 1, 0.1)
    }
  )
)

binary_links <- c("logit", "probit", "cauchit", "cloglog")

# As as_family_spec(). It also takes glmmTMB's objects for our two families.
as_mixed_spec <- function(family, link) {
  if (is.function(family)) family <- unless_failing(family()) %||% family
  name <- if (inherits(family, "family")) family$family
  if (isTRUE(name %in% c("nbinom2", "beta")) && is.null(link)) {
    link <- family$link
    family <- if (name == "beta") "beta" else "negbin"
  }
  if (identical(family, "beta")) {
    link <- check_choice(link %||% "logit", binary_links, "link")
    return(list(name = "beta", link = link, has_free_theta = FALSE))
  }
  check_mixed_family(family, link)
  as_family_spec(family, link)
}

check_mixed_family <- function(family, link) {
  name <- if (inherits(family, "family")) family$family else family
  if (!is_string(name)) name <- ""
  if (name %in% c("quasi", "quasibinomial", "quasipoisson")) {
    abort_argument(c(
      "The family {.val {name}} has no likelihood to integrate.",
      i = "For extra variation, use {.val negbin}, or a random effect with a
           level for each row."
    ))
  }
  is_object <- inherits(family, "family")
  is_mass <- is_object && startsWith(name, "Negative Binomial(")
  if (!name %in% names(mixed_families) && !is_mass) {
    abort_argument(c(
      "{.arg family} must be one of R's, {.val negbin} or {.val beta}, not
       {if (is_object) name else describe(family)}.",
      i = if (is.data.frame(family)) "Name the data, as in {.code data = d}.",
      i = "Write any other likelihood with {.fn cuda_loglik}."
    ))
  }
  if (!is.null(link) && !identical(family, "negbin")) {
    abort_argument(
      "{.arg link} is for {.val negbin} and {.val beta}. Give others in
       {.arg family}."
    )
  }
}

has_free_dispersion <- function(spec) {
  !is.null(mixed_families[[spec$name]]$sigma) && is.null(spec$theta)
}

is_discrete_family <- function(spec) {
  isTRUE(mixed_families[[spec$name]]$is_discrete)
}

# The response `y`, the `n` of the families above, any `weights` that multiply
# a row's log density, and any `constant` that the density leaves out.
mixed_rows <- function(inputs, spec, has_zeros) {
  frame <- inputs$frame
  name <- names(frame)[1]
  weights <- frame_numbers(inputs, "weights", least = 0)
  is_discrete <- is_discrete_family(spec)
  checked <- if (is_discrete) spec else as_family_spec("gaussian")
  rows <- glm_rows(frame[[1]], name, weights, checked, row.names(frame))
  y <- rows$y
  if (!is_discrete && spec$name != "gaussian") {
    check_continuous(y, name, spec$name, has_zeros, row.names(frame))
  }
  switch(spec$name,
    gaussian = list(
      y = y, n = if (!is.null(weights)) replace(weights, weights == 0, 1),
      weights = if (any(weights == 0)) as.double(weights > 0)
    ),
    binomial = {
      n <- rows$trials %||% rows$weights
      list(
        y = y, n = n, weights = if (!is.null(rows$trials)) weights,
        constant = if (!is.null(n)) -log1p(n) - lbeta(n - n * y + 1, n * y + 1)
      )
    },
    poisson = list(y = y, weights = weights, constant = -lgamma(y + 1)),
    list(y = y, weights = weights)
  )
}

check_continuous <- function(y, name, family, has_zeros, row_names) {
  is_bad <- y < 0 | y == 0 & !has_zeros | y >= 1 & family == "beta"
  if (any(is_bad)) {
    range <- if (family == "beta") "between 0 and 1" else "positive" # nolint
    abort_argument(c(
      "{.code {name}} must be {range} for the family {.val {family}}, and is
       {y[is_bad][1]} in row {row_names[is_bad][1]}.",
      i = if (y[is_bad][1] == 0) "{.code ziformula = ~1} allows zeros."
    ))
  }
}

# The log density with extra zeros, whose log odds are `zi`. A continuous
# family has no zeros of its own.
zero_inflated <- function(y, zi, density, is_discrete) {
  rest <- stats::plogis(-zi, log.p = TRUE)
  if (y != 0) {
    rest + density
  } else if (is_discrete) {
    rest + log(exp(zi) + exp(density))
  } else {
    stats::plogis(zi, log.p = TRUE)
  }
}
