# Profiles: the maximum of an objective as one parameter is held at each of some
# values.
#
# A point of a profile has that parameter's `value`, all of `par`, the maximum
# `loglik`, its signed root `z`, and the `tangent` of `par` along the profile.

# The maximum that a profile starts from. The `space` starts at the estimates,
# and `vcov` is for those that are free. `runs_off` has the `names` of any that
# have no finite estimate, and any `constraints` are from as_constraints().
new_maximum <- function(objective, space, value, vcov,
                        names = objective$parameters$labels, runs_off = NULL,
                        constraints = NULL) {
  as.list(environment())
}

# A data frame of points for the `chosen` parameters, which go a little beyond
# the interval of this confidence `level`.
profile_points <- function(maximum, chosen, level, control) {
  reach <- 1.05 * stats::qnorm((1 + level) / 2)
  do.call(rbind, with_profilers(maximum, chosen, control, function(profiler) {
    points <- c(
      rev(walk_profile(profiler, -1, reach, reach / 10)[-1]),
      walk_profile(profiler, 1, reach, reach / 10)
    )
    column <- function(name) vapply(points, `[[`, numeric(1), name)
    data.frame(
      parameter = profiler$name,
      value = column("value"), loglik = column("loglik"), z = column("z")
    )
  }))
}

# A matrix with a row of two limits for each of the `chosen` parameters.
profile_limits <- function(maximum, chosen, level, control) {
  reach <- stats::qnorm((1 + level) / 2)
  limit <- function(side, profiler) {
    points <- walk_profile(profiler, side, reach, reach / 2.9)
    last <- points[[length(points)]]
    if (abs(last$z) < reach) {
      return(profiler$edge(side))
    }
    inside <- points[[length(points) - 1]]
    excess <- function(value) {
      point <- profiler$at(value, inside)
      if (abs(point$z) < reach) inside <<- point
      min(abs(point$z), 10 * reach) - reach
    }
    ends <- c(inside$value, last$value)
    stats::uniroot(excess, ends, tol = 1e-9 * abs(diff(ends)))$root
  }
  limits <- with_profilers(maximum, chosen, control, function(profiler) {
    vapply(c(-1, 1), limit, numeric(1), profiler)
  })
  matrix(as.double(unlist(limits)), ncol = 2, byrow = TRUE)
}

# A list of `use(profiler)` for each of the `chosen` parameters.
with_profilers <- function(maximum, chosen, control, use) {
  fixed <- maximum$names[chosen[!maximum$space$is_free[chosen]]]
  if (length(fixed) > 0) {
    abort_argument("{.code {fixed}} {?is/are} fixed, so can't be profiled.")
  }
  bar <- cli::cli_progress_bar("Profiling", total = length(chosen))
  lapply(chosen, function(j) {
    profiler <- new_profiler(maximum, j, replace(control, "progress", FALSE))
    result <- use(profiler)
    profiler$report()
    if (control$progress) update_progress(id = bar)
    result
  })
}

