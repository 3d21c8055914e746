# Sampling a posterior: the arguments of cuda_mcmc(), and the order of its work.

#' Sample a posterior
#'
#' DOCS
#' @export
cuda_mcmc <- function(ll, chains = NULL, draws = NULL, warmup = NULL,
                      lower = NULL, upper = NULL, fixed = NULL,
                      constraints = NULL, derived = NULL, start = NULL,
                      control = list(), prior = NULL) {
  check_required(ll)
  if (!is.null(chains)) check_size(chains, "chains", 1e6)
  if (!is.null(draws)) check_size(draws, "draws", 1e8)
  if (!is.null(warmup)) check_size(warmup, "warmup", 1e7, least = 0)
  given <- list(
    lower = lower, upper = upper, fixed = fixed, constraints = constraints,
    start = start
  )
  fit <- if (inherits(ll, "cuda_mcmc")) {
    others <- list(
      chains = chains, warmup = warmup, derived = derived, prior = prior
    )
    continue_mcmc(check_mcmc(ll), draws, control, c(given, others))
  } else {
    control <- check_mcmc_control(control)
    problem <- with_settings(sampling_problem(ll, prior), given, derived)
    call <- compact_call(match.call(), "cuda_mcmc", TRUE)
    run_mcmc(problem, chains, draws, warmup, control, call)
  }
  warn_of_sampling(fit$problems)
  fit
}

# What to sample for `x`: a likelihood `ll` with its prior, and any `lower`,
# `upper`, `fixed`, `constraints` and `start`. A ready-made model adds its
# `priors` in words, and a `report`, from which reported_draws() gives the
# variables that users see for a matrix with a row for each parameter set.
sampling_problem <- function(x, prior) UseMethod("sampling_problem")

reported_draws <- function(report, parameters) UseMethod("reported_draws")

#' @export
sampling_problem.default <- function(x, prior) {
  abort_must_be(
    x, "ll",
    "from {.fn cuda_loglik}, {.fn cuda_glm}, {.fn cuda_glmm} or {.fn cuda_mcmc}"
  )
}

#' @export
sampling_problem.cuda_loglik <- function(x, prior) {
  if (!is.null(prior)) {
    abort_argument(
      "Give the {.arg prior} of your own likelihood to {.fn cuda_loglik}."
    )
  }
  list(ll = x, is_users = TRUE)
}

# The `problem` with the user's settings, which a ready-made model makes itself.
with_settings <- function(problem, given, derived) {
  given <- c(given, list(derived = derived))
  if (isTRUE(problem$is_users)) {
    return(c(problem, given))
  }
  refuse_given(given, "a ready-made model")
  c(problem, given[setdiff(names(given), names(problem))])
}

refuse_given <- function(arguments, what) {
  given <- names(Filter(Negate(is.null), arguments))
  if (length(given) > 0) {
    abort_argument("{.arg {given}} can't be given for {what}.")
  }
}

# In the order of `MetricKind` in C++.
metrics <- c("auto", "diagonal", "dense")

# A dense metric takes the cube of this to estimate, and its square to apply.
largest_dense_metric <- 2000

check_mcmc_control <- function(control) {
  known <- list(
    adapt_delta = NULL, max_treedepth = 10, metric = "auto", progress = TRUE
  )
  if (!is.list(control)) abort_must_be(control, "control", "a list")
  if (length(control) > 0) check_unique_names(control, "control")
  unknown <- setdiff(names(control), names(known))
  if (length(unknown) > 0) {
    abort_argument(c(
      "{.arg control} has no setting{?s} {.code {unknown}}.",
      i = "It has {.code {names(known)}}."
    ))
  }
  known[names(control)] <- control
  if (!is.null(known$adapt_delta)) {
    check_fraction(known$adapt_delta, "adapt_delta")
  }
  check_size(known$max_treedepth, "max_treedepth", 20)
  check_choice(known$metric, metrics, "metric")
  check_flag(known$progress, "progress")
  known
}

# A GPU runs a few dozen chains as fast as one, unless a gradient is costly or
# the draws would take much memory.
default_chains <- function(target, size) {
  if (target$device == "cpu") {
    return(4)
  }
  load <- max(target$cost / 2e7, size / 1000)
  if (load <= 1) 32 else if (load <= 4) 16 else 8
}

# Chains pool what they learn, so more of them need a shorter warm-up.
plan_run <- function(chains, draws, warmup) {
  list(
    draws = draws %||% max(500, ceiling(4000 / chains)),
    warmup = warmup %||% min(1000, 150 + 2000 %/% chains),
    chooses_warmup = is.null(warmup)
  )
}

# A list with a start for each chain, or with one for all.
as_chain_starts <- function(start, chains) {
  is_by_chain <- is.list(start) && length(start) > 0 && is.null(names(start))
  if (!is_by_chain) {
    return(list(start))
  }
  if (!is.null(chains) && length(start) != chains) {
    abort_argument(
      "{.arg start} must have names, or a start for each of the {chains} chains,
       not {length(start)}."
    )
  }
  start
}

