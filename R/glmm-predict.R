# Predictions, residuals and simulations from a mixed model.

# nolint start: object_name_linter.

#' Predict and simulate from a mixed model
#'
#' Predictions use the modes of the random effects. Their standard errors
#' include the uncertainty of those effects and of all the parameters, as
#' glmmTMB's do. A new level has an effect of zero, and adds its variance to the
#' standard error.
#'
#' `plot()` draws the scaled residuals against the fitted values, and against
#' normal quantiles. It shows at most 20,000 rows, which are evenly spaced.
#'
#' @param object,x A fit from [cuda_glmm()].
#' @param newdata A data frame, or `NULL` for the fitted rows. It needs only the
#'   variables of the terms that are used.
#' @param type For `predict()`, one of
#'   * `"link"`, the linear predictor of `formula`
#'   * `"response"`, the mean, which includes any extra zeros
#'   * `"conditional"`, the mean without those
#'   * `"zprob"` or `"zlink"`, the probability of an extra zero or its logit
#'   * `"disp"`, the dispersion parameter.
#'
#'   For `residuals()`, `"response"` is the response minus its mean, and
#'   `"scaled"` divides that by its standard deviation, given the effects.
#'   `"pearson"` is the same, except that as in `glm()` it doesn't divide by a
#'   constant factor of dispersion, such as a Gaussian's `sigma`.
#'   `"deviance"` is as in `glm()`, for any model that isn't beta or
#'   zero-inflated.
#' @param se.fit Whether to give standard errors.
#' @param re.form The random terms to condition on: `NULL` for all, `NA` or `~0`
#'   for none, or a formula of some, such as `~ (1 | g)`. `predict()` sets the
#'   others to zero, and `simulate()` draws them afresh.
#' @param allow.new.levels Whether `newdata` may have levels of a grouping
#'   factor that the fit didn't see. A missing level counts as new if so, and
#'   otherwise gives NA.
#' @param nsim,seed As in [simulate()].
#' @param ... For `plot()`, graphical parameters of the points.
#' @returns `predict()` gives a vector, or with `se.fit` a list of `fit` and
#'   `se.fit`. `simulate()` gives a data frame with a column for each
#'   simulation, in the form of the response.
#' @examples
#' fit <- cuda_glmm(weight ~ Time + (1 | Chick), gaussian, ChickWeight)
#' new <- data.frame(Time = 10, Chick = c("1", "unseen"))
#' predict(fit, new, allow.new.levels = TRUE, se.fit = TRUE)
#' dim(simulate(fit, nsim = 3, seed = 1))
#' plot(fit)
#' @importFrom stats predict
#' @export
predict.cuda_glmm <- function(object, newdata = NULL, type = "link",
                              se.fit = FALSE, re.form = NULL,
                              allow.new.levels = FALSE, ...) {
  check_no_dots(...)
  check_flag(se.fit, "se.fit")
  check_flag(allow.new.levels, "allow.new.levels")
  needs <- list(
    link = "cond", response = c("cond", "zi"), conditional = "cond",
    zprob = "zi", zlink = "zi", disp = "disp"
  )
  type <- check_choice(type, names(needs), "type")
  model <- check_format(object)$model
  model$parts <- model$parts[intersect(needs[[type]], names(model$parts))]
  chosen <- chosen_terms(model, re.form)
  frame <- if (is.null(newdata)) {
    mixed_frame(object)
  } else {
    new_frame(object, model, chosen, newdata)
  }
  design <- design_for(model, frame, chosen)
  forms <- lapply(rlang::set_names(names(model$parts)), function(name) {
    part_form(object, name, design, se.fit)
  })
  form <- form_of_type(object, type, forms, nrow(frame))
  if (!allow.new.levels) {
    form$value[has_missing_level(model, chosen, design, frame)] <- NA
  }
  finish <- function(x) {
    names(x) <- row.names(frame)
    if (is.null(newdata)) stats::napredict(omitted_rows(object), x) else x
  }
  if (!se.fit) {
    return(finish(form$value))
  }
  errors <- if (length(forms) > 0) form_errors(form, object) else 0
  list(fit = finish(form$value), se.fit = finish(errors + 0 * form$value))
}

