# cuda_mle() with constraints, and what is computed from such a fit.

cutoff <- qchisq(0.95, 1)

same <- function(x, y, tolerance = 1e-6) {
  testthat::expect_equal(c(x), c(y), tolerance = tolerance, ignore_attr = TRUE)
}

on_boundary <- function(code) {
  suppressWarnings(code, classes = "rcudaenv_warning_bound")
}

# The highest value of `fn` that optim() finds.
highest <- function(start, fn, ...) {
  control <- list(fnscale = -1, reltol = 1e-15, maxit = 5000)
  optim(start, fn, ..., method = "BFGS", control = control)
}

# Simplexes --------------------------------------------------------------------

counts_loglik <- function(counts, start = c(0.1, 0.2, 0.3, 0.4), ...) {
  cuda_loglik(
    function(k, p) log(p[k]), list(k = rep(seq_along(counts), counts)),
    list(p = start), ...
  )
}

counts_fit <- function(counts, ...) {
  cuda_mle(counts_loglik(counts), constraints = c(p = "simplex"), ...)
}

test_that("a simplex gives a multinomial's proportions and covariance", {
  counts <- c(9, 2, 5, 4)
  p <- counts / 20
  fit <- counts_fit(counts)
  covariance <- (diag(p) - p %o% p) / 20
  same(coef(fit), p, 1e-10)
  same(vcov(fit), covariance)
  same(confint(fit)[, 2], p + qnorm(0.975) * sqrt(p * (1 - p) / 20))
  same(AIC(fit), 2 * 3 - 2 * sum(counts * log(p)))
  expect_output(print(fit), "df = 3.*Constraints: p \\(simplex\\)")

  equal <- update(fit, fixed = list(p = 0.25))
  test <- anova(equal, fit)
  same(test$Df[2], 3)
  same(test$Chisq[2], 2 * sum(counts * log(p / 0.25)))

  ratio <- cuda_delta(fit, function(p) log(p[1] / p[2]))
  same(ratio$std.error, sqrt(1 / 9 + 1 / 2))
  in_r <- function(p) {
    stopifnot(abs(sum(p) - 1) < 1e-12)
    do.call(eval, list(p[1]))
  }
  same(cuda_delta(fit, in_r)$std.error, sqrt(covariance[1, 1]))

  skip_without("sandwich", "generics")
  same(sandwich::sandwich(fit), covariance)
  same(colSums(sandwich::estfun(fit)), numeric(4))
  expect_argument_error(sandwich::vcovOPG(fit), "constraint on `p`")
  same(generics::glance(fit)$df, 3)
})

test_that("an empty cell is zero, even if it starts as the largest", {
  counts <- c(6, 1, 3, 0)
  p <- counts / 10
  fit <- expect_problem(counts_fit(counts), "bound", "p[4]")
  same(coef(fit), p, 1e-10)
  expect_identical(coef(fit)[[4]], 0)
  same(diag(vcov(fit)), c(p[1:3] * (1 - p[1:3]) / 10, NA))
  same(coef(on_boundary(update(fit, start = fit$par))), p)

  # One proportion's profile is binomial.
  limits <- confint(reread(fit), method = "profile")
  fall <- dbinom(counts, 10, p, log = TRUE) - dbinom(counts, 10, limits, TRUE)
  same(2 * fall, replace(rep(cutoff, 8), 4, 0))

  whole <- expect_problem(counts_fit(c(0, 5)), "bound", sprintf("p[%d]", 1:4))
  same(coef(whole), c(0, 1, 0, 0))
  same(confint(whole, 2, method = "profile"), c(exp(-cutoff / 10), 1))
})

test_that("each resample of a simplex gives its own proportions", {
  counts <- c(2, 1, 1, 1)
  withr::local_seed(1)
  boot <- cuda_boot(counts_fit(counts), 300)
  expect_true(all(boot$converged))
  drawn <- 5 * boot$replicates
  same(drawn, round(drawn))
  same(rowSums(drawn), rep(5, 300))
  expect_gt(sum(drawn[, 1] < 0.5), 10) # The largest element reaches its wall.
  p <- counts / 5
  same(vcov(boot), (diag(p) - p %o% p) / 5, 0.25)
  same(boot$acceleration, (1 - 2 * p) / sqrt(5 * p * (1 - p)) / 6)
})

