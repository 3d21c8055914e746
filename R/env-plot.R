# Plots of an environment as it is, and of what a rollout logged or recorded.

#' Draw an environment, or a logged episode
#'
#' If the agents have the state variables `x` and `y`, they are drawn as points
#' on a plane, or as paths for an episode. Each state variable of the cells is
#' drawn as a map, with row 1 at the top. Any other state variable gets its own
#' panel, where it is plotted by agent for an environment, and against time for
#' an episode.
#'
#' If a rollout has a `record` but no log, the record is plotted, with a line
#' for each environment.
#'
#' @param x A [cuda_env()], or the result of its `$rollout()` method.
#' @param env The number of the environment to draw. For a rollout, the default
#'   is the first environment that was logged.
#' @param episode The number of the episode to draw, among that environment's
#'   episodes in the log.
#' @param state The names of up to 12 state variables to draw. If there are `x`
#'   and `y`, the default is those two and the state of the cells. Otherwise it
#'   is all the state.
#' @param ... Ignored.
#' @returns `x`, invisibly.
#' @examples
#' env <- cuda_env("TagGridWorld", n_envs = 10)
#' plot(env$rollout(30, log = 1))
#' plot(env)
#' @export
plot.cuda_env <- function(x, env = 1, state = NULL, ...) {
  self <- checked_env(x)
  env <- check_size(env, "env", self$n_envs)
  frames <- current_frames(self, env)
  title <- paste0("Environment ", env, " at time ", frames$log$time[1])
  draw_frames(frames$log, frames$cells, self$spec$roles, state, title)
  invisible(x)
}

#' @rdname plot.cuda_env
#' @export
plot.cuda_rollout <- function(x, env = NULL, episode = 1, state = NULL, ...) {
  if (is.null(x[["log"]])) {
    draw_record(x$record, state)
    return(invisible(x))
  }
  env <- check_size(env %||% x$log$env[1], "env")
  episode <- check_size(episode, "episode")
  chosen <- function(frame) frame[frame$env == env & frame$episode == episode, ]
  log <- chosen(x$log)
  if (nrow(log) == 0) {
    abort_argument("The log has no episode {episode} of environment {env}.")
  }
  title <- paste0("Environment ", env, ", episode ", episode)
  cells <- if (!is.null(x$cells)) chosen(x$cells)
  draw_frames(log, cells, attr(x, "roles"), state, title)
  invisible(x)
}

# The data frames that a log would have for this moment.
current_frames <- function(self, env) {
  parts <- sapply(names(self$spec$state), simplify = FALSE, function(name) {
    size <- prod(self$fields[[name]]$dim)
    matrix(as.double(self$arrays[[name]][(env - 1) * size + seq_len(size)]))
  })
  time <- as.vector(self$arrays$time[env])
  frames_of(self, list(env = env, episode = 1L, time = time), parts)
}

max_panels <- 12

chosen_state <- function(state, all, default) {
  if (!is.null(state)) check_among(state, all, "state")
  state <- utils::head(state %||% default, max_panels)
  if (length(state) == 0) abort_argument("There is no state to draw.")
  state
}

draw_frames <- function(log, cells, roles, state, title) {
  own <- setdiff(names(log), c("env", "episode", "time", "agent"))
  maps <- setdiff(names(cells), c("env", "episode", "time", "i", "j"))
  plane <- if (all(c("x", "y") %in% own)) c("x", "y")
  default <- c(
    plane %||%
      grep("^(action(_\\d+)?|reward)$", own, invert = TRUE, value = TRUE),
    maps
  )
  state <- chosen_state(state, c(own, maps), default)
  has_plane <- !is.null(plane) && all(plane %in% state)
  if (has_plane) state <- setdiff(state, plane)

  is_one_row <- nrow(log) == 1 && !has_plane && !any(state %in% maps)
  local_panels(if (is_one_row) 1 else length(state) + has_plane, title)
  if (is_one_row) {
    return(draw_values(vapply(log[state], as.double, 0)))
  }
  if (has_plane) draw_plane(log, roles)
  for (name in state) {
    if (name %in% maps) {
      draw_map(cells, name)
    } else {
      draw_by_agent(log, name, roles)
    }
  }
}

