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
    shrink <- quote(shrinkage(sd, cor, info))
    return(list(
      predictor = bquote(
        sum(z * ((sd * t(chol(cor))) %*% .(shrink) %*% u[, g]))
      ),
      density = bquote(
        sum(dnorm(.(shrink) %*% u, log = TRUE)) +
          ncol(u) * sum(log(diag(.(shrink))))
      )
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

# The matrix that turns correlated effects into standard normal ones. It is
# lower triangular like their root, or else the effects would rotate with `cor`.
shrinkage <- function(sd, cor, info) {
  root <- chol(cor) * rep(sd, each = length(sd))
  t(chol(chol2inv(chol(diag(length(sd)) + root %*% info %*% t(root)))))
}

# The effects that give these `coefficients`, at a term's other `parameters`.
as_effects <- function(coefficients, parameters) {
  sd <- parameters$sd
  if (is.null(parameters$cor)) {
    return(coefficients * sqrt(1 + parameters$info * sd^2) / sd)
  }
  standard <- forwardsolve(sd * t(chol(parameters$cor)), coefficients)
  forwardsolve(shrinkage(sd, parameters$cor, parameters$info), standard)
}

# The draws of a term's coefficients, levels fastest, from those of the
# `parameters`. `term` is from a report.
effect_draws <- function(term, parameters) {
  draws_at <- function(places) parameters[, places, drop = FALSE]
  places <- term$places
  sd <- draws_at(places$sd)
  rows <- lapply(seq_len(nrow(places$u)), function(i) draws_at(places$u[i, ]))
  rows <- if (is.null(places$cor)) {
    # A series recycles one factor over all its times.
    factors <- sd / sqrt(1 + draws_at(places$info) * sd^2)
    Map(`*`, rows, split(factors, col(factors)))
  } else {
    info <- matrix(parameters[1, places$info], ncol(sd))
    correlated_draws(rows, sd, draws_at(places$cor), info)
  }
  draws <- do.call(cbind, Map(`*`, rows, term$slope))
  columns <- rep(term$columns, each = length(term$levels))
  `colnames<-`(draws, sprintf("%s[%s,%s]", term$stem, term$levels, columns))
}

# The same for correlated effects, which are a list of the `rows` of `u`. Each
# step works on all the draws, since a loop over millions would take minutes.
correlated_draws <- function(rows, sd, cor, info) {
  size <- ncol(sd)
  root <- lower_roots(array(cor, c(nrow(sd), size, size))) * c(sd)
  column <- function(j) matrix(root[, , j], nrow(sd))
  precision <- 0 * root
  for (j in seq_len(size)) {
    weighted <- column(j) %*% info
    for (i in seq_len(j)) {
      precision[, i, j] <- (i == j) + rowSums(column(i) * weighted)
    }
  }
  # In reverse order, the factor's transpose is the inverse of shrinkage().
  reversed <- function(x) x[, size:1, size:1, drop = FALSE]
  stretch <- reversed(lower_roots(reversed(precision)))
  for (i in seq_len(size)) {
    for (j in seq_len(i - 1)) {
      rows[[i]] <- rows[[i]] - stretch[, j, i] * rows[[j]]
    }
    rows[[i]] <- rows[[i]] / stretch[, i, i]
  }
  lapply(seq_len(size), function(i) {
    Reduce(`+`, lapply(seq_len(i), function(j) root[, i, j] * rows[[j]]))
  })
}

# Cholesky's method on the lower triangle of each matrix `x[k, , ]`.
lower_roots <- function(x) {
  for (j in seq_len(ncol(x))) {
    for (k in seq_len(j - 1)) x[, , j] <- x[, , j] - x[, , k] * x[, j, k]
    x[, , j] <- x[, , j] / sqrt(x[, j, j])
    x[, seq_len(j - 1), j] <- 0
  }
  x
}
