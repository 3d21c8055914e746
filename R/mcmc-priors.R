# The priors of a regression that is sampled: the defaults, and the user's.

#' Sample the posterior of a ready-made model
#'
#' [cuda_mcmc()] takes a fit from [cuda_glm()], [cuda_glm_fit()] or
#' [cuda_glmm()], and samples the posterior of the same model. The priors are
#' weakly informative unless you replace them, and the result prints them.
#'
#' @section The model:
#' The fit supplies the data and a place to start, so it must have kept its
#' data. The priors don't depend on its estimates, and it makes no difference
#' whether it used REML. A fit with separation, or with a variance of zero, has
#' a proper posterior like any other. The quasi families have no likelihood, and
#' are refused. Aliased columns are left out.
#'
#' A ready-made model takes no `derived`, `start`, `fixed`, `lower`, `upper` or
#' `constraints`. Compute other quantities from the draws, as the example does
#' for a posterior predictive check. In a mixed model, add the effects from
#' `posterior::as_draws_rvars()`. To fix or bound a parameter, write the model
#' with [cuda_loglik()].
#'
#' Random effects are sampled in a form between the centred and the non-centred
#' one, which follows how much the data say about them. The chains can still be
#' slow if the data hardly tell two variances apart, as in some nested designs.
#' They are very slow if the estimates lie on the edge of the means that a link
#' allows, as can happen with `poisson("identity")`.
#'
#' Each row has its full log density, so `loo::loo()` can compare families.
#' Weights mean what they do in [cuda_glmm()], except that for a GLM they divide
#' the variance in the families `Gamma` and `inverse.gaussian` too.
#'
#' @section Variables:
#' | Variable | Class | Meaning |
#' |---|---|---|
#' | `(Intercept)` | `intercept` | The intercept |
#' | `x`, `fB` | `coefficients` | The others of `coef()` or `fixef()` |
#' | `sd_g[x]` | `sd` | The standard deviation of the slopes in `(x \| g)` |
#' | `cor_g[(Intercept),x]` | `cor` | Their correlation with the intercepts |
#' | `ar_g[t]` | `ar` | The autocorrelation in `ar1(0 + t \| g)` |
#' | `sigma` | `dispersion` | See below |
#' | `r_g[a,x]` | | The random slope of the level `a`, as in `ranef()` |
#'
#' The dispersion is `sigma` for `gaussian` and `inverse.gaussian`, `shape` for
#' `Gamma`, `theta` for `"negbin"` and `phi` for `"beta"`. The variables and
#' classes of a `ziformula` or a `dispformula` start with `zi.` or `disp.`, as
#' in `zi.intercept`. Within a subscript, a level's commas become semicolons and
#' its square brackets become round ones.
#'
#' @section Default priors:
#' The defaults follow the units of the data, much as those of rstanarm do. A
#' column's *scale* is its standard deviation, or if it has only two values,
#' their difference. The predictor's *unit* is 1 for the log link and the links
#' of probabilities. For other links it is the response's standard deviation,
#' converted to the scale of the link. Means and standard deviations use the
#' weights.
#'
#' * A coefficient is normal, with a mean of 0 and a standard deviation of 2.5
#'   units over its column's scale.
#' * The intercept's prior is for the linear predictor when the other columns
#'   and any offset are at their means. It is normal, with a standard deviation
#'   of 2.5 units. Its mean is the link of the mean response, or 0 for the links
#'   of probabilities. In a GLM, terms with a factor of many levels that are
#'   stored as indices aren't centred.
#' * In `y ~ 0 + f`, each level of the factor has the intercept's prior. If
#'   nothing takes the intercept's place, the coefficients' priors are widened
#'   so that they can reach the mean response.
#' * The standard deviation of a random effect is exponential, with a mean of
#'   one unit over its column's scale.
#' * A correlation matrix has the LKJ distribution with a shape of 2, and an
#'   autocorrelation is uniform.
#' * `sigma` is exponential. For `gaussian`, its mean is the response's standard
#'   deviation. For `inverse.gaussian`, it is one over the square root of the
#'   mean response. For the other dispersions, one over the square root is
#'   exponential with a mean of 1. Weights that divide the variance rescale
#'   these, so that they hold for a row of average weight.
#' * The coefficients of a `ziformula` or a `dispformula` have a unit of 1.
#'
#' If a covariate is far from zero, as a year is, then its powers and
#' interactions can have coefficients that are far outside these priors. You
#' then get a warning of class `rcudaenv_warning_prior`, and should centre it.
#'
#' @section Your own priors:
#' `prior` is a named list of functions, each of which replaces some defaults. A
#' name may be a variable such as `"sd_g[x]"`, its stem `sd_g`, or its class
#' `sd`. Each variable goes to the first of those three that the list has.
#'
#' A function receives its variables as one named vector, on the scale on which
#' they are reported. It returns their log density, or a log density for each,
#' and needs no Jacobian. So the prior of an intercept is for the intercept
#' itself, with no centring. A function for `cor` or `cor_g` is called with each
#' whole correlation matrix. `function(x) 0` is a flat prior.
#'
#' The functions are compiled, so [cuda_language] says what they may contain.
#' They must be finite at the fit's estimates. Standard deviations and
#' dispersions are kept positive, so `dnorm()` gives them a half-normal prior.
#' Avoid any other limit, such as `dunif()` has, because a chain that meets it
#' diverges.
#'
#' @examples
#' fit <- cuda_glm(am ~ wt + hp, binomial, mtcars)
#' post <- cuda_mcmc(fit, prior = list(
#'   wt = function(x) dnorm(x, -5, 2, log = TRUE),
#'   coefficients = function(x) dt(x / 0.05, df = 3, log = TRUE)
#' ))
#' post
#'
#' # A posterior predictive check, with a row of `yrep` for each draw.
#' x <- model.matrix(fit)
#' p <- plogis(as.matrix(post, colnames(x)) %*% t(x))
#' yrep <- matrix(rbinom(length(p), 1, p), nrow(p))
#' hist(rowSums(yrep), main = NULL, xlab = "Cars with a manual gearbox")
#' abline(v = sum(mtcars$am), lwd = 3)
#' @name cuda_mcmc_priors
NULL

