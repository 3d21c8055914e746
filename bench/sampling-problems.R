# The posteriors that sampling.R draws from. Each gives the arguments of
# cuda_loglik(), any `lower` bounds, and the name of the peers' `model`.

schools <- function() {
  list(
    model = "schools",
    fn = function(y, sigma, school, mu, tau, z) {
      dnorm(y, mu + tau * z[school], sigma, log = TRUE)
    },
    data = list(
      y = c(28, 8, -3, 7, -1, 1, 18, 12),
      sigma = c(15, 10, 16, 11, 9, 11, 10, 18),
      school = 1:8
    ),
    start = list(mu = 0, tau = 1, z = numeric(8)),
    prior = function(mu, tau, z) {
      dnorm(mu, 0, 5, log = TRUE) + dcauchy(tau, 0, 5, log = TRUE) +
        sum(dnorm(z, log = TRUE))
    },
    lower = list(tau = 0)
  )
}

logit_data <- function(rows, columns, intercept = 0) {
  x <- matrix(rnorm(rows * columns), rows)
  eta <- intercept + x %*% rnorm(columns, sd = 1 / sqrt(columns))
  list(y = rbinom(rows, 1, plogis(eta)), x = x)
}

logit <- function(rows, columns) {
  set.seed(1)
  list(
    model = "logit",
    fn = function(y, x, beta) dbinom(y, 1, plogis(x %*% beta), log = TRUE),
    data = logit_data(rows, columns),
    start = list(beta = numeric(columns)),
    prior = function(beta) sum(dnorm(beta, log = TRUE))
  )
}

# The groups are in order and of one size, which only NumPyro's model relies on.
hierarchical <- function(rows, groups) {
  set.seed(1)
  g <- rep(seq_len(groups), each = rows / groups)
  list(
    model = "hierarchical",
    fn = function(y, x, g, mu, tau, beta, z) {
      dbinom(y, 1, plogis(mu + tau * z[g] + x %*% beta), log = TRUE)
    },
    data = c(logit_data(rows, 8, rnorm(groups, sd = 0.5)[g]), list(g = g)),
    start = list(mu = 0, tau = 1, beta = numeric(8), z = numeric(groups)),
    prior = function(mu, tau, beta, z) {
      dnorm(mu, log = TRUE) + dnorm(tau, log = TRUE) +
        sum(dnorm(beta, log = TRUE)) + sum(dnorm(z, log = TRUE))
    },
    lower = list(tau = 0)
  )
}

sampling_problems <- list(
  schools = schools,
  logit_small = function() logit(1000, 25),
  logit_large = function() logit(1e6, 32),
  hierarchical = function() hierarchical(1e5, 1000),
  logit_2e4 = function() logit(2e4, 32),
  hierarchical_1e4 = function() hierarchical(1e4, 100)
)