agent_colours <- function(roles, count) {
  if (is.null(roles)) rep(two_colours[2], count) else two_colours[roles]
}

# The more lines there are, the fainter each is.
draw_lines <- function(x, y, colours) {
  if (!any(is.finite(y))) {
    return()
  }
  opacity <- max(0.05, min(1, 3 / sqrt(ncol(y))))
  graphics::matlines(
    x, y, lty = 1, col = grDevices::adjustcolor(colours, opacity)
  )
}

# A column of a log or record, as a matrix with `count` values for each time.
by_time <- function(x, count) t(matrix(as.double(x), count))

draw_plane <- function(log, roles) {
  count <- max(log$agent)
  x <- by_time(log$x, count)
  y <- by_time(log$y, count)
  colours <- agent_colours(roles, count)
  new_panel(x, y, "x", "y", asp = 1)
  if (nrow(x) > 1) draw_lines(x, y, colours)
  is_out <- (utils::tail(log[["in_game"]], count) %||% 1) == 0
  graphics::points(
    x[nrow(x), ], y[nrow(y), ], col = colours, pch = ifelse(is_out, 4, 19)
  )
  if (!is.null(roles)) {
    # A legend is laid out for one size, so a resized plot must do that again.
    labels <- c(levels(roles), if (any(is_out)) "out")
    grDevices::recordGraphics(
      draw_roles(labels), list(labels = labels), topenv()
    )
  }
}

draw_roles <- function(labels) {
  graphics::legend(
    "bottom", labels,
    col = two_colours[c(1, 2, 2)], pch = c(19, 19, 4), horiz = TRUE,
    bty = "n", inset = 1, xpd = NA
  )
}

draw_by_agent <- function(log, name, roles) {
  count <- max(log$agent)
  values <- by_time(log[[name]], count)
  colours <- agent_colours(roles, count)
  along <- if (nrow(values) > 1) "time" else "agent"
  new_panel(log[[along]], values, along, name)
  if (along == "time") {
    draw_lines(unique(log$time), values, colours)
  } else {
    graphics::points(log$agent, values, col = colours, pch = 19)
  }
}

draw_values <- function(values) {
  limits <- finite_range(c(0, values))
  graphics::dotchart(rev(values), pch = 19, xlim = limits, xlab = "value")
  graphics::abline(v = 0, lty = 3)
}

# The map shows the cells at the last time in the log.
draw_map <- function(cells, name) {
  cells <- cells[cells$time == max(cells$time), ]
  values <- matrix(as.double(cells[[name]]), max(cells$j))
  limits <- finite_range(values)
  graphics::image(
    0:nrow(values) + 0.5, 0:ncol(values) + 0.5, values, zlim = limits,
    ylim = c(ncol(values), 0) + 0.5, xlab = "column", ylab = "row",
    col = grDevices::hcl.colors(64)
  )
  shown <- vapply(limits, format, "", digits = 3)
  graphics::mtext(
    paste0(name, ": ", shown[1], " (dark) to ", shown[2]), cex = 0.8
  )
}

draw_record <- function(record, state) {
  if (is.null(record) || nrow(record) == 0) {
    abort_argument("The rollout has neither a {.arg log} nor a {.arg record}.")
  }
  all <- names(record)[-(1:3)]
  state <- chosen_state(state, all, all)
  count <- max(record$env)
  shown <- seq_len(min(count, 200))
  local_panels(length(state), paste(
    "The mean of", format_count(count), "environments, and",
    if (count > length(shown)) paste("the first", length(shown)) else "each"
  ))
  for (name in state) {
    values <- by_time(record[[name]], count)
    steps <- seq_len(nrow(values))
    new_panel(steps, values, "step", name)
    draw_lines(steps, values[, shown, drop = FALSE], two_colours[2])
    graphics::lines(steps, rowMeans(values), lwd = 2)
  }
}
