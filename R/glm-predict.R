# Predictions from a cuda_glm.

#' @importFrom stats predict
#' @export
predict.cuda_glm <- function(object, newdata = NULL,
                             type = c("link", "response", "terms"),
                             se.fit = FALSE, dispersion = NULL,
                             terms = NULL, na.action = stats::na.pass, ...) {
  type <- check_choice(type, c("link", "response", "terms"), "type")
  check_flag(se.fit, "se.fit")
  check_dispersion(dispersion)
  omit <- as_na_action(na.action, parent.frame())
  if (type == "terms") {
    if (!is.null(newdata) && !is.null(object$recipe)) {
      values <- new_rows(object$recipe, newdata)$frame
      object$terms <- with_values(object$terms, c(list(NULL), values))
    }
    return(with_classed_errors(NextMethod(), "Can't predict the terms."))
  }
  check_asks_nothing(...)
  omitted <- object$na.action

  if (is.null(newdata)) {
    fit <- object$linear.predictors
    x <- if (se.fit) fitted_matrix(object)
  } else {
    rows <- new_glm_rows(object, newdata)
    x <- rows$matrix
    is_known <- !is.na(object$coefficients)
    fit <- matrix_times(
      x[, is_known, drop = FALSE], object$coefficients[is_known]
    )
    fit <- stats::setNames(fit + rows$offset, rownames(x))
    omitted <- attr(omit(data.frame(unname(fit))), "na.action")
    if (!is.null(omitted)) names(omitted) <- names(fit)[omitted]
    if (!all(is_known)) {
      cli::cli_warn(
        "Predictions take the aliased {.code {names(which(!is_known))}} as
         zero.",
        class = "rcudaenv_warning_aliased"
      )
    }
  }
  dispersion <- dispersion %||% object$dispersion
  errors <- if (se.fit) sqrt(dispersion * predictor_variances(object, x))
  if (!is.null(newdata) && !is.null(omitted)) {
    fit <- fit[-omitted]
    errors <- errors[-omitted]
  }
  if (type == "response" && length(fit) > 0) {
    errors <- errors * abs(object$family$mu.eta(fit))
    fit <- object$family$linkinv(fit)
  }
  pad <- function(x) stats::napredict(omitted, x)
  if (!se.fit) {
    return(pad(fit))
  }
  list(fit = pad(fit), se.fit = pad(errors), residual.scale = sqrt(dispersion))
}

# Other packages pass `interval` and `re.form` to any kind of model.
check_asks_nothing <- function(..., interval = "none", re.form = NULL) {
  check_no_dots(...)
  if (!identical(interval, "none")) check_no_dots(interval = interval)
}

new_glm_rows <- function(fit, newdata) {
  code <- fit$call$offset
  if (is.null(fit$recipe)) {
    x <- clean_variable(as_design_matrix(newdata, "newdata"))
    names <- names(fit$coefficients)
    if (all(names %in% colnames(x)) && !anyDuplicated(names)) {
      x <- x[, match(names, colnames(x)), drop = FALSE]
    }
    if (ncol(x) != length(names) || !is.null(code)) {
      abort_argument(
        "{.arg newdata} must have the {length(names)} columns of {.arg x}, and
         the fit must have no offset."
      )
    }
    return(list(matrix = x, offset = 0))
  }

  build <- if (has_indexed(fit)) indexed_matrix else frame_matrix
  rows <- new_rows(fit$recipe, newdata, build)
  offset <- stats::model.offset(rows$frame) %||% 0
  if (!is.null(code)) {
    offset <- offset + new_offset(fit$recipe, code, newdata, nrow(rows$matrix))
  }
  list(matrix = rows$matrix, offset = c(offset))
}

# The variance of each row's linear predictor. It is computed in the basis that
# was fitted, where no digits cancel.
predictor_variances <- function(fit, x) {
  x <- x[, !is.na(fit$coefficients), drop = FALSE]
  unscaled <- unscaled_covariance(fit)
  variances <- if (is_implied(unscaled)) {
    # The product is missing where a level is, and has the rows' names.
    stats::setNames(matrix_times(x, numeric(ncol(x))), rownames(x)) +
      combination_variances(unscaled, indexed_as_sparse(x))
  } else {
    if (!is.null(fit$whitened$basis)) x <- x %*% fit$whitened$basis
    rowSums((x %*% fit$whitened$covariance) * x)
  }
  if (anyNA(variances_of(unscaled))) NA * variances else variances
}
