# The search of an objective that has a `sketch`. maximise() makes the `search`.

# Climbs on approximate Hessians, and leaves the verdict to exact ones.
maximise_sketched <- function(search, x, wants_errors) {
  objective <- search$objective
  search$objective$evaluate <- objective$sketch()
  rough <- ascend_inside(search, x, rough = 1e-7)
  search$objective <- objective
  if (!wants_errors && !has_failed(rough$problems)) {
    return(rough)
  }
  found <- ascend_inside(search, rough$x)
  is_blamed <- found$problems$separation | found$problems$singular |
    found$problems$unfinished
  if (sum(is_blamed) < 2 || !is.null(search$basis)) {
    return(found)
  }
  with_runaway_held(search, x, rough$x, is_blamed) %||% found
}

value_at <- function(search, x) {
  par <- replace(search$par, search$is_free, x)
  search$objective$evaluate(par, 0L)[[1]] / search$unit
}

# As ascend(), whose last step is never tried, and may cross an edge.
ascend_inside <- function(search, x, ...) {
  search$counted <- NULL
  found <- ascend(search, x, ...)
  if (!is.finite(value_at(search, found$x))) found$x <- search$counted$x %||% x
  found
}

# As the logarithm of a variance runs off, differences lose their digits, and
# the other parameters share the blame. So the one that went furthest from
# `start` to `x` is held where it has next to nothing left to gain. This gives
# NULL unless the others then converge.
with_runaway_held <- function(search, start, x, is_blamed) {
  j <- which.max(abs(x - start) * is_blamed)
  way <- x[j] - start[j]
  if (abs(way) < 3) {
    return(NULL)
  }
  enough <- value_at(search, x) - 1e-4
  for (back in x[j] - way * seq_len(15) / 16) {
    if (!isTRUE(value_at(search, replace(x, j, back)) > enough)) break
    x[j] <- back
  }
  rest <- new_search(
    search$objective,
    new_space(
      replace(search$par, search$is_free, x),
      replace(search$par, search$is_free, search$lower),
      replace(search$par, search$is_free, search$upper),
      replace(search$is_free, which(search$is_free)[j], FALSE)
    ),
    search$control, search$unit
  )
  found <- unless_undefined(ascend_inside(rest, x[-j]))
  search$iterations <- search$iterations + rest$iterations
  is_level <- isTRUE(value_at(search, replace(x, j, x[j] + sign(way))) > enough)
  if (is.null(found) || has_failed(found$problems) || !is_level) {
    search$objective$move_only(search$is_free)
    return(NULL)
  }
  spread <- function(square, other) {
    whole <- matrix(other, length(x), length(x))
    whole[-j, -j] <- square
    whole
  }
  problems <- lapply(found$problems, append, FALSE, j - 1)
  problems$separation[j] <- TRUE
  list(
    x = replace(x, -j, found$x), value = found$value, problems = problems,
    vcov = spread(found$vcov, NA_real_),
    information = spread(found$information, 0)
  )
}
