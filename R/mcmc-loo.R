# Cross-validation of a cuda_mcmc by the loo package. Its estimates for each row
# depend only on that row, so it is given a block of rows at a time, and the
# results are joined.

# nolint start: object_name_linter.

#' Cross-validate a posterior
#'
#' `loo::loo()` estimates how well the model of a [cuda_mcmc()] fit predicts new
#' data, by Pareto smoothed importance sampling. `loo::waic()` gives the widely
#' applicable information criterion, which is less robust. Compare the results
#' for several models with `loo::loo_compare()`.
#'
#' The log-likelihoods are computed from the fit's own function and data, for a
#' block of rows at a time, so the matrix of all draws and rows needn't exist.
#' The time is proportional to the size of that matrix, and is mostly spent in
#' the loo package. The relative efficiencies, `r_eff`, are computed for you.
#'
#' `loo_compare()` warns that the models don't have the same `y` if they dropped
#' different rows, or if their responses differ in value or order. The response
#' of your own likelihood is known only if it gives a column, or a function of
#' one, to a density such as [dnorm()], and uses that column nowhere else. The
#' warning also comes, without meaning anything, if one of the results is from a
#' matrix or another package.
#'
#' @section What is left out:
#' Each point is one row of the data, or one group if the likelihood has a
#' `group`. Its log-likelihood doesn't include the prior, and is conditional on
#' the random effects that were sampled. It therefore tells how well the model
#' predicts another row from the levels that it has seen. If a point has a
#' random effect to itself, importance sampling often fails, and there is a
#' warning. Integrate such an effect out in the likelihood, as
#' [normal_expectation()] does.
#'
#' The points are in the order of the data, and groups are in their sorted
#' order. Rows that were dropped or have a weight of zero are skipped. The row
#' names of `pointwise` are the labels of the groups, or the rows' numbers in
#' your data if any were skipped or repeated.
#'
#' If all the `weights` are whole numbers, they count observations, and one
#' observation is left out at a time. A row of weight 3 then gives three equal
#' points, just as three copies of it would. With any other weights, each row is
#' left out whole, and its log-likelihood is multiplied by its weight.
#'
#' @param x A `cuda_mcmc`.
#' @param ... Not used.
#' @param max_draws The most draws to use, or `Inf` for all. The first chains
#'   are taken whole, and there is always at least one.
#' @param save_psis Whether to keep the importance weights as `psis_object`,
#'   which bayesplot's `ppc_loo_*()` plots need. They take 8 bytes for each draw
#'   and point, and three times that while they are made. Their rows are the
#'   first rows of `as.matrix(x)`, or all of them if `max_draws` allows.
#' @param cores The number of processes among which the loo package divides its
#'   work.
#' @returns What [loo::loo()] or [loo::waic()] gives for a matrix. There is a
#'   warning if the estimate for any point is unreliable.
#' @references Vehtari, A., Gelman, A. and Gabry, J. (2017). Practical Bayesian
#'   model evaluation using leave-one-out cross-validation and WAIC. *Statistics
#'   and Computing*, 27, 1413-1432.
#' @examplesIf requireNamespace("loo", quietly = TRUE)
#' braking <- function(formula) {
#'   ll <- cuda_loglik(
#'     function(dist, x, beta, sigma) {
#'       dnorm(dist, x %*% beta, sigma, log = TRUE)
#'     },
#'     cars, list(beta = c(0, 0), sigma = 10), design = list(x = formula)
#'   )
#'   loo::loo(cuda_mcmc(ll, lower = list(sigma = 0)))
#' }
#' loo::loo_compare(
#'   list(linear = braking(~speed), square = braking(~ I(speed^2)))
#' )
#' @method loo cuda_mcmc
#' @exportS3Method loo::loo cuda_mcmc
loo.cuda_mcmc <- function(x, ..., max_draws = 10000, save_psis = FALSE,
                          cores = getOption("mc.cores", 1)) {
  check_no_dots(...)
  cores <- check_size(cores, "cores", 1024)
  check_flag(save_psis, "save_psis")
  estimate <- function(values) {
    r_eff <- relative_efficiency(values, cores)
    loo::loo(values, r_eff = r_eff, save_psis = save_psis, cores = cores)
  }
  result <- estimate_by_blocks(x, max_draws, estimate, save_psis)
  warn_of_points(
    x, result, loo::pareto_k_values(result) > 0.7, "The Pareto k is over 0.7",
    "Such a point has too much influence for importance sampling. Look for
     outliers, or refit without it. See {.code ?loo::pareto_k_table}."
  )
  result
}

#' @rdname loo.cuda_mcmc
#' @method waic cuda_mcmc
#' @exportS3Method loo::waic cuda_mcmc
waic.cuda_mcmc <- function(x, ..., max_draws = 10000) {
  check_no_dots(...)
  result <- estimate_by_blocks(x, max_draws, loo::waic)
  warn_of_points(
    x, result, result$pointwise[, "p_waic"] > 0.4, "{.code p_waic} is over 0.4",
    "Use {.code loo::loo()} instead."
  )
  result
}

# nolint end

# The numbers in one block, of which loo makes about ten copies.
block_values <- 2^22

# The most points that frequency weights may add, at about 100 bytes for each.
max_repeats <- 1e7

