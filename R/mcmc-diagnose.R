# What is wrong with a fit's draws, in words.

# The limits that Vehtari and others (2021) recommend.
most_rhat <- 1.01
least_ess <- 400

# No more draws will bring chains together that are this far apart.
hopeless_rhat <- 1.5

# As in src/inference/sampling/screen.cpp, so many chains stand for all.
most_judged_chains <- 1024

# The `fit` with its `problems`, which are named by their kinds, and whether it
# `needs_more_draws`.
diagnose <- function(fit) {
  mixing <- worst_mixing(fit$draws)
  is_apart <- any(mixing$rhat > 1.1, na.rm = TRUE)
  if (length(fit$runaways) > 0 && is_apart) {
    fit$problems <- c(improper = improper_text(fit$runaways))
    fit$needs_more_draws <- FALSE
    return(fit)
  }
  sampler <- fit$sampler
  fit$problems <- c(
    character(),
    divergences = divergence_text(sampler$divergent, fit$adapt_delta) %||%
      funnel_text(fit, mixing$efficiency),
    rejections = rejection_text(fit$rejections, length(sampler$divergent)),
    mixing = mixing_text(mixing, fit$draws),
    depth = depth_text(judged(sampler$treedepth), fit$max_treedepth),
    energy = energy_text(sampler$energy)
  )
  fit$needs_more_draws <- "mixing" %in% names(fit$problems) &&
    !any(mixing$rhat > hopeless_rhat, na.rm = TRUE)
  fit
}

# The first chains of a matrix, or of the `variable` of an array.
judged <- function(x, variable = 1) {
  count <- nrow(x) * min(ncol(x), most_judged_chains)
  matrix(x[(variable - 1) * nrow(x) * ncol(x) + seq_len(count)], nrow(x))
}

warn_of_sampling <- function(problems) {
  for (kind in names(problems)) {
    rlang::warn(
      problems[[kind]],
      class = c(paste0("rcudaenv_warning_", kind), "rcudaenv_warning_mcmc")
    )
  }
}

# One line of plain text, from a cli template.
in_words <- function(template, env = parent.frame()) {
  text <- cli::format_inline(gsub("\\s+", " ", template), .envir = env)
  cli::ansi_strip(text)
}

a_few <- function(names) cli::cli_vec(names, list("vec-trunc" = 6))

improper_text <- function(names) {
  in_words(
    "The posterior appears to be improper: the chains spread without limit in
     {.code {a_few(names)}}, so the draws mean nothing. Give {?it/them} a proper
     prior, or remove a parameter that the data can't tell from the others."
  )
}

divergence_text <- function(divergent, target) {
  count <- sum(divergent)
  if (count == 0) {
    return(NULL)
  }
  higher <- if (target < 0.95) 0.95 else signif(1 - (1 - target) / 5, 6) # nolint
  in_words(
    "{format_count(count)} of {format_count(length(divergent))} draws came from
     divergent trajectories, so the chains may have missed part of the
     posterior. Write group effects in non-centred form, as
     {.code mu + tau * z}, give {.arg lower} or {.arg upper} wherever the
     density drops to zero, or raise {.code adapt_delta} in {.arg control} to
     {higher}."
  )
}

# Smaller steps can hide the divergences in a funnel without reaching its neck.
funnel_text <- function(fit, efficiency) {
  if (fit$raised_delta && efficiency < 0.15) {
    in_words(
      "Divergences forced smaller steps, and the chains still move slowly, so
       they may have missed part of the posterior. Write group effects in
       non-centred form, as {.code mu + tau * z}."
    )
  }
}

rejection_text <- function(rejections, draws) {
  if (rejections$sampling == 0) {
    return(NULL)
  }
  in_words(
    "{format_count(rejections$sampling)} of {format_count(draws)} trajectories
     ended at a proposal that gave an error or NaN, which was rejected as if its
     density were zero. If a parameter has a bound, give it in {.arg lower} or
     {.arg upper}. The first cause was this: {rejections$cause}"
  )
}