# The priors of the `blocks`, given the user's `prior`. The result has a list of
# `code` to add up, the user's `functions` by the names that it calls them, and
# the priors in `words`. Its `defaults` are the blocks, each with the positions
# `at` which it keeps the default.
choose_priors <- function(blocks, prior) {
  prior <- check_priors(prior)
  keys <- prior_keys(blocks, names(prior))
  callers <- rlang::set_names(sprintf("own%d", seq_along(prior)), names(prior))
  blocks_for <- function(name) {
    chosen <- Map(unname(blocks), keys, f = function(block, key) {
      c(block, list(at = which(key %in% name)))
    })
    Filter(function(block) length(block$at) > 0, chosen)
  }
  defaults <- blocks_for(NA)
  own <- lapply(names(prior), function(name) {
    own_prior(prior[[name]], name, as.name(callers[[name]]), blocks_for(name))
  })
  list(
    code = c(lapply(defaults, default_code), flat_map(own, `[[`, "code")),
    functions = rlang::set_names(prior, callers), defaults = defaults,
    words = c(flat_map(own, `[[`, "words"), flat_map(defaults, default_words))
  )
}

check_priors <- function(prior) {
  if (!is.null(prior) && (!is.list(prior) || is.object(prior))) {
    abort_must_be(
      prior, "prior", "a named list of functions",
      i = "An example is
           {.code list(coefficients = function(x) dnorm(x, log = TRUE))}."
    )
  }
  prior <- check_named_list(prior, "prior")
  for (name in names(prior)) {
    fn <- prior[[name]]
    is_usable <- typeof(fn) == "closure" && length(formals(fn)) > 0
    if (!is_usable) {
      abort_argument(
        "{.code {name}} in {.arg prior} must be a function of one argument that
         is written in R, not {describe(fn)}."
      )
    }
  }
  prior
}

# For each block, the one of the `given` names that each variable goes to, or
# NA. A class or a stem comes before a covariate of the same name.
prior_keys <- function(blocks, given) {
  classes <- unique(flat_map(blocks, `[[`, "classes"))
  taken <- c(classes, flat_map(blocks, `[[`, "stem"))
  choices <- lapply(blocks, function(block) {
    labels <- replace(block$labels, block$labels %in% taken, NA)
    cbind(if (block$kind != "cor") labels, block$stem, block$classes)
  })
  keys <- lapply(choices, function(choice) {
    is_given <- array(choice %in% given, dim(choice))
    first <- choice[cbind(seq_len(nrow(choice)), max.col(is_given, "first"))]
    replace(first, rowSums(is_given) == 0, NA)
  })
  known <- setdiff(c(classes, unlist(choices)), NA)
  for (name in setdiff(given, unlist(keys))) {
    abort_argument(if (name %in% known) {
      "{.code {name}} in {.arg prior} would do nothing, because all its
       variables have priors of their own."
    } else {
      c(
        "{.arg prior} has {.val {name}}, which is no class or variable that
         takes a prior in this model.",
        i = "Those are {.val {known}}."
      )
    })
  }
  keys
}

default_code <- function(block) {
  x <- as.name(block$name)
  if (block$kind != "cor") x <- elements_code(x, block$at, length(block$start))
  block_kinds[[block$kind]]$default(x)
}

