# Searches, profiles and bootstraps of objectives that are plain R, with no
# likelihood and no kernel behind them.

quiet <- check_control(list(progress = FALSE))

# A Poisson regression with a ridge penalty on its slope.
ridge <- function(penalty) {
  x <- cbind(1, mtcars$wt)
  y <- mtcars$carb
  lambda <- c(0, penalty)
  evaluate <- function(par, order) {
    mu <- c(exp(x %*% par))
    results <- list(
      sum(dpois(y, mu, log = TRUE)) - sum(lambda * par^2) / 2,
      colSums(x * (y - mu)) - lambda * par,
      -crossprod(x, x * mu) - diag(lambda)
    )
    results[seq_len(order + 1)]
  }
  new_objective(evaluate, new_parameters(c(a = 0, b = 0)))
}

test_that("an objective in plain R is maximised, once or from many starts", {
  expected <- tight_glm(carb ~ wt, poisson, mtcars)
  found <- maximise(ridge(0), new_space(c(0, 0)), quiet)
  expect_true(found$converged)
  expect_equal(found$par, unname(coef(expected)), tolerance = 1e-9)
  expect_equal(found$vcov, unname(vcov(expected)), tolerance = 1e-7)

  penalised <- ridge(50)
  expected <- nlminb(c(0, 0), function(par) -penalised$evaluate(par, 0)[[1]])
  starts <- cbind(c(0, 0), c(2, -1), c(-3, 1))
  found <- maximise_together(penalised, new_space(c(0, 0)), quiet, starts)
  expect_identical(found$outcome, rep("converged", 3))
  expect_equal(found$par, matrix(expected$par, 2, 3), tolerance = 1e-5)

  found <- maximise(penalised, new_space(c(0, 0), upper = c(Inf, 0)), quiet)
  expect_equal(found$par, c(log(mean(mtcars$carb)), 0))
  expect_identical(found$problems$bound, c(FALSE, TRUE))
})

test_that("an objective in plain R is profiled", {
  objective <- ridge(50)
  found <- maximise(objective, new_space(c(0, 0)), quiet)
  maximum <- new_maximum(
    objective, new_space(found$par), found$value, found$vcov
  )
  # For a given slope, the intercept has a closed form.
  profiled <- function(b) {
    a <- log(sum(mtcars$carb) / sum(exp(b * mtcars$wt)))
    objective$evaluate(c(a, b), 0)[[1]]
  }
  limits <- profile_limits(maximum, 2, 0.95, quiet)
  expect_true(limits[1] < found$par[2] && found$par[2] < limits[2])
  falls <- found$value - vapply(limits, profiled, 0)
  expect_equal(2 * falls, rep(qchisq(0.95, 1), 2), tolerance = 1e-7)

  points <- profile_points(maximum, 2, 0.95, quiet)
  expect_identical(unique(points$parameter), "b")
  expect_equal(points$loglik, vapply(points$value, profiled, 0))
})

test_that("an objective in plain R is bootstrapped", {
  # A mean that is shrunk towards zero, as if by 5 more observations.
  y <- cars$dist
  counts <- withr::with_seed(1, rmultinom(7, 50, rep(1, 50)))
  sums <- function(mu, w) {
    value <- -(sum(w * (y - mu)^2) + 5 * mu^2) / 2
    list(value, sum(w * (y - mu)) - 5 * mu, -sum(w) - 5)
  }
  objective <- new_objective(
    function(mu, order) sums(mu, rep(1, 50))[seq_len(order + 1)],
    new_parameters(c(mu = 0)),
    evaluate_tasks = function(tasks, drawn) {
      weights <- asplit(drawn, 2)[tasks$resample + 1]
      do.call(Map, c(c, Map(sums, tasks$par, weights)))
    },
    resample = function(...) {
      new_resamples(
        objective, function(numbers) counts[, numbers, drop = FALSE],
        at_once = 3, units = list(draws = 50, noun = "car"),
        scores = function(mu) cbind(y - mu)
      )
    }
  )
  estimate <- c(mu = sum(y) / 55)
  method <- function(fit, by_case) {
    new_refit_problem(objective, new_space(estimate), matrix(1 / 55), NULL)
  }
  rlang::local_bindings(refit_problem.shrunk = method, .env = globalenv())

  fit <- structure(list(coefficients = estimate), class = "shrunk")
  boot <- cuda_boot(fit, 7)
  expect_equal(boot$replicates, cbind(mu = colSums(counts * y) / 55))
  centred <- y - mean(y)
  expect_equal(boot$acceleration, sum(centred^3) / (6 * sum(centred^2)^1.5))
  expect_output(print(boot), "7 resamples of 50 cars")
})

test_that("a search backs away from where an objective stops", {
  stops <- 0
  evaluate <- function(x, order) {
    if (x <= 0) {
      stops <<- stops + 1
      abort_rows("It must be positive.")
    }
    list(log(x) - x, 1 / x - 1, -1 / x^2)[seq_len(order + 1)]
  }
  objective <- new_objective(evaluate, new_parameters(c(x = 1)))
  expect_equal(maximise(objective, new_space(50), quiet)$par, 1)
  expect_gt(stops, 0)
  expect_row_error(maximise(objective, new_space(-1), quiet), "be positive")
  expect_row_error(maximise(objective, new_space(Inf), quiet), "isn't finite")
  found <- maximise_together(objective, new_space(1), quiet, cbind(50, -1))
  expect_identical(found$outcome, c("converged", "impossible"))
})

test_that("each level of a quadrature is searched only once", {
  # The peak is at 1 / nodes^3, which settles when 15 nodes become 31.
  with_nodes <- function(nodes) {
    evaluate <- function(x, order) {
      gap <- x - 1 / nodes^3
      list(-gap^2 / 2, -gap, -1)[seq_len(order + 1)]
    }
    new_objective(evaluate, new_parameters(c(x = 0)), quadrature = list(
      nodes = list(default = nodes),
      refine = function(kinds) with_nodes(2 * nodes + 1)
    ))
  }
  searched <- NULL
  search <- function(objective, before) {
    searched <<- c(searched, objective$quadrature$nodes$default)
    maximise_together(objective, new_space(1), quiet, cbind(1))
  }
  final <- settle_nodes(with_nodes(3), search, compare_by_search)
  expect_identical(searched, c(3, 7, 15, 31))
  expect_equal(c(final$found$par), 1 / 15^3)
  expect_equal(final$report$error[["estimate"]], 1 / 15^3 - 1 / 31^3)
})