# `estimate()` is given arrays of log-likelihoods, by iteration, chain and term.
# If it `keeps_weights`, its results are as large as those.
estimate_by_blocks <- function(fit, max_draws, estimate,
                               keeps_weights = FALSE) {
  chains <- chains_within(check_mcmc(fit), max_draws)
  draws <- chains * count_iterations(fit)
  if (draws < 2) abort_argument("Cross-validation needs more than one draw.")
  terms <- pointwise_terms(mcmc_loglik(fit))
  copies <- whole_counts(terms$weights)
  points <- point_terms(terms, copies)
  if (keeps_weights) check_room_for_weights(draws, length(points))
  sets <- asplit(unname(parameter_draws(fit, seq_len(draws))), 1)

  most <- the$block_values %||% block_values # NULL, except in tests
  size <- max(1, most %/% draws)
  blocks <- split(seq_len(terms$count), (seq_len(terms$count) - 1) %/% size)
  parts <- lapply(cli::cli_progress_along(blocks, "Leaving out"), function(i) {
    values <- terms$values(blocks[[i]], sets)
    if (is.null(copies) && !is.null(terms$weights)) {
      values <- values * rep(terms$weights[blocks[[i]]], each = draws)
    }
    dim(values) <- c(count_iterations(fit), chains, ncol(values))
    # loo's warnings would count and number the points of one block.
    suppressWarnings(estimate(values))
  })
  labels <- terms$labels[points] %||% if (any(copies > 1)) points
  structure(join_estimates(parts, points, labels), yhash = data_signature(fit))
}

# Joining the blocks' weights takes two more copies of them.
check_room_for_weights <- function(draws, points) {
  what <- sprintf(
    "Keeping the weights of %s draws for %s points",
    format_count(draws), format_count(points)
  )
  check_room(what, 24 * draws * points, "cpu", function(room) {
    most <- format_count(room %/% (24 * points))
    paste0("Leave out `save_psis`, or lower `max_draws` to ", most, ".")
  })
}

# The term of each point. `copies` is NULL, or says how many each term has.
point_terms <- function(terms, copies) {
  count <- sum(copies %||% terms$count)
  if (count < 2) {
    abort_argument(c(
      "Cross-validation needs at least two {terms$noun}s, but the likelihood has
       {count}.",
      i = if (terms$noun == "group") {
        "A group is left out whole. Write the likelihood for one row, with any
         earlier values that it needs as columns, and give no {.arg group}. Or
         compute the rows' log-likelihoods in {.arg derived}, and give their
         draws to {.code loo::loo()}."
      }
    ))
  }
  if (count - terms$count > max_repeats) {
    abort_argument(c(
      "The {.arg weights} count {format_count(count)} observations, which are
       too many to list.",
      i = "To leave out whole {terms$noun}s, multiply by the weight in the
           likelihood's function, and give no {.arg weights}."
    ))
  }
  rep(seq_len(terms$count), copies %||% 1)
}

# That of each term's likelihood, which is scaled so that it can't underflow. It
# is taken as 1 for a constant, and for chains that are too short to tell.
relative_efficiency <- function(values, cores) {
  if (nrow(values) < 6) {
    return(rep(1, dim(values)[3]))
  }
  scaled <- exp(sweep(values, 3, apply(values, 3, max)))
  r_eff <- loo::relative_eff(scaled, cores = cores)
  replace(r_eff, !is.finite(r_eff), 1)
}

# One of loo's objects, from those `parts` for consecutive blocks of terms.
# `points` has the term of each point.
join_estimates <- function(parts, points, labels) {
  joined <- unclass(parts[[1]])
  pointwise <- do.call(rbind, lapply(parts, .subset2, "pointwise"))
  joined$pointwise <- `rownames<-`(pointwise[points, , drop = FALSE], labels)
  for (name in names(joined$diagnostics)) {
    all <- flat_map(parts, function(part) part$diagnostics[[name]])
    joined$diagnostics[[name]] <- all[points]
  }
  if (!is.null(joined$psis_object)) {
    joined$psis_object <- join_weights(parts, points, joined$diagnostics)
  }
  totals <- rownames(joined$estimates)
  summed <- joined$pointwise[, totals]
  errors <- sqrt(length(points)) * apply(summed, 2, stats::sd)
  joined$estimates[] <- c(colSums(summed), errors)
  # loo also keeps each estimate under an older name.
  older <- c(totals, paste0("se_", totals))
  is_kept <- older %in% names(joined)
  joined[older[is_kept]] <- joined$estimates[is_kept]
  attr(joined, "dims")[2] <- length(points)
  structure(joined, class = class(parts[[1]]))
}

# The same for the parts' importance weights.
join_weights <- function(parts, points, diagnostics) {
  parts <- lapply(parts, .subset2, "psis_object")
  joined <- parts[[1]]
  weights <- do.call(cbind, lapply(parts, .subset2, "log_weights"))
  joined$log_weights <- weights[, points]
  joined$diagnostics <- diagnostics
  for (name in c("norm_const_log", "tail_len", "r_eff")) {
    attr(joined, name) <- flat_map(parts, attr, name)[points]
  }
  structure(joined, dims = dim(joined$log_weights))
}

# `finding` and `cure` are templates.
warn_of_points <- function(fit, result, is_bad, finding, cure) {
  bad <- which(is_bad)
  if (length(bad) == 0) {
    return()
  }
  first <- paste( # nolint: object_usage_linter.
    row_noun(fit$likelihood), rownames(result$pointwise)[bad[1]] %||% bad[1]
  )
  warn_of_fit(c(
    paste(
      finding, "for {format_count(length(bad))} of
      {format_count(length(is_bad))} points, so the estimate is unreliable."
    ),
    i = "The first is {first}.", i = cure
  ))
}
