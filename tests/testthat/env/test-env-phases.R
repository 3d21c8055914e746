skip_on_cran_without_gpu()

test_on_devices("a phase reads the state as it was when it began", {
  for (n in c(5, 1500)) {
    model <- cuda_env_spec(
      n, 10,
      list(
        agent = list(x = 1:n + 0, pair = cbind(1:n, 0)),
        env = list(v = 1:40 + 0)
      ),
      list(
        per_agent(function(i, x, pair, n_agents) {
          if (i == 2) {
            return(NULL)
          }
          list(x = x[i %% n_agents + 1], pair = rev(pair[n_agents + 1 - i, ]))
        }),
        per_env(function(v) list(v = rev(v)))
      )
    )
    env <- cuda_env(model, 70, device = device)
    env$step()
    expect_identical(env$pull("x")[70, ], c(2, 2, 4:n, 1))
    expect_identical(env$pull("pair")[70, -2, ], cbind(0, n:1)[-2, ])
    expect_identical(env$pull("v")[70, ], 40:1 + 0)
  }
})

test_on_devices("cells follow plain R, and every addition counts", {
  withr::local_seed(1)
  sea <- matrix(runif(21, 50, 100), 3)
  fishery <- cuda_env_spec(
    70, 4, config = list(effort = 0.01, depth = sea * 2, weights = runif(40)),
    state = list(
      agent = list(row = 1L, col = 1L, hold = 0, visits = 0L),
      cell = list(fish = sea, boats = 0L), env = list(landed = 0)
    ),
    reset = per_agent(function() {
      list(row = sample.int(3, 1), col = sample(7, 1))
    }),
    step = list(
      per_agent(function(i, row, col, hold, fish, effort, depth, weights) {
        catch <- effort * fish[row[i], col[i]] * weights[i %% 40 + 1]
        list(
          hold = hold[i] + catch, fish = add_at(-catch, row[i], col[i]),
          boats = if (depth[row[i], col[i]] > 120) add_at(1, c(row[i], col[i])),
          landed = add_at(catch), visits = add_at(1, 1), visits = add_at(2, i)
        )
      }),
      per_cell(function(i, j, fish) {
        list(fish = mean(fish[c(i, i %% 3 + 1), c(j, j %% 7 + 1)]))
      })
    )
  )
  config <- list(effort = c(0.01, 0.002))
  expect_agrees_with_r(fishery, config = config, steps = 5, device = device)

  env <- cuda_env(fishery, 2, config, auto_reset = TRUE, device = device)
  env$rollout(3)
  expect_identical(env$pull("visits")[2, ], c(216L, rep(6L, 69)))
  expect_equal(env$pull("landed"), rowSums(env$pull("hold")))
  expect_equal(apply(env$pull("fish"), 1, sum), sum(sea) - env$pull("landed"))
})

test_on_devices("the check finds the first difference from a reference", {
  withr::local_seed(1)
  noise <- function(a, b) b - a
  walk <- one_phase(per_agent(function(i, x) {
    list(x = x[i] + noise(stats::rnorm(1), rpois(1, 30)))
  }))
  expect_agrees_with_r(walk, steps = 12, device = device)
  by_loop <- function(x, time, slip = 0) {
    for (i in order(1:3)) x[i] <- x[i] - rnorm(1) + rpois(1, 30)
    list(x = x + c(0, slip * (time == 4), 0))
  }
  expect_agrees_with_r(walk, by_loop, device = device)

  check <- cuda_env_check(
    walk, \(x, time) by_loop(x, time, 1e-4), device = device
  )
  found <- check$difference
  expect_identical(
    found[c("step", "env", "name", "index")],
    list(step = 4L, env = 1L, name = "x", index = 2L)
  )
  expect_equal(found$r - found$device, 1e-4, tolerance = 1e-6)
  expect_output(print(check), "step 4 of environment 1.*`x\\[2\\]`")
  expect_argument_error(
    cuda_env_check(walk, function(x) list(x = runif(7)), device = device),
    "more random numbers"
  )
})

