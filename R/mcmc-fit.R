# The object that cuda_mcmc() returns.

mcmc_format <- 1L

check_mcmc <- function(fit) invisible(open_saved(fit, mcmc_format, "fit"))

# A fit with no draws yet. `problem` is from sampling_problem(), and
# `derivation` from new_derivation(), or NULL.
#
# Its `draws` will have the variables that users see. The sampled parameters
# are the first of those, at the `places` in the flat vector that `par` has,
# unless a `report` gives other variables. They are then `hidden`.
new_mcmc <- function(problem, target, space, derivation, call) {
  sampled <- which(space$is_free)
  places <- sampled[order(target$is_random[sampled])]
  names(places) <- target$parameters$labels[places]
  structure(class = "cuda_mcmc", list(
    format_version = mcmc_format,
    # readRDS() then loads the package, and with it the methods.
    namespace = topenv(),
    call = call, device = problem$ll$device,
    par = relist_like(space$start, target$parameters$start), places = places,
    settings = problem[c("lower", "upper", "fixed", "constraints")],
    derivation = derivation, report = problem$report, priors = problem$priors,
    likelihood = record_loglik(problem$ll, TRUE),
    seconds = c(compiling = 0, warmup = 0, sampling = 0)
  ))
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
  flat <- unlist(fit$par, use.names = FALSE)
  sets <- matrix(
    flat, length(at), length(flat),
    byrow = TRUE, dimnames = list(NULL, parameter_labels(fit$par))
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
    values <- derive(fit$derivation, sets, fit$par, device_of(fit))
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
  earlier <- fit$sampler
  fit$sampler <- if (is.null(earlier)) run$sampler else
    Map(rbind, earlier, run$sampler)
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
  most <- max(2 * most_plain_draws, 2e7 %/% length(unlist(fit$par)))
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