test_that("a prior on a simplex gives the mode, with no Jacobian", {
  ll <- counts_loglik(c(3, 0, 1, 2), prior = \(p) ddirichlet(p, 2, log = TRUE))
  same(coef(cuda_mle(ll, constraints = c(p = "simplex"))), c(4, 1, 2, 3) / 10)
})

test_that("each row of a matrix is a simplex", {
  ll <- cuda_loglik(
    function(am, gear, p) log(p[am + 1, gear - 2]), mtcars,
    list(p = matrix(1 / 3, 2, 3))
  )
  fit <- expect_problem(
    cuda_mle(ll, constraints = list(p = "simplex")), "bound",
    c("p[2,1]", "p[1,3]")
  )
  same(fit$par$p, proportions(table(mtcars$am, mtcars$gear), 1))
  same(attr(logLik(fit), "df"), 4)
})

test_that("a sparse Hessian stays so", {
  rows <- list(g = 1:1200, y = sin(1:1200), k = rep(c(1, 1, 2), 400))
  ll <- cuda_loglik(
    function(y, g, k, a, p) log(p[k]) - (y - a[g])^2 / 2, rows,
    list(p = c(0.2, 0.2, 0.6), a = numeric(1200))
  )
  fit <- on_boundary(cuda_mle(ll, constraints = c(p = "simplex")))
  expect_true(is_implied(fit$vcov))
  same(coef(fit), c(2 / 3, 1 / 3, 0, rows$y))
  variance <- 2 / 9 / 1200
  same(coef(summary(fit))[1:4, 2]^2, c(variance, variance, NA, 1))
  same(vcov(fit)[1, 2], -variance)
  limits <- confint(fit, 1, method = "profile")
  fall <- dbinom(800, 1200, 2 / 3, TRUE) - dbinom(800, 1200, limits, TRUE)
  same(2 * fall, c(cutoff, cutoff))
})

# Ordered vectors --------------------------------------------------------------

means <- c(-1, 0.9, 0.5, 2, 1.8)

means_fit <- function(kind, ...) {
  ll <- cuda_loglik(
    function(y, g, m) -(y - m[g])^2 / 2, list(y = means, g = 1:5), list(m = 1:5)
  )
  cuda_mle(ll, constraints = c(m = kind), ...)
}

test_that("ordered means are isotonic, and ties share a variance", {
  fit <- expect_problem(means_fit("ordered"), "bound", sprintf("m[%d]", 2:5))
  same(coef(fit), isoreg(means)$yf, 1e-10)
  same(diag(vcov(fit)), c(1, 0.5, 0.5, 0.5, 0.5))
  same(attr(logLik(fit), "df"), 5)

  fit <- on_boundary(means_fit("positive_ordered"))
  same(coef(fit), pmax(isoreg(means)$yf, 0), 1e-10)
  same(diag(vcov(fit)), c(NA, 0.5, 0.5, 0.5, 0.5))
})

test_that("a profile keeps the other elements in order", {
  for (kind in c("ordered", "positive_ordered")) {
    least <- if (kind == "ordered") -Inf else 0
    fit <- on_boundary(means_fit(kind))
    profile <- expect_no_warning(profile(fit, 2:4))
    isotonic <- function(x) if (length(x) > 1) isoreg(x)$yf else x
    held <- function(j, value) {
      below <- pmin(pmax(isotonic(means[seq_len(j - 1)]), least), value)
      above <- pmax(isotonic(means[-seq_len(j)]), value)
      -sum((means - c(below, value, above))^2) / 2
    }
    j <- match(profile$parameter, names(coef(fit)))
    same(profile$loglik, mapply(held, j, profile$value))
    expect_identical(min(profile$value) == 0, least == 0)
  }
})

