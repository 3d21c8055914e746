tag_grid_world <- function(config) {
  defaults <- list(
    num_taggers = 4, grid_length = 10, wall_hit_penalty = 0.1,
    tag_reward_for_tagger = 10, tag_penalty_for_runner = 2,
    step_cost_for_tagger = 0.01, use_full_observation = TRUE
  )
  settings <- with_defaults(config, c(defaults, episode_length = 100))
  runner <- check_size(settings$num_taggers, "num_taggers", max_items - 1) + 1L
  check_flag(settings$use_full_observation, "use_full_observation")
  check_setting(
    settings, "grid_length", function(x) x >= 1 & x <= 1e9 & x == trunc(x),
    "a whole number from 1 to 1e9"
  )

  start <- function(i, grid_length) {
    place <- if (i == runner) 0 else floor(grid_length / 2)
    list(x = place, y = place)
  }
  move <- function(i, x, y, action, grid_length, wall_hit_penalty) {
    to_x <- x[i] + (action[i] == 2) - (action[i] == 3)
    to_y <- y[i] + (action[i] == 4) - (action[i] == 5)
    is_off <- to_x < 0 | to_y < 0 | to_x > grid_length | to_y > grid_length
    if (is_off) list(reward = -wall_hit_penalty) else list(x = to_x, y = to_y)
  }
  catch <- function(x, y) {
    list(terminated = any(x[-runner] == x[runner] & y[-runner] == y[runner]))
  }
  pay <- function(i, reward, terminated, tag_reward_for_tagger,
                  tag_penalty_for_runner, step_cost_for_tagger) {
    gain <- if (i == runner) {
      if (terminated) -tag_penalty_for_runner else step_cost_for_tagger
    } else {
      if (terminated) tag_reward_for_tagger else -step_cost_for_tagger
    }
    list(reward = reward[i] + gain)
  }
  see_all <- function(i, x, y, time, grid_length, episode_length) {
    agents <- seq_along(x)
    c(
      x / grid_length, y / grid_length, agents == runner, agents == i,
      time / episode_length
    )
  }
  see_nearest <- function(i, x, y, time, grid_length, episode_length) {
    other <- runner
    if (i == runner) {
      other <- which.min((x[-runner] - x[i])^2 + (y[-runner] - y[i])^2)
    }
    places <- c(x[i], y[i], x[other], y[other])
    c(places / grid_length, i == runner, time / episode_length)
  }

  spec <- cuda_env_spec(
    n_agents = runner, episode_length = 100, config = defaults,
    state = list(agent = list(x = 0L, y = 0L)), actions = discrete_actions(5),
    reset = per_agent(start),
    step = list(per_agent(move), per_env(catch), per_agent(pay)),
    observe = if (settings$use_full_observation) see_all else see_nearest
  )
  spec$fixed <- c("num_taggers", "use_full_observation")
  spec$roles <- tag_roles(seq_len(runner) < runner)
  spec
}

tag_roles <- function(is_tagger) {
  factor(ifelse(is_tagger, "tagger", "runner"), c("tagger", "runner"))
}
