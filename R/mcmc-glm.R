# Sampling the posterior of a generalised linear model.

#' @export
sampling_problem.cuda_glm <- function(x, prior) { # nolint: object_name_linter.
  fit <- check_format(x)
  spec <- fit$spec
  if (startsWith(spec$name, "quasi")) {
    abort_argument(c(
      "The family {.val {spec$name}} has no likelihood, and so no posterior.",
      i = "For extra variation, use {.val negbin}, or {.fn cuda_glmm} with a
           random effect for each row."
    ))
  }
  if (spec$has_free_theta) spec$theta <- NULL
  if (identical(spec$theta, Inf)) {
    spec <- utils::modifyList(spec, list(name = "poisson", theta = NULL))
  }
  rows <- .subset2(fit, "rows") %||% abort_no_rows()
  is_kept <- !is.na(fit$coefficients)
  design <- fitted_matrix(fit)
  part <- list(
    x = `attr<-`(
      design[, is_kept, drop = FALSE], "assign", attr(design, "assign")[is_kept]
    ),
    offset = rows$offset, estimates = fit$coefficients[is_kept]
  )
  regression_problem(prior = prior, with_scales(list(
    spec = spec, rows = density_rows(fit, spec), parts = list(cond = part),
    dispersion = if (has_free_dispersion(spec)) glm_dispersion(fit),
    is_sound = fit$converged && !fit$boundary, device = device_of(fit),
    omitted = fit$na.action
  )))
}

# The fit's rows as mixed_rows() gives them. The standard errors of a GLM take
# the weights of any continuous family for precisions, as a Gaussian's are.
density_rows <- function(fit, spec) {
  rows <- .subset2(fit, "rows")
  frame <- .subset2(fit, "model") %||%
    as_frame(Filter(length, list(y = rows$y, `(weights)` = rows$weights)))
  if (!is_discrete_family(spec)) spec <- as_family_spec("gaussian")
  suppressWarnings(mixed_rows(list(frame = frame), spec, FALSE))
}

# As mixed_families defines it.
glm_dispersion <- function(fit) {
  switch(fit$spec$name,
    negbin = fit$theta, Gamma = 1 / fit$dispersion, sqrt(fit$dispersion)
  )
}
