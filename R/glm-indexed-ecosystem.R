# Methods that keep sandwich and emmeans from making the columns of an indexed
# matrix.

# nolint start: object_name_linter.

#' @exportS3Method sandwich::vcovHC
vcovHC.cuda_glm <- function(x, type = "HC3", ...) {
  if (!is.character(type)) abort_must_be(type, "type", "a string")
  types <- c("HC", "HC0", "HC1", "HC2", "HC3")
  if (!has_indexed(x) || ...length() > 0 || !isTRUE(type %in% types)) {
    return(with_classed_errors(NextMethod(), "sandwich can't compute that."))
  }
  inflation <- switch(type,
    HC1 = x$n_rows / (x$n_rows - x$rank),
    HC2 = 1 / (1 - leverages(x)),
    HC3 = 1 / (1 - leverages(x))^2,
    1
  )
  scores <- scaled_rows(x, x$residuals * x$weights * sqrt(inflation))
  meat <- sparse_times(cpp_sparse_transposed(scores), scores)
  unscaled <- unscaled_covariance(x)
  bread <- covariance_matrix(unscaled)
  whole <- covariance_multiplier(unscaled)(sparse_times(meat, bread))
  # sandwich counts rows of no weight in its meat, but not in its bread.
  `dimnames<-`(whole * (nobs(x) / x$n_rows)^2, dimnames(bread))
}

# sandwich() and vcovCL() aren't generic. All that they do with the scores is to
# measure them, add them up by cluster and take their cross-product. So they get
# sparse scores, and functions for those steps in their own frame.
#' @exportS3Method sandwich::estfun
estfun.cuda_glm <- function(x, ...) {
  caller <- parent.frame()
  is_caller <- function(name) {
    identical(rlang::frame_fn(caller), getExportedValue("sandwich", name))
  }
  takes_sparse <- has_indexed(x) && isNamespace(topenv(caller)) &&
    (is_caller("sandwich") || is_caller("meat") ||
      is_caller("meatCL") && all(caller$type %in% c("HC", "HC0", "HC1")))
  if (!takes_sparse) {
    return(NextMethod())
  }
  caller$as.matrix <- identity
  caller$apply <- function(scores, margin, total, clusters) {
    stopifnot(margin == 2, identical(total, rowsum))
    clusters <- match(clusters, unique(clusters))
    sums <- sparse_identity(max(clusters), clusters)
    sparse_times(cpp_sparse_transposed(sums), scores)
  }
  caller$crossprod <- sparse_crossprod

  sizes <- unname(x$residuals * x$weights)
  has_scale <- !x$spec$name %in% c("poisson", "binomial", "negbin")
  if (has_scale) sizes <- sizes * sum(x$weights) / sum(sizes^2)
  structure(
    scaled_rows(x, sizes),
    class = c("rcudaenv_scores", "rcudaenv_sparse"),
    columns = names(which(!is.na(x$coefficients)))
  )
}

# Of the model matrix's QR decomposition, emmeans reads only the triangle. That
# is the Cholesky factor of the cross-product.
#' @exportS3Method emmeans::emm_basis
emm_basis.cuda_glm <- function(object, ...) {
  if (has_indexed(object)) {
    pivot <- order(is.na(object$coefficients))
    own <- seq_len(object$rank)
    x <- scaled_rows(object, sqrt(object$weights), pivot)
    products <- sparse_crossprod(x)
    root <- unless_failing(chol(products[own, own]))
    if (!is.null(root)) {
      products[own, ] <- backsolve(root, products[own, ], transpose = TRUE)
      products[-own, ] <- 0
      colnames(products) <- names(object$coefficients)[pivot]
      object$qr <- structure(
        list(qr = products, rank = object$rank, pivot = pivot),
        class = "qr"
      )
    }
  }
  emmeans <- asNamespace("emmeans")
  utils::getS3method("emm_basis", "lm", envir = emmeans)(object, ...)
}

# nolint end

#' @export
dim.rcudaenv_scores <- function(x) c(sparse_height(x), x$n)

#' @export
dimnames.rcudaenv_scores <- function(x) list(NULL, attr(x, "columns"))

# Some `columns` of the fit's model matrix as a sparse one, with each row
# multiplied by its size.
scaled_rows <- function(fit, sizes, columns = !is.na(fit$coefficients)) {
  x <- indexed_as_sparse(fitted_matrix(fit)[, columns])
  `[[<-`(x, "x", x$x * unname(sizes)[sparse_rows(x)])
}

sparse_crossprod <- function(x) {
  as_dense(sparse_times(cpp_sparse_transposed(x), x))
}
