test_on_devices("a step follows the rules, and finished environments restart", {
  env <- new_race(4, device)
  x <- matrix(seq(0.25, 10, 0.25), 4)
  x[2, 3] <- 19.5
  env$reset(list(x = x, time = c(0, 0, 99, 5)))
  expect_equal(env$pull("obs"), array(c(x, -x), c(4, 10, 2)))

  actions <- matrix(rep_len(1:3, 40), 4)
  actions[2, 3] <- 3L
  env$step(actions)
  moved <- x + actions - 2
  last_obs <- array(c(moved, apply(moved, 1, max) - moved), c(4, 10, 2))
  expect_identical(env$pull("rewards"), x)
  expect_identical(env$pull("actions"), actions)
  expect_identical(env$pull("terminated"), c(FALSE, TRUE, FALSE, FALSE))
  expect_identical(env$pull("truncated"), c(FALSE, FALSE, TRUE, FALSE))
  expect_identical(env$pull("time"), c(1L, 0L, 0L, 6L))
  expect_identical(env$pull("x")[c(1, 4), ], moved[c(1, 4), ])
  expect_identical(env$pull("final_obs")[2:3, , ], last_obs[2:3, , ])
  expect_identical(env$pull("obs")[c(1, 4), , ], last_obs[c(1, 4), , ])
  fresh <- env$pull("x")[2:3, ]
  expect_true(all(fresh > 0 & fresh < 10 & fresh != x[2:3, ]))
  expect_equal(env$pull("obs")[2:3, , 1], fresh, tolerance = 1e-7)
})

test_on_devices("without auto_reset, a finished environment waits", {
  env <- new_race(
    3, device, list(episode_length = c(2, 4, 9)), auto_reset = FALSE
  )
  start <- env$pull("x")
  for (t in 1:5) env$step(3)
  expect_equal(env$pull("x"), start + c(2, 4, 5))
  expect_identical(rowSums(env$pull("rewards")) == 0, c(TRUE, TRUE, FALSE))

  env$reset(list(x = matrix(1:2, 2, 10)), which = 2:1)
  expect_equal(env$pull("x")[, 1], c(2, 1, start[3, 1] + 5))
  expect_identical(env$pull("time"), c(0L, 0L, 5L))
  expect_identical(env$rollout(3)$envs, 1L)
  env$reset(which = "truncated")
  expect_identical(env$pull("time"), c(0L, 3L, 8L))
  env$reset(list(lead = 7:9), which = cuda_array(c(0, 0, 1), device = device))
  expect_identical(env$pull("lead")[c(1, 3)], c(0, 9))
})

test_on_devices("arrays are the environment's own memory, reversed", {
  env <- new_race(4, device)
  x <- env$array("x")
  expect_identical(as.matrix(x), t(env$pull("x")))
  expect_identical(dim(env$array("obs")), c(2L, 10L, 4L))
  cuda_copy(x, 1:40 / 4)
  actions <- matrix(rep_len(1:3, 40), 10)
  env$step(cuda_array(actions, "float", device))
  expect_identical(as.matrix(x), 1:40 / 4 + actions - 2)
  env$push("x", x * 2)
  env$push("lead", 3)
  expect_identical(env$pull("x"), t(1:40 / 2 + 2 * actions - 4))
  expect_identical(env$pull("lead"), rep(3, 4))
})

