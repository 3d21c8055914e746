# The object that cuda_mcmc() returns.

mcmc_format <- 1L

check_mcmc <- function(fit) invisible(open_saved(fit, mcmc_format, "fit"))

# A fit with no draws yet. `problem` is from sampling_problem().
#
# Its `draws` will have the variables that users see. The sampled parameters
# are the first of those, at the `places` in the flat vector that `start` has,
# unless a `report` gives other variables. They are then `hidden`.
new_mcmc <- function(problem, target, space, call) {
  parameters <- target$parameters
  derivation <- if (!is.null(problem$derived)) {
    new_derivation(problem$derived, parameters, space$start)
  }
  sampled <- which(space$is_free)
  places <- sampled[order(target$is_random[sampled])]
  names(places) <- parameters$labels[places]
  structure(class = "cuda_mcmc", list(
    format_version = mcmc_format,
    # readRDS() then loads the package, and with it the methods.
    namespace = topenv(),
    call = call, device = problem$ll$device,
    start = relist_like(space$start, parameters$start), places = places,
    settings = problem[c("lower", "upper", "fixed", "constraints")],
    derivation = derivation, report = problem$report, priors = problem$priors,
    likelihood = record_loglik(problem$ll, TRUE),
    sampler = list(), seconds = c(compiling = 0, warmup = 0, sampling = 0)
  ))
}

# `warmed` is from finish_warmup().
add_tuning <- function(fit, warmed, target) {
  tuning <- warmed$tuning
  fit$metric <- tuning[c("scales", "directions", "stretches")]
  fit$step_size <- tuning$step
  fit$max_treedepth <- tuning$max_depth
  fit$adapt_delta <- tuning$target
  fit$warmup <- warmed$finished
  fit$runaways <- warmed$runaways
  fit$rejections <- list(
    warmup = warmed$rejections, sampling = 0,
    cause = rejection_cause(target, warmed$first_rejected)
  )
  fit
}

# The `fit` without its derived quantities, which an `error` may have ended.
without_derived <- function(fit, error = NULL) {
  if (is.null(fit$derivation)) {
    return(fit)
  }
  rlang::warn(
    "The quantities from `derived` are left out, since it didn't finish.",
    class = c("rcudaenv_warning_derived", "rcudaenv_warning_mcmc"),
    parent = error
  )
  if (!is.null(fit$draws)) {
    fit$draws <- fit$draws[, , seq_along(fit$places), drop = FALSE]
  }
  replace(fit, "derivation", list(NULL))
}

mcmc_loglik <- function(fit) {
  restore_loglik(fit$likelihood, device_of(fit)) %||% abort_no_shards()
}

# A matrix with a row for each draw `at`, counted through the chains, and a
# column for each element of the flat vector.
parameter_draws <- function(fit, at = NULL) {
  as_parameter_sets(fit, fit$hidden %||% fit$draws, at)
}

as_parameter_sets <- function(fit, draws, at = NULL) {
  count <- prod(dim(draws)[1:2])
  at <- at %||% seq_len(count)
  flat <- unlist(fit$start, use.names = FALSE)
  sets <- matrix(
    flat, length(at), length(flat),
    byrow = TRUE, dimnames = list(NULL, parameter_labels(fit$start))
  )
  for (k in seq_along(fit$places)) {
    sets[, fit$places[k]] <- draws[at + (k - 1) * count]
  }
  sets
}

# The variables that users see, for a matrix of parameter `sets`, where those
# aren't just the sampled parameters. It says which are random effects.
further_variables <- function(fit, sets) {
  reported <- if (!is.null(fit$report)) reported_draws(fit$report, sets)
  derived <- if (!is.null(fit$derivation)) {
    values <- derive(fit$derivation, sets, fit$start, device_of(fit))
    `colnames<-`(values, fit$derivation$labels)
  }
  all <- cbind(reported, derived)
  is_random <- logical(ncol(all))
  is_random[which(attr(reported, "is_random") %||% FALSE)] <- TRUE
  structure(all, is_random = is_random)
}

# The `fit` with the draws of a `run`, from draw_from(), after its own.
add_draws <- function(fit, run, target) {
  draws <- run$draws
  is_random <- target$is_random[fit$places]
  if (!is.null(fit$report)) fit$hidden <- join_draws(fit$hidden, draws)
  if (!is.null(fit$report) || !is.null(fit$derivation)) {
    further <- further_draws(fit, draws)
    keeps <- is.null(fit$report)
    is_random <- c(if (keeps) is_random, further$is_random)
    names <- c(if (keeps) names(fit$places), further$names)
    draws <- c(if (keeps) draws, further$values)
    dim(draws) <- c(dim(run$draws)[1:2], length(names))
    dimnames(draws) <- list(NULL, NULL, names)
  }
  fit$draws <- join_draws(fit$draws, draws)
  fit$is_random <- is_random
  for (name in sampler_fields) {
    fit$sampler[[name]] <- join_draws(fit$sampler[[name]], run$sampler[[name]])
  }
  fit$positions <- run$positions
  fit$rejections$sampling <- fit$rejections$sampling + run$rejections
  cause <- rejection_cause(target, run$first_rejected)
  is_first <- fit$rejections$sampling == run$rejections
  if (is_first && !is.null(cause)) fit$rejections$cause <- cause
  fit
}

# further_variables() for an array of `draws`, some at a time.
further_draws <- function(fit, draws) {
  count <- prod(dim(draws)[1:2])
  most <- max(2 * most_plain_draws, 2e7 %/% length(unlist(fit$start)))
  ends <- round(seq(0, count, length.out = ceiling(count / most) + 1))
  values <- NULL
  for (k in seq_along(ends)[-1]) {
    at <- seq(ends[k - 1] + 1, ends[k])
    part <- further_variables(fit, as_parameter_sets(fit, draws, at))
    values <- values %||% matrix(0, count, ncol(part))
    values[at, ] <- part
  }
  list(
    values = values, names = colnames(part), is_random = attr(part, "is_random")
  )
}

join_draws <- function(first, second) {
  if (is.null(first)) {
    return(second)
  }
  joined <- rbind(matrix(first, nrow(first)), matrix(second, nrow(second)))
  dim(joined) <- c(nrow(joined), dim(first)[-1])
  dimnames(joined) <- dimnames(first)
  joined
}
