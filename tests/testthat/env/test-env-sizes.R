test_on_devices("a long loop changes thousands of numbers, one at a time", {
  town <- matrix(withr::with_seed(1, sample(0:2, 40^2, TRUE)), 40)
  move <- function(town, time) {
    for (k in seq_len(1600)) {
      to <- (37 * k + 101 * time) %% 1600 + 1
      if (town[k] != town[k %% 1600 + 1] && town[to] == 0) {
        town[to] <- town[k]
        town[k] <- 0
      }
    }
    list(town = town)
  }
  model <- one_phase(per_env(move), list(env = list(town = town)))
  env <- cuda_env(model, 2, device = device)
  env$rollout(3)
  for (time in 1:3) town <- move(town, time)$town
  expect_equal(env$pull("town")[2, , ], town)
})

test_that("sizes are checked before anything is allocated", {
  idle <- per_env(function() NULL)
  wide <- list(agent = list(x = matrix(0, 1, 1e5)))
  expect_argument_error(one_phase(idle, wide, 1e7), "`x` would have over 1e9")
  expect_argument_error(
    one_phase(idle, list(env = list(x = 1:2e9))), "`x` would have over 1e9"
  )

  local_room("cpu", 1e8)
  used <- cuda_memory("cpu")$used
  expect_error_of(
    cuda_env(one_phase(idle), 1e7, device = "cpu"),
    "memory", "state needs 1.1 GB .* at most 8\\d\\d,\\d+ environments"
  )
  expect_lt(cuda_memory("cpu")$used - used, 1000)

  model <- one_phase(
    per_agent(function() list(reward = 1)),
    actions = discrete_actions(1e9), observe = function() 1
  )
  expect_argument_error(cuda_train(cuda_env(model, 2)), "up to 4,096 choices")
})

test_that("the binding refuses stages that don't suit the fields", {
  fields <- declared_fields(open_spec(race_spec()), list())
  refuses <- function(stages, pattern) {
    expect_argument_error(cpp_env_program(fields, stages, 1, 1, "cpu"), pattern)
  }
  refuses(stage("fill<0>"), 'no stage "fill<0>"')
  refuses(stage("clear", field = "y"), "unknown field")
  refuses(copy_stages("x", "lead"), "different shapes")
})
