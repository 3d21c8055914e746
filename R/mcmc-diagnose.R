# What is wrong with a fit's draws, in words.

# The limits that Vehtari and others (2021) recommend.
most_rhat <- 1.01
least_ess <- 400

# Short chains differ by chance, even if they have mixed.
rhat_limit <- function(draws) max(most_rhat, 1 + 3 / nrow(draws))

# No more draws will bring chains together that are this far apart.
hopeless_rhat <- 1.5

# As in src/inference/sampling/screen.cpp, so many chains stand for all.
most_judged_chains <- 512

# Ranking more draws of a variable would take longer than a second.
most_judged_draws <- 2.6e5

unchecked_text <- paste(
  "The draws haven't been checked, and any derived quantities may be NA, since",
  "that work was interrupted. `cuda_mcmc(fit, draws = 1)` finishes it."
)

# The `fit` with its `problems`, which are named by their kinds, and whether it
# `needs_more_draws`.
diagnose <- function(fit) {
  sampler <- fit$sampler
  mixing <- worst_mixing(fit$draws)
  energy <- energy_fraction(sampler$energy)
  problems <- c(
    character(),
    divergences = divergence_text(fit) %||%
      funnel_text(fit, mixing$efficiency, energy),
    rejections = rejection_text(fit),
    mixing = mixing_text(mixing, fit$draws),
    depth = depth_text(judged(sampler$treedepth), fit$max_treedepth),
    energy = energy_text(energy),
    modes = modes_text(fit$strays)
  )
  is_improper <- length(fit$runaways) > 0 &&
    any(c("divergences", "mixing", "depth") %in% names(problems))
  if (is_improper) problems <- c(improper = improper_text(fit))
  fit$problems <- c(problems, derived = derived_text(fit$derivation$failure))
  fit$needs_more_draws <- "mixing" %in% names(problems) &&
    !any(mixing$rhat > hopeless_rhat, na.rm = TRUE)
  fit
}

