# The list of built-in environments.

# nolint start: line_length_linter.
#' The built-in environments
#'
#' You can give any of the names on this page as the `spec` of [cuda_env()].
#' Each stands for an ordinary [cuda_env_spec()], which you can see as
#' `env$spec`. The environments follow those of WarpDrive and Gymnasium 1.2.3,
#' and the package's tests replay episodes that were recorded from those
#' programs. One difference is that actions here count from 1.
#'
#' Every environment has the setting `episode_length`. A numeric setting can
#' have a different value in each replica, unless it determines the size of an
#' array.
#'
#' @section `"TagGridWorld"`:
#' Several taggers chase one runner, which is the last agent. They move on a
#' board whose coordinates `x` and `y` go from 0 to `grid_length`. The taggers
#' start in the middle, and the runner starts at (0, 0). Action 1 stays in
#' place, and actions 2 to 5 move to `x + 1`, `x - 1`, `y + 1` and `y - 1`. The
#' episode ends when a tagger is on the same cell as the runner.
#'
#' | Setting | Default | Meaning |
#' |---|---|---|
#' | `num_taggers`, `grid_length`, `episode_length` | 4, 10, 100 | |
#' | `wall_hit_penalty` | 0.1 | An agent that tries to leave the board stays in place, and loses this much |
#' | `tag_reward_for_tagger`, `tag_penalty_for_runner` | 10, 2 | When the runner is caught, every tagger gains the first, and the runner loses the second |
#' | `step_cost_for_tagger` | 0.01 | At every other step, each tagger loses this much, and the runner gains it |
#' | `use_full_observation` | `TRUE` | Whether an agent observes all the others |
#'
#' In an observation, positions are fractions of `grid_length`, and the time is
#' a fraction of `episode_length`. A full observation consists of every agent's
#' `x`, every agent's `y`, an indicator of which agent is the runner, an
#' indicator of which is the observer itself, and the time. A partial
#' observation consists of the agent's own `x` and `y`, those of its nearest
#' opponent, whether the agent is the runner, and the time.
#'
#' @section `"TagContinuous"`:
#' Taggers chase runners inside a square. Each agent has the state variables
#' `x`, `y`, `speed`, `direction` and `acceleration`, which are floats. It also
#' has `in_game`, which is 1 or 0, and `was_in_game`, which is the value of
#' `in_game` before the last step. Agents start at rest in random positions,
#' facing along one of the axes.
#'
#' An action has two components. The first changes the acceleration, and the
#' second changes the direction. In each, choice 1 means no change, and the
#' other choices are evenly spaced from the smallest change to the largest. A
#' runner that is within reach of any tagger is tagged by the nearest one. The
#' episode ends when no runner is left.
#'
#' | Setting | Default | Meaning |
#' |---|---|---|
#' | `num_taggers`, `num_runners` | 5, 100 | |
#' | `agent_type` | Taggers first | 1 for each tagger and 0 for each runner |
#' | `grid_length`, `episode_length` | 20, 500 | |
#' | `max_speed`, `skill_level_tagger`, `skill_level_runner` | 1, 1, 1 | An agent's speed limit is `max_speed` times its skill level |
#' | `min_acceleration`, `max_acceleration`, `num_acceleration_levels` | -0.1, 0.1, 20 | The changes of acceleration that an action can make |
#' | `min_turn`, `max_turn`, `num_turn_levels` | -2.356, 2.356, 20 | The changes of direction, in radians |
#' | `tagging_distance` | 0.02 | A tagger's reach, as a fraction of `grid_length` |
#' | `use_full_observation`, `num_other_agents_observed` | `FALSE`, 10 | Whether an agent observes all the others, and if not, how many |
#' | `runner_exits_game_after_tagged` | `TRUE` | |
#' | `tag_reward_for_tagger`, `tag_penalty_for_runner` | 10, -10 | Rewards and penalties are all added, so a penalty is negative |
#' | `step_reward_for_runner`, `step_penalty_for_tagger`, `edge_hit_penalty` | 0, 0, 0 | |
#' | `end_of_game_reward_for_runner` | 1 | For each runner that is still in the game at the time limit |
#'
#' An observation describes either all the other agents, or the nearest ones
#' that are in the game. It lists their values of `x`, and then their values of
#' `y`, speed, acceleration and direction. Each is relative to the observer's
#' own value, and is scaled to be about 1 in size. These are followed by the
#' agents' types, by whether they are in the game, and by the time as a fraction
#' of `episode_length`. When a runner is tagged, observations show that one step
#' later.
#'
#' @section Classic control:
#' These environments have one agent each. Their dynamics, initial states and
#' rewards are the same as in Gymnasium.
#'
#' | Name | State | Observation | Actions | Steps |
#' |---|---|---|---|---|
#' | `"CartPole-v1"` | `x`, `x_dot`, `theta`, `theta_dot` | The state | 1 pushes left, 2 right | 500 |
#' | `"Pendulum-v1"` | `theta`, `theta_dot` | Cosine, sine, `theta_dot` | A torque from -2 to 2 | 200 |
#' | `"Acrobot-v1"` | `theta1`, `theta2`, `theta1_dot`, `theta2_dot` | Cosine and sine of each angle, both speeds | 1 to 3, for torques -1, 0, 1 | 500 |
#' | `"MountainCar-v0"` | `position`, `velocity` | The state | 1 to 3, for left, none, right | 200 |
#' | `"MountainCarContinuous-v0"` | `position`, `velocity` | The state | A push from -1 to 1 | 999 |
#'
#' `"Pendulum-v1"` has the setting `g`, the acceleration of gravity, which is 10
#' by default.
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
