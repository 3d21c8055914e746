# Each runs in a process of its own, which MPI could end, and Ctrl-C must reach.
skip_on_cran()
skip_on_os("windows")

fit_then_kill <- function(make_cluster) {
  cl <- eval(make_cluster)
  fn <- function(mpg, mu, log_sd) dnorm(mpg, mu, exp(log_sd), log = TRUE)
  shards <- cuda_shards(c(4, 6, 8), function(cyl) mtcars[mtcars$cyl == cyl, ])
  ll <- cuda_loglik(fn, shards, c(mu = 20, log_sd = 1), workers = cl)
  estimates <- coef(cuda_mle(ll))
  by_cyl <- mtcars$mpg[order(mtcars$cyl)]
  stopifnot(all.equal(ll$rows(), fn(by_cyl, 20, 1)))
  tools::pskill(ll$workers$pid[2], tools::SIGKILL)
  error <- tryCatch(ll$value(c(1, 2)), error = identity)
  list(
    estimates = estimates, class = class(error)[1], worker = error$worker,
    par = error$par
  )
}

expect_cluster_works <- function(make_cluster, env = character()) {
  found <- in_new_process( # nolint: object_usage_linter.
    fit_then_kill, substitute(make_cluster),
    env = env
  )
  mu <- mean(mtcars$mpg)
  expect_equal(found, list(
    estimates = c(mu = mu, log_sd = log(mean((mtcars$mpg - mu)^2)) / 2),
    class = "rcudaenv_error_worker", worker = 2L, par = c(mu = 1, log_sd = 2)
  ))
}

# Loading Rmpi would start MPI here.
has_package <- function(name) nzchar(system.file(package = name))

test_that("an MPI cluster fits, and reports a killed worker", {
  skip_if_not(has_package("Rmpi") && has_package("snow"), "no MPI")
  expect_cluster_works(parallel::makeCluster(2, "MPI"), c(
    OMPI_ALLOW_RUN_AS_ROOT = "1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = "1",
    OMPI_MCA_rmaps_base_oversubscribe = "1", OMPI_MCA_mpi_yield_when_idle = "1",
    OMPI_MCA_oob_tcp_if_include = "lo", OMPI_MCA_btl_tcp_if_include = "lo",
    OMPI_MCA_orte_enable_recovery = "1", OMPI_MCA_orte_max_restarts = "0"
  ))
})

test_that("so does a forked one", {
  expect_cluster_works(parallel::makeForkCluster(2))
})

has_mirai <- has_package("mirai") && getRversion() >= "4.4"

test_that("so does one of mirai's", {
  skip_if_not(has_mirai, "no mirai")
  expect_cluster_works(mirai::make_cluster(2))
})

test_that("mirai's dead worker is named, whatever the others are doing", {
  skip_if_not(has_mirai, "no mirai")
  lose <- function(count, dead, is_idle, is_here = TRUE) {
    cl <- mirai::make_cluster(count)
    workers <- lapply(open_cluster(cl, "cpu"), replace, "is_here", is_here)
    pids <- vapply(workers, `[[`, 0, "pid")
    withr::defer({
      tools::pskill(pids, tools::SIGKILL)
      parallel::stopCluster(cl)
    })
    if (is_idle) {
      tools::pskill(pids[dead], tools::SIGKILL)
      while (mirai::status(cl)$connections == count) Sys.sleep(0.01)
    }
    error <- expect_error(
      ask_workers(workers, eval, function(worker) {
        die <- quote(tools::pskill(Sys.getpid(), tools::SIGKILL))
        list(if (worker$number == dead) die else quote(Sys.sleep(600)))
      }),
      class = "rcudaenv_error_worker"
    )
    expect_no_match(conditionMessage(error), "hasn't answered")
    error$worker
  }
  withr::local_options(rcudaenv.worker_timeout = 30)
  expect_equal(lose(2, 2, is_idle = FALSE), 2)
  expect_equal(lose(2, 2, is_idle = TRUE), 2)
  expect_equal(lose(1, 1, is_idle = TRUE), 1)
  expect_equal(lose(1, 1, is_idle = TRUE, is_here = FALSE), 1)
  expect_equal(lose(2, 2, is_idle = TRUE, is_here = FALSE), 1:2)
})

test_that("Ctrl-C ends the wait for workers, and the next call works", {
  started <- withr::local_tempfile()
  child <- in_new_process(run = callr::r_bg, function(started) {
    cl <- parallel::makeCluster(2)
    on.exit(parallel::stopCluster(cl))
    fn <- function(x, a) a * x
    ll <- cuda_loglik(fn, list(x = 1:4), c(a = 1), workers = cl)
    slow <- cuda_shards(1:2, function(i) {
      file.create(started)
      Sys.sleep(2.5)
      data.frame(x = i)
    })
    stopped <- tryCatch(update(ll, slow), interrupt = function(i) Sys.time())
    list(stopped = stopped, value = ll$value(3))
  }, started)
  expect_quick_interrupt(child, started)
  expect_equal(child$get_result()$value, 30)
})
