# The inequalities of a constraint that are no bounds on its coordinates.
#
# Beyond such a *wall* the objective is undefined. A flat wall keeps some parts
# from adding up to more than their total, and a curved one keeps a correlation
# matrix positive semidefinite. search-barrier.R finds maxima on them.

# `sums` has, for each flat wall, the places of its total and then of its parts.
# `correlations` has the places of each matrix. There are `p` coordinates.
new_walls <- function(sums, correlations, p) {
  if (length(sums) + length(correlations) == 0) {
    return(NULL)
  }
  signs <- ifelse(sequence(lengths(sums)) == 1, 1, -1)
  rows <- rep(seq_along(sums), lengths(sums))
  columns <- as.integer(unlist(sums))
  normals <- sparse_from(rows, columns, signs, c(length(sums), p))
  list(sums = sums, correlations = correlations, normals = normals)
}

# The `objective` within the `walls`. Together they count as a row before its
# own, so that a search for an edge doesn't blame one of those.
with_walls <- function(objective, walls) {
  if (is.null(walls)) {
    return(objective)
  }
  p <- walls$normals$n
  # It has no gradient, which tells the search that there is no edge to follow.
  walls_row <- function(is_inside) {
    identity <- if (objective$is_sparse) sparse_identity(p) else diag(p)
    list(if (is_inside) 0 else NaN, rep(NaN, p), scaled_by(identity, 0))
  }
  inside <- function(evaluate) {
    function(par, order) {
      if (are_inside(walls, par)) {
        evaluate(par, order)
      } else {
        walls_row(FALSE)[0:order + 1]
      }
    }
  }
  walled <- objective
  walled$walls <- walls
  walled$rows <- 1 + objective$rows
  walled$evaluate <- inside(objective$evaluate)
  if (!is.null(objective$sketch)) {
    walled$sketch <- function() inside(objective$sketch())
  }
  walled$evaluate_rows <- function(par, first, end) {
    is_inside <- first > 0 || are_inside(walls, par)
    if (end == 1 || !is_inside) {
      return(walls_row(is_inside))
    }
    objective$evaluate_rows(par, max(first - 1, 0), end - 1)
  }
  walled$evaluate_tasks <- function(tasks, drawn) {
    sets <- matrix(tasks$par, p)
    is_inside <- tasks$first > 0 | are_inside(walls, sets)
    results <- list(
      ifelse(is_inside, 0, NaN), matrix(NaN, p, ncol(sets)),
      matrix(0, p^2, ncol(sets))
    )
    own <- which(is_inside & tasks$end > 1)
    if (length(own) > 0) {
      found <- objective$evaluate_tasks(drawn = drawn, list(
        par = sets[, own], first = pmax(tasks$first[own] - 1, 0),
        end = tasks$end[own] - 1, resample = tasks$resample[own]
      ))
      results[[1]][own] <- found[[1]]
      results[[2]][, own] <- found[[2]]
      results[[3]][, own] <- found[[3]]
    }
    results
  }
  walled
}

# For each column of `sets`, whether it is within all the walls.
are_inside <- function(walls, sets) {
  sets <- as.matrix(sets)
  is_inside <- colSums(!is.finite(sets)) == 0 &
    colSums(sparse_times(walls$normals, sets) < 0) == 0
  for (at in walls$correlations) {
    for (k in which(is_inside)) {
      is_inside[k] <- least_eigenvalue(correlation_from(sets[at, k])) >= 0
    }
  }
  is_inside
}

# The matrix that has these coordinates, one of whose triangles is zero.
correlation_from <- function(x) {
  x <- matrix(x, sqrt(length(x)))
  x + t(x) - diag(nrow(x))
}

# For each coordinate, whether it has a part in a wall that `par` is close to.
is_at_wall <- function(walls, par) {
  is_full <- function(at) sum(par[at[-1]]) > (1 - 1e-4) * par[at[1]]
  is_singular <- function(at) least_eigenvalue(correlation_from(par[at])) < 1e-4
  seq_along(par) %in% unlist(c(
    Filter(is_full, walls$sums), Filter(is_singular, walls$correlations)
  ))
}

# A point near `par` that is clear of the walls, and differs only where it
# `is_free`. Shrinking the parts of a total makes room for the rest of it.
# Shrinking correlations makes their matrix positive definite, even if a profile
# holds one of them.
retreat <- function(walls, par, is_free) {
  at <- unlist(c(lapply(walls$sums, `[`, -1), walls$correlations))
  at <- at[is_free[at]]
  for (factor in c(0.99^(2^(0:10)), 0)) {
    nearer <- replace(par, at, factor * par[at])
    if (are_inside(walls, nearer)) break
  }
  replace(nearer, at, 0.99 * nearer[at])
}

# A profile may hold a total at zero, or one part at the whole of it. The other
# parts then can't move from zero, and the `space` that this gives holds them.
without_squeezed <- function(walls, space, par) {
  for (at in walls$sums) {
    parts <- at[-1]
    held <- parts[!space$is_free[parts]]
    if (!space$is_free[at[1]] && sum(par[held]) == par[at[1]]) {
      space$is_free[parts] <- FALSE
    }
  }
  space
}