test_on_devices("wrong input is named, and changes nothing", {
  env <- new_race(4, device)
  before <- env$snapshot()
  actions <- matrix(1, 4, 10)
  with_action <- function(value) replace(actions, cbind(3, 7), value)
  on_device <- function(x) cuda_array(x, device = device)
  expect_argument_error(
    env$step(with_action(0)), "agent 7 in environment 3 is 0.*from 1"
  )
  expect_argument_error(env$step(with_action(1.5)), "is 1.5.*from 1 to 3")
  expect_argument_error(
    env$step(on_device(t(with_action(NA)))), "agent 7 in environment 3 is NA"
  )
  expect_argument_error(
    env$step(t(actions)), "dimensions 4 x 10, not the dimensions 10 x 4"
  )
  expect_argument_error(env$step(on_device(actions)), "10 x 4.*reversed")
  expect_argument_error(env$step(), "`actions` must be numbers")
  expect_argument_error(env$pull("y"), 'nothing named "y".*"lead"')
  expect_argument_error(
    env$push("time", 0.5), "`time` holds integers, and `0.5`"
  )
  expect_argument_error(env$reset(list(y = 1)), "`y`, which is no state")
  expect_argument_error(env$reset(list(x = 1:3)), "`state\\$x` must have")
  expect_argument_error(env$reset(which = 0:1), "`which` must be numbers of")
  expect_argument_error(env$reset(list(time = -1)), "`time` must be from 0")
  expect_argument_error(env$config$size <- 1, "make a new one")
  expect_argument_error(env$rollout(-1), "`steps` must")
  expect_argument_error(
    env$rollout(1, function(obs, y) 1), "no `y` for `policy`"
  )
  expect_identical(env$snapshot(), before)
  expect_output(
    print(env), "4 x a model with 10 agents.*lead \\(env\\).*2 numbers"
  )
})

test_on_devices("draws depend on the seed and the environment's number alone", {
  after <- function(n_envs, steps, seed = 1) {
    env <- new_race(n_envs, device, seed = seed)
    for (count in steps) env$rollout(count)
    env$pull("x")[1:3, ]
  }
  expected <- after(3, 150)
  expect_identical(after(1000, c(1, 0, 99, 50)), expected)
  expect_false(any(after(3, 150, seed = 2) == expected))
  expect_identical(anyDuplicated(c(expected)), 0L)
  on_cpu <- new_race(3, "cpu")
  on_cpu$rollout(150)
  expect_identical(on_cpu$pull("x"), expected)
})

test_on_devices("a snapshot continues bit for bit, also in another process", {
  env <- new_race(5, device)
  env$rollout(30)
  snapshot <- env$snapshot()
  expected <- list(env$rollout(200), env$snapshot())
  env$restore(snapshot)
  expect_identical(list(env$rollout(200), env$snapshot()), expected)

  spec <- race_spec
  environment(spec) <- globalenv()
  continued <- in_new_process(function(spec, snapshot, old, device) {
    env <- cuda_env(spec(), 5, device = device)
    env$restore(snapshot)
    list(env$rollout(200), env$snapshot(), try(old$pull("x"), silent = TRUE))
  }, spec, snapshot, env, device)
  expect_identical(continued[1:2], expected)
  expect_match(continued[[3]], "another R process.*snapshot")

  refuses <- function(pattern, ...) {
    expect_argument_error(env$restore(modifyList(snapshot, list(...))), pattern)
  }
  refuses("format 2, from a newer", format_version = 2L)
  refuses("has 6 environments, not 5", n_envs = 6L)
  refuses("setting `size`", config = list(size = 3))
  refuses("another kind", arrays = list(lead = NULL))
  refuses("snapshot's `time` must have length 5", arrays = list(time = 1L))
  refuses("auto_reset = FALSE", auto_reset = FALSE)
  refuses("be whole", key = NULL)
  expect_identical(env$snapshot(), expected[[2]])
})

test_on_devices("a snapshot of format 1 still opens", {
  saved <- readRDS(fixture("snapshot-1.rds"))
  env <- new_race(5, device)
  env$restore(saved$snapshot)
  env$rollout(200)
  expect_identical(env$pull("x"), saved$x_after_200)
})

test_on_devices("Ctrl-C stops a rollout between steps", {
  skip_on_cran()
  started <- withr::local_tempfile()
  child <- in_new_process(function(started, device) {
    model <- cuda_env_spec(
      50, 1e9, list(agent = list(x = 0), env = list(total = 0)),
      list(
        per_agent(function(i, x) list(x = x[i] + 1)),
        per_env(function(x) list(total = sum(x)))
      )
    )
    env <- cuda_env(model, 1e5, auto_reset = FALSE, device = device)
    file.create(started)
    tryCatch(env$rollout(1e9), interrupt = identity)
    env$rollout(1)
    stopped <- Sys.time()
    list(stopped = stopped, time = env$pull("time"), total = env$pull("total"))
  }, started, device, run = callr::r_bg)
  expect_quick_interrupt(child, started)
  result <- child$get_result()
  expect_gt(max(result$time), 1)
  expect_identical(result$total, 50 * result$time)
})
