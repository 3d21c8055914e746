skip_on_cran_without_gpu()

test_on_devices("the defaults learn CartPole", {
  skip_on_cran()
  n_envs <- if (device == "cpu") 64 else 256
  env <- cuda_env("CartPole-v1", n_envs, device = device)
  run <- train_seeded(env)
  played <- withr::with_seed(1, cuda_evaluate(run, env, episodes = 300))
  expect_identical(played$episode, 1:300)
  expect_gt(mean(played$return), 475)
  expect_identical(played$return, as.double(played$length))
  expect_lt(mean(cuda_evaluate(run, env, random = "policy")$return), 30)
  expect_lt(run$history$return[1], 30)
  expect_identical(run$history$steps, n_envs * 32 * 1:200)
  expect_output(print(run), "PPO on CartPole-v1, 200 iterations.*return \\d+")
  expect_match(labels_drawn(run), "return.*value_loss", useBytes = TRUE)
})

test_on_devices("resuming gives the bits of an unbroken run", {
  new_env <- function() cuda_env(masked_walkers(), 70, device = device)
  rate <- data.frame(iteration = c(1, 9), value = c(0.01, 0))
  whole <- train_walkers(new_env(), iterations = 9, learning_rate = rate)
  path <- file.path(withr::local_tempdir(), "a b.rds")
  train_walkers(
    new_env(), iterations = 4, learning_rate = rate, checkpoint = path
  )
  expect_identical(
    list.files(dirname(path), all.files = TRUE, no.. = TRUE), "a b.rds"
  )
  withr::local_options(rcudaenv.threads = 1)
  rest <- train_seeded(new_env(), iterations = 5, resume = path, seed = 2)
  expect_identical(lasting_parts(rest), lasting_parts(whole))
  decayed <- train_walkers(
    new_env(), iterations = 9, learning_rate = c(0.01, 0)
  )
  expect_identical(decayed$policies, whole$policies)
  expect_warning(
    train_seeded(new_env(), iterations = 2, resume = whole), "is 0"
  )
})

test_on_devices("each policy plays as it predicts, and a frozen one stays", {
  env <- cuda_env(masked_walkers(), 3000, device = device)
  first <- train_walkers(env, iterations = 3, learning_rate = 0.03)
  policies <- list(first = cuda_policy(1, FALSE, from = first), others = 2:3)
  run <- train_walkers(
    env, iterations = 2, policies = policies, learning_rate = 0.03
  )
  expect_identical(run$policies$first$actor, first$policies$first$actor)
  expect_identical(is.na(run$history$entropy), c(TRUE, FALSE, TRUE, FALSE))

  env$reset(list(x = matrix(c(0.5, -1, 1), 3000, 3, byrow = TRUE)))
  chances <- predict(
    run, env$pull("obs"), "probabilities", mask = env$pull("action_mask")
  )[1, , ]
  expect_identical(chances == 0, !env$pull("action_mask")[1, , ])
  fractions <- function() {
    actions <- env$pull("actions")
    t(sapply(1:3, \(i) {
      c(tabulate(actions[, i, 1], 3), tabulate(actions[, i, 2], 2))
    })) /
      3000
  }
  start <- env$snapshot()
  env$rollout(1, run)
  expect_within(fractions(), chances, 0.03)
  env$restore(start)
  env$rollout(1)
  expect_within(fractions()[2, ], c(0.5, 0, 0.5, 1, 0), 0.03)

  played <- withr::with_seed(1, cuda_evaluate(run, env, 4, greedy = TRUE))
  withr::with_seed(1, env$reset())
  returns <- matrix(0, 4, 3)
  is_running <- rep(TRUE, 4)
  for (t in 1:5) {
    env$step(predict(run, env$pull("obs"), mask = env$pull("action_mask")))
    returns <- returns + is_running * env$pull("rewards")[1:4, ]
    is_running <- is_running & !env$pull("terminated")[1:4]
  }
  expect_equal(played$return, c(rbind(returns[, 1], rowMeans(returns[, 2:3]))))
  expect_identical(played$policy, rep(c("first", "others"), 4))
})

test_on_devices("a NaN stops the training, with the last good weights", {
  model <- cuda_env_spec(
    1, 100, list(), config = list(slip = 0), actions = discrete_actions(2),
    step = per_agent(function(time, slip, action) {
      if (time == 25 && slip == 2) stop("It broke.")
      list(reward = if (time == 25 && slip == 1) NaN else action)
    }),
    observe = function(time, slip) if (time == 25 && slip == 3) Inf else time
  )
  train <- function(slip, ...) {
    env <- cuda_env(model, 3, list(slip = c(0, slip, 0.5)), device = device)
    list(run = train_seeded(env, steps = 10, hidden = NULL, ...), env = env)
  }
  expected <- train(1, iterations = 2)$run$policies
  expect_warning(stopped <- train(1), "iteration 3 gave a NaN")
  expect_identical(stopped$run$policies, expected)
  expect_identical(stopped$env$pull("obs")[, 1, 1], rep(20, 3))
  expect_warning(stopped <- train(3), "iteration 3 gave a NaN")
  expect_identical(stopped$run$policies, expected)
  path <- withr::local_tempfile()
  error <- expect_error(train(2, checkpoint = path), "It broke")
  expect_identical(readRDS(path), error$run)
  expect_identical(error$run$policies, expected)
})