# The numbers of the terms that `re.form` chooses, among the model's parts.
chosen_terms <- function(model, re_form) {
  is_present <- vapply(model$terms, `[[`, "", "part") %in% names(model$parts)
  if (is.null(re_form)) {
    return(which(is_present))
  }
  if (identical(re_form, NA)) {
    return(integer())
  }
  if (!inherits(re_form, "formula")) {
    abort_must_be(re_form, "re.form", "{.code NULL}, {.code NA} or a formula")
  }
  bars <- split_bars(re_form[[length(re_form)]])$bars
  wanted <- unlist(lapply(bars, random_terms, "cond"), recursive = FALSE)
  key <- function(term) {
    terms <- terms_of(term$coefficients)
    toString(c(
      sort(variable_names(term$variables)), "|", attr(terms, "intercept"),
      sort(attr(terms, "term.labels"))
    ))
  }
  keys <- vapply(model$terms, key, "")
  for (term in wanted[!vapply(wanted, key, "") %in% keys]) {
    abort_argument(
      "{.arg re.form} has {.code {describe_term(term)}}, which isn't a term of
       the model."
    )
  }
  which(is_present & keys %in% vapply(wanted, key, ""))
}

new_frame <- function(fit, model, chosen, newdata) {
  variables <- model_variables(model$parts, model$terms[chosen])
  recipe <- fit$recipe
  formula <- formula_of_variables(variables$all, environment(recipe$terms))
  terms <- with_fitted_variables(stats::terms(formula), recipe$terms)
  coded <- setdiff(variable_names(variables$all), variables$grouping)
  attr(terms, "dataClasses") <- attr(terms, "dataClasses")[coded]
  recipe$terms <- terms
  recipe$columns <- intersect(recipe$columns, all.vars(variables_code(terms)))
  recipe$levels <- recipe$levels[intersect(names(recipe$levels), coded)]
  recipe$contrasts <- list() # The parts and terms have their own.
  frame <- new_rows(recipe, newdata, build = function(...) NULL)$frame
  if (!is.null(fit$call$offset) && !is.null(model$parts$cond)) {
    frame[["(offset)"]] <-
      new_offset(recipe, fit$call$offset, newdata, nrow(frame))
  }
  frame
}

# Which rows miss a grouping variable. Any other unknown level is an error.
has_missing_level <- function(model, chosen, design, frame) {
  is_missing <- logical(nrow(frame))
  for (k in chosen) {
    term <- model$terms[[k]]
    values <- frame[variable_names(term$variables)]
    needed <- frame[c(names(values), term[["time"]])]
    is_complete <- stats::complete.cases(needed)
    is_new <- is.na(design$terms[[k]]$cell) & is_complete
    if (any(is_new)) {
      new <- unname(values[is_new, , drop = FALSE])
      levels <- unique(do.call(paste, c(new, sep = ":"))) # nolint
      abort_argument(c(
        "{.code {term$group}} has {cli::qty(levels)}{?a/} new level{?s} in
         {.arg newdata}: {.val {levels}}.",
        i = "{.code allow.new.levels = TRUE} gives new levels an effect of
             zero."
      ))
    }
    is_missing <- is_missing | !is_complete
  }
  is_missing
}

# A part's linear predictor, with the terms that the `design` has.
part_form <- function(fit, name, design, has_errors = FALSE,
                      effects_of = function(k, term) term_effects(fit, term)) {
  own <- design$parts[[name]]
  x <- own$x[, fit$model$parts[[name]]$kept, drop = FALSE]
  form <- add_fixed(empty_form(fit, nrow(x), has_errors), fit, name, unname(x))
  form$value <- form$value + (own$offset %||% 0)
  for (k in which(lengths(design$terms) > 0)) {
    term <- fit$model$terms[[k]]
    rows <- design$terms[[k]]
    if (term$part != name) next
    form <- add_random(form, fit, term, rows$z, rows$cell, effects_of(k, term))
  }
  form
}

form_of_type <- function(fit, type, forms, count) {
  if (length(forms) == 0) {
    absent <- c(zprob = 0, zlink = -Inf, disp = fit$spec$theta %||% 1)
    return(list(value = rep(absent[[type]], count)))
  }
  eta <- forms[[1]]$value
  name <- switch(type,
    link = ,
    zlink = "identity",
    zprob = "logit",
    disp = "log",
    fit$spec$link
  )
  mean <- glm_links()[[name]]$mean(eta)
  slope <- stats::make.link(name)$mu.eta(eta)
  if (length(forms) == 1) {
    return(combine_forms(mean, forms, list(slope)))
  }
  rest <- stats::plogis(-forms$zi$value)
  slopes <- list(slope * rest, -mean * rest * (1 - rest))
  combine_forms(mean * rest, forms, slopes)
}

# Each row's conditional mean `mu`, dispersion `phi` and probability of an extra
# `zero`. The dots are for part_form().
row_distributions <- function(fit, design, ...) {
  eta <- function(name) {
    if (!is.null(fit$model$parts[[name]])) {
      part_form(fit, name, design, ...)$value
    }
  }
  list(
    mu = glm_links()[[fit$spec$link]]$mean(eta("cond")),
    phi = fit$spec$theta %||% exp(eta("disp") %||% 0),
    zero = stats::plogis(eta("zi") %||% -Inf)
  )
}