# The `code` and `words` for the user's `fn`, which has this `name` in the list
# and is called as `caller`. It takes the variables `at` which the `blocks` say.
own_prior <- function(fn, name, caller, blocks) {
  labels <- flat_map(blocks, function(block) block$labels[block$at])
  arguments <- if (blocks[[1]]$kind == "cor") {
    lapply(blocks, function(block) {
      names <- list(block$columns, block$columns)
      call("dimnames<-", as.name(block$name), names)
    })
  } else {
    values <- lapply(blocks, function(block) rescale_code(block, block$at))
    if (length(values) > 1) values <- list(as.call(c(quote(c), values)))
    list(call("names<-", values[[1]], labels))
  }
  start <- lapply(blocks, `[[`, "start")
  names(start) <- vapply(blocks, `[[`, "", "name")
  for (x in lapply(arguments, eval, start, baseenv())) {
    check_own_prior(fn, name, x)
  }

  # The Jacobians of the other scales are constant.
  jacobians <- lapply(blocks, function(block) {
    power <- block$scale$power
    if (power != 1) bquote(.(power - 1) * log(.(as.name(block$name))))
  })
  calls <- lapply(arguments, function(x) bquote(sum(.(caller)(.(x)))))
  text <- gsub("\\s+", " ", deparse1(utils::removeSource(fn)))
  text <- sub("^function ", "function", text)
  left <- length(labels) - 2
  if (left > 1) {
    labels <- paste(toString(labels[1:2]), "and", format_count(left), "more")
  }
  list(
    code = c(calls, unlist(jacobians)),
    words = paste0(toString(labels), ": ", toString(text, 200))
  )
}

# Runs the function in plain R at `x`, where the chains start.
check_own_prior <- function(fn, name, x) {
  value <- with_classed_errors(
    suppressWarnings(fn(x)), "{.code {name}} in {.arg prior} failed."
  )
  counts <- unique(c(1, if (!is.matrix(x)) length(x)))
  if (!is.numeric(value) || !length(value) %in% counts) {
    abort_argument(
      "{.code {name}} in {.arg prior} must return {.or {counts}}
       {cli::qty(max(counts))}number{?s}, not {describe(value)}."
    )
  }
  is_bad <- !is.finite(value)
  if (any(is_bad)) {
    shown <- paste(names(x), "=", signif(x, 3))[is_bad] # nolint
    abort_argument(c(
      "{.code {name}} in {.arg prior} is {value[is_bad][1]} where the chains
       start, near the fit's estimates.",
      i = if (!is.matrix(x)) "It was given {.code {shown}}.",
      i = "It must give a log density that is finite for all possible values."
    ))
  }
}

most_priors_shown <- 12

# A line for each of the block's variables `at` its default.
default_words <- function(block) {
  at <- utils::head(block$at, most_priors_shown)
  scale <- block$scale
  number <- function(x) vapply(signif(x, 3), format, "")
  labels <- block$labels[at]
  slope <- abs(scale$slope[at])
  lines <- switch(block$kind,
    coefficients = sprintf(
      "%s ~ normal(%s, %s)%s", labels,
      number(round(scale$anchor[at] * scale$location / slope, 6) * slope),
      number(normal_sd * slope),
      ifelse(
        scale$anchor[at] != 0 & any(scale$tilt != 0),
        ", with the other columns centred", ""
      )
    ),
    cor = paste(block$stem, "~ LKJ(2)"),
    ar = paste(labels, "~ uniform(-1, 1)"),
    sprintf(
      "%s ~ exponential with mean %s",
      if (scale$power == 1) labels else sprintf("1 / sqrt(%s)", labels),
      number(slope^(1 / scale$power))
    )
  )
  left <- if (block$kind == "cor") 0 else length(block$at) - length(at)
  c(lines, if (left > 0) paste("and likewise for", format_count(left), "more"))
}

# A default prior is meant to matter little, which it can't if the estimate is
# far out in its tail. Each limit is exceeded with a probability of under 1e-4.
warn_of_conflict <- function(defaults) {
  limits <- c(coefficients = 4 * normal_sd, sd = 10)
  labels <- flat_map(defaults, function(block) {
    far <- which(abs(block$start) > limits[block$kind])
    block$labels[intersect(block$at, far)]
  })
  if (length(labels) > 0) {
    cli::cli_warn(
      c(
        "The estimate{?s} of {.code {labels}} {?is/are} far outside the default
         prior{?s}, which may pull the posterior a long way.",
        i = "Centre any covariate that has powers, interactions or random
             slopes, or give your own {.arg prior}."
      ),
      class = "rcudaenv_warning_prior"
    )
  }
}