test_on_devices("A2C learns at any scale, and from active agents alone", {
  model <- cuda_env_spec(
    2, 4, list(agent = list(x = 0)),
    config = list(unit = 0.5), actions = discrete_actions(2),
    step = per_agent(function(i, x, action) {
      reward <- if (i == 2) NaN else action[i] == x[i] + 1
      list(x = rbinom(1, 1, 0.5), reward = reward)
    }),
    observe = function(i, x, unit) unit * x[i], active = function(i) i == 1
  )
  for (unit in c(1e-12, 1e25)) {
    env <- cuda_env(model, 32, list(unit = rep(unit, 32)), device = device)
    run <- train_seeded(
      env, "a2c",
      iterations = 150, steps = 8, hidden = 8, gamma = 0, learning_rate = 0.01
    )
    chances <- predict(run, cbind(c(0, unit)), "probabilities")
    expect_gt(min(diag(chances)), 0.95)
  }
})

test_on_devices("Ctrl-C returns a run that resumes bit for bit", {
  skip_on_cran()
  started <- withr::local_tempfile()
  child <- in_new_process(function(started, device) {
    env <- cuda_env("CartPole-v1", 256, device = device)
    train <- function(...) {
      set.seed(1)
      cuda_train(env, ...)
    }
    run <- train(iterations = 1e6, checkpoint = started, checkpoint_every = 2)
    stopped <- Sys.time()
    list(
      stopped = stopped, saved = readRDS(started), run = run,
      resumed = train(iterations = 1, resume = run),
      whole = train(iterations = run$iterations + 1)
    )
  }, started, device, run = callr::r_bg)
  expect_quick_interrupt(child, started)
  result <- child$get_result()
  expect_identical(result$saved, result$run)
  expect_identical(lasting_parts(result$resumed), lasting_parts(result$whole))
})

test_on_devices("a run of format 1 still opens", {
  saved <- readRDS(fixture("run-1.rds"))
  expect_equal(predict(saved$run, saved$obs, "probabilities"), saved$chances)
  env <- cuda_env("CartPole-v1", 8, device = device)
  expect_gt(mean(cuda_evaluate(saved$run, env, 16, greedy = TRUE)$return), 100)
  more <- train_seeded(env, iterations = 1, resume = saved$run)
  expect_identical(more$history$iteration, seq_len(saved$run$iterations + 1))
})

test_that("what can't be trained is named before it starts", {
  env <- cuda_env("CartPole-v1", 8)
  run <- readRDS(fixture("run-1.rds"))$run
  refuses <- function(pattern, ...) {
    expect_argument_error(cuda_train(env, ...), pattern)
  }
  refuses("no setting `lr`", lr = 1)
  refuses("no setting `epochs`", "a2c", epochs = 2)
  refuses("`gamma` must be from 0 to 1", gamma = 2)
  refuses("`learning_rate` must be", learning_rate = -1)
  refuses("`hidden` must be", hidden = 0)
  refuses("agent 1 has 2", policies = list(a = 1, b = 1))
  refuses("must be trainable", policies = cuda_policy(1, FALSE))
  refuses("keeps its `hidden`", resume = run, hidden = 3)
  refuses("format 2, from a newer", resume = `[[<-`(run, "format_version", 2))
  refuses("Can't read", resume = tempfile())
  refuses("folder that can be written", checkpoint = file.path(tempfile(), "x"))
  refuses("is no run", checkpoint = withr::local_tempfile(lines = "notes"))
  expect_argument_error(
    cuda_train(cuda_env("CartPole-v1", 9), resume = run), "8 environments"
  )
  expect_argument_error(
    cuda_train(new_race(1, "cpu", auto_reset = FALSE)), "auto_reset = TRUE"
  )
  expect_argument_error(
    new_race(1, "cpu")$rollout(1, run), "observes 4 numbers"
  )
  expect_argument_error(predict(run, 1:3), "4 elements along its last")

  local_room(NULL, 3e7)
  big <- cuda_env("CartPole-v1", 1000)
  error <- expect_error(
    cuda_train(big, steps = 1e4), class = "rcudaenv_error_memory"
  )
  steps <- as.numeric(sub(
    ".*`steps = (\\d+)`.*", "\\1", conditionMessage(error)
  ))
  expect_identical(
    cuda_train(big, steps = steps, iterations = 0)$iterations, 0L
  )
})

test_that("predict() gives a row the same answer in any batch", {
  run <- train_seeded(cuda_env("CartPole-v1", 2), iterations = 1)
  obs <- matrix(sin(1:36000), ncol = 4)
  rows <- c(1, 4096, 4097, 9000)
  expect_equal(
    predict(run, obs, "value")[rows], predict(run, obs[rows, ], "value")
  )
  expect_length(predict(run, obs[0, ]), 0)
})
