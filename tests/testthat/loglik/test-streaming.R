skip_on_cran_without_gpu()

test_on_devices("data over the limit stream, with R's answer", {
  data <- visits(4000)
  local_room(device, 2e5)
  before <- cuda_memory(device)$used
  ll <- poisson_loglik(data, weights = "n", device = device)
  expect_true(ll$streams)
  expect_output(print(ll), "streaming through")
  expect_equal(cuda_memory(device)$used, before)
  expect_poisson(ll, data, weights = data$n)
  expect_identical(ll$evaluate(1:4 / 9), ll$evaluate(1:4 / 9))
  sets <- rbind(1:4 / 9, 0)
  expect_equal(ll$value(sets), apply(sets, 1, ll$value))

  fit <- cuda_mle(ll)
  expected <- glm(y ~ age + arm, poisson, data, n)
  expect_equal(coef(fit), coef(expected), tolerance = 1e-8)
  expect_false(update(ll, data = data[1:50, ], weights = NULL)$streams)
})

test_on_devices("groups stream whole, whatever their sizes", {
  skip_if_not_installed("numDeriv")
  data <- visits(400)
  data$id[1:150] <- 77L
  data$y[data$id == 77] <- 2L
  local_room(device, 3.5e4)
  start <- c(a = 0, b = 0)
  ll <- cuda_loglik(subject_term, data, start, group = "id", device = device)
  expect_true(ll$streams)
  expect_subjects(ll, data)
})

test_on_devices("looked-up and wide parameters stream", {
  withr::local_seed(1)
  data <- list(
    x = matrix(rnorm(6e5), ncol = 100), g = sample(40, 6000, TRUE),
    y = rnorm(6000)
  )
  start <- list(beta = rnorm(100), alpha = rnorm(40))
  local_room(device, 2e6)
  fn <- function(y, x, g, beta, alpha) -(y - x %*% beta - alpha[g])^2 / 2
  ll <- cuda_loglik(fn, data, start, device = device)
  expect_true(ll$streams)
  errors <- c(data$y - data$x %*% start$beta - start$alpha[data$g])
  expect_equal(
    unname(ll$gradient()), c(errors %*% data$x, rowsum(errors, data$g))
  )
})

test_on_devices("streamed rows keep their numbers, and can be dropped", {
  data <- visits(4000)
  data$age[15001] <- NA
  local_room(device, 2e5)
  expect_error(poisson_loglik(data, device = device), "row 15,001")
  expect_message(
    ll <- poisson_loglik(data, na.action = na.omit, device = device), "1 of"
  )
  expect_poisson(ll, data[-15001, ])
})

test_on_devices("many fits and the bootstrap stream", {
  data <- visits(2000)
  work <- function() {
    withr::local_seed(1)
    fit <- cuda_mle(poisson_loglik(data, weights = "n", device = device))
    list(
      cuda_boot(fit, 5)$replicates, cuda_boot(fit, 5, "id")$replicates,
      cuda_mle_many(
        poisson_row, data, list(beta = numeric(4)), "clinic",
        design = list(x = ~ age + arm), device = device
      ),
      coef(cuda_glm(y ~ age + arm, poisson, data, device = device))
    )
  }
  expected <- work()
  local_room(device, 6e4)
  expect_equal(work(), expected, tolerance = 1e-8)
})
