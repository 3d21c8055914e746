skip_on_cran()
skip_on_os("windows")

# Each takes a `size`, at 1 of which it is quick, and at 1,000 long. Other files
# interrupt single likelihoods, maps, kernels, rollouts and training.
long_calls <- function() {
  y <- stats::rnorm(2e4)
  slow <- function(y, mu) -sum((y - mu)^2 * (2 + cos(y * seq_len(1000))))
  many_sets <- function(ll, size) ll$value(matrix(0, size^2 / 10 + 1))
  list(
    fits_by_group = function(size) {
      rows <- list(y = rep_len(y, 400 * size), g = rep(1:40, 10 * size))
      cuda_mle_many(slow, rows, c(mu = 1), "g", check = FALSE)
    },
    bootstrap = function(size) {
      fit <- cuda_mle(cuda_loglik(slow, list(y = y[1:200]), c(mu = 1)))
      cuda_boot(fit, 2 * size^2)$replicates
    },
    glm = function(size) {
      x <- matrix(rep_len(y[-1], 2e4 * size), ncol = 100)
      coef(cuda_glm_fit(x, rep_len(1:7, nrow(x)), "poisson"))
    },
    mixture = function(size) {
      coef(cuda_mixture(y[1:1000] + c(0, 5), 2, starts = 5 * size))
    },
    groups = function(size) {
      fn <- function(y, mu) -sum(y - mu)^2
      rows <- list(y = y, g = rep_len(1:1000, length(y)))
      many_sets(cuda_loglik(fn, rows, c(mu = 1), group = "g"), size)
    },
    streaming = function(size) {
      withr::local_options(rcudaenv.memory_limit = cuda_memory()$used + 2e6)
      ll <- cuda_loglik(\(y, mu) -(y - mu)^2, list(y = rep(y, 20)), c(mu = 1))
      stopifnot(ll$streams)
      ll$value(matrix(0, 10 * size))
    },
    product = function(size) {
      x <- cuda_runif(c(2, 2) * size)
      sum(cuda_matmul(x, x, "grid"))
    },
    graph = function(size) {
      x <- cuda_zeros(1)
      cuda_launch(cuda_capture(cuda_copy(x, x + 1)), times = size^4)
      sum(x)
    }
  )
}

test_on_devices("Ctrl-C ends each long call, and the next one works", {
  folder <- withr::local_tempdir()
  calls <- `environment<-`(long_calls, globalenv())
  child <- in_new_process(function(calls, folder, device) {
    options(rcudaenv.device = device)
    calls <- calls()
    Map(calls, names(calls), f = function(call, name) {
      gc()
      before <- withr::with_seed(1, call(1))
      stopped <- tryCatch(interrupt = function(interrupt) Sys.time(), {
        file.create(file.path(folder, name))
        repeat call(1000)
      })
      after <- withr::with_seed(1, call(1))
      list(stopped = stopped, works = identical(after, before))
    })
  }, calls, folder, device, run = callr::r_bg)
  withr::defer(child$kill())

  sent <- list()
  for (name in names(long_calls())) {
    sent[[name]] <- interrupt_once_started(child, file.path(folder, name))
  }
  child$wait(20000)
  results <- child$get_result()
  for (name in names(sent)) {
    expect_quick_stop(sent[[name]], results[[name]]$stopped, name)
    expect_true(results[[name]]$works, label = name)
  }
})
