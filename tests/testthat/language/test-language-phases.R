test_on_devices("a phase cumulates over thousands of agents", {
  demand <- withr::with_seed(1, runif(3000))
  model <- one_phase(
    n_agents = 3000,
    state = list(agent = list(demand = demand, rank = 0), env = list(top = 0)),
    list(
      per_env(function(demand) list(top = sum(cummax(demand) < 0.999))),
      per_agent(function(i, demand) {
        list(rank = if (i %% 2 == 0) cumsum(demand > 0.5)[i] else 0)
      })
    )
  )
  env <- cuda_env(model, 2, device = device)
  env$rollout(1)
  expect_equal(env$pull("top"), rep(sum(cummax(demand) < 0.999), 2))
  expect_equal(env$pull("rank")[2, ], cumsum(demand > 0.5) * 0:1)
})

test_on_devices("a phase sets one element of a long history", {
  note <- function(history, time) {
    history[time + 1] <- 2 * history[time] + 1
    history[3000 - time] <- -time
    list(history = history)
  }
  history <- numeric(3000)
  model <- one_phase(per_env(note), list(env = list(history = history)))
  env <- cuda_env(model, 2, device = device)
  env$rollout(5)
  for (time in 1:5) history <- note(history, time)$history
  expect_identical(env$pull("history")[2, ], history)
})
