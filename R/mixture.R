# Fitting a finite mixture.

#' Fit a finite mixture
#'
#' Fits a mixture of `k` normal or Poisson distributions by maximum likelihood.
#' It searches from several starting points, and keeps the best result. The
#' components are sorted by their means.
#'
#' The likelihood of a normal mixture grows without limit as one component
#' shrinks onto a single value. To prevent that, each standard deviation must be
#' at least a tenth of the smallest gap between distinct values. A search that
#' ends on this bound is set aside. So is a search that ends with a *spike*,
#' unless it is the first one, which starts from the quantiles of the data. A
#' spike is a component that covers fewer than ten values, lies among other
#' values, and has less than a thirtieth of the largest standard deviation.
#' There is a warning if the final fit is on the bound or has a spike.
#'
#' Three of the starting points are computed from the data. The rest are random,
#' so use [set.seed()]. If there are more than 2,000 distinct values, the starts
#' are first compared on that many quantiles, and then the best three are
#' continued on all the data.
#'
#' @param y A numeric vector, which for `"poisson"` must hold counts. NAs are
#'   dropped, with a message.
#' @param k The number of components, from 1 to 100.
#' @param family `"normal"`, in which each component has its own variance, or
#'   `"poisson"`.
#' @param starts The number of starting points.
#' @param weights Frequency weights.
#' @inheritParams cuda_glm
#' @returns An object of the classes `cuda_mixture` and `cuda_mle`, which has
#'   [the methods of that class][cuda_mle-methods]. Its element `components` is
#'   a data frame of each component's `proportion`, `mean` and, for a normal
#'   mixture, `sd`. `coef()` gives the same values without the last proportion,
#'   which is determined by the others. The element `starts` has the
#'   log-likelihood that each start reached when the starts were compared, or NA
#'   if it was set aside.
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
