#' Bootstrap a fit
#'
#' Fits a model again to each of `R` resamples of its rows, or of its clusters.
#' The refits run together, each from the estimates, with the fit's own bounds
#' and fixed values.
#'
#' A resample draws as many units as there are, with replacement. It is a count
#' for each unit, drawn on the device, by which the rows are weighted. Only 64
#' MB of counts exist at a time, or one resample's if that is more. [set.seed()]
#' governs them: they are the same on every device, and a larger `R` starts with
#' the same resamples.
#'
#' Without `cluster`, a unit is a row, or a group if the likelihood has groups.
#' Whole frequency weights stand for that many units, as do a multinomial's
#' counts, up to 2e9 in all, and drawing takes time in proportion. Other weights
#' stay with their rows, and so do those of a [cuda_glm()].
#'
#' A coefficient that a resample doesn't determine, as when it lacks a rare
#' level or is separated, is NA there, and the others are kept. What is NA is
#' left out of intervals and covariances, which may bias them, so there is a
#' warning.
#'
#' @param fit A fit that kept its data, from [cuda_mle()], [cuda_glm()],
#'   [cuda_multinom()] or [cuda_mixture()], with up to 1,000 parameters.
#' @param R The number of resamples.
#' @param cluster The name of a column of the data, whether or not the model
#'   reads it, or a vector with an element for each row. Rows with the same
#'   value are drawn together. It must be constant within a group. For a fit
#'   from a formula, the column is looked for in the `data` of its call, whose
#'   rows must not have changed, and a vector is for the rows in its `subset`.
#'   A fit that was saved has only the columns that its model uses.
#' @inheritParams cuda_mle
#' @returns A `cuda_boot`, for [its methods][cuda_boot-methods]. It is plain R
#'   data, with the fit's `coefficients`, a matrix of `replicates` with a row
#'   for each resample, and whether each `converged` in every coefficient. It
#'   isn't for `boot::boot.ci()`, which would draw other resamples.
#' @seealso `vignette("subjects")`
#' @examples
#' ll <- cuda_loglik(
#'   function(weight, x, beta, log_sd) {
#'     dnorm(log(weight), x %*% beta, exp(log_sd), log = TRUE)
#'   },
#'   ChickWeight, list(beta = c(4, 0), log_sd = 0),
#'   design = list(x = ~Time)
#' )
#' set.seed(1)
#' boot <- cuda_boot(cuda_mle(ll), 500, cluster = "Chick")
#' boot
#' confint(boot, type = "bca")
#' plot(boot)
#' @export
cuda_boot <- function(fit, R = 1000, # nolint: object_name_linter.
                      cluster = NULL, control = list()) {
  check_required(fit)
  check_size(R, "R", 1e7)
  control <- check_control(control)
  problem <- refit_problem(if (is.null(cluster)) by_case(fit) else fit)
  model <- problem$model
  units <- resampled_units(problem, cluster)
  if (!is.null(units$counts)) {
    model$weights <- NULL
    model <- compile_model(model)
  }

  start <- problem$box$start
  found <- maximise_together(
    model, matrix(start, length(start), R), problem$box, control,
    draws = resampler(model, units, R, new_key()), basis = problem$basis
  )
  is_known <- t(problem$is_estimated(found$is_estimated))
  converged <- rowSums(!is_known[, problem$is_free, drop = FALSE]) == 0
  replicates <- t(problem$report(found$par))
  replicates[!is_known] <- NA
  replicates[, is.na(problem$coefficients)] <- NA
  colnames(replicates) <- names(problem$coefficients)
  if (!all(converged)) {
    is_lost <- problem$is_free & colSums(!is_known) > 0
    warn_of_refits(found$outcome[!converged], R, colnames(replicates)[is_lost])
  }
  structure(class = "cuda_boot", list(
    format_version = fit_format, namespace = topenv(),
    coefficients = problem$coefficients,
    replicates = replicates, converged = converged,
    par = if (inherits(fit, "cuda_mle")) fit$par,
    is_free = problem$is_free, acceleration = acceleration(problem, units),
    units = units$draws, noun = units$noun, device = working_device_of(model)
  ))
}

