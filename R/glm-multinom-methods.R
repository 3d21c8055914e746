#' @export
coef.cuda_multinom <- function(object, ...) {
  t(replace(check_format(object)$par$beta, !object$is_free, NA))
}

#' @export
update.cuda_multinom <- function(object, ...) {
  update_ready_made(object, match.call(), parent.frame())
}

#' @rdname cuda_multinom
#' @param object A fit.
#' @param newdata A data frame. The default is the rows that were fitted.
#' @param type `"class"` for a factor of the likeliest category, or `"probs"`
#'   for a matrix with a column for each.
#' @export
predict.cuda_multinom <- function(object, newdata = NULL,
                                  type = c("class", "probs"), ...) {
  check_no_dots(...)
  type <- check_choice(type, c("class", "probs"), "type")
  likelihood <- check_format(object)$likelihood
  x <- if (is.null(newdata)) {
    with_row_names(likelihood$data$x %||% abort_no_rows(), object)
  } else {
    new_rows(likelihood$design$x, newdata)$matrix
  }
  probs <- softmax(x %*% cbind(0, object$par$beta))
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
  shares <- if (is.factor(y)) diag(nlevels(y))[y, ] else y / rowSums(y)
  -probs + stats::naresid(object$na.action, shares)
}