#' @export
fitted.cuda_glmm <- function(object, ...) predict(object, type = "response")

#' @rdname predict.cuda_glmm
#' @export
residuals.cuda_glmm <- function(object, type = "response", ...) {
  types <- c("response", "pearson", "scaled", "deviance")
  type <- check_choice(type, types, "type")
  frame <- mixed_frame(object)
  rows <- rows_of(object)
  at <- row_distributions(object, design_for(object$model, frame))
  residuals <- rows$y - (1 - at$zero) * at$mu
  if (type == "deviance") {
    residuals <- sign(residuals) * sqrt(row_deviances(object, rows, at))
  } else if (type != "response") {
    family <- mixed_families[[object$spec$name]]
    is_unscaled <- type == "pearson" && has_one_dispersion(object) &&
      is.null(object$model$parts$zi)
    phi <- (if (is_unscaled) family$neutral) %||% at$phi
    variance <- family$variance(at$mu, phi, rows$n %||% 1)
    residuals <- residuals * sqrt(rows$weights %||% 1) /
      sqrt((1 - at$zero) * (variance + at$zero * at$mu^2))
  }
  names(residuals) <- row.names(frame)
  stats::naresid(omitted_rows(object), residuals)
}

row_deviances <- function(fit, rows, at) {
  spec <- fit$spec
  if (spec$name == "beta" || !is.null(fit$model$parts$zi)) {
    abort_argument("A beta or zero-inflated model has no deviance residuals.")
  }
  family <- if (spec$name == "negbin") {
    negbin_family(at$phi, spec$link)
  } else {
    as_family(spec)
  }
  weights <- (rows$weights %||% 1) * (rows$n %||% 1)
  pmax(family$dev.resids(rows$y, at$mu, rep_len(weights, length(at$mu))), 0)
}

#' @rdname predict.cuda_glmm
#' @export
simulate.cuda_glmm <- function(object, nsim = 1, seed = NULL, re.form = NA,
                               ...) {
  check_no_dots(...)
  check_size(nsim, "nsim", 1e7)
  frame <- mixed_frame(object)
  given <- chosen_terms(object$model, re.form)
  design <- design_for(object$model, frame)
  n <- rows_of(object)$n %||% 1
  effects_of <- function(k, term) {
    if (k %in% given) {
      term_effects(object, term)
    } else {
      draw_effects(term, object$par)
    }
  }
  one <- function(i) {
    at <- row_distributions(object, design, effects_of = effects_of)
    y <- mixed_families[[object$spec$name]]$draw(at$mu, at$phi, n)
    if (!is.null(object$model$parts$zi)) {
      y <- y * (stats::runif(length(y)) >= at$zero)
    }
    stats::napredict(object$na.action, like_response(y, frame[[1]], n))
  }
  rows <- rlang::set_names(row.names(frame))
  rows <- names(stats::napredict(omitted_rows(object), rows))
  with_simulation_seed(seed, structure(
    lapply(seq_len(nsim), one),
    names = paste0("sim_", seq_len(nsim)), row.names = rows,
    class = "data.frame"
  ))
}

draw_effects <- function(term, par) {
  effects <- matrix(stats::rnorm(term$size * term$cells), ncol = term$size)
  if (term$structure == "ar1") {
    lag <- par$lag[term$lag]
    shocks <- matrix(effects, length(term$times))
    shocks[-1, ] <- shocks[-1, ] / cosh(lag)
    effects[] <- stats::filter(shocks, tanh(lag), "recursive")
  }
  effects
}

like_response <- function(y, response, n) {
  if (is.factor(response)) {
    factor(levels(response)[1 + (y > 0)], levels(response))
  } else if (NCOL(response) == 2) {
    `colnames<-`(round(cbind(y * n, (1 - y) * n)), colnames(response))
  } else {
    y
  }
}

# The value of `code`, with the attribute that simulate() promises. A `seed`
# leaves R's own stream of random numbers as it was.
with_simulation_seed <- function(seed, code) {
  if (!exists(".Random.seed", globalenv(), inherits = FALSE)) stats::runif(1)
  state <- globalenv()$.Random.seed
  if (is.null(seed)) {
    return(structure(code, seed = state))
  }
  on.exit(rlang::env_poke(globalenv(), ".Random.seed", state))
  with_classed_errors(set.seed(seed), "{.arg seed} must be a whole number.")
  structure(code, seed = structure(seed, kind = as.list(RNGkind())))
}

# nolint end