# The `rhat` and `ess` that posterior gives for the `variables` that a quick
# screen finds most doubtful, since sorting the draws of all could take longer
# than sampling. The least `efficiency` of a draw is from the screen alone.
worst_mixing <- function(draws) {
  screen <- cpp_screen_draws(draws)
  doubt <- pmax(
    (screen$rhat - 1) / (most_rhat - 1) / 0.8, 2 * least_ess / screen$ess
  )
  count <- prod(dim(draws)[1:2])
  if (count < 2 * least_ess || nrow(draws) < 100) doubt[is.na(doubt)] <- 2
  affordable <- max(1, min(12, 5e5 %/% count))
  chosen <- utils::head(order(-doubt), affordable)
  chosen <- chosen[which(doubt[chosen] > 1)]
  figures <- vapply(chosen, FUN.VALUE = numeric(2), function(k) {
    x <- judged(draws, k)
    ess <- suppressWarnings(c(posterior::ess_bulk(x), posterior::ess_tail(x)))
    c(posterior::rhat(x), min(ess * count / length(x), Inf, na.rm = TRUE))
  })
  list(
    variables = chosen, names = dimnames(draws)[[3]][chosen],
    rhat = figures[1, ], ess = figures[2, ],
    efficiency = min(screen$ess / count, 1, na.rm = TRUE)
  )
}

mixing_text <- function(mixing, draws) {
  if (any(mixing$rhat > most_rhat, na.rm = TRUE)) {
    worst <- which.max(mixing$rhat)
    rhat <- mixing$rhat[worst]
    odd <- if (rhat > 1.05) odd_chain(judged(draws, mixing$variables[worst]))
    paste(collapse = " ", c(
      in_words(
        "The chains haven't mixed: R-hat is {sprintf('%.3f', rhat)} for
         {.code {mixing$names[worst]}}, and should be at most {most_rhat}."
      ),
      sprintf("Chain %d differs most from the others.", odd),
      "Continue with `cuda_mcmc(fit)`. If that doesn't help, the posterior may",
      "have several modes, be improper, or need another parameterisation."
    ))
  } else if (any(mixing$ess < least_ess)) {
    worst <- which.min(mixing$ess)
    in_words(
      "The effective sample size is only {floor(mixing$ess[worst])} for
       {.code {mixing$names[worst]}}, and should be {least_ess} or more.
       Continue with {.code cuda_mcmc(fit)}."
    )
  } else if (nrow(draws) < 8) {
    "There are too few draws to tell whether the chains have mixed."
  }
}

# The chain that is furthest from the others, if there are enough to tell.
odd_chain <- function(x) {
  ranks <- colMeans(matrix(rank(x), nrow(x)))
  if (ncol(x) > 2) which.max(abs(ranks - stats::median(ranks)))
}

depth_text <- function(depths, most) {
  share <- mean(depths >= most)
  if (share > 0.05) {
    in_words(
      "{round(100 * share)}% of the trajectories were cut off at the greatest
       depth, {most}, which makes sampling slow. Rescale the parameters or give
       them tighter priors, or raise {.code max_treedepth} in {.arg control}."
    )
  }
}

# The Bayesian fraction of missing information (Betancourt, 2016), pooled over
# some of the chains.
energy_text <- function(energy) {
  energy <- energy[, seq_len(min(ncol(energy), 64)), drop = FALSE]
  within <- sweep(energy, 2, colMeans(energy))
  fraction <- mean(diff(energy)^2) / mean(within^2)
  if (nrow(energy) >= 100 && isTRUE(fraction < 0.2)) {
    in_words(
      "The chains move slowly between levels of energy (E-BFMI is
       {signif(fraction, 2)}), so they may have missed the tails. Heavy tails
       and centred group effects cause that, and another parameterisation cures
       it."
    )
  }
}
