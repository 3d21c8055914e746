# Coordinates in which a search keeps to the constraints of as_constraints().
#
# They are a linear function of the parameters, so Hessians stay exact, and a
# maximum on the boundary is an ordinary one on a bound. There are as many as
# parameters. One that a constraint determines, such as the total of a simplex,
# is fixed. The inequalities that are no bounds are *walls* (search-walls.R).

# Coordinates that suit the start of the `space`. The parameter at the position
# `kept` is itself a coordinate, so that a profile can hold it. The result has:
# - `map` and its `inverse`, which are sparse. The map gives the parameters.
# - `space`, which is that of the coordinates.
# - `walls`, from new_walls().
# - `varies`, which says for each parameter whether it can change.
new_coordinates <- function(constraints, space, kept = 0) {
  p <- length(space$start)
  parts <- lapply(constraints, function(block) {
    make <- switch(block$kind,
      simplex = simplex_coordinates, correlation = correlation_coordinates,
      ordered_coordinates
    )
    make(block, space$start[block$places], match(kept, block$places))
  })
  places <- as.integer(flat_map(constraints, `[[`, "places"))
  others <- setdiff(seq_len(p), places)
  each <- function(name) Filter(length, lapply(parts, `[[`, name))
  joined <- function(name) {
    cells <- do.call(rbind, each(name))
    from_triplets(rbind(cells, triplets(others, others, 1)), p)
  }
  map <- joined("map")
  inverse <- joined("inverse")
  lower <- replace(space$lower, places, unlist(each("lower")))
  upper <- replace(space$upper, places, unlist(each("upper")))
  is_free <- replace(space$is_free, places, (lower < upper)[places])
  start <- pmin(pmax(sparse_times(inverse, space$start), lower), upper)
  list(
    map = map, inverse = inverse,
    space = new_space(start, lower, upper, is_free),
    walls = new_walls(each("sum"), each("correlation"), p),
    varies = involves(map, is_free)
  )
}

# The next three give the triplets of a block's `map` and `inverse`, its bounds,
# and the places of a `sum` or `correlation` that needs a wall. `x` has the
# block's values, and `kept` is a position in it, or NA.

# The total takes the place of the largest element, which is the least likely to
# reach its wall at zero.
simplex_coordinates <- function(block, x, kept) {
  at <- block$places
  is_total <- seq_along(x) == which.max(replace(x, kept, -1))
  total <- at[is_total]
  rest <- at[!is_total]
  list(
    map = rbind(triplets(at, at, 1), triplets(total, rest, -1)),
    inverse = rbind(triplets(at, at, 1), triplets(total, rest, 1)),
    lower = as.double(is_total), upper = rep(1, length(x)),
    sum = c(total, rest)
  )
}

# One element is the anchor, and each of the others is replaced by its gap from
# a neighbour. With the anchor in the middle, an end that runs off to infinity
# takes no others with it. Below the anchor of a positive vector, the gaps from
# zero upwards are like a simplex, so the widest is left out.
ordered_coordinates <- function(block, x, kept) {
  at <- block$places
  i <- seq_along(x)
  is_positive <- block$kind == "positive_ordered"
  anchor <- if (is_positive) 1 else ceiling(length(x) / 2)
  if (!is.na(kept)) anchor <- kept
  split <- if (is_positive) which.max(diff(c(0, x[1:anchor]))) else 1
  weights <- outer(i, i, function(element, gap) {
    from_anchor <- (gap == anchor) + (gap > anchor & gap <= element) -
      (gap < anchor & gap >= element)
    ifelse(element < split, gap <= element, from_anchor)
  })
  used <- which(weights != 0, arr.ind = TRUE)
  top <- i + (i >= split & i < anchor)
  is_gap <- i != anchor & top > 1
  list(
    map = triplets(at[used[, 1]], at[used[, 2]], weights[used]),
    inverse = rbind(
      triplets(at, at[top], 1), triplets(at[is_gap], at[top[is_gap] - 1], -1)
    ),
    lower = ifelse(i == anchor & !is_positive, -Inf, 0),
    upper = rep(Inf, length(x)),
    sum = if (is_positive && anchor > 1) at[anchor:1]
  )
}

