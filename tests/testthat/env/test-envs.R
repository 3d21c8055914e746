skip_on_cran_without_gpu()

for (episode in recorded_episodes()) {
  test_on_devices(paste("the recorded episode", episode$case, "replays"), {
    n_envs <- 3
    for_all <- function(x) {
      array(rep(x, each = n_envs), c(n_envs, dim(x) %||% length(x)))
    }
    at <- function(x, t) {
      if (length(dim(x)) == 3) array(x[t, , ], dim(x)[-1]) else x[t, ]
    }
    env <- cuda_env(episode$env, n_envs, episode$config, FALSE, device)
    env$reset(lapply(episode$initial_state, for_all))
    tolerance <- episode$tolerance$abs
    expect_within(env$pull("obs"), for_all(episode$initial_obs), tolerance)

    names <- c(
      names(episode$state), "obs", "rewards", "terminated", "truncated"
    )
    is_discrete <- !is.null(env$spec$actions$n)
    seen <- lapply(seq_len(episode$n_steps), function(t) {
      env$step(for_all(at(episode$actions, t) + is_discrete))
      sapply(names, env$pull, simplify = FALSE)
    })
    over_time <- function(name) unlist(lapply(seen, `[[`, name))
    expected <- c(episode$state, episode[c("obs", "rewards")])
    for (name in names(expected)) {
      rows <- lapply(seq_along(seen), \(t) for_all(at(expected[[name]], t)))
      expect_within(over_time(name), unlist(rows), tolerance, name)
    }
    done <- over_time("terminated") | over_time("truncated")
    expect_identical(done, rep(episode$done, each = n_envs))
    if (!is.null(episode$terminated)) {
      expect_identical(
        over_time("terminated"), rep(episode$terminated, each = n_envs)
      )
    }
  })
}

test_on_devices("episodes start as the rules say", {
  withr::local_seed(1)
  env <- cuda_env("CartPole-v1", 2000, device = device)
  expect_gt(ks.test(env$pull("theta"), "punif", -0.05, 0.05)$p.value, 0.001)

  env <- cuda_env(
    "TagGridWorld", 2, list(grid_length = c(5, 8)), device = device
  )
  expect_identical(env$pull("x"), cbind(matrix(c(2L, 4L), 2, 4), 0L))
})

test_on_devices("over 1,024 agents see their nearest, and all tags count", {
  withr::local_seed(1)
  config <- list(
    num_taggers = 2, num_runners = 1100, num_other_agents_observed = 4
  )
  env <- cuda_env(
    "TagContinuous", 2, config, auto_reset = FALSE, device = device
  )
  expect_setequal(round(env$pull("direction") / (pi / 2)), 0:3)

  # Whole numbers give many exact ties, also beyond the walls.
  places <- function() matrix(sample(-2:22, 2 * 1102, TRUE), 2)
  x <- places()
  y <- places()
  in_game <- cbind(1, 1, matrix(rbinom(2 * 1100, 1, 0.8), 2))
  env$reset(list(x = x, y = y, in_game = in_game))
  nearest_dx <- function(i) {
    others <- setdiff(which(in_game[2, ] == 1), i)
    squares <- (x[2, others] - x[2, i])^2 + (y[2, others] - y[2, i])^2
    (x[2, others[order(squares)[1:4]]] - x[2, i]) * in_game[2, i]
  }
  expected <- t(sapply(1:1102, nearest_dx)) / (20 * sqrt(2))
  expect_within(env$pull("obs")[2, , 1:4], expected, 1e-6)

  env$reset(list(x = 3, y = 3))
  env$step(1)
  expect_identical(env$pull("rewards")[1, ], c(11000, 0, rep(-10, 1100)))
  expect_identical(env$pull("terminated"), c(TRUE, TRUE))
})

test_on_devices("the tag games agree with plain R under random play", {
  withr::local_seed(2)
  config <- list(
    num_taggers = 3, num_runners = 37, grid_length = c(4, 9.5),
    tagging_distance = 0.1, episode_length = 6, num_other_agents_observed = 35
  )
  expect_agrees_with_r(
    "TagContinuous", config = config, steps = 8, device = device
  )
  config <- list(num_taggers = 40, grid_length = 3)
  expect_agrees_with_r(
    "TagGridWorld", config = config, steps = 5, device = device
  )
})

test_that("wrong names and settings are named", {
  expect_argument_error(
    cuda_env("CartPole", 1), 'not the text "CartPole".*CartPole-v1'
  )
  expect_argument_error(cuda_env("CartPole-v1", 0), "`n_envs` must be a whole")
  refuses <- function(name, config, pattern) {
    expect_argument_error(cuda_env(name, 2, config), pattern)
  }
  refuses("Pendulum-v1", list(gravity = 1), "no setting `gravity`.*`g`")
  refuses(
    "Pendulum-v1", list(g = 1:3), "`g` must have one value, or one for each"
  )
  refuses("Pendulum-v1", list(g = NA_real_), "`g` must be finite")
  refuses("Pendulum-v1", list(g = "10"), "`g` must be numeric")
  refuses("Pendulum-v1", list(episode_length = 0), "`episode_length` must")
  refuses("TagGridWorld", list(grid_length = 2.5), "`grid_length` must")
  refuses("TagGridWorld", list(num_taggers = 1:2), "`num_taggers` must")
  refuses("TagContinuous", list(agent_type = c(0, 2)), "1 or 0 for each agent")
  refuses(
    "TagContinuous", list(agent_type = 0:1, num_runners = 3), "must be 1, as in"
  )
})

test_that("a built-in specification keeps the settings that shaped it", {
  config <- list(num_taggers = 2, grid_length = 6)
  spec <- cuda_env("TagGridWorld", 1, config)$spec
  expect_identical(cuda_env(spec, 1)$pull("x"), cbind(3L, 3L, 0L))
  expect_argument_error(cuda_env(spec, 1, list(num_taggers = 9)), "built into")
})
