# The course of a run of cuda_mcmc(), and what it does when that isn't enough.

run_mcmc <- function(problem, count, draws, warmup, control, call) {
  began <- now()
  target <- sampling_target(problem$ll)
  starts <- as_chain_starts(problem$start, count)
  is_by_chain <- is_start_by_chain(problem$start)
  if (is_by_chain) count <- length(starts)
  spaces <- lapply(starts, sampling_space, target = target, settings = problem)
  space <- spaces[[1]]
  check_metric_size(control$metric, space$size)
  positions <- lapply(spaces, start_position, target$parameters$labels)
  # A penalty within `fn` may be zero at `start`.
  check_is_for_rows(problem$ll, away_from(space$start, 0.1))
  fit <- new_mcmc(problem, target, space, call)

  wanted <- count %||% default_chains(target, space$size)
  check_room_for_run(
    fit, wanted, draws %||% default_draws(wanted), target, control$max_treedepth
  )
  chains <- open_chains(target, space, wanted, control$max_treedepth)
  if (is.null(count) && wanted > least_chains && !chains$is_resident) {
    chains <- open_chains(target, space, least_chains, control$max_treedepth)
  }
  place_chains(
    chains, rep_len(unlist(positions), space$size * chains$count),
    do.call(cbind, lapply(spaces, `[[`, "start"))
  )
  fit$seconds[["compiling"]] <- now() - began

  start_warmup(chains, warmup, control, scatters = !is_by_chain)
  sampled <- warm_and_sample(fit, chains, draws, control)
  if (!needs_smaller_steps(sampled, control)) {
    return(sampled)
  }
  fit$seconds[["warmup"]] <- sum(sampled$seconds[-1])
  cpp_warmup_resume(chains$pointer)
  warm_and_sample(fit, chains, draws, control)
}

continue_mcmc <- function(fit, draws, control, others) {
  progress <- check_mcmc_control(control)$progress
  refuse_given(
    c(others, control[names(control) != "progress"]),
    "a fit that is continued, which keeps its own settings"
  )
  keep_draws(function() fit)
  target <- sampling_target(mcmc_loglik(fit))
  space <- sampling_space(target, fit$settings, fit$start)
  count <- ncol(fit$draws)
  draws <- draws %||% nrow(fit$draws)
  check_room_for_run(fit, count, draws, target, fit$max_treedepth)
  chains <- open_chains(target, space, count, fit$max_treedepth)
  last <- parameter_draws(fit, nrow(fit$draws) * seq_len(count))
  place_chains(chains, fit$positions, t(last))
  sample_more(fit, chains, draws, progress)
}

least_chains <- 4

# A GPU runs a few dozen chains as fast as one, unless a gradient is costly or
# the draws would take much memory.
default_chains <- function(target, size) {
  if (target$device == "cpu") {
    return(least_chains)
  }
  load <- max(target$cost / 2e7, size / 1000)
  if (load <= 1) 32 else if (load <= 4) 16 else 8
}

default_draws <- function(chains) max(500, ceiling(4000 / chains))

is_start_by_chain <- function(start) {
  is.list(start) && length(start) > 0 && is.null(names(start))
}

