# A cuda_multinom's methods.

#' @export
coef.cuda_multinom <- function(object, ...) {
  t(replace(check_format(object)$par$beta, !object$is_free, NA))
}

#' @export
update.cuda_multinom <- update_ready_made

#' @rdname cuda_multinom
#' @param object A fit.
#' @param newdata A data frame. The default is the rows to which the model was
#'   fitted.
#' @param type `"class"` gives a factor of the most probable category. `"probs"`
#'   gives a matrix of probabilities, with a column for each category.
#' @export
predict.cuda_multinom <- function(object, newdata = NULL,
                                  type = c("class", "probs"), ...) {
  check_no_dots(...)
  type <- check_choice(type, c("class", "probs"), "type")
  likelihood <- check_format(object)$likelihood
  packing <- likelihood$design$x$packing
  x <- if (is.null(newdata)) {
    with_row_names(likelihood$data$x %||% abort_no_rows(), object)
  } else {
    build <- if (is.null(packing)) frame_matrix else packed_matrix
    new_rows(likelihood$design$x, newdata, build)$matrix
  }
  probs <- softmax(packed_times(x, packing, cbind(0, object$par$beta)))
  colnames(probs) <- object$categories
  if (is.null(newdata)) probs <- stats::napredict(omitted_rows(object), probs)
  if (type == "probs") {
    return(probs)
  }
  factor(object$categories[max.col(probs, "first")], unique(object$categories))
}

#' @importFrom stats fitted
#' @export
fitted.cuda_multinom <- function(object, ...) predict(object, type = "probs")

#' @importFrom stats residuals
#' @export
residuals.cuda_multinom <- function(object, ...) {
  probs <- fitted(object)
  y <- object$likelihood$data$y
  observed <- if (is.factor(y)) diag(nlevels(y))[y, ] else y / rowSums(y)
  -probs + stats::naresid(object$na.action, observed)
}

# nolint start: object_name_linter.

# With `by_case`, a row of whole counts becomes a weighted row for each category
# that it has. The record's `of_row` then has the rows that those came from.
#' @export
likelihood_of.cuda_multinom <- function(fit, by_case = FALSE) {
  record <- NextMethod()
  y <- record$data$y
  counts <- if (by_case && is.matrix(y)) {
    whole_counts(t(y * (record$weights %||% 1)))
  }
  if (!is.null(counts)) {
    cells <- unname(which(counts > 0, arr.ind = TRUE))
    y <- factor(cells[, 1], seq_len(ncol(y)))
    data <- list(x = record$data$x[cells[, 2], , drop = FALSE], y = y)
    record[c("data", "weights", "of_row")] <- list(
      data, counts[cells], cells[, 2]
    )
  }
  odds <- plain_odds(record$design$x$packing)
  if (!is.null(y)) record$fn <- multinom_row(is.factor(y), odds)
  record
}

# Categories are numbered in sorted order, which another kind of fit needn't do.
#' @export
fit_digest.cuda_multinom <- function(fit, most) {
  record <- fit$likelihood
  digest <- stored_digest(fit) %||%
    frame_digest(fit[["model"]], record$data$y, record$weights, most)
  c(digest, list(coding = "sorted categories"))
}

# nolint end
