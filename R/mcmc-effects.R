# How the random effects of a mixed model are sampled.
#
# A term has standard deviations `sd`, and any correlation matrix `cor` or
# autocorrelation `ar`. Its effects `u` have a column for each level.
#
# Sampling a level's coefficients themselves makes a funnel where `sd` is small.
# Sampling them over `sd` makes a narrow curved ridge where the data determine
# them well (Papaspiliopoulos, Roberts and Skold, 2007). So `u` is the
# coefficients over their standard deviation given both `sd` and the data, which
# passes smoothly from the one form to the other. The data enter through the
# fixed `info`, the information in an average level's rows. Any value of that
# gives the same posterior.

# What a term adds to the `predictor`, and the log `density` of its effects,
# given the `names` of its parameters and columns.
effect_code <- function(names) {
  if ("cor" %in% names) {
    return(list(
      predictor = quote(sum(z * sd * (shrinkage(sd, cor, info) %*% u[, g]))),
      density = quote({
        shrink <- shrinkage(sd, cor, info)
        whiten <- forwardsolve(t(chol(cor)), shrink)
        sum(dnorm(whiten %*% u, log = TRUE)) +
          ncol(u) * (sum(log(diag(shrink))) - log(det(cor)) / 2)
      })
    ))
  }
  shrink <- quote(1 / sqrt(1 + info * sd^2))
  standard <- if ("ar" %in% names) {
    bquote(ar1_density(.(shrink) * u, atanh(ar)))
  } else {
    bquote(sum(dnorm(.(shrink) * u, log = TRUE)))
  }
  list(
    predictor = if ("z" %in% names) {
      bquote(sum(z * (sd * .(shrink) * u[, g])))
    } else {
      bquote(sd * .(shrink) * u[g])
    },
    density = bquote(.(standard) + length(u) * mean(log(.(shrink))))
  )
}

# The matrix that turns correlated effects into coefficients over their `sd`.
shrinkage <- function(sd, cor, info) {
  backsolve(chol(solve(cor) + info * (sd %o% sd)), diag(length(sd)))
}

# The effects that give these `coefficients`, at a term's other `parameters`.
as_effects <- function(coefficients, parameters) {
  sd <- parameters$sd
  if (is.null(parameters$cor)) {
    return(coefficients / sd * sqrt(1 + parameters$info * sd^2))
  }
  backsolve(shrinkage(sd, parameters$cor, parameters$info), coefficients / sd)
}

# The draws of a term's coefficients, levels fastest, from those of the
# `parameters`. `term` is from a report.
effect_draws <- function(term, parameters) {
  draws_at <- function(places) parameters[, places, drop = FALSE]
  by_column <- function(x) lapply(seq_len(ncol(x)), function(j) x[, j])
  places <- term$places
  sd <- draws_at(places$sd)
  info <- draws_at(places$info)
  rows <- lapply(seq_len(nrow(places$u)), function(i) draws_at(places$u[i, ]))
  rows <- if (is.null(places$cor)) {
    # A series recycles its one standard deviation over all its times.
    Map(`/`, rows, by_column(sqrt(1 + info * sd^2)))
  } else {
    info <- info * sd[, row(places$cor)] * sd[, col(places$cor)]
    cor <- array(draws_at(places$cor), c(nrow(sd), dim(places$cor)))
    backsolve_each(chol_each(inverse_each(cor) + c(info)), rows)
  }
  rows <- Map(`*`, rows, by_column(sd * rep(term$slope, each = nrow(sd))))
  levels <- as_subscripts(term$levels)
  columns <- rep(as_subscripts(term$columns), each = length(levels))
  labels <- sprintf("%s[%s,%s]", term$stem, levels, columns)
  `colnames<-`(do.call(cbind, rows), labels)
}

# The rest work on the matrices `x[k, , ]` of all the draws at once, since a
# loop over millions of draws would take minutes.

chol_each <- function(x) {
  for (i in seq_len(ncol(x))) {
    for (j in seq_len(i - 1)) x[, i, ] <- x[, i, ] - x[, j, ] * x[, j, i]
    x[, i, ] <- x[, i, ] / sqrt(x[, i, i])
  }
  x
}

# The right-hand sides and the result are lists of `rows`, each of which is a
# matrix with a row for each draw.
backsolve_each <- function(x, rows) {
  for (j in rev(seq_along(rows))) {
    rows[[j]] <- rows[[j]] / x[, j, j]
    for (i in seq_len(j - 1)) rows[[i]] <- rows[[i]] - x[, i, j] * rows[[j]]
  }
  rows
}

inverse_each <- function(x) {
  all <- seq_len(ncol(x))
  identity <- lapply(all, function(i) rep(1, nrow(x)) %o% (all == i))
  rows <- backsolve_each(chol_each(x), identity)
  for (i in all) for (j in all) x[, i, j] <- rowSums(rows[[i]] * rows[[j]])
  x
}
