# The posteriors of ready-made fits, as plain R sees them. The fits are mostly
# those of the mixed models' tests, whose kernels are then in the cache.
source("../glmm/helper-models.R", local = TRUE)

# A random point near the start of a sampling_problem(). It has the variables
# `seen` by users, and the log densities of the `rows` and the `prior`. Those
# come from running the functions that a fit would save, which compiles nothing.
point_of <- function(problem, seed = 1) {
  withr::local_seed(seed)
  par <- problem$ll$start
  for (name in setdiff(names(par), names(problem$fixed))) {
    par[[name]] <- if (name %in% names(problem$constraints)) {
      cov2cor(par[[name]] + diag(runif(nrow(par[[name]]))))
    } else {
      par[[name]] * runif(length(par[[name]]), 0.9, 1)
    }
  }
  saved <- reread(record_loglik(problem$ll, TRUE))
  rows <- vapply(seq_len(problem$ll$n_rows), FUN.VALUE = 0, function(i) {
    row <- lapply(saved$data, function(x) if (is.matrix(x)) x[i, ] else x[i])
    do.call(saved$fn, c(row, par)[names(formals(saved$fn))])
  })
  seen <- reported_draws(problem$report, rbind(unlist(par), unlist(par)))
  list(
    par = par, seen = seen[2, ], rows = rows * (saved$weights %||% 1),
    prior = do.call(saved$prior, par) - effects_jacobian(problem, par)
  )
}

# The log determinant of the reported effects in the sampled ones. Those come
# first, and the map is linear, so each unit vector gives a row.
effects_jacobian <- function(problem, par) {
  count <- sum(lengths(par[grep("^u[0-9]", names(par))]))
  if (count == 0) {
    return(0)
  }
  sets <- matrix(unlist(par), count, sum(lengths(par)), byrow = TRUE)
  sets[, seq_len(count)] <- diag(count)
  seen <- reported_draws(problem$report, sets)
  c(determinant(seen[, attr(seen, "is_random")])$modulus)
}

# `density(seen)` gives the rows' log densities.
expect_rows <- function(fit, density) {
  point <- point_of(sampling_problem(fit, NULL))
  expect_equal(point$rows, c(density(point$seen)), ignore_attr = TRUE)
}

# `density(seen)` gives the log prior, up to a constant.
expect_prior <- function(problem, density) {
  points <- lapply(1:2, point_of, problem = problem)
  expect_equal(
    points[[1]]$prior - points[[2]]$prior,
    density(points[[1]]$seen) - density(points[[2]]$seen),
    ignore_attr = TRUE
  )
}

# The linear predictor of the model matrix `x`, without any aliased columns.
predictor_at <- function(seen, x, prefix = "") {
  beta <- seen[paste0(prefix, colnames(x))]
  c(x %*% replace(beta, is.na(beta), 0))
}

# Each row's random coefficient.
effects_of <- function(seen, stem, level, column = "(Intercept)") {
  unname(seen[sprintf("%s[%s,%s]", stem, level, column)])
}

starting_with <- function(seen, stem) seen[startsWith(names(seen), stem)]

# The log density of the rows of `x`, up to a constant.
normal_density <- function(x, covariance) {
  -sum(mahalanobis(x, FALSE, covariance) + log(det(covariance))) / 2
}

population_sd <- function(x) sqrt(mean((x - mean(x))^2))