test_that("ordered cut points match MASS::polr()", {
  skip_without("MASS")
  housing <- MASS::housing
  ll <- cuda_loglik(
    function(y, x, beta, cuts) {
      below <- c(0, plogis(cuts - beta * x), 1)
      log(below[y + 1] - below[y])
    },
    list(y = as.integer(housing$Sat), x = housing$Cont == "High"),
    list(beta = 0, cuts = c(-1, 1)),
    weights = housing$Freq
  )
  withr::local_seed(1)
  fit <- cuda_mle(ll, constraints = c(cuts = "ordered"), starts = 20)
  wanted <- MASS::polr(
    Sat ~ Cont, housing, Freq, Hess = TRUE, control = list(reltol = 1e-15)
  )
  same(coef(fit), c(coef(wanted), wanted$zeta), 1e-5)
  same(vcov(fit), vcov(wanted), 1e-4)
  same(AIC(fit), AIC(wanted))
  # A start that was out of order would have no likelihood.
  same(unlist(fit$maxima), c(logLik(wanted), 20, coef(fit)))
})

# Correlation matrices ---------------------------------------------------------

as_correlation <- function(r) matrix(c(1, r[1:2], r[1], 1, r[3], r[2:3], 1), 3)

test_that("a correlation matrix matches optim() on its triangle", {
  skip_without("mvtnorm")
  x <- 1.1 * scale(mtcars[c("mpg", "drat", "qsec")])
  ll <- cuda_loglik(
    function(x, r) mvtnorm::dmvnorm(x, sigma = r, log = TRUE), list(x = x),
    list(r = diag(3))
  )
  withr::local_seed(1)
  fit <- cuda_mle(ll, constraints = c(r = "correlation"), starts = 10)
  plain <- function(r) {
    sum(mvtnorm::dmvnorm(x, sigma = as_correlation(r), log = TRUE))
  }
  best <- highest(numeric(3), plain)
  same(fit$par$r, as_correlation(best$par), 1e-5)
  same(fit$maxima$starts, 10)
  same(AIC(fit), 2 * 3 - 2 * best$value)
  twice <- c(1, 2, 1, 3, 2, 3)
  same(vcov(fit), solve(-optimHess(best$par, plain))[twice, twice], 1e-4)

  limits <- confint(fit, c("r[2,1]", "r[1,2]"), method = "profile")
  for (limit in limits) {
    held <- highest(best$par[-1], function(r) plain(c(limit, r)))
    same(2 * (best$value - held$value), cutoff, 1e-5)
  }
  replicates <- cuda_boot(fit, 20)$replicates
  same(replicates, t(apply(replicates[, c(2, 3, 6)], 1, as_correlation)))
})

test_that("a correlation matrix stays valid where the likelihood wouldn't", {
  skip_without("Matrix")
  wanted <- c(0.9, 0.8, -0.3)
  rows <- list(
    y = rep(wanted, each = 10) + c(-0.1, 0.1), at = rep(c(2, 3, 6), each = 10)
  )
  ll <- cuda_loglik(\(y, at, r) -5 * (y - r[at])^2, rows, list(r = diag(3)))
  withr::local_seed(1)
  fit <- expect_problem(
    cuda_mle(ll, constraints = c(r = "correlation"), starts = 3), "bound",
    c("r[2,1]", "r[3,1]", "r[1,2]", "r[3,2]", "r[1,3]", "r[2,3]")
  )
  nearest <- Matrix::nearPD(as_correlation(wanted), TRUE, conv.tol = 1e-12)
  same(fit$par$r, as.matrix(nearest$mat))
  same(fit$maxima$starts, 3)

  # The singular matrices are those of three unit vectors in a plane.
  on_wall <- function(angles) cos(c(angles, diff(angles)))
  plain <- function(angles) {
    -5 * sum((rows$y - rep(on_wall(angles), each = 10))^2)
  }
  angles <- acos(coef(fit)[2:3]) * c(1, -1)
  slopes <- rbind(diag(-sin(angles)), sin(diff(angles)) * c(1, -1))
  same(
    vcov(fit)[c(1, 2, 4), c(1, 2, 4)],
    slopes %*% solve(-optimHess(angles, plain), t(slopes)), 1e-4
  )
  for (limit in confint(fit, "r[2,1]", method = "profile")) {
    held <- highest(angles[2], function(angle) plain(c(acos(limit), angle)))
    same(2 * (plain(angles) - held$value), cutoff, 1e-5)
  }
  determinants <- apply(cuda_boot(fit, 5)$replicates, 1, \(r) det(matrix(r, 3)))
  expect_true(all(determinants > 0 & determinants < 1e-6))
})