warn_of_refits <- function(outcomes, count, lost) {
  lost <- cli::cli_vec(lost, list("vec-trunc" = 12))
  cli::cli_warn(class = "rcudaenv_warning_fit", c(
    "{format_count(length(outcomes))} of {format_count(count)} refits did not
     converge in every coefficient.",
    count_failures(outcomes),
    i = "Some replicates of {.code {lost}} are NA, and are left out."
  ))
}

# The `count` of units, the `draws` in a resample, and a `noun` for those. Units
# may have the `counts` of observations that each stands for, or be clusters,
# with the one `of_row`.
resampled_units <- function(problem, cluster) {
  model <- problem$model
  units <- list(count = model$rows, draws = model$rows, noun = row_noun(model))
  if (!is.null(cluster)) {
    clusters <- split_rows(cluster_labels(problem, cluster))
    count <- length(clusters$labels)
    units <- list(
      count = count, draws = count, noun = "cluster", of_row = clusters$of_row
    )
  } else if (problem$has_frequencies && !is.null(model$weights)) {
    counts <- whole_counts(as.vector(model$weights))
    if (!is.null(counts)) {
      units[c("counts", "draws")] <- list(counts, sum(counts))
      units$noun <- "observation"
    }
  }
  if (units$draws < 2 || units$draws > 2e9) {
    abort_argument(
      "A bootstrap needs from 2 to 2e9 {units$noun}s, not
       {format_count(units$draws)}."
    )
  }
  units
}

# One for each of the model's rows.
cluster_labels <- function(problem, cluster) {
  model <- problem$model
  name <- if (is_string(cluster)) cluster else "cluster"
  x <- clean_labels(if (is_string(cluster)) problem$column(name) else cluster)
  if (!is.atomic(x) || !length(x) %in% c(given_rows(model), model$rows)) {
    abort_argument(
      "{.arg cluster} must be a column's name, or have a label for each of the
       {format_count(given_rows(model))} rows, not be {describe(x)}."
    )
  }
  if (length(x) == given_rows(model)) x <- from_given_rows(model, x, name)
  if (anyNA(x)) {
    abort_argument(
      "{.code {name}} is missing in {name_row(model, which.max(is.na(x)))}."
    )
  }
  `dim<-`(unname(x), NULL)
}

# For maximise_together(). `make(numbers)` draws up to `at_once` resamples.
resampler <- function(model, units, count, key) {
  if (is_spread(model)) {
    return(spread_resampler(model, units, count, key))
  }
  device <- model$device
  room <- min(2^24, model$working_bytes / 4)
  at_once <- min(count, max(1, room %/% units$count))
  draws <- new_integers(units$count * at_once, device)
  ends <- if (!is.null(units$counts)) borrow_array(cumsum(units$counts), device)
  of_row <- if (!is.null(units$of_row)) {
    upload(units$of_row - 1L, new_integers(length(units$of_row), device))
  }
  make <- function(numbers) {
    cpp_draw_resamples(
      draws, ends, units$count, units$draws, numbers[1], length(numbers), key
    )
    list(draws = draws, units = of_row, unit_count = units$count)
  }
  list(at_once = at_once, make = make)
}

# BCa's constant: a sixth of the skewness of the units' influence on each
# estimate (Efron, 1987).
acceleration <- function(problem, units) {
  model <- problem$model
  box <- problem$box
  scores <- model_scores(model, box$start)[, box$is_free, drop = FALSE]
  scores[!has_weight(model), ] <- 0
  if (!is.null(model$weights) && is.null(units$counts)) {
    scores <- scores * as.vector(model$weights)
  }
  if (!is.null(units$of_row)) scores <- rowsum(scores, units$of_row)
  effects <- matrix(0, length(box$start), sum(box$is_free))
  effects[box$is_free, ] <- replace(problem$vcov, is.na(problem$vcov), 0)
  counts <- units$counts %||% 1
  apply(problem$report(effects), 1, function(effect) {
    influence <- c(scores %*% effect)
    influence <- influence - sum(counts * influence) / units$draws
    squares <- counts * influence * influence
    if (isTRUE(all(squares == 0))) {
      return(0)
    }
    sum(squares * influence) / (6 * sum(squares)^1.5)
  })
}
