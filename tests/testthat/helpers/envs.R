# fixtures/episodes.rds has ten whole episodes, whose actions count from 0. They
# are numbers that these programs produced:
# * WarpDrive's NumPy environments, commit bac017e. BSD-3-Clause, (c) 2021
#   Salesforce.com, Inc.
# * Gymnasium 1.2.3, of the Farama Foundation. MIT.
recorded_episodes <- function() readRDS(fixture("episodes.rds"))

expect_within <- function(actual, expected, tolerance, label = "the result") {
  expect_length(actual, length(expected))
  excess <- abs(c(actual) - c(expected)) / (1 + abs(c(expected)))
  expect_lte(max(excess), tolerance, label = label)
}

expect_agrees_with_r <- function(...) {
  check <- cuda_env_check(...)
  expect(check$ok, paste(capture.output(check), collapse = "\n"))
}

expect_error_of <- function(code, kind, pattern) {
  error <- expect_error(code, class = paste0("rcudaenv_error_", kind))
  expect_match(gsub("\\s+", " ", conditionMessage(error)), pattern)
}

race_spec <- function() {
  cuda_env_spec(
    n_agents = 10, episode_length = 100, config = list(size = 20),
    state = list(agent = list(x = 0), env = list(lead = 0)),
    actions = discrete_actions(3),
    reset = per_agent(function(size) list(x = runif(1, 0, size / 2))),
    step = list(
      per_agent(function(i, x, action) {
        list(x = x[i] + c(-1, 0, 1)[action[i]], reward = x[i])
      }),
      per_env(function(x, size) list(lead = max(x), terminated = max(x) > size))
    ),
    observe = function(i, x, lead) c(x[i], lead - x[i])
  )
}

new_race <- function(n_envs, device, ..., seed = 1) {
  withr::with_seed(seed, cuda_env(race_spec(), n_envs, ..., device = device))
}

# A model with one phase, and no actions.
one_phase <- function(phase, state = list(agent = list(x = 0)), n_agents = 3,
                      ...) {
  cuda_env_spec(n_agents, episode_length = 10, state, phase, ...)
}

labels_drawn <- function(...) {
  file <- withr::local_tempfile()
  withr::with_pdf(file, plot(...), compress = FALSE, useKerning = FALSE)
  paste(readLines(file, warn = FALSE, encoding = "bytes"), collapse = "\n")
}
