# A hidden Markov model with two states. Animals switch between resting and
# foraging, and we observe only a noisy speed, once an hour. The same model is
# fitted by msm::msm(speed ~ hour, subject = animal, hmodel = ).
set.seed(1)
track <- function(animal) {
  hours <- sample(5:60, 1)
  state <- 1
  for (t in 2:hours) state[t] <- 1 + (runif(1) < c(0.15, 0.7)[state[t - 1]])
  speed <- rnorm(hours, c(0, 2.5)[state], c(0.7, 1.2)[state])
  data.frame(animal, hour = seq_len(hours), speed)
}
tracks <- do.call(rbind, lapply(1:80, track))

library(rcudaenv)

# One animal's log-likelihood, by the forward algorithm. `belief` holds the
# probabilities of the two states, and each animal starts in the resting state.
forward <- function(speed, log_rate, mu, log_sd) {
  rate <- exp(log_rate)
  moves <- matrix_exp(rbind(c(-rate[1], rate[1]), c(rate[2], -rate[2])))
  belief <- c(1, 0)
  total <- 0
  for (t in seq_along(speed)) {
    joint <- belief * dnorm(speed[t], mu, exp(log_sd))
    total <- total + log(sum(joint))
    belief <- c(joint %*% moves) / sum(joint)
  }
  total
}
start <- list(log_rate = c(-1, -1), mu = c(0, 2), log_sd = c(0, 0))
fit <- cuda_mle(cuda_loglik(forward, tracks, start, group = "animal"))
print(summary(fit))
