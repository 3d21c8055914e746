# Running chains: starting them, warming them up and drawing from them.

# The mean probability of acceptance to aim at, until there are divergences.
usual_delta <- 0.8

# The chains for a sampling_target() in a sampling_space(), as a list with their
# `pointer`. Unless it `is_resident`, the host does part of each step for one
# chain after another. They are freed when the frame `env` ends.
open_chains <- function(target, space, count, max_depth, env = parent.frame()) {
  pointer <- cpp_sampler(target, space, count, max_depth, new_key())
  free <- as.call(list(function() cpp_sampler_free(pointer)))
  do.call(on.exit, list(free, add = TRUE), envir = env)
  list(
    pointer = pointer, target = target, space = space, count = count,
    is_resident = cpp_sampler_is_resident(pointer)
  )
}

# Puts the chains at `positions`, which has a column for each. `starts` has the
# parameters there, for an error.
place_chains <- function(chains, positions, starts) {
  values <- cpp_sampler_place(chains$pointer, positions)$values
  if (anyNA(values)) {
    failed <- which.max(is.na(values))
    is_shared <- all(starts == starts[, 1])
    where <- if (is_shared) "`start`" else paste("the start of chain", failed)
    chains$target$explain(starts[, if (is_shared) 1 else failed], where)
  }
}

# Chains pool what they learn, so more of them need fewer `iterations`, which
# may be NULL. If it `scatters` them, they leave the start they share.
start_warmup <- function(chains, iterations, control, scatters) {
  cpp_warmup_start(chains$pointer, list(
    iterations = iterations %||% min(1000, 150 + 1400 %/% chains$count),
    may_last_longer = is.null(iterations),
    scatters = scatters, target = control$adapt_delta %||% usual_delta,
    may_raise_target = is.null(control$adapt_delta),
    max_depth = control$max_treedepth, metric = match(control$metric, metrics)
  ))
}

# Gives the `tuning`, the iterations `finished`, and what the chains met.
finish_warmup <- function(chains, progress) {
  if (progress) cli::cli_progress_bar("Warming up")
  repeat {
    status <- cpp_warmup_advance(chains$pointer)
    if (!is.null(status$tuning)) break
    if (progress) {
      update_progress(set = status$finished, total = status$planned)
    }
  }
  labels <- position_labels(chains$space, chains$target$parameters$labels)
  status$runaways <- unique(labels[status$runaways + 1])
  status
}

# In the order of `DrawArrays` in C++.
sampler_fields <- c(
  "lp", "accept_stat", "energy", "treedepth", "n_leapfrog", "divergent"
)

# So many more `draws` of the parameters at the named `places`, with the
# `sampler`'s diagnostics, or fewer if the user interrupts. The result also has
# the chains' last `positions`, and their `rejections`.
draw_from <- function(chains, tuning, draws, places, progress) {
  arrays <- cpp_sampler_room(chains$pointer, draws, places)
  cpp_sampler_start(chains$pointer, tuning, draws)
  if (progress) bar <- cli::cli_progress_bar("Sampling", total = draws)
  is_interrupted <- tryCatch(interrupt = function(condition) TRUE, {
    while ((finished <- cpp_sampler_advance(chains$pointer)) < draws) {
      if (progress) update_progress(set = finished, id = bar)
    }
    FALSE
  })
  # The draws come first, even if the user interrupts again.
  run <- NULL
  is_interrupted <- tryCatch(interrupt = function(condition) TRUE, {
    suspendInterrupts(run <- cpp_sampler_finish(chains$pointer))
    is_interrupted
  })
  run$draws <- arrays[[1]]
  run$sampler <- stats::setNames(arrays[-1], sampler_fields)
  if (run$finished < draws) {
    kept <- seq_len(run$finished)
    run$draws <- run$draws[kept, , , drop = FALSE]
    run$sampler <- lapply(run$sampler, function(x) x[kept, , drop = FALSE])
  }
  c(run, is_interrupted = is_interrupted)
}

# The parameters that a chain at these `positions` has taken beyond 1e100, or as
# near to a bound, on a logarithmic scale.
near_overflow <- function(chains, positions) {
  space <- chains$space
  is_plain <- is.infinite(space$lower) & is.infinite(space$upper)
  limits <- rep(log(1e100), space$size)
  limits[which(is_plain[space$places])] <- 1e100
  for (tie in space$ties) if (tie$kind == "ordered") limits[tie$first] <- 1e100
  is_far <- rowSums(matrix(abs(positions) > limits, space$size)) > 0
  unique(position_labels(space, chains$target$parameters$labels)[is_far])
}

# Why the density is undefined at `par`, as text, or NULL if `par` is empty.
# `report` is that of a ready-made model, or NULL.
rejection_cause <- function(target, par, report) {
  if (length(par) == 0) {
    return(NULL)
  }
  error <- rlang::catch_cnd(target$explain(par, "a proposal"), "rcudaenv_error")
  if (is.null(report)) {
    lines <- c(error$message, error$body)
    point <- describe_point(par, target$parameters$labels, target$is_random)
  } else {
    lines <- reported_failure(error)
    seen <- suppressWarnings(reported_draws(report, rbind(par)))
    point <- describe_point(seen, colnames(seen))
  }
  text <- paste(c(lines, paste0("The chain had ", point, ".")), collapse = " ")
  gsub("\\s+", " ", cli::ansi_strip(text))
}

# What an `error` says, without the code, columns and parameters of a ready-made
# model, which users never see.
reported_failure <- function(error) {
  if (!is.null(error[["row"]])) {
    row <- format_count(error[["row"]])
    paste("The log-likelihood of row", row, "is undefined at a proposal.")
  } else if (!is.null(error[["is_mistake"]])) {
    # The bullet under the heading may quote a stop() in the user's own prior.
    reason <- strsplit(error$message, "\n")[[1]][-1]
    c("The log-density fails at a proposal.", sub("^\\S+ ", "", reason))
  } else {
    "The log-density or its gradient isn't finite at a proposal."
  }
}