test_on_devices("a phase can be a kernel, which spares those that wait", {
  module <- cuda_module(device = device, "
    __global__ void start(double* x, int n_agents) {
      x[blockIdx.x * n_agents + threadIdx.x] = 100 * threadIdx.x;
    }
    __global__ void move(double* x, const int* action, double* reward,
                         const double* pace, int n) {
      const int k = blockIdx.x * n + threadIdx.x;
      x[k] += pace[blockIdx.x] * action[k];
      reward[k] = 1;
    }")
  model <- function(...) {
    one_phase(..., config = list(pace = 1), actions = discrete_actions(2))
  }
  args <- c("x", "action", "reward", "pace", "n_agents")
  in_c <- model(per_agent(module$move, args), reset = per_agent(module$start))
  in_r <- model(per_agent(function(i, x, action, pace) {
    list(x = x[i] + pace * action[i], reward = 1)
  }))
  config <- list(pace = c(1, 0.5), episode_length = c(3, 5))
  expect_agrees_with_r(in_c, in_r, config, steps = 6, device = device)

  for (auto_reset in c(TRUE, FALSE)) {
    env <- cuda_env(in_c, 2, config, auto_reset, device)
    run <- env$rollout(7, policy = function() 2)
    expect_identical(run$returns[, 1], if (auto_reset) c(3, 3, 5) else c(3, 5))
    gone <- if (auto_reset) c(2, 2) else c(6, 5)
    expect_identical(env$pull("x"), outer(gone, c(0, 100, 200), "+"))
  }
})

test_on_devices("a failure names its place, whichever thread is first", {
  model <- cuda_env_spec(
    40, 10, list(agent = list(n = 0L), cell = list(z = matrix(0, 2, 3))),
    config = list(slip = 0),
    step = list(
      per_agent(function(i, n, slip, time) {
        list(n = if (slip == 1) n[i + time] else if (slip == 2) i / 2 else 0)
      }),
      per_cell(function(i, j, slip) if (slip == 3 && j > i) stop("Too far.")),
      per_env(function(slip) list(terminated = if (slip == 4) NA))
    )
  )
  fails <- function(slip, pattern) {
    env <- cuda_env(
      model, 500, list(slip = rep(c(0, slip), c(299, 201))), device = device
    )
    expect_error_of(env$rollout(3), "kernel", pattern)
  }
  fails(
    1,
    "`n\\[i \\+ time\\]` fails for agent 40 of environment 300, at time 1.*41"
  )
  fails(2, "phase 1 of `step` fails for agent 1 .*`n` holds integers, and 0.5")
  fails(3, "cell \\(1, 2\\) of environment 300.*Too far")
  fails(4, "in environment 300.*`terminated` can't be NA")
})

test_that("what a phase can't do is refused by name", {
  refuses <- function(fn, pattern, level = per_agent) {
    expect_error_of(cuda_env(one_phase(level(fn)), 1), "compile", pattern)
  }
  refuses(
    function(x) list(x = x),
    "phase 1 of `step`.*needs 1 number here, not 3.*\\[i\\]"
  )
  refuses(function() list(x = 1 + NULL), "needs 1 number here, not 0")
  refuses(function() list(y = 1), "`y`, which is no state")
  refuses(function() list(1), "needs a name")
  refuses(function() 1, "must return a named list")
  refuses(
    function() list(x = 1), "can't set `x`. Use `per_agent\\(\\)`", per_env
  )
  refuses(function() list(time = 1), "`time`, which is no state")
  refuses(function() list(x = add_at(1, 1, 2)), "one position in `x`")
  refuses(function() list(x = rgamma(1, 2)), "`rgamma\\(1, 2\\)`, in phase 1")
  refuses(function() list(x = thread_idx()), "only in a `cuda_kernel")
  refuses(function() list(x = sum(sapply(1:99, \(k) runif(1)))), "draw random")
  expect_error_of(
    cuda_map(function(x) x + runif(1), 1), "compile", "only in an environment"
  )
})

test_that("a wrong specification is named", {
  idle <- per_env(function() NULL)
  refuses <- function(pattern, ...) {
    expect_argument_error(one_phase(...), pattern)
  }
  refuses("Wrap each function", function(x) x)
  refuses("no `y` for phase 1 of `step`", per_agent(function(y) NULL))
  refuses("`i` isn't an argument of phase 1", per_agent(\(x) list(x = x[i])))
  refuses("no `i` for", per_env(function(i) NULL))
  refuses("no `action` for", per_agent(function(action) NULL))
  refuses("needs `cell`", per_cell(function() NULL))
  refuses("`x`, which is no level", idle, list(x = 0))
  refuses("each of the 3 agents", idle, list(agent = list(x = 1:2)))
  refuses("one shape", idle, list(cell = list(a = diag(2), b = diag(3))))
  refuses("`time` can't be the name", idle, list(env = list(time = 0)))
  refuses("`x` is declared twice", idle, config = list(x = 1))
  refuses("integer codes", idle, list(agent = list(x = "S")))
  refuses("`y`, which is no state", idle, types = c(y = "float"))
  expect_argument_error(cuda_env_spec(1, 1, list()), "`step` is missing")
  expect_argument_error(discrete_actions(0), "`n` must")
  expect_argument_error(continuous_actions(1, 0), "no lower bound above")
})

test_on_devices("names are matched, and helpers anywhere can draw", {
  model <- one_phase(
    per_env(function(n, noise, time) {
      second <- function(a, b) if (a > 2) b else 0
      gain <- second(time, runif(1)) + noise()
      list(n = c(I = n[["I"]] + gain, S = n[["S"]] - 1))
    }),
    list(env = list(n = c(S = 99, I = 1))),
    config = list(noise = function() runif(1))
  )
  expect_agrees_with_r(model, steps = 4, device = device)
  env <- cuda_env(model, 1, auto_reset = TRUE, device = device)
  env$reset(list(n = cbind(I = 5, S = 95)))
  env$step()
  expect_identical(env$pull("n")[, "S"], c(S = 94))
  expect_argument_error(
    cuda_env_check(model, function() list(n = 1:3), device = device),
    "`n` must have length 2"
  )
})

test_that("a sweep that can't be one is refused", {
  model <- one_phase(per_env(function() NULL), config = list(v = 1:2, m = "a"))
  refuses <- function(config, pattern) {
    expect_argument_error(cuda_env(model, 3, config), pattern)
  }
  refuses(data.frame(v = 1:3), "`v` can't take one value for each")
  refuses(list(m = c("a", "b", "c")), "`m` can't take one value for each")
  refuses(list(v = diag(3)), "3 x 2, not the dimensions 3 x 3")
})
