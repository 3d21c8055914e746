# The object that cuda_mcmc() returns.

mcmc_format <- 1L

check_mcmc <- function(fit) invisible(open_saved(fit, mcmc_format, "fit"))

# A fit with no draws yet. `problem` is from sampling_problem().
#
# Its `draws` will have the variables that users see. The sampled parameters
# are the first of those, at the `places` in the flat vector that `start` has,
# unless a `report` gives other variables. They are then `hidden`. A parameter
# that multiplies a named column has that name among the `aliases`.
new_mcmc <- function(problem, target, space, call) {
  parameters <- target$parameters
  derivation <- if (!is.null(problem$derived)) {
    new_derivation(problem$derived, parameters, space$start)
  }
  sampled <- which(space$is_free)
  places <- sampled[order(target$is_random[sampled])]
  names(places) <- parameters$labels[places]
  aliases <- stats::setNames(target$names[places], names(places))
  structure(class = "cuda_mcmc", list(
    format_version = mcmc_format,
    # readRDS() then loads the package, and with it the methods.
    namespace = topenv(),
    call = call, device = problem$ll$device,
    start = relist_like(space$start, parameters$start), places = places,
    aliases = if (is.null(problem$report)) aliases[aliases != names(aliases)],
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
  fit$strays <- warmed$strays
  fit$rejections <- list(
    warmup = warmed$rejections, sampling = 0,
    cause = rejection_cause(target, warmed$first_rejected, fit$report)
  )
  fit
}

mcmc_loglik <- function(fit) {
  restore_loglik(fit$likelihood, device_of(fit)) %||% abort_no_shards()
}

# A matrix with a row for each draw `at`, counted through the chains, and a
# column for each element of the flat vector.
parameter_draws <- function(fit, at) {
  as_parameter_sets(fit, fit$hidden %||% fit$draws, at)
}

as_parameter_sets <- function(fit, draws, at) {
  count <- prod(dim(draws)[1:2])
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

# The `fit` with the draws of a `run`, from draw_from(), after its own. They are
# yet to be diagnosed, and their derived quantities are NA.
add_draws <- function(fit, run, target) {
  draws <- run$draws
  is_random <- target$is_random[fit$places]
  if (!is.null(fit$report)) {
    fit$hidden <- join_draws(fit$hidden, draws)
    values <- map_draws(fit, draws, function(x) reported_draws(fit$report, x))
    is_random <- attr(values, "is_random")
    draws <- array(values, c(dim(draws)[1:2], ncol(values)))
    dimnames(draws) <- list(NULL, NULL, colnames(values))
  }
  if (!is.null(fit$derivation)) {
    names <- c(dimnames(draws)[[3]], fit$derivation$labels)
    is_random <- c(is_random, logical(length(fit$derivation$labels)))
    length(draws) <- prod(dim(draws)[1:2]) * length(names)
    dim(draws) <- c(dim(run$draws)[1:2], length(names))
    dimnames(draws) <- list(NULL, NULL, names)
  }
  fit$draws <- join_draws(fit$draws, draws)
  fit$is_random <- is_random
  for (name in sampler_fields) {
    fit$sampler[[name]] <- join_draws(fit$sampler[[name]], run$sampler[[name]])
  }
  fit$positions <- run$positions
  if (fit$rejections$sampling == 0 && run$rejections > 0) {
    fit$rejections$cause <-
      rejection_cause(target, run$first_rejected, fit$report)
  }
  fit$rejections$sampling <- fit$rejections$sampling + run$rejections
  fit$problems <- c(unchecked = unchecked_text)
  fit
}

# The `fit` with the derived quantities that it lacks. If the user's function
# fails, they stay NA, and the `failure` says why.
add_derived <- function(fit) {
  derivation <- fit$derivation
  if (is.null(derivation)) {
    return(fit)
  }
  new <- seq(derivation$finished + 1, nrow(fit$draws))
  sampled <- fit$draws[new, , seq_along(fit$places), drop = FALSE]
  values <- tryCatch(
    map_draws(fit, sampled, function(sets) {
      derive(derivation, sets, fit$start, device_of(fit))
    }),
    rcudaenv_error_derived = function(error) conditionMessage(error$parent)
  )
  fit$derivation$failure <- if (is.character(values)) values
  if (is.numeric(values)) {
    fit$draws[new, , -seq_along(fit$places)] <- values
    fit$derivation$finished <- nrow(fit$draws)
  }
  fit
}

# A matrix with a row for each of the `draws`. `f` gives some of its rows for a
# matrix of parameter sets, and any attribute `is_random`.
map_draws <- function(fit, draws, f) {
  count <- prod(dim(draws)[1:2])
  most <- 1 + 2e7 %/% length(unlist(fit$start))
  ends <- round(seq(0, count, length.out = ceiling(count / most) + 1))
  values <- NULL
  for (k in seq_along(ends)[-1]) {
    at <- seq(ends[k - 1] + 1, ends[k])
    part <- f(as_parameter_sets(fit, draws, at))
    values <- values %||% matrix(0, count, ncol(part))
    values[at, ] <- part
  }
  colnames(values) <- colnames(part)
  `attr<-`(values, "is_random", attr(part, "is_random"))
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
