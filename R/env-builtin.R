# The list of built-in environments.

# nolint start: line_length_linter.
#' The built-in environments
#'
#' These names can be the `spec` of [cuda_env()]. Each is a [cuda_env_spec()],
#' which `env$spec` shows. Tests replay episodes that were recorded from
#' WarpDrive and from Gymnasium 1.2.3. Unlike there, actions count from 1.
#'
#' Every one has the setting `episode_length`. Numbers may differ from replica
#' to replica, except those that decide the size of an array.
#'
#' @section `"TagGridWorld"`:
#' Taggers chase one runner, the last agent, on a board whose `x` and `y` go
#' from 0 to `grid_length`. They start in the middle, and the runner at 0, 0.
#' Actions 1 to 5 stay, or move to `x + 1`, `x - 1`, `y + 1` or `y - 1`. The
#' episode ends when a tagger is on the runner's cell.
#'
#' | Setting | Default | |
#' |---|---|---|
#' | `num_taggers`, `grid_length`, `episode_length` | 4, 10, 100 | |
#' | `wall_hit_penalty` | 0.1 | Subtracted for a move off the board, which isn't made |
#' | `tag_reward_for_tagger`, `tag_penalty_for_runner` | 10, 2 | At the catch, every tagger gains the first, and the runner loses the second |
#' | `step_cost_for_tagger` | 0.01 | At other steps, taggers lose it and the runner gains it |
#' | `use_full_observation` | `TRUE` | |
#'
#' Positions are observed as fractions of `grid_length`, and the time as one of
#' `episode_length`. A full observation has all `x`, all `y`, who is the runner,
#' who is the agent itself, and the time. A partial one has its own `x` and `y`,
#' those of the nearest opponent, whether it is the runner, and the time.
#'
#' @section `"TagContinuous"`:
#' Taggers chase runners in a square. The state is `x`, `y`, `speed`,
#' `direction` and `acceleration` as floats, `in_game` as 1 or 0, and
#' `was_in_game`, which is that before the last step. Agents start at rest,
#' anywhere, facing along an axis.
#'
#' An action has two components, which change the acceleration and the
#' direction. In each, 1 is no change, and the others are evenly spaced from the
#' least change to the greatest. A runner within reach of a tagger is tagged by
#' the nearest. The episode ends when no runner is left.
#'
#' | Setting | Default | |
#' |---|---|---|
#' | `num_taggers`, `num_runners` | 5, 100 | |
#' | `agent_type` | Taggers first | 1 for each tagger and 0 for each runner |
#' | `grid_length`, `episode_length` | 20, 500 | |
#' | `max_speed`, `skill_level_tagger`, `skill_level_runner` | 1, 1, 1 | The speed limit is the first times the skill |
#' | `min_acceleration`, `max_acceleration`, `num_acceleration_levels` | -0.1, 0.1, 20 | |
#' | `min_turn`, `max_turn`, `num_turn_levels` | -2.356, 2.356, 20 | Radians |
#' | `tagging_distance` | 0.02 | As a fraction of `grid_length` |
#' | `use_full_observation`, `num_other_agents_observed` | `FALSE`, 10 | |
#' | `runner_exits_game_after_tagged` | `TRUE` | |
#' | `tag_reward_for_tagger`, `tag_penalty_for_runner` | 10, -10 | All rewards and penalties are added |
#' | `step_reward_for_runner`, `step_penalty_for_tagger`, `edge_hit_penalty` | 0, 0, 0 | |
#' | `end_of_game_reward_for_runner` | 1 | For those left at the time limit |
#'
#' An observation has slots for all other agents, or for the nearest that are in
#' the game. It lists their `x`, then their `y`, speed, acceleration and
#' direction, each relative to the agent's own and scaled to about 1. Then come
#' their types, whether they are in the game, and the time as a fraction. A tag
#' shows in observations one step later.
#'
#' @section Classic control:
#' These have one agent, and Gymnasium's dynamics, starts and rewards.
#'
#' | Name | State | Observation | Actions | Steps |
#' |---|---|---|---|---|
#' | `"CartPole-v1"` | `x`, `x_dot`, `theta`, `theta_dot` | The state | 1 pushes left, 2 right | 500 |
#' | `"Pendulum-v1"` | `theta`, `theta_dot` | Cosine, sine, `theta_dot` | A torque from -2 to 2 | 200 |
#' | `"Acrobot-v1"` | `theta1`, `theta2`, `theta1_dot`, `theta2_dot` | Cosine and sine of each angle, both speeds | 1 to 3, for torques -1, 0, 1 | 500 |
#' | `"MountainCar-v0"` | `position`, `velocity` | The state | 1 to 3, for left, none, right | 200 |
#' | `"MountainCarContinuous-v0"` | `position`, `velocity` | The state | A push from -1 to 1 | 999 |
#'
#' `"Pendulum-v1"` has the setting `g`, which is 10.
#'
#' @references Lan, T., Srinivasa, S., Wang, H. and Zheng, S. (2022). WarpDrive:
#'   fast end-to-end deep multi-agent reinforcement learning on a GPU. *Journal
#'   of Machine Learning Research* 23.
#' @examples
#' env <- cuda_env("TagGridWorld", n_envs = 100, config = list(grid_length = 5))
#' env
#' colMeans(env$rollout(200)$returns)
#' @name cuda_envs
NULL
# nolint end

# Returns the `spec`, and the `config` that is left to apply to it. A maker
# takes the user's `config`, and names as `fixed` the settings that shaped its
# result.
built_in_env <- function(name, config) {
  makers <- list(
    "TagGridWorld" = tag_grid_world, "TagContinuous" = tag_continuous,
    "CartPole-v1" = cart_pole, "Pendulum-v1" = pendulum,
    "Acrobot-v1" = acrobot, "MountainCar-v0" = mountain_car,
    "MountainCarContinuous-v0" = mountain_car_continuous
  )
  if (!is_string(name) || !name %in% names(makers)) {
    abort_argument(c(
      "{.arg spec} must be a {.fn cuda_env_spec} or the name of a built-in
       environment, not {describe(name)}.",
      i = "Those are {.val {names(makers)}}."
    ))
  }
  config <- check_named_list(config, "config")
  for (setting in names(config)) {
    x <- config[[setting]]
    if (is_numbers(x) && !all(is.finite(x))) {
      abort_argument("The setting {.code {setting}} must be finite.")
    }
  }
  spec <- makers[[name]](config)
  spec$name <- as.vector(name)
  scalars <- names(Filter(function(x) is_numbers(x) && length(x) == 1, config))
  own <- intersect(scalars, names(spec$config))
  spec$config[own] <- config[own]
  list(spec = spec, config = config[setdiff(names(config), spec$fixed)])
}
