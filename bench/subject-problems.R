# The models of subjects.py as an R user would write them, and awkward sizes.

hmm_subject <- function(y, mu, log_sd, logits) {
  move <- exp(logits) / rowSums(exp(logits))
  prior <- rep(1 / 3, 3)
  total <- 0
  for (t in seq_along(y)) {
    joint <- prior * dnorm(y[t], mu, exp(log_sd))
    total <- total + log(sum(joint))
    prior <- c(joint %*% move) / sum(joint)
  }
  total
}

hmm_likelihood <- function(device, subjects = 1e5, steps = 100) {
  start <- list(mu = c(-2, 0, 2), log_sd = numeric(3), logits = 2 * diag(3))
  state <- matrix(sample(3, steps * subjects, TRUE), subjects)
  for (t in 2:steps) {
    state[, t] <- ifelse(runif(subjects) < 0.7, state[, t - 1], state[, t])
  }
  lengths <- sample(5:steps, subjects, TRUE)
  id <- rep(seq_len(subjects), lengths)
  y <- rnorm(length(id), start$mu[state[cbind(id, sequence(lengths))]])
  data <- list(id = id, y = y)
  cuda_loglik(hmm_subject, data, start, group = "id", device = device)
}

# A row is one choice. `a`, `b` and `c` are the other options' attributes less
# the chosen one's.
mixed_logit_likelihood <- function(device, subjects = 1e4, choices = 10,
                                   k = 6, n_draws = 500) {
  start <- list(mu = rnorm(k) / 2, log_sd = rep(-0.75, k))
  id <- rep(seq_len(subjects), each = choices)
  n <- length(id)
  tastes <- t(replicate(subjects, rnorm(k, start$mu, exp(start$log_sd))))
  x <- matrix(rnorm(4 * n * k), 4 * n)
  utility <- rowSums(x * tastes[rep(id, 4), ]) - log(rexp(4 * n))
  ranked <- matrix(order(rep(seq_len(n), 4), -utility), n, byrow = TRUE)
  against <- function(rank) x[ranked[, rank], ] - x[ranked[, 1], ]

  draws <- halton_normal(n_draws, k)
  subject <- function(a, b, c, mu, log_sd) {
    log(mean(sapply(seq_len(nrow(draws)), function(r) {
      beta <- mu + exp(log_sd) * draws[r, ]
      odds <- 1 + exp(a %*% beta) + exp(b %*% beta) + exp(c %*% beta)
      exp(-sum(log(odds)))
    })))
  }
  data <- list(id = id, a = against(2), b = against(3), c = against(4))
  cuda_loglik(subject, data, start, group = "id", device = device)
}

counts_likelihood <- function(device, sizes) {
  id <- rep(seq_along(sizes), sizes)
  x <- rnorm(length(id))
  y <- rpois(length(id), exp(x / 2 + rnorm(length(sizes))[id]))
  subject <- function(y, x, beta, log_sd) {
    normal_expectation(log = TRUE, function(u) {
      sum(dpois(y, exp(beta * x + exp(log_sd) * u), log = TRUE))
    })
  }
  data <- list(id = id, x = x, y = y)
  start <- list(beta = 0.5, log_sd = 0)
  ll <- cuda_loglik(subject, data, start, group = "id", device = device)

  # A gradient holds the nodes fixed, so it differs by the quadrature's error.
  structure(ll, tolerance = 0.01)
}

subject_likelihoods <- list(
  hmm = hmm_likelihood, mixed_logit = mixed_logit_likelihood,
  few_heavy = function(device) {
    mixed_logit_likelihood(device, subjects = 500, n_draws = 1e4)
  },
  all_small = function(device) counts_likelihood(device, rep(3, 1e5)),
  one_large = function(device) counts_likelihood(device, c(1e5, rep(3, 1e5)))
)
