local_cluster <- function(count, env = parent.frame()) {
  skip_on_cran()
  cluster <- parallel::makeCluster(count)
  withr::defer(envir = env, for (i in seq_along(cluster)) {
    tryCatch(parallel::stopCluster(cluster[i]), error = function(error) {
      if (is_same_connection(cluster[[i]]$con)) close(cluster[[i]]$con)
    })
  })
  cluster
}

# Unsorted subjects of unequal sizes, in clinics.
visits <- function(subjects = 300) {
  withr::local_seed(1)
  id <- sample(rep(seq_len(subjects), 1 + rpois(subjects, 4)))
  data <- data.frame(
    id = id, clinic = letters[id %% 7 + 1], age = rnorm(length(id)),
    arm = sample(c("drug", "none", "placebo"), length(id), TRUE),
    n = id %% 3 + 1
  )
  data$y <- rpois(nrow(data), exp(0.5 + 0.3 * data$age + (data$arm == "drug")))
  data
}

poisson_row <- function(y, x, beta) dpois(y, exp(x %*% beta), log = TRUE)

poisson_loglik <- function(data, formula = ~ age + arm, p = 4, ...) {
  cuda_loglik(
    poisson_row, data, list(beta = numeric(p)),
    design = list(x = formula), ...
  )
}

subject_term <- function(y, age, a, b) {
  log(sum(0.5 * exp(c(
    sum(dpois(y, exp(a + b * age), log = TRUE)),
    sum(dpois(y, exp(a + 1), log = TRUE))
  ))))
}

# Against plain R, for poisson_row().
expect_poisson <- function(ll, data, formula = ~ age + arm, weights = 1) {
  x <- unname(model.matrix(formula, data))[, , drop = FALSE]
  beta <- sin(seq_len(ncol(x))) / 5
  mu <- c(exp(x %*% beta))
  rows <- dpois(data$y, mu, log = TRUE)
  expect_equal(
    lapply(ll$evaluate(beta), unname),
    list(
      value = sum(weights * rows),
      gradient = colSums(x * weights * (data$y - mu)),
      hessian = -crossprod(x, x * weights * mu)
    ),
    tolerance = 1e-11
  )
  expect_equal(ll$rows(beta), rows, tolerance = 1e-12)
  expect_equal(unname(ll$scores(beta)), x * (data$y - mu), tolerance = 1e-12)
}

# Against plain R, for subject_term().
expect_subjects <- function(ll, data) {
  terms <- function(par) {
    one <- function(rows) subject_term(rows$y, rows$age, par[1], par[2])
    vapply(split(data, data$id), one, 0)
  }
  par <- c(0.4, 0.2)
  expect_equal(ll$rows(par), terms(par), tolerance = 1e-12)
  expect_equal(ll$value(par), sum(terms(par)), tolerance = 1e-12)
  expect_equal(
    unname(ll$scores(par)), numDeriv::jacobian(terms, par),
    tolerance = 1e-7
  )
}
