skip_on_cran_without_gpu()

test_on_devices("a rollout's episodes, log and record tell one story", {
  env <- new_race(6, device, list(episode_length = 12), seed = 3)
  env$reset(list(x = matrix(17.5 + 1:6 / 4, 6, 10)))
  twin <- new_race(6, device, list(episode_length = 12))
  twin$restore(env$snapshot())
  run <- env$rollout(
    40,
    log = 6:1, record = function(x, terminated) list(top = max(x), terminated)
  )
  expect_identical(unclass(twin$rollout(40))[1:4], unclass(run)[1:4])

  log <- run$log
  expect_named(
    log, c("env", "episode", "time", "agent", "x", "lead", "action", "reward")
  )
  steps <- log[log$time > 0, ]
  earlier <- log[which(log$time > 0) - 10, ]
  expect_identical(nrow(steps), 6L * 40L * 10L)
  expect_identical(steps$x, earlier$x + (steps$action - 2))
  expect_identical(steps$reward, earlier$x)
  expect_true(all(is.na(log$action[log$time == 0])))

  episodes <- as.data.frame(run)
  sums <- aggregate(cbind(reward, n = 1) ~ agent + episode + env, steps, sum)
  both <- merge(episodes, sums)
  expect_identical(nrow(both), length(run$returns))
  expect_equal(both$return, both$reward)
  expect_equal(both$length, both$n)
  expect_setequal(run$terminated, c(TRUE, FALSE))
  expect_identical(sum(run$record$value2), sum(run$terminated))

  by_env <- run$record[order(run$record$env), ]
  expect_identical(by_env$top, steps$lead[steps$agent == 1])
  expect_identical(by_env$time, steps$time[steps$agent == 1])
  expect_output(print(run), "40 steps of 6 environments.*\\$record \\(240 rows")
})

test_on_devices("a policy sees its agent's observation, and may change", {
  env <- new_race(3, device)
  goal <- 4
  policy <- function(obs, i) if (i == 1) 2 else if (obs[1] < goal) 3 else 1
  start <- env$pull("x")
  env$rollout(20, policy)
  expect_identical(env$pull("x")[, 1], start[, 1])
  expect_lte(max(abs(env$pull("x")[, -1] - 4)), 1)
  goal <- 8
  env$rollout(20, policy)
  expect_lte(max(abs(env$pull("x")[, -1] - 8)), 1)

  expect_warning(env$rollout(0, function(x) 1), "gets the observation, not `x`")
  expect_error_of(
    env$rollout(5, function(obs, i, time) if (i == 4 && time == 42) 0 else 1),
    "kernel",
    "`policy` fails for agent 4 of environment 1, at time 42.*is 0.*1 to 3"
  )
  expect_error_of(env$step(1), "environment", "middle of a step")
  expect_error_of(env$reset(which = 1), "environment", "middle of a step")
  env$reset()
  expect_identical(env$rollout(3)$lengths, integer())
})

test_on_devices("episodes beyond the room for them are all kept, in order", {
  model <- cuda_env_spec(
    1000, 3, list(), per_agent(function(i, pay) list(reward = i * pay)),
    config = list(pay = 1)
  )
  n_envs <- if (device == "cpu") 1000 else 8000
  lengths <- rep_len(1:4, n_envs)
  config <- list(pay = seq_len(n_envs), episode_length = lengths)
  run <- cuda_env(model, n_envs, config, TRUE, device)$rollout(7)
  envs <- rep(seq_len(n_envs), 7 %/% lengths)
  expect_identical(run$envs, envs)
  expect_identical(run$lengths, lengths[envs])
  expect_identical(
    run$returns[, c(1, 1000)], outer(envs * lengths[envs], c(1, 1000))
  )
})

test_on_devices("state of every shape is logged and drawn", {
  grass <- matrix(1:6, 2)
  model <- cuda_env_spec(
    2, 4,
    list(
      agent = list(x = c(1, 2), y = 0, bag = rbind(1:2, 3:4)),
      env = list(stock = c(cod = 5, hake = 6), table = grass),
      cell = list(grass = grass)
    ),
    per_cell(function(i, grass) list(grass = grass[i] + 10L))
  )
  env <- cuda_env(model, 2, device = device)
  run <- env$rollout(1, log = 2, record = function(stock) stock)
  last <- run$log[run$log$time == 1, ]
  expect_identical(c(last$bag_1, last$bag_2), c(1L, 3L, 2L, 4L))
  expect_identical(last$stock_hake, c(6, 6))
  expect_identical(unname(unlist(last[1, paste0("table_", 1:6)])), 1:6)
  cells <- run$cells[run$cells$time == 1, ]
  expect_identical(cells$grass, grass[cbind(cells$i, cells$j)] + 10L)
  expect_named(run$record, c("step", "env", "time", "cod", "hake"))
  expect_identical(env$pull("grass")[2, , ], grass + 10L)

  expect_match(
    labels_drawn(env, env = 2), "grass: 11.*Environment 2 at time 1",
    useBytes = TRUE
  )
  expect_match(
    labels_drawn(run, state = "bag_1"), "bag_1.*episode 1", useBytes = TRUE
  )
  run$log <- NULL
  expect_match(labels_drawn(run), "cod.*hake", useBytes = TRUE)
  expect_argument_error(plot(env, state = "z"), "`state` must be among")
})

test_on_devices("the short launches under a watchdog give the same results", {
  outcome <- function(auto_reset) {
    env <- new_race(5, device, list(episode_length = 3:7), auto_reset)
    list(env$rollout(20, log = 2, record = function(lead) lead), env$snapshot())
  }
  whole <- lapply(c(TRUE, FALSE), outcome)
  package <- asNamespace("rcudaenv")
  unlockBinding("cpp_has_watchdog", package)
  rlang::local_bindings(cpp_has_watchdog = \(device) TRUE, .env = package)
  expect_identical(lapply(c(TRUE, FALSE), outcome), whole)
})
