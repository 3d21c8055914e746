# WarpDrive's two games of tag.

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

tag_continuous <- function(config) {
  settings <- tag_settings(config)
  types <- settings$agent_type
  taggers <- which(types == 1)

  start <- function(grid_length) {
    place <- stats::runif(2, 0, grid_length)
    list(
      x = place[1], y = place[2], direction = (sample.int(4, 1) - 1) * pi / 2
    )
  }

  move <- function(i, x, y, speed, direction, acceleration, in_game, action,
                   agent_type, grid_length, max_speed, skill_level_tagger,
                   skill_level_runner, min_acceleration, max_acceleration,
                   num_acceleration_levels, min_turn, max_turn, num_turn_levels,
                   edge_hit_penalty, step_penalty_for_tagger,
                   step_reward_for_runner) {
    if (in_game[i] == 0) {
      return(list(speed = 0, direction = 0, acceleration = 0, was_in_game = 0))
    }
    is_tagger <- agent_type[i] == 1
    limit <- max_speed *
      (if (is_tagger) skill_level_tagger else skill_level_runner)
    heading <- direction[i] +
      action_change(action[i, 2], min_turn, max_turn, num_turn_levels)
    heading <- heading - 2 * pi * floor(heading / (2 * pi))
    push <- acceleration[i] + action_change(
      action[i, 1], min_acceleration, max_acceleration, num_acceleration_levels
    )
    pace <- clamp_to(speed[i] + push, 0, limit)
    to <- c(x[i], y[i]) + pace * c(cos(heading), sin(heading))
    list(
      x = clamp_to(to[1], 0, grid_length), y = clamp_to(to[2], 0, grid_length),
      speed = pace, direction = heading, was_in_game = 1,
      acceleration = if (at_speed_limit(pace, limit)) 0 else push,
      reward = edge_hit_penalty * any(to < 0 | to > grid_length) +
        (if (is_tagger) step_penalty_for_tagger else step_reward_for_runner)
    )
  }

  tag <- function(i, x, y, in_game, reward, time, agent_type, grid_length,
                  episode_length, tagging_distance, tag_reward_for_tagger,
                  tag_penalty_for_runner, runner_exits_game_after_tagged,
                  end_of_game_reward_for_runner) {
    if (agent_type[i] == 1 || in_game[i] == 0) {
      return(NULL)
    }
    squares <- (x[taggers] - x[i])^2 + (y[taggers] - y[i])^2
    is_tagged <- sqrt(min(squares)) < tagging_distance * grid_length
    stays <- !(is_tagged && runner_exits_game_after_tagged)
    list(
      in_game = stays,
      reward = reward[i] + is_tagged * tag_penalty_for_runner +
        (stays && time == episode_length) * end_of_game_reward_for_runner,
      reward = if (is_tagged) {
        add_at(tag_reward_for_tagger, taggers[which.min(squares)])
      }
    )
  }

  ends <- function(in_game, agent_type) {
    list(terminated = sum(in_game * (1 - agent_type)) == 0)
  }

  motion <- c("x", "y", "speed", "direction", "acceleration")
  state <- c(rlang::rep_named(motion, list(0)), in_game = 1L, was_in_game = 1L)
  fixed <- c(
    "agent_type", "num_taggers", "num_runners", "num_acceleration_levels",
    "num_turn_levels", "use_full_observation", "num_other_agents_observed"
  )
  defaults <- tag_defaults()
  defaults[fixed] <- settings[fixed]
  spec <- cuda_env_spec(
    n_agents = length(types), episode_length = 500, config = defaults,
    state = list(agent = state), types = rlang::rep_named(motion, "float"),
    actions = discrete_actions(
      c(settings$num_acceleration_levels, settings$num_turn_levels) + 1
    ),
    reset = per_agent(start),
    step = list(per_agent(move), per_agent(tag), per_env(ends)),
    observe = tag_observation, active = function(i, in_game) in_game[i] != 0
  )
  sees_all <- settings$use_full_observation
  spec$tag_neighbours <- if (sees_all) 0 else settings$num_other_agents_observed
  spec$roles <- tag_roles(types == 1)
  spec$fixed <- fixed
  spec
}

action_change <- function(action, least, most, levels) {
  if (action == 1) {
    0
  } else {
    least + (action - 2) * (most - least) / max(levels - 1, 1)
  }
}

