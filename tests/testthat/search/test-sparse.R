# Searches whose Hessians are sparse, on objectives in plain R.

quiet <- check_control(list(progress = FALSE))

# The objective with these dense derivatives, stored by their pattern if it
# `is_sparse`.
objective_of <- function(derivatives, p, is_sparse = TRUE) {
  evaluate <- function(par, order) {
    results <- derivatives(par)
    if (is_sparse) results[[3]] <- as_sparse(results[[3]], TRUE)
    results[seq_len(order + 1)]
  }
  parameters <- new_parameters(list(b = numeric(p)))
  new_objective(evaluate, parameters, is_sparse = is_sparse)
}

poisson_objective <- function(x, y) {
  objective_of(p = ncol(x), function(par) {
    mu <- c(exp(x %*% par))
    list(
      sum(dpois(y, mu, log = TRUE)), c(crossprod(x, y - mu)),
      -crossprod(x * sqrt(mu))
    )
  })
}

crossed <- withr::with_seed(1, {
  data <- data.frame(x = rnorm(600), a = gl(60, 10), b = gl(8, 1, 600))
  transform(data, y = 1 + rpois(600, exp(1 + x / 4 + rnorm(60, 0, 0.3)[a])))
})

# Positive definite matrices, each with another kind of pattern.
patterned <- function() {
  linked <- function(from, to) {
    n <- max(from, to)
    x <- matrix(0, n, n)
    x[cbind(from, to)] <- runif(length(from), -1, 1)
    x <- x + t(x)
    `diag<-`(x, rowSums(abs(x)) + 0.1)
  }
  third <- rep(1:99 * 3, each = 2)
  grid <- matrix(1:400, 20)
  list(
    diagonal = diag(runif(30)), single = matrix(2),
    band = linked(c(2:300, 3:300), c(1:299, 1:298)),
    grid = linked(c(grid[-1, ], grid[, -1]), c(grid[-20, ], grid[, -20])),
    blocks = linked(c(third, 1:297), c(third - 1:2, rep(298, 297))),
    crossed = linked(rep(1:400, 4), 400 + sample(150, 1600, TRUE)),
    wide = linked(rep(1:300, 40), 300 + sample(70, 12000, TRUE)),
    dense = crossprod(matrix(rnorm(400 * 333), 400))
  )
}

test_that("a factor solves and inverts every kind of pattern", {
  withr::local_seed(1)
  for (x in patterned()) {
    n <- nrow(x)
    inverse <- solve(x)
    factor <- cpp_sparse_factor(as_sparse(x, TRUE), 1e-12)
    expect_identical(factor$open, 0L)
    expect_equal(factor$variances, diag(inverse), tolerance = 1e-10)
    expect_equal(cpp_factor_solve(factor, diag(n)), inverse, tolerance = 1e-10)
    rows <- matrix(rnorm(20 * n) * (runif(20 * n) < 3 / n), 20)
    expect_equal(
      cpp_sparse_variances(as_sparse(x, TRUE), as_sparse(rows)),
      rowSums(rows %*% inverse * rows),
      tolerance = 1e-10
    )
    threaded <- lapply(1:2, function(threads) {
      withr::local_options(rcudaenv.threads = threads)
      cpp_sparse_factor(as_sparse(x, TRUE), 1e-12)$variances
    })
    expect_identical(threaded[[1]], threaded[[2]])

    # One step of a search reaches the peak of a quadratic, dense or sparse.
    peak <- rnorm(n)
    quadratic <- function(par) {
      slope <- c(x %*% (peak - par))
      list(-sum(slope * (peak - par)) / 2, slope, -x)
    }
    for (is_sparse in c(TRUE, FALSE)) {
      objective <- objective_of(quadratic, n, is_sparse)
      found <- maximise(objective, new_space(numeric(n)), quiet)
      expect_true(found$converged)
      expect_equal(found$par, peak)
      expect_equal(covariance_matrix(found$vcov), inverse, tolerance = 1e-10)
    }
  }
})

