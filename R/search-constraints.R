# Constraints that tie the elements of a parameter together.

constraint_kinds <- c("simplex", "ordered", "positive_ordered", "correlation")

# Checks the user's `constraints` against the `space`, and gives a list of
# blocks. Each has the `name` of its parameter, its `kind`, and the `places` of
# its elements in the flat vector, which are evenly spaced. Each row of a matrix
# is a simplex of its own. A parameter that is fixed has no block. With
# `allows_boundary`, the start may have zeros and ties, as an estimate can.
as_constraints <- function(constraints, parameters, space,
                           allows_boundary = FALSE) {
  if (length(constraints) == 0) {
    return(list())
  }
  if (!is.list(constraints) && !is.character(constraints)) {
    abort_must_be(constraints, "constraints", "a named list")
  }
  check_unique_names(constraints, "constraints")
  start <- parameters$start
  places <- parameter_places(start)
  blocks <- Map(names(constraints), constraints, f = function(name, kind) {
    if (!name %in% names(start)) {
      abort_argument(
        "{.arg constraints} has {.val {name}}, which is no parameter."
      )
    }
    if (!rlang::is_string(kind, constraint_kinds)) {
      abort_argument(
        "{.code {name}} in {.arg constraints} must be
         {.or {.val {constraint_kinds}}}, not {describe(kind)}."
      )
    }
    blocks_of(name, kind, places[[name]], space, allows_boundary)
  })
  unlist(blocks, recursive = FALSE, use.names = FALSE)
}

# `places` has the shape of the parameter.
blocks_of <- function(name, kind, places, space, allows_boundary) {
  is_table <- sum(dim(places) > 1) > 1
  fits <- switch(kind,
    simplex = length(dim(places)) <= 2,
    correlation = is.matrix(places) && nrow(places) == ncol(places),
    !is_table
  )
  if (!fits || length(places) == 0) {
    shape <- switch(kind, # nolint: object_usage_linter.
      simplex = "a vector or a matrix", correlation = "a square matrix",
      "a vector"
    )
    abort_argument("{.code {name}} must be {shape}, to be {.val {kind}}.")
  }
  all <- as.integer(places)
  is_free <- space$is_free[all]
  if (any(is_free) && !all(is_free)) {
    abort_argument(
      "{.code {name}} is {.val {kind}}, so it can be fixed only as a whole."
    )
  }
  if (any(is_free)) check_implied_bounds(name, kind, all, space)
  rows <- if (kind == "simplex" && is_table) split(all, row(places))
  blocks <- lapply(unname(rows) %||% list(all), function(at) {
    list(name = name, kind = kind, places = at)
  })
  for (block in blocks) check_constraint(block, space$start, allows_boundary)
  if (any(is_free)) blocks
}

# A bound that the constraint implies does no harm.
check_implied_bounds <- function(name, kind, places, space) {
  range <- switch(kind,
    simplex = c(0, 1), ordered = c(-Inf, Inf), positive_ordered = c(0, Inf),
    correlation = c(-1, 1)
  )
  if (any(space$lower[places] > range[1] | space$upper[places] < range[2])) {
    abort_argument(c(
      "{.code {name}} is {.val {kind}}, so it can't have bounds too.",
      i = if (kind == "ordered") "{.val positive_ordered} keeps it above 0."
    ))
  }
}

# Stops unless the flat vector `start`, from the argument `arg`, satisfies the
# block's constraint. Sums and diagonals may be off by the rounding of typed
# numbers.
check_constraint <- function(block, start, allows_boundary = FALSE,
                             arg = "start") {
  x <- start[block$places]
  is_positive <- function(x) all(if (allows_boundary) x > -1e-12 else x > 0)
  is_near <- function(x, y) all(abs(x - y) < 1e-6)
  is_correlation <- function(x) {
    is_near(diag(x), 1) && is_near(x, t(x)) &&
      is_positive(least_eigenvalue(x))
  }
  problem <- switch(block$kind,
    simplex = if (!is_positive(x) || !is_near(sum(x), 1)) {
      "be positive and add up to 1 (in each row, if it is a matrix)"
    },
    ordered = if (!is_positive(diff(x))) "increase",
    positive_ordered = if (!is_positive(diff(c(0, x)))) {
      "be positive and increase"
    },
    correlation = if (!is_correlation(matrix(x, sqrt(length(x))))) {
      "be symmetric and positive definite, with ones on its diagonal"
    }
  )
  if (!is.null(problem)) {
    abort_argument(
      "{.code {block$name}} is {.val {block$kind}}, so at {.arg {arg}} it must
       {problem}."
    )
  }
}

# `x` is a symmetric matrix, which needn't have its `dim`.
least_eigenvalue <- function(x) {
  x <- matrix(x, sqrt(length(x)))
  min(eigen(x, symmetric = TRUE, only.values = TRUE)$values)
}

# The columns of `starts`, each with random values that satisfy the
# `constraints`. Simplexes and correlations are uniform.
redraw_within <- function(constraints, starts) {
  for (block in constraints) {
    for (j in seq_len(ncol(starts))) {
      x <- starts[block$places, j]
      starts[block$places, j] <- switch(block$kind,
        simplex = proportions(stats::rexp(length(x))),
        ordered = sort(x),
        positive_ordered = sort(abs(x)),
        correlation = {
          k <- sqrt(length(x))
          stats::cov2cor(crossprod(matrix(stats::rnorm(k * (k + 1)), k + 1)))
        }
      )
    }
  }
  starts
}