at_speed_limit <- function(speed, limit) speed <= 0 || speed >= limit

tag_defaults <- function() {
  list(
    num_taggers = 5, num_runners = 100, agent_type = NULL, grid_length = 20,
    max_speed = 1, skill_level_tagger = 1, skill_level_runner = 1,
    min_acceleration = -0.1, max_acceleration = 0.1,
    num_acceleration_levels = 20, min_turn = -2.356, max_turn = 2.356,
    num_turn_levels = 20, tagging_distance = 0.02, use_full_observation = FALSE,
    num_other_agents_observed = 10, runner_exits_game_after_tagged = TRUE,
    edge_hit_penalty = 0, tag_reward_for_tagger = 10,
    tag_penalty_for_runner = -10, step_penalty_for_tagger = 0,
    step_reward_for_runner = 0, end_of_game_reward_for_runner = 1
  )
}

tag_settings <- function(config) {
  settings <- with_defaults(config, c(tag_defaults(), episode_length = 500))
  types <- settings$agent_type
  if (!is.null(types)) {
    check_setting(
      settings, "agent_type", \(x) x %in% 0:1, "1 or 0 for each agent"
    )
    counts <- list(num_taggers = sum(types == 1), num_runners = sum(types == 0))
    for (name in intersect(names(counts), names(config))) {
      count <- counts[[name]]
      check_setting(
        settings, name, \(x) x == count, paste0(count, ", as in `agent_type`")
      )
    }
    settings[names(counts)] <- counts
  }
  taggers <- check_size(settings$num_taggers, "num_taggers", 65536)
  runners <- check_size(
    settings$num_runners, "num_runners", max_items - taggers
  )
  settings$agent_type <- as.double(types %||% rep(1:0, c(taggers, runners)))

  for (name in c("num_acceleration_levels", "num_turn_levels")) {
    check_size(settings[[name]], name, 1e6)
  }
  check_flag(settings$use_full_observation, "use_full_observation")
  if (!settings$use_full_observation) {
    check_size(
      settings$num_other_agents_observed, "num_other_agents_observed", 1000
    )
  }
  check_setting(settings, "grid_length", \(x) is.numeric(x) & x > 0, "positive")
  for (name in c(
    "max_speed", "skill_level_tagger", "skill_level_runner", "tagging_distance"
  )) {
    check_setting(settings, name, \(x) is.numeric(x) & x >= 0, "0 or more")
  }
  settings
}

# A device gets the observations of "TagContinuous" from the stage
# "observe_tag", which finds the nearest agents without comparing all pairs. The
# specification's `tag_neighbours` says how many each agent sees, or is 0 for
# all others.
tag_obs_size <- function(spec) {
  neighbours <- spec$tag_neighbours
  7 * (if (neighbours == 0) spec$n_agents - 1 else neighbours) + 1
}

# In the order of TagState, in agents/tag.h.
tag_observed_fields <- c(
  "x", "y", "speed", "direction", "acceleration", "in_game", "was_in_game",
  "agent_type", "grid_length", "max_speed"
)

# The same observations in plain R. Only cuda_env_check() runs this.
tag_observation <- function(i, x, y, speed, direction, acceleration, in_game,
                            was_in_game, time, agent_type, grid_length,
                            max_speed, episode_length, use_full_observation,
                            num_other_agents_observed) {
  is_seen <- (if (time == 0) in_game else was_in_game) == 1
  others <- seq_along(x)[-i]
  slots <- length(others)
  if (!use_full_observation) {
    slots <- num_other_agents_observed
    others <- others[is_seen[others] & is_seen[i]]
    by_distance <- order((x[others] - x[i])^2 + (y[others] - y[i])^2)
    others <- utils::head(others[by_distance], slots)
  }
  gaps <- function(values, scale) {
    is_seen[i] * (values[others] - values[i]) / scale
  }
  features <- matrix(0, slots, 7)
  features[seq_along(others), ] <- cbind(
    gaps(x, grid_length * sqrt(2)), gaps(y, grid_length * sqrt(2)),
    gaps(speed, max_speed + 1e-10), gaps(acceleration, max_speed + 1e-10),
    gaps(direction, 2 * pi), agent_type[others], is_seen[others]
  )
  c(features, is_seen[i] * time / episode_length)
}