test_that("a damaged sparse matrix is refused", {
  x <- as_sparse(diag(3) + 1, TRUE)
  damaged <- list(
    replace(x, "i", list(x$i + 1L)), replace(x, "p", list(rev(x$p))),
    replace(x, "x", 1), replace(x, "n", 2L)
  )
  for (x in damaged) expect_argument_error(cpp_sparse_factor(x, 0), "malformed")
})

test_that("a sparse search is glm()'s, also with bounds or fixed values", {
  x <- unname(model.matrix(~ x + a + b, crossed))
  objective <- poisson_objective(x, crossed$y)
  zeros <- numeric(ncol(x))
  agrees <- function(found, is_held) {
    held <- c(x %*% (found$par * is_held))
    expected <- tight_glm(crossed$y ~ 0 + x[, !is_held] + offset(held), poisson)
    expect_true(found$converged)
    expect_equal(found$par[!is_held], unname(coef(expected)), tolerance = 1e-8)
    vcov <- covariance_matrix(found$vcov)
    is_known <- !is_held[found$is_free]
    expect_identical(is.na(diag(vcov)), !is_known)
    expect_equal(
      vcov[is_known, is_known], unname(vcov(expected)),
      tolerance = 1e-6
    )
    expect_equal(variances_of(found$vcov), diag(vcov))
  }
  agrees(maximise(objective, new_space(zeros), quiet), zeros != 0)

  is_fixed <- seq_along(zeros) %in% c(2, 10, 65)
  space <- new_space(0.1 * is_fixed, is_free = !is_fixed)
  agrees(maximise(objective, space, quiet), is_fixed)

  found <- maximise(objective, new_space(zeros, lower = 0), quiet)
  is_bound <- found$problems$bound
  expect_gt(sum(is_bound), 3)
  expect_true(all(objective$evaluate(found$par, 1)[[2]][is_bound] < 0))
  agrees(found, is_bound)
})

test_that("a sparse search names what runs off, and what is undetermined", {
  x <- unname(model.matrix(~ 0 + a + x, crossed))
  y <- crossed$y * !crossed$a %in% c(7, 30)
  found <- maximise(poisson_objective(x, y), new_space(numeric(61)), quiet)
  expect_identical(which(found$problems$separation), c(7L, 30L))

  # Twenty levels have no rows, and the first two are one.
  x <- cbind(x[, 1], x, matrix(0, 600, 20))
  objective <- poisson_objective(x, crossed$y)
  found <- maximise(objective, new_space(numeric(82)), quiet)
  expect_false(found$converged)
  expect_identical(which(found$problems$singular), c(1:2, 63:82))
  expected <- tight_glm(y ~ 0 + a + x, poisson, crossed)
  expect_equal(
    variances_of(found$vcov)[3:62], unname(diag(vcov(expected))[-1]),
    tolerance = 1e-6
  )
})

test_that("a sparse search leaves a saddle, and follows a curved valley", {
  # Each pair has its maxima where both are 1 or both are -1.
  first <- seq(1, 40, 2)
  partner <- c(rbind(first + 1, first))
  pairs <- objective_of(p = 40, function(x) {
    hessian <- diag(-3 * x^2)
    hessian[cbind(1:40, partner)] <- 1
    list(sum(x * x[partner] / 2 - x^4 / 4), x[partner] - x^3, hessian)
  })
  found <- maximise(pairs, new_space(numeric(40)), quiet)
  expect_true(found$converged)
  expect_equal(found$par * found$par[partner], rep(1, 40))

  rosenbrock <- objective_of(p = 40, function(x) {
    a <- x[first]
    gap <- x[first + 1] - a^2
    hessian <- diag(c(rbind(400 * gap - 800 * a^2 - 2, -200)))
    hessian[cbind(1:40, partner)] <- rep(400 * a, each = 2)
    gradient <- c(rbind(400 * a * gap + 2 * (1 - a), -200 * gap))
    list(-sum(100 * gap^2 + (1 - a)^2), gradient, hessian)
  })
  found <- maximise(rosenbrock, new_space(seq(-2, 1, length.out = 40)), quiet)
  expect_true(found$converged)
  expect_equal(found$par, rep(1, 40))
})
