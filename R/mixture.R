# Fitting a finite mixture.

#' Fit a finite mixture
#'
#' Fits `k` normal or Poisson components from several starts, and keeps the
#' best. Components are in order of their means.
#'
#' A normal mixture's likelihood grows without limit as a component shrinks onto
#' one value, so a standard deviation is kept above a tenth of the least gap
#' between values. A start is set aside if it ends on that bound. So is any but
#' the first, from the quantiles, if it ends with a spike: a component of under
#' ten values, amid others, with under a thirtieth of the widest one's spread. A
#' fit that has either gives a warning.
#'
#' Three starts come from the data, and the rest are random, so use
#' [set.seed()]. With over 2,000 distinct values, the starts are compared on
#' that many quantiles, and the best three are run on all the data.
#'
#' @param y A vector of numbers, or for `"poisson"` of counts. NAs are dropped,
#'   with a message.
#' @param k The number of components, from 1 to 100.
#' @param family `"normal"`, with a variance for each component, or `"poisson"`.
#' @param starts The number of starts.
#' @param weights Frequency weights.
#' @inheritParams cuda_glm
#' @returns An object of the classes `cuda_mixture` and `cuda_mle`, with
#'   [its methods][cuda_mle-methods]. Its `components` are a data frame of each
#'   one's `proportion`, `mean` and `sd`. `coef()` has the same but for the last
#'   proportion, which follows from the others. `starts` has the log-likelihood
#'   that each start reached in the comparison, or NA if it was set aside.
#' @examples
#' set.seed(1)
#' fit <- cuda_mixture(faithful$waiting, 2)
#' fit
#' predict(fit, c(55, 67, 80))
#' plot(fit)
#' @export
cuda_mixture <- function(y, k, family = c("normal", "poisson"), starts = 30,
                         weights = NULL, control = list(), keep_data = TRUE,
                         device = NULL) {
  check_required(y)
  check_required(k)
  family <- check_choice(family, c("normal", "poisson"), "family")
  check_size(k, "k", 100)
  check_size(starts, "starts", 1e6)
  check_flag(keep_data, "keep_data")
  control <- check_control(control)
  device <- resolve_device(device)
  rows <- mixture_rows(y, weights, family)

  found <- search_mixture(rows, k, family, starts, control, device)
  start <- found$components
  start$proportion <- start$proportion[-k]
  start <- Filter(length, start)
  likelihood <- list(start = start, omitted = rows$omitted)
  if (keep_data) {
    likelihood[c("data", "weights")] <- list(rows["y"], rows$weights)
  } else {
    likelihood$digest <- frame_digest(NULL, rows$y, rows$weights)
  }
  size <- if (is.null(rows$weights)) length(rows$y) else sum(rows$weights)
  names <- parameter_labels(start)
  fit <- new_mle(found, names, likelihood, found$space, size, device, control)
  fit[c("call", "family", "components", "starts")] <- list(
    compact_call(match.call(), "cuda_mixture", keep_data), family,
    as.data.frame(found$components), found$starts
  )
  warn_of_problems(fit$problems)
  if (family == "normal" && has_spike(found$components, size)) {
    warn_of_fit(
      "A component is a spike on a few values. Try a smaller {.arg k}."
    )
  }
  structure(fit, class = c("cuda_mixture", "cuda_mle"))
}

mixture_rows <- function(y, weights, family) {
  y <- clean_variable(if (is.data.frame(y) && ncol(y) == 1) y[[1]] else y)
  if (!is.atomic(y) || NCOL(y) != 1 || all(is.na(y))) {
    abort_argument("{.arg y} must be one vector, with at least one number.")
  }
  weights <- as_row_numbers(weights, "weights", length(y), least = 0)
  kept <- which(!is.na(y))
  omitted <- which(is.na(unname(y)))
  y <- as_finite(y[kept], "y", kept, if (family == "poisson") 0 else -Inf)
  if (family == "poisson" && any(y != floor(y))) {
    abort_argument("{.arg y} must be whole numbers, for {.val poisson}.")
  }
  if (length(omitted) > 0) {
    inform_omitted(length(omitted), length(omitted) + length(kept))
  }
  list(y = y, weights = weights[kept], omitted = omitted)
}
