train_seeded <- function(env, ..., seed = 1) {
  withr::with_seed(seed, cuda_train(env, ..., progress = FALSE))
}

# All but its timings.
lasting_parts <- function(run) {
  run$history$steps_per_second <- NULL
  unclass(run)[setdiff(sort(names(run)), "phases")]
}

# Three walkers, who leave at a wall. It ends when the first does, or in time.
walkers <- function(actions, ...) {
  cuda_env_spec(
    3, 5, list(agent = list(x = 0, inside = TRUE)),
    actions = actions, ...,
    reset = per_agent(function() list(x = rnorm(1))),
    step = list(
      per_agent(function(i, x, inside, action) {
        to <- x[i] + rnorm(1) + 0.3 * (action[i, 1] - action[i, 2])
        list(x = to, inside = inside[i] && abs(to) < 2, reward = 1 + to)
      }),
      per_env(function(inside) list(terminated = !inside[1]))
    ),
    observe = function(i, x, time) c(x[i], x[1], time / 5),
    active = function(i, inside) inside[i]
  )
}

masked_walkers <- function() {
  walkers(discrete_actions(c(3, 2)), action_mask = function(i, x) {
    c(TRUE, x[i] > 0, TRUE, TRUE, i != 2)
  })
}

# The next iteration's rollout, advantages and first gradient, as the device has
# them: each is `[step, row, ...]`.
next_batch <- function(env, run) {
  self <- env_state(env)
  session <- new_session(self, run)
  on.exit(end_session(session))
  session$updates <- 1
  take_iteration(session, learning_rate = 0, entropy = run$settings$entropy)
  learner <- session$learners[[1]]
  arrays <- lapply(Filter(Negate(is.null), learner$arrays), as.vector)
  by_step <- function(x, width = 1) {
    x <- array(x, c(width, learner$rows, length(x) / width / learner$rows))
    drop(aperm(x))
  }
  list(
    seen = by_step(arrays$obs, run$features),
    taken = by_step(arrays$actions, 2),
    allowed = if (!is.null(arrays$masks)) by_step(arrays$masks, 5),
    active = by_step(arrays$flags) %% 2 == 1, values = by_step(arrays$values),
    log_densities = by_step(arrays$log_densities),
    advantages = by_step(arrays$advantages), scales = arrays$scales,
    gradient = shaped_weights(arrays$gradient, learner$positions)
  )
}

train_walkers <- function(env, ..., policies = list(first = 1, others = 2:3)) {
  train_seeded(env, steps = 7, hidden = c(5, 7), policies = policies, ...)
}
