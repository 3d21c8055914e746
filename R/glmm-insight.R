# A mixed model's methods for insight and performance. The first reads a model
# for the second, and lme4's methods serve wherever they need no more than that.

# nolint start: object_name_linter.

method_for <- function(class, generic, package) {
  utils::getS3method(generic, class, envir = asNamespace(package))
}

# Those packages allow for zero inflation only in classes that they know. Our
# methods still come first, and they read no more of glmmTMB's than this.
as_if_glmmtmb <- function(fit) {
  fit$fit <- list(par = c(betad = log(sigma(fit))))
  structure(fit, class = union(class(fit), "glmmTMB"))
}

insight_parts <- c(
  conditional = "cond", zero_inflated = "zi", dispersion = "disp"
)

# The parts that have coefficients to show, by insight's names.
shown_parts <- function(fit, component = "all") {
  parts <- insight_parts[insight_parts %in% names(fit$model$parts)]
  if (has_one_dispersion(fit)) parts <- parts[parts != "disp"]
  component <- component[1]
  parts[component == "all" | names(parts) == component | parts == component]
}

#' @exportS3Method insight::find_formula
find_formula.cuda_glmm <- function(x, ...) {
  as_formula <- function(...) {
    stats::as.formula(as.call(c(quote(`~`), ...)), environment(x$formula))
  }
  random <- function(part) {
    bars <- lapply(terms_in(x, part), function(term) {
      bar <- if (term$structure == "diag") "||" else "|"
      group <- Reduce(function(a, b) call(":", a, b), term$variables)
      as_formula(call(bar, term$coefficients, group))
    })
    if (length(bars) == 1) bars[[1]] else bars
  }
  fixed <- function(part) {
    code <- x$model$parts[[part]]$fixed
    if (length(all.vars(code)) > 0) as_formula(code)
  }
  structure(class = c("insight_formula", "list"), Filter(length, list(
    conditional = as_formula(x$formula[[2]], x$model$parts$cond$fixed),
    random = random("cond"), zero_inflated = fixed("zi"),
    zero_inflated_random = random("zi"), dispersion = fixed("disp")
  )))
}

#' @exportS3Method insight::model_info
model_info.cuda_glmm <- function(x, ...) {
  info <- method_for("default", "model_info", "insight")(x, ...)
  info$is_mixed <- length(x$model$terms) > 0
  info$is_zero_inflated <- !is.null(x$model$parts$zi)
  info$is_dispersion <- "disp" %in% shown_parts(x)
  info
}

#' @exportS3Method insight::get_data
get_data.cuda_glmm <- function(x, ...) {
  method_for("merMod", "get_data", "insight")(x, ...)
}

#' @exportS3Method insight::find_parameters
find_parameters.cuda_glmm <- function(x, effects = "all", component = "all",
                                      flatten = FALSE, ...) {
  parts <- shown_parts(x, component)
  fixed <- lapply(parts, function(part) names(fixef(x, part)))
  random <- lapply(parts, function(part) lapply(ranef(x, part, FALSE), names))
  names(random) <- sub("conditional_", "", paste0(names(parts), "_random"))
  all <- Filter(length, c(
    if (effects[1] != "random") fixed,
    if (effects[1] != "fixed") random
  ))
  if (flatten) unique(unlist(all, use.names = FALSE)) else all
}

#' @exportS3Method insight::get_parameters
get_parameters.cuda_glmm <- function(x, component = "all", ...) {
  parts <- shown_parts(x, component)
  estimates <- lapply(unname(parts), fixef, object = x)
  data.frame(
    Parameter = names(unlist(estimates)), Estimate = unname(unlist(estimates)),
    Component = rep(names(parts), lengths(estimates))
  )
}

#' @exportS3Method insight::get_varcov
get_varcov.cuda_glmm <- function(x, component = "conditional", ...) {
  parts <- shown_parts(x, component)
  if (length(parts) == 0) abort_must_be(component, "component", "in the model")
  vcov(x, parts[[1]])
}

#' @exportS3Method insight::get_loglikelihood
get_loglikelihood.cuda_glmm <- function(x, ...) logLik(x)

#' @exportS3Method insight::get_deviance
get_deviance.cuda_glmm <- function(x, ...) deviance(x)

#' @exportS3Method insight::is_converged
is_converged.cuda_glmm <- function(x, ...) x$converged

#' @exportS3Method lme4::getME
getME.cuda_glmm <- function(object, name, ...) {
  check_required(name)
  check_choice(name, "X", "name")
  model.matrix(object)
}

#' @exportS3Method insight::get_variance
get_variance.cuda_glmm <- function(x, ...) {
  method_for("merMod", "get_variance", "insight")(as_if_glmmtmb(x), ...)
}

#' @exportS3Method performance::check_singularity
check_singularity.cuda_glmm <- function(x, tolerance = 1e-5, ...) {
  length(singular_terms(x)) > 0
}

#' @exportS3Method performance::check_convergence
check_convergence.cuda_glmm <- function(x, ...) x$converged

#' @exportS3Method performance::r2
r2.cuda_glmm <- function(model, ...) performance::r2_nakagawa(model, ...)

#' @exportS3Method performance::model_performance
model_performance.cuda_glmm <- function(model, ...) {
  # For its scores, performance would take a variance for a negative binomial's
  # theta.
  if (model$spec$name != "negbin") model <- as_if_glmmtmb(model)
  method_for("glmmTMB", "model_performance", "performance")(model, ...)
}

#' @exportS3Method performance::check_overdispersion
check_overdispersion.cuda_glmm <- function(x, ...) {
  method_for("merMod", "check_overdispersion", "performance")(x, ...)
}

# nolint end
