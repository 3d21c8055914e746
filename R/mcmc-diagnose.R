# What is wrong with a fit's draws, in words.

# The limits that Vehtari and others (2021) recommend.
most_rhat <- 1.01
least_ess <- 400

# The `fit` with its `problems`, which are named by their kinds.
diagnose <- function(fit) {
  sampler <- fit$sampler
  fit$problems <- if (length(fit$runaways) > 0) {
    c(improper = improper_text(fit$runaways))
  } else {
    mixing <- worst_mixing(fit$draws)
    c(
      character(),
      divergences = divergence_text(sampler$divergent, fit$adapt_delta),
      rejections = rejection_text(fit$rejections, length(sampler$divergent)),
      mixing = mixing_text(mixing, fit),
      depth = depth_text(sampler$treedepth, fit$max_treedepth),
      energy = energy_text(sampler$energy)
    )
  }
  fit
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
     {.code mu + tau * z}, give {.arg lower} or {.arg upper} wherever the density
     drops to zero, or raise {.code adapt_delta} in {.arg control} to {higher}."
  )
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

# A data frame of posterior's diagnostics, for the variables that a quick screen
# finds most doubtful. Sorting the draws of all could take longer than sampling.
worst_mixing <- function(draws) {
  screen <- cpp_screen_draws(draws)
  doubt <- pmax(
    (screen$rhat - 1) / (most_rhat - 1) / 0.8, 2 * least_ess / screen$ess
  )
  count <- prod(dim(draws)[1:2])
  if (count < 2 * least_ess || nrow(draws) < 100) doubt[is.na(doubt)] <- 2
  affordable <- max(1, min(12, 4e6 %/% count))
  chosen <- utils::head(order(-doubt), min(affordable, sum(doubt > 1, na.rm = TRUE)))
  figures <- vapply(chosen, FUN.VALUE = numeric(2), function(k) {
    x <- matrix(draws[, , k], nrow(draws))
    ess <- suppressWarnings(c(posterior::ess_bulk(x), posterior::ess_tail(x)))
    c(posterior::rhat(x), min(ess[!is.na(ess)], count * 10))
  })
  list(
    names = dimnames(draws)[[3]][chosen], rhat = figures[1, ], ess = figures[2, ]
  )
}

mixing_text <- function(mixing, fit) {
  apart <- which(mixing$rhat > most_rhat)
  few <- which(mixing$ess < least_ess)
  if (length(apart) > 0) {
    worst <- apart[which.max(mixing$rhat[apart])]
    paste(
      in_words(
        "The chains haven't mixed: R-hat is
         {sprintf('%.3f', mixing$rhat[worst])} for
         {.code {mixing$names[worst]}}, and should be at most {most_rhat}."
      ),
      odd_chain_text(fit$draws[, , mixing$names[worst]], mixing$rhat[worst]),
      "Continue with `cuda_mcmc(fit)`. If that doesn't help, the posterior may",
      "have several modes, be improper, or need another parameterisation.",
      smaller_steps_text(fit)
    ) |> gsub(pattern = " +", replacement = " ") |> trimws()
  } else if (length(few) > 0) {
    worst <- few[which.min(mixing$ess[few])]
    trimws(paste(
      in_words(
        "The effective sample size is only {round(mixing$ess[worst])} for
         {.code {mixing$names[worst]}}, and should be {least_ess} or more.
         Continue with {.code cuda_mcmc(fit)}."
      ),
      smaller_steps_text(fit)
    ))
  } else if (nrow(fit$draws) < 8) {
    "There are too few draws to tell whether the chains have mixed."
  }
}

# Names the chain that is furthest from the others, if they clearly disagree.
odd_chain_text <- function(x, rhat) {
  if (rhat < 1.05 || NCOL(x) < 3) {
    return("")
  }
  ranks <- colMeans(matrix(rank(x), nrow(x)))
  odd <- which.max(abs(ranks - stats::median(ranks)))
  sprintf("Chain %d differs most from the others.", odd)
}

smaller_steps_text <- function(fit) {
  if (!isTRUE(fit$raised_delta)) {
    return("")
  }
  paste(
    "Divergences in the warm-up forced smaller steps, as happens when group",
    "effects need the non-centred form."
  )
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
