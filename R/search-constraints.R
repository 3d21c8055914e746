# Constraints that tie the elements of a parameter together.

constraint_kinds <- c("simplex", "ordered", "positive_ordered", "correlation")

# Checks the user's `constraints` against the `space`, and gives a list of
# blocks. Each has the `name` of its parameter, its `kind`, and the `places` of
# its elements in the flat vector, which are evenly spaced. Each row of a matrix
# is a simplex of its own. A parameter that is fixed has no block.
as_constraints <- function(constraints, parameters, space) {
  if (length(constraints) == 0) {
    return(list())
  }
  if (!is.list(constraints) && !is.character(constraints)) {
    abort_must_be(constraints, "constraints", "a named list")
  }
  check_unique_names(constraints, "constraints")
  start <- parameters$start
  places <- relist_like(seq_along(space$start), start)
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
    blocks_of(name, kind, places[[name]], space)
  })
  unlist(blocks, recursive = FALSE, use.names = FALSE)
}

# `places` has the shape of the parameter.
blocks_of <- function(name, kind, places, space) {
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
  for (block in blocks) check_constraint(block, space$start)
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

# Stops unless the flat vector `start` lies strictly inside the block's
# constraint. Sums and diagonals may be off by the rounding of typed numbers.
check_constraint <- function(block, start) {
  x <- start[block$places]
  is_near <- function(x, y) all(abs(x - y) < 1e-6)
  is_correlation <- function(x) {
    is_near(diag(x), 1) && is_near(x, t(x)) &&
      min(eigen(x, symmetric = TRUE, only.values = TRUE)$values) > 0
  }
  problem <- switch(block$kind,
    simplex = if (any(x <= 0) || !is_near(sum(x), 1)) {
      "be positive and add up to 1 (in each row, if it is a matrix)"
    },
    ordered = if (any(diff(x) <= 0)) "increase",
    positive_ordered = if (any(diff(c(0, x)) <= 0)) "be positive and increase",
    correlation = if (!is_correlation(matrix(x, sqrt(length(x))))) {
      "be symmetric and positive definite, with ones on its diagonal"
    }
  )
  if (!is.null(problem)) {
    abort_argument(
      "{.code {block$name}} is {.val {block$kind}}, so at {.arg start} it must
       {problem}."
    )
  }
}
