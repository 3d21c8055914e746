# Generalised linear mixed models, from lme4's formulas.

#' Fit a generalised linear mixed model
#'
#' Fits a model with normal random effects by maximum likelihood or REML, on a
#' GPU or with all the CPU's cores. The effects are integrated out by Laplace's
#' method, which is exact for a linear model. The log-likelihood and the
#' standard errors are those of glmmTMB. [cuda_glmm-methods] describes what you
#' can do with a fit, and `vignette("mixed")` has examples.
#'
#' @section Random terms:
#' | Term | Meaning |
#' |---|---|
#' | `(1 \| g)` | An intercept for each level of `g` |
#' | `(x \| g)` | An intercept and a slope, which are correlated |
#' | `(x \|\| g)` | The same, but independent, as are the columns of a factor |
#' | `(1 \| a:b)` | An intercept for each combination of `a` and `b` |
#' | `(1 \| a/b)` | `(1 \| b:a) + (1 \| a)`, for `b` nested in `a` |
#' | `ar1(0 + t \| g)` | A stationary autoregression for each level of `g` |
#'
#' A formula may have any number of terms, crossed or nested, and a term may
#' have up to 20 coefficients. A grouping variable may be of any type. In
#' `ar1()`, `t` is a factor whose levels are the times in order, one step apart.
#' Levels that no row has still count as steps. For other structures, write the
#' model with [cuda_loglik()]'s `prior` and `random`.
#'
#' @section Families:
#' `dispformula` models the logarithm of a family's dispersion parameter.
#'
#' | Family | Dispersion parameter | Variance | `sigma()` |
#' |---|---|---|---|
#' | `gaussian` | `sd` | `sd^2` | `sd` |
#' | `binomial`, `poisson` | None | As in `glm()` | 1 |
#' | `"negbin"` | `theta` | `mu + mu^2 / theta` | `theta` |
#' | `Gamma` | `shape` | `mu^2 / shape` | `1 / sqrt(shape)` |
#' | `inverse.gaussian` | `s` | `s^2 * mu^3` | `s` |
#' | `"beta"` | `phi` | `mu * (1 - mu) / (1 + phi)` | `phi` |
#'
#' The quasi families have no likelihood, and are refused. With a `ziformula`, a
#' row is zero with a probability whose logit that formula models. A continuous
#' family has no zeros of its own, so it then gives a hurdle model.
#'
#' @section Awkward data:
#' The search works on orthogonal columns, so covariates need no centring or
#' scaling. Unused levels are dropped. So are aliased columns, with a message,
#' and they then have no coefficient, as in lme4.
#'
#' If a variance is estimated as zero, or some coefficients as perfectly
#' correlated, the fit has converged and gives a warning of class
#' `rcudaenv_warning_bound`. The other standard errors hold. Other problems give
#' the warnings that [cuda_mle()] describes.
#'
#' The same holds if an `ar1()` has a correlation of 1 or -1, or leaves a linear
#' model no residual variance. The innovations or residuals then keep a
#' millionth of the series' variance. So glmmTMB's `dispformula = ~0` isn't
#' needed.
#'
#' @section Size:
#' The factor with the most levels may have millions. The time grows as the cube
#' of the number of effects that are crossed with it, and the memory as the
#' square. A model that wouldn't fit in memory is refused before the search
#' begins. The standard errors take one gradient for each parameter, so a fixed
#' factor of hundreds of levels is slow.
#'
#' @param formula A formula with a response, fixed terms as in [glm()], and any
#'   random terms.
#' @param family One of R's [family] objects with a standard link, or its
#'   function or name. It may also be `"negbin"` or `"beta"`, glmmTMB's
#'   `nbinom2()` or `beta_family()`, or `MASS::negative.binomial(theta)`.
#' @param ziformula,dispformula One-sided formulas for zero inflation and for
#'   the dispersion. They may have offsets and random terms too.
#' @param REML Whether to integrate out the fixed effects of `formula` too. For
#'   a linear model, that is restricted maximum likelihood.
#' @param weights For `gaussian`, a row's variance is divided by its weight, as
#'   in [lm()] and `lme4::lmer()`. For binomial proportions they are the numbers
#'   of trials. Otherwise they multiply the rows' log densities.
#' @param data,offset,subset,na.action,contrasts As in [cuda_glm()].
#' @param link The link function for `"negbin"` or `"beta"`. The defaults are
#'   `"log"` and `"logit"`.
#' @param ... Settings for `control`, such as `maxit`.
#' @inheritParams cuda_mle
#' @inheritParams cuda_loglik
#' @returns An object of class `cuda_glmm`. Like a fit from [cuda_mle()], it has
#'   the elements `converged`, `problems` and `device`. It is saved as a fit
#'   from [cuda_glm()] is. Even with `keep_data = FALSE` it holds the labels of
#'   the groups, and their effects.
#' @examples
#' fit <- cuda_glmm(weight ~ Time + (1 | Chick), gaussian, ChickWeight)
#' summary(fit)
#' head(ranef(fit)$Chick)
#' predict(fit, data.frame(Time = 10), re.form = NA, se.fit = TRUE)
#' @export
cuda_glmm <- function(formula, family = "gaussian", data = NULL, ziformula = ~0,
                      dispformula = ~1,
                      REML = FALSE, # nolint: object_name_linter.
                      weights = NULL, offset = NULL, subset = NULL,
                      na.action = getOption("na.action"), ..., link = NULL,
                      contrasts = NULL, control = list(...), keep_data = TRUE,
                      device = NULL) {
  check_required(formula)
  call <- match.call()
  spec <- as_mixed_spec(family, link)
  check_flag(REML, "REML")
  check_flag(keep_data, "keep_data")
  if (!missing(control)) check_no_dots(...)
  control <- check_control(control)
  formula <- as_model_formula(formula, parent.frame())
  check_model_data(data)
  formulas <- mixed_formulas(formula, ziformula, dispformula, spec)
  model <- read_mixed_formulas(formulas, data)
  if (has_free_dispersion(spec) && is.null(model$parts$disp)) {
    abort_argument("{.arg dispformula} must have an intercept or a term.")
  }

  variables <- model_variables(model$parts, model$terms)
  inputs <- read_formula(
    formula_of_variables(variables$all, environment(formula), formula[[2]]),
    data, call, na.action, contrasts, parent.frame(), variables$grouping,
    whole = time_variables(model)
  )
  frame_numbers(inputs, "offset") # which checks them
  inputs$frame <- without_outer_times(inputs$frame, model)
  read <- read_design(model, inputs$frame, inputs$contrasts)
  problem <- new_mixed_problem(
    read$model, read$design, inputs, spec, REML, device
  )
  problem$model <- with_places(
    with_bases(read$model, read$design, problem$is_counted, problem$unit)
  )
  inform_aliased(problem$model)
  fit <- fit_mixed(problem, control)

  inputs$recipe <- new_recipe(inputs$frame, NULL, data, inputs$extras$offset)
  inputs$recipe$levels[variables$grouping] <- NULL
  kept <- keep_formula(inputs, data, call, keep_data)
  formula <- rlang::zap_srcref(formula)
  environment(formula) <- environment(kept$terms)
  rows <- problem$rows
  fit <- structure(class = "cuda_glmm", c(fit, list(
    format_version = fit_format,
    # readRDS() then loads the package, and with it the methods.
    namespace = topenv(),
    call = compact_call(call, "cuda_glmm", keep_data),
    formula = formula,
    model = problem$model, spec = spec, REML = REML, unit = problem$unit,
    nobs = sum(problem$is_counted %||% length(rows$y)), control = control,
    recipe = kept$recipe, frame = kept$frame, na.action = kept$omitted,
    row_names = kept$row_names
  )))
  if (!keep_data) fit$digest <- mixed_digest(inputs$frame, rows)
  warn_of_problems(fit$problems)
  warn_of_singular(fit)
  fit
}

