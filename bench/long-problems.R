# Each has `ours()` for all the work, `theirs()` for a `fraction` of it, and
# `agrees()` to check their result against ours.

covariates <- function(n, p) cbind(1, matrix(rnorm(n * (p - 1)), n))

is_near <- function(x, y, tolerance) max(abs(x - y)) < tolerance

random_intercept_problem <- function(groups = 20000, fraction = 0.025) {
  id <- rep(seq_len(groups), each = 10)
  x <- covariates(length(id), 10)
  y <- rbinom(length(id), 1, plogis(x %*% sin(1:10) / 2 + rnorm(groups)[id]))
  some <- id <= groups * fraction
  part <- list(id = id[some], x = x[some, ], y = y[some])

  subject <- function(y, x, beta, log_sd) {
    eta <- x %*% beta
    normal_expectation(nodes = 15, log = TRUE, function(u) {
      sum(dbinom(y, 1, plogis(eta + exp(log_sd) * u), log = TRUE))
    })
  }
  ours <- function(data = list(id = id, x = x, y = y)) {
    start <- list(beta = numeric(10), log_sd = 0)
    cuda_mle(cuda_loglik(subject, data, start, group = "id"))$par$beta
  }
  list(
    ours = ours, peer = "glmer", fraction = fraction,
    theirs = function() {
      lme4::fixef(lme4::glmer(y ~ x - 1 + (1 | id), part, binomial, nAGQ = 15))
    },
    agrees = function(theirs) is_near(ours(part), theirs, 1e-3)
  )
}

many_negbin_problem <- function(fits = 20000, fraction = 0.02) {
  gene <- rep(seq_len(fits), each = 200)
  x <- covariates(length(gene), 4)
  beta <- matrix(rnorm(4 * fits, c(2, 0, 0, 0), 0.3), fits, byrow = TRUE)
  y <- rnbinom(length(gene), 3, mu = exp(rowSums(x * beta[gene, ])))
  some <- seq_len(fits * fraction)

  row <- function(y, x, beta, log_size) {
    dnbinom(y, exp(log_size), mu = exp(x %*% beta), log = TRUE)
  }
  ours <- function() {
    start <- list(beta = numeric(4), log_size = 0)
    found <- cuda_mle_many(row, list(gene = gene, x = x, y = y), start, "gene")
    stopifnot(all(found$converged))
    matrix(found$estimate, 5)[1:4, ]
  }
  one <- function(i) {
    rows <- 200 * (i - 1) + 1:200
    coef(MASS::glm.nb(y ~ x - 1, list(y = y[rows], x = x[rows, ])))
  }
  list(
    ours = ours, peer = "glm.nb", fraction = fraction,
    theirs = function() vapply(some, one, numeric(4)),
    agrees = function(theirs) is_near(ours()[, some], theirs, 1e-4)
  )
}

# boot() also fits the data themselves, which counts as one of its refits. Its
# resamples aren't ours, so only their centre and spread can agree.
bootstrap_problem <- function(rows = 1e5, resamples = 1000, fraction = 0.02) {
  x <- covariates(rows, 10)
  y <- rbinom(rows, 1, plogis(x %*% sin(1:10) / 2))
  ours <- function() cuda_boot(cuda_glm_fit(x, y, binomial()), resamples)
  refit <- function(y, i) coef(glm.fit(x[i, ], y[i], family = binomial()))
  list(
    ours = ours, peer = "boot", fraction = fraction,
    theirs = function() boot::boot(y, refit, resamples * fraction - 1),
    agrees = function(theirs) {
      boot <- ours()
      spreads <- c(sum(diag(vcov(boot))), sum(diag(var(theirs$t))))
      all(boot$converged) && is_near(coef(boot), theirs$t0, 1e-6) &&
        abs(diff(log(spreads))) < 0.4
    }
  )
}

long_problems <- list(
  random_intercept = random_intercept_problem,
  many_negbin = many_negbin_problem, bootstrap = bootstrap_problem
)
