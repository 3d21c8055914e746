# The space in which chains move. A position is any vector, and
# src/inference/sampling/transform.h maps it to parameters that keep their
# bounds and constraints. This file has the inverse, for the starts.

# The fields of new_space(), and these:
# - `places`, in the flat vector, of the free parameters without a constraint,
#   which come first in a position
# - `ties`, the blocks of as_constraints(), with where each starts in a position
# - `size`, of a position
sampling_space <- function(target, settings, start = NULL) {
  space <- as_space(
    target$parameters, target$names, start, settings$lower, settings$upper,
    settings$fixed
  )
  ties <- as_constraints(settings$constraints, target$parameters, space)
  tied <- unlist(lapply(ties, `[[`, "places"))
  space$places <- setdiff(which(space$is_free), tied)
  space$size <- length(space$places)
  space$ties <- vector("list", length(ties))
  for (k in seq_along(ties)) {
    space$ties[[k]] <- tie <- placed_tie(ties[[k]], space$size + 1)
    space$size <- space$size + tie$freedom
  }
  if (space$size == 0) {
    abort_argument("Every parameter is fixed, so there is nothing to sample.")
  }
  space
}

placed_tie <- function(block, first) {
  count <- length(block$places)
  size <- if (block$kind == "correlation") sqrt(count) else count
  c(block, list(
    code = match(block$kind, constraint_kinds), first = first, size = size,
    stride = c(diff(block$places), 1L)[1],
    freedom = switch(block$kind,
      simplex = size - 1, correlation = choose(size, 2), size
    )
  ))
}

# The position of the space's `start`. `labels` are those of the flat vector.
start_position <- function(space, labels) {
  at <- space$places
  above <- space$start[at] - space$lower[at]
  below <- space$upper[at] - space$start[at]
  on_bound <- labels[at][above == 0 | below == 0]
  if (length(on_bound) > 0) {
    abort_argument(
      "{.arg start} must be strictly inside the bounds, and isn't for
       {.code {on_bound}}."
    )
  }
  own <- ifelse(
    is.finite(above), log(above / ifelse(is.finite(below), below, 1)),
    ifelse(is.finite(below), log(below), space$start[at])
  )
  tied <- lapply(space$ties, function(tie) {
    untie(space$start[tie$places], tie$kind)
  })
  as.double(c(own, unlist(tied)))
}

untie <- function(x, kind) {
  switch(kind,
    simplex = log(utils::head(x, -1) / rev(cumsum(rev(x)))[-1]),
    ordered = c(x[1], log(diff(x))),
    positive_ordered = log(diff(c(0, x))),
    correlation = {
      root <- chol(matrix(x, sqrt(length(x))))
      left <- sqrt(upper.tri(root, diag = TRUE) %*% root^2)
      atanh((root / left)[upper.tri(root)])
    }
  )
}

# For each element of a position, the name of what it moves.
position_labels <- function(space, labels) {
  tied <- lapply(space$ties, function(tie) rep(tie$name, tie$freedom))
  c(labels[space$places], unlist(tied))
}
