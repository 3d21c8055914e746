# What a cuda_mle does differently if it has constraints. Its searches run in
# the coordinates of search-coordinates.R, and all that it stores is in terms of
# the user's parameters.

# As search_from(). A search that ends on a wall is repeated in coordinates that
# suit that place, where the wall is a bound.
constrained_search <- function(objective, space, control, constraints) {
  coordinates <- new_coordinates(constraints, space)
  iterations <- 0
  for (attempt in 1:5) {
    final <- search_from(
      objective_in(coordinates, objective), coordinates$space,
      replace(control, "maxit", control$maxit - iterations)
    )
    found <- found_in_parameters(final$found, coordinates)
    found$iterations <- iterations <- iterations + found$iterations
    space$start <- found$par
    before <- coordinates
    coordinates <- new_coordinates(constraints, space)
    is_plain <- !any(unlist(found$problems))
    is_spent <- iterations >= control$maxit
    if (is_plain || is_spent || identical(coordinates$map, before$map)) break
  }
  replace(final, "found", list(found))
}

# As maximise_together(), though the `variance` is only a rough one.
constrained_starts <- function(objective, space, control, starts, constraints) {
  coordinates <- new_coordinates(constraints, space)
  inner <- coordinates$space
  starts <- sparse_times(coordinates$inverse, starts)
  found <- maximise_together_inside(
    objective_in(coordinates, objective), inner, control,
    pmin(pmax(starts, inner$lower), inner$upper)
  )
  map <- coordinates$map
  found$par <- sparse_times(map, found$par)
  found$variance <- sparse_times(
    replace(map, "x", list(map$x^2)),
    replace(found$variance, is.na(found$variance), 0)
  )
  found
}

# refit_problem() for the `fit`.
constrained_refit <- function(fit, objective, column) {
  coordinates <- new_coordinates(fit$constraints, space_of(fit))
  map <- coordinates$map
  new_refit_problem(
    objective_in(coordinates, objective), coordinates$space,
    covariance_in(coordinates, fit$vcov), column,
    report = function(par) sparse_times(map, par),
    is_estimated = function(flags) !involves(map, !flags), is_free = fit$is_free
  )
}

# The `constraints` that leave fewer degrees of freedom than elements.
equalities <- function(constraints) {
  Filter(\(block) block$kind %in% c("simplex", "correlation"), constraints)
}

# The part of the `scores` that lies along the constraints. The rest depends on
# how the function is written where they don't hold. The `caller` is the frame
# that asks, and one of sandwich's would invert the scores' singular products.
constrained_scores <- function(fit, scores, caller) {
  blocks <- equalities(fit$constraints)
  if (length(blocks) > 0 && isNamespaceLoaded("sandwich") &&
        identical(rlang::frame_fn(caller), sandwich::vcovOPG)) {
    abort_argument(c(
      "{.fn vcovOPG} can't allow for the constraint on
       {.code {blocks[[1]]$name}}.",
      i = "Use {.fn sandwich} or {.fn vcov}."
    ))
  }
  for (block in blocks) {
    at <- block$places
    own <- scores[, at, drop = FALSE]
    scores[, at] <- if (block$kind == "simplex") {
      own - rowMeans(own)
    } else {
      (own + scores[, c(t(matrix(at, sqrt(length(at))))), drop = FALSE]) / 2
    }
  }
  scores
}