# The first chains of a matrix, or of the `variable` of an array, thinned if
# they are very long.
judged <- function(x, variable = 1) {
  chains <- min(ncol(x), most_judged_chains)
  kept <- seq(1, nrow(x), by = ceiling(nrow(x) * chains / most_judged_draws))
  firsts <- ((variable - 1) * ncol(x) + seq_len(chains) - 1) * nrow(x)
  matrix(x[kept + rep(firsts, each = length(kept))], length(kept))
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

# Users don't see the parameters that a ready-made model samples, and can change
# only its priors.
improper_text <- function(fit) {
  where <- if (is.null(fit$report)) " in {.code {a_few(fit$runaways)}}"
  in_words(paste0(
    "The posterior appears to be improper, or too diffuse to sample: the chains
     spread without limit", where, ", so the draws mean nothing. Give a proper
     prior that rules out absurd values, or remove a parameter that the data
     can't tell from the others."
  ))
}

funnel_cure <- function(fit) {
  if (is.null(fit$report)) {
    "Write group effects in non-centred form, as `mu + tau * z`"
  } else {
    "Give tighter priors, above all to any standard deviations"
  }
}

divergence_text <- function(fit) {
  divergent <- fit$sampler$divergent
  count <- sum(divergent)
  if (count == 0) {
    return(NULL)
  }
  higher <- signif(max(0.95, 1 - (1 - fit$adapt_delta) / 5), 6) # nolint
  bounds <- if (is.null(fit$report)) {
    "give bounds or {.arg constraints} wherever the density drops to zero, "
  }
  in_words(paste0(
    "{format_count(count)} of {format_count(length(divergent))} draws came from
     divergent trajectories, so the chains may have missed part of the
     posterior. {funnel_cure(fit)}, ", bounds, "or sample afresh with
     {.code control = list(adapt_delta = {higher})}."
  ))
}

# Smaller steps can hide the divergences in a funnel without reaching its neck.
# The chains then move slowly, in position and in `energy`.
funnel_text <- function(fit, efficiency, energy) {
  if (fit$raised_delta && efficiency < 0.15 && isTRUE(energy < 0.45)) {
    in_words(
      "Divergences forced smaller steps, and the chains still move slowly, so
       they may have missed part of the posterior. {funnel_cure(fit)}."
    )
  }
}

rejection_text <- function(fit) {
  count <- fit$rejections$sampling
  if (count == 0) {
    return(NULL)
  }
  cure <- if (is.null(fit$report)) {
    "Check that {.arg lower}, {.arg upper} and {.arg constraints} have every
     limit of the parameters, and that no prior is infinite at one."
  } else {
    "A prior may be undefined there, or the link may give impossible means."
  }
  in_words(paste(
    "{format_count(count)} of {format_count(length(fit$sampler$lp))}
     trajectories ended at a proposal that gave an error or NaN, which was
     rejected as if its density were zero.", cure,
    "The first cause was this: {fit$rejections$cause}"
  ))
}

modes_text <- function(strays) {
  if (strays > 0) {
    in_words(
      "The posterior may have another mode: in the warm-up, {strays} chain{?s}
       settled where the density is far lower, and {?was/were} moved to the
       others. The draws leave that mode out, which matters if it is much wider.
       Chains aren't moved if {.arg start} has a start for each."
    )
  }
}

derived_text <- function(failure) {
  if (!is.null(failure)) {
    paste("The quantities from `derived` are NA, since it failed:", failure)
  }
}

# The `rhat` and `ess` that posterior gives for the `variables` that a quick
# screen finds most doubtful, since sorting the draws of all could take longer
# than sampling. The least `efficiency` of a draw is from the screen alone.
worst_mixing <- function(draws) {
  screen <- cpp_screen_draws(draws)
  doubt <- pmax(
    (screen$rhat - 1) / (rhat_limit(draws) - 1) / 0.8,
    2 * least_ess / screen$ess
  )
  count <- prod(dim(draws)[1:2])
  if (count < 2 * least_ess || nrow(draws) < 100) doubt[is.na(doubt)] <- 2
  affordable <- max(1, min(12, 5e5 %/% count))
  chosen <- utils::head(order(-doubt), affordable)
  chosen <- chosen[which(doubt[chosen] > 1)]
  figures <- vapply(chosen, FUN.VALUE = numeric(2), function(k) {
    x <- judged(draws, k)
    ess <- suppressWarnings(c(posterior::ess_bulk(x), posterior::ess_tail(x)))
    c(posterior::rhat(x), min(ess * ncol(draws) / ncol(x), Inf, na.rm = TRUE))
  })
  list(
    variables = chosen, names = dimnames(draws)[[3]][chosen],
    rhat = figures[1, ], ess = figures[2, ],
    efficiency = min(screen$ess / count, 1, na.rm = TRUE)
  )
}

mixing_text <- function(mixing, draws) {
  limit <- rhat_limit(draws)
  if (any(mixing$rhat > limit, na.rm = TRUE)) {
    worst <- which.max(mixing$rhat)
    rhat <- mixing$rhat[worst]
    odd <- if (rhat > 1.05) odd_chain(judged(draws, mixing$variables[worst]))
    paste(collapse = " ", c(
      in_words(
        "The chains haven't mixed: R-hat is {signif(rhat, 4)} for
         {.code {mixing$names[worst]}}, and should be at most
         {signif(limit, 4)}."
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

# The chain that is furthest from the others, if one can stand out.
odd_chain <- function(x) {
  ranks <- colMeans(matrix(rank(x), nrow(x)))
  if (ncol(x) %in% 3:32) which.max(abs(ranks - stats::median(ranks)))
}

depth_text <- function(depths, most) {
  share <- mean(depths >= most)
  if (share > 0.05) {
    in_words(
      "{round(100 * share)}% of the trajectories were cut off at the greatest
       depth, {most}, which makes sampling slow. Rescale the parameters or give
       them tighter priors, or sample afresh with a higher {.code max_treedepth}
       in {.arg control}."
    )
  }
}

# The Bayesian fraction of missing information (Betancourt, 2016), pooled over
# some of the chains. It is NA if they are short.
energy_fraction <- function(energy) {
  energy <- energy[, seq_len(min(ncol(energy), 64)), drop = FALSE]
  within <- sweep(energy, 2, colMeans(energy))
  if (nrow(energy) >= 100) mean(diff(energy)^2) / mean(within^2) else NA
}

energy_text <- function(fraction) {
  if (isTRUE(fraction < 0.2)) {
    in_words(
      "The chains move slowly between levels of energy (E-BFMI is
       {signif(fraction, 2)}), so they may have missed the tails. Heavy tails
       and centred group effects cause that, and another parameterisation cures
       it."
    )
  }
}
