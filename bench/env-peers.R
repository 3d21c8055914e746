# For envs.R: the tag games as a user would write them, with its settings.

grid_in_r <- cuda_env_spec(
  n_agents = 5, episode_length = 100, config = list(side = 100),
  state = list(
    agent = list(x = c(50, 50, 50, 50, 0), y = c(50, 50, 50, 50, 0))
  ),
  actions = discrete_actions(5),
  step = list(
    per_agent(function(i, x, y, action, side) {
      to <- c(x[i], y[i]) +
        c(c(0, 1, -1, 0, 0)[action[i]], c(0, 0, 0, 1, -1)[action[i]])
      if (any(to < 0 | to > side)) {
        list(reward = -0.1)
      } else {
        list(x = to[1], y = to[2])
      }
    }),
    per_env(function(x, y) {
      list(terminated = any(x[-5] == x[5] & y[-5] == y[5]))
    }),
    per_agent(function(i, reward, terminated) {
      gains <- if (terminated) c(10, -2) else c(-0.01, 0.01)
      list(reward = reward[i] + gains[1 + (i == 5)])
    })
  ),
  observe = function(i, x, y, side, time) {
    c(x / side, y / side, 1:5 == 5, 1:5 == i, time / 100)
  }
)

# One step of TagContinuous with its defaults, vectorised over agents and
# environments. `s` has `[env, agent]` matrices.
tag_step_in_r <- function(s, actions, time) {
  change <- function(code, most) c(0, seq(-most, most, length.out = 20))[code]
  live <- s$in_game
  s$direction <- live *
    ((s$direction + change(actions[, , 2], 2.356)) %% (2 * pi))
  s$acceleration <- s$acceleration + change(actions[, , 1], 0.1)
  s$speed <- live * pmin(pmax(s$speed + s$acceleration, 0), 1)
  s$acceleration <- s$acceleration * (s$speed > 0 & s$speed < 1)
  s$x <- pmin(pmax(s$x + s$speed * cos(s$direction), 0), 20)
  s$y <- pmin(pmax(s$y + s$speed * sin(s$direction), 0), 20)
  s$obs <- tag_obs_in_r(s, time)

  squares <- sapply(1:5, function(j) (s$x - s$x[, j])^2 + (s$y - s$y[, j])^2)
  nearest <- max.col(-squares, "first")
  is_near <- squares[cbind(seq_along(nearest), nearest)] < 0.4^2
  tagged <- is_near & live == 1 & col(live) > 5
  taggers <- row(live)[tagged] + (nearest[tagged] - 1) * nrow(live)
  s$rewards <- 10 * (tabulate(taggers, length(live)) - tagged)
  s$in_game <- live - tagged
  s
}

nearest_in_r <- function(x, y, live) {
  n <- length(x)
  squares <- (x - rep(x, each = n))^2 + (y - rep(y, each = n))^2
  squares[live == 0] <- Inf
  squares[seq(1, n * n, n + 1)] <- Inf
  ranked <- matrix(order(rep(seq_len(n), each = n), squares), n)[1:10, ]
  ifelse(squares[ranked] < Inf, (ranked - 1) %% n + 1, NA)
}

tag_obs_in_r <- function(s, time) {
  dim <- dim(s$x)
  nearest <- vapply(
    seq_len(dim[1]),
    function(e) nearest_in_r(s$x[e, ], s$y[e, ], s$in_game[e, ]),
    numeric(10 * dim[2])
  )
  other <- c(aperm(array(nearest, c(10, rev(dim)))))
  at <- seq_len(dim[1]) + (other - 1) * dim[1]
  gaps <- function(values, scale) (values[at] - c(values)) / scale
  obs <- c(s$in_game) * c(
    gaps(s$x, 20 * sqrt(2)), gaps(s$y, 20 * sqrt(2)), gaps(s$speed, 1),
    gaps(s$acceleration, 1), gaps(s$direction, 2 * pi), other <= 5, other > 0,
    rep(time / 500, prod(dim))
  )
  obs[is.na(obs)] <- 0
  array(obs, c(dim, 71))
}