# A list with a start for each chain, or with one for all.
as_chain_starts <- function(start, chains) {
  if (!is_start_by_chain(start)) {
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

# Stops unless the `fit` has room for so many more `draws` of each chain, and
# for trees of this `depth`. Adding variables or draws to an array takes two
# more copies of it.
check_room_for_run <- function(fit, chains, draws, target, depth) {
  sampled <- length(fit$places)
  all <- sampled * (1 + !is.null(fit$report)) + length(fit$derivation$labels)
  bytes <- function(variables) chains * (8 * variables + 36) # with diagnostics
  each <- bytes(all) * if (all > sampled || !is.null(fit$draws)) 3 else 1
  earlier <- NROW(fit$draws) * each
  working <- chains * sampled * 8 * (17 + 3 * depth)
  what <- sprintf(
    "Keeping %s draws of %s variables from each of %s chains",
    format_count(draws), format_count(all), format_count(chains)
  )
  check <- function(device, each, fixed) {
    check_room(what, fixed + draws * each, device, function(room) {
      most <- format_count((room - fixed) %/% each)
      if (room < fixed + each) "Use fewer chains." else
        paste("There is room for", most, "draws.")
    })
  }
  is_gpu <- target$device != "cpu"
  check("cpu", each, earlier + if (is_gpu) 0 else working)
  if (is_gpu) check(target$device, bytes(sampled), working)
}

# Ends the warm-up that has begun, and draws. `draws` may be NULL.
warm_and_sample <- function(fit, chains, draws, control) {
  began <- now()
  warmed <- finish_warmup(chains, control$progress)
  fit <- add_tuning(fit, warmed, chains$target)
  fit$raised_delta <- fit$adapt_delta > (control$adapt_delta %||% usual_delta)
  fit$seconds[["warmup"]] <- fit$seconds[["warmup"]] + now() - began
  fit <- sample_more(
    fit, chains, draws %||% default_draws(chains$count), control$progress
  )
  if (is.null(draws)) sample_until_mixed(fit, chains, control) else fit
}

# The warm-up may have been too short to meet a divergence.
needs_smaller_steps <- function(fit, control) {
  is.null(control$adapt_delta) && !fit$raised_delta && fit$warmup > 0 &&
    "divergences" %in% names(fit$problems) &&
    mean(fit$sampler$divergent) > 1e-4
}

# Doubles the draws while they are too few to trust, and there is room.
sample_until_mixed <- function(fit, chains, control) {
  has_room <- function() {
    is.null(rlang::catch_cnd(
      check_room_for_run(fit, chains$count, nrow(fit$draws), chains$target, 0),
      "rcudaenv_error_memory"
    ))
  }
  for (doubling in 1:3) {
    is_worthwhile <- fit$needs_more_draws && !needs_smaller_steps(fit, control)
    if (!is_worthwhile || !has_room()) break
    fit <- sample_more(fit, chains, nrow(fit$draws), control$progress)
  }
  fit
}

# The `fit` with so many more `draws`, and a new diagnosis.
sample_more <- function(fit, chains, draws, progress) {
  began <- now()
  tuning <- c(fit$metric, step = fit$step_size, max_depth = fit$max_treedepth)
  run <- draw_from(chains, tuning, draws, fit$places, progress)
  if (run$finished == 0) rlang::interrupt()
  fit$runaways <- union(fit$runaways, near_overflow(chains, run$positions))
  joined <- NULL
  keep_draws(function() joined %||% add_draws(fit, run, chains$target))
  joined <- add_draws(fit, run, chains$target)
  joined <- diagnose(add_derived(joined))
  joined$seconds[["sampling"]] <- joined$seconds[["sampling"]] + now() - began
  if (run$is_interrupted) rlang::interrupt()
  joined
}

# The value of `code`, which is a fit. After an interrupt, it is the fit from
# the last function that was given to keep_draws().
keeping_draws <- function(code) {
  latest <- NULL
  fit <- tryCatch(
    withCallingHandlers(code, rcudaenv_draws = function(draws) {
      latest <<- draws$make_fit
    }),
    interrupt = function(condition) NULL
  )
  if (!is.null(fit)) {
    return(fit)
  }
  if (is.null(latest)) rlang::interrupt()
  fit <- latest()
  rlang::inform(class = "rcudaenv_message_interrupted", c(
    sprintf(
      "Sampling was interrupted, and each chain has %s draws.",
      format_count(nrow(fit$draws))
    ),
    i = "`cuda_mcmc(fit)` continues it."
  ))
  fit
}

keep_draws <- function(make_fit) {
  rlang::signal("", "rcudaenv_draws", make_fit = make_fit)
}
