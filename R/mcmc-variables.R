# Choosing among a cuda_mcmc's variables, and reading their draws. The array of
# draws can fill most of memory, so only the parts that are asked for are
# copied.
#
# A choice of variables is a vector of their positions, with their names. The
# log density counts as one more after the last.

all_variables <- function(fit) {
  names <- dimnames(check_mcmc(fit)$draws)[[3]]
  stats::setNames(seq_along(names), names)
}

# Those that aren't random effects, unless there are no others.
main_variables <- function(fit) {
  all <- all_variables(fit)
  if (all(fit$is_random)) all else all[!fit$is_random]
}

with_log_density <- function(all) c(all, lp__ = length(all) + 1L)

# Those that the user's argument `arg` asks for, or the `default` for NULL.
chosen_variables <- function(fit, wanted, default = all_variables(fit),
                             arg = "variables") {
  if (is.null(wanted)) {
    return(default)
  }
  if (!is.character(wanted) && !is.numeric(wanted)) {
    abort_must_be(wanted, arg, "names or positions")
  }
  all <- all_variables(fit)
  if (is.character(wanted)) {
    all <- with_log_density(all)
    spellings <- list(
      names(all), sub("\\[.*", "", names(all)), fit$aliases[names(all)]
    )
    positions <- unlist(find_parameters(wanted, spellings, arg))
  } else {
    positions <- match_parm(wanted, names(all), arg = arg)
  }
  check_some_parameters(positions, arg)
  all[unique(positions)]
}

count_iterations <- function(fit) dim(fit$draws)[1]

count_chains <- function(fit) dim(fit$draws)[2]

count_draws <- function(fit) prod(dim(fit$draws)[1:2])

# One variable's draws, as a matrix with a column for each of the `chains`.
variable_draws <- function(fit, position, iterations = TRUE, chains = TRUE) {
  if (position > dim(fit$draws)[3]) {
    return(fit$sampler$lp[iterations, chains, drop = FALSE])
  }
  x <- fit$draws[iterations, chains, position, drop = FALSE]
  dim(x) <- dim(x)[1:2]
  x
}

# `f()` of the draws of each of the `chosen`, which gives a result like `value`.
# There is a progress bar if that takes long.
for_variables <- function(fit, chosen, f, value = numeric(1), ...) {
  positions <- cli::cli_progress_along(chosen, "Summarising")
  results <- vapply(positions, FUN.VALUE = value, function(i) {
    f(variable_draws(fit, chosen[[i]], ...))
  })
  if (length(value) == 1) {
    stats::setNames(results, names(chosen))
  } else {
    `rownames<-`(t(results), names(chosen))
  }
}

# The draws of the `chosen`, by iteration, chain and variable.
draws_by_chain <- function(fit, chosen) {
  x <- vapply(chosen, variable_draws, numeric(count_draws(fit)), fit = fit)
  dim(x) <- c(dim(fit$draws)[1:2], length(chosen))
  dimnames(x) <- list(iteration = NULL, chain = NULL, variable = names(chosen))
  x
}

# The same with a row for each draw, one chain after another.
pooled_draws <- function(fit, chosen) {
  x <- draws_by_chain(fit, chosen)
  dim(x) <- c(count_draws(fit), length(chosen))
  dimnames(x) <- list(NULL, names(chosen))
  x
}

# How many whole chains have at most `max_draws` between them, but at least one.
chains_within <- function(fit, max_draws) {
  if (!identical(max_draws, Inf)) check_number(max_draws, "max_draws", 1)
  max(1, min(count_chains(fit), max_draws %/% count_iterations(fit)))
}
