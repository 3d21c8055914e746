# The parts of a glm that a cuda_glm computes on request. They would take longer
# to make than the fit did, and through them every method for a glm works.

# Each takes the fit, and its `rows` of y, weights, offset and eta.
glm_row_parts <- list(
  linear.predictors = function(fit, rows) by_row(fit, rows$eta),
  fitted.values = function(fit, rows) by_row(fit, fit$family$linkinv(rows$eta)),
  y = function(fit, rows) by_row(fit, rows$y),
  prior.weights = function(fit, rows) {
    by_row(fit, rows$weights %||% rep(1, fit$n_rows))
  },
  offset = function(fit, rows) rows$offset,
  residuals = function(fit, rows) {
    (rows$y - fit$fitted.values) / fit$family$mu.eta(rows$eta)
  },
  weights = function(fit, rows) {
    family <- fit$family
    working <- family$mu.eta(rows$eta)^2 / family$variance(fit$fitted.values)
    replace(fit$prior.weights * working, rows$weights == 0, 0)
  },
  model = function(fit, rows) {
    frame <- .subset2(fit, "model")
    if (!is.null(frame)) with_row_names(frame, fit)
  },
  qr = function(fit, rows) {
    pivot <- order(is.na(fit$coefficients))
    x <- stats::model.matrix(fit) * sqrt(fit$weights)
    qr <- qr(x[fit$prior.weights > 0, pivot, drop = FALSE], tol = 0)
    qr[c("rank", "pivot", "tol")] <- list(fit$rank, pivot, 1e-11)
    qr
  }
)

by_row <- function(fit, x) {
  frame <- .subset2(fit, "model")
  with_row_names(`names<-`(x, rownames(frame %||% .subset2(fit, "x"))), fit)
}

# residuals(), with the rows' names put on last. R would spell them all out,
# which takes longer than the fit did.
quick_residuals <- function(fit, type) {
  bare <- fit
  bare[c("model", "x", "row_names", "na.action")] <- NULL
  stats::naresid(fit$na.action, by_row(fit, stats::residuals(bare, type)))
}

#' @export
`$.cuda_glm` <- function(x, name) x[[name, exact = FALSE]]

#' @export
`[[.cuda_glm` <- function(x, i, exact = TRUE, ...) {
  is_fit <- saved_version(x, fit_format, "fit") > 0 # see check_format()
  check_required(i)
  if (!is_string(i) || !is_fit) {
    return(with_classed_errors(.subset2(x, i), "A fit has no such part."))
  }
  if (!isTRUE(exact)) {
    known <- union(names(x), c("family", names(glm_row_parts)))
    i <- known[pmatch(i, known)]
  }
  # Migrating takes a millisecond, and changes only the parts that hold code.
  if (i %in% c("terms", "formula", "recipe", "model")) check_format(x)
  if (i %in% "na.action") {
    omitted_rows(x)
  } else if (i %in% "cov.unscaled") {
    covariance_matrix(.subset2(x, i))
  } else if (i %in% setdiff(names(x), "model")) {
    .subset2(x, i)
  } else if (i %in% "family") {
    as_family(x$spec)
  } else if (i %in% names(glm_row_parts)) {
    rows <- .subset2(x, "rows") %||% abort_no_rows()
    glm_row_parts[[i]](x, rows)
  }
}

# For code that insists on the class, or looks among the names.
as_plain_glm <- function(fit) {
  parts <- c("family", "na.action", names(glm_row_parts))
  plain <- unclass(fit)
  plain[parts] <- lapply(parts, function(part) fit[[part]])
  structure(plain, class = setdiff(class(fit), "cuda_glm"))
}