run_mcmc <- function(problem, count, draws, warmup, control, call) {
  began <- elapsed_seconds()
  target <- sampling_target(problem$ll)
  starts <- as_chain_starts(problem$start, count)
  if (length(starts) > 1) count <- length(starts)
  spaces <- lapply(starts, sampling_space, target = target, settings = problem)
  space <- spaces[[1]]
  if (control$metric == "dense" && space$size > largest_dense_metric) {
    abort_argument(
      "A dense {.arg metric} takes at most {format_count(largest_dense_metric)}
       parameters, not {format_count(space$size)}."
    )
  }
  positions <- lapply(spaces, start_position, target$parameters$labels)
  derivation <- if (!is.null(problem$derived)) {
    new_derivation(problem$derived, target$parameters, space$start)
  }
  fit <- new_mcmc(problem, target, space, derivation, call)

  wanted <- count %||% default_chains(target, space$size)
  check_room_for_run(fit, wanted, plan_run(wanted, draws, warmup)$draws, target)
  chains <- open_chains(target, space, wanted, control$max_treedepth)
  if (is.null(count) && wanted > 4 && !cpp_sampler_is_resident(chains$pointer)) {
    # The host then works on one chain after another.
    chains <- open_chains(target, space, 4, control$max_treedepth)
  }
  place_chains(
    chains, rep_len(unlist(positions), space$size * chains$count),
    do.call(cbind, lapply(spaces, `[[`, "start"))
  )
  fit$seconds[["compiling"]] <- elapsed_seconds() - began

  plan <- plan_run(chains$count, draws, warmup)
  plan$scatters <- length(starts) == 1
  start_warmup(chains, plan, control)
  warm_and_sample <- function() {
    warm <- with_warmup(fit, chains, control)
    warm$seconds[["warmup"]] <- elapsed_seconds() - began - sum(fit$seconds)
    sampled <- sample_more(warm, chains, plan$draws, control$progress)
    if (!is.null(draws)) {
      return(sampled)
    }
    sample_until_mixed(sampled, chains, control)
  }
  sampled <- warm_and_sample()
  if (needs_smaller_steps(sampled, control)) {
    sampled <- NULL
    cpp_warmup_resume(chains$pointer)
    sampled <- warm_and_sample()
  }
  fit <- sampled
  # A penalty within `fn` may be zero at `start`.
  check_is_for_rows(problem$ll, parameter_draws(fit, 1)[1, ])
  fit
}

# The warm-up may have been too short to meet a divergence.
needs_smaller_steps <- function(fit, control) {
  is.null(control$adapt_delta) && !fit$raised_delta && fit$warmup > 0 &&
    !fit$is_interrupted && "divergences" %in% names(fit$problems) &&
    mean(fit$sampler$divergent) > 1e-4
}

with_warmup <- function(fit, chains, control) {
  warmed <- finish_warmup(chains, control$progress)
  tuning <- warmed$tuning
  fit$metric <- tuning[c("scales", "directions", "stretches")]
  fit$step_size <- tuning$step
  fit$max_treedepth <- tuning$max_depth
  fit$adapt_delta <- tuning$target
  fit$raised_delta <- tuning$target > (control$adapt_delta %||% usual_delta)
  fit$warmup <- warmed$finished
  fit$runaways <- warmed$runaways
  fit$rejections <- list(
    warmup = warmed$rejections, sampling = 0,
    cause = rejection_cause(chains$target, warmed$first_rejected)
  )
  fit
}

check_room_for_run <- function(fit, chains, draws, target) {
  further <- length(fit$derivation$labels) +
    if (is.null(fit$report)) 0 else length(fit$places)
  is_copied <- further > 0 || !is.null(fit$draws)
  check_room_for_draws(
    chains, draws + NROW(fit$draws), length(fit$places) + further,
    target$device, copies = if (is_copied) 3 else 1
  )
}

# The `fit` with so many more `draws`, and a new diagnosis.
sample_more <- function(fit, chains, draws, progress) {
  began <- elapsed_seconds()
  tuning <- c(fit$metric, step = fit$step_size, max_depth = fit$max_treedepth)
  run <- draw_from(chains, tuning, draws, fit$places, progress)
  if (run$finished == 0 && is.null(fit$draws)) rlang::interrupt()
  if (run$finished > 0) {
    fit$runaways <- union(fit$runaways, near_overflow(chains, run$positions))
    fit <- diagnose(add_draws(fit, run, chains$target))
  }
  fit$seconds[["sampling"]] <- fit$seconds[["sampling"]] +
    elapsed_seconds() - began
  fit$is_interrupted <- run$is_interrupted
  if (run$is_interrupted) {
    rlang::inform(class = "rcudaenv_message_interrupted", c(
      sprintf(
        "Sampling was interrupted, and each chain has %s draws.",
        format_count(nrow(fit$draws))
      ),
      i = "`cuda_mcmc(fit)` continues it."
    ))
  }
  fit
}

# Doubles the draws while they are too few to trust, up to eight times as many.
sample_until_mixed <- function(fit, chains, control) {
  for (doubling in 1:3) {
    is_worthwhile <- fit$needs_more_draws && !fit$is_interrupted &&
      !needs_smaller_steps(fit, control)
    if (!is_worthwhile) break
    draws <- nrow(fit$draws)
    lack <- rlang::catch_cnd(
      check_room_for_run(fit, chains$count, draws, chains$target),
      "rcudaenv_error_memory"
    )
    if (!is.null(lack)) break
    fit <- sample_more(fit, chains, draws, control$progress)
  }
  fit
}

continue_mcmc <- function(fit, draws, control, others) {
  progress <- check_mcmc_control(control)$progress
  refuse_given(
    c(others, control[names(control) != "progress"]),
    "a fit that is continued, which keeps its own settings"
  )
  target <- sampling_target(mcmc_loglik(fit))
  space <- sampling_space(target, fit$settings, fit$par)
  count <- ncol(fit$draws)
  draws <- draws %||% nrow(fit$draws)
  check_room_for_run(fit, count, draws, target)
  chains <- open_chains(target, space, count, fit$max_treedepth)
  last <- parameter_draws(fit, nrow(fit$draws) * seq_len(count))
  place_chains(chains, fit$positions, t(last))
  sample_more(fit, chains, draws, progress)
}

elapsed_seconds <- function() proc.time()[["elapsed"]]