test_that("the correlation of random effects matches nlme", {
  skip_without("mvtnorm")
  rows <- with(nlme::Orthodont, {
    data.frame(distance, age = age - 11, id = as.integer(Subject))
  })
  ll <- cuda_loglik(
    function(distance, age, id, beta, u, log_sd) {
      mean <- beta[1] + u[id, 1] + (beta[2] + u[id, 2]) * age
      dnorm(distance, mean, exp(log_sd[3]), log = TRUE)
    },
    rows,
    list(beta = c(24, 0), log_sd = 0 * 1:3, r = diag(2), u = matrix(0, 27, 2)),
    prior = function(u, r, log_sd) {
      sd <- exp(log_sd[1:2])
      sum(mvtnorm::dmvnorm(u, sigma = r * sd %o% sd, log = TRUE))
    },
    random = "u"
  )
  fit <- cuda_mle(ll, constraints = c(r = "correlation"))
  wanted <- nlme::lme(distance ~ age, rows, ~ age | id, method = "ML")
  same(AIC(fit), AIC(wanted))
  same(fit$par$r, cov2cor(unclass(nlme::getVarCov(wanted))), 1e-3)
  same(ranef(fit)$u, as.matrix(ranef(wanted)), 1e-3)

  # An effect's error includes the movement of its mode with the parameters.
  effect <- function(x) {
    sd <- exp(x[3:4])
    d <- matrix(c(1, x[6], x[6], 1), 2) * sd %o% sd
    z <- cbind(1, rows$age[rows$id == 1])
    given <- solve(solve(d) + crossprod(z) / exp(2 * x[5]))
    gaps <- rows$distance[rows$id == 1] - z %*% x[1:2]
    c(given[2, ] %*% crossprod(z, gaps) / exp(2 * x[5]), given[2, 2])
  }
  skip_without("numDeriv")
  x <- coef(fit)[c(1:5, 7)]
  slope <- numDeriv::grad(function(x) effect(x)[1], x)
  variance <- effect(x)[2] + slope %*% vcov(fit)[1:6, 1:6] %*% slope
  same(attr(ranef(fit), "std.error")$u[1, 2]^2, variance, 1e-4)

  expect_argument_error(
    cuda_mle(ll, constraints = c(u = "simplex")), "`u`, which is `random`"
  )
})

test_that("arguments that contradict a constraint are refused", {
  refused <- function(pattern, ...) {
    expect_argument_error(counts_fit(1:4, ...), pattern)
  }
  refused("at `start`", start = list(p = 0.3))
  refused("at `starts`", starts = rbind(0.25, c(0.5, 0.6, 0, -0.1)))
  refused("bounds", upper = list(p = 0.5))
  refused("as a whole", fixed = c("p[1]" = 0.1))
  ll <- counts_loglik(1:4)
  expect_argument_error(cuda_mle(ll, constraints = c(q = "simplex")), '"q"')
  expect_argument_error(cuda_mle(ll, constraints = c(p = "sorted")), "sorted")
  expect_argument_error(
    cuda_mle(ll, constraints = c(p = "correlation")), "square matrix"
  )
  expect_argument_error(means_fit("ordered", start = list(m = 5:1)), "increase")
})