# One triangle is searched. The other is replaced by its difference from that.
correlation_coordinates <- function(block, x, kept) {
  at <- block$places
  cells <- matrix(at, sqrt(length(at)))
  is_searched <- lower.tri(cells)
  if (isTRUE(upper.tri(cells)[kept][1])) is_searched <- t(is_searched)
  searched <- cells[is_searched]
  mirrored <- t(cells)[is_searched]
  ones <- diag(nrow(cells))
  list(
    map = rbind(triplets(at, at, 1), triplets(mirrored, searched, 1)),
    inverse = rbind(triplets(at, at, 1), triplets(mirrored, searched, -1)),
    lower = c(ones - is_searched), upper = c(ones + is_searched),
    correlation = at
  )
}

# For each row of the sparse matrix `x`, whether it uses a column that `flags`
# marks. There may be a matrix of flags.
involves <- function(x, flags) {
  sparse_times(replace(x, "x", list(abs(x$x))), flags + 0) > 0
}

# The `objective` as a function of the `coordinates`. Its `slopes(par)`, if it
# has any, still takes and describes the original parameters.
objective_in <- function(coordinates, objective) {
  map <- coordinates$map
  mapped <- mapped_objective(objective, map, stay_dense = !objective$is_sparse)
  inner <- mapped
  if (!is.null(objective$watch)) {
    # Differences in the original parameters would break the constraints.
    inner <- differenced_objective(
      mapped$evaluate, mapped$parameters,
      watch = function(par) objective$watch(sparse_times(map, par)),
      size = mapped$size, explain = mapped$explain, device = mapped$device
    )
  }
  walled <- with_walls(inner, coordinates$walls)
  walled$parameters$labels <- objective$parameters$labels
  walled$origin <- objective$origin
  walled$slopes <- if (!is.null(objective$slopes)) {
    function(par) {
      slopes <- inner$slopes(sparse_times(coordinates$inverse, par))
      t(sparse_times(cpp_sparse_transposed(coordinates$inverse), t(slopes)))
    }
  }
  if (!is.null(objective$quadrature)) {
    walled$quadrature <- replace(objective$quadrature, "refine", list(\(kinds) {
      objective_in(coordinates, objective$quadrature$refine(kinds))
    }))
  }
  walled$resample <- function(...) {
    resamples <- mapped$resample(...)
    resamples$objective <- with_walls(resamples$objective, coordinates$walls)
    resamples
  }
  walled
}

# What maximise() `found` in the `coordinates`, in terms of the parameters. A
# gap that has closed ties two of them, and they keep their common variance.
found_in_parameters <- function(found, coordinates) {
  is_free <- coordinates$space$is_free
  varies <- coordinates$varies
  spread <- function(flags) replace(is_free, is_free, flags)
  map <- coordinates$map
  is_bound <- spread(found$problems$bound)
  is_pinned <- !involves(map, is_free & !is_bound)
  problems <- lapply(found$problems, function(x) involves(map, spread(x)))
  problems$bound <- involves(map, is_bound) & is_pinned |
    involves(cpp_sparse_transposed(coordinates$inverse), is_bound)
  if (!is.null(found$vcov)) {
    has_none <- spread(is.na(variances_of(found$vcov)))
    is_unknown <- involves(map, has_none & !is_bound) |
      !involves(map, is_free & !has_none)
    found$vcov <- mapped_covariance(
      found$vcov, sparse_part(map, varies, is_free), is_unknown[varies]
    )
  }
  found$par <- sparse_times(map, found$par)
  found$is_free <- varies
  found$problems <- lapply(problems, `[`, varies)
  found$information <- NULL
  found
}

# The reverse for a covariance, where an unknown variance counts as zero.
covariance_in <- function(coordinates, vcov) {
  inverse <- sparse_part(
    coordinates$inverse, coordinates$space$is_free, coordinates$varies
  )
  mapped_covariance(vcov, inverse)
}
