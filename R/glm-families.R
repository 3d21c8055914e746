# R's family objects, and the plain `spec` that a fit keeps in place of one: its
# `name`, `link` and `variance` and, for a negative binomial, `theta` and
# whether it `has_free_theta`.

family_variances <- c(
  gaussian = "constant", binomial = "mu(1-mu)", quasibinomial = "mu(1-mu)",
  poisson = "mu", quasipoisson = "mu", Gamma = "mu^2", inverse.gaussian = "mu^3"
)

as_family_spec <- function(family, link = NULL) {
  if (identical(family, "negbin")) {
    link <- check_choice(link %||% "log", c("log", "sqrt", "identity"), "link")
    return(list(
      name = "negbin", link = link, variance = "negbin", has_free_theta = TRUE
    ))
  }
  if (!is.null(link)) {
    abort_argument(
      "{.arg link} is for {.val negbin}. Give others in {.arg family}."
    )
  }
  if (is_string(family) && family %in% c(names(family_variances), "quasi")) {
    family <- getExportedValue("stats", family)
  }
  if (is.function(family)) {
    family <- tryCatch(family(), error = function(error) family)
  }
  spec <- if (inherits(family, "family")) describe_family(family)
  if (!isTRUE(spec$variance %in% names(glm_variances))) {
    abort_argument(c(
      "{.arg family} must be one of R's or {.val negbin}, not
       {if (is.null(spec)) describe(family) else family$family}.",
      i = "Write any other likelihood with {.fn cuda_loglik}."
    ))
  }
  is_standard <- spec$link %in% names(glm_links()) &&
    identical(body(family$linkinv), body(stats::make.link(spec$link)$linkinv))
  if (!is_standard) {
    abort_argument(c(
      "The link {.val {spec$link}} isn't supported. These are:
       {.val {names(glm_links())}}.",
      i = "Write any other likelihood with {.fn cuda_loglik}."
    ))
  }
  spec
}

describe_family <- function(family) {
  spec <- list(name = family$family, link = family$link, has_free_theta = FALSE)
  if (startsWith(spec$name, "Negative Binomial(")) {
    spec$name <- spec$variance <- "negbin"
    home <- environment(family$variance) # MASS keeps it there, and so do we
    spec$theta <- get0(".Theta", home, inherits = FALSE) %||% home$theta
    if (is.null(spec$theta)) spec$variance <- NULL
  } else if (spec$name == "quasi") {
    spec$variance <- family$varfun
  } else {
    spec$variance <- unname(family_variances[spec$name])
  }
  spec
}

as_family <- function(spec) {
  if (spec$name == "negbin") {
    return(negbin_family(spec$theta, spec$link))
  }
  arguments <- spec[c("link", if (spec$name == "quasi") "variance")]
  family <- do.call(getExportedValue("stats", spec$name), arguments)
  if (spec$name == "inverse.gaussian") {
    family$simulate <- self_contained(simulate_wald) # A summary saves it.
  }
  family
}

has_dispersion <- function(spec) {
  !spec$name %in% c("binomial", "poisson") && !spec$has_free_theta
}

negbin_family <- function(theta, link) {
  force(theta)
  own <- list(
    family = paste0("Negative Binomial(", format(round(theta, 4)), ")"),
    variance = function(mu) mu + mu^2 / theta,
    dev.resids = function(y, mu, wt) {
      of_count <- y * log(pmax(y, 1e-300) / mu)
      2 * wt * (of_count - (y + theta) * log1p((y - mu) / (mu + theta)))
    },
    aic = function(y, n, mu, wt, dev) {
      -2 * sum(wt * stats::dnbinom(y, theta, mu = mu, log = TRUE))
    },
    simulate = function(object, nsim) {
      mu <- stats::fitted(object)
      stats::rnbinom(nsim * length(mu), theta, mu = mu)
    }
  )
  if (all(theta == Inf)) own <- own["family"]
  utils::modifyList(do.call(stats::poisson, list(link)), own)
}

# Draws from the inverse Gaussian, by the method of Michael, Schucany and Haas
# (1976). R's own function needs the package SuppDists.
simulate_wald <- function(object, nsim) {
  mu <- rep(stats::fitted(object), nsim)
  spread <- mu * stats::rnorm(length(mu))^2 * object$dispersion /
    (2 * stats::weights(object))
  ratio <- 1 + spread + sqrt(spread * (2 + spread))
  mu * ifelse(stats::runif(length(mu)) * (1 + ratio) <= ratio, 1 / ratio, ratio)
}
