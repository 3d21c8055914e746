cl <- local_cluster(3)
data <- visits()

test_on_devices("workers give R's sums, rows and scores", {
  ll <- poisson_loglik(data, weights = data$n, workers = cl, device = device)
  expect_poisson(ll, data, weights = data$n)
  expect_equal(ll$workers$device, rep(device, 3))
  expect_equal(sum(ll$workers$rows), nrow(data))
  expect_lte(diff(range(ll$workers$rows)), 1)
  expect_output(print(ll), "on 3 workers")
  sets <- rbind(1:4 / 9, 0)
  expect_equal(ll$gradient(sets), t(apply(sets, 1, ll$gradient)))

  expect_poisson(update(ll, weights = NULL), data)
  expect_poisson(update(ll, data = data[3:90, ], weights = NULL), data[3:90, ])
  gc()
  expect_poisson(ll, data, weights = data$n)
})

test_that("the function's helpers, constants and labels travel", {
  shift <- 3
  none <- NULL
  helper <- function(x) x + shift + length(none)
  fn <- function(arm, f, mu) -(helper(arm == "none") + as.integer(f) - mu)^2
  few <- data.frame(arm = c("drug", "none"), f = factor(c("b", "c"), letters))
  expect_silent(ll <- cuda_loglik(fn, few, c(mu = 1), workers = cl))
  expect_equal(ll$rows(), -c(4, 6)^2)
  expect_equal(nrow(ll$workers), 2)
})

test_that("groups stay whole", {
  skip_if_not_installed("numDeriv")
  start <- c(a = 0, b = 0)
  ll <- cuda_loglik(subject_term, data, start, group = "id", workers = cl)
  expect_subjects(ll, data)
})

test_that("errors name the row of the whole, and missing rows drop", {
  data$age[c(2, 1200)] <- NA
  error <- expect_error(
    poisson_loglik(data[-2, ], workers = cl), "row 1,199, where",
    class = "rcudaenv_error_row"
  )
  expect_equal(error$row, 1199)
  data$age[1:600] <- NA # all of one worker's
  expect_message(ll <- poisson_loglik(data, na.action = na.omit, workers = cl))
  expect_equal(ll$omitted, c(1:600, 1200))
  expect_poisson(ll, na.omit(data))

  fn <- function(i, mu) if (i == mu) stop("Found it.") else 0
  ll <- cuda_loglik(fn, list(i = 1:30), c(mu = 0), workers = cl)
  error <- expect_error(ll$value(25), "row 25", class = "rcudaenv_error_row")
  expect_equal(error$row, 25)
  expect_equal(ll$value(), 0)
})

test_that("fits, sandwich errors and the bootstrap work on top", {
  skip_if_not_installed("sandwich")
  fit <- cuda_mle(poisson_loglik(data, workers = cl), starts = 3)
  gc()
  expected <- glm(y ~ age + arm, poisson, data, epsilon = 1e-12)
  expect_equal(coef(fit), coef(expected), tolerance = 1e-9)
  expect_equal(
    sandwich::sandwich(fit), sandwich::sandwich(expected),
    tolerance = 1e-6
  )
  saved <- reread(fit)
  expect_equal(sandwich::estfun(saved), sandwich::estfun(fit))

  for (weights in list(NULL, "n")) {
    fits <- lapply(list(cl, NULL), function(workers) {
      cuda_mle(poisson_loglik(data, weights = weights, workers = workers))
    })
    for (cluster in list(NULL, "id")) {
      boots <- lapply(fits, function(fit) {
        withr::with_seed(1, cuda_boot(fit, 20, cluster))
      })
      expect_equal(boots[[1]], boots[[2]], tolerance = 1e-7)
    }
  }
})

test_that("many fits span workers", {
  fits <- cuda_mle_many(
    poisson_row, data, list(beta = numeric(4)), "clinic",
    design = list(x = ~ age + arm), workers = cl
  )
  expected <- lapply(split(data, ~clinic), function(rows) {
    coef(glm(y ~ age + arm, poisson, rows))
  })
  expect_equal(fits$estimate, unname(unlist(expected)), tolerance = 1e-7)
})

test_that("workers take this process's memory limit", {
  large <- visits(8000)
  withr::local_options(rcudaenv.memory_limit = 6e5)
  ll <- poisson_loglik(large, workers = local_cluster(2))
  expect_true(ll$streams)
  expect_poisson(ll, large)
})

test_that("wide data go in pieces", {
  x <- matrix(as.double(seq_len(9e6) %% 1013), ncol = 3000)
  fn <- function(x, a) a * x[1] + x[3000]
  ll <- cuda_loglik(fn, list(x = x), c(a = 2), workers = cl[1:2])
  expect_equal(ll$rows(), 2 * x[, 1] + x[, 3000])
})

test_that("workers free what has been collected", {
  held <- function() {
    gc()
    poisson_loglik(data, workers = cl)
    unlist(parallel::clusterEvalQ(cl, length(rcudaenv:::cluster_state$held)))
  }
  before <- held()
  for (i in 1:5) poisson_loglik(data, workers = cl)
  expect_lte(max(held() - before), 1)
})

test_that("a host's workers take its GPUs in turn", {
  expect_equal(gpu_for_rank(1:5, 4), paste0("cuda:", c(0:3, 0)))
})

test_that("a killed worker is an error that names it, with the parameters", {
  cl <- local_cluster(3)
  ll <- poisson_loglik(data, workers = cl)
  fit <- cuda_mle(ll)
  tools::pskill(ll$workers$pid[2], tools::SIGKILL)
  error <- expect_error(
    ll$value(1:4 / 9), paste0("Worker 2 \\(process ", ll$workers$pid[2]),
    class = "rcudaenv_error_worker"
  )
  expect_equal(error$worker, 2)
  expect_equal(unname(error$par), 1:4 / 9)
  error <- expect_error(cuda_mle(ll, 1:4 / 7), class = "rcudaenv_error_worker")

  again <- cuda_mle(poisson_loglik(data, workers = cl[-2]), error$par)
  expect_equal(coef(again), coef(fit), tolerance = 1e-8)
  limits <- lapply(list(fit, again), confint, 2, method = "profile")
  expect_equal(limits[[1]], limits[[2]])
})

test_that("a silent worker times out, and its late reply is ignored", {
  skip_on_os("windows")
  ll <- poisson_loglik(data, workers = cl)
  tools::pskill(ll$workers$pid[3], tools::SIGSTOP)
  withr::with_options(list(rcudaenv.worker_timeout = 0.3), expect_error(
    ll$value(1:4), "Worker 3.*0.3 seconds",
    class = "rcudaenv_error_worker"
  ))
  tools::pskill(ll$workers$pid[3], tools::SIGCONT)
  expect_poisson(ll, data)
})

test_that("a stopped cluster is an error, and its numbers aren't written to", {
  cl <- local_cluster(1)
  ll <- poisson_loglik(data, workers = cl)
  expect_error(
    reread(ll)$value(),
    class = "rcudaenv_error_array"
  )
  parallel::stopCluster(cl)
  path <- withr::local_tempfile()
  files <- lapply(1:5, function(i) file(path, "ab"))
  expect_error(ll$value(), "stopped", class = "rcudaenv_error_worker")
  lapply(files, close)
  expect_equal(file.size(path), 0)
})

test_that("wrong workers are refused", {
  expect_argument_error(poisson_loglik(data, workers = 2), "must be a cluster")
  expect_argument_error(poisson_loglik(data, workers = cl[c(1, 1)]), "twice")
})