mixed_formulas <- function(formula, ziformula, dispformula, spec) {
  others <- list(zi = ziformula, disp = dispformula)
  for (name in names(others)) {
    if (!inherits(others[[name]], "formula") || length(others[[name]]) != 2) {
      arg <- paste0(name, "formula")
      abort_must_be(others[[name]], arg, "a one-sided formula")
    }
    if ("." %in% all.vars(others[[name]])) {
      others[[name]] <- stats::update(formula, others[[name]])[-2]
    }
  }
  is_free <- has_free_dispersion(spec)
  if (!is_free && !identical(dispformula[[2]], 1)) {
    abort_argument(
      "The family {.val {spec$name}} has no dispersion to estimate, so it takes
       no {.arg dispformula}."
    )
  }
  c(list(cond = formula), others[c(TRUE, is_free)])
}

# The factors of any ar1(), whose unused levels are steps in time.
time_variables <- function(model) {
  series <- Filter(function(term) term$structure == "ar1", model$terms)
  codes <- lapply(series, `[[`, "coefficients")
  variable_names(unlist(lapply(codes, variables_in)))
}

# Where a series' times are fixed effects too, those before the first row and
# after the last are dropped like other unused levels. That changes no series.
without_outer_times <- function(frame, model) {
  codes <- lapply(unname(model$parts), `[[`, "fixed")
  fixed <- unlist(lapply(codes, variables_in))
  for (name in intersect(time_variables(model), variable_names(fixed))) {
    times <- frame[[name]]
    if (!is.factor(times)) next
    used <- do.call(seq, as.list(range(as.integer(times))))
    if (length(used) < nlevels(times)) {
      frame[[name]] <- factor(times, levels(times)[used])
    }
  }
  frame
}

inform_aliased <- function(model) {
  dropped <- unlist(lapply(names(model$parts), function(name) {
    part <- model$parts[[name]]
    is_kept <- seq_along(part$columns) %in% part$kept
    sprintf("%s%s", part_prefix(name), part$columns[!is_kept])
  }))
  if (length(dropped) > 0) {
    cli::cli_inform(
      "The column{?s} {.code {dropped}} {?is/are} aliased, and {?has/have} been
       dropped.",
      class = "rcudaenv_message_aliased"
    )
  }
}
