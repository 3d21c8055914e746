growing <- function(fn, ..., growth = 0.1, size = 1) {
  cuda_env_spec(
    2, 5, list(agent = list(size = size)), per_agent(fn),
    config = list(growth = growth), ...
  )
}
sweep <- list(growth = c(0, 0.1, 0.3))

test_that("an outside variable can't stand in for a setting that differs", {
  growth <- 0.1
  grow <- function(size) size * (1 + growth)
  nested <- function(size) grow(size)
  by_default <- function(size, rate = growth) size * (1 + rate)
  refused <- function(fn, config = sweep, ...) {
    expect_argument_error(
      cuda_env(growing(fn, ...), 3, config), "`growth` is read from outside"
    )
  }
  direct <- function(i, size) list(size = grow(size[i]))
  refused(direct)
  refused(direct, list(growth = 0.3))
  refused(direct, list(), growth = 0.2)
  refused(function(i, size, growth) list(size = growth + nested(size[i])))
  refused(function(i, size) list(size = by_default(size[i])))
  refused(function(i, size) {
    growth <- 1 + growth
    list(size = size[i] * growth)
  })
  refused(function() NULL, observe = function(i, size) grow(size[i]))
  refused(cuda_kernel(function(size) size[1] <- grow(size[1])))
  expect_argument_error(cuda_env(reread(growing(direct)), 3, sweep), "`growth`")

  params <- list(growth = 0.1)
  listed <- growing(function(i, size) list(size = size[i] * params$growth))
  expect_argument_error(cuda_env(listed, 3, sweep), "`params.growth` is read")
  from <- function(settings) settings$growth
  shown <- growing(
    function(i, size) list(size = size[i] * from(params)),
    observe = function(growth) growth
  )
  expect_argument_error(cuda_env(shown, 3, sweep), "`params.growth` is read")
  rule <- function(x) x + 1
  follow <- function(x) rule(x)
  ruled <- one_phase(
    per_agent(function(i, x) list(x = follow(x[i]))), config = list(rule = rule)
  )
  expect_argument_error(cuda_env(ruled, 1, list(rule = exp)), "`rule` is read")

  episode_length <- 5
  left <- function(time) episode_length - time
  timed <- growing(function(time) list(size = left(time)))
  expect_argument_error(
    cuda_env(timed, 2, list(episode_length = 3:4)), "`episode_length` is read"
  )

  env <- cuda_env(
    growing(function() NULL, actions = discrete_actions(2)), 3, sweep
  )
  expect_argument_error(
    env$rollout(1, policy = function() 1 + (grow(1) > 1)), "`policy`, `growth`"
  )
  expect_argument_error(
    env$rollout(1, record = function(size) grow(size)), "`record`, `growth`"
  )
})

test_that("a setting that isn't a number can't be swept", {
  days <- as.difftime(1:3, units = "days")
  model <- growing(function() NULL, growth = days[1])
  expect_argument_error(cuda_env(model, 3, list(growth = days)), "Only numbers")
})

test_that("an outside variable can't stand in for state or an index", {
  size <- c(1, 2)
  i <- 2
  total <- function() sum(size)
  own <- function(x) x[i]
  refused <- function(fn, name) {
    expect_argument_error(
      cuda_env(growing(fn, size = size), 1), paste0(name, "` is read from")
    )
  }
  refused(function() list(size = total()), "size")
  refused(function(size) list(size = own(size) + 1), "i")
})

test_on_devices("names that only look alike are fine", {
  size_after <- function(fn, config = list(), ...) {
    env <- cuda_env(growing(fn, ...), 3, config, device = device)
    env$rollout(5)
    env$pull("size")[, 1]
  }
  growth <- 0.1
  grow <- function(size) size * (1 + growth)
  expect_equal(
    size_after(function(i, size) list(size = grow(size[i]))), rep(1.1^5, 3)
  )

  # A function's own `growth`, a function of that name, and a table of sizes.
  growing_by <- function(growth) function(x) x * (1 + growth)
  double <- growing_by(1)
  growth <- function(x, rate) x * (1 + rate)
  size <- c(1, 1, 1)
  ceiling <- list(growth = 0.5)
  params <- c(growth = 0.1, one = 1)
  unit <- function() size[3] * (ceiling$growth > 0) * params["one"]
  step <- function(i, size, growth) {
    list(size = unit() * double(growth(size[i], growth)))
  }
  expect_equal(size_after(step, sweep), (2 + 2 * sweep$growth)^5)
})

test_on_devices("a model without actions stays as it ended", {
  model <- growing(function(i, size, growth) {
    list(size = size[i] * (1 + growth))
  })
  config <- c(sweep, list(episode_length = c(5, 2, 4)))
  env <- cuda_env(model, 3, config, device = device)
  expect_identical(env$rollout(5)$lengths, c(5L, 2L, 4L))
  expect_equal(env$pull("size")[, 1], c(1, 1.1^2, 1.3^4))

  ended <- env$snapshot()
  again <- cuda_env(model, 3, config, auto_reset = TRUE, device = device)
  env$restore(again$snapshot())
  env$rollout(5)
  expect_equal(env$pull("size")[, 1], c(1, 1.1, 1.3))
  env$restore(ended)
  env$rollout(1)
  expect_equal(env$pull("size")[, 1], c(1, 1.1^2, 1.3^4))
  expect_argument_error(again$restore(ended), "auto_reset = FALSE")
})
