# The methods that a glm computes from its model matrix, for a cuda_glm whose
# matrix is indexed. Any other fit goes on to R's own.

has_indexed <- function(fit) is_implied(.subset2(fit, "cov.unscaled"))

# The model matrix of the kind that was fitted.
fitted_matrix <- function(fit) {
  if (!has_indexed(fit)) {
    return(stats::model.matrix(fit))
  }
  indexed_matrix(fit$model %||% abort_no_rows(), fit$contrasts)
}

# The diagonal of the hat matrix, with zeros for rows of no weight.
leverages <- function(fit) {
  x <- fitted_matrix(fit)[, !is.na(fit$coefficients)]
  hat <- fit$weights *
    combination_variances(.subset2(fit, "cov.unscaled"), indexed_as_sparse(x))
  replace(hat, hat > 1 - 1e-10, 1)
}

#' @importFrom stats influence
#' @export
influence.cuda_glm <- function(model, do.coef = TRUE, ...) {
  check_flag(do.coef, "do.coef")
  # The changes in the coefficients are as large as the model matrix.
  if (!has_indexed(model) || !isFALSE(do.coef)) {
    return(NextMethod())
  }
  omitted <- model$na.action
  is_unused <- stats::naresid(omitted, unname(model$prior.weights) == 0)
  used <- function(x) if (isTRUE(any(is_unused))) x[-which(is_unused)] else x
  deviances <- used(quick_residuals(model, "deviance"))
  # A row that was excluded has no influence.
  hat <- used(stats::naresid(omitted, leverages(model)))
  is_there <- !is.na(hat)
  hat[!is_there] <- 0
  own <- replace(deviances^2 / (1 - hat), hat == 1 | !is_there, 0)
  rest <- sum(deviances^2, na.rm = TRUE) - own
  list(
    hat = hat, sigma = sqrt(rest / (model$df.residual - is_there)),
    dev.res = deviances, pear.res = used(quick_residuals(model, "pearson"))
  )
}

#' @importFrom stats hatvalues
#' @export
hatvalues.cuda_glm <- function(model, infl = NULL, ...) {
  if (!is.null(infl) && !is.list(infl)) {
    abort_must_be(infl, "infl", "a result of influence()")
  }
  if (!has_indexed(model)) {
    return(NextMethod())
  }
  (infl %||% influence(model, do.coef = FALSE))$hat
}

#' @importFrom stats drop1
#' @export
drop1.cuda_glm <- function(object, ...) {
  if (!has_indexed(object)) {
    return(NextMethod())
  }
  with_indexed_refits("drop1", object)(object, ...)
}

# R's method of this `generic` for a glm, which takes columns of the model
# matrix and fits them again. Here it finds our functions for those two steps.
with_indexed_refits <- function(generic, fit) {
  refit <- function(x, y, weights = NULL, start = NULL, offset = NULL,
                    family = "gaussian", control = NULL, intercept = TRUE) {
    spec <- as_family_spec(family)
    rows <- suppressWarnings(glm_rows(unname(y), "y", unname(weights), spec))
    rows$offset <- offset
    if (ncol(x) <= most_dense_columns) x <- as.matrix(x)
    control <- check_control(list())
    new_glm(
      fit_glm(x, rows, spec, NULL, intercept, control, TRUE, device_of(fit))
    )
  }
  method <- utils::getS3method(generic, "glm")
  environment(method) <- list2env(
    list(model.matrix = fitted_matrix, glm.fit = refit),
    parent = environment(method)
  )
  method
}
