# Likelihoods with wide matrices, many parameter sets or large factors. Each
# gives its `fn`, `data` and `start`, and any `sets` of parameters.

random_matrix <- function(rows, columns) matrix(rnorm(rows * columns), rows)

wide_logit <- function(rows, columns, sets = 0) {
  list(
    fn = function(beta, x, y) dbinom(y, 1, plogis(x %*% beta), log = TRUE),
    data = list(x = random_matrix(rows, columns), y = rbinom(rows, 1, 0.5)),
    start = list(beta = rnorm(columns) / sqrt(2 * columns)),
    sets = if (sets > 0) random_matrix(sets, columns) / 6
  )
}

softmax <- function(rows, columns, classes) {
  list(
    fn = function(beta, x, y) {
      eta <- drop(x %*% beta)
      eta[y] - log(sum(exp(eta)))
    },
    data = list(
      x = random_matrix(rows, columns), y = sample(classes, rows, TRUE)
    ),
    start = list(beta = random_matrix(columns, classes) / 10)
  )
}

crossed_poisson <- function(rows, levels, sets = 0) {
  start <- lapply(c(beta = 5, u = levels[1], v = levels[2]), \(n) rnorm(n) / 9)
  list(
    fn = function(beta, u, v, x, a, b, y) {
      eta <- x %*% beta + u[a] + v[b]
      y * eta - exp(eta)
    },
    data = list(
      x = random_matrix(rows, 5), a = sample(levels[1], rows, TRUE),
      b = sample(levels[2], rows, TRUE), y = rpois(rows, 2)
    ),
    start = start,
    sets = if (sets > 0) random_matrix(sets, sum(lengths(start))) / 9
  )
}

censored_gamma <- function(rows) {
  x <- random_matrix(rows, 10)
  beta <- rnorm(10) / 6
  list(
    fn = function(beta, log_shape, x, time, event) {
      shape <- exp(log_shape)
      rate <- exp(-x %*% beta)
      if (event == 1) {
        dgamma(time, shape, rate, log = TRUE)
      } else {
        pgamma(time, shape, rate, lower.tail = FALSE, log.p = TRUE)
      }
    },
    data = list(
      x = x, time = rgamma(rows, 2, exp(-x %*% beta)),
      event = rbinom(rows, 1, 0.7)
    ),
    start = list(beta = beta, log_shape = 0.7)
  )
}

wide_problems <- list(
  logit_200 = function() wide_logit(5e5, 200),
  logit_1999 = function() wide_logit(5e4, 1999),
  softmax = function() softmax(5e5, 50, 20),
  logit_1024_sets = function() wide_logit(1e5, 32, sets = 1024),
  crossed = function() crossed_poisson(1e6, c(1e4, 100)),
  crossed_256_sets = function() crossed_poisson(1e5, c(1000, 100), sets = 256),
  censored_gamma = function() censored_gamma(5e6)
)