# For parameter number `j`. `at(value, from)` finds a point from a nearby one,
# `peak` is the point at the maximum, `error` is the scale of the first steps,
# and `edge(side)` is a bound. `report()` warns of what the searches met.
new_profiler <- function(maximum, j, control) {
  name <- maximum$names[j]
  if (length(maximum$constraints) > 0) maximum <- in_coordinates(maximum, j)
  space <- maximum$space
  estimate <- space$start
  walls <- maximum$objective$walls
  held <- space
  held$is_free[j] <- FALSE
  search <- function(starts) {
    maximise_from_best(maximum$objective, held, control, starts)
  }
  best <- maximum$value
  is_rough <- FALSE

  at <- function(value, from) {
    distance <- value - from$value
    guess <- from$par + from$tangent * distance
    guess <- pmin(pmax(guess, space$lower), space$upper)
    starts <- rbind(guess, from$par, estimate)
    starts[, j] <- value
    if (!is.null(walls)) {
      starts <- rbind(starts, retreat(walls, starts[2, ], held$is_free))
    }
    found <- search(starts) %||%
      search(rbind(pull_to(maximum, j, value, from$par, control)))
    if (is.null(found)) {
      return(list(value = value, loglik = -Inf, z = Inf))
    }
    best <<- max(best, found$value)
    is_rough <<- is_rough || any(found$problems$unfinished)
    fall <- max(0, maximum$value - found$value)
    list(
      value = value, par = found$par, loglik = found$value,
      z = sign(value - estimate[j]) * sqrt(2 * fall),
      tangent = (found$par - from$par) / if (distance == 0) Inf else distance
    )
  }
  report <- function() {
    if (best > maximum$value + 1e-3) {
      warn_of_fit(
        "The profile of {.code {name}} reaches a log-likelihood of {best}, above
         the fit's. Fit again from another start."
      )
    } else if (is_rough) {
      warn_of_fit(
        "Some fits along the profile of {.code {name}} did not converge."
      )
    }
  }

  place <- sum(space$is_free[1:j])
  error <- if (!is.null(maximum$vcov)) sqrt(variances_of(maximum$vcov)[[place]])
  tangent <- numeric(length(estimate))
  if (name %in% maximum$runs_off || !isTRUE(error > 0)) {
    error <- max(0.1 * abs(estimate[j]), 1e-3)
  } else {
    tangent[space$is_free] <- covariance_column(maximum$vcov, place) / error^2
  }
  list(
    name = name, at = at, report = report, error = error,
    edge = function(side) if (side < 0) space$lower[j] else space$upper[j],
    peak = list(
      value = estimate[j], par = estimate, loglik = maximum$value, z = 0,
      tangent = tangent
    )
  )
}

# A `maximum` with constraints, in coordinates of which number `j` is still that
# parameter.
in_coordinates <- function(maximum, j) {
  coordinates <- new_coordinates(maximum$constraints, maximum$space, kept = j)
  maximum$objective <- objective_in(coordinates, maximum$objective)
  maximum$space <- coordinates$space
  if (!is.null(maximum$vcov)) {
    maximum$vcov <- covariance_in(coordinates, maximum$vcov)
  }
  maximum
}

# A start that has parameter `j` at `value`. Beside an edge of the objective's
# domain, every extrapolated guess may be impossible. Adding a steep linear term
# pulls the parameter there `from` a possible place, and the others follow.
pull_to <- function(maximum, j, value, from, control) {
  tilt <- 1e3 / (value - from[j])
  # A copy will do for one search, which uses tasks only to find an edge.
  tilted <- maximum$objective
  tilted$sketch <- NULL
  tilted$evaluate <- function(par, order) {
    results <- maximum$objective$evaluate(par, order)
    results[[1]] <- results[[1]] + tilt * (par[j] - from[j])
    if (order > 0) results[[2]][j] <- results[[2]][j] + tilt
    results
  }
  space <- maximum$space
  space$lower[j] <- min(value, from[j])
  space$upper[j] <- max(value, from[j])
  found <- maximise_inside(tilted, space, replace(control, "maxit", 100), from)
  replace(found$par, j, value)
}

# Points on one `side` of the peak, about `rise` apart in z. They end when z
# passes `reach`, or the parameter meets its bound or is as good as infinite.
walk_profile <- function(profiler, side, reach, rise) {
  last <- profiler$peak
  points <- list(last)
  stride <- rise * profiler$error
  edge <- profiler$edge(side)
  while (abs(last$z) < reach && last$value != edge && length(points) < 40) {
    for (shrink in 4^-(0:8)) {
      value <- last$value + side * stride * shrink
      if (side * value > side * edge) value <- edge
      point <- profiler$at(value, last)
      if (abs(point$z) - abs(last$z) < 3 * rise) break
    }
    gained <- max(abs(point$z) - abs(last$z), rise / 3)
    stride <- stride * shrink * rise / gained
    last <- point
    points <- c(points, list(last))
    if (abs(value - profiler$peak$value) > 1e6 * profiler$error) break
  }
  points
}
