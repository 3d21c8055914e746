skip_on_cran()
skip_on_os("windows")

# R's byte compiler would swallow a time limit that passed while it was at work.
local_no_jit <- function(env = parent.frame()) {
  level <- compiler::enableJIT(0)
  withr::defer(compiler::enableJIT(level), env)
}

# Each prepares its data, and returns a function that makes the call. That is
# quick for a `size` of 1, and long for 1,000. Other files interrupt single
# likelihoods and training.
long_calls <- function() {
  y <- stats::rnorm(2e4)
  slow <- function(y, mu) -sum((y - mu)^2 * (2 + cos(y * seq_len(1000))))
  on_matrix <- function(side, use) {
    function(size) {
      x <- cuda_runif(c(side, side) * size)
      function() sum(use(x))
    }
  }
  list(
    fits_by_group = function(size) {
      rows <- list(y = rep_len(y, 400 * size), g = rep(1:40, 10 * size))
      function() cuda_mle_many(slow, rows, c(mu = 1), "g", check = FALSE)
    },
    bootstrap = function(size) {
      fit <- cuda_mle(cuda_loglik(slow, list(y = y[1:200]), c(mu = 1)))
      function() cuda_boot(fit, 2 * size^2)$replicates
    },
    glm = function(size) {
      x <- matrix(rep_len(y[-1], 2e4 * size), ncol = 100)
      function() coef(cuda_glm_fit(x, rep_len(1:7, nrow(x)), "poisson"))
    },
    mixture = function(size) {
      function() coef(cuda_mixture(y[1:1000] + c(0, 5), 2, starts = 5 * size))
    },
    groups = function(size) {
      fn <- function(y, mu) -sum(y - mu)^2
      rows <- list(y = y, g = rep_len(1:1000, length(y)))
      ll <- cuda_loglik(fn, rows, c(mu = 1), group = "g")
      function() ll$value(matrix(0, size^2 / 10 + 1))
    },
    streaming = function(size) {
      withr::local_options(rcudaenv.memory_limit = cuda_memory()$used + 2e6)
      ll <- cuda_loglik(\(y, mu) -(y - mu)^2, list(y = rep(y, 20)), c(mu = 1))
      stopifnot(ll$streams)
      function() ll$value(matrix(0, 10 * size))
    },
    product = on_matrix(2, function(x) cuda_matmul(x, x, "grid")),
    blas = on_matrix(3, function(x) crossprod(x) %*% x),
    solve = on_matrix(3, solve),
    chol = function(size) {
      x <- diag(cuda_runif(4 * size) + 1) + 1e-4
      function() sum(chol(x))
    },
    graph = function(size) {
      x <- cuda_zeros(1)
      graph <- cuda_capture(cuda_copy(x, x + 1))
      function() {
        cuda_launch(graph, times = size^4)
        sum(x)
      }
    }
  )
}

# Each is one launch, with loops that would run for minutes.
long_launches <- function() {
  spin <- function(x, n) {
    for (i in seq_len(n)) x <- sin(x)
    x
  }
  map <- cuda_vectorize(spin)
  kernel <- cuda_kernel(function(out, n) {
    for (i in seq_len(n)) for (j in seq_len(n)) out[1] <- out[1] + 1
  })
  list(
    map = function(size) function() map(1:2 / 2, ceiling(0.9 * size^3)),
    kernel = function(size) function() kernel[1, 1](0, size^2)$out,
    # The main thread may have nothing to do but wait for another.
    last_block = function(size) {
      function() map(0 * 1:1e5, c(0 * 2:1e5, size^3 - 1))
    },
    rollout = function(size) {
      env <- cuda_env("CartPole-v1", 1, auto_reset = FALSE)
      function() {
        env$rollout(size^3)
        env$pull("x")
      }
    }
  )
}

test_on_devices("Ctrl-C and time limits end long calls, and leave no mark", {
  folder <- withr::local_tempdir()
  makers <- lapply(c(long_calls, long_launches), `environment<-`, globalenv())
  child <- in_new_process(function(makers, folder, device) {
    options(rcudaenv.device = device)
    compiler::enableJIT(0)
    calls <- c(makers[[1]](), makers[[2]]())
    Map(calls, names(calls), f = function(prepare, name) {
      gc()
      quick_call <- function() withr::with_seed(1, prepare(1)())
      before <- quick_call()
      works <- function() identical(suppressWarnings(quick_call()), before)
      long_call <- prepare(1000)
      stopped <- tryCatch(interrupt = function(interrupt) Sys.time(), {
        file.create(file.path(folder, name))
        repeat long_call()
      })
      result <- list(stopped = stopped, works = works(), due = Sys.time() + 0.1)
      result$error <- tryCatch(error = conditionMessage, {
        setTimeLimit(elapsed = 0.1, transient = TRUE)
        repeat long_call()
      })
      c(result, list(ended = Sys.time(), still_works = works()))
    })
  }, makers, folder, device, run = callr::r_bg)
  withr::defer(child$kill())

  sent <- list()
  for (name in c(names(long_calls()), names(long_launches()))) {
    sent[[name]] <- interrupt_once_started(child, file.path(folder, name), 0.25)
  }
  child$wait(20000)
  results <- child$get_result()
  for (name in names(sent)) {
    result <- results[[name]]
    expect_quick_stop(sent[[name]], result$stopped, name)
    # R's own code is slower to see a limit than Ctrl-C.
    expect_quick_stop(result$due, result$ended, name, seconds = 2)
    expect_match(result$error, "reached elapsed time limit", label = name)
    expect_true(result$works && result$still_works, label = name)
  }
})

test_that("a handler can't spoil the work that it interrupts", {
  local_no_jit()
  limited <- function(code, handler) {
    on.exit(setTimeLimit())
    tryCatch(error = conditionMessage, withCallingHandlers(error = handler, {
      setTimeLimit(elapsed = 0.1, transient = TRUE)
      code()
    }))
  }
  x <- cuda_runif(c(3000, 3000), device = "cpu")
  used <- NULL
  limited(function() for (i in 1:20) x %*% x, function(error) {
    before <- cuda_memory("cpu")$used
    cuda_free(x)
    used <<- cuda_memory("cpu")$used - before
  })
  expect_identical(used, 0)
  expect_error(sum(x), "was freed")

  withr::local_options(rcudaenv.device = "cpu")
  map <- long_launches()$map
  map(1)()
  message <- limited(map(1000), function(error) map(1)())
  expect_match(message, "in the middle of its own work")
  expect_equal(map(1)(), sin(1:2 / 2))
})

test_that("a time limit ends the wait for workers, and loses none", {
  local_no_jit()
  cluster <- local_cluster(1)
  ll <- cuda_loglik(\(x, a) a * x, list(x = 1:4), c(a = 1), workers = cluster)
  slow <- cuda_shards(1, function(i) {
    Sys.sleep(1.5)
    data.frame(x = i)
  })
  busy <- function() for (i in 1:1e5) ll$value(1)
  for (call in list(function() update(ll, slow), busy)) {
    due <- Sys.time() + 0.3
    error <- tryCatch(error = identity, {
      setTimeLimit(elapsed = 0.3, transient = TRUE)
      call()
    })
    setTimeLimit()
    expect_quick_stop(due, Sys.time())
    expect_identical(conditionMessage(error), "reached elapsed time limit")
    expect_equal(ll$value(3), 30)
  }
})
