# Gymnasium's five classic control problems. With one agent, each state is one
# number.

classic_control <- function(state, episode_length, actions, start, move,
                            ends = NULL, observe, config = list()) {
  cuda_env_spec(
    n_agents = 1, episode_length = episode_length, config = config,
    state = list(agent = rlang::rep_named(state, list(0))),
    actions = actions, reset = per_agent(start),
    step = c(list(per_agent(move)), if (!is.null(ends)) list(per_env(ends))),
    observe = observe
  )
}

cart_pole <- function(config) {
  classic_control(
    c("x", "x_dot", "theta", "theta_dot"), 500, discrete_actions(2),
    start = function() {
      z <- stats::runif(4, -0.05, 0.05)
      list(x = z[1], x_dot = z[2], theta = z[3], theta_dot = z[4])
    },
    move = function(x, x_dot, theta, theta_dot, action) {
      force <- c(-10, 10)[action]
      push <- (force + 0.05 * theta_dot^2 * sin(theta)) / 1.1
      spin <- (9.8 * sin(theta) - cos(theta) * push) /
        (0.5 * (4 / 3 - 0.1 * cos(theta)^2 / 1.1))
      list(
        x = x + 0.02 * x_dot,
        x_dot = x_dot + 0.02 * (push - 0.05 * spin * cos(theta) / 1.1),
        theta = theta + 0.02 * theta_dot,
        theta_dot = theta_dot + 0.02 * spin,
        reward = 1
      )
    },
    ends = function(x, theta) {
      list(terminated = abs(x) > 2.4 || abs(theta) > pi / 15)
    },
    observe = function(x, x_dot, theta, theta_dot) c(x, x_dot, theta, theta_dot)
  )
}

# A saved specification takes along copies of helpers such as these, so they may
# call only base R.
clamp_to <- function(x, lower, upper) min(max(x, lower), upper)

wrap_angle <- function(angle) angle - 2 * pi * floor(angle / (2 * pi) + 0.5)

pendulum <- function(config) {
  classic_control(
    c("theta", "theta_dot"), 200, continuous_actions(-2, 2),
    config = list(g = 10),
    start = function() {
      list(theta = stats::runif(1, -pi, pi), theta_dot = stats::runif(1, -1, 1))
    },
    move = function(theta, theta_dot, action, g) {
      torque <- clamp_to(action, -2, 2)
      cost <- wrap_angle(theta)^2 + 0.1 * theta_dot^2 + 0.001 * torque^2
      speed <- theta_dot + 0.05 * (1.5 * g * sin(theta) + 3 * torque)
      speed <- clamp_to(speed, -8, 8)
      list(theta = theta + 0.05 * speed, theta_dot = speed, reward = -cost)
    },
    observe = function(theta, theta_dot) c(cos(theta), sin(theta), theta_dot)
  )
}

acrobot <- function(config) {
  # The time derivatives of `z`, which has the two angles and their speeds.
  derivatives <- function(z, torque) {
    inertia <- 3.5 + cos(z[2])
    coupling <- 1.25 + 0.5 * cos(z[2])
    outer <- 4.9 * sin(z[1] + z[2])
    inner <- 14.7 * sin(z[1]) + outer - (0.5 * z[4]^2 + z[3] * z[4]) * sin(z[2])
    second <- torque + inner * coupling / inertia -
      0.5 * z[3]^2 * sin(z[2]) - outer
    second <- second / (1.25 - coupling^2 / inertia)
    c(z[3], z[4], -(coupling * second + inner) / inertia, second)
  }
  is_up <- function(first, second) -cos(first) - cos(first + second) > 1
  classic_control(
    c("theta1", "theta2", "theta1_dot", "theta2_dot"), 500, discrete_actions(3),
    start = function() {
      z <- stats::runif(4, -0.1, 0.1)
      list(theta1 = z[1], theta2 = z[2], theta1_dot = z[3], theta2_dot = z[4])
    },
    move = function(theta1, theta2, theta1_dot, theta2_dot, action) {
      z <- c(theta1, theta2, theta1_dot, theta2_dot)
      k1 <- derivatives(z, action - 2)
      k2 <- derivatives(z + 0.1 * k1, action - 2)
      k3 <- derivatives(z + 0.1 * k2, action - 2)
      k4 <- derivatives(z + 0.2 * k3, action - 2)
      z <- z + 0.2 / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
      angles <- wrap_angle(z[1:2])
      list(
        theta1 = angles[1], theta2 = angles[2],
        theta1_dot = clamp_to(z[3], -4 * pi, 4 * pi),
        theta2_dot = clamp_to(z[4], -9 * pi, 9 * pi),
        reward = if (is_up(angles[1], angles[2])) 0 else -1
      )
    },
    ends = function(reward) list(terminated = reward == 0),
    observe = function(theta1, theta2, theta1_dot, theta2_dot) {
      c(
        cos(theta1), sin(theta1), cos(theta2), sin(theta2), theta1_dot,
        theta2_dot
      )
    }
  )
}

mountain_car <- function(config) {
  car_in_valley(
    200, discrete_actions(3),
    goal = 0.5,
    push = function(action) 0.001 * (action - 2),
    reward = function(action, has_arrived) -1
  )
}

mountain_car_continuous <- function(config) {
  car_in_valley(
    999, continuous_actions(-1, 1),
    goal = 0.45,
    push = function(action) 0.0015 * clamp_to(action, -1, 1),
    reward = function(action, has_arrived) 100 * has_arrived - 0.1 * action^2
  )
}

car_in_valley <- function(episode_length, actions, goal, push, reward) {
  has_arrived <- function(position, velocity) position >= goal && velocity >= 0
  classic_control(
    c("position", "velocity"), episode_length, actions,
    start = function() list(position = stats::runif(1, -0.6, -0.4)),
    move = function(position, velocity, action) {
      velocity <- velocity + push(action) - 0.0025 * cos(3 * position)
      velocity <- clamp_to(velocity, -0.07, 0.07)
      position <- clamp_to(position + velocity, -1.2, 0.6)
      if (position == -1.2 && velocity < 0) velocity <- 0
      list(
        position = position, velocity = velocity,
        reward = reward(action, has_arrived(position, velocity))
      )
    },
    ends = function(position, velocity) {
      list(terminated = has_arrived(position, velocity))
    },
    observe = function(position, velocity) c(position, velocity)
  )
}
